//! Checks that a format gives the same rows however its input is read, and invents none when it is cut.
//!
//! ```
//! # std::env::set_current_dir("..").unwrap();
//! tracemill::testing::Harness::new("samples/darshan/synthetic/lustre-pfl.darshan").check();
//! ```

mod any_input;
mod harness;
mod snapshot;

pub use any_input::{check_any_input, with_low_limits};
pub use harness::Harness;
pub use snapshot::Snapshot;
