//! Brings a dataset that an earlier release has written up to date.
//!
//! The options change first, which shuts out that release. The schemas change last, so that a run that was killed is
//! taken up again.

use tracemill_core::{Result, Run, SourceInfo, Table};

use super::rehash::rehash;
use crate::dataset::format::anonymize::Key;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::format::options::{FORMAT_VERSION, Options};
use crate::dataset::format::partition::with_clear_dates;
use crate::dataset::format::schemas::{Fit, tables_of};
use crate::dataset::read::cursor::TableCursor;
use crate::dataset::read::sources::Recalled;
use crate::dataset::settle::Scope;
use crate::dataset::settle::recognise::{Gains, add_gains, recognise};
use crate::dataset::settle::survey::Survey;
use crate::dataset::write::rewrite::{Edits, rewrite};
use crate::dataset::write::store::Store;

/// What an upgrade has to do.
pub(crate) struct Upgrade<'a> {
    /// Those whose files may lack columns.
    tables: Vec<&'a Table>,
    changes_version: bool,
    key: Option<&'a Key>,
}

impl<'a> Upgrade<'a> {
    /// `None` if the dataset is up to date. An anonymised one keeps its format version unless there is a key.
    pub(crate) fn needed(layout: &Layout, run: &'a Run, key: Option<&'a Key>) -> Result<Option<Self>> {
        let (options, manifests) = (layout.existing_options()?, layout.segments()?.live);
        let mut tables = Vec::new();
        for table in tables_of(run).filter(|table| options.keeps(table)) {
            let has_files = || manifests.iter().any(|manifest| manifest.file(table.name()).is_some());
            match layout.fit(table)? {
                Fit::Older => tables.push(table),
                Fit::Absent if has_files() => tables.push(table),
                Fit::Absent | Fit::Same => {}
            }
        }
        let is_of_version_1 = options.format_version == 1 || manifests.iter().any(Manifest::is_of_version_1);
        let changes_version = is_of_version_1 && options.key_check.is_some() == key.is_some();
        Ok((changes_version || !tables.is_empty()).then_some(Self { tables, changes_version, key }))
    }

    /// The store must shut out every other writer. Returns the tables that have gained columns.
    pub(crate) fn run(self, store: &Store, run: &Run) -> Result<Vec<String>> {
        let layout = &store.layout;
        let (mut options, manifests) = (layout.existing_options()?, layout.sound_manifests(|_| true)?);
        if self.changes_version {
            options = Options { format_version: FORMAT_VERSION, ..options };
            store.record_options(&options)?;
            // Their members are to get hashes.
            self.key.map_or(Ok(()), |_| store.forget_archives())?;
        }
        for manifest in &manifests {
            if self.changes_version && manifest.is_of_version_1() {
                store.commit(&self.renew(store, run, &options, manifest)?)?;
            } else if self.lacks_columns(layout, manifest)? {
                store.commit(&rewrite(layout, run, &[(manifest, &Edits::default())])?)?;
            }
        }
        recognise(store, run, &Survey::complete(store, run, Vec::new(), Scope::All)?)?;
        layout.table_names(&[])?.iter().try_for_each(|table| {
            let is_known = tables_of(run).any(|known| known.name() == table);
            if is_known { store.drop_stand_ins(table) } else { Ok(()) }
        })?;
        store.renew_stand_ins(run)?;
        self.tables.iter().try_for_each(|table| store.record_schema(table))?;
        Ok(self.tables.iter().map(|table| table.name().to_owned()).collect())
    }

    fn lacks_columns(&self, layout: &Layout, manifest: &Manifest) -> Result<bool> {
        for table in &self.tables {
            let cursor = TableCursor::open(layout, manifest, table.name(), None)?;
            if cursor.is_some_and(|cursor| {
                !cursor.column_names().eq(table.columns().iter().map(|column| column.name()))
            }) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Stages a segment of format version 1 anew.
    fn renew(&self, store: &Store, run: &Run, options: &Options, old: &Manifest) -> Result<Manifest> {
        let key = self.key.map(|key| key.clone().with_public_mounts(&options.public_mounts));
        let recalled = Recalled::of(&store.layout, old, run.shared_formats(), key.is_some())?;
        let gains = if key.is_some() { Gains::new() } else { rehash(store, run, old, options.identity())? };
        let amend = |source: &mut SourceInfo| {
            recalled.apply(source);
            add_gains(&gains, source);
        };
        let edits = Edits { amend: Some(&amend), hide_mounts: key.as_ref(), ..Edits::default() };
        let new = rewrite(&store.layout, run, &[(old, &edits)])?;
        let partition =
            key.map_or_else(|| new.partition.clone(), |key| with_clear_dates(&new.partition, &key));
        Ok(Manifest { version: FORMAT_VERSION, partition, ..new })
    }
}

/// The store must shut out every other writer. Returns the tables that have gained columns.
pub(crate) fn upgrade(store: &Store, run: &Run, key: Option<&Key>) -> Result<Vec<String>> {
    Upgrade::needed(&store.layout, run, key)?.map_or(Ok(Vec::new()), |upgrade| upgrade.run(store, run))
}
