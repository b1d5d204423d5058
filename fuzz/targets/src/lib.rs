//! The fuzz targets, each with its starting inputs.

mod cube;
mod darshan;
mod otf2;
mod parts;
mod pipeline;
mod text;

use std::path::{Path, PathBuf};

use tracemill::testing::check_any_input;
use tracemill_benches::files_under;

/// A function of arbitrary bytes that panics on a fault.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The name that `fuzz/run` knows it by.
    pub name: &'static str,
    /// Checks one input.
    pub check: fn(&[u8]),
    /// Makes its starting inputs from the samples.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every target.
pub fn all() -> impl Iterator<Item = Target> {
    [darshan::TARGETS, cube::TARGETS, otf2::TARGETS, text::TARGETS, pipeline::TARGETS]
        .into_iter()
        .flatten()
        .copied()
}

/// The target with this name.
pub fn named(name: &str) -> Target {
    all().find(|target| target.name == name).expect("a target of this name")
}

/// Gives the bytes to one format, whatever they look like.
fn check_as(format: &str, name: &str, bytes: &[u8]) {
    check_any_input(name, bytes, |scan| scan.only_format(format).expect("a built-in format"));
}

fn samples_folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../samples").join(name)
}

/// The samples under `folder` whose names pass the test.
fn samples(folder: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Vec<u8>> {
    let files = files_under(&samples_folder(folder));
    let wanted = files.filter(|path| is_wanted(&path.file_name().unwrap_or_default().to_string_lossy()));
    wanted.map(|path| std::fs::read(path).expect("a readable sample")).collect()
}
