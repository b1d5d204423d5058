use anyhow::Result;
use clap::{Args, ColorChoice};
use tracemill::Report;
use tracemill::profile::{self, Detail, Side};

use super::view::{ViewChoice, parse_share};
use crate::Session;
use crate::inputs::Inputs;
use crate::output::{Output, terminal, wants_colour};

/// Print every format as one table of call paths, with statistics over the ranks
#[derive(Args)]
#[command(
    after_help = "Without --metric, it prints all.\n\nExample: tracemill profile runs --metric time --as csv"
)]
pub(crate) struct Profile {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    choice: ViewChoice,

    #[command(flatten)]
    output: Output,
}

impl Profile {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let every_metric = self.choice.metric.is_none();
        self.output.stream(|print| {
            self.choice.stream(session, &self.inputs, Detail::Everything, |group| {
                match self.output.is_table() {
                    true => profile::write_paths(group.profiles, every_metric, terminal()),
                    false => profile::table_in_batches(group.profiles, every_metric, &mut *print),
                }
            })
        })
    }
}

/// List each source's hot spots
#[derive(Args)]
#[command(after_help = "Example: tracemill top profile.cubex -n 10")]
pub(crate) struct Top {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    choice: ViewChoice,

    /// Sort by the value with what a region calls
    #[arg(long)]
    inclusive: bool,

    /// A row for each region and the region that calls it
    #[arg(long, alias = "by-caller")]
    callers: bool,

    /// Keep this many rows of each source
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,

    #[command(flatten)]
    output: Output,
}

impl Top {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let side = if self.inclusive { Side::Inclusive } else { Side::Exclusive };
        let detail = if self.callers { Detail::Callers } else { Detail::HotSpots }(side, self.limit);
        self.output.stream(|print| {
            self.choice.stream(session, &self.inputs, detail, |group| {
                if self.output.is_table() {
                    return profile::write_top(group.profiles, side, self.limit, terminal());
                }
                let mut rows = self.output.rounded(&profile::top(group.profiles, side, self.limit)?)?;
                if !group.is_whole {
                    return print(rows);
                }
                if self.output.is_for_reading() && group.profiles.len() == 1 {
                    rows.remove_column(rows.schema().index_of("source")?);
                }
                print(self.output.without_empty_columns(&rows)?)
            })
        })
    }
}

/// Draw each source's call tree, and mark its hot path
#[derive(Args)]
#[command(after_help = "Example: tracemill tree tauprofile.xml --depth 4 --min-share 5%")]
pub(crate) struct Tree {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    choice: ViewChoice,

    /// Show only this many levels
    #[arg(long, value_name = "N")]
    depth: Option<usize>,

    /// Leave out paths below this part of the run
    #[arg(long, value_name = "PERCENT", default_value = "1%", value_parser = parse_share)]
    min_share: f64,

    /// Whether to colour the hot path; `auto` heeds NO_COLOR
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

impl Tree {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let mut tree = profile::Tree::default();
        tree.depth = self.depth.unwrap_or(tree.depth);
        tree.min_share = self.min_share;
        tree.is_coloured = wants_colour(self.color);
        self.choice
            .stream(session, &self.inputs, Detail::Chosen, |group| tree.write(group.profiles, terminal()))
    }
}

/// Show where each rank and thread spent its time, from the busiest down
#[derive(Args)]
#[command(after_help = "Example: tracemill ranks profile.cubex --focus solve")]
pub(crate) struct Ranks {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    choice: ViewChoice,

    /// In the `table` style, keep this many rows of each source. The others have every thread, in order
    #[arg(long, short = 'n', value_name = "N", default_value_t = 32)]
    limit: usize,

    #[command(flatten)]
    output: Output,
}

impl Ranks {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        self.output.stream(|print| {
            self.choice.stream(session, &self.inputs, Detail::Threads, |group| match self.output.is_table() {
                true => profile::write_ranks(group.profiles, self.limit, terminal()),
                false => print(self.output.rounded(&profile::ranks(group.profiles)?)?),
            })
        })
    }
}
