//! Each file's records, reduced over its ranks.

use std::collections::HashMap;

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Column, Error, Kind, Result, Selection, SourceInfo, Table, TableBuilder};
use tracemill_parsers::darshan::Module;
use tracemill_parsers::darshan::counters::Storage;

use super::shortfall::suspect_records_column;
use super::{Number, Records, Reduction};
use crate::groups::{self, MOST_GROUPS};

/// One row per log and record id, with the [`Reduction`] of its records in one module.
#[derive(Clone, Debug)]
pub struct Reduce {
    module: Module,
    empty: Reduction,
    result: Table,
}

impl Reduce {
    /// Refuses a module whose record is not a list of counters.
    pub fn new(module: Module) -> Result<Self> {
        if module.counters().is_empty() {
            return Err(Error::Invalid(format!("records of {} cannot be reduced", module.name())));
        }
        let is_counter = |column: &&Column| {
            module
                .counters()
                .iter()
                .any(|counter| counter.name == column.name() && counter.storage != Storage::Uuid)
        };
        let head = [
            Column::new("record_id", Kind::UInt64, "As in the module's table.").identifier(),
            Column::new("file_name", Kind::Label, "The record's name.").nullable(),
            Column::new("records", Kind::Int64, "The records that were combined.").summable(),
        ];
        let columns = head
            .into_iter()
            .chain(module.table().columns().iter().filter(is_counter).cloned())
            .chain([suspect_records_column()]);
        let result =
            Table::new("darshan_reduced", "One row per log and file. Do not sum across modules.", columns);
        Ok(Self { module, empty: Reduction::new(module), result })
    }
}

#[derive(Debug)]
struct File {
    id: u64,
    name: Option<String>,
    records: i64,
    suspect_records: i64,
    reduction: Reduction,
}

#[derive(Debug, Default)]
pub struct Part {
    /// In order of first appearance.
    files: Vec<File>,
    positions: HashMap<u64, usize>,
}

impl Aggregator for Reduce {
    type Part = Part;
    type Total = (Option<TableBuilder>, usize);

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok(vec![self.module.table().all()])
    }

    fn fold(&self, part: &mut Part, _: &Table, rows: &RecordBatch) -> Result<()> {
        let records = Records::new(self.module.counters(), rows)?;
        for row in records.rows() {
            let position = *part.positions.entry(records.id(row)).or_insert_with(|| {
                let name = records.file(row)[0].map(str::to_owned);
                part.files.push(File {
                    id: records.id(row),
                    name,
                    records: 0,
                    suspect_records: 0,
                    reduction: self.empty.clone(),
                });
                part.files.len() - 1
            });
            let file = &mut part.files[position];
            if records.is_suspect(row) {
                file.suspect_records += 1;
            } else {
                file.records += 1;
                file.reduction.add(&records, row);
            }
        }
        groups::check(part.files.len(), MOST_GROUPS)
    }

    fn merge(&self, (result, rows): &mut Self::Total, source: &SourceInfo, part: Part) -> Result<()> {
        *rows += part.files.len();
        groups::check(*rows, MOST_GROUPS)?;
        for file in part.files {
            let mut row = result.get_or_insert_with(|| TableBuilder::new(&self.result)).row();
            row.put(source.id).put(file.id).put(file.name.as_deref()).put(file.records);
            for (counter, value) in file.reduction.values() {
                match counter.storage {
                    Storage::Integer => row.put(value.map(Number::integer)),
                    Storage::Float => row.put(value.map(Number::float)),
                    Storage::Id => row.put(value.map_or(0, Number::integer).cast_unsigned()),
                    _ => continue,
                };
            }
            row.put(file.suspect_records);
        }
        Ok(())
    }

    fn finish(&self, (result, _): Self::Total) -> Result<RecordBatch> {
        result.unwrap_or_else(|| TableBuilder::new(&self.result)).finish()
    }
}
