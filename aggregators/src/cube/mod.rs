//! Aggregators over the Cube tables.

mod calltree;
mod flat;
mod routines;

pub use flat::{Flat, flat_rows};
pub use routines::{Routines, routine_rows};
