//! Tar archives.

use std::io::{self, Write};
use std::path::Path;

const BLOCK_BYTES: usize = 512;

/// The header of a member. It takes any name, as a hostile archive would.
pub fn header(name: &str, size: usize) -> [u8; BLOCK_BYTES] {
    let mut header = [0; BLOCK_BYTES];
    let fields = [
        (0, name),
        (100, "0000644"),
        (124, &format!("{size:011o}")),
        (148, "        0"),
        (257, "ustar\x0000"),
    ];
    fields.iter().for_each(|(offset, text)| header[*offset..][..text.len()].copy_from_slice(text.as_bytes()));
    let checksum = format!("{:06o}\0", header.iter().map(|&byte| u32::from(byte)).sum::<u32>());
    header[148..][..checksum.len()].copy_from_slice(checksum.as_bytes());
    header
}

pub(crate) fn padding(size: usize) -> Vec<u8> {
    vec![0; size.next_multiple_of(BLOCK_BYTES) - size]
}

/// A tar archive of these members.
pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let members = members
        .iter()
        .map(|(name, content)| [&header(name, content.len()), *content, &padding(content.len())].concat());
    members.flatten().chain([0; 2 * BLOCK_BYTES]).collect()
}

/// Packs the files under `folder`, with their times and under their names there.
pub fn pack<W: Write>(folder: &Path, out: W) -> io::Result<W> {
    let mut builder = tar::Builder::new(out);
    for path in crate::files_under(folder) {
        builder.append_path_with_name(&path, path.strip_prefix(folder).unwrap_or(&path))?;
    }
    builder.into_inner()
}
