//! The trait that a computation over batches implements, and the sink that runs it in parallel.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use arrow_array::RecordBatch;

use crate::exec::{Job, Queue, Run};
use crate::rows::{Chunk, SourceInfo};
use crate::schema::{Needs, Result, Selection, Table};
use crate::sink::Sink;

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
}

/// Folds the sources that end in a chunk. The first may have begun in an earlier one.
struct Fold<A: Aggregator> {
    aggregator: Arc<A>,
    chunk: Chunk,
    spans: Range<usize>,
    begun: Option<A::Part>,
}

type Parts<A> = Result<Vec<(SourceInfo, <A as Aggregator>::Part)>>;

fn fold_span<A: Aggregator>(
    aggregator: &A,
    chunk: &Chunk,
    span: usize,
    mut part: A::Part,
) -> Result<A::Part> {
    chunk.batches_of(span..=span).try_for_each(|(table, rows)| aggregator.fold(&mut part, table, &rows))?;
    Ok(part)
}

impl<A: Aggregator> Job for Fold<A> {
    type Output = Parts<A>;

    fn memory(&self) -> usize {
        self.chunk.memory()
    }

    fn run(mut self) -> (Self::Output, Vec<Self>) {
        let parts = self.spans.map(|span| {
            let part =
                fold_span(&*self.aggregator, &self.chunk, span, self.begun.take().unwrap_or_default())?;
            Ok((std::mem::take(&mut self.chunk.spans[span].source), part))
        });
        (parts.collect(), Vec::new())
    }
}

pub(crate) struct Aggregation<A: Aggregator> {
    aggregator: Arc<A>,
    needs: Vec<Selection>,
    queue: Queue<Fold<A>>,
    unfinished: Option<A::Part>,
    pub(crate) total: A::Total,
}

impl<A: Aggregator> Aggregation<A> {
    pub(crate) fn new(aggregator: A) -> Result<Self> {
        let needs = aggregator.needs()?;
        Ok(Self {
            aggregator: Arc::new(aggregator),
            needs,
            queue: Run::default().queue(),
            unfinished: None,
            total: A::Total::default(),
        })
    }

    pub(crate) fn into_result(self) -> Result<RecordBatch> {
        self.aggregator.finish(self.total)
    }

    fn merge(&mut self, pop: fn(&mut Queue<Fold<A>>) -> Option<Parts<A>>) -> Result<()> {
        while let Some(parts) = pop(&mut self.queue) {
            for (source, part) in parts? {
                self.aggregator.merge(&mut self.total, &source, part)?;
            }
        }
        Ok(())
    }
}

impl<A: Aggregator> Sink for Aggregation<A> {
    fn needs(&self) -> Needs {
        Needs::Only(self.needs.clone())
    }

    fn start(&mut self, run: &Run) -> Result<()> {
        self.queue = run.queue();
        Ok(())
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        let ended = chunk.spans().iter().take_while(|span| span.has_ended()).count();
        if ended > 0 {
            let (aggregator, begun) = (self.aggregator.clone(), self.unfinished.take());
            self.queue.push(Fold { aggregator, chunk: chunk.clone(), spans: 0..ended, begun });
        }
        // A source that spans chunks is folded here, in order, while the threads parse ahead.
        if ended < chunk.spans().len() {
            let part = self.unfinished.take().unwrap_or_default();
            self.unfinished = Some(fold_span(&*self.aggregator, chunk, ended, part)?);
        }
        self.merge(Queue::pop_if_full)?;
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        self.merge(Queue::pop)
    }
}
