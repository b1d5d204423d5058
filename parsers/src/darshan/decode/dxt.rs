//! DXT records, whose segments stream: one record can be larger than memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use nom::number::Endianness;
use tracemill_core::{Damage, Rows};

use super::{Decoder, measured, one_record};
use crate::darshan::log::Log;
use crate::darshan::records::{Base, WORD, word};
use crate::darshan::{DXT, DXT_RECORDS, Module, grammar};

/// Every column is gathered from a block of this many segments while it is in the processor's cache.
const BLOCK_SEGMENTS: usize = 1024;

pub(super) struct Dxt {
    layer: &'static str,
    has_offsets: bool,
    has_threads: bool,
    records: Arc<AtomicI64>,
    current: Current,
}

/// The record whose segments are being read.
#[derive(Default)]
struct Current {
    ordinal: i64,
    base: Base,
    host: Vec<u8>,
    writes_left: u64,
    reads_left: u64,
}

impl Dxt {
    pub(super) fn new(module: Module, version: u32, records: Arc<AtomicI64>) -> Self {
        let (layer, has_offsets, has_threads) = match module {
            Module::DxtPosix => (Module::Posix.name(), true, version >= 2),
            _ => (Module::MpiIo.name(), version >= 2, version >= 3),
        };
        Self { layer, has_offsets, has_threads, records, current: Current::default() }
    }

    fn segment_bytes(&self) -> usize {
        if self.has_threads { 5 * WORD } else { 4 * WORD }
    }

    fn decode_head(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        one_record(bytes, grammar::dxt_head(bytes, log.order), log, out, |head, out| {
            let ordinal = self.records.fetch_add(1, Ordering::Relaxed);
            let mut row = out.row(&DXT_RECORDS);
            log.names.fill_one(row.put(ordinal).put(self.layer), head.base);
            row.put(head.host).put(head.shared).put(head.writes as i64).put(head.reads as i64);
            let mut host = std::mem::take(&mut self.current.host);
            head.host.clone_into(&mut host);
            self.current =
                Current { ordinal, base: head.base, host, writes_left: head.writes, reads_left: head.reads };
            Ok(())
        })
    }

    fn decode_segments(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> usize {
        let (size, order) = (self.segment_bytes(), log.order);
        let Current { ordinal, base, host, writes_left, reads_left } = &mut self.current;
        let (op, left) = if *writes_left > 0 { ("write", writes_left) } else { ("read", reads_left) };
        let count = (*left).min((bytes.len() / size).min(BLOCK_SEGMENTS).min(out.room(&DXT)) as u64) as usize;
        *left -= count as u64;

        let field = |index: usize| {
            bytes[..count * size].chunks_exact(size).map(move |segment| word(segment, index * WORD, order))
        };
        let integers = |index| field(index).map(|word| measured(word as i64));
        let mut rows = out.append(&DXT, count);
        rows.put(*ordinal).put(self.layer).put(base.id).put(base.rank as i32);
        rows.put(log.names.file_name(log.names.find(base.id))).put(host.as_slice()).put(op);
        if self.has_offsets {
            rows.each(integers(0))
        } else {
            rows.null()
        };
        rows.each(integers(1)).each(field(2).map(f64::from_bits)).each(field(3).map(f64::from_bits));
        if self.has_threads {
            rows.each(field(4))
        } else {
            rows.null()
        };
        count * size
    }
}

impl Decoder for Dxt {
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        if self.current.writes_left + self.current.reads_left == 0 {
            self.decode_head(bytes, log, out)
        } else {
            Ok(self.decode_segments(bytes, log, out))
        }
    }

    fn skip_record<'a>(&self, bytes: &'a [u8], order: Endianness) -> Option<&'a [u8]> {
        let (segments, head) = grammar::dxt_head(bytes, order).ok()?;
        segments.get((head.writes + head.reads) as usize * self.segment_bytes()..)
    }

    fn abandon_record(&mut self) -> bool {
        let Current { writes_left, reads_left, .. } = std::mem::take(&mut self.current);
        writes_left + reads_left > 0
    }
}
