//! The engine of tracemill, and the traits that formats, aggregators and sinks implement.
//!
//! Data flows one way: an [`Input`] is discovered and opened as a [`Source`], a [`Format`] cuts it
//! into [`Unit`]s that append to [`Rows`], and the resulting [`Chunk`]s reach a [`Reader`], an
//! [`Aggregator`] or a [`Sink`] in order. This crate knows no format. Most programs depend on the
//! `tracemill` crate, which adds the built-in ones.

mod aggregate;
mod budget;
mod chunk;
mod column;
mod damage;
mod describe;
mod engine;
mod error;
mod filter;
mod folder;
mod format;
mod info;
mod input;
mod io;
mod known;
mod limits;
mod params;
mod queue;
mod reader;
mod report;
mod rows;
mod scan;
mod shard;
mod sink;
mod slurm;
mod source;
mod stored;
mod table;
mod view;
mod watch;

pub use {arrow_array, arrow_buffer, arrow_schema};

pub use aggregate::Aggregator;
pub use budget::Lease;
pub use chunk::{Chunk, Span};
pub use column::{Column, Encoding, Kind, Privacy, Role};
pub use damage::{Cause, Damage, Diagnostic, Severity};
pub use error::{Error, Result};
pub use format::{Claim, Format, Next, Unit, unit};
pub use info::{DIAGNOSTICS, SOURCES, SourceInfo, Status};
pub use input::{Input, refuse_url};
pub use io::{Codec, Cursor, Data, Line, Lines, Mapping, check_line_ends, without_bom};
pub use known::{Known, Verdict};
pub use limits::{Limit, Limits};
pub use params::PARAMS;
pub use queue::{Job, Queue};
pub use reader::Reader;
pub use report::{Progress, Report};
pub use rows::{Append, Dictionary, Entry, Rows, TableBuilder, Value};
pub use scan::{Catalog, Scan};
pub use shard::Shard;
pub use sink::{Run, Sink};
pub use source::{Source, SourceFile};
pub use stored::{DATASET_MARKER, Replay, Wanted};
pub use table::{Needs, Selection, Table};
pub use view::{Columns, Texts};
