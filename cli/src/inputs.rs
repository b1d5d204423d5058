//! The arguments that describe a scan.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use tracemill::arrow_array::RecordBatch;
use tracemill::cube::Cube;
use tracemill::{Aggregator, Input, Limit, Mapping, Report, Scan, Sink};

use crate::Session;
use crate::output::Output;
use crate::progress::Reporter;

const STANDARD_INPUT: &str = "-";

#[derive(Args, Default)]
pub(crate) struct Inputs {
    /// Files, folders, archives or converted datasets; `-` is standard input
    #[arg(value_name = "INPUT", required_unless_present = "files_from")]
    paths: Vec<PathBuf>,

    /// Take further inputs from FILE, one per line; `-` is standard input
    #[arg(long, value_name = "FILE")]
    files_from: Option<PathBuf>,

    /// The name that stands for the path of standard input
    #[arg(long)]
    name: Option<String>,

    /// Read only the files and members that match, such as '*.darshan' or '2024/12'; can be repeated
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,

    /// Leave out the files, folders and members that match; can be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl From<PathBuf> for Inputs {
    fn from(path: PathBuf) -> Self {
        vec![path].into()
    }
}

impl From<Vec<PathBuf>> for Inputs {
    fn from(paths: Vec<PathBuf>) -> Self {
        Self { paths, ..Self::default() }
    }
}

impl Inputs {
    pub(crate) fn has_unnamed_stream(&self) -> bool {
        self.name.is_none() && self.paths.iter().any(|path| path == Path::new(STANDARD_INPUT))
    }

    fn scan(&self) -> Result<Scan> {
        let is_standard_input = |path: &PathBuf| path == Path::new(STANDARD_INPUT);
        ensure!(
            self.paths.iter().chain(&self.files_from).filter(|path| is_standard_input(path)).count() <= 1,
            "standard input can be read only once"
        );
        let input = |path: &PathBuf| match is_standard_input(path) {
            true => Input::reader(self.name.as_deref().unwrap_or(STANDARD_INPUT), std::io::stdin()),
            false => path.into(),
        };
        let list = match &self.files_from {
            Some(path) if is_standard_input(path) => Some(Input::list("standard input", std::io::stdin())),
            Some(path) => {
                let name = path.display().to_string();
                Some(Input::list(&name, File::open(path).context(name.clone())?))
            }
            None => None,
        };
        let scan = Scan::new(self.paths.iter().map(input).chain(list));
        let scan = self.include.iter().try_fold(scan, |scan, glob| scan.include(glob))?;
        Ok(self.exclude.iter().try_fold(scan, |scan, glob| scan.exclude(glob))?)
    }

    /// The paths whose size is the size of the job, if that can be told.
    fn measurable(&self) -> Vec<PathBuf> {
        let is_whole = self.files_from.is_none() && self.include.is_empty() && self.exclude.is_empty();
        if is_whole { self.paths.clone() } else { Vec::new() }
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

    /// Take parameters from each source's path by named groups, such as 'np(?<ranks>\d+)'; can be repeated
    #[arg(long, global = true, value_name = "REGEX")]
    param: Vec<String>,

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
        let scan = self.param.iter().try_fold(scan, |scan, pattern| scan.param(pattern))?;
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
    pub(crate) fn catalog(&self) -> Result<Scan> {
        self.options.apply((self.extend)(Scan::new(Vec::<Input>::new())))
    }

    /// Gives `job` a scan that shows its progress and reports damage as it is met.
    pub(crate) fn scan<T>(
        &self,
        inputs: &Inputs,
        prints: Prints,
        job: impl FnOnce(Scan) -> tracemill::Result<T>,
    ) -> Result<T> {
        let scan = self.options.apply((self.extend)(inputs.scan()?))?;
        let mut reporter = Reporter::new(inputs.measurable(), prints, self.options.quiet);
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
        self.remark(&crate::progress::summary(report, started.elapsed()));
    }

    /// Tells the user something that `--quiet` leaves out.
    pub(crate) fn remark(&self, line: &str) {
        if !self.options.quiet {
            crate::say(line);
        }
    }
}
