use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{ColorChoice, Subcommand};
use tracemill::Report;
use tracemill::arrow_array::RecordBatch;
use tracemill::h3lpr::{PerRank, Reduce, TIMERS};
use tracemill::plugin::Format;
use tracemill::tools::h3lpr::{Tree, write_csv};

use crate::Session;
use crate::guard::Product;
use crate::inputs::Inputs;
use crate::output::{stdout, wants_colour};
use crate::session::Prints;

/// What H3LPR does when it reports
#[derive(Subcommand)]
pub(crate) enum H3lpr {
    /// Reduce the timers of single ranks (rank,path,time,count) to H3LPR's CSV
    #[command(after_help = "Example: tracemill h3lpr reduce ranks -o run_time.csv")]
    Reduce {
        #[command(flatten)]
        inputs: Box<Inputs>,
        /// The file to write [default: standard output]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Draw the tree of one profile, from H3LPR's CSV or from the timers of single ranks
    #[command(after_help = "Example: tracemill h3lpr print run_time.csv --ranks 64")]
    Print {
        /// Either CSV
        input: PathBuf,
        /// The ranks that ran, which the 90% interval needs and H3LPR's CSV does not tell
        #[arg(long, value_name = "N")]
        ranks: Option<NonZeroU64>,
        /// Whether to colour the hot path
        #[arg(long, value_name = "WHEN", default_value = "auto")]
        color: ColorChoice,
    },
}

fn reduce(session: &Session<'_>, inputs: &Inputs) -> Result<(RecordBatch, Report)> {
    let format = PerRank::default();
    session.scan(inputs, Prints::AtTheEnd, |scan| {
        scan.with_format(format).only_format(format.name())?.aggregate(Reduce::default())
    })
}

impl H3lpr {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        match self {
            Self::Reduce { inputs, output } => {
                session.output(output.as_deref(), &inputs, Product::H3lprCsv, |opened| {
                    let (summary, report) = reduce(session, &inputs)?;
                    Ok(write_csv(&summary, opened.out).map(|()| report)?)
                })
            }
            Self::Print { input, ranks, color } => {
                let name = input
                    .file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .trim_end_matches("_time")
                    .to_owned();
                let (mut tree, inputs) = (Tree::default(), input.into());
                let mut report = session.scan(&inputs, Prints::AtTheEnd, |scan| {
                    let mut reader = scan.with_format(PerRank::default()).read(TIMERS.all())?;
                    reader.by_ref().try_for_each(|rows| tree.extend(&rows?))?;
                    Ok(reader.report().clone())
                })?;
                if !tree.is_empty() {
                    ensure!(
                        report.sources() == 1,
                        "this layout shows one profile, and there are {}",
                        report.sources()
                    );
                } else if report.has_damage() {
                    return Ok(report);
                } else {
                    let summary;
                    (summary, report) = reduce(session, &inputs)?;
                    tree.extend(&summary)?;
                }
                tree.print(&name, ranks.map(u64::from), wants_colour(color), stdout())?;
                Ok(report)
            }
        }
    }
}
