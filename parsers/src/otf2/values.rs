//! The encodings of single values.

use nom::bytes::complete::{tag, take_until};
use nom::error::{Error, ErrorKind};
use nom::number::Endianness;
use nom::number::complete::{u16, u32, u64};
use nom::sequence::terminated;
use nom::{IResult, Parser};

pub(super) type Parsed<'a, T> = IResult<&'a [u8], T>;

/// An unsigned value or a reference that is not defined. Those of 32 bits are widened to it.
pub(super) const UNDEFINED: u64 = u64::MAX;
const ALL_ONES: u8 = 0xff;
pub(super) const INT64_TYPE: u64 = 8;
pub(super) const DOUBLE_TYPE: u64 = 10;
/// The value types from here on are references, in the order of the mapping tables.
pub(super) const FIRST_REFERENCE_TYPE: u64 = 11;

pub(super) fn refuse<T>(input: &[u8]) -> Parsed<'_, T> {
    Err(nom::Err::Error(Error::new(input, ErrorKind::Verify)))
}

// nom's own parsers of these two are not inlined from its crate, which costs a fifth of the time of reading events.
#[inline(always)]
pub(super) fn byte(input: &[u8]) -> Parsed<'_, u8> {
    input.split_first().map_or_else(|| refuse(input), |(&first, rest)| Ok((rest, first)))
}

#[inline(always)]
pub(super) fn fixed(input: &[u8], order: Endianness) -> Parsed<'_, u64> {
    let Some((&bytes, rest)) = input.split_first_chunk() else { return refuse(input) };
    Ok((rest, if order == Endianness::Big { u64::from_be_bytes(bytes) } else { u64::from_le_bytes(bytes) }))
}

/// The two bytes that begin an anchor and each chunk.
pub(super) fn byte_order(input: &[u8]) -> Parsed<'_, Endianness> {
    match input {
        [3, 0x42, rest @ ..] => Ok((rest, Endianness::Little)),
        [3, 0x23, rest @ ..] => Ok((rest, Endianness::Big)),
        _ => refuse(input),
    }
}

pub(super) fn text(input: &[u8]) -> Parsed<'_, &[u8]> {
    terminated(take_until(&b"\0"[..]), tag(&b"\0"[..])).parse(input)
}

/// A size and that many low bytes, of a number of `width` bytes.
#[inline(always)]
pub(super) fn compressed(input: &[u8], order: Endianness, width: u8) -> Parsed<'_, u64> {
    let (rest, size) = byte(input)?;
    if size > width {
        return if size == ALL_ONES { Ok((rest, UNDEFINED)) } else { refuse(input) };
    }
    let Some((bytes, after)) = rest.split_at_checked(size.into()) else { return refuse(input) };
    let value = match (order, rest.first_chunk()) {
        // One load serves for every size.
        (Endianness::Little, Some(&word)) => {
            u64::from_le_bytes(word) & u64::MAX.checked_shr(64 - 8 * u32::from(size)).unwrap_or(0)
        }
        (Endianness::Little, None) => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
        _ => bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    };
    Ok((after, if width == 4 && value == u32::MAX.into() { UNDEFINED } else { value }))
}

/// A value whose type is stored with it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A number, a flag set, or an id. All ones means that it is not defined.
    Unsigned(u64),
    /// A number with a sign.
    Signed(i64),
    /// A floating-point number.
    Float(f64),
    /// Bytes in any encoding.
    Text(&'a [u8]),
}

impl Value<'_> {
    /// The 64 bits of a whole number.
    pub(super) fn bits(self) -> u64 {
        match self {
            Self::Unsigned(value) => value,
            Self::Signed(value) => value.cast_unsigned(),
            Self::Float(_) | Self::Text(_) => UNDEFINED,
        }
    }
}

/// Reads a value of one of OTF2's types.
pub(super) fn typed(input: &[u8], order: Endianness, kind: u64) -> Parsed<'_, Value<'_>> {
    const LOCATION: u64 = 13;
    let [short, long] = [4, 8].map(|width| move |input| compressed(input, order, width));
    match kind {
        1 => byte.map(|value| Value::Unsigned(value.into())).parse(input),
        2 => u16(order).map(|value| Value::Unsigned(value.into())).parse(input),
        3 => short.map(|value| Value::Unsigned((value as u32).into())).parse(input),
        5 => byte.map(|value| Value::Signed(value.cast_signed().into())).parse(input),
        6 => u16(order).map(|value| Value::Signed(value.cast_signed().into())).parse(input),
        7 => short.map(|value| Value::Signed((value as i32).into())).parse(input),
        INT64_TYPE => long.map(|value| Value::Signed(value.cast_signed())).parse(input),
        9 => u32(order).map(|bits| Value::Float(f32::from_bits(bits).into())).parse(input),
        DOUBLE_TYPE => u64(order).map(|bits| Value::Float(f64::from_bits(bits))).parse(input),
        FIRST_REFERENCE_TYPE..=25 if kind != LOCATION => short.map(Value::Unsigned).parse(input),
        _ => long.map(Value::Unsigned).parse(input),
    }
}
