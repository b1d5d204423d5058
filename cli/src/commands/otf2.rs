use std::io::Write;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use tracemill::arrow_array::RecordBatch;
use tracemill::profile::{Ranks, write_matrix, write_timeline, write_waits};
use tracemill::{Report, Scan, otf2};

use crate::Session;
use crate::inputs::Inputs;
use crate::output::{Output, terminal};
use crate::session::Prints;

const FORMAT: &str = "otf2";

/// Nanoseconds, from seconds or from a number with a unit.
pub(super) fn parse_time(text: &str) -> Result<i64> {
    let units = [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9)];
    let with_unit = units.into_iter().find_map(|(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    let (number, scale) = with_unit.unwrap_or((text, 1e9));
    let time = number.trim().parse().unwrap_or(f64::NAN) * scale;
    ensure!(time.is_finite() && time >= 0.0, "expected a time such as 1.5, 20ms or 100us");
    Ok(time.round() as i64)
}

#[derive(Args)]
pub(crate) struct Window {
    /// Leave out what happened before this time of the trace, such as 1.5 (seconds) or 20ms
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub(super) start: Option<i64>,

    /// Leave out what happened after this time; an OTF2 trace is not read beyond it
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub(super) end: Option<i64>,
}

/// Has a scan leave the other ranks of a trace unread, and what comes after `end`.
pub(super) fn sparing(scan: Scan, ranks: Option<&Ranks>, end: Option<i64>) -> Scan {
    let format = otf2::Otf2::default().ranks(ranks.map(Ranks::ranges).unwrap_or_default().to_vec());
    match (ranks, end) {
        (_, Some(end)) => scan.with_format(format.until_ns(end)),
        (Some(_), None) => scan.with_format(format),
        (None, None) => scan,
    }
}

#[derive(Args)]
pub(crate) struct Common {
    #[command(flatten)]
    inputs: Inputs,

    /// In the `table` style, keep this many rows of each trace. The others have all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,

    #[command(flatten)]
    output: Output,
}

impl Common {
    fn run(
        &self,
        session: &Session<'_>,
        aggregate: impl FnOnce(Scan) -> tracemill::Result<(RecordBatch, Report)>,
        write: impl FnOnce(&RecordBatch, usize) -> tracemill::Result<()>,
        if_empty: &str,
    ) -> Result<Report> {
        self.output.style()?;
        let (rows, report) =
            session.scan(&self.inputs, Prints::AtTheEnd, |scan| aggregate(scan.only_format(FORMAT)?))?;
        let reason =
            if report.has_damage() { "what could be read of the traces gives none" } else { if_empty };
        session.explain_if_empty(rows.num_rows(), reason);
        match self.output.is_table() {
            true if report.has_damage() => {
                write(&rows, self.limit)?;
                writeln!(std::io::stdout(), "damaged: the figures lack what could not be read")?;
            }
            true => write(&rows, self.limit)?,
            false => self.output.print(&self.output.rounded(&rows)?)?,
        }
        Ok(report)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Party {
    Rank,
    Node,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Activity {
    Region,
    Paradigm,
}

/// What only a trace can tell
#[derive(Subcommand)]
pub(crate) enum Otf2 {
    /// Count the messages and bytes between ranks or nodes
    #[command(after_help = "Example: tracemill otf2 matrix traces.otf2 --by node")]
    Matrix {
        #[command(flatten)]
        common: Common,
        /// Between whom
        #[arg(long, value_name = "WHAT", default_value = "rank")]
        by: Party,
    },
    /// Divide the time of each region or paradigm into steps
    #[command(after_help = "Example: tracemill otf2 timeline traces.otf2 --by paradigm")]
    Timeline {
        #[command(flatten)]
        common: Common,
        /// What each row is
        #[arg(long, value_name = "WHAT", default_value = "region")]
        by: Activity,
        /// The number of steps
        #[arg(long, value_name = "N", default_value_t = otf2::Timeline::default().bins)]
        bins: usize,
        /// Only these ranks, such as 0-3,8
        #[arg(long, value_name = "LIST")]
        ranks: Option<Ranks>,
        #[command(flatten)]
        window: Window,
    },
    /// Find the time lost to late senders and at collective operations, and who was waited for
    #[command(after_help = "Example: tracemill otf2 waits traces.otf2")]
    Waits(Common),
}

impl Otf2 {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        match self {
            Self::Matrix { common, by } => {
                let matrix =
                    if by == Party::Node { otf2::Matrix::of_nodes() } else { otf2::Matrix::default() };
                let write = |rows: &_, limit| write_matrix(rows, limit, terminal());
                common.run(session, |scan| scan.aggregate(matrix), write, "no rank sent a message to another")
            }
            Self::Timeline { common, by, bins, ranks, window } => {
                let mut timeline = otf2::Timeline::default();
                (timeline.bins, timeline.by_paradigm) = (bins, by == Activity::Paradigm);
                (timeline.start_ns, timeline.end_ns) = (window.start.unwrap_or(0), window.end);
                timeline.ranks = ranks.as_ref().map(Ranks::ranges).unwrap_or_default().to_vec();
                let aggregate = |scan| sparing(scan, ranks.as_ref(), window.end).aggregate(timeline);
                common.run(
                    session,
                    aggregate,
                    |rows, limit| write_timeline(rows, limit, terminal()),
                    "there are no calls on these ranks at these times",
                )
            }
            Self::Waits(common) => {
                let waits = otf2::Waits::default().temp_dir(session.options.temp_dir());
                let write = |rows: &_, limit| write_waits(rows, limit, terminal());
                common.run(session, |scan| scan.aggregate(waits), write, "no rank waited for another in MPI")
            }
        }
    }
}
