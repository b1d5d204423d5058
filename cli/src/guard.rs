//! Keeps `-o` from writing over raw data.

use std::fs::{File, Metadata};
use std::io::Read;
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use tracemill::h3lpr::PerRank;
use tracemill::plugin::DATASET_MARKER;
use tracemill::tools::darshan::is_rewritten;
use tracemill::tools::tau::MERGED_START;
use tracemill::{Chunk, Error, Needs, Scan, Sink, SourceInfo};

use crate::inputs::Inputs;
use tracemill::Equipment;

const START_BYTES: u64 = 4096;

/// What a command writes. It may replace its earlier output, though that is a trace or a profile too.
#[derive(Clone, Copy)]
pub(crate) enum Product {
    /// Nothing that could be an input.
    Document,
    FoldedStacks,
    RewrittenLog,
    MergedTau,
    MergedGa,
    H3lprCsv,
}

impl Product {
    fn is(self, found: &SourceInfo, start: &[u8]) -> bool {
        let format = found.format.as_deref().filter(|_| found.member.is_none());
        match self {
            Self::Document => false,
            // A plugin may read them.
            Self::FoldedStacks => start.split(|&byte| byte == b'\n').next().is_some_and(is_folded_stack),
            Self::RewrittenLog => is_rewritten(start),
            Self::MergedTau => start.starts_with(MERGED_START.as_bytes()),
            Self::MergedGa => format == Some("ga") && found.format_version.as_deref() == Some("merged"),
            Self::H3lprCsv => format == Some("h3lpr"),
        }
    }
}

fn is_folded_stack(line: &[u8]) -> bool {
    let parts = str::from_utf8(line).ok().and_then(|line| line.rsplit_once(' '));
    parts.is_some_and(|(stack, count)| {
        stack.contains(char::is_alphabetic)
            && !stack.contains(char::is_control)
            && count.parse::<u64>().is_ok()
    })
}

/// Finds the first source of a known format or within an archive, and builds no rows.
#[derive(Default)]
struct FirstSource(Option<SourceInfo>);

impl Sink for FirstSource {
    fn needs(&self) -> Needs {
        Needs::Only(Vec::new())
    }

    fn write(&mut self, chunk: &Chunk) -> tracemill::Result<ControlFlow<()>> {
        let mut sources = chunk.spans().iter().map(|span| span.source());
        self.0 = sources.find(|source| source.format.is_some() || source.member.is_some()).cloned();
        Ok(if self.0.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn finish(&mut self) -> tracemill::Result<()> {
        Ok(())
    }
}

/// An earlier output, which the scan must not take for an input.
pub(crate) struct Guard {
    path: PathBuf,
    file: Metadata,
    was_read: AtomicBool,
}

fn is_same_file(path: &Path, file: &Metadata) -> bool {
    path.metadata().is_ok_and(|other| (other.dev(), other.ino()) == (file.dev(), file.ino()))
}

fn refuse_input(path: &Path) -> Result<()> {
    bail!("{} is an input, and would be overwritten; choose another output", path.display())
}

/// The first bytes of every file of an OTF2 trace: a chunk's mark and the byte order.
fn is_otf2(start: &[u8]) -> bool {
    matches!(start, [0x03, 0x42 | 0x23, ..])
}

/// Refuses to have `product` replace the file at `path`, or says what to watch for during the scan.
/// `extend` adds the program's own formats to a scan.
pub(crate) fn check(
    path: &Path,
    file: Metadata,
    inputs: &Inputs,
    product: Product,
    extend: &dyn Fn(Scan) -> Scan,
) -> Result<Option<Guard>> {
    if inputs.named_paths().any(|input| is_same_file(input, &file)) {
        return refuse_input(path).map(|()| None);
    }
    let real_path = path.canonicalize().map_err(Error::at(path))?;
    let in_dataset = real_path.ancestors().skip(2).any(|folder| folder.join(DATASET_MARKER).is_dir());
    let is_ours = real_path.extension().is_some_and(|suffix| suffix == "parquet")
        || real_path.iter().any(|part| part == DATASET_MARKER);
    ensure!(!(in_dataset && is_ours), "{} is part of a dataset, and would be overwritten", path.display());

    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(START_BYTES).read_to_end(&mut start))
        .map_err(Error::at(path))?;
    if start.is_empty() {
        return Ok(None);
    }
    let scan = || extend(Scan::new([path])).with_format(PerRank::default()).threads(1);
    let mut first = FirstSource::default();
    match scan().write(&mut first) {
        Ok(_) | Err(Error::NoSource) => {}
        Err(error) => return Err(error.into()),
    }
    let name = real_path.file_name().unwrap_or_default().to_string_lossy();
    let belongs_to_a_format = scan().into_run()?.formats().any(|format| {
        format.explain(&name, &start).is_some()
            || format.has_neighbours(&name) && format.neighbour_of(&name).is_none()
    });
    let kind = match first.0 {
        Some(found) if product.is(&found, &start) => {
            return Ok(Some(Guard { path: path.to_owned(), file, was_read: AtomicBool::new(false) }));
        }
        Some(found) => format!("{} data", found.format.as_deref().unwrap_or("archived")),
        None if belongs_to_a_format || is_otf2(&start) => "part of a trace or a profile".to_owned(),
        None => return Ok(None),
    };
    bail!(
        "{} holds {kind} that this command did not write, and would be overwritten; choose another output, or remove the file first",
        path.display()
    )
}

impl Guard {
    /// Takes a source that the scan has read.
    pub(crate) fn note(&self, source: &SourceInfo) {
        if source.rows > 0 && is_same_file(source.path.as_ref(), &self.file) {
            self.was_read.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn verdict(&self) -> Result<()> {
        if self.was_read.load(Ordering::Relaxed) { refuse_input(&self.path) } else { Ok(()) }
    }
}
