use anyhow::Result;
use clap::Args;
use tracemill::Report;
use tracemill::profile::{self, Detail, Side};

use super::view::{ViewChoice, parse_percent};
use crate::Session;
use crate::inputs::Inputs;
use crate::output::Output;

#[derive(Args)]
pub(crate) struct Axis {
    /// The axis: a group of --param, ranks, or threads for the workers of all ranks
    #[arg(long, value_name = "NAME", default_value = "ranks")]
    by: String,

    /// The group of --param that only numbers repetitions
    #[arg(long, value_name = "NAME")]
    repeat: Option<String>,

    /// The work grows with the axis, so a constant time is ideal
    #[arg(long)]
    weak: bool,
}

impl Axis {
    pub(super) fn settings(&self, side: Side) -> profile::Scaling {
        let mut settings = profile::Scaling::default();
        (settings.by, settings.repeat, settings.is_weak, settings.side) =
            (self.by.clone(), self.repeat.clone(), self.weak, side);
        settings
    }
}

/// Set each region's slowest worker against one parameter of the runs, with speed-up and efficiency
#[derive(Args)]
#[command(
    after_help = r"Example: tracemill scaling runs --param 'size(?<size>\d+)\.r(?<run>\d+)' --repeat run"
)]
pub(crate) struct Scaling {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    axis: Axis,

    #[command(flatten)]
    choice: ViewChoice,

    /// Follow the value without what a region calls
    #[arg(long)]
    exclusive: bool,

    /// Leave out regions below this part of every run
    #[arg(long, value_name = "PERCENT", default_value = "1%", value_parser = parse_percent)]
    min_share: f64,

    #[command(flatten)]
    output: Output,
}

impl Scaling {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let (profiles, report) = self.choice.read(session, &self.inputs, Detail::Regions)?;
        let mut settings = self.axis.settings(if self.exclusive { Side::Exclusive } else { Side::Inclusive });
        settings.min_share = self.min_share;
        let study = settings.study(&profiles)?;
        if study.has_repetitions() && settings.repeat.is_none() {
            session.remark("warning: runs at one point are taken as repetitions; if they differ otherwise, name that in --param");
        }
        let mut rows = study.table()?;
        if self.output.is_table() {
            // A terminal shortens the last column.
            let region = rows.schema().index_of("region")?;
            rows = rows.project(&Vec::from_iter(
                (0..rows.num_columns()).filter(|&column| column != region).chain([region]),
            ))?;
        }
        self.output.print_rounded(&rows).map(|()| report)
    }
}
