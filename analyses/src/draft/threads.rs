//! The threads of a run, and the reduction of their values.

use foldhash::HashMap;
use tracemill_aggregators::spread::Spread;

use super::tally::{EXCLUSIVE, INCLUSIVE, Tally};
use crate::model::{Duty, Figures, Stats, Who, Workers};
use crate::view::Ranks;

const MOST_RANK_GROUPS: u64 = 64;

/// Numbers the threads as they are met.
#[derive(Debug, Default)]
pub(crate) struct Threads {
    chosen: Ranks,
    numbers: HashMap<(Option<i64>, i64), usize>,
    pub(crate) who: Vec<Who>,
    pub(crate) duties: Vec<Duty>,
    /// Each thread's place in `ranks`. `None` for a GPU stream outside any process, or a record of all ranks.
    owners: Vec<Option<usize>>,
    /// The first thread of each.
    ranks: Vec<usize>,
    places: HashMap<i64, usize>,
    /// The ranks that ran, if the format says so apart from their values.
    declared: u64,
    /// Whether the format tells a rank's threads apart.
    pub(crate) are_told_apart: bool,
}

impl Threads {
    pub(crate) fn of(chosen: Ranks) -> Self {
        Self { chosen, ..Self::default() }
    }

    pub(crate) fn declare_ranks(&mut self, ranks: u64) {
        self.declared = self.chosen.count_below(ranks);
    }

    /// `key` tells a rank's threads apart. `None` if the view leaves its rank out.
    pub(crate) fn number(&mut self, rank: Option<i64>, key: i64, thread: i32, duty: Duty) -> Option<usize> {
        if !rank.map_or(self.chosen.is_all(), |rank| self.chosen.has(rank)) {
            return None;
        }
        Some(*self.numbers.entry((rank, key)).or_insert_with(|| {
            let number = self.who.len();
            self.owners.push(rank.map(|rank| {
                *self.places.entry(rank).or_insert_with(|| {
                    self.ranks.push(number);
                    self.ranks.len() - 1
                })
            }));
            self.who.push(Who { rank: rank.and_then(|rank| rank.try_into().ok()), thread, host: None });
            self.duties.push(duty);
            number
        }))
    }

    /// For a format that has one thread to a rank.
    pub(crate) fn of_rank(&mut self, rank: Option<i64>) -> Option<usize> {
        self.number(rank, 0, 0, if rank.is_some() { Duty::Main } else { Duty::Other })
    }

    pub(crate) fn count(&self) -> u64 {
        self.who.len() as u64
    }

    pub(crate) fn count_of(&self, is_counted: impl Fn(Duty) -> bool) -> u64 {
        self.duties.iter().filter(|&&duty| is_counted(duty)).count() as u64
    }

    pub(crate) fn ranks(&self) -> Option<u64> {
        Some(self.declared.max(self.ranks.len() as u64)).filter(|&ranks| ranks > 0)
    }

    /// With the ranks that ran and gave no value.
    pub(crate) fn workers(&self) -> u64 {
        self.count_of(Duty::works) + self.declared.saturating_sub(self.ranks.len() as u64)
    }

    /// Makes a worker of each helper that has a value here.
    pub(crate) fn promote(&mut self, tally: &Tally, duty: Duty) {
        for (held, values) in self.duties.iter_mut().zip(&tally.0) {
            if *held == Duty::Helper && *values != [0.0; 2] {
                *held = duty;
            }
        }
    }

    /// Makes workers of the helpers that have a value in `pool`, if there are any, and launchers of the main threads.
    pub(crate) fn hand_over_to(&mut self, pool: &Tally) {
        if self.is_on_a_helper(pool) {
            self.promote(pool, Duty::Worker);
            self.duties
                .iter_mut()
                .filter(|duty| **duty == Duty::Main)
                .for_each(|duty| *duty = Duty::Launcher);
        }
    }

    pub(crate) fn is_on_a_helper(&self, tally: &Tally) -> bool {
        self.duties.iter().zip(&tally.0).any(|(&duty, values)| duty == Duty::Helper && *values != [0.0; 2])
    }

    /// The sums of the first so many ranks, unless a part of the value belongs to none.
    fn by_rank(&self, tally: &Tally, side: usize) -> Option<Vec<f64>> {
        let mut sums = Vec::with_capacity(self.ranks.len());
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

    /// Whether the workers other than the main threads have no more of a value than rounding leaves.
    pub(crate) fn is_serial(&self, tally: &Tally, side: usize, is_idle: bool) -> bool {
        const ROUNDING: f64 = 1e-6;
        let sum = |wanted| {
            self.duties
                .iter()
                .zip(&tally.0)
                .filter(|(duty, _)| **duty == wanted)
                .map(|(_, values)| values[side].abs())
                .sum::<f64>()
        };
        let of_others = if is_idle { 0.0 } else { sum(Duty::Worker) };
        of_others == 0.0 || of_others < ROUNDING * sum(Duty::Main)
    }

    /// Their `mean` is still the sum, since more workers may yet be found. Also returns the sum of the GPUs.
    fn over_workers(&self, tally: &Tally, side: usize, is_idle: bool) -> (Option<Workers>, f64) {
        let (mut max, mut slowest, mut sum, mut gpu) = (0.0, None, 0.0, 0.0);
        for (number, (duty, values)) in self.duties.iter().zip(&tally.0).enumerate() {
            let value = values[side];
            match duty {
                Duty::Worker | Duty::Gpu if is_idle => {}
                Duty::Main | Duty::Worker => {
                    sum += value;
                    if value > max || slowest.is_none() || value.is_nan() {
                        (max, slowest) = (value, Some(number));
                    }
                }
                Duty::Gpu => gpu += value,
                Duty::Other if value != 0.0 && !self.are_told_apart => return (None, 0.0),
                Duty::Other | Duty::Helper | Duty::Launcher => {}
            }
        }
        (
            Some(Workers {
                max,
                slowest: slowest.map(|number| self.who[number]).unwrap_or_default(),
                mean: sum,
                is_serial: self.is_serial(tally, side, is_idle),
            }),
            gpu,
        )
    }

    /// `is_idle` leaves all but the main threads out of the figures for people.
    pub(crate) fn stats(&self, tally: &Tally, side: usize, is_idle: bool) -> Stats {
        let (sum, ranks) = (tally.sum(side), self.ranks());
        let idle_thread = ((tally.0.len() as u64) < self.count()).then_some(0.0);
        let threads = || tally.0.iter().map(|values| values[side]).chain(idle_thread);
        let (workers, gpu) = self.over_workers(tally, side, is_idle);
        let mut stats = Stats {
            sum: Some(sum),
            mean: ranks.map(|ranks| sum / ranks as f64),
            max_thread: self.are_told_apart.then(|| threads().reduce(f64::max)).flatten(),
            workers,
            gpu: gpu / ranks.unwrap_or(1) as f64,
            ..Stats::default()
        };
        if let (Some(sums), Some(ranks)) = (self.by_rank(tally, side), ranks) {
            let idle = ranks - sums.len() as u64;
            let values = || sums.iter().copied().chain((idle > 0).then_some(0.0));
            let mut spread = Spread::from_iter(sums.iter().copied());
            spread.add_zeros(idle as f64);
            (stats.min, stats.max) = (values().reduce(f64::min), values().reduce(f64::max));
            stats.stddev = spread.variance(1).map(f64::sqrt);
            stats.max_at =
                sums.iter().position(|&sum| Some(sum) == stats.max).map(|place| self.who[self.ranks[place]]);
        }
        stats
    }

    pub(crate) fn figures(&self, tally: &Tally, is_idle: bool) -> Figures {
        Figures {
            inclusive: self.stats(tally, INCLUSIVE, false),
            exclusive: self.stats(tally, EXCLUSIVE, is_idle),
        }
    }

    /// The slowest worker in each of some groups of neighbouring ones, with its exclusive value.
    pub(crate) fn grouped(&self, tally: &Tally) -> Option<Vec<(Who, f64)>> {
        self.over_workers(tally, EXCLUSIVE, false).0?;
        let value =
            |number: usize| (self.who[number], tally.0.get(number).map_or(0.0, |values| values[EXCLUSIVE]));
        let mut workers: Vec<_> =
            (0..self.who.len()).filter(|&number| self.duties[number].works()).map(value).collect();
        workers.sort_by_key(|(who, _)| (who.rank, who.thread));
        let slowest = |group: &[(Who, f64)]| group.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1));
        let size = workers.len().div_ceil(MOST_RANK_GROUPS as usize);
        (workers.len() > 1).then(|| workers.chunks(size).filter_map(slowest).collect())
    }
}
