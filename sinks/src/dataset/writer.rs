//! Appends a scan to a locked dataset, committing a segment at a time.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use tracemill_core::{Chunk, DIAGNOSTICS, Known, Result, Run, SOURCES, Severity, SourceInfo, Table};

use super::index::Index;
use super::layout::{Layout, Manifest, Options, is_plain_name};
use super::segment::StagedSegment;
use crate::{Printer, Style};

/// A segment is committed at the first end of a source past any of these.
const SEGMENT_BYTES: usize = 512 << 20;
const SEGMENT_SOURCES: usize = 250_000;
const SEGMENT_TIME: Duration = Duration::from_secs(300);
/// Failures that may be gone in the next run.
const PASSING_CODES: [&str; 2] = ["io", "limit"];

struct Current {
    segment: StagedSegment,
    since: Instant,
    sources: usize,
    /// The changed sources in it, by the older segment that still holds them.
    supersedes: BTreeMap<usize, HashSet<i64>>,
}

pub(super) struct Writer {
    layout: Layout,
    options: Options,
    run: Run,
    /// The segments from before this run, each replaced in place when it is rewritten.
    manifests: Vec<Manifest>,
    pub(super) index: Arc<Index>,
    /// Inputs can overlap, as a dataset does with the files that it was made from.
    written: HashSet<i64>,
    formats_met: BTreeSet<String>,
    current: Option<Current>,
    _lock: File,
}

fn columns_of(table: &Table) -> Vec<[String; 2]> {
    table.columns().iter().map(|column| [column.name().to_owned(), column.kind().name().to_owned()]).collect()
}

impl Writer {
    pub(super) fn start(layout: &Layout, options: Options, run: &Run) -> Result<Self> {
        let lock = layout.lock()?;
        layout.recover()?;
        let manifests = layout.manifests()?;
        match layout.options()? {
            Some(stored) if stored != options && !manifests.is_empty() => {
                return Err(layout.refuse(format!("the dataset holds {stored}, and this run would add {options}; ask for the same, or convert into a new folder")));
            }
            Some(stored) if stored == options => {}
            _ => layout.write_options(&options)?,
        }
        for table in run.formats().flat_map(|format| format.tables()).chain([&*SOURCES, &*DIAGNOSTICS]) {
            if !is_plain_name(table.name()) {
                return Err(layout.refuse(format!(
                    "`{}` cannot name a folder; use letters, digits and `_`",
                    table.name()
                )));
            }
            if layout.schema(table.name())?.is_some_and(|stored| stored != columns_of(table)) {
                return Err(layout.refuse(format!(
                    "the dataset's `{}` has other columns; convert into a new folder",
                    table.name()
                )));
            }
        }
        let index = Arc::new(Index::load(layout, &manifests, run)?);
        let (written, formats_met) = Default::default();
        Ok(Self {
            layout: layout.clone(),
            options,
            run: run.clone(),
            manifests,
            index,
            written,
            formats_met,
            current: None,
            _lock: lock,
        })
    }

    pub(super) fn write(&mut self, chunk: &Chunk) -> Result<()> {
        let spans = chunk.spans();
        let mut start = 0;
        for (position, span) in spans.iter().enumerate() {
            let source = span.source();
            if self.written.contains(&source.id) || self.index.is_current(source) {
                self.write_spans(chunk, start..position)?;
                start = position + 1;
            } else if span.has_ended() && self.add_source(source)? {
                self.write_spans(chunk, start..position + 1)?;
                start = position + 1;
                self.commit()?;
            }
        }
        self.write_spans(chunk, start..spans.len())
    }

    fn current(&mut self) -> Result<&mut Current> {
        let current = match self.current.take() {
            Some(current) => current,
            None => Current {
                segment: StagedSegment::new(&self.layout, &self.run)?,
                since: Instant::now(),
                sources: 0,
                supersedes: BTreeMap::new(),
            },
        };
        Ok(self.current.insert(current))
    }

    fn write_spans(&mut self, chunk: &Chunk, spans: std::ops::Range<usize>) -> Result<()> {
        chunk
            .batches_of(spans)
            .try_for_each(|(table, batch)| self.current()?.segment.write(table.name(), batch))
    }

    /// Accounts for a source that has ended, and returns whether the segment should end with it.
    fn add_source(&mut self, source: &SourceInfo) -> Result<bool> {
        self.written.insert(source.id);
        if let Some(format) = source.format.as_ref().filter(|format| !self.formats_met.contains(*format)) {
            self.formats_met.insert(format.clone());
        }
        let older = self.index.segment_of(source.id);
        let current = self.current()?;
        if let Some(older) = older {
            current.supersedes.entry(older).or_default().insert(source.id);
        }
        if source.diagnostics.iter().any(|problem| {
            problem.severity == Severity::Error && PASSING_CODES.contains(&problem.code.as_str())
        }) {
            current.segment.manifest.retry.push(source.id);
        }
        current.sources += 1;
        Ok(current.sources >= SEGMENT_SOURCES
            || current.segment.written_bytes() >= SEGMENT_BYTES
            || current.since.elapsed() >= SEGMENT_TIME)
    }

    /// Changed sources leave their old segments first. After a kill in between they are simply new.
    pub(super) fn commit(&mut self) -> Result<()> {
        if let Some(Current { segment, supersedes, .. }) = self.current.take() {
            let manifest = segment.close()?;
            self.for_tables_met(Self::record_schema)?;
            for (position, changed) in supersedes {
                let rewritten =
                    StagedSegment::rewritten(&self.layout, &self.run, &self.manifests[position], &changed)?
                        .close()?;
                self.layout.commit(&rewritten)?;
                self.manifests[position] = rewritten;
            }
            self.layout.commit(&manifest)?;
        }
        self.for_tables_met(Self::keep_queryable)
    }

    /// Acts on the tables of the formats of this run and of earlier ones.
    fn for_tables_met(&self, act: fn(&Self, &Table) -> Result<()>) -> Result<()> {
        let is_kept = |table: &&Table| {
            self.options.tables.as_ref().is_none_or(|kept| kept.iter().any(|kept| kept == table.name()))
        };
        for format in self.run.formats() {
            for table in format.tables().iter().filter(is_kept) {
                if self.formats_met.contains(format.name()) || self.layout.schema(table.name())?.is_some() {
                    act(self, table)?;
                }
            }
        }
        [&SOURCES, &DIAGNOSTICS].into_iter().try_for_each(|table| act(self, table))
    }

    fn record_schema(&self, table: &Table) -> Result<()> {
        match self.layout.schema(table.name())? {
            Some(_) => Ok(()),
            None => self.layout.write_schema(table.name(), &columns_of(table)),
        }
    }

    fn keep_queryable(&self, table: &Table) -> Result<()> {
        if self.layout.has_files(table.name())? {
            return Ok(());
        }
        let mut parquet = Vec::new();
        Printer::print(&RecordBatch::new_empty(table.schema()), Style::Parquet, &mut parquet)?;
        self.layout.place_empty(table.name(), &parquet)
    }
}

impl Drop for Writer {
    /// Frees the space of a segment that an error left unfinished. The next writer would do it otherwise.
    fn drop(&mut self) {
        self.current = None;
        let _ = self.layout.recover();
    }
}
