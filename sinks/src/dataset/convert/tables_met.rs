//! The tables that a dataset must let its users query: those of every format that it has met.

use std::collections::{BTreeMap, BTreeSet};

use tracemill_core::{Result, Run, SourceInfo, Table};

use crate::dataset::format::layout::Layout;
use crate::dataset::format::options::Options;
use crate::dataset::format::schemas::{Fit, tables_of};
use crate::dataset::write::store::Store;

pub(super) struct TablesMet {
    /// Each with whether its schema is recorded.
    tables: BTreeMap<String, (Table, bool)>,
    formats: BTreeSet<String>,
}

impl TablesMet {
    /// Those of earlier runs.
    pub(super) fn load(layout: &Layout, options: &Options, run: &Run) -> Result<Self> {
        let mut tables = BTreeMap::new();
        for table in tables_of(run).filter(|table| options.keeps(table)) {
            let is_recorded = layout.fit(table)? != Fit::Absent;
            if is_recorded || Table::of_engine().contains(&table) {
                tables.insert(table.name().to_owned(), (table.clone(), is_recorded));
            }
        }
        Ok(Self { tables, formats: BTreeSet::new() })
    }

    pub(super) fn meet(&mut self, source: &SourceInfo, options: &Options, run: &Run) {
        let Some(name) = source.format.as_ref().filter(|format| !self.formats.contains(*format)) else {
            return;
        };
        self.formats.insert(name.clone());
        let tables = run.formats().filter(|format| format.name() == name).flat_map(|format| format.tables());
        for table in tables.filter(|table| options.keeps(table)) {
            self.tables.entry(table.name().to_owned()).or_insert((table.clone(), false));
        }
    }

    pub(super) fn record_schemas(&mut self, store: &Store) -> Result<()> {
        for (table, is_recorded) in self.tables.values_mut().filter(|(_, is_recorded)| !is_recorded) {
            store.record_schema(table)?;
            *is_recorded = true;
        }
        Ok(())
    }

    pub(super) fn keep_queryable(&mut self, store: &Store, partition: &[String]) -> Result<()> {
        self.record_schemas(store)?;
        self.tables.values().try_for_each(|(table, _)| store.keep_queryable(table, partition))
    }
}
