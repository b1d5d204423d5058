//! A row per log and module, with the columns of PyDarshan's `job_stats`.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use tracemill_core::{
    Aggregator, Catalog, Columns, Quantity, Report, Result, Scan, Selection, SourceInfo, Table, result_table,
};
use tracemill_parsers::darshan::{JOBS, MODULES, Module};

use super::named::named;
use super::performance::rate;
use super::records::{TOTALLED, module_of};
use super::shortfall::Incomplete;
use super::{Filter, Performance, Records};
use crate::groups::{self, MOST_GROUPS};
use tracemill_parsers::darshan::tables::jobs;

result_table! {
    /// One row per log and module. Layers repeat each other's I/O, so do not sum across modules.
    static RESULT in result = "darshan_job_stats" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// The log's file name.
        log_file: Text;
        /// Darshan's name for the module.
        module: Label;
        /// As in `darshan_jobs`.
        exe: Text, nullable;
        /// As in `darshan_jobs`.
        job_id: Int64, nullable;
        /// As in `darshan_jobs`.
        uid: Int64, nullable;
        /// As in `darshan_jobs`.
        nprocs: Int64, nullable;
        /// As in `darshan_jobs`.
        start_time: Timestamp, nullable;
        /// As in `darshan_jobs`.
        end_time: Timestamp, nullable;
        /// The job's seconds.
        run_time: Float64, nullable, shown_as(Quantity::Seconds);
        /// `total_bytes` over `time_by_slowest`, in bytes per second.
        perf_by_slowest: Float64, shown_as(Quantity::BytesPerSecond);
        /// The slowest rank's seconds on its own files, plus the slowest's on each shared file.
        time_by_slowest: Float64, shown_as(Quantity::Seconds);
        /// Bytes read and written.
        total_bytes: Int64, summable, shown_as(Quantity::Bytes);
        /// Distinct files.
        total_files: Int64, shown_as(Quantity::Count);
        /// Darshan left records out.
        partial_flag: Boolean;
        /// The records that are left out for their negative bytes or times. With any, the sums are too low.
        suspect_records: Int64, summable;
    }
}

/// What [`Jobs`] sorts by, from the largest down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum JobOrder {
    #[default]
    TotalBytes,
    TotalFiles,
    PerfBySlowest,
    TimeBySlowest,
}

named!(JobOrder, "order", {
    TotalBytes: "total_bytes",
    TotalFiles: "total_files",
    PerfBySlowest: "perf_by_slowest",
    TimeBySlowest: "time_by_slowest",
});

/// Each log's bytes, files, I/O time and rate, for POSIX, MPI-IO, STDIO, DFS and DAOS in one pass.
#[derive(Clone, Debug)]
pub struct Jobs {
    filter: Filter,
    order: JobOrder,
    limit: usize,
    most_groups: usize,
}

impl Jobs {
    /// The `limit` largest rows by `order`, over the records that `filter` takes.
    pub fn new(filter: Filter, order: JobOrder, limit: Option<usize>) -> Self {
        Self { filter, order, limit: limit.unwrap_or(usize::MAX), most_groups: MOST_GROUPS }
    }

    /// Sets the number of rows past which the result is refused. The default is five million.
    pub fn most_groups(self, most_groups: usize) -> Self {
        Self { most_groups, ..self }
    }

    /// Runs the scan, and gives `take` the result in small batches, at least one. Since it is sorted, about 400
    /// bytes of each log are held until the end, unless there is a limit.
    pub fn stream<C: Catalog>(
        self,
        scan: Scan<C>,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<Report> {
        const ROWS_PER_BATCH: usize = 8192;
        let (mut rows, report) = scan.total(self.clone())?;
        self.keep_largest(&mut rows);
        if rows.is_empty() {
            take(table_of(&[])?)?;
        }
        rows.chunks(ROWS_PER_BATCH).try_for_each(|rows| take(table_of(rows)?)).map(|()| report)
    }

    /// Ties keep the order of the scan.
    fn keep_largest(&self, rows: &mut Vec<Row>) {
        let key = |row: &Row| match self.order {
            JobOrder::TotalBytes => row.bytes as f64,
            JobOrder::TotalFiles => row.files as f64,
            JobOrder::PerfBySlowest => row.rate(),
            JobOrder::TimeBySlowest => row.time,
        };
        rows.sort_by(|a, b| key(b).total_cmp(&key(a)));
        rows.truncate(self.limit);
    }
}

#[derive(Clone, Debug, Default)]
struct Job {
    source_id: i64,
    log_file: String,
    exe: Option<String>,
    id: Option<i64>,
    uid: Option<i64>,
    nprocs: Option<i64>,
    start_time: Option<i64>,
    end_time: Option<i64>,
    run_time: Option<f64>,
}

#[derive(Debug, Default)]
pub struct Log {
    job: Job,
    incomplete: Incomplete,
    /// Each with its suspect records.
    modules: BTreeMap<Module, (Performance, i64)>,
}

#[derive(Debug)]
pub struct Row {
    module: Module,
    job: Arc<Job>,
    time: f64,
    bytes: i64,
    files: i64,
    is_incomplete: bool,
    suspect_records: i64,
}

impl Row {
    fn rate(&self) -> f64 {
        rate(self.bytes, self.time)
    }
}

impl Aggregator for Jobs {
    type Part = Log;
    type Total = Vec<Row>;

    fn needs(&self) -> Result<Vec<Selection>> {
        let modules = self.filter.among(&TOTALLED)?.into_iter().map(|module| module.table().all());
        Ok([JOBS.all(), Incomplete::needs()?].into_iter().chain(modules).collect())
    }

    fn fold(&self, log: &mut Log, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        if let Some(module) = module_of(table) {
            let records = Records::new(module.counters(), rows)?;
            for row in records.rows().filter(|&row| self.filter.has_name(records.file(row)[0])) {
                let (performance, suspect_records) =
                    log.modules.entry(module).or_insert_with(|| (Performance::new(module), 0));
                if records.is_suspect(row) { *suspect_records += 1 } else { performance.add(&records, row) }
            }
        } else if *table == *MODULES {
            log.incomplete.add(rows)?;
        } else {
            log.job = Job {
                exe: columns.at(jobs::exe, 0)?.map(str::to_owned),
                id: columns.at(jobs::job_id, 0)?,
                uid: columns.at(jobs::uid, 0)?,
                nprocs: columns.at(jobs::nprocs, 0)?,
                start_time: columns.at(jobs::start_time, 0)?,
                end_time: columns.at(jobs::end_time, 0)?,
                run_time: columns.at(jobs::run_time_s, 0)?,
                ..Job::default()
            };
        }
        Ok(())
    }

    fn merge(&self, rows: &mut Vec<Row>, source: &SourceInfo, log: Log) -> Result<()> {
        let log_file = source.location().rsplit('/').next().unwrap_or_default().to_owned();
        let job = Arc::new(Job { source_id: source.id, log_file, ..log.job });
        for (module, (performance, suspect_records)) in log.modules {
            let [(_, total), ..] = performance.classes();
            rows.push(Row {
                module,
                job: job.clone(),
                time: performance.time_by_slowest(),
                bytes: total.bytes,
                files: total.files,
                is_incomplete: log.incomplete.has(module.name()),
                suspect_records,
            });
        }
        if rows.len() / 2 > self.limit {
            self.keep_largest(rows);
        }
        groups::check(rows.len().min(self.limit), self.most_groups)
    }

    fn finish(&self, mut rows: Vec<Row>) -> Result<RecordBatch> {
        self.keep_largest(&mut rows);
        table_of(&rows)
    }
}

fn table_of(rows: &[Row]) -> Result<RecordBatch> {
    let mut table = result::builder();
    for row @ Row { job, .. } in rows {
        let values = result::Values {
            source_id: job.source_id,
            log_file: job.log_file.as_str(),
            module: row.module.name(),
            exe: job.exe.as_deref(),
            job_id: job.id,
            uid: job.uid,
            nprocs: job.nprocs,
            start_time: job.start_time,
            end_time: job.end_time,
            run_time: job.run_time,
            perf_by_slowest: row.rate(),
            time_by_slowest: row.time,
            total_bytes: row.bytes,
            total_files: row.files,
            partial_flag: row.is_incomplete,
            suspect_records: row.suspect_records,
        };
        result::row(&mut table, values);
    }
    table.finish()
}
