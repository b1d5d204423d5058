//! Deterministic generators of large inputs, for the benchmarks and for tests.

pub mod cube;
pub mod darshan;
pub mod otf2;
pub mod tar;
pub mod text;

use std::io::Write;
use std::path::{Path, PathBuf};

/// One gzip member.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory succeeds")
}

/// A zip of these members, in this order, deflated or only stored.
pub fn zip(members: &[(&str, &[u8])], deflates: bool) -> Vec<u8> {
    use zip::CompressionMethod::{Deflated, Stored};
    let options =
        zip::write::SimpleFileOptions::DEFAULT.compression_method(if deflates { Deflated } else { Stored });
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in members {
        // A name that comes again is refused, and left out.
        if writer.start_file(name, options).is_ok() {
            writer.write_all(content).expect("writing to memory succeeds");
        }
    }
    writer.finish().expect("writing to memory succeeds").into_inner()
}

/// The files under `folder`, in a fixed order.
pub fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}
