mod sums;

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use tracemill::Report;
use tracemill::arrow_array::RecordBatch;
use tracemill::darshan::{Filter, Module, Reduce};
use tracemill::tools::darshan::{self, DxtText, LogLines, ParserText, Rewrite, Sections};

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
        #[command(flatten)]
        names: Names,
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
    Jobs(sums::JobSums),
    Files(sums::FileSums),
    Io(sums::IoSums),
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
            Self::Dxt { inputs, show_incomplete, names } => {
                let text = DxtText::of_names(names.filter()?, show_incomplete, stdout());
                session.write(FORMAT, &inputs, Prints::AsItGoes, text)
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
                let reduce = Reduce::new(module)?.temp_dir(session.options.temp_dir());
                let mut rows = 0;
                let report = output.stream(|print| {
                    let print = |batch: RecordBatch| {
                        rows += batch.num_rows();
                        print(batch)
                    };
                    session.scan(&inputs, Prints::AsItGoes, |scan| {
                        reduce.stream(scan.only_format(FORMAT)?, print)
                    })
                })?;
                session.explain_if_empty(rows, &format!("no log has records of {}", module.name()));
                Ok(report)
            }
            Self::Jobs(command) => command.run(session),
            Self::Files(command) => command.run(session),
            Self::Io(command) => command.run(session),
        }
    }
}
