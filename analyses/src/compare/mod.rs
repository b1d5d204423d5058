//! The regression gate.

mod paths;

use arrow_array::RecordBatch;
use tracemill_core::{Result, result_table};

use crate::model::WHOLE_RUN;
use crate::stats::t_quantile;
use crate::{Metric, Profile, Side};
use paths::{are_same_runs, check_alike, match_paths, mean, usable};
use tracemill_aggregators::spread::Spread;

/// The chance of any false alarm among the tests, were the threshold 0.
const FALSE_ALARMS: f64 = 0.05;
/// A change counts as detectable if it is found this often.
const POWER: f64 = 0.8;
/// A gate that can detect only this many times its threshold is too coarse.
const COARSEST: f64 = 2.0;
/// Runs with less than this part in paths that both sides have are of different programs.
const LEAST_OVERLAP: f64 = 0.5;
/// Rounding must not count as a change where the threshold is 0.
const ROUNDING: f64 = 1e-9;

result_table! {
    /// One row per test that found something. A path's inclusive row repeats its children's, so do not sum.
    pub(crate) static CHANGES in changes = "comparison" {
        /// `worse`, `appeared`, `vanished`, `too noisy` or `better`.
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
    }
}

/// The settings of a comparison. Both are fractions.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Gate {
    /// By how much a path may be worse.
    pub threshold: f64,
    /// Paths below this part of the run are not tested.
    pub min_share: f64,
}

impl Default for Gate {
    fn default() -> Self {
        Self { threshold: 0.05, min_share: 0.01 }
    }
}

/// How a comparison has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No path is worse, and one that was would have shown.
    Pass,
    /// Some path is worse.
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
enum Finding {
    Worse,
    Appeared,
    Vanished,
    TooNoisy,
    Better,
}

#[derive(Clone, Debug)]
struct Change {
    finding: Option<Finding>,
    path: String,
    side: Side,
    means: [f64; 2],
    detectable: Option<f64>,
    /// It would be worse, were it the only test.
    looks_worse: bool,
    share: f64,
}

/// Values to compare, by side of the comparison and then by run.
struct Test {
    path: String,
    side: Side,
    samples: [Vec<f64>; 2],
    /// Whether no other test of this kind has a part of these values.
    is_own: bool,
}

/// The result of a [`Gate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The outcome.
    pub verdict: Verdict,
    /// What was compared and found, in sentences.
    pub summary: String,
    /// The change that a typical test would find, as a fraction; unknown without repetitions on both sides.
    pub detectable: Option<f64>,
    changes: Vec<Change>,
}

impl Gate {
    /// Compares runs in the metric that they were read for, in which more is worse.
    pub fn compare(&self, baseline: &[Profile], candidate: &[Profile]) -> Comparison {
        self.try_compare(baseline, candidate).unwrap_or_else(|summary| Comparison {
            verdict: Verdict::Incomparable,
            summary,
            detectable: None,
            changes: Vec::new(),
        })
    }

    fn try_compare(&self, baseline: &[Profile], candidate: &[Profile]) -> Result<Comparison, String> {
        let sides = [usable("baseline", baseline)?, usable("candidate", candidate)?];
        check_alike(&sides)?;
        let is_with_itself = are_same_runs(&sides)?;
        let totals = sides
            .each_ref()
            .map(|runs| runs.iter().map(|(_, metric)| metric.total.typical()).collect::<Vec<_>>());
        let whole = totals.each_ref().map(|totals| mean(totals));
        let share = |samples: &[Vec<f64>; 2], side: usize| mean(&samples[side]) / whole[side];
        let larger_share = |samples: &[Vec<f64>; 2]| share(samples, 0).max(share(samples, 1));

        let paths = match_paths(&sides);
        let common = || paths.iter().filter(|path| path.presence() == [true; 2]);
        if [0, 1].iter().all(|&side| {
            common().map(|path| share(&path.samples(Side::Exclusive), side)).sum::<f64>() < LEAST_OVERLAP
        }) {
            return Err("Most of each side lies in call paths that the other lacks.".to_owned());
        }
        let whole_run = Test {
            path: WHOLE_RUN.to_owned(),
            side: Side::Inclusive,
            samples: totals.clone(),
            is_own: false,
        };
        let (mut tests, mut changes) = (vec![whole_run], Vec::new());
        for path in &paths {
            let (inclusive, exclusive) = (path.samples(Side::Inclusive), path.samples(Side::Exclusive));
            let name = || path.example.0.path(path.example.1);
            let presence = path.presence();
            if presence == [true; 2] {
                let is_leaf = exclusive == inclusive;
                let own = (!is_leaf).then_some((Side::Exclusive, exclusive));
                let heavy = own
                    .into_iter()
                    .chain([(Side::Inclusive, inclusive)])
                    .filter(|(_, samples)| larger_share(samples) >= self.min_share);
                tests.extend(heavy.map(|(side, samples)| Test {
                    path: name(),
                    side,
                    samples,
                    is_own: is_leaf || side == Side::Exclusive,
                }));
            } else if presence != [false; 2]
                && larger_share(&inclusive) >= self.min_share
                && path.parent.is_none_or(|parent| paths[parent].presence() != presence)
            {
                let finding = Some(if presence[0] { Finding::Vanished } else { Finding::Appeared });
                let means = inclusive.each_ref().map(|values| mean(values));
                changes.push(Change {
                    finding,
                    path: name(),
                    side: Side::Inclusive,
                    means,
                    detectable: None,
                    looks_worse: false,
                    share: larger_share(&inclusive),
                });
            }
        }
        let counts = sides.each_ref().map(Vec::len);
        let (quantiles, tested) = (quantiles(counts, tests.len()), tests.len());
        // Sums of many paths are far steadier than the paths, and would flatter the gate.
        let (has_own, mut sensitivities) = (tests.iter().any(|test| test.is_own), Vec::new());
        for Test { path, side, samples, is_own } in tests {
            let change = self.test(path, side, &samples, larger_share(&samples), quantiles);
            sensitivities.extend(change.detectable.filter(|_| is_own || !has_own).zip(Some(change.share)));
            changes.push(change);
        }
        let mut comparison =
            self.conclude(changes, weighted_median(sensitivities), tested, counts, sides[0][0].1);
        if is_with_itself {
            comparison.summary += " Both sides are the same runs.";
        }
        Ok(comparison)
    }

    fn test(
        &self,
        path: String,
        side: Side,
        samples: &[Vec<f64>; 2],
        share: f64,
        quantiles: Option<Quantiles>,
    ) -> Change {
        let means @ [before, after] = samples.each_ref().map(|values| mean(values));
        let [n, m] = samples.each_ref().map(|values| values.len() as f64);
        let squares = |values: &Vec<f64>| {
            Spread::from_iter(values.iter().copied()).variance(0).unwrap_or(0.0) * values.len() as f64
        };
        let error = (samples.iter().map(squares).sum::<f64>() / (n + m - 2.0) * (1.0 / n + 1.0 / m)).sqrt();
        let allowed = self.threshold.max(ROUNDING) * before.abs();
        let least = allowed.max(quantiles.map_or(0.0, |quantiles| quantiles.critical * error));
        let looks_worse =
            after - before > allowed.max(quantiles.map_or(0.0, |quantiles| quantiles.alone * error));
        let detectable = quantiles
            .map(|quantiles| (least + quantiles.power * error) / before.abs())
            .filter(|fraction| !fraction.is_nan());
        let finding = match after - before {
            change if change > least => Some(Finding::Worse),
            change if -change > least => Some(Finding::Better),
            _ => detectable.filter(|&fraction| self.is_coarse(fraction)).map(|_| Finding::TooNoisy),
        };
        Change { finding, path, side, means, detectable, looks_worse, share }
    }

    fn is_coarse(&self, detectable: f64) -> bool {
        detectable > COARSEST * self.threshold.max(ROUNDING)
    }

    fn conclude(
        &self,
        mut changes: Vec<Change>,
        detectable: Option<f64>,
        tested: usize,
        [before, after]: [usize; 2],
        metric: &Metric,
    ) -> Comparison {
        changes.retain(|change| change.finding.is_some());
        let growth = |change: &Change| (change.means[1] - change.means[0]).abs();
        changes.sort_by(|a, b| a.finding.cmp(&b.finding).then(growth(b).total_cmp(&growth(a))));
        let count = |finding| changes.iter().filter(|change| change.finding == Some(finding)).count();
        // One noisy path decides only if it looks worse, or if what it could hide matters to the whole run.
        let is_doubtful = |change: &Change| {
            let could_hide_much =
                change.detectable.is_some_and(|fraction| self.is_coarse(fraction * change.share));
            change.finding == Some(Finding::TooNoisy) && (change.looks_worse || could_hide_much)
        };
        let (verdict, outcome) = match count(Finding::Worse) {
            0 if detectable.is_some_and(|fraction| self.is_coarse(fraction))
                || changes.iter().any(is_doubtful) =>
            {
                (
                    Verdict::Inconclusive,
                    "The runs are too noisy to tell; add repetitions, or raise the threshold.".to_owned(),
                )
            }
            0 => {
                let noisy = match count(Finding::TooNoisy) {
                    0 => String::new(),
                    noisy => format!(", but {noisy} had too much noise to tell"),
                };
                let percent = 100.0 * self.threshold;
                (
                    Verdict::Pass,
                    format!("None of {tested} tests was found worse by more than {percent:.1}%{noisy}."),
                )
            }
            worse => (
                Verdict::Regression,
                format!("Worse by more than {:.1}% in {worse} of {tested} tests.", 100.0 * self.threshold),
            ),
        };
        let sensitivity = match detectable {
            Some(fraction) => {
                format!("A change of {:.1}% could have been detected in a typical path.", 100.0 * fraction)
            }
            None => format!(
                "Any change over {:.1}% could have been detected, but without repetitions on both sides it may be noise.",
                100.0 * self.threshold
            ),
        };
        let summary = format!(
            "{outcome} Compared {} ({}) in {before} baseline and {after} candidate runs. {sensitivity}",
            metric.name, metric.unit
        );
        Comparison { verdict, summary, detectable, changes }
    }
}

fn weighted_median(mut weighted: Vec<(f64, f64)>) -> Option<f64> {
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut weight_left = weighted.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    weighted.into_iter().find_map(|(value, weight)| {
        weight_left -= weight;
        (weight_left <= 0.0).then_some(value)
    })
}

/// For one-sided t-tests.
#[derive(Clone, Copy)]
struct Quantiles {
    /// The critical value, with Bonferroni's correction.
    critical: f64,
    /// The same for a single test.
    alone: f64,
    /// The margin that gives the power.
    power: f64,
}

fn quantiles([n, m]: [usize; 2], tests: usize) -> Option<Quantiles> {
    let degrees = (n > 1 && m > 1).then(|| (n + m - 2) as f64)?;
    Some(Quantiles {
        critical: t_quantile(1.0 - FALSE_ALARMS / tests as f64, degrees)?,
        alone: t_quantile(1.0 - FALSE_ALARMS, degrees)?,
        power: t_quantile(POWER, degrees)?,
    })
}

impl Comparison {
    /// The paths that got worse, appeared, vanished, were too noisy or got better, in that order.
    pub fn changes(&self) -> Result<RecordBatch> {
        let mut rows = changes::builder();
        for Change { finding, path, side, means: [before, after], detectable, share, .. } in &self.changes {
            let row = changes::Values {
                finding: finding.map_or("", |finding| {
                    ["worse", "appeared", "vanished", "too noisy", "better"][finding as usize]
                }),
                side: ["inclusive", "exclusive"][*side as usize],
                baseline: *before,
                candidate: *after,
                change_percent: (*before != 0.0).then(|| 100.0 * (after - before) / before.abs()),
                detectable_percent: detectable.map(|fraction| 100.0 * fraction),
                share_percent: 100.0 * share,
                path: path.as_str(),
            };
            changes::row(&mut rows, row);
        }
        rows.finish()
    }
}
