//! Aggregators over the Darshan tables.

pub mod bottom;
mod files;
mod filter;
mod io;
mod jobs;
mod named;
mod overflow;
mod performance;
mod records;
mod reduce;
mod reduction;
mod shortfall;
mod totals;
pub mod transfers;

pub use files::{FileOrder, Files};
pub use filter::Filter;
pub use io::{Io, IoKey, IoOrder};
pub use jobs::{JobOrder, Jobs};
pub use performance::{FileClass, Performance};
pub use records::{Number, Records, TOTALLED};
pub use reduce::Reduce;
pub use reduction::Reduction;
pub use totals::Totals;
