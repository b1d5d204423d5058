//! Bytes: files, maps, windows and compression.

mod cursor;
mod data;
mod decoder;
mod inflate;
mod layers;
mod libdeflate;
mod lines;
mod map;

pub use cursor::Cursor;
pub use data::Data;
pub use decoder::Codec;
pub(crate) use layers::{Layers, strip_compression_suffix};
pub use lines::{Line, Lines, without_bom};
pub use map::Mapping;
