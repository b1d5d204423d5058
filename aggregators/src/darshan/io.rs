//! Bytes, operations and access sizes by user, month, mount and the like.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;
use arrow_array::temporal_conversions::timestamp_us_to_datetime;
use arrow_array::types::TimestampMicrosecondType;
use tracemill_core::{Aggregator, Column, Columns, Kind, Result, Selection, SourceInfo, Table, TableBuilder};
use tracemill_parsers::darshan::counters::SIZE_BINS;
use tracemill_parsers::darshan::{DFS, JOBS, LEGACY, POSIX, STDIO};

use super::records::module_of;
use super::{Filter, transfers};
use crate::groups::{self, MOST_GROUPS};

const TRANSFERS: [&str; 4] = ["bytes_read", "bytes_written", "reads", "writes"];
const DIRECTIONS: [&str; 2] = ["READ", "WRITE"];

/// What [`Io`] can group by. Dates are those of the job's start, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum IoKey {
    Uid,
    User,
    JobId,
    /// The first word of the command line.
    Exe,
    Year,
    Month,
    Day,
    Mount,
    FsType,
    Module,
}

impl IoKey {
    /// Every key.
    pub const ALL: &[Self] = &[
        Self::Uid,
        Self::User,
        Self::JobId,
        Self::Exe,
        Self::Year,
        Self::Month,
        Self::Day,
        Self::Mount,
        Self::FsType,
        Self::Module,
    ];

    /// The name of its column in the result.
    pub fn name(self) -> &'static str {
        ["uid", "user", "job_id", "exe", "year", "month", "day", "mount", "fs_type", "module"][self as usize]
    }
}

/// A key's value. One key is always of one variant, or unknown.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Integer(i64),
    Text(String),
    Unknown,
}

fn text(text: Option<&str>) -> Value {
    text.map_or(Value::Unknown, |text| Value::Text(text.to_owned()))
}

/// The I/O of many logs in groups, with each byte counted once.
///
/// Only the bottom layers count: POSIX, STDIO, DFS, and the records of formats 1 and 2. MPI-IO, HDF5
/// and PnetCDF repeat what POSIX saw, and DAOS what DFS saw. STDIO has no size bins.
#[derive(Clone, Debug)]
pub struct Io {
    keys: Vec<IoKey>,
    filter: Filter,
    most_groups: usize,
}

impl Io {
    /// Groups by `keys`, over the records whose names `filter` takes.
    pub fn new(keys: impl IntoIterator<Item = IoKey>, filter: Filter) -> Self {
        let mut seen = BTreeSet::new();
        Self {
            keys: keys.into_iter().filter(|key| seen.insert(key.name())).collect(),
            filter,
            most_groups: MOST_GROUPS,
        }
    }

    /// Sets the number of groups past which the result is refused. The default is five million.
    pub fn most_groups(self, most_groups: usize) -> Self {
        Self { most_groups, ..self }
    }

    fn job_values(&self, rows: &RecordBatch) -> Result<Vec<Value>> {
        let columns = Columns::new(rows);
        let start =
            timestamp_us_to_datetime(columns.primitive::<TimestampMicrosecondType>("start_time")?.value(0))
                .map(|start| start.to_string());
        let date = |template: &str| text(start.as_ref().and_then(|start| start.get(..template.len())));
        let value = |key: &IoKey| {
            Ok(match key {
                IoKey::Uid | IoKey::JobId => {
                    columns.i64(key.name())?.iter().next().flatten().map_or(Value::Unknown, Value::Integer)
                }
                IoKey::User => text(columns.text("user")?.get(0)),
                IoKey::Exe => text(columns.text("exe")?.value(0).split_whitespace().next()),
                IoKey::Year => date("YYYY"),
                IoKey::Month => date("YYYY-MM"),
                IoKey::Day => date("YYYY-MM-DD"),
                IoKey::Mount | IoKey::FsType | IoKey::Module => Value::Unknown,
            })
        };
        self.keys.iter().map(value).collect()
    }
}

fn bins() -> impl Iterator<Item = String> {
    DIRECTIONS.into_iter().flat_map(|direction| SIZE_BINS.map(|bin| format!("SIZE_{direction}_{bin}")))
}

/// The columns behind each of the result's sums.
fn summed(table: &Table) -> Vec<Vec<&str>> {
    transfers::names(table)
        .into_iter()
        .chain(bins().map(|bin| transfers::column(table, &bin).into_iter().collect()))
        .collect()
}

type Sums = [i64; TRANSFERS.len() + DIRECTIONS.len() * SIZE_BINS.len()];

#[derive(Debug, Default)]
pub struct Log {
    job: Vec<Value>,
    groups: BTreeMap<Vec<Value>, Sums>,
}

impl Aggregator for Io {
    type Part = Log;
    /// Each group's logs and sums.
    type Total = BTreeMap<Vec<Value>, (i64, Sums)>;

    fn needs(&self) -> Result<Vec<Selection>> {
        let select = |table: &Table| {
            table.select(summed(table).concat().into_iter().chain(["file_name", "mount_point", "fs_type"]))
        };
        [Ok(JOBS.all())]
            .into_iter()
            .chain([&POSIX, &STDIO, &DFS, &LEGACY].map(|table| select(table)))
            .collect()
    }

    fn fold(&self, log: &mut Log, table: &Table, rows: &RecordBatch) -> Result<()> {
        if *table == *JOBS {
            log.job = self.job_values(rows)?;
            return Ok(());
        }
        let (columns, sums) = (Columns::new(rows), transfers::Sums::new(&summed(table), rows)?);
        let (names, mounts, types) =
            (columns.text("file_name")?, columns.text("mount_point")?, columns.text("fs_type")?);
        let mut by_mount: BTreeMap<_, Sums> = BTreeMap::new();
        for row in (0..rows.num_rows()).filter(|&row| self.filter.has_name(names.get(row))) {
            sums.add_row(row, by_mount.entry((mounts.get(row), types.get(row))).or_default());
        }
        for ((mount, fs_type), sums) in by_mount {
            let value = |(index, key): (usize, &IoKey)| match key {
                IoKey::Mount => text(mount),
                IoKey::FsType => text(fs_type),
                IoKey::Module => text(Some(module_of(table).map_or("legacy", |module| module.name()))),
                _ => log.job.get(index).cloned().unwrap_or(Value::Unknown),
            };
            transfers::add(
                log.groups.entry(self.keys.iter().enumerate().map(value).collect()).or_default(),
                &sums,
            );
        }
        Ok(())
    }

    fn merge(&self, total: &mut Self::Total, _: &SourceInfo, log: Log) -> Result<()> {
        for (key, sums) in log.groups {
            let (logs, totals) = total.entry(key).or_default();
            *logs += 1;
            transfers::add(totals, &sums);
        }
        groups::check(total.len(), self.most_groups)
    }

    fn finish(&self, total: Self::Total) -> Result<RecordBatch> {
        let kind = |key| if matches!(key, IoKey::Uid | IoKey::JobId) { Kind::Int64 } else { Kind::Text };
        let keys = self.keys.iter().map(|&key| {
            Column::new(key.name(), kind(key), "Part of the group's key; null if unknown.").nullable()
        });
        let sums = TRANSFERS.map(str::to_owned).into_iter().chain(bins().map(|bin| bin.to_lowercase()));
        let sums =
            sums.map(|name| Column::new(name, Kind::Int64, "The sum over the group's records.").summable());
        let columns =
            keys.chain([Column::new("logs", Kind::Int64, "The logs with records in the group.")]).chain(sums);
        let mut result = TableBuilder::new(&Table::summary(
            "darshan_io",
            "One row per group. Each byte is in one row, so they can be summed.",
            columns,
        ));
        for (key, (logs, sums)) in total {
            let mut row = result.row();
            for value in key {
                match value {
                    Value::Integer(value) => row.put(value),
                    Value::Text(value) => row.put(value.as_str()),
                    Value::Unknown => row.null(),
                };
            }
            for value in [logs].into_iter().chain(sums) {
                row.put(value);
            }
        }
        result.finish()
    }
}
