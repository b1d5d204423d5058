//! The trait that an output implements.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::exec::{Report, Run};
use crate::format::Format;
use crate::incremental::Incremental;
use crate::rows::Chunk;
use crate::schema::{Needs, Result, Table};

/// What a sink may fill in of a scan, as a dataset does with the options that it remembers.
pub struct Setup<'a> {
    /// Every table of the scan.
    pub tables: &'a [Table],
    /// Its formats.
    pub formats: &'a mut [Arc<dyn Format>],
    /// The patterns of its parameters.
    pub patterns: &'a mut Vec<String>,
    /// Whether `sources.content_hash` is filled if it is built. That takes a pass over every file.
    pub fills_hashes: &'a mut bool,
}

impl std::fmt::Debug for Setup<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Setup").field("patterns", &self.patterns).finish_non_exhaustive()
    }
}

/// Receives a scan's batches in order, on the caller's thread.
///
/// After an error from any method the sink is dropped without [`finish`](Self::finish).
pub trait Sink {
    /// Called first of all.
    #[doc(hidden)]
    fn set_up(&mut self, _scan: &mut Setup<'_>) -> Result<()> {
        Ok(())
    }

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

    /// Called last of all, to add what only the sink knows.
    #[doc(hidden)]
    fn amend(&mut self, _report: &mut Report) {}

    /// Called instead of [`finish`](Self::finish) when the scan is told to stop, perhaps inside a source.
    fn interrupt(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<S: Sink + ?Sized> Sink for &mut S {
    fn set_up(&mut self, scan: &mut Setup<'_>) -> Result<()> {
        (**self).set_up(scan)
    }

    fn amend(&mut self, report: &mut Report) {
        (**self).amend(report);
    }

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
