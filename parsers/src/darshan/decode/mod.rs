//! Decoders: each turns one module's records into rows.

mod apmpi;
mod apxc;
mod counters;
mod dxt;
mod heatmap;
mod lustre;

use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use nom::Needed;
use nom::number::Endianness;
use tracemill_core::{Damage, Limit, Rows};

pub(super) use counters::{BLOCK_RECORDS, Block};

use super::Module;
use super::grammar::Parsed;
use super::log::Log;
use super::records::Base;
use super::tables::base;
use super::tables::{APMPI_RANKS, DXT_RECORDS};
use tracemill_core::Fill;

pub(super) trait Decoder: Send {
    /// Appends rows for something at the start of `bytes`, and returns the bytes used: 0 if it needs
    /// more. An error concerns the record at the very start.
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage>;

    /// What follows the first record, if `bytes` holds a whole one.
    fn skip_record<'a>(&self, bytes: &'a [u8], order: Endianness) -> Option<&'a [u8]>;

    /// Chooses between layouts that share a version number, by the start of the region.
    fn adapt(&mut self, _start: &[u8], _order: Endianness) {}

    /// Whether the runtime may have left stale bytes at the end of a rank's stream.
    fn may_have_stale_tails(&self) -> bool {
        false
    }

    /// A decoder for a later part of the region, if records do not depend on earlier ones.
    fn for_piece(&self) -> Option<Box<dyn Decoder>> {
        None
    }

    /// Forgets a record that is partly decoded, and says whether there was one.
    fn abandon_record(&mut self) -> bool {
        false
    }
}

/// The id and rank of one record's rows.
fn base_of(Base { id, rank }: Base) -> impl Fill<base::Shape> {
    base::Values { record_id: id, rank: rank as i32 }
}

pub(super) fn is_wanted(module: Module, out: &Rows) -> bool {
    out.wants(module.table())
        || match module {
            Module::DxtPosix | Module::DxtMpiIo => out.wants(&DXT_RECORDS),
            Module::Apmpi => out.wants(&APMPI_RANKS),
            _ => false,
        }
}

/// `dxt_records` counts the log's DXT records across its two DXT modules.
pub(super) fn decoder(module: Module, version: u32, dxt_records: &Arc<AtomicI64>) -> Box<dyn Decoder> {
    match module {
        Module::DxtPosix | Module::DxtMpiIo => Box::new(dxt::Dxt::new(module, version, dxt_records.clone())),
        Module::Lustre => Box::new(lustre::Lustre { is_composite: version >= 2 }),
        Module::Heatmap => Box::new(heatmap::Heatmaps),
        Module::Apmpi => Box::new(apmpi::Apmpi::default()),
        Module::Apxc => Box::new(apxc::Apxc::default()),
        Module::Mdhim => Box::new(counters::Mdhim),
        _ => Box::new(counters::Fixed::new(module, version)),
    }
}

/// Catches zero-filled space and bytes that are not a record.
#[inline]
pub(super) fn check_base(base: Base, log: &Log) -> Result<(), Damage> {
    if !(-1..=i64::from(i32::MAX)).contains(&base.rank) {
        return Err(Damage::malformed("a rank", base.rank));
    }
    if base.id == 0 && log.names.name(0).is_none() {
        return Err(Damage::malformed("a record id", "zeros"));
    }
    Ok(())
}

/// Hands the record that was parsed from the start of `bytes` to `append`, and returns its length.
fn one_record<'a, T>(
    bytes: &'a [u8],
    parsed: Parsed<'a, T>,
    log: &Log,
    out: &mut Rows,
    append: impl FnOnce(T, &mut Rows) -> Result<(), Damage>,
) -> Result<usize, Damage> {
    match parsed {
        Ok((rest, record)) => {
            check_base(Base::of(bytes, log.order), log)?;
            append(record, out).map(|()| bytes.len() - rest.len())
        }
        Err(nom::Err::Incomplete(Needed::Size(more))) => {
            out.limits().check(Limit::RecordBytes, (bytes.len() + more.get()) as u64).map(|()| 0)
        }
        Err(nom::Err::Incomplete(Needed::Unknown)) => Ok(0),
        Err(_) => {
            Err(Damage::malformed("a record of this module", "a wrong magic number or an impossible count"))
        }
    }
}

fn rest_after<T>(parsed: Parsed<'_, T>) -> Option<&[u8]> {
    parsed.ok().map(|(rest, _)| rest)
}

/// What Darshan stores for a count or a time that it did not measure.
const UNMEASURED: i8 = -1;

#[inline(always)]
fn measured(value: i64) -> Option<i64> {
    (value != i64::from(UNMEASURED)).then_some(value)
}

#[inline(always)]
fn measured_float(word: u64) -> Option<f64> {
    Some(f64::from_bits(word)).filter(|&value| value != f64::from(UNMEASURED))
}
