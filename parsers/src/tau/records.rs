//! What the grammar yields.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ThreadId {
    pub(super) node: i32,
    pub(super) context: i32,
    pub(super) thread: i32,
}

#[derive(Default)]
pub(super) struct Attribute<'a> {
    pub(super) name: Cow<'a, [u8]>,
    pub(super) value: Cow<'a, [u8]>,
    pub(super) timer_context: Option<Cow<'a, [u8]>>,
    pub(super) call_number: Option<i64>,
    pub(super) timestamp: Option<i64>,
}

/// A counter's statistics on one thread.
#[derive(Clone, Copy)]
pub(super) struct Samples {
    pub(super) count: f64,
    pub(super) max: f64,
    pub(super) min: f64,
    pub(super) mean: f64,
    pub(super) sum_squares: f64,
}

impl Samples {
    pub(super) fn pool(&mut self, other: &Self) {
        let count = self.count + other.count;
        self.mean = (self.mean * self.count + other.mean * other.count) / count;
        (self.count, self.max, self.min) = (count, self.max.max(other.max), self.min.min(other.min));
        self.sum_squares += other.sum_squares;
    }

    /// The sum of squares ends a line. One that has lost digits or its exponent rarely fits the rest.
    pub(super) fn is_consistent(&self) -> bool {
        const SLACK: f64 = 1e-6;
        let (least, most) = (self.mean.powi(2), self.max.powi(2).max(self.min.powi(2)));
        (least * self.count * (1.0 - SLACK)..=most * self.count * (1.0 + SLACK)).contains(&self.sum_squares)
    }
}

/// A timer's line in a text file.
pub(super) struct TimerLine<'a> {
    pub(super) name: &'a [u8],
    pub(super) groups: &'a [u8],
    /// Calls, subcalls, exclusive, inclusive.
    pub(super) values: [f64; 4],
}
