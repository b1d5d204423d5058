//! The options that many commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use tracemill::cube::Cube;
use tracemill::{Mapping, Scan};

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

    /// Where large compressed or piped inputs are spooled, and long traces are sorted [default: the system's]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) temp_dir: Option<PathBuf>,

    /// Read only this format, and take named files to be of it
    #[arg(long, global = true, value_name = "NAME")]
    format: Option<String>,

    /// Of Cube profiles, read only the metrics with these unique names. To choose what an analysis shows, use --metric
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    pub(crate) metrics: Vec<String>,

    /// Apply each Cube profile's remapping.spec, which divides time into MPI, OpenMP, computation and more
    #[arg(long, global = true)]
    remap: bool,

    /// Take parameters from each source's path by named groups, such as 'np(?<ranks>\d+)'; can be repeated
    #[arg(long, global = true, value_name = "REGEX")]
    pub(crate) param: Vec<String>,

    /// Stop at the first damage, with exit code 2
    #[arg(long, global = true)]
    strict: bool,

    /// Change a limit that a refusal named, such as record-bytes=1GiB
    #[arg(long, global = true, value_name = "LIMIT=VALUE", value_parser = parse_limit)]
    raise: Vec<(String, u64)>,

    /// No progress, warnings or summary; damage is still reported
    #[arg(long, short, global = true)]
    pub(crate) quiet: bool,
}

fn parse_limit(text: &str) -> Result<(String, u64)> {
    let (name, value) = text.split_once('=').context("expected LIMIT=VALUE")?;
    Ok((name.to_owned(), value.parse::<ByteSize>().map_err(anyhow::Error::msg)?.as_u64()))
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

    /// The allocator asks for huge pages, which the kernel takes back far faster when a run ends, and keeps freed memory
    /// for a second. Each can double the resident size.
    #[allow(unsafe_code)]
    pub(crate) fn tune_allocator(&self) {
        const MANY_THREADS: usize = 16;
        const ROOMY_BASE: ByteSize = ByteSize::mib(256);
        const ROOMY_PER_THREAD: ByteSize = ByteSize::mib(64);
        /// mimalloc's `mi_option_purge_delay`, which its bindings do not name.
        const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
        const SHORT_DELAY_MS: std::ffi::c_long = 25;
        let threads =
            self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let is_tight =
            self.memory.is_some_and(|memory| memory < ROOMY_BASE + ROOMY_PER_THREAD * threads as u64);
        if threads < MANY_THREADS || is_tight {
            #[cfg(target_os = "linux")]
            let _ = rustix::thread::disable_transparent_huge_pages(true);
        }
        if is_tight {
            // SAFETY: it only stores a number, which other threads may read at any time.
            unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, SHORT_DELAY_MS) };
            // What was freed before has set a timer with the long delay, and nothing goes back until that has run out.
            // SAFETY: it may be called at any time, and touches only freed memory.
            unsafe { libmimalloc_sys::mi_collect(true) };
        }
    }

    pub(crate) fn temp_dir(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }

    pub(crate) fn apply(&self, mut scan: Scan) -> Result<Scan> {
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
        let scan = self.raise.iter().try_fold(scan, |scan, (name, value)| scan.limit_named(name, *value))?;
        Ok(scan.mapping(self.mapping()).strict(self.strict))
    }
}
