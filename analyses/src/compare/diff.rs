//! Every path's change, without a verdict.

use arrow_array::RecordBatch;
use tracemill_core::{Error, Quantity, Result, result_table};

use super::align::align;
use super::runs::{Runs, usable};
use super::samples::{Samples, percent_change};
use super::side::Tree;
use crate::model::{Profile, Side, WHOLE_RUN};

result_table! {
    /// One row for the whole run, and then one per call path, from the largest change down. Each figure is the mean
    /// over a side's runs. Nothing here is to be summed.
    static DIFF in diff_rows = "diff" {
        /// The candidate less the baseline.
        change: Float64, shown_as(Quantity::InUnitOfRow);
        /// From the baseline.
        change_percent: Float64, nullable, shown_as(Quantity::Percent);
        /// The chosen side of the value; null where the path is absent.
        baseline: Float64, nullable, shown_as(Quantity::InUnitOfRow);
        /// The same.
        candidate: Float64, nullable, shown_as(Quantity::InUnitOfRow);
        /// Of the values.
        unit: Label;
        /// `slowest` for the elapsed time, or `mean` for the value per rank.
        basis: Label;
        /// The name that the baseline has for its region, if that is another.
        was: Text, nullable;
        /// As in `profile`, or a region, or `(whole run)`.
        path: Text;
    }
}

/// The settings of a listing of changes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Diff {
    /// The side of each value to follow.
    pub side: Side,
    /// Whether to compare regions, over all their call paths. It is so anyway if only one side has call paths.
    pub by_region: bool,
}

impl Default for Diff {
    fn default() -> Self {
        Self { side: Side::Exclusive, by_region: false }
    }
}

fn has_call_paths(runs: &Runs<'_>) -> bool {
    // The samples of a flat profile lie below their timers.
    let is_flat = |profile: &Profile| {
        profile.roots.len() > 1
            && profile
                .roots
                .iter()
                .any(|&root| profile.class(profile.nodes[root].region) != crate::Class::Computation)
    };
    runs.iter().all(|(profile, _)| {
        profile.nodes.len() > profile.roots.len() && !(is_flat(profile) && profile.is_whole_run())
    })
}

impl Diff {
    /// The changes in the metric that the runs were read for. They can differ in their ranks and their format.
    pub fn table(&self, baseline: &[Profile], candidate: &[Profile]) -> Result<RecordBatch> {
        let sides = [
            usable("baseline", baseline).map_err(Error::Invalid)?,
            usable("candidate", candidate).map_err(Error::Invalid)?,
        ];
        let unit = &sides[0][0].1.unit;
        if let Some((other, metric)) = sides.iter().flatten().find(|(_, metric)| metric.unit != *unit) {
            let location = other.source.location();
            return Err(Error::Invalid(format!(
                "{location} has `{}` in {}, and the first baseline has {unit}",
                metric.name, metric.unit
            )));
        }
        let by_region = self.by_region || has_call_paths(&sides[0]) != has_call_paths(&sides[1]);
        let trees = sides.each_ref().map(if by_region { Tree::of_regions } else { Tree::of_paths });
        let pairs = align(&trees);
        let mut changes: Vec<_> =
            pairs.iter().map(|pair| (Some(pair), Samples::of(pair, self.side, &sides))).collect();
        changes.retain(|(_, samples)| samples.means() != [0.0; 2]);
        changes.sort_by(|(_, a), (_, b)| b.growth().abs().total_cmp(&a.growth().abs()));
        let mut rows = diff_rows::builder();
        for (pair, samples) in [(None, Samples::of_whole_runs(&sides))].into_iter().chain(changes) {
            let present = |which: usize| {
                pair.is_none_or(|pair| pair.branches[which].is_some()).then(|| samples.means()[which])
            };
            let row = diff_rows::Values {
                change: samples.growth(),
                change_percent: percent_change(samples.means()),
                baseline: present(0),
                candidate: present(1),
                unit: unit.as_str(),
                basis: samples.basis.name(),
                was: pair.and_then(|pair| pair.former_name()),
                path: &*pair.map_or_else(|| WHOLE_RUN.to_owned(), |pair| pair.path()),
            };
            diff_rows::row(&mut rows, row);
        }
        rows.finish()
    }
}
