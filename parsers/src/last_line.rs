//! A last line without a newline: an editor leaves one, and so does a cut.

use tracemill_core::{Cause, Damage};

/// The warning for a last line whose last number looks whole.
pub(crate) fn may_be_cut() -> Damage {
    Cause::Ambiguous(
        "the last line has no newline, so its end may have been cut; it is read as it stands".into(),
    )
    .into()
}
