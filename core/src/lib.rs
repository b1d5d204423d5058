//! The engine of tracemill, and the traits that formats, aggregators and sinks implement.
//!
//! Data flows one way: an [`Input`] is discovered and opened as a [`Source`], a [`Format`] cuts it
//! into [`Unit`]s that append to [`Rows`], and the resulting [`Chunk`]s reach a [`Reader`], an
//! [`Aggregator`] or a [`Sink`] in order. This crate knows no format. Most programs depend on the
//! `tracemill` crate, which adds the built-in ones.

mod aggregate;
mod criteria;
mod discover;
mod exec;
mod fold;
mod format;
mod incremental;
mod io;
mod replay;
mod rows;
mod scan;
mod schema;
mod sink;
mod source;

pub use {arrow_array, arrow_buffer, arrow_schema};

pub use aggregate::Aggregator;
pub use criteria::Criteria;
pub use discover::{Input, Shard, refuse_url};
pub use exec::{Call, Job, Progress, Queue, Reader, Report, Run};
pub use fold::Fold;
pub use format::{Claim, Format, LAST_TURN, Next, Unit, unit};
pub use incremental::{Incremental, Verdict};
pub use io::{Codec, Cursor, Data, Lease, Line, Lines, Mapping, check_line_ends, without_bom};
pub use replay::{DATASET_MARKER, Replay, Wanted};
pub use rows::{
    Append, Chunk, DIAGNOSTICS, Dictionary, Entry, PARAMS, Provenance, Rows, SOURCES, SourceInfo, Span,
    Status, TableBuilder, Value,
};
pub use rows::{Each, Either, Fill, Key, Lists, Null, Typed, kinds, tables};
#[doc(hidden)]
pub use rows::{Marks, in_one_line};
pub use scan::{Catalog, Equipment, Scan};
pub use schema::OwnLimit;
pub use schema::{
    Cause, Column, Columns, Damage, Diagnostic, Encoding, Error, Kind, Limit, Limits, Needs, Privacy,
    Quantity, Result, Role, Selection, Severity, Table, Texts,
};
#[doc(hidden)]
pub use sink::Setup;
pub use sink::Sink;
pub use source::{Group, Listing, Source, SourceFile};
