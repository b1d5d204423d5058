//! The unit that divides a long region between threads.
//!
//! The runtime writes a zlib stream per rank, and no index of them. Two bytes that look like a header are taken
//! for one if the stream inflates and starts with records. The sizes here are fixed, since damage ends only its
//! own piece, and rows must not depend on settings.

use std::sync::Arc;

use tracemill_core::{Codec, Next, Rows, Unit};

use super::Module;
use super::decode::Decoder;
use super::log::Log;
use super::records::Extent;
use super::region::Region;

/// It inflates to a few batches. Each piece costs a search, and ends in a short batch.
const PIECE_BYTES: u64 = 4 << 20;
const SEARCH_BYTES: u64 = 128 << 10;
/// Chance gives two false headers in a search. More must not make a region slow.
const MOST_TRIES: usize = 8;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x9c];
/// Room for a record and the start of the next.
const PROBE_BYTES: usize = 8 << 10;

/// What is left of a long region. Each run tries to cut one piece off its front.
pub(super) struct Remainder {
    log: Arc<Log>,
    module: Module,
    extent: Extent,
    /// For the last piece. The others get one like it.
    decoder: Box<dyn Decoder>,
    /// Where the search for the end of the next piece starts.
    place: u64,
}

impl Remainder {
    /// `None` for a region that is read in one piece.
    pub(super) fn of(log: &Arc<Log>, module: Module, extent: Extent, decoder: &dyn Decoder) -> Option<Self> {
        let place = extent.offset.saturating_add(PIECE_BYTES);
        let decoder = (log.codec == Some(Codec::Zlib) && leaves_a_piece(log, extent, place))
            .then(|| decoder.for_piece())??;
        Some(Self { log: log.clone(), module, extent, decoder, place })
    }

    fn next_stream(&self) -> Option<u64> {
        let Self { log, extent, decoder, place, .. } = self;
        let stored = log.data.read(*place..place + SEARCH_BYTES).ok()?;
        let headers = memchr::memmem::find_iter(&stored, &ZLIB_HEADER).take(MOST_TRIES);
        headers.map(|at| place + at as u64).find(|&offset| {
            let mut cursor = log.cursor(Extent { offset, len: extent.end() - offset });
            let inflated = cursor.peek(PROBE_BYTES);
            let first = &inflated[..inflated.len().min(PROBE_BYTES)];
            log.starts_named_record(first)
                && decoder.skip_record(first, log.order).is_some_and(|second| log.starts_named_record(second))
        })
    }
}

fn leaves_a_piece(log: &Log, region: Extent, place: u64) -> bool {
    place.saturating_add(PIECE_BYTES) < region.end().min(log.data.len())
}

impl Unit for Remainder {
    fn run(mut self: Box<Self>, _: &mut Rows) -> Next {
        if !leaves_a_piece(&self.log, self.extent, self.place) {
            return Ok(vec![Box::new(Region::piece(&self.log, self.module, self.extent, self.decoder))]);
        }
        let cut = self.next_stream().zip(self.decoder.for_piece());
        self.place += PIECE_BYTES;
        let Some((offset, decoder)) = cut else { return Ok(vec![self]) };
        let front = Extent { offset: self.extent.offset, len: offset - self.extent.offset };
        self.extent = Extent { offset, len: self.extent.len - front.len };
        Ok(vec![Box::new(Region::piece(&self.log, self.module, front, decoder)), self])
    }
}
