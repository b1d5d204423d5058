//! How a sink tells a scan what it already holds.

use crate::rows::SourceInfo;

/// What to do with a source or an archive that has not been opened yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is new or has changed.
    Read,
    /// The sink holds it as it is.
    Unchanged,
    /// It has changed, but this run cannot replace it.
    Deferred,
}

/// The sources that a sink already holds.
pub trait Known: Send + Sync {
    /// Asked from the scan's threads. Only the source's ids, path, size and time are filled in.
    fn verdict(&self, source: &SourceInfo) -> Verdict;

    /// Whether the sink has a row of `sources` with this id. Asked from the scan's threads.
    fn has_row(&self, source: &SourceInfo) -> bool;

    /// Whether the sink holds some version of the source that it does not mean to read again.
    fn holds(&self, source: &SourceInfo) -> bool;

    /// Asked once for each source that was read, in order. `false` makes its spans [repeats](crate::Span::is_repeat).
    fn admit(&self, source: &SourceInfo) -> bool;
}
