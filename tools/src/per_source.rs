//! The sink for layouts that take one source at a time.

use std::ops::{ControlFlow, Range};

use arrow_array::RecordBatch;
use tracemill_core::{Chunk, Error, Needs, Result, Selection, Sink, SourceInfo, Table};

/// What a [`PerSource`] does with each source of its format.
pub trait SourceWriter {
    /// The format whose sources it takes.
    const FORMAT: &str;
    /// Whether a second source is refused.
    const TAKES_ONE: bool;

    /// The tables and columns to build.
    fn needs(&self) -> Vec<Selection>;

    /// Takes the next rows of the current source.
    fn rows(&mut self, source: &SourceInfo, table: &Table, rows: &RecordBatch) -> Result<()>;

    /// Ends the current source.
    fn end(&mut self, source: &SourceInfo) -> Result<()>;

    /// Completes the output.
    fn finish(&mut self) -> Result<()>;
}

/// For `map_err`: says which source a refusal is about.
fn naming(source: &SourceInfo) -> impl FnOnce(Error) -> Error {
    |error| match error {
        Error::Invalid(reason) => Error::Invalid(format!("{}: {reason}", source.location())),
        other => other,
    }
}

/// A sink that hands the sources of one format to a writer, in order.
#[derive(Debug)]
pub struct PerSource<W> {
    pub(crate) writer: W,
    first: Option<String>,
    has_rows: bool,
}

impl<W> PerSource<W> {
    pub(crate) fn wrap(writer: W) -> Self {
        Self { writer, first: None, has_rows: false }
    }
}

impl<W: SourceWriter> PerSource<W> {
    pub(crate) fn write_spans(&mut self, chunk: &Chunk, spans: Range<usize>) -> Result<()> {
        for position in spans {
            let span = &chunk.spans()[position];
            for (table, rows) in chunk.batches_of(position..=position) {
                if let Some(first) = self.first.as_ref().filter(|_| W::TAKES_ONE) {
                    return Err(Error::Invalid(format!(
                        "expected one source, but found both {first} and {}",
                        span.source().location()
                    )));
                }
                self.has_rows = true;
                self.writer.rows(span.source(), table, &rows).map_err(naming(span.source()))?;
            }
            if span.has_ended() && std::mem::take(&mut self.has_rows) {
                self.first.get_or_insert_with(|| span.source().location());
                self.writer.end(span.source()).map_err(naming(span.source()))?;
            }
        }
        Ok(())
    }
}

impl<W: SourceWriter> Sink for PerSource<W> {
    fn needs(&self) -> Needs {
        Needs::Only(self.writer.needs())
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        self.write_spans(chunk, 0..chunk.spans().len()).map(ControlFlow::Continue)
    }

    fn finish(&mut self) -> Result<()> {
        match self.first {
            None if W::TAKES_ONE => {
                Err(Error::Invalid(format!("the inputs hold no readable {} source", W::FORMAT)))
            }
            _ => self.writer.finish(),
        }
    }
}
