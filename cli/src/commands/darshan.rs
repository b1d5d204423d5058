use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};
use tracemill::darshan::{FileOrder, Files, Filter, Io, IoKey, JobOrder, Jobs, Module, Reduce};
use tracemill::tools::darshan::{self, DxtText, LogLines, ParserText, Rewrite, Sections};
use tracemill::{Report, Style};

use crate::Session;
use crate::guard::Product;
use crate::inputs::Inputs;
use crate::output::{Output, stdout};
use crate::session::{Opened, Prints};

const FORMAT: &str = "darshan";

#[derive(Args)]
pub(crate) struct Choice {
    /// Only these modules, such as POSIX,MPI-IO
    #[arg(long, short, alias = "modules", value_name = "A,B", value_delimiter = ',')]
    module: Vec<Module>,

    #[command(flatten)]
    names: Names,
}

#[derive(Args)]
pub(crate) struct Names {
    /// Only records whose name matches; can be repeated
    #[arg(long, short, alias = "include_names", value_name = "REGEX")]
    include_names: Vec<String>,

    /// No records whose name matches; can be repeated
    #[arg(long, short, alias = "exclude_names", value_name = "REGEX")]
    exclude_names: Vec<String>,
}

impl Names {
    fn filter(&self) -> Result<Filter> {
        Ok(Filter::default().include_names(&self.include_names)?.exclude_names(&self.exclude_names)?)
    }
}

impl Choice {
    fn filter(&self) -> Result<Filter> {
        Ok(self.names.filter()?.modules(self.module.iter().copied()))
    }
}

#[derive(Args)]
pub(crate) struct Grouped {
    #[command(flatten)]
    inputs: Inputs,

    /// Refuse a result that would hold more rows than this in memory
    #[arg(long, value_name = "N", default_value_t = 5_000_000)]
    max_groups: usize,

    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(crate) enum JobColumn {
    TotalBytes,
    TotalFiles,
    PerfBySlowest,
    TimeBySlowest,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(crate) enum FileColumn {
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

fn io_key() -> impl TypedValueParser<Value = IoKey> {
    let named = |name: String| IoKey::ALL.iter().copied().find(|key| key.name() == name).ok_or("not a key");
    PossibleValuesParser::new(IoKey::ALL.iter().map(|key| key.name())).try_map(named)
}

/// What Darshan's own tools do, over one log or many
#[derive(Subcommand)]
pub(crate) enum Darshan {
    /// Print logs as darshan-parser does
    #[command(after_help = "Example: tracemill darshan parse --total job.darshan")]
    Parse {
        #[command(flatten)]
        inputs: Inputs,
        /// Every counter of every record; the default
        #[arg(long)]
        base: bool,
        /// Each counter over all records
        #[arg(long)]
        total: bool,
        /// The I/O rate
        #[arg(long)]
        perf: bool,
        /// The files by kind
        #[arg(long)]
        file: bool,
        /// All four
        #[arg(long)]
        all: bool,
        /// Print modules that Darshan left records out of, instead of stopping
        #[arg(long)]
        show_incomplete: bool,
    },
    /// Print traces as darshan-dxt-parser does
    #[command(after_help = "Example: tracemill darshan dxt job.darshan")]
    Dxt {
        #[command(flatten)]
        inputs: Inputs,
        /// Print modules that Darshan left records out of, instead of stopping
        #[arg(long)]
        show_incomplete: bool,
    },
    /// Print what differs between two logs, as darshan-diff does
    #[command(after_help = "Example: tracemill darshan diff before.darshan after.darshan")]
    Diff {
        /// The log whose lines get `-`
        first: PathBuf,
        /// The log whose lines get `+`
        second: PathBuf,
    },
    /// Write a log of format 3 as 3.41, whole or in part
    #[command(after_help = "Example: tracemill darshan rewrite job.darshan posix.darshan -m POSIX")]
    Rewrite {
        /// The log to read
        input: PathBuf,
        /// The log to write; `-` is standard output
        #[arg(required_unless_present = "output", conflicts_with = "output")]
        destination: Option<PathBuf>,
        /// The same, as an option
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        choice: Choice,
    },
    /// One row per log and file, with a module's records combined over the ranks
    #[command(after_help = "Example: tracemill darshan reduce job.darshan -m MPI-IO --as csv")]
    Reduce {
        /// Such as MPI-IO
        #[arg(long, short, default_value = "POSIX")]
        module: Module,
        #[command(flatten)]
        inputs: Inputs,
        #[command(flatten)]
        output: Output,
    },
    /// One row per log and module: bytes, files, I/O time and rate
    #[command(after_help = "Example: tracemill darshan jobs logs/2024 -m POSIX -n 10")]
    Jobs {
        #[command(flatten)]
        grouped: Grouped,
        #[command(flatten)]
        choice: Choice,
        /// Sort from the largest down
        #[arg(long, alias = "order_by", value_name = "COLUMN", default_value = "total_bytes")]
        order_by: JobColumn,
        /// Keep this many rows
        #[arg(long, short = 'n', short_alias = 'l', value_name = "N")]
        limit: Option<usize>,
    },
    /// One row per file and module: bytes, operations, logs and ranks
    #[command(after_help = "Example: tracemill darshan files lake --order-by bytes_written -n 10")]
    Files {
        #[command(flatten)]
        grouped: Grouped,
        #[command(flatten)]
        choice: Choice,
        /// Sort from the largest down
        #[arg(long, alias = "order_by", value_name = "COLUMN", default_value = "total_bytes")]
        order_by: FileColumn,
        /// Keep this many rows
        #[arg(long, short = 'n', short_alias = 'l', value_name = "N")]
        limit: Option<usize>,
    },
    /// Bytes, operations and access sizes in groups, with each byte counted once
    #[command(after_help = "Example: tracemill darshan io lake --by uid,month")]
    Io {
        #[command(flatten)]
        grouped: Grouped,
        /// What to group by; dates are of the job's start, in UTC
        #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = io_key())]
        by: Vec<IoKey>,
        /// Show the accesses by size in the `table` style too
        #[arg(long)]
        sizes: bool,
        #[command(flatten)]
        names: Names,
    },
}

impl Darshan {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        match self {
            Self::Parse { inputs, base, total, perf, file, all, show_incomplete } => {
                let mut sections = Sections::default();
                (sections.total, sections.perf, sections.file) = (total || all, perf || all, file || all);
                (sections.base, sections.show_incomplete) =
                    (base || all || !(total || perf || file), show_incomplete);
                session.write(FORMAT, &inputs, Prints::AsItGoes, ParserText::new(sections, stdout()))
            }
            Self::Dxt { inputs, show_incomplete } => {
                session.write(FORMAT, &inputs, Prints::AsItGoes, DxtText::new(show_incomplete, stdout()))
            }
            Self::Diff { first, second } => {
                let [mut ours, mut theirs] = <[LogLines; 2]>::default();
                let of_first = session.write(FORMAT, &first.into(), Prints::AtTheEnd, &mut ours)?;
                let of_second = session.write(FORMAT, &second.into(), Prints::AtTheEnd, &mut theirs)?;
                darshan::diff(&ours, &theirs, stdout())?;
                Ok(if of_first.has_damage() { of_first } else { of_second })
            }
            Self::Rewrite { input, destination, output, choice } => {
                let (inputs, filter) = (input.into(), choice.filter()?);
                let rewrite = |Opened { out, temp_dir, is_standard_output }: Opened<'_>| {
                    ensure!(
                        !(is_standard_output && std::io::stdout().is_terminal()),
                        "a log is binary; redirect it to a file or a pipe"
                    );
                    session.write(FORMAT, &inputs, Prints::AtTheEnd, Rewrite::new(out, temp_dir, filter))
                };
                session.output(destination.or(output).as_deref(), &inputs, Product::RewrittenLog, rewrite)
            }
            Self::Reduce { module, inputs, output } => {
                let temp_dir = session.options.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
                let reduce = Reduce::new(module)?.temp_dir(temp_dir);
                output.stream(|print| {
                    session.scan(&inputs, Prints::AsItGoes, |scan| {
                        reduce.stream(scan.only_format(FORMAT)?, print)
                    })
                })
            }
            Self::Jobs { grouped, choice, order_by, limit } => {
                let order = match order_by {
                    JobColumn::TotalBytes => JobOrder::TotalBytes,
                    JobColumn::TotalFiles => JobOrder::TotalFiles,
                    JobColumn::PerfBySlowest => JobOrder::PerfBySlowest,
                    JobColumn::TimeBySlowest => JobOrder::TimeBySlowest,
                };
                let jobs = Jobs::new(choice.filter()?, order, limit).most_groups(grouped.max_groups);
                grouped.output.stream(|print| {
                    session.scan(&grouped.inputs, Prints::AtTheEnd, |scan| {
                        jobs.stream(scan.only_format(FORMAT)?, print)
                    })
                })
            }
            Self::Files { grouped, choice, order_by, limit } => {
                let order = match order_by {
                    FileColumn::TotalBytes => FileOrder::TotalBytes,
                    FileColumn::PerfBySlowest => FileOrder::PerfBySlowest,
                    FileColumn::TimeBySlowest => FileOrder::TimeBySlowest,
                    FileColumn::BytesRead => FileOrder::BytesRead,
                    FileColumn::BytesWritten => FileOrder::BytesWritten,
                    FileColumn::Reads => FileOrder::Reads,
                    FileColumn::Writes => FileOrder::Writes,
                    FileColumn::TotalJobs => FileOrder::TotalJobs,
                    FileColumn::Ranks => FileOrder::Ranks,
                };
                session.print(
                    FORMAT,
                    &grouped.inputs,
                    Files::new(choice.filter()?, order, limit).most_groups(grouped.max_groups),
                    &grouped.output,
                )
            }
            Self::Io { grouped, by, sizes, names } => {
                let shows_sizes = grouped.output.style()? != Style::Table || sizes;
                let io = Io::new(by, names.filter()?).most_groups(grouped.max_groups);
                let (rows, report) = session.aggregate(FORMAT, &grouped.inputs, io)?;
                let is_shown = |&index: &usize| {
                    shows_sizes || !rows.schema_ref().field(index).name().starts_with("size_")
                };
                let shown: Vec<_> = (0..rows.num_columns()).filter(is_shown).collect();
                grouped.output.print(&rows.project(&shown)?).map(|()| report)
            }
        }
    }
}
