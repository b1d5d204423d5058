//! The subcommands. Each turns arguments into library calls, and returns the scan's report.

mod cat;
mod compact;
mod compare;
mod convert;
mod cube;
mod darshan;
mod diagnose;
mod export;
mod ga;
mod h3lpr;
mod info;
mod manual;
mod otf2;
mod profile;
mod remove;
mod repair;
mod report;
mod scaling;
mod tables;
mod tau;
mod verify;
mod view;

use anyhow::Result;
use clap::Subcommand;
use tracemill::Report;

use crate::{Outcome, Session};

#[derive(Subcommand)]
pub(crate) enum Command {
    Convert(convert::Convert),
    Info(info::Info),
    Cat(cat::Cat),
    Tables(tables::Tables),
    Compact(compact::Compact),
    Verify(verify::Verify),
    Repair(repair::Repair),
    Remove(remove::Remove),
    Summary(diagnose::Summary),
    Diagnose(diagnose::Diagnose),
    Rules(diagnose::ListRules),
    Profile(profile::Profile),
    Top(profile::Top),
    Tree(profile::Tree),
    Ranks(profile::Ranks),
    Scaling(scaling::Scaling),
    Compare(compare::Compare),
    Diff(compare::Diff),
    Export(export::Export),
    Report(report::Report),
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
    #[command(subcommand)]
    Otf2(otf2::Otf2),
    Completions(manual::Completions),
    Man(manual::Man),
}

impl Command {
    pub(crate) fn run(self, session: &Session<'_>) -> Result<Outcome> {
        let report = match self {
            Self::Verify(command) => return command.run(session),
            Self::Compare(command) => return command.run(session),
            Self::Profile(command) => command.run(session),
            Self::Summary(command) => command.run(session),
            Self::Diagnose(command) => command.run(session),
            Self::Rules(command) => command.run().map(|()| Report::default()),
            Self::Top(command) => command.run(session),
            Self::Tree(command) => command.run(session),
            Self::Ranks(command) => command.run(session),
            Self::Diff(command) => command.run(session),
            Self::Scaling(command) => command.run(session),
            Self::Export(command) => command.run(session),
            Self::Report(command) => command.run(session),
            Self::Compact(command) => command.run(session).map(|()| Report::default()),
            Self::Repair(command) => command.run(session).map(|()| Report::default()),
            Self::Remove(command) => command.run(session).map(|()| Report::default()),
            Self::Convert(command) => command.run(session),
            Self::Info(command) => command.run(session),
            Self::Cat(command) => command.run(session),
            Self::Darshan(command) => command.run(session),
            Self::Cube(command) => command.run(session),
            Self::Tau(command) => command.run(session),
            Self::Ga(command) => command.run(session),
            Self::H3lpr(command) => command.run(session),
            Self::Otf2(command) => command.run(session),
            Self::Tables(command) => command.run(session).map(|()| Report::default()),
            Self::Completions(command) => command.run().map(|()| Report::default()),
            Self::Man(command) => command.run().map(|()| Report::default()),
        };
        report.map(Outcome::from)
    }
}
