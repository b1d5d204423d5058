//! The hook through which a converted dataset is an input, without this crate knowing its files.

use std::sync::Arc;

use crate::criteria::Criteria;
use crate::format::Format;
use crate::rows::{Chunk, SourceInfo};
use crate::schema::{Needs, Result, Selection};

/// The subfolder that makes a folder a dataset.
pub const DATASET_MARKER: &str = "_tracemill";

/// What a scan wants of a dataset.
#[non_exhaustive]
pub struct Wanted<'a> {
    /// What the consumer asked for.
    pub needs: &'a Needs,
    /// The columns to deliver, with definitions before their uses.
    pub tables: &'a [Selection],
    /// The formats that the scan reads.
    pub formats: &'a [Arc<dyn Format>],
    /// The one format whose sources are wanted, if the scan is restricted to it.
    pub only_format: Option<&'a str>,
    /// Which sources are wanted.
    pub criteria: &'a Criteria,
    /// Whether its sources go into another dataset, where they will stand for their raw files.
    pub is_copy: bool,
}

impl std::fmt::Debug for Wanted<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Wanted").field("needs", self.needs).finish_non_exhaustive()
    }
}

/// Gives back sources that were parsed earlier.
pub trait Replay: Send {
    /// Fills `chunk` with the next rows, about `bytes` of them. Returns whether any remain.
    /// `is_wanted` is asked once for each source.
    fn fill(
        &mut self,
        chunk: &mut Chunk,
        bytes: usize,
        is_wanted: &dyn Fn(&SourceInfo) -> bool,
    ) -> Result<bool>;

    /// The bytes that it holds from its first call on.
    fn memory(&self) -> usize;
}
