//! Parquet's `DELTA_BINARY_PACKED` encoding.

use super::bits::{pack, put_varint, put_zigzag, width};
use super::number::Number;

const MINIBLOCK: usize = 32;
const MINIBLOCKS: usize = 4;
const BLOCK: usize = MINIBLOCK * MINIBLOCKS;

pub(super) fn put<N: Number>(values: &[N], is_constant: bool, out: &mut Vec<u8>) {
    for count in [BLOCK, MINIBLOCKS, values.len()] {
        put_varint(count as u64, out);
    }
    put_zigzag(values.first().map_or(0, |first| first.stored()), out);
    let later = values.get(1..).unwrap_or_default();
    if is_constant {
        // Each block has a least difference of 0, and no bits in any miniblock.
        return out.resize(out.len() + later.len().div_ceil(BLOCK) * (1 + MINIBLOCKS), 0);
    }
    for (block, before) in later.chunks(BLOCK).zip(values.chunks(BLOCK)) {
        let (mut differences, mut least) = ([0; BLOCK], i64::MAX);
        for (slot, (value, before)) in differences.iter_mut().zip(block.iter().zip(before)) {
            let difference = N::wrap(value.stored().wrapping_sub(before.stored()));
            (*slot, least) = (difference.cast_unsigned(), least.min(difference));
        }
        differences[..block.len()]
            .iter_mut()
            .for_each(|slot| *slot = slot.wrapping_sub(least.cast_unsigned()));
        let miniblocks = differences.as_chunks::<MINIBLOCK>().0;
        let widths: [u32; MINIBLOCKS] =
            std::array::from_fn(|index| width(miniblocks[index].iter().fold(0, |any, bits| any | bits)));
        put_zigzag(least, out);
        out.extend(widths.map(|width| width as u8));
        for (miniblock, width) in miniblocks.iter().zip(widths).filter(|&(_, width)| width > 0) {
            pack(miniblock, width, out);
        }
    }
}
