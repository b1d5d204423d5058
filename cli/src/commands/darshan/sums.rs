//! The commands that add up Darshan's records by job, by file or in groups.

use std::str::FromStr;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tracemill::Report;
use tracemill::arrow_array::cast::AsArray;
use tracemill::arrow_array::types::Int64Type;
use tracemill::arrow_array::{ArrayRef, RecordBatch, StringArray};
use tracemill::arrow_schema::{DataType, Field, Schema};
use tracemill::darshan::{FileOrder, Files, Io, IoKey, IoOrder, JobOrder, Jobs};

use super::{Choice, FORMAT, Names};
use crate::Session;
use crate::inputs::Inputs;
use crate::output::Output;
use crate::session::Prints;

const NO_RECORDS: &str = "no log has counters of these modules and names";
/// They are shown only where some row has any.
const SHORTFALLS: [&str; 2] = ["incomplete_logs", "suspect_records"];

#[derive(Args)]
struct Grouped {
    #[command(flatten)]
    inputs: Inputs,

    /// Refuse a result that would hold more rows than this in memory
    #[arg(long, value_name = "N", default_value_t = 5_000_000)]
    max_groups: usize,

    #[command(flatten)]
    output: Output,
}

/// Takes the name of one of `all`.
fn one_of<T>(all: &[T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + FromStr<Err = tracemill::Error> + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|name| name.parse::<T>())
}

fn shortfalls(rows: &RecordBatch) -> impl Iterator<Item = (&'static str, &'static str)> {
    let has_any =
        |name: &&str| rows[*name].as_primitive::<Int64Type>().values().iter().any(|&count| count > 0);
    SHORTFALLS.into_iter().filter(has_any).map(|name| (name, name))
}

/// One row per log and module: bytes, files, I/O time and rate
#[derive(Args)]
#[command(after_help = "Example: tracemill darshan jobs logs/2024 -m POSIX -n 10")]
pub(crate) struct JobSums {
    #[command(flatten)]
    grouped: Grouped,
    #[command(flatten)]
    choice: Choice,
    /// Sort from the largest down
    #[arg(long, alias = "order_by", value_name = "COLUMN", default_value = "total_bytes")]
    #[arg(value_parser = one_of(JobOrder::ALL, JobOrder::name))]
    order_by: JobOrder,
    /// Keep this many rows
    #[arg(long, short = 'n', short_alias = 'l', value_name = "N")]
    limit: Option<usize>,
}

impl JobSums {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        const HEADINGS: [(&str, &str); 10] = [
            ("total_bytes", "bytes"),
            ("time_by_slowest", "I/O time"),
            ("perf_by_slowest", "rate"),
            ("total_files", "files"),
            ("run_time", "run time"),
            ("nprocs", "ranks"),
            ("job_id", "job"),
            ("module", "module"),
            ("partial_flag", "too low"),
            ("log_file", "log"),
        ];
        let (Grouped { inputs, max_groups, output }, mut rows) = (self.grouped, 0);
        let jobs = Jobs::new(self.choice.filter()?, self.order_by, self.limit).most_groups(max_groups);
        let report = output.stream(|print| {
            let print = |batch: RecordBatch| {
                rows += batch.num_rows();
                print(output.arranged(&batch, &HEADINGS)?)
            };
            session.scan(&inputs, Prints::AtTheEnd, |scan| jobs.stream(scan.only_format(FORMAT)?, print))
        })?;
        session.explain_if_empty(rows, NO_RECORDS);
        Ok(report)
    }
}

/// One row per file and module: bytes, operations, logs and ranks
#[derive(Args)]
#[command(after_help = "Example: tracemill darshan files lake --order-by bytes_written -n 10")]
pub(crate) struct FileSums {
    #[command(flatten)]
    grouped: Grouped,
    #[command(flatten)]
    choice: Choice,
    /// Sort from the largest down
    #[arg(long, alias = "order_by", value_name = "COLUMN", default_value = "total_bytes")]
    #[arg(value_parser = one_of(FileOrder::ALL, FileOrder::name))]
    order_by: FileOrder,
    /// Keep this many rows
    #[arg(long, short = 'n', short_alias = 'l', value_name = "N")]
    limit: Option<usize>,
}

impl FileSums {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        const FIGURES: [(&str, &str); 8] = [
            ("bytes_read", "read"),
            ("bytes_written", "written"),
            ("reads", "reads"),
            ("writes", "writes"),
            ("time_by_slowest", "I/O time"),
            ("perf_by_slowest", "rate"),
            ("total_jobs", "logs"),
            ("ranks", "ranks"),
        ];
        let Grouped { inputs, max_groups, output } = self.grouped;
        output.style()?;
        let (rows, report) = session.aggregate(
            FORMAT,
            &inputs,
            Files::new(self.choice.filter()?, self.order_by, self.limit).most_groups(max_groups),
        )?;
        session.explain_if_empty(rows.num_rows(), NO_RECORDS);
        let headings: Vec<_> = FIGURES
            .into_iter()
            .chain(shortfalls(&rows))
            .chain([("module", "module"), ("file", "file")])
            .collect();
        output.print(&output.arranged(&rows, &headings)?).map(|()| report)
    }
}

/// Bytes, operations and access sizes in groups, with each byte counted once
#[derive(Args)]
#[command(after_help = "Example: tracemill darshan io lake --by program --order-by bytes_written -n 10")]
pub(crate) struct IoSums {
    #[command(flatten)]
    grouped: Grouped,
    /// What to group by; dates are of the job's start, in UTC
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = one_of(IoKey::ALL, IoKey::name))]
    by: Vec<IoKey>,
    /// Sort from the largest down [default: by the groups' keys, or with --limit by total_bytes]
    #[arg(long, value_name = "COLUMN", value_parser = one_of(IoOrder::ALL, IoOrder::name))]
    order_by: Option<IoOrder>,
    /// Keep this many rows
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Show the accesses by size in the `table` style too
    #[arg(long)]
    sizes: bool,
    #[command(flatten)]
    names: Names,
}

/// A key's column, with words in place of what is unknown.
fn labelled(key: IoKey, column: &ArrayRef) -> ArrayRef {
    let blank = match key {
        IoKey::Mount | IoKey::FsType => "(no mount)",
        IoKey::User => "(unnamed; see uid)",
        _ => "(unknown)",
    };
    let texts: Vec<_> = match column.as_primitive_opt::<Int64Type>() {
        Some(numbers) => numbers.iter().map(|number| number.map(|number| number.to_string())).collect(),
        None => column.as_string::<i32>().iter().map(|text| text.map(str::to_owned)).collect(),
    };
    Arc::new(StringArray::from_iter_values(
        texts
            .into_iter()
            .map(|text| text.filter(|text| !text.is_empty()).unwrap_or_else(|| blank.to_owned())),
    ))
}

impl IoSums {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let Grouped { inputs, max_groups, output } = self.grouped;
        output.style()?;
        let mut io = Io::new(self.by.clone(), self.names.filter()?)
            .most_groups(max_groups)
            .limit(self.limit.unwrap_or(usize::MAX));
        if let Some(order) = self.order_by.or(self.limit.map(|_| IoOrder::TotalBytes)) {
            io = io.order_by(order);
        }
        let (rows, report) = session.aggregate(FORMAT, &inputs, io)?;
        session.explain_if_empty(rows.num_rows(), NO_RECORDS);
        if !output.is_table() {
            return output.print(&rows).map(|()| report);
        }
        let key_named = |name: &str| self.by.iter().copied().find(|key| key.name() == name);
        let (mut figures, mut keys) = (Vec::new(), Vec::new());
        for (field, column) in rows.schema_ref().fields().iter().zip(rows.columns()) {
            match (key_named(field.name()), field.name().as_str()) {
                (Some(key), name) => {
                    keys.push((Field::new(name, DataType::Utf8, false), labelled(key, column)))
                }
                (None, name) if name.starts_with("size_") && !self.sizes => {}
                (None, name)
                    if SHORTFALLS.contains(&name) && shortfalls(&rows).all(|(shown, _)| shown != name) => {}
                (None, _) => figures.push((Field::clone(field), column.clone())),
            }
        }
        let (fields, columns): (Vec<_>, _) = figures.into_iter().chain(keys).unzip();
        output.print(&RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?).map(|()| report)
    }
}
