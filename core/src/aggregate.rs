//! The trait that a computation over all sources implements.

use std::sync::Arc;

use arrow_array::RecordBatch;

use crate::fold::Fold;
use crate::rows::SourceInfo;
use crate::schema::{Result, Selection, Table};

/// Reduces a scan to a small table.
///
/// Sources are folded in parallel, each in row order, and merged in the scan's order. A result that
/// does not depend on where batches end is therefore the same at any thread count, to the bit.
pub trait Aggregator: Send + Sync + 'static {
    /// The state of one source.
    type Part: Default + Send + 'static;
    /// The state of all sources so far.
    type Total: Default;

    /// The tables and columns to fold.
    fn needs(&self) -> Result<Vec<Selection>>;

    /// Takes the next rows of one source. Definitions come before their uses.
    fn fold(&self, part: &mut Self::Part, table: &Table, rows: &RecordBatch) -> Result<()>;

    /// Adds a source that has ended, even one without rows.
    fn merge(&self, total: &mut Self::Total, source: &SourceInfo, part: Self::Part) -> Result<()>;

    /// The result.
    fn finish(&self, total: Self::Total) -> Result<RecordBatch>;

    /// As [`Fold::counts_copies`].
    fn counts_copies(&self) -> bool {
        true
    }
}

/// What an aggregator does with each source alone.
pub(crate) struct Parts<A>(pub(crate) Arc<A>);

impl<A: Aggregator> Fold for Parts<A> {
    type Part = A::Part;
    type Output = A::Part;

    fn needs(&self) -> Result<Vec<Selection>> {
        self.0.needs()
    }

    fn fold(&self, part: &mut A::Part, table: &Table, rows: &RecordBatch) -> Result<()> {
        self.0.fold(part, table, rows)
    }

    fn end(&self, part: A::Part, _: &SourceInfo) -> Result<A::Part> {
        Ok(part)
    }

    fn counts_copies(&self) -> bool {
        self.0.counts_copies()
    }
}
