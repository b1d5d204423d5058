//! The subcommands. Each turns arguments into library calls, and returns the scan's report.

mod cat;
mod convert;
mod cube;
mod darshan;
mod ga;
mod h3lpr;
mod info;
mod tables;
mod tau;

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
    #[command(subcommand)]
    Darshan(darshan::Darshan),
    #[command(subcommand)]
    Cube(cube::Cube),
    #[command(subcommand)]
    Tau(tau::Tau),
    #[command(subcommand)]
    Ga(ga::Ga),
    #[command(subcommand)]
    H3lpr(h3lpr::H3lpr),
}

impl Command {
    pub(crate) fn run(self, session: &Session<'_>) -> Result<Report> {
        match self {
            Self::Convert(command) => command.run(session),
            Self::Info(command) => command.run(session),
            Self::Cat(command) => command.run(session),
            Self::Darshan(command) => command.run(session),
            Self::Cube(command) => command.run(session),
            Self::Tau(command) => command.run(session),
            Self::Ga(command) => command.run(session),
            Self::H3lpr(command) => command.run(session),
            Self::Tables(command) => command.run(session).map(|()| Report::default()),
        }
    }
}
