//! The sources of a segment, read back from the engine's tables.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tracemill_core::tables::params;
use tracemill_core::{
    Columns, DIAGNOSTICS, Diagnostic, Format, PARAMS, Provenance, Result, SOURCES, SourceInfo, Table,
};

use super::choice::Choice;
use super::cursor::TableCursor;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;

/// Gives each source with its diagnostics and parameters.
pub(crate) struct StoredSources {
    sources: Option<TableCursor>,
    diagnostics: Option<TableCursor>,
    params: Option<TableCursor>,
    ready: VecDeque<SourceInfo>,
}

impl StoredSources {
    pub(crate) fn open(layout: &Layout, manifest: &Manifest, choice: Option<&Choice>) -> Result<Self> {
        let open = |table: &Table| {
            TableCursor::open_some(layout, manifest, table.name(), Some(table.schema()), choice)
        };
        Ok(Self {
            sources: open(&SOURCES)?,
            diagnostics: open(&DIAGNOSTICS)?,
            params: open(&PARAMS)?,
            ready: VecDeque::new(),
        })
    }

    pub(crate) fn next(&mut self) -> Result<Option<SourceInfo>> {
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

/// Gives `take` the rows of `sources` alone.
pub(crate) fn for_each_source(
    layout: &Layout,
    manifest: &Manifest,
    mut take: impl FnMut(SourceInfo) -> Result<()>,
) -> Result<()> {
    let Some(mut cursor) = TableCursor::open(layout, manifest, SOURCES.name(), Some(SOURCES.schema()))?
    else {
        return Ok(());
    };
    while let Some(batch) = cursor.next_batch()? {
        SourceInfo::from_batch(&batch)?.into_iter().try_for_each(&mut take)?;
    }
    Ok(())
}

/// The provenance of the sources in a segment of format version 1, which has it only in its formats' tables.
#[derive(Default)]
pub(crate) struct Recalled(HashMap<i64, Provenance>);

impl Recalled {
    pub(crate) fn of(
        layout: &Layout,
        manifest: &Manifest,
        formats: &[Arc<dyn Format>],
        is_anonymised: bool,
    ) -> Result<Self> {
        Self::from_tables(
            layout,
            manifest,
            if manifest.is_of_version_1() { formats } else { &[] },
            is_anonymised,
        )
    }

    /// For a segment of any version.
    pub(crate) fn from_tables(
        layout: &Layout,
        manifest: &Manifest,
        formats: &[Arc<dyn Format>],
        is_anonymised: bool,
    ) -> Result<Self> {
        let mut recalled = HashMap::<_, Provenance>::new();
        for format in formats {
            let Some(table) = format.provenance_table() else { continue };
            let Some(mut cursor) = TableCursor::open(layout, manifest, table.name(), Some(table.schema()))?
            else {
                continue;
            };
            while let Some(batch) = cursor.next_batch()? {
                for (row, &id) in cursor.ids().iter().enumerate() {
                    format.recall_provenance(&batch, row, recalled.entry(id).or_default())?;
                }
            }
        }
        if is_anonymised {
            // The command line was hashed whole.
            recalled.values_mut().for_each(|provenance| provenance.program = None);
        }
        Ok(Self(recalled))
    }

    pub(crate) fn apply(&self, source: &mut SourceInfo) {
        if let Some(provenance) = self.0.get(&source.id) {
            source.provenance.clone_from(provenance);
        }
    }
}

/// The ids of all a segment's sources.
pub(crate) fn source_ids(layout: &Layout, manifest: &Manifest) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    if let Some(mut cursor) = TableCursor::of_ids(layout, manifest, SOURCES.name())? {
        while cursor.next_batch()?.is_some() {
            ids.extend(cursor.ids());
        }
    }
    Ok(ids)
}
