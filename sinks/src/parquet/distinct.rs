//! The dictionary of a column of numbers.

use foldhash::HashMap;

use super::number::Number;

/// With more entries than this, or fewer values to each, zstd does as well on the plain numbers.
const FEW_ENTRIES: usize = 256;
const LEAST_VALUES_PER_ENTRY: usize = 8;
/// Values come in runs, which are looked for a block at a time.
const BLOCK: usize = 16;
const SLOTS_PER_ENTRY: usize = 8;
const MOST_SLOTS: usize = 1 << 16;
/// 2^64 divided by the golden ratio. Multiplying by it mixes every bit of a number into the highest ones.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// The distinct values of a column, in order of first use.
pub(super) struct Distinct<N> {
    values: Vec<N>,
    indexes: HashMap<i64, u32>,
    /// By a cheap hash, the index that such a value last had. It saves nearly every look at `indexes`.
    recent: Vec<u32>,
    most: usize,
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
        let (values, indexes, recent) = (Vec::new(), HashMap::default(), vec![0; slots.next_power_of_two()]);
        Self { values, indexes, recent, most }
    }

    /// `None` once there are too many.
    pub(super) fn entries(&self) -> Option<&[N]> {
        (self.values.len() <= self.most).then_some(&self.values)
    }

    /// Appends the index of each value, until there are too many entries.
    pub(super) fn index(&mut self, values: &[N], out: &mut Vec<u32>) {
        for block in values.chunks(BLOCK) {
            if self.entries().is_none() {
                return;
            }
            let first = block[0].stored();
            if block.iter().fold(0, |other, value| other | value.stored() ^ first) == 0 {
                out.extend(std::iter::repeat_n(self.index_of(block[0]), block.len()));
            } else {
                out.extend(block.iter().map(|&value| self.index_of(value)));
            }
        }
    }

    #[inline(always)]
    fn index_of(&mut self, value: N) -> u32 {
        let hash = value.stored().cast_unsigned().wrapping_mul(SPREAD) >> (u64::BITS - MOST_SLOTS.ilog2());
        let slot = hash as usize & (self.recent.len() - 1);
        let index = self.recent[slot];
        match self.values.get(index as usize) {
            Some(known) if known.stored() == value.stored() => index,
            _ => self.look_up(value, slot),
        }
    }

    #[cold]
    fn look_up(&mut self, value: N, slot: usize) -> u32 {
        self.recent[slot] = *self.indexes.entry(value.stored()).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        });
        self.recent[slot]
    }
}
