//! The subcommands. Each turns arguments into library calls, and returns the scan's report.

mod cat;
mod convert;
mod info;
mod tables;

use anyhow::Result;
use clap::Subcommand;
use tracemill::Report;

use crate::Session;

#[derive(Subcommand)]
pub(crate) enum Command {
    Convert(convert::Convert),
    Info(info::Info),
    Cat(cat::Cat),
    Tables(tables::Tables),
}

impl Command {
    pub(crate) fn run(self, session: &Session<'_>) -> Result<Report> {
        match self {
            Self::Convert(command) => command.run(session),
            Self::Info(command) => command.run(session),
            Self::Cat(command) => command.run(session),
            Self::Tables(command) => command.run(session).map(|()| Report::default()),
        }
    }
}
