//! Aggregators over the Global Arrays tables.

mod stats;

pub use stats::Stats;
