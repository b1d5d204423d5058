//! What is said of one counter: its column, how it is stored, and how records combine it.

use std::ops::RangeInclusive;

use tracemill_core::{Column, Kind};

use super::records::WORD;

/// The ranges of access sizes, as they end the names of counters.
pub const SIZE_BINS: [&str; 10] =
    ["0_100", "100_1K", "1K_10K", "10K_100K", "100K_1M", "1M_4M", "4M_10M", "10M_100M", "100M_1G", "1G_PLUS"];

/// How a counter is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// An `i64`, where -1 means unmeasured.
    Integer,
    /// An `f64`, where -1 means unmeasured.
    Float,
    /// A `u64` id, where 0 means none.
    Id,
    /// 16 bytes, shown as text.
    Uuid,
}

impl Storage {
    /// The stored size.
    pub fn bytes(self) -> usize {
        if self == Self::Uuid { 2 * WORD } else { WORD }
    }
}

/// How the values of several records combine into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// They add up.
    Sum,
    /// The last record's value stands.
    Last,
    /// The largest stands.
    Max,
    /// The smallest above 0 stands.
    Earliest,
    /// 1 if any is set.
    Any,
    /// The size of the slowest operation: taken from the record that has the largest matching time.
    SizeOfSlowest,
    /// Part of a table of the four most common values with their counts.
    TopFour,
    /// Describes the fastest or slowest rank, or the variance over ranks.
    Spread,
    /// Not a measurement: part of what the record is about.
    Key,
}

/// One field of a module's record, and one column of its table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counter {
    /// The column's name, which for a counter is Darshan's own.
    pub name: String,
    /// That without its module's prefix, such as `OPENS`.
    pub short_name: String,
    /// How it is stored.
    pub storage: Storage,
    /// How it combines.
    pub rule: Rule,
    /// The versions of the module that store it.
    pub versions: RangeInclusive<u32>,
    /// Whether it counts bytes or seconds, so that a negative value makes its record suspect.
    pub(super) never_negative: bool,
    pub(super) description: String,
}

impl Counter {
    pub(super) fn column(&self) -> Column {
        let column = |kind| Column::new(&self.name, kind, &self.description);
        let column = match self.storage {
            Storage::Integer => column(Kind::Int64).nullable(),
            Storage::Float => column(Kind::Float64).nullable(),
            Storage::Id => column(Kind::UInt64).identifier().sensitive(),
            Storage::Uuid => column(Kind::Label),
        };
        if self.rule == Rule::Sum { column.summable() } else { column }
    }
}
