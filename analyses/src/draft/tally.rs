//! Values by thread.

use std::collections::BTreeMap;

pub(crate) const INCLUSIVE: usize = 0;
pub(crate) const EXCLUSIVE: usize = 1;

/// An inclusive and an exclusive value for each of the first so many threads.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally(pub(crate) Vec<[f64; 2]>);

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, thread: usize, values: [f64; 2]) {
        if self.0.len() <= thread {
            self.0.resize(thread + 1, [0.0; 2]);
        }
        let held = &mut self.0[thread];
        *held = [held[0] + values[0], held[1] + values[1]];
    }

    /// Adds a pair for each of the threads from `first` on.
    pub(crate) fn add_consecutive(&mut self, first: usize, inclusive: &[f64], exclusive: &[f64]) {
        self.0.resize(self.0.len().max(first + inclusive.len()), [0.0; 2]);
        for (held, (inclusive, exclusive)) in self.0[first..].iter_mut().zip(inclusive.iter().zip(exclusive))
        {
            *held = [held[INCLUSIVE] + inclusive, held[EXCLUSIVE] + exclusive];
        }
    }

    /// Adds what `change` makes of each of `other`'s pairs.
    pub(crate) fn add_all(&mut self, other: &Self, change: impl Fn([f64; 2]) -> [f64; 2]) {
        self.0.resize(self.0.len().max(other.0.len()), [0.0; 2]);
        for (held, &values) in self.0.iter_mut().zip(&other.0) {
            let [inclusive, exclusive] = change(values);
            *held = [held[INCLUSIVE] + inclusive, held[EXCLUSIVE] + exclusive];
        }
    }

    pub(crate) fn sum(&self, side: usize) -> f64 {
        self.0.iter().fold(0.0, |sum, values| sum + values[side])
    }

    pub(crate) fn memory(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.0)
    }
}

/// Tallies by number, which keep count of their size.
#[derive(Debug, Default)]
pub(crate) struct Tallies {
    pub(crate) by_key: BTreeMap<usize, Tally>,
    pub(crate) bytes: usize,
}

impl Tallies {
    pub(crate) fn change(&mut self, key: usize, change: impl FnOnce(&mut Tally)) {
        let tally = self.by_key.entry(key).or_default();
        let before = if tally.0.is_empty() { 0 } else { tally.memory() };
        change(tally);
        self.bytes += tally.memory() - before;
    }

    pub(crate) fn add(&mut self, key: usize, thread: usize, values: [f64; 2]) {
        self.change(key, |tally| tally.add(thread, values));
    }
}
