//! A row per module and file, with the columns of PyDarshan's `file_stats`.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Quantity, Result, Selection, SourceInfo, Table, result_table};
use tracemill_parsers::darshan::{self, Module};

use super::named::named;
use super::performance::rate;
use super::records::{Activity, Records, module_of};
use super::shortfall::Incomplete;
use super::{Filter, transfers};
use crate::groups::{self, MOST_GROUPS};

const SHARED: i32 = -1;
const MODULES: [Module; 4] = [Module::Posix, Module::MpiIo, Module::Stdio, Module::Dfs];

result_table! {
    /// One row per module and file, over all logs. Layers repeat each other's I/O, so do not sum across
    /// modules.
    static RESULT in result = "darshan_file_stats" {
        /// The record's name, or its id if it has none.
        file: Text;
        /// Darshan's name for the module.
        module: Label;
        /// `total_bytes` over `time_by_slowest`, in bytes per second.
        perf_by_slowest: Float64, shown_as(Quantity::BytesPerSecond);
        /// The slowest rank's seconds of I/O, added over the logs.
        time_by_slowest: Float64, shown_as(Quantity::Seconds);
        /// Bytes read and written.
        total_bytes: Int64, summable, shown_as(Quantity::Bytes);
        /// Bytes read.
        bytes_read: Int64, summable, shown_as(Quantity::Bytes);
        /// Bytes written.
        bytes_written: Int64, summable, shown_as(Quantity::Bytes);
        /// Read calls.
        reads: Int64, summable, shown_as(Quantity::Count);
        /// Write calls.
        writes: Int64, summable, shown_as(Quantity::Count);
        /// The logs that have it.
        total_jobs: Int64;
        /// The ranks that accessed it, added over those logs.
        ranks: Int64;
        /// The logs that Darshan left records out of. With any, the sums are too low.
        incomplete_logs: Int64;
        /// The records that are left out for their negative bytes or times. With any, the sums are too low.
        suspect_records: Int64, summable;
    }
}

/// What [`Files`] sorts by, from the largest down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum FileOrder {
    #[default]
    TotalBytes,
    PerfBySlowest,
    TimeBySlowest,
    BytesRead,
    BytesWritten,
    Reads,
    Writes,
    TotalJobs,
    Ranks,
}

named!(FileOrder, "order", {
    TotalBytes: "total_bytes",
    PerfBySlowest: "perf_by_slowest",
    TimeBySlowest: "time_by_slowest",
    BytesRead: "bytes_read",
    BytesWritten: "bytes_written",
    Reads: "reads",
    Writes: "writes",
    TotalJobs: "total_jobs",
    Ranks: "ranks",
});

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
struct InLog {
    name: String,
    transfers: [i64; 4],
    /// By rank. A shared record has the time of its slowest.
    seconds: HashMap<i32, f64>,
    suspect_records: i64,
}

#[derive(Debug, Default)]
pub struct Log {
    incomplete: Incomplete,
    /// Ordered, so that ids which share a name add up alike in every run.
    files: BTreeMap<(Module, u64), InLog>,
}

#[derive(Debug, Default)]
pub struct File {
    /// Bytes read and written, and reads and writes.
    transfers: [i64; 4],
    logs: i64,
    ranks: i64,
    seconds: f64,
    incomplete_logs: i64,
    suspect_records: i64,
}

impl File {
    fn bytes(&self) -> i64 {
        self.transfers[0].saturating_add(self.transfers[1])
    }

    fn rate(&self) -> f64 {
        rate(self.bytes(), self.seconds)
    }

    fn compare(&self, other: &Self, order: FileOrder) -> Ordering {
        let transfers = |index: usize| self.transfers[index].cmp(&other.transfers[index]);
        match order {
            FileOrder::TotalBytes => self.bytes().cmp(&other.bytes()),
            FileOrder::PerfBySlowest => self.rate().total_cmp(&other.rate()),
            FileOrder::TimeBySlowest => self.seconds.total_cmp(&other.seconds),
            FileOrder::BytesRead => transfers(0),
            FileOrder::BytesWritten => transfers(1),
            FileOrder::Reads => transfers(2),
            FileOrder::Writes => transfers(3),
            FileOrder::TotalJobs => self.logs.cmp(&other.logs),
            FileOrder::Ranks => self.ranks.cmp(&other.ranks),
        }
    }
}

impl Aggregator for Files {
    type Part = Log;
    type Total = HashMap<(String, Module), File>;

    fn counts_copies(&self) -> bool {
        false
    }

    fn needs(&self) -> Result<Vec<Selection>> {
        let modules = self.filter.among(&MODULES)?.into_iter().map(|module| module.table().all());
        Ok(modules.chain([Incomplete::needs()?]).collect())
    }

    fn fold(&self, log: &mut Log, table: &Table, rows: &RecordBatch) -> Result<()> {
        if *table == *darshan::MODULES {
            return log.incomplete.add(rows);
        }
        let Some(module) = module_of(table) else { return Ok(()) };
        let records = Records::new(module.counters(), rows)?;
        let sums = transfers::Sums::new(&transfers::names(table), rows)?;
        let activity = Activity::new(module, false);
        for row in records.rows() {
            let (id, rank, [name, ..]) = (records.id(row), records.rank(row), records.file(row));
            if !self.filter.has_name(name) {
                continue;
            }
            let name = || name.filter(|name| !name.is_empty()).map_or_else(|| id.to_string(), str::to_owned);
            let file =
                log.files.entry((module, id)).or_insert_with(|| InLog { name: name(), ..InLog::default() });
            if records.is_suspect(row) {
                file.suspect_records += 1;
                continue;
            }
            sums.add_row(row, &mut file.transfers);
            *file.seconds.entry(rank).or_default() += match rank {
                SHARED => activity.slowest_rank_time(&records, row),
                _ => activity.times(&records, row).iter().sum(),
            };
        }
        groups::check(log.files.len(), self.most_groups)
    }

    fn merge(&self, total: &mut Self::Total, source: &SourceInfo, log: Log) -> Result<()> {
        for ((module, _), InLog { name, transfers, mut seconds, suspect_records }) in log.files {
            let (file, shared) = (total.entry((name, module)).or_default(), seconds.remove(&SHARED));
            transfers::add(&mut file.transfers, &transfers);
            file.logs += 1;
            file.incomplete_logs += i64::from(log.incomplete.has(module.name()));
            file.suspect_records += suspect_records;
            file.ranks =
                file.ranks.saturating_add(shared.and(source.ranks).unwrap_or(seconds.len() as u64) as i64);
            file.seconds += seconds.into_values().fold(0.0, f64::max) + shared.unwrap_or(0.0);
        }
        groups::check(total.len(), self.most_groups)
    }

    fn finish(&self, total: Self::Total) -> Result<RecordBatch> {
        let mut rows = Vec::from_iter(total);
        rows.sort_unstable_by(|(a_key, a), (b_key, b)| {
            b.compare(a, self.order).then_with(|| a_key.cmp(b_key))
        });
        let mut table = result::builder();
        for ((name, module), file) in rows.into_iter().take(self.limit) {
            let [bytes_read, bytes_written, reads, writes] = file.transfers;
            let row = result::Values {
                file: name.as_str(),
                module: module.name(),
                perf_by_slowest: file.rate(),
                time_by_slowest: file.seconds,
                total_bytes: file.bytes(),
                bytes_read,
                bytes_written,
                reads,
                writes,
                total_jobs: file.logs,
                ranks: file.ranks,
                incomplete_logs: file.incomplete_logs,
                suspect_records: file.suspect_records,
            };
            result::row(&mut table, row);
        }
        table.finish()
    }
}
