//! The statistics across threads that a merged file stores.

use std::collections::BTreeMap;

/// One column of one timer or counter, over the threads.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Across {
    sum: f64,
    squares: f64,
    least_above_zero: Option<f64>,
    greatest: f64,
}

impl Across {
    pub(super) const STATISTICS: [&str; 7] =
        ["total", "mean_all", "mean_no_null", "stddev_all", "stddev_no_null", "min_no_null", "max_no_null"];

    pub(super) fn add(&mut self, value: f64) {
        (self.sum, self.squares, self.greatest) =
            (self.sum + value, self.squares + value * value, self.greatest.max(value));
        self.least_above_zero = self
            .least_above_zero
            .into_iter()
            .chain(Some(value).filter(|&value| value > 0.0))
            .reduce(f64::min);
    }

    /// In the order of [`Across::STATISTICS`], for `all` threads of which `having` have a row.
    pub(super) fn statistics(self, all: f64, having: f64) -> [f64; 7] {
        let mean = |count: f64| if count > 0.0 { self.sum / count } else { 0.0 };
        let deviation = |count: f64| {
            if count > 0.0 { (self.squares / count - mean(count).powi(2)).abs().sqrt() } else { 0.0 }
        };
        [
            self.sum,
            mean(all),
            mean(having),
            deviation(all),
            deviation(having),
            self.least_above_zero.unwrap_or(-1.0),
            self.greatest,
        ]
    }
}

/// By id: the threads that have it, and each column.
pub(super) type Derived = BTreeMap<u32, (f64, Vec<Across>)>;
