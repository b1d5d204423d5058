use anyhow::{Result, ensure};
use clap::{Args, ColorChoice};
use tracemill::Report;
use tracemill::profile::{self, Coverage, Detail, Group, Profiles, Side};

use crate::Session;
use crate::inputs::Inputs;
use crate::output::{Output, stdout, wants_colour};
use crate::session::Prints;

/// A fraction, from a number of percent.
pub(super) fn parse_percent(text: &str) -> Result<f64> {
    let percent: f64 = text.trim_end_matches('%').parse()?;
    ensure!(percent.is_finite() && percent >= 0.0, "expected a percentage such as 5%");
    ensure!(
        text.ends_with('%') || percent >= 1.0 || percent == 0.0,
        "write {percent}% or {}%, whichever is meant",
        100.0 * percent
    );
    Ok(percent / 100.0)
}

/// A part of a whole, from a number of percent.
pub(super) fn parse_share(text: &str) -> Result<f64> {
    let share = parse_percent(text)?;
    ensure!(share <= 1.0, "expected at most 100%");
    Ok(share)
}

#[derive(Args)]
pub(crate) struct MetricChoice {
    /// Such as time, visits, bytes or opens, or a source's own name for one [default: time]
    #[arg(long, short, value_name = "NAME")]
    pub(super) metric: Option<String>,
}

fn warn_of_gaps(session: &Session<'_>, coverage: &Coverage) {
    if let Some(first) = &coverage.first_lacking {
        let count = coverage.lacking;
        session.remark(&format!("warning: sources that lack the metric, or whose format has no profile here: {count}, such as {first}"));
    }
    if let Some((first, reason)) = &coverage.first_too_low {
        let count = coverage.too_low;
        session.remark(&format!(
            "warning: sources whose values are too low: {count}, such as {first} ({reason})"
        ));
    }
}

impl MetricChoice {
    pub(super) fn read(
        &self,
        session: &Session<'_>,
        inputs: &Inputs,
        detail: Detail,
    ) -> Result<(Vec<profile::Profile>, Report)> {
        let (profiles, report) = session
            .scan(inputs, Prints::AtTheEnd, |scan| Profiles::read_in(scan, self.metric.as_deref(), detail))?;
        warn_of_gaps(session, &Coverage::of(&profiles));
        Ok((profiles, report))
    }

    pub(super) fn stream(
        &self,
        session: &Session<'_>,
        inputs: &Inputs,
        detail: Detail,
        take: impl FnMut(Group<'_>) -> tracemill::Result<()>,
    ) -> Result<Report> {
        let (coverage, report) = session.scan(inputs, Prints::AsItGoes, |scan| {
            Profiles::stream(scan, self.metric.as_deref(), detail, take)
        })?;
        warn_of_gaps(session, &coverage);
        Ok(report)
    }
}

/// Print every format as one table of call paths, with statistics over the ranks
#[derive(Args)]
#[command(after_help = "Example: tracemill profile runs --metric time --as csv")]
pub(crate) struct Profile {
    #[command(flatten)]
    inputs: Inputs,

    /// Only this metric, such as time [default: all]
    #[arg(long, short, value_name = "NAME")]
    metric: Option<String>,

    #[command(flatten)]
    output: Output,
}

impl Profile {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let metric = self.metric.as_deref();
        self.output.stream(|print| {
            let take =
                |group: Group<'_>| profile::table_in_batches(group.profiles, metric.is_none(), &mut *print);
            let job = |scan| Profiles::stream(scan, metric, Detail::Everything, take);
            session.scan(&self.inputs, Prints::AsItGoes, job).map(|(_, report)| report)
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
    choice: MetricChoice,

    /// Sort by the value with what a region calls
    #[arg(long)]
    inclusive: bool,

    /// Keep this many rows of each source
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,

    #[command(flatten)]
    output: Output,
}

impl Top {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let side = if self.inclusive { Side::Inclusive } else { Side::Exclusive };
        self.output.stream(|print| {
            self.choice.stream(session, &self.inputs, Detail::HotSpots(side, self.limit), |group| {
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
    choice: MetricChoice,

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
            .stream(session, &self.inputs, Detail::Chosen, |group| tree.write(group.profiles, stdout()))
    }
}
