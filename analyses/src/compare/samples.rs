//! The values of one path in the runs of both sides.

use super::align::Pair;
use super::runs::{Runs, has_elapsed_times, mean, totals};
use crate::model::{Basis, Side, Stats};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Samples {
    pub(super) basis: Basis,
    /// By side of the comparison, and then by run.
    pub(super) values: [Vec<f64>; 2],
    /// By side: the mean per rank, over the runs.
    pub(super) per_rank: [f64; 2],
}

impl Samples {
    pub(super) fn of_whole_runs(sides: &[Runs<'_>; 2]) -> Self {
        let per_rank = sides
            .each_ref()
            .map(|runs| runs.iter().map(|(_, metric)| metric.total.typical()).collect::<Vec<_>>());
        let basis = if has_elapsed_times(sides) { Basis::Slowest } else { Basis::Mean };
        Self { basis, values: totals(sides), per_rank: per_rank.map(|values| mean(&values)) }
    }

    pub(super) fn of(pair: &Pair<'_, '_>, side: Side, sides: &[Runs<'_>; 2]) -> Self {
        let each = |figure: &dyn Fn(usize, usize, &Stats) -> Option<f64>| {
            [0, 1].map(|which| {
                let stats = |run: usize| Some(pair.branches[which]?.figures[run]?.sorted_by(side));
                (0..sides[which].len())
                    .map(|run| stats(run).map_or(Some(0.0), |stats| figure(which, run, stats)))
                    .collect::<Option<Vec<_>>>()
            })
        };
        let per_rank = each(&|_, _, stats| Some(stats.typical())).map(Option::unwrap_or_default);
        let slowest = each(&|which, run, stats| {
            Some(sides[which][run].1).filter(|metric| metric.is_time())?.slowest(stats)
        });
        let means = per_rank.each_ref().map(|values| mean(values));
        match slowest {
            [Some(before), Some(after)] => {
                Self { basis: Basis::Slowest, values: [before, after], per_rank: means }
            }
            _ => Self { basis: Basis::Mean, values: per_rank, per_rank: means },
        }
    }

    pub(super) fn means(&self) -> [f64; 2] {
        self.values.each_ref().map(|values| mean(values))
    }

    pub(super) fn growth(&self) -> f64 {
        let [before, after] = self.means();
        after - before
    }

    /// Its part of the whole run, on the side where that is larger.
    pub(super) fn share_of(&self, whole: &Self) -> f64 {
        let ([before, after], [whole_before, whole_after]) = (self.means(), whole.means());
        (before / whole_before).max(after / whole_after)
    }
}

/// `None` if there was nothing before.
pub(super) fn percent_change([before, after]: [f64; 2]) -> Option<f64> {
    (before != 0.0).then(|| 100.0 * (after - before) / before.abs())
}

impl Pair<'_, '_> {
    /// As the candidate has it, if it does.
    pub(super) fn path(&self) -> String {
        self.branches[1].or(self.branches[0]).map(|branch| branch.path()).unwrap_or_default()
    }

    /// The name that its region had in the baseline, if that was another.
    pub(super) fn former_name(&self) -> Option<&str> {
        let [before, after] = self.branches;
        Some(before?.name).filter(|&name| after.is_some_and(|after| after.name != name))
    }
}
