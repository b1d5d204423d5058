use std::io::Write;

use anyhow::Result;
use clap::Args;
use tracemill::{Table, printable};

use crate::Session;
use crate::output::Output;

/// List the tables, or describe the columns of one
#[derive(Args)]
#[command(after_help = "Example: tracemill tables darshan_jobs")]
pub(crate) struct Tables {
    /// The table to describe
    table: Option<String>,

    #[command(flatten)]
    output: Output,
}

impl Tables {
    pub(super) fn run(self, session: &Session<'_>) -> Result<()> {
        let Some(name) = &self.table else {
            return self.output.print(&Table::list(&session.catalog()?.tables())?);
        };
        let table = session.catalog()?.table(name)?;
        if self.output.is_for_reading() {
            writeln!(std::io::stdout(), "{}\n", printable(table.description()))?;
        }
        self.output.print(&table.describe()?)
    }
}
