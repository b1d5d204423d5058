//! The account of a scan.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;

use crate::rows::{Chunk, SourceInfo, Span, Status, TableBuilder};
use crate::schema::{Column, Kind, Result, Table};

/// The damaged and the deferred sources that a report names. An archive can have millions.
const NAMED: usize = 100;

/// What a scan has read so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Sources read in full.
    pub ok: u64,
    /// Damaged sources that gave some rows.
    pub partial: u64,
    /// Sources that gave no rows.
    pub failed: u64,
    /// Files of no known format.
    pub skipped: u64,
    /// Sources, files and whole archives that the sink already held, or that a sum had already counted.
    pub unchanged: u64,
    /// Those of them that were met at a new path: copies, and what was moved, compressed or archived.
    pub copies: u64,
    /// Those of the copies whose original the same run had taken.
    pub repeated: u64,
    /// Sources that were removed from the dataset earlier, and stay out.
    pub kept_out: u64,
    /// Sources of the dataset that new content at their paths, or a whole copy, has replaced.
    pub replaced: u64,
    /// Sources that were read and left out, since they are empty, cut or unreadable versions of what the dataset holds.
    pub lesser: u64,
    /// The locations of up to 100 of those.
    pub lesser_locations: Vec<String>,
    /// Files, runs and sources of a dataset that were left out, since the scan had reached them another way.
    pub reached_again: u64,
    /// Sources that have changed, and that a shard left to an unsharded run.
    pub deferred: u64,
    /// The locations of up to 100 of those.
    pub deferred_locations: Vec<String>,
    /// Whether the dataset was of an earlier format version, and has been brought up to date.
    pub has_upgraded: bool,
    /// The stored size of the sources that were read.
    pub bytes: u64,
    /// The rows delivered, by table.
    pub rows: BTreeMap<String, u64>,
    /// The first 100 sources that are `partial` or `failed`.
    pub damaged: Vec<SourceInfo>,
}

impl Report {
    /// The sources that were read, damaged or not.
    pub fn sources(&self) -> u64 {
        self.ok + self.partial + self.failed
    }

    /// Whether any source is `partial` or `failed`.
    pub fn has_damage(&self) -> bool {
        self.partial + self.failed > 0
    }

    pub(crate) fn add_deferred(&mut self, locations: Vec<String>) {
        self.deferred += locations.len() as u64;
        self.deferred_locations.extend(locations.into_iter().take(NAMED - self.deferred_locations.len()));
    }

    pub(crate) fn add_repeat(&mut self) {
        self.unchanged += 1;
        self.copies += 1;
        self.repeated += 1;
    }

    pub(crate) fn add(&mut self, chunk: &Chunk) {
        for (table, rows) in chunk.row_counts() {
            *self.rows.entry(table.name().to_owned()).or_default() += rows as u64;
        }
        for source in
            chunk.spans().iter().filter(|span| span.has_ended() && !span.is_repeat()).map(Span::source)
        {
            *match source.status {
                Status::Ok => &mut self.ok,
                Status::Partial => &mut self.partial,
                Status::Failed => &mut self.failed,
                Status::Skipped => &mut self.skipped,
            } += 1;
            if source.status != Status::Skipped {
                self.bytes += source.bytes.unwrap_or(0);
            }
            if source.status.is_damaged() && self.damaged.len() < NAMED {
                self.damaged.push(SourceInfo { listing: 0, marks: None, ..source.clone() });
            }
        }
    }
}

/// What [`Scan::on_progress`](crate::Scan::on_progress) is told after each chunk.
#[derive(Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The account so far.
    pub report: &'a Report,
    /// The sources with a share in the chunk.
    pub spans: &'a [Span],
    /// The bytes of input files that have been read or passed over.
    pub bytes_done: u64,
}

impl Report {
    /// [`rows`](Self::rows) as a table.
    pub fn rows_per_table(&self) -> Result<RecordBatch> {
        let columns = [
            Column::new("table", Kind::Text, "Its name."),
            Column::new("rows", Kind::Int64, "Its rows.").summable(),
        ];
        let mut rows = TableBuilder::new(&Table::summary("rows", "One row per table that has any.", columns));
        for (table, &count) in &self.rows {
            rows.row().put(table.as_str()).put(count as i64);
        }
        rows.finish()
    }
}
