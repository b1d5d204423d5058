//! The step that takes one partition's rows out of a chunk. It runs on the workers.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow_array::RecordBatch;
use tracemill_core::{Chunk, Result, Table};

use super::spill::{Piece, Spill, gather};
use crate::dataset::format::anonymize::Key;

/// Some of a chunk's spans, as ranges of consecutive ones.
pub(crate) struct Share(pub(crate) Vec<Range<usize>>);

pub(crate) enum Sorted {
    Ready(RecordBatch),
    Spilled(Piece),
}

impl Share {
    pub(crate) fn spans(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    /// Whether slices of the chunk's batches will do. A few rows are copied, or they would keep it all alive.
    pub(crate) fn is_most_of(&self, chunk: &Chunk) -> bool {
        self.0.len() == 1 && 2 * self.spans() >= chunk.spans().len()
    }

    /// The rows of each table, anonymised if there is a key, and put into `spill` if there is one.
    pub(crate) fn sort(
        &self,
        chunk: &Chunk,
        key: Option<&Key>,
        spill: Option<&Spill>,
    ) -> Result<Vec<(Table, Sorted)>> {
        let mut tables: BTreeMap<&str, (&Table, Vec<RecordBatch>)> = BTreeMap::new();
        for (table, batch) in self.0.iter().flat_map(|spans| chunk.batches_of(spans.clone())) {
            tables.entry(table.name()).or_insert((table, Vec::new())).1.push(batch);
        }
        let mut sorted = Vec::new();
        for (table, batches) in tables.into_values() {
            for mut batch in if self.is_most_of(chunk) { batches } else { vec![gather(&batches)?] } {
                if let Some(key) = key {
                    batch = key.batch(table, &batch)?;
                }
                let rows = match spill {
                    Some(spill) => Sorted::Spilled(spill.put(&batch)?),
                    None => Sorted::Ready(batch),
                };
                sorted.push((table.clone(), rows));
            }
        }
        Ok(sorted)
    }
}
