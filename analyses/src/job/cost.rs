//! The most time that one rank can have spent on some files.

use foldhash::HashMap;

use super::{File, Job, Record};

/// Which of the read, write and metadata time count.
pub(crate) type Parts = [bool; 3];
pub(crate) const READS: Parts = [true, false, false];
pub(crate) const WRITES: Parts = [false, true, false];
pub(crate) const DATA: Parts = [true, true, false];
pub(crate) const METADATA: Parts = [false, false, true];
pub(crate) const EVERYTHING: Parts = [true; 3];

impl Record {
    pub(crate) fn time(&self, parts: Parts) -> f64 {
        self.times.iter().zip(parts).filter(|(_, counts)| *counts).fold(0.0, |sum, (time, _)| sum + time)
    }

    pub(crate) fn cost(&self, parts: Parts) -> f64 {
        self.time(parts).min(self.limit)
    }
}

/// That of the rank with the most in records of its own, and then all shared records.
pub(crate) fn bound<'a>(files: impl IntoIterator<Item = (&'a File, Parts)>) -> f64 {
    // Most jobs have own records only on rank 0, and then need no map.
    let (mut shared, mut first, mut others) = (0.0, 0.0, HashMap::<i32, f64>::default());
    for (file, parts) in files {
        for record in &file.records {
            match record.rank {
                None => shared += record.cost(parts),
                Some(0) => first += record.cost(parts),
                Some(rank) => *others.entry(rank).or_default() += record.cost(parts),
            }
        }
    }
    others.into_values().fold(first, f64::max) + shared
}

impl Job {
    /// The bound of these parts of all files that no layer above repeats, within the run time.
    pub(crate) fn time_in(&self, parts: Parts) -> f64 {
        bound(self.top_files().map(|file| (file, parts))).min(self.run_time.unwrap_or(f64::INFINITY))
    }

    /// The most that the records of one rank add up to. With threads, that can be more than the run time.
    pub(crate) fn longest_sum_of_a_rank(&self) -> f64 {
        let mut by_rank = HashMap::<i32, f64>::default();
        for record in self.top_files().flat_map(|file| &file.records) {
            if let Some(rank) = record.rank.or((self.ranks == 1.0).then_some(0)) {
                *by_rank.entry(rank).or_default() += record.time(EVERYTHING);
            }
        }
        by_rank.into_values().fold(0.0, f64::max)
    }
}

/// `None` for no values.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len().checked_sub(1)? / 2)? + values[values.len() / 2]) / 2.0)
}
