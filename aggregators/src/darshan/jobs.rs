//! A row per log and module, with the columns of PyDarshan's `job_stats`.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use arrow_array::RecordBatch;
use arrow_array::types::TimestampMicrosecondType;
use tracemill_core::{
    Aggregator, Catalog, Column, Columns, Kind, Report, Result, Scan, Selection, SourceInfo, Table,
    TableBuilder,
};
use tracemill_parsers::darshan::{JOBS, MODULES, Module};

use super::performance::rate;
use super::records::{TOTALLED, module_of};
use super::shortfall::{Incomplete, suspect_records_column};
use super::{Filter, Performance, Records};
use crate::groups::{self, MOST_GROUPS};
use tracemill_parsers::darshan::tables::jobs;

static RESULT: LazyLock<Table> = LazyLock::new(|| {
    let of_job = |name, kind| Column::new(name, kind, "As in `darshan_jobs`.").nullable();
    Table::new(
        "darshan_job_stats",
        "One row per log and module. Layers repeat each other's I/O, so do not sum across modules.",
        [
            Column::new("log_file", Kind::Text, "The log's file name."),
            Column::new("module", Kind::Label, "Darshan's name for the module."),
            of_job("exe", Kind::Text),
            of_job("job_id", Kind::Int64),
            of_job("uid", Kind::Int64),
            of_job("nprocs", Kind::Int64),
            of_job("start_time", Kind::Timestamp),
            of_job("end_time", Kind::Timestamp),
            Column::new("run_time", Kind::Float64, "The job's seconds.").nullable(),
            Column::new(
                "perf_by_slowest",
                Kind::Float64,
                "`total_bytes` over `time_by_slowest`, in bytes per second.",
            ),
            Column::new(
                "time_by_slowest",
                Kind::Float64,
                "The slowest rank's seconds on its own files, plus the slowest's on each shared file.",
            ),
            Column::new("total_bytes", Kind::Int64, "Bytes read and written.").summable(),
            Column::new("total_files", Kind::Int64, "Distinct files."),
            Column::new("partial_flag", Kind::Boolean, "Darshan left records out."),
            suspect_records_column(),
        ],
    )
});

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
    /// The job id, uid, processes, start and end.
    numbers: [Option<i64>; 5],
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
            let integer = |name| columns.i64(name).map(|values| values.iter().next().flatten());
            let moment = |name| {
                columns
                    .primitive::<TimestampMicrosecondType>(name)
                    .map(|values| values.iter().next().flatten())
            };
            let numbers = [
                integer("job_id")?,
                integer("uid")?,
                integer("nprocs")?,
                moment("start_time")?,
                moment("end_time")?,
            ];
            log.job = Job {
                exe: columns.get(jobs::exe)?.get(0).map(str::to_owned),
                numbers,
                run_time: columns.get(jobs::run_time_s)?.iter().next().flatten(),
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
    let mut result = TableBuilder::new(&RESULT);
    for row in rows {
        let mut columns = result.row();
        columns
            .put(row.job.source_id)
            .put(row.job.log_file.as_str())
            .put(row.module.name())
            .put(row.job.exe.as_deref());
        for number in row.job.numbers {
            columns.put(number);
        }
        columns
            .put(row.job.run_time)
            .put(row.rate())
            .put(row.time)
            .put(row.bytes)
            .put(row.files)
            .put(row.is_incomplete)
            .put(row.suspect_records);
    }
    result.finish()
}
