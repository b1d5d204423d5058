use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use tracemill::Report;
use tracemill::profile::{ChromeTrace, Detail, Side, write_extrap_of, write_folded_group};

use super::otf2::{Window, parse_time, sparing};
use super::view::ViewChoice;
use crate::Session;
use crate::guard::Product;
use crate::inputs::Inputs;
use crate::session::{Opened, Prints};

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// Collapsed stacks for flame graphs and speedscope, with times in microseconds
    Folded,
    /// The events of OTF2, Global Arrays and DXT as trace JSON, for Perfetto
    Chrome,
    /// JSON Lines for Extra-P, against the groups of --param, and the ranks and threads
    Extrap,
}

/// Write the input of another tool
#[derive(Args)]
#[command(after_help = "Example: tracemill export --to folded profile.cubex -o profile.folded")]
pub(crate) struct Export {
    #[command(flatten)]
    inputs: Inputs,

    /// What to write
    #[arg(long, value_name = "FORM")]
    to: Target,

    #[command(flatten)]
    choice: ViewChoice,

    #[command(flatten)]
    window: Window,

    /// For Perfetto: leave out calls and messages that took less than this, such as 100us
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    min_duration: Option<i64>,

    /// For Extra-P: the group of --param that only numbers repetitions
    #[arg(long, value_name = "NAME")]
    repeat: Option<String>,

    /// For Extra-P: the value without what a path calls
    #[arg(long)]
    exclusive: bool,

    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Export {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        ensure!(
            !self.choice.is_about_profiles() || !matches!(self.to, Target::Chrome),
            "a trace has events, so of the view it takes only --ranks"
        );
        ensure!(
            self.repeat.is_none() && !self.exclusive || matches!(self.to, Target::Extrap),
            "--repeat and --exclusive are for Extra-P alone"
        );
        let Window { start, end } = self.window;
        ensure!(
            start.or(end).or(self.min_duration).is_none() || matches!(self.to, Target::Chrome),
            "--start, --end and --min-duration are for `--to chrome` alone"
        );
        let product =
            if matches!(self.to, Target::Folded) { Product::FoldedStacks } else { Product::Document };
        session.output(self.output.as_deref(), &self.inputs, product, |Opened { out, temp_dir, .. }| {
            match self.to {
                Target::Chrome => {
                    let ranks = self.choice.extent.ranks.as_ref();
                    let trace = ChromeTrace::new(out)
                        .ranks(ranks.cloned().unwrap_or_default())
                        .between_ns(start, end)
                        .min_duration_ns(self.min_duration.unwrap_or(i64::MIN))
                        .temp_dir(temp_dir);
                    session
                        .scan(&self.inputs, Prints::AsItGoes, |scan| sparing(scan, ranks, end).write(trace))
                }
                Target::Folded => self.choice.stream(session, &self.inputs, Detail::Paths, |group| {
                    write_folded_group(group, &mut *out)
                }),
                // Extra-P needs every path at every point.
                Target::Extrap => {
                    let (profiles, report) = self.choice.read(session, &self.inputs, Detail::Paths)?;
                    let side = if self.exclusive { Side::Exclusive } else { Side::Inclusive };
                    write_extrap_of(side, &profiles, self.repeat.as_deref(), out)?;
                    Ok(report)
                }
            }
        })
    }
}
