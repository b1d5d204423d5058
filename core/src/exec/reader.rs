//! One table of a scan as an Arrow reader.

use std::collections::VecDeque;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use super::Engine;
use super::Report;

/// The batches of one table, in order. Dropping the reader stops its work.
///
/// An error item holds an [`Error`](crate::Error) as [`ArrowError::ExternalError`], and is the last.
pub struct Reader {
    engine: Engine,
    schema: SchemaRef,
    ready: VecDeque<RecordBatch>,
}

impl Reader {
    pub(crate) fn new(engine: Engine, schema: SchemaRef) -> Self {
        Self { engine, schema, ready: VecDeque::new() }
    }

    /// What has been read so far. Damage shows here, and not as an error.
    pub fn report(&self) -> &Report {
        self.engine.report()
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            match self.engine.next()? {
                Ok(chunk) => self.ready.extend(chunk.batches().map(|(_, batch)| batch)),
                Err(error) => return Some(Err(ArrowError::ExternalError(Box::new(error)))),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

impl RecordBatchReader for Reader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader").field("report", self.report()).finish_non_exhaustive()
    }
}
