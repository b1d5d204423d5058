//! Mean and variance in one pass.

/// Welford's update, which stays exact where sums of squares cancel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    count: f64,
    mean: f64,
    squared_deviations: f64,
}

impl Spread {
    /// Adds one value.
    pub fn add(&mut self, value: f64) {
        let deviation = value - self.mean;
        self.count += 1.0;
        self.mean += deviation / self.count;
        self.squared_deviations += deviation * (value - self.mean);
    }

    /// Adds `count` zeros at once.
    pub fn add_zeros(&mut self, count: f64) {
        let share = self.count / (self.count + count);
        self.squared_deviations += self.mean * self.mean * count * share;
        (self.count, self.mean) = (self.count + count, self.mean * share);
    }

    /// The variance with `lost_degrees` taken from the count: 0 for a population, 1 for a sample.
    pub fn variance(&self, lost_degrees: u8) -> Option<f64> {
        let degrees = self.count - f64::from(lost_degrees);
        (degrees > 0.0).then(|| self.squared_deviations / degrees)
    }
}

impl FromIterator<f64> for Spread {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut spread = Self::default();
        values.into_iter().for_each(|value| spread.add(value));
        spread
    }
}
