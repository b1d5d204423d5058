//! The bound on what a group-by holds in memory.

use tracemill_core::{Error, Result};

pub(crate) const MOST_GROUPS: usize = 5_000_000;

pub(crate) fn check(groups: usize, most: usize) -> Result<()> {
    if groups <= most {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "the result has over {most} groups; ask for less, or convert the inputs and use SQL on the dataset"
    )))
}
