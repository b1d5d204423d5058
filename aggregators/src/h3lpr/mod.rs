//! Aggregators over the H3LPR tables.

mod reduce;

pub use reduce::{Reduce, SUMMARY, summary};
