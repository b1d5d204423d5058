//! What one task produced: batches, and which source each of their rows belongs to.

use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::{SourceInfo, Status};
use crate::schema::{Diagnostic, Severity, Table};

/// Some rows of one of a chunk's batches.
#[derive(Clone, Debug)]
pub(crate) struct Slice {
    pub(crate) batch: usize,
    pub(crate) rows: Range<usize>,
}

/// One source's share of a [`Chunk`]. A large source has a span in many consecutive chunks.
#[derive(Clone, Debug)]
pub struct Span {
    pub(crate) source: SourceInfo,
    pub(crate) slices: Vec<Slice>,
    pub(crate) ended: bool,
    /// Whether the format produced any row, selected or not.
    pub(crate) readable: bool,
    pub(crate) damaged: bool,
    /// Whether `source` comes complete from a dataset.
    pub(crate) stored: bool,
    pub(crate) repeat: bool,
    omitted_diagnostics: u64,
}

impl Span {
    pub(crate) fn new(source: SourceInfo) -> Self {
        Self {
            source,
            slices: Vec::new(),
            ended: false,
            readable: false,
            damaged: false,
            stored: false,
            repeat: false,
            omitted_diagnostics: 0,
        }
    }

    /// The source. Its status, counts and diagnostics are final only once it has ended.
    pub fn source(&self) -> &SourceInfo {
        &self.source
    }

    /// Whether the source has no rows in later chunks.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Whether the sink's [`Incremental`](crate::Incremental) has declined the source, so that its rows are not to be written.
    pub fn is_repeat(&self) -> bool {
        self.repeat
    }

    pub(crate) fn note(&mut self, diagnostic: Diagnostic, most: u64) {
        // Warnings must not crowd out the error that explains the status.
        let diagnostics = &mut self.source.diagnostics;
        let is_error = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Error;
        if (diagnostics.len() as u64) < most || is_error(&diagnostic) && !diagnostics.iter().any(is_error) {
            diagnostics.push(diagnostic);
        } else {
            self.omitted_diagnostics += 1;
        }
    }

    /// Takes over what an earlier span found out about the same source.
    pub(crate) fn continue_from(&mut self, earlier: Self, most_diagnostics: u64) {
        self.repeat = earlier.repeat;
        if self.stored {
            return;
        }
        let later = std::mem::replace(&mut self.source.diagnostics, earlier.source.diagnostics);
        for diagnostic in later {
            self.note(diagnostic, most_diagnostics);
        }
        self.omitted_diagnostics += earlier.omitted_diagnostics;
        self.readable |= earlier.readable;
        self.damaged |= earlier.damaged;
        self.source.provenance = earlier.source.provenance;
        self.source.rows += earlier.source.rows;
        self.source.ranks = self.source.ranks.max(earlier.source.ranks);
        self.source.format_version = earlier.source.format_version.or(self.source.format_version.take());
    }

    /// Settles the status of a source that has ended.
    pub(crate) fn conclude(&mut self) {
        if self.stored {
            return;
        }
        if let Some(change) = self.source.watched.take_change() {
            self.damaged = true;
            self.source.diagnostics.push(change.into_diagnostic(Severity::Error));
        }
        self.source.is_distrusted = false;
        self.source.status = match (self.damaged, self.readable) {
            (true, true) => Status::Partial,
            (true, false) => Status::Failed,
            (false, _) if self.source.format.is_none() => Status::Skipped,
            (false, _) => Status::Ok,
        };
        if self.omitted_diagnostics > 0 {
            self.source.diagnostics.push(Diagnostic {
                severity: Severity::Warning,
                code: "limit".to_owned(),
                part: None,
                offset: None,
                line: None,
                message: format!("{} more are over the limit `diagnostics`", self.omitted_diagnostics),
            });
        }
    }
}

#[derive(Clone, Debug)]
struct Batch {
    table: Table,
    rows: Arc<RecordBatch>,
    /// Where the latest slice that [`Chunk::push_stored`] took from it ends.
    taken_to: usize,
    bytes: usize,
}

/// The batches of one task, in row order, with the sources that they belong to.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    batches: Vec<Batch>,
    pub(crate) spans: Vec<Span>,
    pub(crate) containers: Vec<SourceInfo>,
}

impl Chunk {
    /// The sources with a share in this chunk, in order.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The archives whose last member lies in this chunk or before it, and the folders that the sink knew
    /// as unreadable and that no longer are.
    pub fn containers(&self) -> &[SourceInfo] {
        &self.containers
    }

    /// All the rows.
    pub fn batches(&self) -> impl Iterator<Item = (&Table, RecordBatch)> {
        self.batches_of(..)
    }

    /// The rows of some consecutive [`spans`](Self::spans). Nothing is copied.
    pub fn batches_of(&self, spans: impl RangeBounds<usize>) -> impl Iterator<Item = (&Table, RecordBatch)> {
        let mut covered: Vec<Option<Range<usize>>> = vec![None; self.batches.len()];
        let spans = &self.spans[(spans.start_bound().cloned(), spans.end_bound().cloned())];
        for slice in spans.iter().flat_map(|span| &span.slices) {
            covered[slice.batch].get_or_insert(slice.rows.clone()).end = slice.rows.end;
        }
        let mut order: Vec<usize> = (0..self.batches.len()).collect();
        if let [only] = spans {
            // Within a source, definitions come before their uses whichever batch holds them.
            order = only.slices.iter().map(|slice| slice.batch).collect();
        }
        order.into_iter().filter_map(move |index| {
            let (Batch { table, rows, .. }, range) = (&self.batches[index], covered[index].take()?);
            Some((
                table,
                if range.len() == rows.num_rows() {
                    RecordBatch::clone(rows)
                } else {
                    rows.slice(range.start, range.len())
                },
            ))
        })
    }

    /// For a [`Replay`](crate::Replay): starts the span of a source that is read back from storage.
    pub fn begin_stored(&mut self, source: SourceInfo) {
        self.spans.push(Span { stored: true, ..Span::new(source) });
    }

    /// For a [`Replay`](crate::Replay): gives some rows of `batch` to the latest span.
    pub fn push_stored(&mut self, table: &Table, batch: &Arc<RecordBatch>, rows: Range<usize>) {
        let continues = |known: &Batch| Arc::ptr_eq(&known.rows, batch) && known.taken_to == rows.start;
        let index =
            self.batches.iter().rposition(continues).unwrap_or_else(|| self.add_batch(table, batch.clone()));
        self.batches[index].taken_to = rows.end;
        if let Some(span) = self.spans.last_mut() {
            span.slices.push(Slice { batch: index, rows });
        }
    }

    /// For a [`Replay`](crate::Replay): ends the source of the latest span.
    pub fn end_stored(&mut self) {
        self.spans.last_mut().into_iter().for_each(|span| span.ended = true);
    }

    /// The bytes that the batches keep alive.
    pub fn memory(&self) -> usize {
        self.batches.iter().map(|batch| batch.bytes).sum()
    }

    pub(crate) fn add_batch(&mut self, table: &Table, rows: Arc<RecordBatch>) -> usize {
        self.batches.push(Batch {
            table: table.clone(),
            bytes: rows.get_array_memory_size(),
            rows,
            taken_to: 0,
        });
        self.batches.len() - 1
    }

    /// Adds the rows of `other`, whose spans stand for the same sources as this chunk's.
    pub(crate) fn join(&mut self, other: Self) {
        let first = self.batches.len();
        self.batches.extend(other.batches);
        for (span, twin) in self.spans.iter_mut().zip(other.spans) {
            span.slices
                .extend(twin.slices.into_iter().map(|slice| Slice { batch: first + slice.batch, ..slice }));
        }
    }

    /// Each table with a number of its rows, without the cost of slicing batches.
    pub(crate) fn row_counts(&self) -> impl Iterator<Item = (&Table, usize)> {
        let mut counts = vec![0; self.batches.len()];
        for slice in self.spans.iter().filter(|span| !span.repeat).flat_map(|span| &span.slices) {
            counts[slice.batch] += slice.rows.len();
        }
        self.batches.iter().map(|batch| &batch.table).zip(counts)
    }
}
