use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use tracemill::{Dataset, Report};

use crate::Session;
use crate::inputs::{Inputs, Prints};

/// Convert inputs to a Parquet dataset, or add the new and changed ones to it
#[derive(Args)]
#[command(after_help = "Example: tracemill convert logs/2024 -o lake")]
pub(crate) struct Convert {
    #[command(flatten)]
    inputs: Inputs,

    /// The dataset's folder
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,

    /// Keep only these tables, besides `sources` and `diagnostics`
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Vec<String>,
}

impl Convert {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        ensure!(
            !self.inputs.has_unnamed_stream(),
            "standard input needs a --name, by which the dataset will know it"
        );
        let started = Instant::now();
        let report = session.scan(&self.inputs, Prints::AtTheEnd, |scan| {
            let dataset = Dataset::open(&self.output)?;
            let tables = self.tables.iter().map(|name| scan.table(name)).collect::<Result<Vec<_>, _>>()?;
            scan.write(if tables.is_empty() { dataset } else { dataset.tables(tables) })
        })?;
        session.summarise(&report, started);
        Ok(report)
    }
}
