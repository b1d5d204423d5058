//! Finds where a long region can be divided between threads.
//!
//! The runtime writes a zlib stream per rank, and no index of them. Two bytes that look like a header are taken
//! for one if the stream inflates and starts with records. The sizes here are fixed, since damage ends only its
//! own piece, and rows must not depend on settings.

use tracemill_core::Codec;

use super::decode::Decoder;
use super::log::Log;
use super::records::Extent;

/// It inflates to about a batch.
const PIECE_BYTES: u64 = 1 << 20;
pub(super) const LEAST_BYTES: u64 = 2 * PIECE_BYTES;
const SEARCH_BYTES: u64 = 128 << 10;
/// Chance gives two false headers in a search. More must not make a region slow.
const MOST_TRIES: usize = 8;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x9c];
/// Room for a record and the start of the next.
const PROBE_BYTES: usize = 8 << 10;

/// Consecutive parts that make up `region`.
pub(super) fn pieces(log: &Log, region: Extent, decoder: &dyn Decoder) -> Vec<Extent> {
    let mut bounds = vec![region.offset];
    if log.codec == Some(Codec::Zlib) {
        let last = region.end().min(log.data.len()).saturating_sub(PIECE_BYTES);
        let places = (region.offset..last).step_by(PIECE_BYTES as usize).skip(1);
        bounds.extend(places.filter_map(|place| next_stream(log, place, region.end(), decoder)));
    }
    bounds.push(region.end());
    bounds.windows(2).map(|pair| Extent { offset: pair[0], len: pair[1] - pair[0] }).collect()
}

fn next_stream(log: &Log, from: u64, end: u64, decoder: &dyn Decoder) -> Option<u64> {
    let stored = log.data.read(from..from + SEARCH_BYTES).ok()?;
    let headers = memchr::memmem::find_iter(&stored, &ZLIB_HEADER).take(MOST_TRIES);
    headers.map(|at| from + at as u64).find(|&offset| {
        let mut cursor = log.cursor(Extent { offset, len: end - offset });
        let inflated = cursor.peek(PROBE_BYTES);
        let first = &inflated[..inflated.len().min(PROBE_BYTES)];
        log.starts_named_record(first)
            && decoder.skip_record(first, log.order).is_some_and(|second| log.starts_named_record(second))
    })
}
