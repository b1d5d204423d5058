//! Bytes: files, maps, windows and compression.

mod cursor;
mod data;
mod decoder;
mod inflate;
mod layers;
mod libdeflate;
mod lines;
mod map;
mod spool;
mod tar;

pub use cursor::Cursor;
pub use data::Data;
pub(crate) use data::{Ending, is_read_at_once};
pub use decoder::Codec;
pub(crate) use layers::{Layers, strip_compression_suffix};
pub use lines::{Line, Lines, without_bom};
pub use map::Mapping;
pub(crate) use spool::{IN_MEMORY_BYTES, Spool};
pub(crate) use tar::{Entry, EntryKind, Step, Tar, headers_only, is_named_like_tar, is_tar};
