//! The trait that an output implements.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::exec::Run;
use crate::incremental::Incremental;
use crate::rows::Chunk;
use crate::schema::{Needs, Result};

/// Receives a scan's batches in order, on the caller's thread.
///
/// After an error from any method the sink is dropped without [`finish`](Self::finish).
pub trait Sink {
    /// The tables and columns to build.
    fn needs(&self) -> Needs;

    /// Called once, before the first chunk.
    fn start(&mut self, _run: &Run) -> Result<()> {
        Ok(())
    }

    /// What the sink already holds, which the scan then leaves out. Asked once, after the start.
    fn incremental(&self) -> Option<Arc<dyn Incremental>> {
        None
    }

    /// Takes the next chunk. `Break` ends the scan early.
    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>>;

    /// Completes the output.
    fn finish(&mut self) -> Result<()>;

    /// Called instead of [`finish`](Self::finish) when the scan is told to stop, perhaps inside a source.
    fn interrupt(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<S: Sink + ?Sized> Sink for &mut S {
    fn needs(&self) -> Needs {
        (**self).needs()
    }

    fn start(&mut self, run: &Run) -> Result<()> {
        (**self).start(run)
    }

    fn incremental(&self) -> Option<Arc<dyn Incremental>> {
        (**self).incremental()
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        (**self).write(chunk)
    }

    fn finish(&mut self) -> Result<()> {
        (**self).finish()
    }

    fn interrupt(&mut self) -> Result<()> {
        (**self).interrupt()
    }
}
