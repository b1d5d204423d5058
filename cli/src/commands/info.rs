use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use tracemill::{Printer, Report, SOURCES};

use crate::Session;
use crate::inputs::Inputs;
use crate::output::{Output, stdout};
use crate::session::Prints;

const READABLE_COLUMNS: [&str; 8] =
    ["status", "format", "format_version", "ranks", "rows", "bytes", "path", "member"];

/// Parse everything, write nothing, and show each source's status and the rows per table
#[derive(Args)]
#[command(
    after_help = "The styles that programs read give the `sources` table alone.\n\nExample: tracemill info logs/2024/1/1"
)]
pub(crate) struct Info {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    output: Output,
}

impl Info {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let started = Instant::now();
        let selection =
            if self.output.is_for_reading() { SOURCES.select(READABLE_COLUMNS)? } else { SOURCES.all() };
        let printer = Printer::new(selection, self.output.style()?, stdout()).building_everything();
        let report = session.scan(&self.inputs, Prints::AsItGoes, |scan| scan.write(printer))?;
        if self.output.is_for_reading() {
            writeln!(std::io::stdout())?;
            self.output.print(&report.rows_per_table()?)?;
        }
        session.summarise(&report, None, started);
        Ok(report)
    }
}
