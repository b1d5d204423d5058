//! The sink for layouts in which each source's text stands alone.
//!
//! Text is up to a hundred times the size of its rows. Small sources are therefore formatted on the workers, a
//! few MiB at a time, and a large one is printed as it comes.

use std::io::Write;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use tracemill_core::{Call, Chunk, Error, Needs, Queue, Result, Run, Sink, Span};

use crate::per_source::{PerSource, SourceWriter};

const TEXT_PER_JOB: usize = 2 << 20;
const MOST_TEXT_PER_JOB: usize = 16 << 20;

/// The settings of a layout.
pub trait Layout: Clone + Send + 'static {
    /// About the most text that a row gives.
    const TEXT_PER_ROW: usize;

    /// What prints in this layout.
    type Writer<W: Write>: SourceWriter;

    /// One that prints to `out`.
    fn writer<W: Write>(self, out: W) -> Self::Writer<W>;

    /// Where a writer prints.
    fn out<W: Write>(writer: &mut Self::Writer<W>) -> &mut W;
}

/// What a job has printed, and whether it came to the end.
type Printed = (Vec<u8>, Result<()>);

/// A sink that prints each source in a layout, in order.
pub struct ParallelText<L: Layout, W: Write> {
    layout: L,
    large: PerSource<L::Writer<W>>,
    /// Whether the latest chunk ended within a source.
    is_within_source: bool,
    run: Run,
    queue: Queue<Call<Printed>>,
}

impl<L: Layout, W: Write> ParallelText<L, W> {
    pub(crate) fn wrap(layout: L, out: W) -> Self {
        let run = Run::default();
        Self {
            large: PerSource::wrap(layout.clone().writer(out)),
            layout,
            is_within_source: false,
            queue: run.queue(),
            run,
        }
    }

    fn text_of(span: &Span) -> usize {
        (span.source().rows as usize).saturating_mul(L::TEXT_PER_ROW)
    }

    fn submit(&mut self, chunk: &Arc<Chunk>, spans: Range<usize>) -> Result<()> {
        if spans.is_empty() {
            return Ok(());
        }
        let bytes = chunk.spans()[spans.clone()].iter().map(Self::text_of).sum();
        let (layout, chunk) = (self.layout.clone(), chunk.clone());
        self.queue.push(Call::new(bytes, move || {
            let mut text = Vec::with_capacity(bytes);
            let outcome = PerSource::wrap(layout.writer(&mut text)).write_spans(&chunk, spans);
            (text, outcome)
        }));
        while (self.queue.is_ready() || self.queue.is_full()) && self.print_next()? {}
        Ok(())
    }

    /// Waits for the oldest job, and returns whether there was one.
    fn print_next(&mut self) -> Result<bool> {
        let Some((text, outcome)) = self.queue.pop() else { return Ok(false) };
        L::out(&mut self.large.writer).write_all(&text).map_err(Error::Output)?;
        outcome.map(|()| true)
    }
}

impl<L: Layout, W: Write> Sink for ParallelText<L, W> {
    fn needs(&self) -> Needs {
        self.large.needs()
    }

    fn start(&mut self, run: &Run) -> Result<()> {
        (self.run, self.queue) = (run.clone(), run.queue());
        Ok(())
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        if self.run.threads() == 1 {
            return self.large.write(chunk);
        }
        let (shared, mut first, mut bytes) = (Arc::new(chunk.clone()), 0, 0);
        for (position, span) in chunk.spans().iter().enumerate() {
            let has_begun_before = std::mem::replace(&mut self.is_within_source, !span.has_ended());
            if has_begun_before || !span.has_ended() || Self::text_of(span) > MOST_TEXT_PER_JOB {
                self.submit(&shared, first..position)?;
                while self.print_next()? {}
                self.large.write_spans(chunk, position..position + 1)?;
            } else {
                bytes += Self::text_of(span);
                if bytes < TEXT_PER_JOB {
                    continue;
                }
                self.submit(&shared, first..position + 1)?;
            }
            (first, bytes) = (position + 1, 0);
        }
        self.submit(&shared, first..chunk.spans().len()).map(ControlFlow::Continue)
    }

    fn finish(&mut self) -> Result<()> {
        while self.print_next()? {}
        self.large.finish()
    }
}

impl<L: Layout, W: Write> std::fmt::Debug for ParallelText<L, W> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ParallelText").finish_non_exhaustive()
    }
}
