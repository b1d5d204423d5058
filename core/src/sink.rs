//! The trait that an output implements.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::budget::Budget;
use crate::engine::Settings;
use crate::queue::Workers;
use crate::{Chunk, Format, Job, Needs, Queue, Result, SourceInfo};

/// Receives a scan's batches in order, on the caller's thread.
///
/// After an error from any method the sink is dropped without [`finish`](Self::finish).
pub trait Sink {
    /// The tables and columns to build.
    fn needs(&self) -> Needs;

    /// Called once, before the first chunk. May return the sources that need not be read again.
    fn start(&mut self, _run: &Run) -> Result<Option<Arc<dyn Known>>> {
        Ok(None)
    }

    /// Takes the next chunk. `Break` ends the scan early.
    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>>;

    /// Completes the output.
    fn finish(&mut self) -> Result<()>;
}

impl<S: Sink + ?Sized> Sink for &mut S {
    fn needs(&self) -> Needs {
        (**self).needs()
    }

    fn start(&mut self, run: &Run) -> Result<Option<Arc<dyn Known>>> {
        (**self).start(run)
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        (**self).write(chunk)
    }

    fn finish(&mut self) -> Result<()> {
        (**self).finish()
    }
}

/// The sources that a sink already holds. It is asked from the scan's threads.
pub trait Known: Send + Sync {
    /// Whether the source is held as it now is. Only its id, path, size and time are filled in.
    fn is_current(&self, source: &SourceInfo) -> bool;
}

/// What a scan offers its sink. The default has no formats and runs jobs on the caller's thread.
#[derive(Clone)]
pub struct Run {
    pub(crate) formats: Vec<Arc<dyn Format>>,
    pub(crate) workers: Workers,
    pub(crate) budget: Budget,
}

impl Run {
    /// The formats that the scan reads.
    pub fn formats(&self) -> impl Iterator<Item = &dyn Format> {
        self.formats.iter().map(|format| &**format)
    }

    /// The sink's share of the memory budget, in bytes.
    pub fn memory(&self) -> usize {
        self.budget.limit()
    }

    /// A queue on the scan's threads, under the sink's share of the budget.
    pub fn queue<J: Job>(&self) -> Queue<J> {
        Queue::new(self.workers.clone(), self.budget.clone())
    }
}

impl Default for Run {
    fn default() -> Self {
        let settings = Settings { threads: 1, ..Settings::default() };
        Self { formats: Vec::new(), workers: Workers::default(), budget: settings.budget_share() }
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run").field("memory", &self.memory()).finish_non_exhaustive()
    }
}
