//! The binary layouts of a `.cubex`: tar headers, indexes and row tables.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take};
use nom::character::complete as text;
use nom::combinator::{eof, flat_map, value, verify};
use nom::number::Endianness;
use nom::number::complete::{u8, u16, u32, u64};
use nom::sequence::{preceded, terminated};

use tracemill_core::without_bom;

use super::records::{CompressedRow, Index, Listed, TarHeader};
use crate::markup::{Parsed, Tag, markup};

pub(super) const BLOCK_BYTES: usize = 512;
pub(super) const PLAIN_MAGIC: &[u8] = b"CUBEX.DATA";
pub(super) const COMPRESSED_MAGIC: &[u8] = b"ZCUBEX.DATA";
pub(super) const ROW_ENTRY_BYTES: usize = 24;
pub(super) const ANCHOR: &str = "anchor.xml";
pub(super) const SPECIFICATION: &str = "remapping.spec";

fn until_nul(field: &[u8]) -> &[u8] {
    field.split(|&byte| byte == 0).next().unwrap_or(field)
}

fn tar_size(field: &[u8]) -> Option<u64> {
    match field {
        [0x80, 0, 0, 0, base_256 @ ..] => Some(u64::from_be_bytes(base_256.try_into().ok()?)),
        octal => u64::from_str_radix(str::from_utf8(until_nul(octal).trim_ascii()).ok()?, 8).ok(),
    }
}

/// The checksum is passed over: some versions of Cube write a wrong one, and Cube never checks.
pub(super) fn tar_header(input: &[u8]) -> Parsed<'_, TarHeader<'_>> {
    let name = take(100_usize).map(until_nul).map(|name| name.strip_prefix(b"./").unwrap_or(name));
    let size = preceded(take(24_usize), take(12_usize)).map(tar_size);
    let kind = preceded(take(20_usize), u8);
    let magic = preceded(take(100_usize), tag(&b"ustar"[..]));
    terminated((name, size, kind), magic)
        .map(|(name, size, kind)| TarHeader { name, size, kind })
        .parse(input)
}

/// The size in a pax header's records, each of which is `LENGTH KEY=VALUE` on a line.
pub(super) fn pax_size(records: &[u8]) -> Option<u64> {
    let size =
        |line| -> Parsed<'_, u64> { preceded((text::digit1, tag(&b" size="[..])), text::u64).parse(line) };
    records.split(|&byte| byte == b'\n').find_map(|line| Some(size(line).ok()?.1))
}

pub(super) fn is_cube_member(name: &[u8]) -> bool {
    let name = name.strip_prefix(b"PaxHeader/").unwrap_or(name);
    let numbered: Parsed<'_, _> = (text::digit1, alt((tag(&b".data"[..]), tag(&b".index"[..]))), eof)
        .parse(name.strip_prefix(b"ghost_").unwrap_or(name));
    numbered.is_ok() || name == ANCHOR.as_bytes() || name == SPECIFICATION.as_bytes()
}

/// Whether the start of a tar shows a member that only a cube has.
pub(super) fn has_cube_member(prefix: &[u8]) -> bool {
    let mut rest = prefix;
    while let Ok((_, TarHeader { name, size, .. })) = tar_header(rest) {
        if is_cube_member(name) {
            return true;
        }
        let padded = size.and_then(|size| {
            usize::try_from(size).ok()?.checked_next_multiple_of(BLOCK_BYTES)?.checked_add(BLOCK_BYTES)
        });
        rest = padded.and_then(|padded| rest.get(padded..)).unwrap_or_default();
    }
    false
}

/// Whether the first element is `<cube>` of a version that holds its own values.
pub(super) fn is_cube3(prefix: &[u8]) -> bool {
    let mut rest = without_bom(prefix).trim_ascii_start();
    while let Some((after, tag)) = rest.starts_with(b"<").then(|| markup(rest).ok()).flatten() {
        match tag {
            Tag::Open(root) => {
                return root.name == b"cube"
                    && root.attribute("version").is_some_and(|version| version.starts_with(b"3"));
            }
            Tag::Close(_) => break,
            Tag::Other => rest = after.trim_ascii_start(),
        }
    }
    false
}

pub(super) fn index(input: &[u8]) -> Parsed<'_, Index<'_>> {
    const SPARSE: &[u8] = &[1];
    const DENSE: &[u8] = &[3];
    let one = |order| value(order, verify(u32(order), |&one| one == 1));
    let (input, order) =
        preceded(tag(&b"CUBEX.INDEX"[..]), alt((one(Endianness::Little), one(Endianness::Big))))
            .parse(input)?;
    // An empty index may end before its count.
    let rows = alt((eof, flat_map(u32(order), |count| take(count as usize * size_of::<u32>()))));
    let listed = alt((tag(DENSE).map(|_| Listed::All), preceded(tag(SPARSE), rows).map(Listed::Some)));
    preceded(u16(order), listed).map(|listed| Index { order, listed }).parse(input)
}

pub(super) fn compressed_row(input: &[u8], order: Endianness) -> Parsed<'_, CompressedRow> {
    let (input, (inflated_offset, start, len)) = (u64(order), u64(order), u64(order)).parse(input)?;
    Ok((input, CompressedRow { inflated_offset, stream: start..start.saturating_add(len) }))
}
