//! DXT records, whose segments stream: one record can be larger than memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use nom::number::Endianness;
use tracemill_core::{Damage, Rows};

use super::base_of;
use super::{Decoder, measured, one_record};
use crate::darshan::log::Log;
use crate::darshan::records::{Base, WORD, word};
use crate::darshan::tables::{dxt, dxt_records, trace};
use crate::darshan::{DXT, Module, grammar};
use tracemill_core::{Each, Either, Null};

/// Every column is gathered from a block of this many segments while it is in the processor's cache.
const BLOCK_SEGMENTS: usize = 1024;

/// An offset, a length and two times.
const USUAL_BYTES: usize = 4 * WORD;
const NOTE_BYTES: usize = 64;
const THREAD_LABEL: &[u8] = b"pthread_id=";

/// What ends a segment.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Nothing,
    Thread,
    /// A text that names the thread. A development branch wrote it under the released version numbers.
    Note,
}

fn noted_thread(note: &[u8]) -> Option<u64> {
    str::from_utf8(grammar::until_nul(note).strip_prefix(THREAD_LABEL)?).ok()?.trim().parse().ok()
}

pub(super) struct Dxt {
    layer: &'static str,
    has_offsets: bool,
    ending: Ending,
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
        let ending = if has_threads { Ending::Thread } else { Ending::Nothing };
        Self { layer, has_offsets, ending, records, current: Current::default() }
    }

    fn segment_bytes(&self) -> usize {
        match self.ending {
            Ending::Nothing => USUAL_BYTES,
            Ending::Thread => USUAL_BYTES + WORD,
            Ending::Note => USUAL_BYTES + NOTE_BYTES,
        }
    }

    fn decode_head(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        one_record(bytes, grammar::dxt_head(bytes, log.order), log, out, |head, out| {
            let ordinal = self.records.fetch_add(1, Ordering::Relaxed);
            let named = [log.names.find(head.base.id)];
            let values = dxt_records::Values {
                trace: trace::Values { record: ordinal, module: self.layer },
                base: base_of(head.base),
                file: log.names.files(&named),
                host: head.host,
                shared: head.shared,
                write_count: head.writes as i64,
                read_count: head.reads as i64,
            };
            dxt_records::row(out, values);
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
        let notes =
            bytes[..count * size].chunks_exact(size).map(|segment| noted_thread(&segment[USUAL_BYTES..]));
        let values = dxt::Values {
            trace: trace::Values { record: *ordinal, module: self.layer },
            base: base_of(*base),
            file_name: log.names.file_name(log.names.find(base.id)),
            host: host.as_slice(),
            op,
            offset: if self.has_offsets { Either::Left(Each(integers(0))) } else { Either::Right(Null) },
            length: Each(integers(1)),
            start_s: Each(field(2).map(f64::from_bits)),
            end_s: Each(field(3).map(f64::from_bits)),
            thread_id: match self.ending {
                Ending::Nothing => Either::Right(Null),
                Ending::Thread => Either::Left(Either::Left(Each(field(4)))),
                Ending::Note => Either::Left(Either::Right(Each(notes))),
            },
        };
        dxt::append(out, count, values);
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

    fn adapt(&mut self, mut start: &[u8], order: Endianness) {
        while let Ok((segments, head)) = grammar::dxt_head(start, order) {
            if head.writes + head.reads > 0 {
                // Neither a further segment nor a further record is all zeros.
                let is_note = |note: &[u8]| note.starts_with(THREAD_LABEL) || note == [0; NOTE_BYTES];
                if self.ending == Ending::Nothing
                    && segments.get(USUAL_BYTES..USUAL_BYTES + NOTE_BYTES).is_some_and(is_note)
                {
                    self.ending = Ending::Note;
                }
                return;
            }
            start = segments;
        }
    }

    fn abandon_record(&mut self) -> bool {
        let Current { writes_left, reads_left, .. } = std::mem::take(&mut self.current);
        writes_left + reads_left > 0
    }
}
