//! Deterministic generators of large inputs, for the benchmarks and for tests.

pub mod cube;
pub mod darshan;
pub mod text;

use std::path::{Path, PathBuf};

/// The files under `folder`, in a fixed order.
pub fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}
