use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use tracemill::Report;
use tracemill::tau::EffectiveMetadata;
use tracemill::tools::tau::Merge;

use crate::Session;
use crate::guard::Product;
use crate::inputs::Inputs;
use crate::output::Output;
use crate::session::{Opened, Prints};

const FORMAT: &str = "tau";

/// What TAU's own tools do
#[derive(Subcommand)]
pub(crate) enum Tau {
    /// Merge one run of any layout into a unified file that ParaProf opens
    #[command(after_help = "Example: tracemill tau merge run -o tauprofile.xml")]
    Merge {
        #[command(flatten)]
        inputs: Inputs,
        /// The file to write; `-` is standard output
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
    },
    /// Each thread's metadata, with what it inherits
    #[command(after_help = "Example: tracemill tau metadata run --keys Hostname")]
    Metadata {
        #[command(flatten)]
        inputs: Inputs,
        /// Only these keys
        #[arg(long, value_name = "A,B", value_delimiter = ',')]
        keys: Vec<String>,
        #[command(flatten)]
        output: Output,
    },
}

impl Tau {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        match self {
            Self::Merge { inputs, output } => session.output(
                Some(&output),
                &inputs,
                Product::MergedTau,
                |Opened { out, temp_dir, .. }| {
                    session.write(FORMAT, &inputs, Prints::AtTheEnd, Merge::new(out, temp_dir))
                },
            ),
            Self::Metadata { inputs, keys, output } => {
                let all = EffectiveMetadata::default();
                session.print(FORMAT, &inputs, if keys.is_empty() { all } else { all.keys(keys) }, &output)
            }
        }
    }
}
