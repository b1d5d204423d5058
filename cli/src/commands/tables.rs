use std::io::Write;

use anyhow::Result;
use clap::Args;
use tracemill::Table;
use tracemill::printable;
use tracemill::profile::PROFILE;

use crate::Session;
use crate::output::Output;

/// List the tables, or describe the columns of one
#[derive(Args)]
#[command(after_help = "Example: tracemill tables darshan_jobs")]
pub(crate) struct Tables {
    /// The table to describe, or `profile` for what that command prints
    table: Option<String>,

    #[command(flatten)]
    output: Output,
}

impl Tables {
    pub(super) fn run(self, session: &Session<'_>) -> Result<()> {
        let catalog = session.catalog()?;
        let table = match &self.table {
            None => return self.output.print(&Table::list(&catalog.tables())?),
            Some(name) if name == PROFILE.name() => PROFILE.clone(),
            Some(name) => catalog.table(name)?,
        };
        if self.output.is_for_reading() {
            writeln!(std::io::stdout(), "{}\n", printable(table.description()))?;
        }
        self.output.print(&table.describe()?)
    }
}
