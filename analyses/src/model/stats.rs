//! A value's statistics over the ranks.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::Who;

/// Beyond this, Student's distribution is the normal one to five digits, and its inverse is slow.
const MOST_DEGREES: f64 = 1e5;

/// The value that Student's t with these degrees of freedom stays below with this probability.
pub(crate) fn t_quantile(probability: f64, degrees: f64) -> Option<f64> {
    StudentsT::new(0.0, 1.0, degrees.min(MOST_DEGREES)).ok().map(|t| t.inverse_cdf(probability))
}

/// What turns the standard deviation of `count` values into half the 90% interval of their mean.
pub(crate) fn interval_factor(count: u64) -> Option<f64> {
    t_quantile(0.95, count as f64 - 1.0).map(|t| t / (count as f64).sqrt())
}

/// A value over the threads that [work](super::Duty::works), without their idleness.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Workers {
    /// The most of any. For a time, this is the elapsed time.
    pub max: f64,
    /// The first that has it.
    pub slowest: Who,
    /// Over all of them, of which one that never got here counts as 0.
    pub mean: f64,
    /// Whether none but the ranks' first threads got here.
    pub is_serial: bool,
}

/// Which figure stands for a value, where people read it or runs are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Basis {
    /// That of the slowest worker: the elapsed time.
    Slowest,
    /// The mean over the ranks.
    Mean,
    /// The sum over all threads.
    Sum,
}

impl Basis {
    /// As a word.
    pub fn name(self) -> &'static str {
        ["slowest", "mean", "sum"][self as usize]
    }
}

/// `None` is what the format cannot supply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Over every thread and GPU stream.
    pub sum: Option<f64>,
    /// Over the ranks, of which one that never got here counts as 0.
    pub mean: Option<f64>,
    /// The least of any rank.
    pub min: Option<f64>,
    /// The most of any rank.
    pub max: Option<f64>,
    /// The sample standard deviation over the ranks.
    pub stddev: Option<f64>,
    /// The most of any one thread.
    pub max_thread: Option<f64>,
    /// The main thread of the first rank that has the most.
    pub max_at: Option<Who>,
    /// Over the workers alone.
    pub workers: Option<Workers>,
    /// On the streams of a rank's GPUs while they were busy, as a mean over the ranks.
    pub gpu: f64,
}

impl Stats {
    /// The figure that adds up within a source: the sum, or else the mean.
    pub fn amount(&self) -> f64 {
        self.sum.or(self.mean).unwrap_or(0.0)
    }

    /// The figure to set beside another run's: the mean, or else the sum.
    pub fn typical(&self) -> f64 {
        self.mean.or(self.sum).unwrap_or(0.0)
    }

    /// The value of the slowest worker. A format that stores only statistics has that of a thread or a rank.
    pub fn slowest(&self) -> Option<f64> {
        self.workers.map(|workers| workers.max).or(self.max_thread).or(self.max)
    }

    /// That worker, if it has any.
    pub fn who_is_slowest(&self) -> Option<Who> {
        self.workers.filter(|workers| workers.max != 0.0).map(|workers| workers.slowest)
    }

    /// The figure of this basis, or else the next best.
    pub fn on(&self, basis: Basis) -> f64 {
        match basis {
            Basis::Slowest => self.slowest().unwrap_or(self.typical()),
            Basis::Mean => self.typical(),
            Basis::Sum => self.amount(),
        }
    }

    /// The slowest worker over the mean one.
    pub fn worker_imbalance(&self) -> Option<f64> {
        self.workers
            .map_or(self.imbalance(), |workers| (workers.mean > 0.0).then(|| workers.max / workers.mean))
    }

    /// The maximum over the mean.
    pub fn imbalance(&self) -> Option<f64> {
        Some(self.max? / self.mean.filter(|&mean| mean > 0.0)?)
    }

    /// Without the ranks' own values, only sums and means survive an addition.
    pub(crate) fn plus(self, other: Self) -> Self {
        let add = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        Self { sum: add(self.sum, other.sum), mean: add(self.mean, other.mean), ..Self::default() }
    }
}
