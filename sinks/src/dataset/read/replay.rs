//! A dataset as an input.

use std::path::Path;
use std::sync::Arc;

use tracemill_core::{
    Chunk, Criteria, Format, Needs, Replay, Result, SOURCES, Selection, SourceInfo, Table, Wanted,
};

use super::choice::Choice;
use super::cursor::TableCursor;
use super::sources::{Recalled, StoredSources};
use crate::dataset::format::layout::Layout;
use crate::dataset::format::lock::ReadersLock;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::format::options::{Options, format_options};

/// A page, its decompressor and a share of a batch.
const BYTES_PER_COLUMN: usize = 256 << 10;
/// Counts a source without rows towards a chunk's size.
const BYTES_PER_SOURCE: usize = 512;

/// What the replays of one dataset share.
struct Reading {
    layout: Layout,
    formats: Vec<Arc<dyn Format>>,
    only_format: Option<String>,
    criteria: Criteria,
    is_anonymised: bool,
    _lock: ReadersLock,
}

/// Opens the dataset in `folder` as one replay per segment that can have a wanted source.
pub fn replay(folder: &Path, wanted: &Wanted<'_>) -> Result<Vec<Box<dyn Replay>>> {
    let layout = Layout::new(folder);
    let options = layout.existing_options()?;
    let lock = ReadersLock::join(&layout);
    let tables: Vec<_> =
        wanted.tables.iter().filter(|selection| !Table::of_engine().contains(&selection.table())).collect();
    let read: Vec<_> =
        tables.iter().map(|selection| selection.table()).chain(Table::of_engine()).map(Table::name).collect();
    let mut manifests = layout.sound_manifests(|table| read.contains(&table))?;
    check_options(&layout, &options, wanted)?;
    check_tables(&layout, &options, &manifests, &read, wanted.needs)?;

    manifests.retain(|manifest| manifest.may_meet(wanted.criteria));
    let reading = Arc::new(Reading {
        layout,
        formats: wanted.formats.to_vec(),
        only_format: wanted.only_format.map(str::to_owned),
        criteria: wanted.criteria.clone(),
        is_anonymised: options.key_check.is_some(),
        _lock: lock,
    });
    let replays = manifests.into_iter().map(|manifest| {
        let stored =
            tables.iter().copied().filter(|selection| manifest.file(selection.table().name()).is_some());
        let tables = stored.cloned().collect();
        Box::new(SegmentReplay { reading: reading.clone(), manifest, tables, open: None }) as Box<dyn Replay>
    });
    Ok(replays.collect())
}

fn check_options(layout: &Layout, options: &Options, wanted: &Wanted<'_>) -> Result<()> {
    options.check_criteria(wanted.criteria, false).map_err(|reason| layout.refuse(reason))?;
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
    Ok(())
}

/// `read` names the tables that the scan would deliver.
fn check_tables(
    layout: &Layout,
    options: &Options,
    manifests: &[Manifest],
    read: &[&str],
    needs: &Needs,
) -> Result<()> {
    match (needs, &options.tables) {
        (Needs::Only(_) | Needs::Complete, Some(kept)) => {
            let is_required = |name: &str| match needs {
                Needs::Only(asked) => {
                    asked.iter().any(|asked| asked.table().name() == name && !asked.is_optional())
                }
                _ => true,
            };
            let is_kept = |name: &str| Table::is_of_engine(name) || kept.iter().any(|kept| kept == name);
            match read.iter().find(|name| is_required(name) && !is_kept(name)) {
                Some(absent) => Err(layout.refuse(format!(
                    "the dataset was converted without `{absent}`; convert the raw files again with it"
                ))),
                None => Ok(()),
            }
        }
        (Needs::Only(_), None) => Ok(()),
        _ => match manifests
            .iter()
            .flat_map(|manifest| &manifest.files)
            .find(|file| !read.contains(&file.table.as_str()))
        {
            Some(unknown) => Err(layout.refuse(format!(
                "no format here has the dataset's table `{}`; add that format, or name the tables to read",
                unknown.table
            ))),
            None => Ok(()),
        },
    }
}

struct SegmentReplay {
    reading: Arc<Reading>,
    manifest: Manifest,
    tables: Vec<Selection>,
    open: Option<Open>,
}

struct Open {
    sources: StoredSources,
    recalled: Recalled,
    cursors: Vec<TableCursor>,
    /// A source that the last chunk ended in, and the table that it had reached.
    unfinished: Option<(SourceInfo, usize)>,
}

impl SegmentReplay {
    fn is_of_format(&self, source: &SourceInfo) -> bool {
        self.reading.only_format.is_none() || source.format == self.reading.only_format
    }

    /// `None` if no source meets the criteria.
    fn open(&self) -> Result<Option<Open>> {
        let (Reading { layout, formats, criteria, is_anonymised, .. }, manifest) =
            (&*self.reading, &self.manifest);
        let recalled = Recalled::of(layout, manifest, formats, *is_anonymised)?;
        let choice =
            (!criteria.is_empty()).then(|| Choice::of(layout, manifest, criteria, &recalled)).transpose()?;
        if choice.as_ref().is_some_and(Choice::is_empty) {
            return Ok(None);
        }
        let choice = choice.as_ref().filter(|choice| !choice.is_all());
        let open = |selection: &Selection| {
            TableCursor::open_some(
                layout,
                manifest,
                selection.table().name(),
                Some(selection.schema()),
                choice,
            )
            .transpose()
        };
        let cursors = self.tables.iter().filter_map(open).collect::<Result<_>>()?;
        Ok(Some(Open {
            sources: StoredSources::open(layout, manifest, choice)?,
            recalled,
            cursors,
            unfinished: None,
        }))
    }
}

impl Replay for SegmentReplay {
    fn fill(
        &mut self,
        chunk: &mut Chunk,
        bytes: usize,
        is_wanted: &dyn Fn(&SourceInfo) -> bool,
    ) -> Result<bool> {
        let Some(mut open) = self.open.take().map_or_else(|| self.open(), |open| Ok(Some(open)))? else {
            return Ok(false);
        };
        let mut filled = 0;
        while filled < bytes {
            let (source, mut table) = match open.unfinished.take() {
                Some(unfinished) => unfinished,
                None => match open.sources.next()? {
                    Some(mut source) if self.is_of_format(&source) && is_wanted(&source) => {
                        open.recalled.apply(&mut source);
                        (source, 0)
                    }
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
