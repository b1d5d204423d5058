//! What the regions of a log share.

use super::names::Names;
use super::records::{Base, Extent};
use nom::number::Endianness;
use tracemill_core::{Codec, Cursor, Data, Lease};

/// What the regions of a log share.
pub(super) struct Log {
    pub(super) data: Data,
    pub(super) codec: Option<Codec>,
    pub(super) order: Endianness,
    pub(super) names: Names,
    pub(super) lease: Lease,
}

impl Log {
    pub(super) fn cursor(&self, extent: Extent) -> Cursor {
        cursor(&self.data, self.codec, extent)
    }

    pub(super) fn is_compressed(&self) -> bool {
        self.codec.is_some()
    }

    pub(super) fn starts_named_record(&self, bytes: &[u8]) -> bool {
        bytes.len() >= Base::BYTES && self.names.name(Base::of(bytes, self.order).id).is_some()
    }
}

pub(super) fn cursor(data: &Data, codec: Option<Codec>, extent: Extent) -> Cursor {
    match codec {
        Some(codec) => data.inflate(extent.offset..extent.end(), codec),
        None => data.cursor(extent.offset..extent.end()),
    }
}
