//! Varints and bit packing, the parts of Parquet's integer encodings.

/// The bits that `largest` needs.
pub(super) fn width(largest: u64) -> u32 {
    u64::BITS - largest.leading_zeros()
}

pub(super) fn put_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(super) fn put_zigzag(value: i64, out: &mut Vec<u8>) {
    put_varint((value << 1 ^ value >> 63).cast_unsigned(), out);
}

/// Appends `width` bits of each value, lowest first, in whole groups of eight values.
pub(super) fn pack<T: Copy + Default + Into<u64>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    let (groups, rest) = values.as_chunks::<8>();
    let mut last = [T::default(); 8];
    last[..rest.len()].copy_from_slice(rest);
    for group in groups.iter().chain((!rest.is_empty()).then_some(&last)) {
        // Eight values end on a byte. Whole words are written, and what is too much is taken back.
        let end = out.len() + width as usize;
        let join = |values: &[T]| values.iter().rev().fold(0, |word, &value| word << width | value.into());
        match width {
            0..=8 => out.extend_from_slice(&join(group).to_le_bytes()),
            9..=16 => {
                let words = u128::from(join(&group[..4])) | u128::from(join(&group[4..])) << (4 * width);
                out.extend_from_slice(&words.to_le_bytes());
            }
            _ => pack_wide(group, width, out),
        }
        out.truncate(end);
    }
}

fn pack_wide<T: Copy + Into<u64>>(group: &[T; 8], width: u32, out: &mut Vec<u8>) {
    let (mut pending, mut bits) = (0_u128, 0);
    for &value in group {
        pending |= u128::from(value.into()) << bits;
        bits += width;
        if bits >= u64::BITS {
            out.extend_from_slice(&(pending as u64).to_le_bytes());
            (pending, bits) = (pending >> u64::BITS, bits - u64::BITS);
        }
    }
    out.extend_from_slice(&(pending as u64).to_le_bytes());
}
