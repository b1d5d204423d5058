//! What the gate has found.

use arrow_array::RecordBatch;
use tracemill_core::{Result, result_table};

use super::noise::Subject;
use super::samples::{Samples, percent_change};
use crate::Side;

result_table! {
    /// One row per test that found something. A path's inclusive row repeats its children's, so do not sum.
    pub(crate) static CHANGES in changes = "comparison" {
        /// `worse`, `note` for a path that is worse in a run that got faster, `appeared`, `vanished`, `too noisy` or
        /// `better`.
        finding: Label;
        /// `inclusive` or `exclusive`.
        side: Label;
        /// The mean per rank, over the runs.
        baseline: Float64, nullable;
        /// The same.
        candidate: Float64, nullable;
        /// From the baseline.
        change_percent: Float64, nullable;
        /// The least change that the test finds four times in five.
        detectable_percent: Float64, nullable;
        /// Of the whole run, on the side where it is larger.
        share_percent: Float64, nullable;
        /// As in `profile`, or `(whole run)`.
        path: Text;
        /// What was tested: `slowest` for the elapsed time, or `mean` for the value per rank.
        basis: Label;
        /// That figure, over the runs.
        tested_baseline: Float64;
        /// The same.
        tested_candidate: Float64;
        /// From the baseline.
        tested_change_percent: Float64, nullable;
        /// The name that the baseline has for its region, if that is another.
        was: Text, nullable;
    }
}

/// How a comparison has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing is worse, and what was would have shown.
    Pass,
    /// The whole run is worse, or some path is while the run got no faster.
    Regression,
    /// The runs are too noisy or too few to tell.
    Inconclusive,
    /// A side is empty or damaged, or the sides are not runs of one kind.
    Incomparable,
}

impl Verdict {
    /// The verdict as a word.
    pub fn name(self) -> &'static str {
        ["pass", "regression", "inconclusive", "incomparable"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finding {
    Worse,
    Note,
    Appeared,
    Vanished,
    TooNoisy,
    Better,
}

#[derive(Clone, Debug)]
pub(super) struct Change {
    pub(super) subject: Subject,
    pub(super) finding: Option<Finding>,
    pub(super) path: String,
    pub(super) was: Option<String>,
    pub(super) side: Side,
    pub(super) samples: Samples,
    pub(super) share: f64,
    pub(super) detectable: Option<f64>,
    /// It would be worse, were it the only test.
    pub(super) looks_worse: bool,
}

/// The result of a [`Gate`](super::Gate).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The outcome.
    pub verdict: Verdict,
    /// What was compared and found, in sentences.
    pub summary: String,
    /// The change that a typical test would find, as a fraction; unknown without repetitions.
    pub detectable: Option<f64>,
    /// The whole run in the baseline and in the candidate, if both have one: for a time, the elapsed one.
    pub totals: Option<[f64; 2]>,
    pub(crate) unit: String,
    pub(super) changes: Vec<Change>,
}

impl Comparison {
    /// The paths that got worse, appeared, vanished, were too noisy or got better, in that order.
    pub fn changes(&self) -> Result<RecordBatch> {
        let mut rows = changes::builder();
        for Change { finding, path, was, side, samples, detectable, share, .. } in &self.changes {
            let names = ["worse", "note", "appeared", "vanished", "too noisy", "better"];
            let row = changes::Values {
                finding: finding.map_or("", |finding| names[finding as usize]),
                side: ["inclusive", "exclusive"][*side as usize],
                baseline: samples.per_rank[0],
                candidate: samples.per_rank[1],
                change_percent: percent_change(samples.per_rank),
                detectable_percent: detectable.map(|fraction| 100.0 * fraction),
                share_percent: 100.0 * share,
                path: path.as_str(),
                basis: samples.basis.name(),
                tested_baseline: samples.means()[0],
                tested_candidate: samples.means()[1],
                tested_change_percent: percent_change(samples.means()),
                was: was.as_deref(),
            };
            changes::row(&mut rows, row);
        }
        rows.finish()
    }
}
