//! Values by thread, and their reduction over the ranks.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Figures, Stats};
use tracemill_aggregators::spread::Spread;

const MOST_RANK_GROUPS: u64 = 64;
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

/// The threads of a run, numbered as they are met, and the rank that each belongs to.
#[derive(Debug, Default)]
pub(crate) struct Threads {
    numbers: HashMap<(Option<i64>, i64), usize>,
    /// Each thread's place in `ranks`. `None` for a GPU stream outside any process, or a record of all ranks.
    owners: Vec<Option<usize>>,
    ranks: Vec<i64>,
    places: HashMap<i64, usize>,
    /// The ranks that ran, if the format says so apart from their values.
    pub(crate) declared: u64,
    /// Whether the format tells a rank's threads apart.
    pub(crate) are_told_apart: bool,
}

impl Threads {
    pub(crate) fn number(&mut self, rank: Option<i64>, thread: i64) -> usize {
        *self.numbers.entry((rank, thread)).or_insert_with(|| {
            self.owners.push(rank.map(|rank| {
                *self.places.entry(rank).or_insert_with(|| {
                    self.ranks.push(rank);
                    self.ranks.len() - 1
                })
            }));
            self.owners.len() - 1
        })
    }

    pub(crate) fn count(&self) -> u64 {
        self.owners.len() as u64
    }

    pub(crate) fn ranks(&self) -> Option<u64> {
        Some(self.declared.max(self.ranks.len() as u64)).filter(|&ranks| ranks > 0)
    }

    /// The sums of the first so many ranks, unless a part of the value belongs to none.
    fn by_rank(&self, tally: &Tally, side: usize) -> Option<Vec<f64>> {
        let mut sums = Vec::new();
        for (owner, values) in self.owners.iter().zip(&tally.0) {
            match *owner {
                Some(place) if place == sums.len() => sums.push(values[side]),
                Some(place) => sums[place] += values[side],
                None if values[side] == 0.0 => {}
                None => return None,
            }
        }
        Some(sums)
    }

    pub(crate) fn stats(&self, tally: &Tally, side: usize) -> Stats {
        let (sum, ranks) = (tally.sum(side), self.ranks());
        let idle_thread = ((tally.0.len() as u64) < self.count()).then_some(0.0);
        let threads = tally.0.iter().map(|values| values[side]).chain(idle_thread);
        let mut stats = Stats {
            sum: Some(sum),
            mean: ranks.map(|ranks| sum / ranks as f64),
            max_thread: threads.reduce(f64::max).filter(|_| self.are_told_apart),
            ..Stats::default()
        };
        if let (Some(sums), Some(ranks)) = (self.by_rank(tally, side), ranks) {
            let idle = ranks - sums.len() as u64;
            let values = || sums.iter().copied().chain((idle > 0).then_some(0.0));
            let mut spread = Spread::from_iter(sums.iter().copied());
            spread.add_zeros(idle as f64);
            (stats.min, stats.max) = (values().reduce(f64::min), values().reduce(f64::max));
            stats.stddev = spread.variance(1).map(f64::sqrt);
        }
        stats
    }

    pub(crate) fn figures(&self, tally: &Tally) -> Figures {
        Figures { inclusive: self.stats(tally, INCLUSIVE), exclusive: self.stats(tally, EXCLUSIVE) }
    }

    /// The mean exclusive value in groups of neighbouring ranks.
    pub(crate) fn grouped(&self, tally: &Tally) -> Option<Vec<f64>> {
        let (sums, count) = (self.by_rank(tally, EXCLUSIVE)?, self.ranks.len());
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by_key(|&place| self.ranks[place]);
        let mean = |group: &[usize]| {
            group.iter().filter_map(|&place| sums.get(place)).sum::<f64>() / group.len() as f64
        };
        (count > 1).then(|| order.chunks(count.div_ceil(MOST_RANK_GROUPS as usize)).map(mean).collect())
    }
}
