//! What the grammar yields.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    Eleven,
    /// Without the standard deviation.
    Ten,
    Six,
    /// Without the level.
    Five,
    /// flups 1.x, which keeps the tree in a second file.
    Flups,
}

impl Layout {
    /// A row that fits one layout can also fit a later one, with a longer name.
    pub(super) const ALL: [Self; 5] = [Self::Eleven, Self::Ten, Self::Flups, Self::Six, Self::Five];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Eleven => "11 fields",
            Self::Ten => "10 fields",
            Self::Six => "6 fields",
            Self::Five => "5 fields",
            Self::Flups => "flups 1",
        }
    }

    /// Whether a timer that never started is written as its name alone.
    pub(super) fn has_bare_names(self) -> bool {
        matches!(self, Self::Six | Self::Five)
    }
}

/// A timer's statistics over the ranks, as far as its layout has them.
#[derive(Clone, Copy, Default)]
pub(super) struct Statistics {
    pub(super) mean: f64,
    pub(super) percent: f64,
    pub(super) per_call: f64,
    pub(super) min: Option<f64>,
    pub(super) max: Option<f64>,
    pub(super) stddev: Option<f64>,
    pub(super) mean_calls: Option<i64>,
    pub(super) min_calls: Option<i64>,
    pub(super) max_calls: Option<i64>,
    pub(super) min_per_call: Option<f64>,
    pub(super) max_per_call: Option<f64>,
    pub(super) megabytes_per_second: Option<f64>,
}

pub(super) enum Line {
    /// Names stay bytes here, because siblings are in the order of their bytes.
    Row {
        name: Vec<u8>,
        level: Option<usize>,
        statistics: Statistics,
    },
    Bare(Vec<u8>),
    /// A damaged row, or the missing end of the file.
    Lost,
}

impl Line {
    /// Whether a last field that ends the file is too small to be the largest count.
    pub(super) fn has_lost_digits(&self) -> bool {
        matches!(self, Self::Row { statistics, .. } if statistics.max_calls.is_some() && statistics.max_calls < statistics.mean_calls)
    }
}
