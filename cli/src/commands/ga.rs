use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use tracemill::Report;
use tracemill::ga::Stats;
use tracemill::tools::ga::Adjust;

use crate::Session;
use crate::guard::Product;
use crate::inputs::Inputs;
use crate::output::Output;
use crate::session::{Opened, Prints};

const FORMAT: &str = "ga";

/// What Global Arrays' own tools do
#[derive(Subcommand)]
pub(crate) enum Ga {
    /// Print a run's statistics and merge one array's events by time, as adjust does
    #[command(after_help = "Example: tracemill ga adjust -1000 run")]
    Adjust {
        /// The array; the first that was created is -1000
        #[arg(allow_negative_numbers = true)]
        handle: i32,
        /// The folder of the process files, or a dataset of that run
        #[arg(value_name = "DIR", default_value = ".")]
        input: PathBuf,
        /// The file to write; with `-` it goes to standard output, and the statistics to standard error
        #[arg(long, short, value_name = "FILE", default_value = "adjust.ed")]
        output: PathBuf,
    },
    /// Count and time by process, array and operation
    #[command(after_help = "Example: tracemill ga stats run")]
    Stats {
        #[command(flatten)]
        inputs: Inputs,
        #[command(flatten)]
        output: Output,
    },
}

impl Ga {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        match self {
            Self::Adjust { handle, input, output } => {
                // The statistics wait, so that a reader who leaves early does not cost the file.
                let (inputs, mut statistics) = (input.into(), Vec::new());
                let adjust = |Opened { out, temp_dir, is_standard_output }: Opened<'_>| {
                    let sink = Adjust::new(handle, out, temp_dir, &mut statistics);
                    Ok((session.write(FORMAT, &inputs, Prints::AtTheEnd, sink)?, is_standard_output))
                };
                let (report, is_standard_output) =
                    session.output(Some(&output), &inputs, Product::MergedGa, adjust)?;
                let out: &mut dyn Write =
                    if is_standard_output { &mut std::io::stderr() } else { &mut std::io::stdout() };
                Ok(out.write_all(&statistics).map(|()| report)?)
            }
            Self::Stats { inputs, output } => session.print(FORMAT, &inputs, Stats::default(), &output),
        }
    }
}
