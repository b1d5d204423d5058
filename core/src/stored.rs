//! The hook through which a converted dataset is an input, without this crate knowing its files.

use crate::{Chunk, Result};

/// The subfolder that makes a folder a dataset.
pub const DATASET_MARKER: &str = "_tracemill";

/// Gives back sources that were parsed earlier.
pub trait Replay: Send {
    /// Fills `chunk` with the next rows, about `bytes` of them. Returns whether any remain.
    fn fill(&mut self, chunk: &mut Chunk, bytes: usize) -> Result<bool>;

    /// The bytes that it holds from its first call on.
    fn memory(&self) -> usize;
}
