//! Streams HPC trace and profile files into Arrow record batches, in parallel and in bounded memory.
//!
//! ```
//! use tracemill::{Scan, darshan};
//!
//! # std::env::set_current_dir("..")?;
//! let mut reader = Scan::new(["samples/darshan"]).read(darshan::POSIX.select(["rank", "POSIX_BYTES_READ"])?)?;
//! for batch in &mut reader {
//!     println!("{} records", batch?.num_rows());
//! }
//! assert!(!reader.report().has_damage());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Scan`] takes files, folders, bytes or streams, and ends in one of three ways:
//!
//! - `read` gives one table as a standard Arrow reader.
//! - `write` feeds a [`Sink`], such as a [`Printer`] or, with the `parquet` feature, a `Dataset`.
//! - `aggregate` runs an [`Aggregator`].
//!
//! A damaged source does not end a scan. Its intact rows are kept, and the [`Report`] and the
//! [`SOURCES`] and [`DIAGNOSTICS`] tables say what was lost. To add a format, see [`plugin`].
//!
//! Every item that is documented here is stable. The crates behind this one, and hidden items, are not.

use std::sync::Arc;

pub use tracemill_core::{
    Aggregator, Chunk, Column, Columns, Criteria, DIAGNOSTICS, Diagnostic, Equipment, Error, Fold, Input,
    Kind, Mapping, Needs, PARAMS, Progress, Provenance, Reader, Report, Result, SOURCES, Selection, Severity,
    Shard, Sink, SourceInfo, Span, Status, Table, TableBuilder, Texts, arrow_array, arrow_buffer,
    arrow_schema, result_table, select,
};
pub use tracemill_sinks::{BatchPrinter, Printer, Style, printable};
#[cfg(feature = "parquet")]
pub use tracemill_sinks::{Compaction, Dataset, Fault, Identity, Removal, Repair, Verification};

pub use limit::Limit;

mod limit;
#[cfg(feature = "testing")]
pub mod testing;

/// What a format or a parallel sink of your own is made of.
///
/// ```
/// use std::sync::LazyLock;
///
/// use tracemill::plugin::{Claim, Format, Source, Unit, unit};
/// use tracemill::{Column, Input, Kind, Scan, Table};
///
/// static NOTES: LazyLock<Table> =
///     LazyLock::new(|| Table::new("notes", "One row per line.", [Column::new("text", Kind::Text, "The line.")]));
///
/// struct Notes;
///
/// impl Format for Notes {
///     fn name(&self) -> &str {
///         "notes"
///     }
///
///     fn tables(&self) -> &[Table] {
///         std::slice::from_ref(&NOTES)
///     }
///
///     fn detect(&self, _name: &str, prefix: &[u8]) -> Option<Claim> {
///         prefix.starts_with(b"# notes").then_some(Claim::Content)
///     }
///
///     fn open(&self, source: Source) -> Box<dyn Unit> {
///         unit(move |out| {
///             let mut lines = source.file().open(out)?.lines();
///             while let Some(line) = lines.next_line()? {
///                 out.row(&NOTES).put(line.text);
///             }
///             Ok(Vec::new())
///         })
///     }
/// }
///
/// let mut reader = Scan::new([Input::bytes("a", "# notes\nhello\n")]).with_format(Notes).read(NOTES.all())?;
/// assert_eq!(reader.next().unwrap()?.num_rows(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod plugin {
    pub use tracemill_core::{
        Append, Call, Cause, Claim, Codec, Cursor, Damage, Data, Dictionary, Each, Either, Encoding, Entry,
        Fill, Format, Group, Incremental, Job, Key, LAST_TURN, Lease, Limit as AnyLimit, Limits, Line, Lines,
        Listing, Lists, Next, Null, OwnLimit, Privacy, Queue, Role, Rows, Run, Source, SourceFile, Typed,
        Unit, Value, Verdict, check_line_ends, columns, kinds, table, unit, without_bom,
    };
    #[doc(hidden)]
    pub use tracemill_core::{DATASET_MARKER, refuse_url};
}

/// Cube profiles of Score-P and Scalasca: their tables and aggregators.
///
/// ```
/// use tracemill::{Scan, cube};
///
/// # std::env::set_current_dir("..")?;
/// let heaviest = cube::Flat::new(vec!["time".into()], Some(3));
/// let (rows, _report) = Scan::new(["samples/cube/tasks.cubex"]).aggregate(heaviest)?;
/// tracemill::Printer::print(&rows, tracemill::Style::Table, std::io::stdout())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "cube")]
pub mod cube {
    pub use tracemill_aggregators::cube::{Flat, Routines};
    pub use tracemill_parsers::cube::{
        ATTRIBUTES, CALLPATHS, Cube, LOCATIONS, METRICS, REGIONS, TOPOLOGY, TUPLES, VALUES,
    };
}

/// Darshan I/O logs: their tables and aggregators.
///
/// ```
/// use tracemill::{Scan, darshan};
///
/// # std::env::set_current_dir("..")?;
/// let posix = darshan::Filter::default().modules([darshan::Module::Posix]);
/// let heaviest = darshan::Jobs::new(posix, darshan::JobOrder::TotalBytes, Some(3));
/// let (jobs, _report) = Scan::new(["samples/darshan"]).aggregate(heaviest)?;
/// assert_eq!(jobs.num_rows(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "darshan")]
pub mod darshan {
    pub use tracemill_aggregators::darshan::{
        FileOrder, Files, Filter, Io, IoKey, IoOrder, JobOrder, Jobs, Reduce, Totals,
    };
    pub use tracemill_parsers::darshan::{
        APMPI, APMPI_RANKS, APXC, BGQ, DAOS, DFS, DXT, DXT_RECORDS, Darshan, H5D, H5F, HEATMAP, JOBS, LEGACY,
        LUSTRE, MDHIM, METADATA, MODULES, MOUNTS, MPIIO, Module, PNETCDF_FILE, PNETCDF_VAR, POSIX, STDIO,
    };
}

/// Global Arrays traces: their tables, their statistics, and their events without Arrow.
///
/// ```
/// use tracemill::{Scan, ga};
///
/// # std::env::set_current_dir("..")?;
/// let (groups, report) = Scan::new(["samples/ga/sparse"]).aggregate(ga::Stats::default())?;
/// assert!(groups.num_rows() > 0 && report.ok == 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "ga")]
pub mod ga {
    pub use tracemill_aggregators::ga::Stats;
    pub use tracemill_parsers::ga::{ARRAYS, EVENTS, Event, Ga, PROCESSES, events, op_name};
}

/// H3LPR timer profiles: their table, and the recording and reduction of each rank's timers.
///
/// ```
/// use tracemill::{Scan, h3lpr};
///
/// # std::env::set_current_dir("..")?;
/// let mut timers = Scan::new(["samples/h3lpr/nested_time.csv"]).read(h3lpr::TIMERS.select(["path", "self_s"])?)?;
/// assert_eq!(timers.next().unwrap()?.num_rows(), 10);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "h3lpr")]
pub mod h3lpr {
    pub use tracemill_aggregators::h3lpr::Reduce;
    pub use tracemill_parsers::h3lpr::{H3lpr, PerRank, RANK_TIMERS, Recorder, TIMERS};
}

/// TAU profiles: their tables, and the metadata that each thread inherits.
///
/// ```
/// use tracemill::{Scan, tau};
///
/// # std::env::set_current_dir("..")?;
/// let hosts = tau::EffectiveMetadata::default().keys(["Hostname"]);
/// let (threads, _report) = Scan::new(["samples/tau/merged"]).aggregate(hosts)?;
/// assert!(threads.num_rows() > 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "tau")]
pub mod tau {
    pub use tracemill_aggregators::tau::EffectiveMetadata;
    pub use tracemill_parsers::tau::{
        COUNTER_SNAPSHOTS, COUNTERS, DERIVED, METADATA, THREADS, TIMER_SNAPSHOTS, TIMERS, Tau,
    };
}

/// OTF2 traces: their tables, their aggregators, and their events without Arrow.
///
/// ```
/// # std::env::set_current_dir("..")?;
/// let anchor = std::fs::read("samples/otf2/comms/traces.otf2")?;
/// let file = std::fs::read("samples/otf2/comms/traces/10.evt")?;
/// let names: Result<Vec<_>, _> = tracemill::otf2::events(&anchor, &file).map(|event| event.map(|event| event.name())).collect();
/// assert!(names?.contains(&"MpiSend"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "otf2")]
pub mod otf2 {
    pub use tracemill_aggregators::otf2::{Matrix, Timeline, Waits};
    pub use tracemill_parsers::otf2::{
        ATTRIBUTES, CALLPATHS, CALLS, COLLECTIVES, COMMUNICATORS, DEFINITIONS, EVENTS, Event, Field, IO,
        LOCATIONS, MESSAGES, METRICS, Otf2, PROFILE, REGIONS, SAMPLES, STREAMS, TRACES, TRANSFERS, Value,
        events,
    };
}

/// One view over every format: hot spots, scaling, a regression gate, exports and a report.
///
/// ```
/// use tracemill::profile::{Profiles, Side, top};
///
/// # std::env::set_current_dir("..")?;
/// let scan = tracemill::Scan::new(["samples/tau/callpaths", "samples/cube/tasks.cubex"]);
/// let (profiles, _report) = Profiles::read(scan, Some("time"))?;
/// assert_eq!(top(&profiles, Side::Exclusive, 3)?.num_rows(), 6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "profile")]
pub mod profile {
    pub use tracemill_analyses::show::{
        ChromeTrace, Page, Tree, write_comparison, write_extrap, write_extrap_of, write_folded,
        write_folded_group, write_matrix, write_paths, write_ranks, write_timeline, write_top, write_waits,
    };
    pub use tracemill_analyses::{
        Basis, Class, Comparison, Coverage, Detail, Diff, Duty, Figures, Gate, Group, Metric, Node, PROFILE,
        Profile, Profiles, Ranks, Scaling, Side, Stats, Study, Thread, Verdict, View, Who, Workers, ranks,
        table, table_in_batches, top,
    };
}

/// Says why a run was slow, for one run or a whole archive.
///
/// ```
/// use tracemill::Scan;
/// use tracemill::diagnose::{Examiner, Grouping};
///
/// # std::env::set_current_dir("..")?;
/// let (examiner, logs) = (Examiner::default(), ["samples/darshan/runtime"]);
/// examiner.diagnose(Scan::new(logs), |diagnoses| {
///     for finding in diagnoses.iter().flat_map(|diagnosis| &diagnosis.findings) {
///         println!("{}: up to {} s", finding.code, finding.bound_s);
///     }
///     Ok(())
/// })?;
///
/// let (ranking, _) = examiner.rank(Scan::new(logs), Grouping::Code)?;
/// let [diagnosed, not_diagnosed] = ranking.runs();
/// assert!(diagnosed > 0 && not_diagnosed == 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "profile")]
pub mod diagnose {
    pub use tracemill_analyses::show::{write_diagnoses, write_ranking, write_summaries};
    pub use tracemill_analyses::{
        Breakdown, Diagnosis, Efficiency, Examiner, Finding, Grouping, Growth, IoTime, Note, Ranking, Rules,
        Severity, Summary, findings, scorep_filter, summary,
    };
}

/// What replaces each format's own programs. Most are sinks that print as the original does.
///
/// ```
/// use tracemill::Scan;
/// use tracemill::tools::darshan::DxtText;
///
/// # std::env::set_current_dir("..")?;
/// let mut text = Vec::new();
/// Scan::new(["samples/darshan/runtime/dxt-threads.darshan"]).write(DxtText::new(false, &mut text))?;
/// assert!(String::from_utf8(text)?.contains("X_POSIX"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "tools")]
pub mod tools {
    pub use tracemill_tools::{cube, darshan, ga, h3lpr, tau};
}

/// A scan that knows the built-in formats. Its methods are on [`tracemill_core::Scan`].
///
/// ```
/// use tracemill::{Dataset, Printer, SOURCES, Scan, Style};
///
/// # std::env::set_current_dir("..")?;
/// # let lake = tempfile::tempdir()?;
/// let report = Scan::new(["samples/tau"]).threads(2).write(Dataset::open(&lake)?)?;
/// assert!(!report.has_damage());
///
/// // A dataset is an input too.
/// Scan::new([&lake]).write(Printer::new(SOURCES.all(), Style::Csv, std::io::stdout()))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type Scan = tracemill_core::Scan<BuiltIn>;

/// The formats of the enabled features and, with the `parquet` feature, datasets.
#[derive(Debug)]
pub struct BuiltIn;

impl BuiltIn {
    fn without_inputs() -> Scan {
        Scan::new(Vec::<Input>::new())
    }

    /// Every table that the built-in formats give.
    pub fn tables() -> Vec<Table> {
        Self::without_inputs().tables()
    }

    /// The one of this name.
    pub fn table(name: &str) -> Result<Table> {
        Self::without_inputs().table(name)
    }
}

/// With a thread for each core, and the default budget.
impl Equipment for BuiltIn {
    fn into_run(self) -> Result<plugin::Run> {
        Self::without_inputs().into_run()
    }
}

impl tracemill_core::Catalog for BuiltIn {
    type Limit = Limit;

    fn limits() -> Vec<plugin::AnyLimit> {
        Limit::ALL.iter().map(|&limit| limit.into()).collect()
    }

    fn formats() -> Vec<Arc<dyn plugin::Format>> {
        vec![
            #[cfg(feature = "darshan")]
            Arc::new(darshan::Darshan::default()),
            #[cfg(feature = "cube")]
            Arc::new(cube::Cube::default()),
            #[cfg(feature = "tau")]
            Arc::new(tau::Tau::default()),
            #[cfg(feature = "ga")]
            Arc::new(ga::Ga::default()),
            #[cfg(feature = "h3lpr")]
            Arc::new(h3lpr::H3lpr::default()),
            #[cfg(feature = "otf2")]
            Arc::new(otf2::Otf2::default()),
        ]
    }

    #[cfg(feature = "parquet")]
    fn replay(
        folder: &std::path::Path,
        wanted: &tracemill_core::Wanted<'_>,
    ) -> Result<Vec<Box<dyn tracemill_core::Replay>>> {
        tracemill_sinks::replay(folder, wanted)
    }
}
