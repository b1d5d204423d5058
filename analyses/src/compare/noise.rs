//! How large a change must be before it is more than noise.

use tracemill_aggregators::spread::Spread;

use super::samples::Samples;
use crate::model::stats::t_quantile;

/// The chance of any false alarm among the tests, were the threshold 0.
const FALSE_ALARMS: f64 = 0.05;
/// A change counts as detectable if it is found this often.
const POWER: f64 = 0.8;
/// The median of a normal variable's magnitude, in standard deviations, and what it is worth beside a mean.
const MEDIAN_MAGNITUDE: f64 = 0.6745;
const MEDIAN_EFFICIENCY: f64 = 0.37;
/// A path whose spread is within this many times the typical one is taken to be like the others.
const MOST_UNUSUAL: f64 = 2.0;
/// However noisy the other paths are, one run a side shows a change of this size.
const ALWAYS_SEEN: f64 = 0.3;

/// Changes of one test, in the metric's unit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Margins {
    /// One that is significant among all the tests.
    pub(super) critical: f64,
    /// One that would be, were this the only test.
    pub(super) alone: f64,
    /// What a change needs beyond that, to be found four times in five.
    pub(super) power: f64,
}

/// The quantiles of Student's t that give the [`Margins`].
fn factors(degrees: f64, tests: usize) -> Margins {
    let quantile = |probability| t_quantile(probability, degrees).unwrap_or(f64::INFINITY);
    Margins {
        critical: quantile(1.0 - FALSE_ALARMS / tests as f64),
        alone: quantile(1.0 - FALSE_ALARMS),
        power: quantile(POWER),
    }
}

/// That of the difference of the means, from the spread within the sides.
fn standard_error(samples: &Samples) -> f64 {
    let [n, m] = samples.values.each_ref().map(|values| values.len() as f64);
    let squares = |values: &Vec<f64>| {
        Spread::from_iter(values.iter().copied()).variance(0).unwrap_or(0.0) * values.len() as f64
    };
    (samples.values.iter().map(squares).sum::<f64>() / (n + m - 2.0) * (1.0 / n + 1.0 / m)).sqrt()
}

fn lower_median(mut values: Vec<f64>) -> f64 {
    values.retain(|value| value.is_finite());
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}

/// What the runs tell of their noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Repetitions {
    OnBothSides,
    /// The lone run is taken to be as noisy as the others.
    OnOneSide,
    /// Most paths have not changed, so their differences show the noise.
    None,
}

/// What a test is of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Subject {
    WholeRun,
    Work,
    /// A call in which workers wait for each other. Its time is the difference of theirs, and has their noise.
    Waiting,
}

pub(super) struct Noise {
    pub(super) repetitions: Repetitions,
    /// For a test that goes by its own spread, and for one that the other paths vouch for.
    alone: Margins,
    pooled: Margins,
    /// The standard error of a typical path, as a part of its value.
    typical: f64,
    whole: f64,
}

impl Noise {
    /// `own` are the values of paths that have no part in each other.
    pub(super) fn of(whole: &Samples, own: &[Samples], tests: usize) -> Self {
        let [n, m] = whole.values.each_ref().map(Vec::len);
        let (degrees, borrowed) =
            ((n + m - 2) as f64, MEDIAN_EFFICIENCY * own.len().saturating_sub(1) as f64);
        let typical = |figure: fn(&Samples) -> f64| {
            lower_median(own.iter().map(|samples| figure(samples) / samples.means()[0].abs()).collect())
        };
        let (repetitions, typical) = match (n.min(m), n.max(m)) {
            // Counts can be exact.
            (_, 1) if 4 * own.iter().filter(|samples| samples.growth() == 0.0).count() >= own.len() => {
                (Repetitions::None, 0.0)
            }
            (_, 1) => (Repetitions::None, typical(|samples| samples.growth().abs()) / MEDIAN_MAGNITUDE),
            (fewer, _) => {
                let median_of_errors =
                    t_quantile(0.75, degrees).map_or(1.0, |quartile| MEDIAN_MAGNITUDE / quartile);
                let repetitions = if fewer == 1 { Repetitions::OnOneSide } else { Repetitions::OnBothSides };
                (repetitions, typical(standard_error) / median_of_errors)
            }
        };
        let [alone, pooled] = [degrees, degrees + borrowed].map(|degrees| factors(degrees.max(1.0), tests));
        Self { repetitions, alone, pooled, typical, whole: whole.means()[0] }
    }

    pub(super) fn margins(&self, samples: &Samples, subject: Subject) -> Margins {
        let size = samples.means()[0].abs();
        let (error, factors) = match (self.repetitions, subject) {
            (Repetitions::None, Subject::WholeRun) => (0.0, self.pooled),
            (Repetitions::None, Subject::Work) => {
                (size * self.typical.min(ALWAYS_SEEN / self.pooled.critical), self.pooled)
            }
            (Repetitions::None, Subject::Waiting) => (self.typical * size.max(self.whole / 2.0), self.pooled),
            // A few runs tell little of one path's noise, unless it is much like that of the others.
            _ => match (standard_error(samples), size * self.typical) {
                (own, usual) if own > MOST_UNUSUAL * usual => (own, self.alone),
                // A sum is steadier than its parts.
                (own, usual)
                    if subject == Subject::WholeRun
                        && own * self.alone.critical < usual * self.pooled.critical =>
                {
                    (own, self.alone)
                }
                (own, usual) => (own.max(usual), self.pooled),
            },
        };
        Margins {
            critical: factors.critical * error,
            alone: factors.alone * error,
            power: factors.power * error,
        }
    }
}
