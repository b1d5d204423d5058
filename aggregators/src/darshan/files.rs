//! A row per module and file, with the columns of PyDarshan's `file_stats`.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Column, Columns, Kind, Result, Selection, SourceInfo, Table, TableBuilder};
use tracemill_parsers::darshan::Module;

use super::records::module_of;
use super::{Filter, transfers};
use crate::groups::{self, MOST_GROUPS};

const MODULES: [Module; 4] = [Module::Posix, Module::MpiIo, Module::Stdio, Module::Dfs];

static RESULT: LazyLock<Table> = LazyLock::new(|| {
    let count = |name, description| Column::new(name, Kind::Int64, description).summable();
    Table::summary(
        "darshan_file_stats",
        "One row per module and file, over all logs. Layers repeat each other's I/O, so do not sum across modules.",
        [
            Column::new("file", Kind::Text, "The record's name, or its id if it has none."),
            Column::new("module", Kind::Label, "Darshan's name for the module."),
            count("bytes_read", "Bytes read."),
            count("bytes_written", "Bytes written."),
            count("reads", "Read calls."),
            count("writes", "Write calls."),
            Column::new("total_jobs", Kind::Int64, "The logs that have it."),
            Column::new("ranks", Kind::Int64, "The ranks that accessed it, added over those logs."),
        ],
    )
});

/// What [`Files`] sorts by, from the largest down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum FileOrder {
    #[default]
    TotalBytes,
    BytesRead,
    BytesWritten,
    Reads,
    Writes,
    TotalJobs,
    Ranks,
}

/// Each file's bytes, operations, logs and ranks, for POSIX, MPI-IO, STDIO and DFS in one pass.
#[derive(Clone, Debug)]
pub struct Files {
    filter: Filter,
    order: FileOrder,
    limit: usize,
    most_groups: usize,
}

impl Files {
    /// The `limit` largest rows by `order`, over the records that `filter` takes.
    pub fn new(filter: Filter, order: FileOrder, limit: Option<usize>) -> Self {
        Self { filter, order, limit: limit.unwrap_or(usize::MAX), most_groups: MOST_GROUPS }
    }

    /// Sets the number of files past which the result is refused. The default is five million.
    pub fn most_groups(self, most_groups: usize) -> Self {
        Self { most_groups, ..self }
    }
}

#[derive(Debug, Default)]
pub struct InLog {
    name: String,
    transfers: [i64; 4],
    ranks: HashSet<i32>,
}

impl Aggregator for Files {
    type Part = HashMap<(Module, u64), InLog>;
    /// The result's numbers, by name and module.
    type Total = HashMap<(String, Module), [i64; 6]>;

    fn needs(&self) -> Result<Vec<Selection>> {
        let select = |table: &Table| {
            table.select(transfers::names(table).concat().into_iter().chain([
                "record_id",
                "rank",
                "file_name",
            ]))
        };
        self.filter.among(&MODULES)?.into_iter().map(|module| select(module.table())).collect()
    }

    fn fold(&self, part: &mut Self::Part, table: &Table, rows: &RecordBatch) -> Result<()> {
        let Some(module) = module_of(table) else { return Ok(()) };
        let (columns, sums) = (Columns::new(rows), transfers::Sums::new(&transfers::names(table), rows)?);
        let (ids, ranks, names) =
            (columns.u64("record_id")?, columns.i32("rank")?, columns.text("file_name")?);
        for row in (0..rows.num_rows()).filter(|&row| self.filter.has_name(names.get(row))) {
            let name = || {
                names
                    .get(row)
                    .filter(|name| !name.is_empty())
                    .map_or_else(|| ids.value(row).to_string(), str::to_owned)
            };
            let file = part
                .entry((module, ids.value(row)))
                .or_insert_with(|| InLog { name: name(), ..InLog::default() });
            sums.add_row(row, &mut file.transfers);
            file.ranks.insert(ranks.value(row));
        }
        groups::check(part.len(), self.most_groups)
    }

    fn merge(&self, total: &mut Self::Total, source: &SourceInfo, part: Self::Part) -> Result<()> {
        for ((module, _), InLog { name, transfers: [read, written, reads, writes], ranks }) in part {
            let ranks = source.ranks.filter(|_| ranks.contains(&-1)).unwrap_or(ranks.len() as u64);
            transfers::add(
                total.entry((name, module)).or_default(),
                &[read, written, reads, writes, 1, ranks as i64],
            );
        }
        groups::check(total.len(), self.most_groups)
    }

    fn finish(&self, total: Self::Total) -> Result<RecordBatch> {
        let size = |&[read, written, reads, writes, jobs, ranks]: &[i64; 6]| match self.order {
            FileOrder::TotalBytes => read.saturating_add(written),
            FileOrder::BytesRead => read,
            FileOrder::BytesWritten => written,
            FileOrder::Reads => reads,
            FileOrder::Writes => writes,
            FileOrder::TotalJobs => jobs,
            FileOrder::Ranks => ranks,
        };
        let mut rows: Vec<_> =
            total.into_iter().map(|(key, numbers)| (Reverse(size(&numbers)), key, numbers)).collect();
        rows.sort_unstable();
        let mut result = TableBuilder::new(&RESULT);
        for (_, (name, module), [read, written, reads, writes, jobs, ranks]) in
            rows.into_iter().take(self.limit)
        {
            result
                .row()
                .put(name.as_str())
                .put(module.name())
                .put(read)
                .put(written)
                .put(reads)
                .put(writes)
                .put(jobs)
                .put(ranks);
        }
        result.finish()
    }
}
