//! Heatmap records. Their bins are kept as stored, even where records differ in shape.

use nom::number::Endianness;
use tracemill_core::{Damage, Rows};

use super::base_of;
use super::{Decoder, one_record, rest_after};
use crate::darshan::grammar;
use crate::darshan::log::Log;
use crate::darshan::tables::heatmap;
use tracemill_core::Lists;

pub(super) struct Heatmaps;

impl Decoder for Heatmaps {
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        one_record(bytes, grammar::heatmap(bytes, log.order), log, out, |heatmap, out| {
            let layer =
                log.names.name(heatmap.base.id).map(|name| name.strip_prefix("heatmap:").unwrap_or(name));
            let values = heatmap::Values {
                base: base_of(heatmap.base),
                module: layer,
                bin_width_s: heatmap.bin_width,
                write_bytes: Lists([heatmap.written.integers()]),
                read_bytes: Lists([heatmap.read.integers()]),
                suspect: heatmap.written.has_negative()
                    || heatmap.read.has_negative()
                    || heatmap.bin_width < 0.0,
            };
            heatmap::row(out, values);
            Ok(())
        })
    }

    fn skip_record<'a>(&self, bytes: &'a [u8], order: Endianness) -> Option<&'a [u8]> {
        rest_after(grammar::heatmap(bytes, order))
    }
}
