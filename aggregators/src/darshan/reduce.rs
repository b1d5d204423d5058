//! Each file's records, reduced over its ranks.

use std::collections::HashMap;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use tracemill_core::{
    Aggregator, Catalog, Column, Columns, Error, Fold, Kind, Report, Result, Scan, Selection, SourceInfo,
    Table, TableBuilder,
};
use tracemill_parsers::darshan::Module;
use tracemill_parsers::darshan::counters::Storage;

use super::overflow::Overflow;
use super::shortfall::suspect_records_column;
use super::{Number, Records, Reduction};
use crate::groups::{self, MOST_GROUPS};
use tracemill_parsers::darshan::tables::base;

/// The files of one log that are reduced at a time. The records of further ones wait on disk.
const FILES_AT_ONCE: usize = 8192;
const BYTES_PER_COUNTER: usize = 32;
const BATCH_BYTES: usize = 4 << 20;

/// One row per log and record id, with the [`Reduction`] of its records in one module.
#[derive(Clone, Debug)]
pub struct Reduce {
    module: Module,
    empty: Reduction,
    result: Table,
    temp_dir: PathBuf,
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
        Ok(Self { module, empty: Reduction::new(module), result, temp_dir: std::env::temp_dir() })
    }

    /// Sets where the records of a log with very many files wait. The default is the system's temporary folder.
    pub fn temp_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { temp_dir: folder.into(), ..self }
    }

    /// Runs the scan, and gives `take` the result in small batches, at least one.
    pub fn stream<C: Catalog>(
        self,
        scan: Scan<C>,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<Report> {
        let mut rows = TableBuilder::new(&self.result);
        let report = scan.for_each(EachLog(self.clone()), |source, log| {
            self.each_file(log, |file| {
                file.append_to(&mut rows, source.id);
                if rows.bytes() < BATCH_BYTES {
                    return Ok(());
                }
                take(std::mem::replace(&mut rows, TableBuilder::new(&self.result)).finish()?)
            })
        })?;
        take(rows.finish()?).map(|()| report)
    }

    /// Adds the records of the files numbered from `first` on, as far as they fit `files`.
    fn add(
        &self,
        files: &mut Vec<File>,
        first: usize,
        numbers: &HashMap<u64, u32>,
        rows: &RecordBatch,
    ) -> Result<()> {
        let records = Records::new(self.module.counters(), rows)?;
        for row in records.rows() {
            let id = records.id(row);
            let position = (numbers[&id] as usize).wrapping_sub(first);
            if position >= FILES_AT_ONCE {
                continue;
            }
            if position == files.len() {
                let name = records.file(row)[0].map(str::to_owned);
                files.push(File { id, name, records: 0, suspect_records: 0, reduction: self.empty.clone() });
            }
            let file = &mut files[position];
            if records.is_suspect(row) {
                file.suspect_records += 1;
            } else {
                file.records += 1;
                file.reduction.add(&records, row);
            }
        }
        Ok(())
    }

    fn each_file(
        &self,
        Log { numbers, mut files, overflow }: Log,
        mut take: impl FnMut(File) -> Result<()>,
    ) -> Result<()> {
        files.drain(..).try_for_each(&mut take)?;
        let Some(mut overflow) = overflow else { return Ok(()) };
        for turn in 1..numbers.len().div_ceil(FILES_AT_ONCE) {
            overflow.replay(turn, |rows| self.add(&mut files, turn * FILES_AT_ONCE, &numbers, rows))?;
            files.drain(..).try_for_each(&mut take)?;
        }
        Ok(())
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

impl File {
    fn append_to(self, rows: &mut TableBuilder, source_id: i64) {
        let mut row = rows.row();
        row.put(source_id).put(self.id).put(self.name.as_deref()).put(self.records);
        for (counter, value) in self.reduction.values() {
            match counter.storage {
                Storage::Integer => row.put(value.map(Number::integer)),
                Storage::Float => row.put(value.map(Number::float)),
                Storage::Id => row.put(value.map_or(0, Number::integer).cast_unsigned()),
                _ => continue,
            };
        }
        row.put(self.suspect_records);
    }
}

#[derive(Debug, Default)]
pub struct Log {
    /// Each record id's place in the order of first appearance.
    numbers: HashMap<u64, u32>,
    /// The first so many files.
    files: Vec<File>,
    overflow: Option<Overflow>,
}

impl Aggregator for Reduce {
    type Part = Log;
    type Total = (Option<TableBuilder>, usize);

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok(vec![self.module.table().all()])
    }

    fn fold(&self, log: &mut Log, _: &Table, rows: &RecordBatch) -> Result<()> {
        let mut turns = Vec::new();
        for &id in Columns::new(rows).get(base::record_id)?.values() {
            let next = log.numbers.len() as u32;
            turns.push(*log.numbers.entry(id).or_insert(next) as usize / FILES_AT_ONCE);
        }
        if turns.iter().any(|&turn| turn > 0) {
            let overflow = match &mut log.overflow {
                Some(overflow) => overflow,
                none => none.insert(Overflow::new(&self.temp_dir)?),
            };
            overflow.put(rows, &turns)?;
        }
        self.add(&mut log.files, 0, &log.numbers, rows)
    }

    fn merge(&self, (result, count): &mut Self::Total, source: &SourceInfo, log: Log) -> Result<()> {
        *count += log.numbers.len();
        groups::check(*count, MOST_GROUPS)?;
        let rows = result.get_or_insert_with(|| TableBuilder::new(&self.result));
        self.each_file(log, |file| {
            file.append_to(rows, source.id);
            Ok(())
        })
    }

    fn finish(&self, (result, _): Self::Total) -> Result<RecordBatch> {
        result.unwrap_or_else(|| TableBuilder::new(&self.result)).finish()
    }
}

/// Tells the scan what a log's files weigh while they wait to be printed.
struct EachLog(Reduce);

impl Fold for EachLog {
    type Part = Log;
    type Output = Log;

    fn needs(&self) -> Result<Vec<Selection>> {
        self.0.needs()
    }

    fn fold(&self, log: &mut Log, table: &Table, rows: &RecordBatch) -> Result<()> {
        self.0.fold(log, table, rows)
    }

    fn end(&self, log: Log, _: &SourceInfo) -> Result<Log> {
        Ok(log)
    }

    fn memory(&self, log: &Log) -> usize {
        log.files.len() * self.0.module.counters().len() * BYTES_PER_COUNTER
            + log.numbers.capacity() * size_of::<(u64, u32)>()
    }
}
