use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use tracemill::Report;
use tracemill::profile::{self, Detail, Gate, Profile, Side, Verdict, write_comparison};

use super::view::{ViewChoice, parse_percent, parse_share};
use crate::inputs::Inputs;
use crate::output::{Output, stdout};
use crate::selection::Sides;
use crate::{Outcome, Session, is_closed_pipe, say};

#[derive(Args)]
struct BothSides {
    /// The runs before the change; each source is a repetition
    #[arg(long, value_name = "INPUT", required = true, num_args = 1..)]
    baseline: Vec<PathBuf>,

    /// The runs after it
    #[arg(long, value_name = "INPUT", required = true, num_args = 1..)]
    candidate: Vec<PathBuf>,

    #[command(flatten)]
    choice: ViewChoice,

    #[command(flatten)]
    sides: Sides,
}

impl BothSides {
    /// The report is that of a side with damage, if there is one.
    fn read(self, session: &Session<'_>) -> Result<([Vec<Profile>; 2], Report)> {
        let read = |side: &str, paths, selection| {
            let (profiles, report) =
                self.choice.read_side(session, &Inputs::new(paths, selection), Detail::Paths)?;
            if report.skipped > 0 {
                session.remark(&format!(
                    "warning: files of no known format in the {side}: {}; `info` names them",
                    report.skipped
                ));
            }
            anyhow::Ok((profiles, report))
        };
        let (baseline, of_baseline) = read("baseline", self.baseline, self.sides.baseline)?;
        let (candidate, of_candidate) = read("candidate", self.candidate, self.sides.candidate)?;
        self.choice.view()?.check_regions(baseline.iter().chain(&candidate))?;
        Ok(([baseline, candidate], if of_baseline.has_damage() { of_baseline } else { of_candidate }))
    }
}

/// A number in the metric's unit. A time may end in `s` or `ms`.
fn parse_change(text: &str) -> Result<f64> {
    let change = match text.strip_suffix("ms") {
        Some(milliseconds) => milliseconds.trim().parse::<f64>()? / 1e3,
        None => text.trim_end_matches('s').trim().parse()?,
    };
    ensure!(change.is_finite() && change >= 0.0, "expected a number such as 0.5");
    Ok(change)
}

/// Test whether candidate runs are worse than baseline runs, and print Markdown for a pull request
#[derive(Args)]
#[command(
    after_help = "Exits with 1 unless the verdict is a pass. With --as, prints the changes as a table instead.\n\
    Each option of the selection also exists for one side, as --baseline-job and --candidate-job do.\n\n\
    Examples:\n  tracemill compare --baseline runs/main --candidate runs/branch\n  \
    tracemill compare --baseline lake --baseline-until 2026-10 --candidate lake --candidate-since 2026-11 --program lmp"
)]
pub(crate) struct Compare {
    #[command(flatten)]
    runs: BothSides,

    /// By how much the run or a path may be worse
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = parse_percent)]
    threshold: f64,

    /// Test only paths above this part of the run
    #[arg(long, value_name = "PERCENT", default_value = "1%", value_parser = parse_share)]
    min_share: f64,

    /// Let a change of less than this pass; it is in the metric's unit
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = parse_change)]
    min_change: f64,

    /// Test only the whole run, and no path
    #[arg(long)]
    total_only: bool,

    #[command(flatten)]
    output: Output,
}

impl Compare {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Outcome> {
        let ([baseline, candidate], report) = self.runs.read(session)?;
        let mut gate = Gate::default();
        (gate.threshold, gate.min_share) = (self.threshold, self.min_share);
        (gate.min_change, gate.is_total_only) = (self.min_change, self.total_only);
        let comparison = gate.compare(&baseline, &candidate);
        let printed = if self.output.is_chosen() {
            say(&format!("{}: {}", comparison.verdict.name(), comparison.summary));
            self.output.print_rounded(&comparison.changes()?)
        } else {
            write_comparison(&comparison, stdout()).map_err(Into::into)
        };
        // The exit code must tell the verdict even if nobody reads the rest.
        printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
        Ok(Outcome { report, has_passed: comparison.verdict == Verdict::Pass })
    }
}

/// List every call path's change between two sets of runs, largest first and without a verdict
#[derive(Args)]
#[command(
    after_help = "The runs can differ in their ranks and their format. The selection is as for `compare`.\n\n\
    Example: tracemill diff --baseline runs/64 --candidate runs/128"
)]
pub(crate) struct Diff {
    #[command(flatten)]
    runs: BothSides,

    /// Follow the value with what a path calls
    #[arg(long)]
    inclusive: bool,

    /// Compare regions, over all their call paths
    #[arg(long)]
    regions: bool,

    /// Keep this many paths [default: 30 in the `table` style, and otherwise all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,

    #[command(flatten)]
    output: Output,
}

impl Diff {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        const FITS_A_SCREEN: usize = 30;
        let (([baseline, candidate], report), mut diff) =
            (self.runs.read(session)?, profile::Diff::default());
        (diff.side, diff.by_region) =
            (if self.inclusive { Side::Inclusive } else { Side::Exclusive }, self.regions);
        let rows = diff.table(&baseline, &candidate)?;
        let paths = rows.num_rows() - 1;
        let shown = self
            .limit
            .or(self.output.is_table().then_some(FITS_A_SCREEN))
            .map_or(paths, |limit| limit.min(paths));
        let side = if self.inclusive { "inclusive" } else { "exclusive" };
        let [baseline, candidate] = ["baseline", "candidate"].map(|which| format!("{which} {side}"));
        let headings = [
            ("change", "change"),
            ("change_percent", "%"),
            ("baseline", &*baseline),
            ("candidate", &*candidate),
            ("unit", "unit"),
            ("basis", "basis"),
            ("path", "path"),
        ];
        self.output.print_rounded(&self.output.arranged(&rows.slice(0, 1 + shown), &headings)?)?;
        if shown < paths && self.limit.is_none() {
            session.remark(&format!("{} smaller changes are left out; `--limit` shows more", paths - shown));
        }
        Ok(report)
    }
}
