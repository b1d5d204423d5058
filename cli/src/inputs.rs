//! The arguments that describe a scan.

use std::ffi::OsStr;
use std::io::Read;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use tracemill::arrow_array::RecordBatch;
use tracemill::cube::Cube;
use tracemill::plugin::without_bom;
use tracemill::{Aggregator, Input, Limit, Mapping, Report, Scan, Sink};

use crate::Session;
use crate::output::Output;
use crate::progress::Reporter;

const STANDARD_INPUT: &str = "-";

#[derive(Args)]
pub(crate) struct Inputs {
    /// Files, folders or converted datasets; `-` is standard input
    #[arg(value_name = "INPUT", required_unless_present = "files_from")]
    paths: Vec<PathBuf>,

    /// Take further inputs from FILE, one per line; `-` is standard input
    #[arg(long, value_name = "FILE")]
    files_from: Option<PathBuf>,

    /// The name that stands for the path of standard input
    #[arg(long)]
    name: Option<String>,
}

impl From<PathBuf> for Inputs {
    fn from(path: PathBuf) -> Self {
        Self { paths: vec![path], files_from: None, name: None }
    }
}

impl Inputs {
    pub(crate) fn has_unnamed_stream(&self) -> bool {
        self.name.is_none() && self.paths.iter().any(|path| path == Path::new(STANDARD_INPUT))
    }

    fn paths(&self) -> Result<Vec<PathBuf>> {
        let mut list = Vec::new();
        match &self.files_from {
            Some(path) if path == Path::new(STANDARD_INPUT) => drop(std::io::stdin().read_to_end(&mut list)?),
            Some(path) => list = std::fs::read(path).with_context(|| path.display().to_string())?,
            None => {}
        }
        let lines = without_bom(&list).split(|&byte| byte == b'\n');
        let listed = lines
            .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
            .filter(|line| !line.trim_ascii().is_empty());
        Ok(self.paths.iter().cloned().chain(listed.map(|line| OsStr::from_bytes(line).into())).collect())
    }

    fn input(&self, path: &Path) -> Input {
        if path == Path::new(STANDARD_INPUT) {
            Input::reader(self.name.as_deref().unwrap_or(STANDARD_INPUT), std::io::stdin())
        } else {
            path.into()
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Mmap {
    /// Files of 16 MiB or more that have not changed for ten minutes
    Auto,
    Always,
    Never,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Options {
    /// Threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// Memory budget, such as 256M or 2GiB [default: 256MiB plus 64MiB per thread]
    #[arg(long, global = true, value_name = "SIZE")]
    memory: Option<ByteSize>,

    /// Which files to map into memory; one that shrinks while mapped kills the process
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    mmap: Mmap,

    /// Where large compressed or piped inputs are spooled [default: the system's]
    #[arg(long, global = true, value_name = "DIR")]
    temp_dir: Option<PathBuf>,

    /// Read only this format, and take named files to be of it
    #[arg(long, global = true, value_name = "NAME")]
    format: Option<String>,

    /// Of Cube profiles, read only the metrics with these unique names
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    metrics: Vec<String>,

    /// Apply each Cube profile's remapping.spec, which divides time into MPI, OpenMP, computation and more
    #[arg(long, global = true)]
    remap: bool,

    /// Stop at the first damage, with exit code 2
    #[arg(long, global = true)]
    strict: bool,

    /// Change a limit that a refusal named, such as record-bytes=1GiB
    #[arg(long, global = true, value_name = "LIMIT=VALUE", value_parser = parse_limit)]
    raise: Vec<(Limit, u64)>,

    /// No progress, warnings or summary; damage is still reported
    #[arg(long, short, global = true)]
    quiet: bool,
}

fn parse_limit(text: &str) -> Result<(Limit, u64)> {
    let (name, value) = text.split_once('=').context("expected LIMIT=VALUE")?;
    Ok((name.parse()?, value.parse::<ByteSize>().map_err(anyhow::Error::msg)?.as_u64()))
}

impl Options {
    #[allow(unsafe_code)]
    fn mapping(&self) -> Mapping {
        match self.mmap {
            // SAFETY: the command cannot keep others from changing a file. It maps only those that
            // have been at rest, and its help states the risk and the way out.
            Mmap::Auto => unsafe { Mapping::auto() },
            // SAFETY: the user has asked for this, with the risk stated in the help.
            Mmap::Always => unsafe { Mapping::always() },
            Mmap::Never => Mapping::never(),
        }
    }

    fn apply(&self, mut scan: Scan) -> Result<Scan> {
        if self.remap || !self.metrics.is_empty() {
            let cube = Cube::default().remap(self.remap);
            scan = scan.with_format(if self.metrics.is_empty() { cube } else { cube.metrics(&self.metrics) });
        }
        if let Some(threads) = self.threads {
            scan = scan.threads(threads.get());
        }
        if let Some(memory) = self.memory {
            scan = scan.memory(memory.as_u64().try_into()?);
        }
        if let Some(folder) = &self.temp_dir {
            scan = scan.temp_dir(folder);
        }
        if let Some(format) = &self.format {
            scan = scan.only_format(format)?;
        }
        let scan = self.raise.iter().fold(scan, |scan, &(limit, value)| scan.limit(limit, value));
        Ok(scan.mapping(self.mapping()).strict(self.strict))
    }
}

/// Whether a command's own output goes to standard output while it scans.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Prints {
    AsItGoes,
    AtTheEnd,
}

impl Session<'_> {
    /// A scan of nothing, which knows every format and table.
    pub(crate) fn catalog(&self) -> Scan {
        (self.extend)(Scan::new(Vec::<Input>::new()))
    }

    /// Gives `job` a scan that shows its progress and reports damage as it is met.
    pub(crate) fn scan<T>(
        &self,
        inputs: &Inputs,
        prints: Prints,
        job: impl FnOnce(Scan) -> tracemill::Result<T>,
    ) -> Result<T> {
        let paths = inputs.paths()?;
        let scan =
            self.options.apply((self.extend)(Scan::new(paths.iter().map(|path| inputs.input(path)))))?;
        let mut reporter = Reporter::new(paths, prints, self.options.quiet);
        Ok(job(scan.on_progress(move |progress| reporter.update(progress)))?)
    }

    /// Feeds the sources of one format to `sink`.
    pub(crate) fn write(
        &self,
        format: &str,
        inputs: &Inputs,
        prints: Prints,
        sink: impl Sink,
    ) -> Result<Report> {
        self.scan(inputs, prints, |scan| scan.only_format(format)?.write(sink))
    }

    /// Runs `aggregator` over the sources of one format.
    pub(crate) fn aggregate(
        &self,
        format: &str,
        inputs: &Inputs,
        aggregator: impl Aggregator,
    ) -> Result<(RecordBatch, Report)> {
        self.scan(inputs, Prints::AtTheEnd, |scan| scan.only_format(format)?.aggregate(aggregator))
    }

    /// Prints what `aggregator` makes of the sources of one format.
    pub(crate) fn print(
        &self,
        format: &str,
        inputs: &Inputs,
        aggregator: impl Aggregator,
        output: &Output,
    ) -> Result<Report> {
        output.style()?;
        let (rows, report) = self.aggregate(format, inputs, aggregator)?;
        output.print(&rows).map(|()| report)
    }

    pub(crate) fn summarise(&self, report: &Report, started: std::time::Instant) {
        if !self.options.quiet {
            crate::say(&crate::progress::summary(report, started.elapsed()));
        }
    }
}
