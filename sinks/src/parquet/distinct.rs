//! The dictionary of a column of numbers.

use foldhash::{HashMap, HashMapExt};

use super::number::Number;

/// A column that has no use for a dictionary shows it early, and wastes little.
const FEW_ENTRIES: usize = 256;
const LEAST_VALUES_PER_ENTRY: usize = 8;
/// Values come in runs, which are looked for a block at a time.
const BLOCK: usize = 16;
const SLOTS_PER_ENTRY: usize = 4;
const MOST_SLOTS: usize = 1 << 14;

/// The distinct values of a column, in order of first use.
pub(super) struct Distinct<N> {
    values: Vec<N>,
    most: usize,
    indexes: HashMap<i64, u32>,
    /// By [`slot`], the latest such value and its index. It saves nearly every look at `indexes`.
    recent: Vec<(i64, u32)>,
}

impl<N: Number> Distinct<N> {
    /// For a column of `count` values that are known to repeat.
    pub(super) fn unlimited(count: usize) -> Self {
        Self::new(usize::MAX, count.clamp(BLOCK, MOST_SLOTS))
    }

    /// For a column of `count` values that may repeat. Most counters take only a few, and their indexes
    /// compress several times faster than they do.
    pub(super) fn while_few(count: usize) -> Option<Self> {
        let most = FEW_ENTRIES.min(count / LEAST_VALUES_PER_ENTRY);
        (most > 0).then(|| Self::new(most, SLOTS_PER_ENTRY * most))
    }

    fn new(most: usize, slots: usize) -> Self {
        // A slot is a value and its index, and has no mark for being empty. The value 0 can only be looked up
        // in the first slot, so it matches nothing in the others. The first gets a 1 for the same reason.
        let mut recent = vec![(0, 0); slots.next_power_of_two()];
        recent[0].0 = 1;
        let room = most.min(FEW_ENTRIES) + BLOCK;
        Self { values: Vec::with_capacity(room), most, indexes: HashMap::with_capacity(room), recent }
    }

    /// `None` once there are too many.
    pub(super) fn entries(&self) -> Option<&[N]> {
        (self.values.len() <= self.most).then_some(&self.values)
    }

    /// Appends the index of each value. Once there are too many entries, the indexes mean nothing.
    pub(super) fn index(&mut self, values: &[N], out: &mut Vec<u32>) {
        if self.entries().is_none() {
            return;
        }
        let start = out.len();
        out.resize(start + values.len(), 0);
        let ((blocks, rest), (out, rest_out)) = (values.as_chunks::<BLOCK>(), out[start..].as_chunks_mut());
        for (block, out) in blocks.iter().zip(out) {
            let first = block[0].stored();
            if block.iter().fold(0, |other, value| other | value.stored() ^ first) == 0 {
                *out = [self.index_of(block[0]); BLOCK];
            } else if !recall(&self.recent, block, out) {
                *out = block.map(|value| self.index_of(value));
                if self.entries().is_none() {
                    return;
                }
            }
        }
        rest_out.iter_mut().zip(rest).for_each(|(index, &value)| *index = self.index_of(value));
    }

    #[inline]
    fn index_of(&mut self, value: N) -> u32 {
        let (bits, slot) = (value.stored(), slot(value.stored(), self.recent.len()));
        if self.recent[slot].0 != bits {
            self.recent[slot] = (bits, self.look_up(value));
        }
        self.recent[slot].1
    }

    #[cold]
    fn look_up(&mut self, value: N) -> u32 {
        *self.indexes.entry(value.stored()).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        })
    }
}

/// Takes a block's indexes from `recent` without a branch, and returns whether all were there.
#[inline]
fn recall<N: Number>(recent: &[(i64, u32)], block: &[N; BLOCK], out: &mut [u32; BLOCK]) -> bool {
    let mut differences = 0;
    for (value, index) in block.iter().zip(out) {
        let known;
        (known, *index) = recent[slot(value.stored(), recent.len())];
        differences |= known ^ value.stored();
    }
    differences == 0
}

/// Neighbouring integers get neighbouring slots, which share the cache. Sizes and floats differ only in
/// higher bits, so those are mixed in.
#[inline]
fn slot(bits: i64, slots: usize) -> usize {
    const TWO_TO_THE_64_OVER_PHI: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (bits.cast_unsigned() >> u8::BITS).wrapping_mul(TWO_TO_THE_64_OVER_PHI)
        >> (u64::BITS - MOST_SLOTS.ilog2());
    (bits as usize).wrapping_add(mixed as usize) & (slots - 1)
}
