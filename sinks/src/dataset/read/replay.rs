//! A dataset as an input.

use std::collections::VecDeque;
use std::path::Path;

use tracemill_core::{
    Chunk, Columns, DIAGNOSTICS, Diagnostic, Needs, PARAMS, Replay, Result, SOURCES, Selection, SourceInfo,
    Table, Wanted,
};

use super::cursor::TableCursor;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::format::options::format_options;
use tracemill_core::tables::params;

/// A page, its decompressor and a share of a batch.
const BYTES_PER_COLUMN: usize = 256 << 10;
/// Counts a source without rows towards a chunk's size.
const BYTES_PER_SOURCE: usize = 512;

/// Opens the dataset in `folder` as one replay per segment.
pub fn replay(folder: &Path, wanted: &Wanted<'_>) -> Result<Vec<Box<dyn Replay>>> {
    let layout = Layout::new(folder);
    let tables: Vec<_> = wanted
        .tables
        .iter()
        .filter(|selection| !Table::of_engine().contains(&selection.table()))
        .cloned()
        .collect();
    let names = || tables.iter().map(|selection| selection.table().name());
    let options = layout.existing_options()?;
    let manifests = layout.manifests()?;
    let asked_options = format_options(wanted.formats.iter().map(|format| &**format));
    if wanted.is_copy {
        if options.key_check.is_some() {
            return Err(
                layout.refuse("an anonymised dataset cannot be converted again; copy its folder instead")
            );
        }
        if let Some((format, used)) =
            options.formats.iter().find(|(format, _)| !asked_options.contains_key(*format))
        {
            return Err(layout.refuse(format!(
                "the dataset was converted with the {format} options `{used}`; ask for the same"
            )));
        }
    }
    for (format, asked) in asked_options {
        if options.formats.get(&format) != Some(&asked) {
            return Err(layout.refuse(format!("the {format} options `{asked}` apply when converting, and this dataset was converted with others")));
        }
    }
    match (wanted.needs, options.tables) {
        (Needs::Only(_) | Needs::Complete, Some(kept)) => {
            let is_required = |name: &&str| match wanted.needs {
                Needs::Only(asked) => {
                    asked.iter().any(|asked| asked.table().name() == *name && !asked.is_optional())
                }
                _ => true,
            };
            if let Some(absent) =
                names().filter(is_required).find(|name| !kept.iter().any(|kept| kept == name))
            {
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
                !names().chain(Table::of_engine().map(Table::name)).any(|name| name == *stored)
            }) {
                return Err(layout.refuse(format!("no format here has the dataset's table `{unknown}`; add that format, or name the tables to read")));
            }
        }
    }
    let replays = manifests.into_iter().map(|manifest| {
        let is_stored = |selection: &&Selection| manifest.file(selection.table().name()).is_some();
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

/// The sources of a segment, with their diagnostics and parameters.
struct StoredSources {
    sources: Option<TableCursor>,
    diagnostics: Option<TableCursor>,
    params: Option<TableCursor>,
    ready: VecDeque<SourceInfo>,
}

impl StoredSources {
    fn open(layout: &Layout, manifest: &Manifest) -> Result<Self> {
        let open = |table: &Table| TableCursor::open(layout, manifest, table.name(), Some(table.schema()));
        Ok(Self {
            sources: open(&SOURCES)?,
            diagnostics: open(&DIAGNOSTICS)?,
            params: open(&PARAMS)?,
            ready: VecDeque::new(),
        })
    }

    fn next(&mut self) -> Result<Option<SourceInfo>> {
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
        if let Some(cursor) = &mut self.params {
            while let Some((batch, rows)) = cursor.take(source.id)? {
                let (names, values) =
                    (Columns::new(batch).get(params::name)?, Columns::new(batch).get(params::value)?);
                source
                    .params
                    .extend(rows.map(|row| (names.value(row).to_owned(), values.value(row).to_owned())));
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
    fn is_of_format(&self, source: &SourceInfo) -> bool {
        self.only_format.is_none() || source.format == self.only_format
    }

    fn open(&self) -> Result<Open> {
        let open = |selection: &Selection| {
            TableCursor::open(
                &self.layout,
                &self.manifest,
                selection.table().name(),
                Some(selection.schema()),
            )
            .transpose()
        };
        let cursors = self.tables.iter().filter_map(open).collect::<Result<_>>()?;
        Ok(Open { sources: StoredSources::open(&self.layout, &self.manifest)?, cursors, unfinished: None })
    }
}

impl Replay for SegmentReplay {
    fn fill(
        &mut self,
        chunk: &mut Chunk,
        bytes: usize,
        is_wanted: &dyn Fn(&SourceInfo) -> bool,
    ) -> Result<bool> {
        let mut open = self.open.take().map_or_else(|| self.open(), Ok)?;
        let mut filled = 0;
        while filled < bytes {
            let (source, mut table) = match open.unfinished.take() {
                Some(unfinished) => unfinished,
                None => match open.sources.next()? {
                    Some(source) if self.is_of_format(&source) && is_wanted(&source) => (source, 0),
                    Some(source) => {
                        for cursor in &mut open.cursors {
                            while cursor.take(source.id)?.is_some() {}
                        }
                        continue;
                    }
                    None => {
                        return open.cursors.iter_mut().try_for_each(TableCursor::expect_end).map(|()| false);
                    }
                },
            };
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
