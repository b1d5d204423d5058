//! A shorter way through a line that is laid out exactly as GA prints it.
//!
//! One look at 64 bytes finds all nine fields, so their digits are converted side by side instead of in
//! turn. Any other line is left to the grammar, which this is tested against.

use wide::u8x16;

use super::records::Event;
use crate::numbers::join_digits;

const LANES: usize = 16;
const WORD: usize = 8;
const LINE_BYTES: usize = 64;
/// A word is loaded at the start of each field, and the last may lie at the very end.
const WINDOW_BYTES: usize = LINE_BYTES + WORD;
const FIELDS: usize = 9;

type Window = [u8; WINDOW_BYTES];

/// A bit for each byte that passes the test.
#[inline(always)]
fn find(window: &Window, test: impl Fn(u8x16) -> u8x16) -> u64 {
    let vectors = window.as_chunks::<LANES>().0.iter().rev();
    vectors.fold(0, |bits, &bytes| bits << LANES | u64::from(test(u8x16::new(bytes)).to_bitmask()))
}

/// The value of one to eight digits.
#[inline(always)]
fn short(window: &Window, start: usize, count: usize) -> u64 {
    const LOW_NIBBLES: u64 = u64::from_le_bytes([0x0f; WORD]);
    let word = window[start % LINE_BYTES..].first_chunk().copied().map_or(0, u64::from_le_bytes);
    join_digits((word & LOW_NIBBLES).wrapping_shl((WORD.wrapping_sub(count) as u32).wrapping_mul(8)))
}

/// The value of one to sixteen digits.
#[inline(always)]
fn long(window: &Window, start: usize, count: usize) -> u64 {
    match count.checked_sub(WORD) {
        Some(head @ 1..) => short(window, start, head) * 100_000_000 + short(window, start + head, WORD),
        _ => short(window, start, count),
    }
}

/// The event at the start of `input`, and what follows its line.
#[inline(always)]
pub(super) fn usual_event(input: &[u8]) -> Option<(&[u8], Event)> {
    let window: &Window = input.first_chunk()?;
    let digits = find(window, |bytes| {
        let values = bytes - u8x16::splat(b'0');
        values.min(u8x16::splat(9)).simd_eq(values)
    });
    let spaces = find(window, |bytes| bytes.simd_eq(u8x16::splat(b' ')));
    // The first byte that is neither is the handle's sign, and the second ends the line.
    let others = !(digits | spaces);
    let (sign, len) = (others.trailing_zeros() as usize, (others & others.wrapping_sub(1)).trailing_zeros() as usize);
    if len >= LINE_BYTES || window[sign % LINE_BYTES] != b'-' || window[len] != b'\n' {
        return None;
    }
    let (mut ends, mut start, mut fields, mut misfits) = (spaces | 1 << len, 0, [(0, 0); FIELDS], 0);
    for (index, field) in fields.iter_mut().enumerate() {
        let end = ends.trailing_zeros() as usize;
        *field = (start, end.wrapping_sub(start));
        misfits |= field.1.wrapping_sub(1) / if index < FIELDS - 2 { WORD } else { 2 * WORD };
        (ends, start) = (ends & ends.wrapping_sub(1), end + 1 + usize::from(index == 0));
    }
    if misfits != 0 || start != len + 1 || fields[1].0 != sign + 1 {
        return None;
    }
    let narrow = |index: usize| short(window, fields[index].0, fields[index].1) as i32;
    let time = |index: usize| long(window, fields[index].0, fields[index].1) as i64;
    let patch = [narrow(2), narrow(3), narrow(4), narrow(5)];
    let event = Event { process: narrow(0), handle: -narrow(1), patch, op: narrow(6), start: time(7), end: time(8) };
    Some((&input[start..], event))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ga::grammar::general_event;

    #[test]
    fn whatever_it_accepts_the_grammar_reads_alike() {
        for line in ["3 -999 112 118 57 93 5 2898059006 2898063387\n", "12345678 -1 0 1 2 3 4 7 1234567890123456\n"] {
            let text = line.repeat(3).into_bytes();
            assert_eq!(usual_event(&text), general_event(&text).ok());
            let places = || (0..=line.len()).flat_map(|at| b"07 -\n\r\t:/x\0\xb0".map(|byte| (at, byte)));
            for ((replaced_at, replacement), (inserted_at, insertion)) in places().flat_map(|a| places().map(move |b| (a, b))) {
                let mut text = text.clone();
                text[replaced_at] = replacement;
                text.insert(inserted_at, insertion);
                assert!(usual_event(&text).is_none_or(|read| Ok(read) == general_event(&text)), "{}", text.escape_ascii());
            }
        }
    }
}
