//! The limits that only cubes have.

use tracemill_core::{Limit, OwnLimit};

/// The most call paths times locations in a profile.
pub const CELLS: Limit =
    Limit::Own(&OwnLimit::new("cells", 100_000_000_000, "call paths times locations in a profile"));

/// The most steps of a derived metric's program per call path.
pub const STEPS: Limit =
    Limit::Own(&OwnLimit::new("steps", 20_000, "steps of a derived metric's program per call path"));
