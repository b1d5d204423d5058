//! Finds the stale bytes with which runtime 3.4.4 can end each rank's stream of Lustre records.
//!
//! A stream that records do not fill has such a tail if the next stream starts with a named record, or if
//! it is the last. Otherwise a record goes on in the next stream, which the format allows.

use std::ops::Range;

use tracemill_core::Cursor;

use super::decode::{Decoder, check_base};
use super::log::Log;
use super::records::Base;

/// A stream's end is not waited for beyond this.
const MOST_TAIL_BYTES: usize = 1 << 20;

/// What the start of a cursor's window holds.
pub(super) enum Front {
    /// This many bytes for the decoder.
    Records(usize),
    /// This many bytes to pass over.
    Stale(usize),
}

pub(super) struct Streams<'a> {
    pub(super) log: &'a Log,
    pub(super) decoder: &'a dyn Decoder,
}

impl Streams<'_> {
    pub(super) fn front(&self, cursor: &mut Cursor) -> Front {
        loop {
            let held = cursor.window().len();
            let Some(tail) = self.first_tail(cursor) else { return Front::Records(held) };
            if tail.start > 0 {
                return Front::Records(tail.start);
            }
            if tail.end < held || cursor.is_complete() {
                return Front::Stale(tail.end);
            }
            // What follows decides. Where damage does, the decoder takes what it can.
            if held > MOST_TAIL_BYTES || cursor.peek(held + 1).len() == held && !cursor.is_complete() {
                return Front::Records(held);
            }
        }
    }

    /// Whether some stream of the window starts with a whole, named record.
    pub(super) fn start_with_records(&self, cursor: &Cursor) -> bool {
        let window = cursor.window();
        let is_record = |bytes| {
            self.log.starts_named_record(bytes) && self.decoder.skip_record(bytes, self.log.order).is_some()
        };
        [0].into_iter().chain(cursor.stream_starts()).any(|start| is_record(&window[start..]))
    }

    /// One that ends with the window may yet turn out to be a record.
    fn first_tail(&self, cursor: &Cursor) -> Option<Range<usize>> {
        let window = cursor.window();
        let (mut start, mut parsed) = (0, 0);
        for end in cursor.stream_starts().chain([window.len()]) {
            parsed = self.records(&window[..end], parsed).last().map_or(parsed, |record| record.end);
            if parsed == end {
                start = end;
            } else if end == window.len() || self.log.starts_named_record(&window[end..]) {
                // Stale bytes can pass for a record, but hardly for one that has a name.
                let records = self.records(&window[..end], start);
                let named = records.filter(|record| self.log.starts_named_record(&window[record.clone()]));
                return Some(named.last().map_or(start, |record| record.end)..end);
            }
        }
        None
    }

    /// The places of the records that follow each other from `start`.
    fn records(&self, bytes: &[u8], mut start: usize) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let rest = self.decoder.skip_record(&bytes[start..], self.log.order)?;
            check_base(Base::of(&bytes[start..], self.log.order), self.log).ok()?;
            let record = start..bytes.len() - rest.len();
            start = record.end;
            Some(record)
        })
    }
}
