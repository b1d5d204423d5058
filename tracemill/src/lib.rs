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

use std::sync::Arc;

pub use tracemill_core::{
    Aggregator, Chunk, Column, Columns, DIAGNOSTICS, Diagnostic, Encoding, Error, Input, Job, Kind, Known,
    Limit, Mapping, Needs, PARAMS, Privacy, Progress, Queue, Reader, Report, Result, Role, Run, SOURCES,
    Selection, Severity, Shard, Sink, SourceInfo, Span, Status, Table, TableBuilder, Texts, Verdict,
    arrow_array, arrow_buffer, arrow_schema,
};
#[cfg(feature = "parquet")]
pub use tracemill_sinks::{Compaction, Dataset, Fault, Identity, Verification};
pub use tracemill_sinks::{Printer, Style, printable, replace_with};

#[cfg(feature = "testing")]
pub mod testing;

/// What a format of your own is made of. Add it to a scan with `with_format`.
pub mod plugin {
    pub use tracemill_core::{
        Append, Cause, Claim, Codec, Cursor, Damage, Data, Dictionary, Entry, Format, Lease, Limits, Line,
        Lines, Next, Rows, Source, SourceFile, Unit, Value, unit, without_bom,
    };
}

/// Cube profiles of Score-P and Scalasca: their tables, aggregators and layouts.
#[cfg(feature = "cube")]
pub mod cube {
    pub use tracemill_aggregators::cube::*;
    pub use tracemill_parsers::cube::*;
    pub use tracemill_sinks::cube::*;
}

/// Darshan I/O logs: their tables, aggregators and layouts.
#[cfg(feature = "darshan")]
pub mod darshan {
    pub use tracemill_aggregators::darshan::*;
    pub use tracemill_parsers::darshan::*;
    pub use tracemill_sinks::darshan::*;
}

/// Global Arrays traces: their tables, aggregators and layouts.
#[cfg(feature = "ga")]
pub mod ga {
    pub use tracemill_aggregators::ga::*;
    pub use tracemill_parsers::ga::*;
    pub use tracemill_sinks::ga::*;
}

/// H3LPR timer profiles: their tables, aggregators and layouts.
#[cfg(feature = "h3lpr")]
pub mod h3lpr {
    pub use tracemill_aggregators::h3lpr::*;
    pub use tracemill_parsers::h3lpr::*;
    pub use tracemill_sinks::h3lpr::*;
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
    pub use tracemill_aggregators::profile::{
        Comparison, Gate, PROFILE, Profile, Profiles, Scaling, Side, Study, Verdict, table, top,
    };
    pub use tracemill_sinks::profile::*;
}

/// TAU profiles: their tables, aggregators and layouts.
#[cfg(feature = "tau")]
pub mod tau {
    pub use tracemill_aggregators::tau::*;
    pub use tracemill_parsers::tau::*;
    pub use tracemill_sinks::tau::*;
}

/// A scan that knows the built-in formats.
pub type Scan = tracemill_core::Scan<BuiltIn>;

/// The formats of the enabled features and, with the `parquet` feature, datasets.
#[derive(Debug)]
pub enum BuiltIn {}

impl tracemill_core::Catalog for BuiltIn {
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
