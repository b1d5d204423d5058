//! Aggregators over the Cube tables.

mod calltree;
mod flat;
mod routines;

pub use flat::Flat;
pub use routines::Routines;
