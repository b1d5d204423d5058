//! Bytes, operations and access sizes by user, month, mount and the like.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;
use arrow_array::temporal_conversions::timestamp_us_to_datetime;
use tracemill_core::{
    Aggregator, Column, Columns, Kind, Provenance, Quantity, Result, Selection, SourceInfo, Table,
    TableBuilder,
};
use tracemill_parsers::darshan::counters::SIZE_BINS;
use tracemill_parsers::darshan::{JOBS, MODULES};

use super::bottom::{self, Bottom};
use super::named::named;
use super::records::module_of;
use super::shortfall::{incomplete_logs_column, suspect_records_column};
use super::{Filter, transfers};
use crate::groups::{self, MOST_GROUPS};
use tracemill_parsers::darshan::tables::{file, jobs};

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
    /// The executable's base name.
    Program,
}

named!(IoKey, "key", {
    Uid: "uid",
    User: "user",
    JobId: "job_id",
    Exe: "exe",
    Year: "year",
    Month: "month",
    Day: "day",
    Mount: "mount",
    FsType: "fs_type",
    Module: "module",
    Program: "program",
});

/// What [`Io`] can sort by, from the largest down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum IoOrder {
    TotalBytes,
    BytesRead,
    BytesWritten,
    Reads,
    Writes,
    Logs,
}

named!(IoOrder, "order", {
    TotalBytes: "total_bytes",
    BytesRead: "bytes_read",
    BytesWritten: "bytes_written",
    Reads: "reads",
    Writes: "writes",
    Logs: "logs",
});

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
/// Only the bottom layers count: POSIX, STDIO, DFS, DAOS where it is not below DFS, and the records of
/// formats 1 and 2. MPI-IO, HDF5 and PnetCDF repeat what POSIX saw. STDIO has no size bins.
#[derive(Clone, Debug)]
pub struct Io {
    keys: Vec<IoKey>,
    filter: Filter,
    most_groups: usize,
    order: Option<IoOrder>,
    limit: usize,
}

impl Io {
    /// Groups by `keys`, over the records whose names `filter` takes.
    pub fn new(keys: impl IntoIterator<Item = IoKey>, filter: Filter) -> Self {
        let mut seen = BTreeSet::new();
        Self {
            keys: keys.into_iter().filter(|key| seen.insert(key.name())).collect(),
            filter,
            most_groups: MOST_GROUPS,
            order: None,
            limit: usize::MAX,
        }
    }

    /// Sets the number of groups past which the result is refused. The default is five million.
    pub fn most_groups(self, most_groups: usize) -> Self {
        Self { most_groups, ..self }
    }

    /// Sorts the groups by this instead of by their keys.
    pub fn order_by(self, order: IoOrder) -> Self {
        Self { order: Some(order), ..self }
    }

    /// Keeps only the first so many groups.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    fn key(&self, job: &[Value], module: &str, mount: Option<&str>, fs_type: Option<&str>) -> Vec<Value> {
        let value = |(index, key): (usize, &IoKey)| match key {
            IoKey::Mount => text(mount),
            IoKey::FsType => text(fs_type),
            IoKey::Module => text(Some(module)),
            _ => job.get(index).cloned().unwrap_or(Value::Unknown),
        };
        self.keys.iter().enumerate().map(value).collect()
    }

    fn job_values(&self, rows: &RecordBatch) -> Result<Vec<Value>> {
        let columns = Columns::new(rows);
        let start =
            timestamp_us_to_datetime(columns.get(jobs::start_time)?.value(0)).map(|start| start.to_string());
        let date = |template: &str| text(start.as_ref().and_then(|start| start.get(..template.len())));
        let value = |key: &IoKey| {
            Ok(match key {
                IoKey::Uid | IoKey::JobId => {
                    columns.i64(key.name())?.iter().next().flatten().map_or(Value::Unknown, Value::Integer)
                }
                IoKey::User => text(columns.get(jobs::user)?.get(0)),
                IoKey::Exe => text(columns.get(jobs::exe)?.value(0).split_whitespace().next()),
                IoKey::Program => {
                    let mut provenance = Provenance::default();
                    provenance.set_executable(
                        columns.get(jobs::exe)?.value(0).split_whitespace().next().unwrap_or_default(),
                    );
                    text(provenance.program.as_deref())
                }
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
pub struct Group {
    logs: i64,
    sums: Sums,
    incomplete_logs: i64,
    suspect_records: i64,
}

impl Group {
    fn weight(&self, order: IoOrder) -> i64 {
        let [read, written, reads, writes, ..] = self.sums;
        match order {
            IoOrder::TotalBytes => read.saturating_add(written),
            IoOrder::BytesRead => read,
            IoOrder::BytesWritten => written,
            IoOrder::Reads => reads,
            IoOrder::Writes => writes,
            IoOrder::Logs => self.logs,
        }
    }

    fn add(&mut self, other: &Self) {
        self.logs += other.logs;
        transfers::add(&mut self.sums, &other.sums);
        self.incomplete_logs += other.incomplete_logs;
        self.suspect_records += other.suspect_records;
    }
}

#[derive(Debug, Default)]
pub struct Log {
    job: Vec<Value>,
    bottom: Bottom,
    groups: BTreeMap<Vec<Value>, Group>,
}

impl Aggregator for Io {
    type Part = Log;
    type Total = BTreeMap<Vec<Value>, Group>;

    fn counts_copies(&self) -> bool {
        false
    }

    fn needs(&self) -> Result<Vec<Selection>> {
        let of_layers = bottom::needs(|table| {
            [summed(table).concat(), vec!["file_name", "mount_point", "fs_type"]].concat()
        })?;
        Ok([JOBS.all()].into_iter().chain(of_layers).collect())
    }

    fn fold(&self, log: &mut Log, table: &Table, rows: &RecordBatch) -> Result<()> {
        if *table == *JOBS {
            log.job = self.job_values(rows)?;
            return Ok(());
        }
        if *table == *MODULES {
            return log.bottom.add_modules(rows);
        }
        let (columns, sums) = (Columns::new(rows), transfers::Sums::new(&summed(table), rows)?);
        let (names, mounts, types) =
            (columns.get(file::file_name)?, columns.get(file::mount_point)?, columns.get(file::fs_type)?);
        let (own, mut by_mount) = (log.bottom.own_rows(table, rows)?, BTreeMap::<_, Group>::new());
        let (is_taken, mount_of) =
            (|row: &usize| self.filter.has_name(names.get(*row)), |row| (mounts.get(row), types.get(row)));
        for row in own.sound.into_iter().filter(is_taken) {
            sums.add_row(row, &mut by_mount.entry(mount_of(row)).or_default().sums);
        }
        for row in own.suspect.into_iter().filter(is_taken) {
            by_mount.entry(mount_of(row)).or_default().suspect_records += 1;
        }
        for ((mount, fs_type), group) in by_mount {
            let module = module_of(table).map_or("legacy", |module| module.name());
            log.groups.entry(self.key(&log.job, module, mount, fs_type)).or_default().add(&group);
        }
        Ok(())
    }

    fn merge(&self, total: &mut Self::Total, _: &SourceInfo, mut log: Log) -> Result<()> {
        let module_key = self.keys.iter().position(|&key| key == IoKey::Module);
        // A layer may have lost all its records, and the loss must still show.
        for (layer, _) in bottom::layers().into_iter().filter(|(layer, _)| log.bottom.lacks_records_of(layer))
        {
            let may_lack_them =
                |key: &[Value]| module_key.is_none_or(|module| key[module] == text(Some(layer)));
            if !log.groups.keys().any(|key| may_lack_them(key)) {
                log.groups.insert(self.key(&log.job, layer, None, None), Group::default());
            }
            log.groups
                .iter_mut()
                .filter(|(key, _)| may_lack_them(key))
                .for_each(|(_, group)| group.incomplete_logs = 1);
        }
        for (key, group) in log.groups {
            total.entry(key).or_default().add(&Group { logs: 1, ..group });
        }
        groups::check(total.len(), self.most_groups)
    }

    fn finish(&self, total: Self::Total) -> Result<RecordBatch> {
        let kind = |key| if matches!(key, IoKey::Uid | IoKey::JobId) { Kind::Int64 } else { Kind::Text };
        let keys = self.keys.iter().map(|&key| {
            Column::new(key.name(), kind(key), "Part of the group's key; null if unknown.").nullable()
        });
        let sums = TRANSFERS.map(str::to_owned).into_iter().chain(bins().map(|bin| bin.to_lowercase()));
        let sums = sums.map(|name| {
            let quantity = if name.starts_with("bytes") { Quantity::Bytes } else { Quantity::Count };
            Column::new(name, Kind::Int64, "The sum over the group's records.").summable().shown_as(quantity)
        });
        let columns = keys
            .chain([Column::new("logs", Kind::Int64, "The logs with records in the group.")])
            .chain(sums)
            .chain([incomplete_logs_column(), suspect_records_column()]);
        let mut result = TableBuilder::new(&Table::summary(
            "darshan_io",
            "One row per group. Each byte is in one row, so they can be summed.",
            columns,
        ));
        let mut groups = Vec::from_iter(total);
        if let Some(order) = self.order {
            groups.sort_by_key(|(_, group)| std::cmp::Reverse(group.weight(order)));
        }
        for (key, Group { logs, sums, incomplete_logs, suspect_records }) in
            groups.into_iter().take(self.limit)
        {
            let mut row = result.row();
            for value in key {
                match value {
                    Value::Integer(value) => row.put(value),
                    Value::Text(value) => row.put(value.as_str()),
                    Value::Unknown => row.null(),
                };
            }
            for value in [logs].into_iter().chain(sums).chain([incomplete_logs, suspect_records]) {
                row.put(value);
            }
        }
        result.finish()
    }
}
