//! Aggregators over the Darshan tables.

mod totals;

pub use totals::Totals;
