//! Two sets of runs side by side: the regression gate, and the listing of changes.

mod align;
mod diff;
mod gate;
mod names;
mod noise;
pub(crate) mod outcome;
mod runs;
mod samples;
mod side;

pub use diff::Diff;
pub use gate::Gate;
pub use outcome::{Comparison, Verdict};
