//! What the rules for a log work with: the log, and the files that one of them has picked.

use foldhash::HashSet;

use crate::diagnose::rule::{LEAST_NAMED_SHARE, NAMED_PLACES, Raised, Tunable};
use crate::job::cost::{Parts, bound};
use crate::job::layer::{Counters, READ, WRITE};
use crate::job::{File, Job};
use crate::show::words::{counted, seconds};

pub(super) const KIB: f64 = 1024.0;
pub(super) const MIB: f64 = 1024.0 * KIB;
pub(super) const GIB: f64 = 1024.0 * MIB;

pub(super) struct Case<'a> {
    pub(super) job: &'a Job,
    /// The files whose reads a library has made, and not the program.
    pub(super) excused: HashSet<u64>,
    pub(super) has_all_of_posix: bool,
}

impl Case<'_> {
    /// Whether the program itself made a file's calls in this direction.
    pub(super) fn is_own(&self, file: &File, direction: usize) -> bool {
        direction == WRITE || !self.excused.contains(&file.id)
    }
}

pub(super) trait IoRule: Tunable {
    fn apply(&self, case: &Case<'_>) -> Option<Raised>;

    /// The files whose reads it explains, so that other rules leave those alone.
    fn excused_reads(&self, _job: &Job) -> Vec<u64> {
        Vec::new()
    }
}

/// Files, each with the parts of its time that are in question.
pub(super) struct Picked<'a>(pub(super) Vec<(&'a File, Parts)>);

impl<'a> Picked<'a> {
    /// `None` if there are no files.
    pub(super) fn new(files: impl Iterator<Item = (&'a File, Parts)>) -> Option<Self> {
        Some(Self(files.collect())).filter(|picked| !picked.0.is_empty())
    }

    pub(super) fn all(files: impl Iterator<Item = &'a File>, parts: Parts) -> Option<Self> {
        Self::new(files.map(|file| (file, parts)))
    }

    /// Each file with the directions that pass the test.
    pub(super) fn by_direction(
        files: impl Iterator<Item = &'a File>,
        test: impl Fn(&File, usize) -> bool,
    ) -> Option<Self> {
        let with_parts = files.map(|file| (file, [test(file, READ), test(file, WRITE), false]));
        Self::new(with_parts.filter(|(_, parts)| parts.contains(&true)))
    }

    /// What was not measured counts as 0.
    pub(super) fn sum(&self, value: impl Fn(&Counters) -> f64) -> f64 {
        self.0.iter().map(|(file, _)| value(&file.counters)).filter(|value| !value.is_nan()).sum()
    }

    /// Over the directions that are picked.
    pub(super) fn sum_of_directions(&self, value: impl Fn(&Counters, usize) -> f64) -> f64 {
        let of_file = |&(file, parts): &(&File, Parts)| {
            [READ, WRITE]
                .map(|direction| if parts[direction] { value(&file.counters, direction) } else { 0.0 })
        };
        self.0.iter().flat_map(of_file).sum()
    }

    pub(super) fn calls(&self) -> f64 {
        self.sum_of_directions(|counters, direction| counters.calls[direction])
    }

    pub(super) fn mean_size(&self) -> f64 {
        self.sum_of_directions(|counters, direction| counters.bytes[direction]) / self.calls()
    }

    /// `reads`, `writes` or both.
    pub(super) fn directions(&self) -> &'static str {
        match [READ, WRITE].map(|direction| self.0.iter().any(|(_, parts)| parts[direction])) {
            [true, true] => "reads and writes",
            [true, false] => "reads",
            _ => "writes",
        }
    }

    /// The counters of the file that has the most of something.
    pub(super) fn with_most(&self, value: impl Fn(&Counters) -> f64) -> &'a Counters {
        let all = self.0.iter().map(|&(file, _)| &file.counters);
        all.reduce(|most, next| if value(next) > value(most) { next } else { most })
            .unwrap_or(&self.0[0].0.counters)
    }

    pub(super) fn bound(&self) -> f64 {
        bound(self.0.iter().copied())
    }

    pub(super) fn raise(&self, job: &Job, evidence: String, remedy: &'static str) -> Raised {
        let mut costs: Vec<_> = self.0.iter().map(|&picked| (bound([picked]), picked.0)).collect();
        costs.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut names = HashSet::default();
        costs.retain(|(_, file)| names.insert(file.id));
        let describe = |&(cost, file): &(f64, &File)| {
            format!(
                "{} ({}, {})",
                job.name(file),
                counted(file.ranks as u64, "rank"),
                seconds(cost.min(job.run_time.unwrap_or(cost)))
            )
        };
        let is_notable = |(cost, _): &&(f64, _)| *cost >= LEAST_NAMED_SHARE * costs[0].0;
        let costliest = costs.iter().take(NAMED_PLACES).filter(is_notable).map(describe).collect();
        Raised { bound: self.bound(), evidence, places: costs.len(), costliest, remedy }
    }
}
