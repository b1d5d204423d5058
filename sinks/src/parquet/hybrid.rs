//! Parquet's mix of runs and packed bits, for dictionary indexes and null flags.

use arrow_buffer::BooleanBuffer;

use super::bits::{pack, put_varint, width};

/// Runs are looked for a block at a time, which the compiler vectorises. zstd finds the shorter ones.
const BLOCK: usize = 32;

fn put_repeats(value: u32, count: usize, width: u32, out: &mut Vec<u8>) {
    put_varint((count as u64) << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

fn start_packed(count: usize, out: &mut Vec<u8>) {
    put_varint((count.div_ceil(8) as u64) << 1 | 1, out);
}

/// Appends indexes into a dictionary of this many entries.
pub(super) fn put_indexes(mut indexes: &[u32], entries: usize, out: &mut Vec<u8>) {
    let width = width(entries.saturating_sub(1) as u64).max(1);
    out.push(width as u8);
    let is_all = |block: &[u32], value: u32| block.iter().fold(0, |other, index| other | index ^ value) == 0;
    while let Some(&first) = indexes.first() {
        let blocks = indexes.chunks(BLOCK);
        let mut count = blocks.clone().take_while(|block| is_all(block, first)).map(<[u32]>::len).sum();
        if count > 0 {
            put_repeats(first, count, width, out);
        } else {
            count = blocks.take_while(|block| !is_all(block, block[0])).map(<[u32]>::len).sum();
            start_packed(count, out);
            pack(&indexes[..count], width, out);
        }
        indexes = &indexes[count..];
    }
}

/// Appends a page's definition levels: 1 for a value and 0 for a null.
pub(super) fn put_levels(rows: usize, valid: Option<&BooleanBuffer>, out: &mut Vec<u8>) {
    after_length(out, |out| match valid {
        None => put_repeats(1, rows, 1, out),
        Some(valid) => {
            start_packed(rows, out);
            out.extend_from_slice(&valid.sliced()[..rows.div_ceil(8)]);
        }
    });
}

/// Appends the repetition levels of lists, which are 0 where one starts, and then their definition levels,
/// which are 0 for an empty one.
pub(super) fn put_list_levels(lengths: &[usize], out: &mut Vec<u8>) {
    after_length(out, |out| {
        for lists in lengths.chunk_by(|&earlier, _| earlier <= 1) {
            put_repeats(0, lists.len(), 1, out);
            if let &[.., last @ 2..=usize::MAX] = lists {
                put_repeats(1, last - 1, 1, out);
            }
        }
    });
    after_length(out, |out| {
        for lists in lengths.chunk_by(|&a, &b| (a == 0) == (b == 0)) {
            put_repeats(u32::from(lists[0] > 0), lists.iter().map(|&length| length.max(1)).sum(), 1, out);
        }
    });
}

fn after_length(out: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; size_of::<u32>()]);
    put(out);
    let (length, levels) = out[start..].split_at_mut(size_of::<u32>());
    length.copy_from_slice(&(levels.len() as u32).to_le_bytes());
}
