use anyhow::Result;
use clap::Args;
use tracemill::{Printer, Report};

use crate::Session;
use crate::inputs::Inputs;
use crate::output::{Output, stdout};
use crate::session::Prints;

/// Print one table
#[derive(Args)]
#[command(
    after_help = "Example: tracemill cat darshan_posix job.darshan --columns rank,file_name,POSIX_BYTES_READ"
)]
pub(crate) struct Cat {
    /// One of those that `tracemill tables` lists
    table: String,

    #[command(flatten)]
    inputs: Inputs,

    /// Print only these columns, in this order
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,

    /// Stop after this many rows
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,

    #[command(flatten)]
    output: Output,
}

impl Cat {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let style = self.output.style()?;
        let report = session.scan(&self.inputs, Prints::AsItGoes, |scan| {
            let table = scan.table(&self.table)?;
            let selection =
                if self.columns.is_empty() { table.all() } else { table.select(&self.columns)? };
            scan.write(Printer::new(selection, style, stdout()).limit(self.limit.unwrap_or(usize::MAX)))
        })?;
        if self.output.is_table() {
            let rows = report.rows.get(&self.table).copied().unwrap_or(0);
            session.explain_if_empty(
                rows as usize,
                "no source has any in this table; `tracemill info` counts those of each",
            );
        }
        Ok(report)
    }
}
