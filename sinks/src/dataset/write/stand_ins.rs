//! The files that keep a table without rows open to queries.

use arrow_array::RecordBatch;
use tracemill_core::{Result, Run, Table};

use super::store::Store;
use crate::dataset::format::layout::STAND_IN;
use crate::dataset::format::partition;
use crate::dataset::format::schemas::{Fit, tables_of};
use crate::{Printer, Style};

impl Store {
    /// Readers want every file of a table at one depth, so the stand-in goes into some partition.
    pub(crate) fn keep_queryable(&self, table: &Table, partition: &[String]) -> Result<()> {
        if self.layout.parquet_files(table.name()).next().is_some() {
            return Ok(());
        }
        let mut parquet = Vec::new();
        Printer::print(&RecordBatch::new_empty(table.schema()), Style::Parquet, &mut parquet)?;
        self.write_file(&self.layout.table_folder(table.name(), partition).join(STAND_IN), &parquet)
    }

    pub(crate) fn drop_stand_ins(&self, table: &str) -> Result<()> {
        let stand_ins: Vec<_> =
            self.layout.parquet_files(table).filter(|path| path.ends_with(STAND_IN)).collect();
        stand_ins.iter().try_for_each(|path| self.remove_placed(table, path))
    }

    /// After segments were rewritten: gives each empty table a stand-in, and leaves none in a partition that is gone.
    pub(crate) fn renew_stand_ins(&self, run: &Run) -> Result<()> {
        let mut manifests = self.layout.segments()?.live;
        manifests.retain(|manifest| !manifest.files.is_empty());
        let names = self.layout.existing_options()?.partition_by;
        let partition = manifests
            .first()
            .map_or_else(|| partition::without_values(&names), |first| first.partition.clone());
        for table in tables_of(run) {
            if self.layout.fit(table)? == Fit::Absent
                || manifests.iter().any(|manifest| manifest.file(table.name()).is_some())
            {
                continue;
            }
            let is_there = |partition: &[String]| {
                self.layout.table_folder(table.name(), partition).join(STAND_IN).exists()
            };
            if !is_there(&partition) {
                self.drop_stand_ins(table.name())?;
                self.keep_queryable(table, &partition)?;
            }
        }
        Ok(())
    }
}
