//! Bytes: files, maps, windows and compression.

mod budget;
mod container;
mod cursor;
mod data;
mod decoder;
mod environment;
mod inflate;
mod layers;
mod libdeflate;
mod lines;
mod map;
mod spool;
mod tar;
mod watch;
mod zip;

pub(crate) use budget::Budget;
pub use budget::Lease;
pub(crate) use container::{
    Container, Entry, EntryKind, LATER_CONTAINERS, Step, is_archive, is_named_like_archive, without_members,
};
pub use cursor::Cursor;
pub use data::Data;
pub(crate) use data::{Ending, is_read_at_once};
pub use decoder::Codec;
pub(crate) use environment::Environment;
pub(crate) use layers::{COMPRESSION_SUFFIXES, Layers, Purpose, strip_compression_suffix};
pub(crate) use lines::BARE_RETURN_ADVICE;
pub use lines::{Line, Lines, check_line_ends, without_bom};
pub use map::Mapping;
pub(crate) use spool::{IN_MEMORY_BYTES, Spool};
pub(crate) use watch::Watched;
