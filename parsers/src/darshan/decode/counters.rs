//! Records that are a list of counters, gathered a column at a time.

use std::sync::LazyLock;

use nom::number::Endianness;
use tracemill_core::{Append, Damage, Rows};
use uuid::Uuid;

use super::base_of;
use super::{Decoder, check_base, measured, measured_float, one_record, rest_after};
use crate::darshan::counters::{Counter, Layout, Storage};
use crate::darshan::log::Log;
use crate::darshan::names::Named;
use crate::darshan::records::{Base, WORD, word};
use crate::darshan::tables::{base, servers};
use crate::darshan::{MDHIM, Module, grammar};
use tracemill_core::{Each, Fill, Lists};

/// Every column is gathered from a block of this many records while it is in the processor's cache.
pub(in crate::darshan) const BLOCK_RECORDS: usize = 128;
/// Above every layout, those of formats 1 and 2 included.
const MOST_RECORD_BYTES: usize = 2048;

fn layout(module: Module, version: u32) -> &'static Layout {
    static LAYOUTS: LazyLock<Vec<Vec<Layout>>> = LazyLock::new(|| {
        let of_module = |&module: &Module| {
            let of_version = |version| {
                let padding = if module == Module::Bgq && version == 1 { WORD } else { 0 };
                Layout::new(module.counters(), version, Base::BYTES + padding)
            };
            (1..=module.newest_version()).map(of_version).collect()
        };
        Module::ALL.iter().map(of_module).collect()
    });
    &LAYOUTS[module.index()][version as usize - 1]
}

#[inline(always)]
fn is_negative<T: Default + PartialOrd>(value: Option<T>) -> bool {
    value.is_some_and(|value| value < T::default())
}

/// Whole records of one layout.
#[derive(Clone, Copy)]
pub(in crate::darshan) struct Block<'a> {
    pub(in crate::darshan) bytes: &'a [u8],
    pub(in crate::darshan) layout: &'a Layout,
    pub(in crate::darshan) order: Endianness,
}

impl Block<'_> {
    #[inline(always)]
    pub(in crate::darshan) fn words(self, offset: usize) -> impl Iterator<Item = u64> {
        self.bytes.chunks_exact(self.layout.record_bytes).map(move |record| word(record, offset, self.order))
    }

    /// Fills a column per counter, and then `suspect`.
    pub(in crate::darshan) fn fill_counters(self, counters: &[Counter], rows: &mut Append<'_>) {
        if self.bytes.len() == self.layout.record_bytes {
            return self.fill_one(counters, rows);
        }
        let mut suspect = [false; BLOCK_RECORDS];
        let (count, any_bits) = (self.bytes.len() / self.layout.record_bytes, self.any_bits());
        for (counter, &offset) in counters.iter().zip(&self.layout.offsets) {
            let Some(offset) = offset else {
                self.fill_absent(counter, rows);
                continue;
            };
            // Most counters are 0 throughout. Without a sign bit nothing is null or suspect.
            let any_bits = word(&any_bits, offset, self.order);
            let (words, has_negative) = (|| self.words(offset), any_bits.cast_signed() < 0);
            let integers = || words().map(|word| measured(word as i64));
            let floats = || words().map(measured_float);
            match counter.storage {
                Storage::Integer if any_bits == 0 => rows.put(0_i64),
                Storage::Float if any_bits == 0 => rows.put(0.0),
                Storage::Integer if has_negative => rows.each(integers()),
                Storage::Integer => rows.each(words().map(u64::cast_signed)),
                Storage::Float if has_negative => rows.each(floats()),
                Storage::Float => rows.each(words().map(f64::from_bits)),
                Storage::Id => rows.each(words()),
                Storage::Uuid => self.fill_uuids(offset, rows),
            };
            if counter.never_negative && has_negative {
                let flags = suspect.iter_mut();
                match counter.storage {
                    Storage::Float => {
                        flags.zip(floats()).for_each(|(flag, value)| *flag |= is_negative(value))
                    }
                    _ => flags.zip(integers()).for_each(|(flag, value)| *flag |= is_negative(value)),
                }
            }
        }
        rows.each(suspect[..count].iter().copied());
    }

    /// Most modules of a small log have one record, for which loops over records cost more than the values.
    fn fill_one(self, counters: &[Counter], rows: &mut Append<'_>) {
        let mut suspect = false;
        for (counter, &offset) in counters.iter().zip(&self.layout.offsets) {
            let Some(offset) = offset else {
                self.fill_absent(counter, rows);
                continue;
            };
            let word = word(self.bytes, offset, self.order);
            match counter.storage {
                Storage::Integer => {
                    let value = measured(word.cast_signed());
                    suspect |= counter.never_negative & is_negative(value);
                    rows.put(value)
                }
                Storage::Float => {
                    let value = measured_float(word);
                    suspect |= counter.never_negative & is_negative(value);
                    rows.put(value)
                }
                Storage::Id => rows.put(word),
                Storage::Uuid => self.fill_uuids(offset, rows),
            };
        }
        rows.put(suspect);
    }

    /// A record with every bit that is set in any of these.
    fn any_bits(self) -> [u8; MOST_RECORD_BYTES] {
        let mut any = [0; MOST_RECORD_BYTES];
        for record in self.bytes.chunks_exact(self.layout.record_bytes) {
            any.iter_mut().zip(record).for_each(|(any, byte)| *any |= byte);
        }
        any
    }

    /// A counter that this version does not store.
    fn fill_absent(self, counter: &Counter, rows: &mut Append<'_>) {
        if counter.storage == Storage::Id {
            rows.put(0_u64);
        } else if counter.name == "PNETCDF_FILE_OPENS" {
            let (independent, collective) = (self.words(Base::BYTES), self.words(Base::BYTES + WORD));
            rows.each(independent.zip(collective).map(|(a, b)| a.wrapping_add(b) as i64));
        } else {
            rows.null();
        }
    }

    fn fill_uuids<'r, 'a>(self, offset: usize, rows: &'r mut Append<'a>) -> &'r mut Append<'a> {
        let mut texts = [[0; uuid::fmt::Hyphenated::LENGTH]; BLOCK_RECORDS];
        let records = self.bytes.chunks_exact(self.layout.record_bytes).zip(&mut texts);
        rows.each(records.map(|(record, text)| {
            let uuid = Uuid::from_slice(&record[offset..offset + Storage::Uuid.bytes()]).unwrap_or_default();
            &*uuid.hyphenated().encode_lower(text)
        }))
    }
}

pub(super) struct Fixed {
    module: Module,
    layout: &'static Layout,
    /// Of the latest block. It is kept for its allocation.
    named: Vec<Named>,
}

impl Fixed {
    pub(super) fn new(module: Module, version: u32) -> Self {
        Self { module, layout: layout(module, version), named: Vec::new() }
    }
}

impl Decoder for Fixed {
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        let (table, size) = (self.module.table(), self.layout.record_bytes);
        let records = bytes.chunks_exact(size).take(BLOCK_RECORDS.min(out.room(table)));
        let named = &mut self.named;
        named.clear();
        named.reserve(records.len());
        for base in records.map(|record| Base::of(record, log.order)) {
            match check_base(base, log) {
                Ok(()) => named.push(log.names.find(base.id)),
                Err(damage) if named.is_empty() => return Err(damage),
                Err(_) => break,
            }
        }
        let count = named.len();
        if count > 0 {
            let block = Block { bytes: &bytes[..count * size], layout: self.layout, order: log.order };
            let mut rows = out.append(table, count);
            let rank = Each(block.words(WORD).map(|rank| rank as i32));
            base::Values { record_id: Each(block.words(0)), rank }.fill(&mut rows);
            log.names.files(named).fill(&mut rows);
            block.fill_counters(self.module.counters(), &mut rows);
        }
        Ok(count * size)
    }

    fn skip_record<'a>(&self, bytes: &'a [u8], _: Endianness) -> Option<&'a [u8]> {
        bytes.get(self.layout.record_bytes..)
    }

    fn for_piece(&self) -> Option<Box<dyn Decoder>> {
        Some(Box::new(Self { named: Vec::new(), ..*self }))
    }
}

/// Counters followed by a count per server.
pub(super) struct Mdhim;

impl Decoder for Mdhim {
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        one_record(bytes, grammar::mdhim(bytes, log.order), log, out, |(counters, per_server), out| {
            let mut row = out.row(&MDHIM);
            let base = Base::of(counters, log.order);
            base_of(base).fill(&mut row);
            log.names.files(&[log.names.find(base.id)]).fill(&mut row);
            let block = Block { bytes: counters, layout: layout(Module::Mdhim, 1), order: log.order };
            block.fill_counters(Module::Mdhim.counters(), &mut row);
            servers::Values { server_counts: Lists([per_server.integers()]) }.fill(&mut row);
            Ok(())
        })
    }

    fn skip_record<'a>(&self, bytes: &'a [u8], order: Endianness) -> Option<&'a [u8]> {
        rest_after(grammar::mdhim(bytes, order))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::darshan::counters::legacy_counters;

    #[test]
    fn every_version_has_the_size_that_darshan_gives_it() {
        let sizes: [(Module, &[usize]); 11] = [
            (Module::Posix, &[680, 648, 664, 704]),
            (Module::MpiIo, &[544, 544, 560]),
            (Module::Stdio, &[240, 248]),
            (Module::H5f, &[40, 56, 80]),
            (Module::H5d, &[904, 912]),
            (Module::PnetcdfFile, &[48, 64, 152]),
            (Module::PnetcdfVar, &[1120]),
            (Module::Bgq, &[120, 112]),
            (Module::Dfs, &[584]),
            (Module::Daos, &[696]),
            (Module::Mdhim, &[88]),
        ];
        for (module, expected) in sizes {
            let actual: Vec<_> =
                (1..=module.newest_version()).map(|version| layout(module, version).record_bytes).collect();
            assert_eq!(actual, expected, "{module:?}");
        }
    }

    #[test]
    fn every_counter_lies_within_the_longest_record() {
        const MOST_BYTES_BEFORE_COUNTERS: usize = 2 * Base::BYTES;
        for counters in Module::ALL.iter().map(|module| module.counters()).chain([legacy_counters()]) {
            let bytes: usize = counters.iter().map(|counter| counter.storage.bytes()).sum();
            assert!(MOST_BYTES_BEFORE_COUNTERS + bytes <= MOST_RECORD_BYTES);
        }
    }
}
