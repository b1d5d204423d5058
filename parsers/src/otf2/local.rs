//! A location's own definitions: the tables that translate its ids, and the offsets of its clock.

use foldhash::HashMap;
use nom::Parser;
use nom::number::Endianness;
use nom::number::complete::{u8 as byte, u64};
use tracemill_core::{Damage, Data, Limit, Limits};

use super::catalog::MAPPED_KINDS;
use super::grammar::for_each_definition;
use super::layout::Field;
use super::values::{Parsed, UNDEFINED, Value, compressed, refuse};

pub(super) const STRING: usize = 0;
const LOCATION: usize = 2;
pub(super) const REGION: usize = 3;
const MAPPING_TABLE: u8 = 5;
const CLOCK_OFFSET: u8 = 6;

#[derive(Debug, Default)]
enum Mapping {
    #[default]
    None,
    Dense(Vec<u64>),
    Sparse(HashMap<u64, u64>),
}

fn mapping(input: &[u8], order: Endianness) -> Parsed<'_, (usize, Mapping)> {
    let number = |input| compressed(input, order, 8);
    let (input, (kind, count, mode)) = (byte, number, byte).parse(input)?;
    let Some(count) = usize::try_from(count).ok().filter(|&count| count <= input.len()) else {
        return refuse(input);
    };
    let (input, mapping) = match mode {
        0 => nom::multi::count(number, count).map(Mapping::Dense).parse(input)?,
        1 => nom::multi::count((number, number), count)
            .map(|pairs| Mapping::Sparse(pairs.into_iter().collect()))
            .parse(input)?,
        _ => return refuse(input),
    };
    Ok((input, (kind.into(), mapping)))
}

/// From one offset to the next.
#[derive(Clone, Copy, Debug)]
struct Segment {
    start: u64,
    end: u64,
    offset: i64,
    slope: f64,
}

#[derive(Debug, Default)]
pub(super) struct Local {
    mappings: [Mapping; MAPPED_KINDS.len()],
    segments: Vec<Segment>,
}

impl Local {
    pub(super) fn read(data: &Data, chunk_bytes: u64, limits: &Limits) -> Result<Self, Damage> {
        /// An id of one byte becomes an entry of a table.
        const MEMORY_PER_BYTE: u64 = 16;
        limits.check(Limit::DefinitionBytes, data.len().saturating_mul(MEMORY_PER_BYTE))?;
        let (mut local, mut points) = (Self::default(), Vec::<(u64, i64)>::new());
        for_each_definition(data, chunk_bytes, |kind, body, order| {
            if kind == MAPPING_TABLE {
                let (_, (kind, table)) =
                    mapping(body, order).map_err(|_| Damage::malformed("a mapping table", "a broken one"))?;
                if let Some(free @ Mapping::None) = local.mappings.get_mut(kind) {
                    *free = table;
                }
            } else if kind == CLOCK_OFFSET {
                let point = (u64(order), |input| compressed(input, order, 8))
                    .parse(body)
                    .ok()
                    .map(|(_, point)| point);
                let (time, offset) = (point
                    .filter(|(time, _)| points.last().is_none_or(|(before, _)| time > before)))
                .ok_or_else(|| {
                    Damage::malformed("a clock offset that is later than the one before", "another")
                })?;
                points.push((time, offset.cast_signed()));
            }
            Ok(())
        })?;
        let segment = |pair: &[(u64, i64)]| {
            let [(start, offset), (end, next)] = [pair[0], pair[1]];
            Segment { start, end, offset, slope: next.wrapping_sub(offset) as f64 / (end - start) as f64 }
        };
        Ok(Self { segments: points.windows(2).map(segment).collect(), ..local })
    }

    #[inline(always)]
    pub(super) fn global(&self, kind: usize, id: u64) -> u64 {
        let found = match &self.mappings[kind] {
            Mapping::None => return id,
            Mapping::Dense(ids) => usize::try_from(id).ok().and_then(|id| ids.get(id)),
            Mapping::Sparse(ids) => ids.get(&id),
        };
        match found {
            None => id,
            Some(&global) if kind == LOCATION => global,
            // Entries have 64 bits even for ids of 32.
            Some(&global) => {
                Some(global as u32).filter(|&global| global != u32::MAX).map_or(UNDEFINED, u64::from)
            }
        }
    }

    #[inline]
    pub(super) fn mapped<'a>(&self, field: Field<'a>) -> Field<'a> {
        match (field.mapping, field.value) {
            (Some(kind), Value::Unsigned(id)) => {
                Field { value: Value::Unsigned(self.global(kind, id)), ..field }
            }
            _ => field,
        }
    }

    /// The first and the last segment reach beyond their ends.
    #[inline(always)]
    pub(super) fn corrected(&self, ticks: u64) -> u64 {
        let segment = match &self.segments[..] {
            [] => return ticks,
            [only] => only,
            [earlier @ .., last] => {
                earlier.get(earlier.partition_point(|segment| segment.end < ticks)).unwrap_or(last)
            }
        };
        let drift = segment.slope * ticks.wrapping_sub(segment.start).cast_signed() as f64;
        ticks.wrapping_add_signed(segment.offset).wrapping_add_signed(round_half_to_even(drift))
    }
}

/// `f64::round_ties_even` is a call into the C library on most x86 builds.
#[inline(always)]
fn round_half_to_even(value: f64) -> i64 {
    /// Numbers of this size have no fraction, so adding it rounds, and leaves the result in the low bits.
    const WHOLE: f64 = 1.5 * (1_u64 << 52) as f64;
    match value.abs() < WHOLE / 4.0 {
        true => (value + WHOLE).to_bits().wrapping_sub(WHOLE.to_bits()).cast_signed(),
        false => value.round_ties_even() as i64,
    }
}
