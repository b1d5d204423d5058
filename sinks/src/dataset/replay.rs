//! A dataset as an input.

use std::collections::VecDeque;
use std::path::Path;

use tracemill_core::{
    Chunk, DIAGNOSTICS, Diagnostic, Needs, Replay, Result, SOURCES, Selection, SourceInfo, Table, Wanted,
};

use super::cursor::TableCursor;
use super::layout::{Layout, Manifest};
use super::{format_options, is_bookkeeping};

/// A page, its decompressor and a share of a batch.
const BYTES_PER_COLUMN: usize = 256 << 10;
/// Counts a source without rows towards a chunk's size.
const BYTES_PER_SOURCE: usize = 512;

/// Opens the dataset in `folder` as one replay per segment.
pub fn replay(folder: &Path, wanted: &Wanted<'_>) -> Result<Vec<Box<dyn Replay>>> {
    let layout = Layout::new(folder);
    let tables: Vec<_> =
        wanted.tables.iter().filter(|selection| !is_bookkeeping(selection.table())).cloned().collect();
    let manifests = layout.manifests()?;
    let names = || tables.iter().map(|selection| selection.table().name());
    let options = layout.options()?.unwrap_or_default();
    for (format, asked) in format_options(wanted.formats.iter().map(|format| &**format)) {
        if options.formats.get(&format) != Some(&asked) {
            return Err(layout.refuse(format!("the {format} options `{asked}` apply when converting, and this dataset was converted with others")));
        }
    }
    match (wanted.needs, options.tables) {
        (Needs::Only(_) | Needs::Complete, Some(kept)) => {
            if let Some(absent) = names().find(|name| !kept.iter().any(|kept| kept == name)) {
                return Err(layout.refuse(format!(
                    "the dataset was converted without `{absent}`; convert the raw files again with it"
                )));
            }
        }
        (Needs::Only(_), None) => {}
        _ => {
            let mut stored =
                manifests.iter().flat_map(|manifest| &manifest.files).map(|file| file.table.as_str());
            if let Some(unknown) = stored.find(|stored| {
                !names().chain([SOURCES.name(), DIAGNOSTICS.name()]).any(|name| name == *stored)
            }) {
                return Err(layout.refuse(format!("no format here has the dataset's table `{unknown}`; add that format, or name the tables to read")));
            }
        }
    }
    let replays = manifests.into_iter().map(|manifest| {
        let is_stored =
            |selection: &&Selection| manifest.files.iter().any(|file| file.table == selection.table().name());
        let tables = tables.iter().filter(is_stored).cloned().collect();
        Box::new(SegmentReplay {
            layout: layout.clone(),
            manifest,
            tables,
            only_format: wanted.only_format.map(str::to_owned),
            open: None,
        }) as Box<dyn Replay>
    });
    Ok(replays.collect())
}

/// The sources of a segment, with their diagnostics.
pub(super) struct StoredSources {
    sources: Option<TableCursor>,
    diagnostics: Option<TableCursor>,
    ready: VecDeque<SourceInfo>,
}

impl StoredSources {
    pub(super) fn open(layout: &Layout, manifest: &Manifest) -> Result<Self> {
        let open = |table: &Table| {
            let file = manifest.files.iter().find(|file| file.table == table.name());
            file.map(|_| TableCursor::selected(layout.file(&manifest.segment, table.name()), table.schema()))
                .transpose()
        };
        Ok(Self { sources: open(&SOURCES)?, diagnostics: open(&DIAGNOSTICS)?, ready: VecDeque::new() })
    }

    pub(super) fn next(&mut self) -> Result<Option<SourceInfo>> {
        if let Some(cursor) = self.sources.as_mut().filter(|_| self.ready.is_empty())
            && let Some(batch) = cursor.next_batch()?
        {
            self.ready = SourceInfo::from_batch(&batch)?.into();
        }
        let Some(mut source) = self.ready.pop_front() else { return Ok(None) };
        if let Some(cursor) = &mut self.diagnostics {
            while let Some((batch, rows)) = cursor.take(source.id)? {
                source.diagnostics.extend(Diagnostic::from_batch(&batch.slice(rows.start, rows.len()))?);
            }
        }
        Ok(Some(source))
    }
}

struct SegmentReplay {
    layout: Layout,
    manifest: Manifest,
    tables: Vec<Selection>,
    only_format: Option<String>,
    open: Option<Open>,
}

struct Open {
    sources: StoredSources,
    cursors: Vec<TableCursor>,
    /// A source that the last chunk ended in, and the table that it had reached.
    unfinished: Option<(SourceInfo, usize)>,
}

impl SegmentReplay {
    fn open(&self) -> Result<Open> {
        let open = |selection: &Selection| {
            TableCursor::selected(
                self.layout.file(&self.manifest.segment, selection.table().name()),
                selection.schema(),
            )
        };
        let cursors = self.tables.iter().map(open).collect::<Result<_>>()?;
        Ok(Open { sources: StoredSources::open(&self.layout, &self.manifest)?, cursors, unfinished: None })
    }
}

impl Replay for SegmentReplay {
    fn fill(&mut self, chunk: &mut Chunk, bytes: usize) -> Result<bool> {
        let mut open = self.open.take().map_or_else(|| self.open(), Ok)?;
        let mut filled = 0;
        while filled < bytes {
            let (source, mut table) = match open.unfinished.take() {
                Some(unfinished) => unfinished,
                None => match open.sources.next()? {
                    Some(source) => (source, 0),
                    None => {
                        return open.cursors.iter_mut().try_for_each(TableCursor::expect_end).map(|()| false);
                    }
                },
            };
            if self.only_format.is_some() && source.format != self.only_format {
                for cursor in &mut open.cursors {
                    while cursor.take(source.id)?.is_some() {}
                }
                continue;
            }
            chunk.begin_stored(source.clone());
            while table < open.cursors.len() && filled < bytes {
                match open.cursors[table].take(source.id)? {
                    Some((batch, rows)) => {
                        filled += rows.len() * batch.num_columns().max(1) * size_of::<i64>();
                        chunk.push_stored(self.tables[table].table(), batch, rows);
                    }
                    None => table += 1,
                }
            }
            filled += BYTES_PER_SOURCE;
            if table < open.cursors.len() {
                open.unfinished = Some((source, table))
            } else {
                chunk.end_stored()
            }
        }
        self.open = Some(open);
        Ok(true)
    }

    fn memory(&self) -> usize {
        let columns: usize = self.tables.iter().map(|selection| selection.columns().count() + 1).sum();
        (columns + SOURCES.columns().len()) * BYTES_PER_COLUMN
    }
}
