//! A shorter way through a line that is laid out exactly as GA prints it.
//!
//! One look at 64 bytes finds all nine fields, so their digits are converted side by side instead of in
//! turn. Any other line is left to the grammar, which this is tested against. The same code is
//! compiled a second time for processors with AVX2, and chosen at run time.

use std::ops::Range;

use multiversion::multiversion;
use wide::{bytemuck::cast, i16x8, i32x4, u8x16, u16x8};

use super::records::Event;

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
    vectors.fold(0, |bits, &bytes| bits << LANES | u64::from(test(u8x16::from(bytes)).to_bitmask()))
}

/// Up to eight digits as a word that ends with the last of them, after zeros.
#[inline(always)]
fn word(window: &Window, (start, count): (usize, usize)) -> u64 {
    let bytes = window[start % LINE_BYTES..].first_chunk().copied().map_or(0, u64::from_le_bytes);
    bytes.unbounded_shl((WORD.wrapping_sub(count) as u32).wrapping_mul(8))
}

/// Up to sixteen digits as two words.
#[inline(always)]
fn two_words(window: &Window, (start, count): (usize, usize)) -> [u64; 2] {
    let high = count.saturating_sub(WORD);
    [word(window, (start, high)), word(window, (start + high, count - high))]
}

/// The values of four words. Each step joins neighbours: into twos, fours and eights of digits.
#[inline(always)]
fn values(low: [u64; 2], high: [u64; 2]) -> [i32; 4] {
    let weights = |factor| i16x8::from([factor, 1, factor, 1, factor, 1, factor, 1]);
    let fours = |words: [u64; 2]| -> i32x4 {
        let digits = cast::<_, u16x8>(words) & u16x8::splat(0x0f0f);
        cast::<_, i16x8>((digits * u16x8::splat(10 << 8 | 1)) >> 8_u32).dot(weights(100))
    };
    i16x8::from_i32x8_saturate(cast([fours(low), fours(high)])).dot(weights(10_000)).to_array()
}

/// The event at the start of `input`, and what follows its line.
#[inline(always)]
fn usual_event(input: &[u8], wants_patch: bool) -> Option<(&[u8], Event)> {
    let window: &Window = input.first_chunk()?;
    let digits = find(window, |bytes| {
        let values = bytes - u8x16::splat(b'0');
        values.min(u8x16::splat(9)).simd_eq(values)
    });
    let spaces = find(window, |bytes| bytes.simd_eq(u8x16::splat(b' ')));
    // The next line waits for this length alone, so it has the shortest way.
    let len = find(window, |bytes| bytes.simd_eq(u8x16::splat(b'\n'))).trailing_zeros() as usize;
    // The first byte that is neither digit nor space must be the handle's sign, and the second the newline.
    let others = !(digits | spaces);
    let sign = others.trailing_zeros() as usize;
    if len >= LINE_BYTES || window[sign % LINE_BYTES] != b'-' {
        return None;
    }
    // 3 -999 112 118 57 93 5 2898059006 2898063387⏎
    //  ^    ^   ^   ^  ^  ^ ^          ^          ^  Each bit of `ends` closes a field.
    let mut ends = spaces | 1 << len;
    let mut fields = [(0, 0); FIELDS];
    let mut start = 0;
    // These checks are 0 where they hold. They are joined by `|`, so that a line takes one branch.
    let mut empty_or_too_wide = 0;
    for (index, field) in fields.iter_mut().enumerate() {
        let end = ends.trailing_zeros() as usize;
        let width = end.wrapping_sub(start);
        let most_digits = if index < FIELDS - 2 { WORD } else { 2 * WORD };
        *field = (start, width);
        empty_or_too_wide |= width.wrapping_sub(1) / most_digits;
        ends &= ends.wrapping_sub(1);
        // The handle's digits start after its sign.
        start = end + 1 + usize::from(index == 0);
    }
    let second_other = (others & others.wrapping_sub(1)).trailing_zeros() as usize;
    let has_stray_byte = second_other ^ len;
    let has_other_field_count = start ^ (len + 1);
    let sign_is_elsewhere = fields[1].0 ^ (sign + 1);
    if empty_or_too_wide | has_stray_byte | has_other_field_count | sign_is_elsewhere != 0 {
        return None;
    }
    let pair = |first: usize, second: usize| [word(window, fields[first]), word(window, fields[second])];
    let [process, handle, op, _] = values(pair(0, 1), pair(6, 6));
    let patch = if wants_patch { values(pair(2, 3), pair(4, 5)) } else { [0; 4] };
    let times = values(two_words(window, fields[7]), two_words(window, fields[8])).map(i64::from);
    let time = |high: usize| times[high] * 100_000_000 + times[high + 1];
    let event = Event { process, handle: -handle, patch, op, start: time(0), end: time(2) };
    Some((&input[len + 1..], event))
}

/// Appends the events of `process` at the start of `input`, numbered by `numbers`, and returns the rest.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub(super) fn usual_events<'a>(
    mut input: &'a [u8],
    process: i32,
    wants_patch: bool,
    numbers: Range<i64>,
    events: &mut Vec<(i64, Event)>,
) -> &'a [u8] {
    for number in numbers {
        match usual_event(input, wants_patch) {
            Some((rest, event)) if event.process == process => {
                events.push((number, event));
                input = rest;
            }
            _ => break,
        }
    }
    input
}

/// The number of lines, and whether any starts with white space.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn count_lines(text: &[u8]) -> (u64, bool) {
    /// The newlines in a run this short fit a byte, so the compiler counts many in one instruction.
    const RUN_BYTES: usize = 128;
    let (mut newlines, mut may_be_blank) = (0, text.first().is_some_and(u8::is_ascii_whitespace));
    for (bytes, following) in text.chunks(RUN_BYTES).zip(text.get(1..).unwrap_or_default().chunks(RUN_BYTES))
    {
        // A closure would be compiled for AVX2, and then could not be inlined into its iterator.
        let (mut count, mut blank) = (0_u8, 0_u8);
        for (&byte, &next) in bytes.iter().zip(following) {
            count = count.wrapping_add(u8::from(byte == b'\n'));
            blank |= u8::from(byte == b'\n') & u8::from(next <= b' ');
        }
        newlines += u64::from(count);
        may_be_blank |= blank != 0;
    }
    (newlines + u64::from(!text.is_empty()), may_be_blank)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ga::grammar::event;

    #[test]
    fn whatever_it_accepts_the_grammar_reads_alike() {
        for line in
            ["3 -999 112 118 57 93 5 2898059006 2898063387\n", "12345678 -1 0 1 2 3 4 7 1234567890123456\n"]
        {
            let text = line.repeat(3).into_bytes();
            assert_eq!(usual_event(&text, true), event(&text).ok());
            let places = || (0..=line.len()).flat_map(|at| b"07 -\n\r\t:/x\0\xb0".map(|byte| (at, byte)));
            for ((replaced_at, replacement), (inserted_at, insertion)) in
                places().flat_map(|a| places().map(move |b| (a, b)))
            {
                let mut text = text.clone();
                text[replaced_at] = replacement;
                text.insert(inserted_at, insertion);
                let Some((rest, portable)) = usual_event(&text, true) else { continue };
                assert_eq!(Ok((rest, portable)), event(&text), "{}", text.escape_ascii());
                let mut chosen = Vec::new();
                assert_eq!(usual_events(&text, portable.process, true, 0..1, &mut chosen), rest);
                assert_eq!(chosen, [(0, portable)]);
            }
        }
    }
}
