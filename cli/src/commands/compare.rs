use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use tracemill::profile::{Detail, Gate, Verdict, write_comparison};

use super::profile::{MetricChoice, parse_percent, parse_share};
use crate::inputs::Inputs;
use crate::output::{Output, stdout};
use crate::selection::Sides;
use crate::{Outcome, Session, is_closed_pipe, say};

/// Test whether candidate runs are worse than baseline runs, and print Markdown for a pull request
#[derive(Args)]
#[command(
    after_help = "Exits with 1 unless the verdict is a pass. With --as, prints the changes as a table instead.\n\
    Each option of the selection also exists for one side, as --baseline-job and --candidate-job do.\n\n\
    Examples:\n  tracemill compare --baseline runs/main --candidate runs/branch\n  \
    tracemill compare --baseline lake --baseline-until 2026-10 --candidate lake --candidate-since 2026-11 --program lmp"
)]
pub(crate) struct Compare {
    /// The runs before the change; each source is a repetition
    #[arg(long, value_name = "INPUT", required = true, num_args = 1..)]
    baseline: Vec<PathBuf>,

    /// The runs after it
    #[arg(long, value_name = "INPUT", required = true, num_args = 1..)]
    candidate: Vec<PathBuf>,

    #[command(flatten)]
    choice: MetricChoice,

    /// By how much a path may be worse
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = parse_percent)]
    threshold: f64,

    /// Test only paths above this part of the run
    #[arg(long, value_name = "PERCENT", default_value = "1%", value_parser = parse_share)]
    min_share: f64,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    sides: Sides,
}

impl Compare {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Outcome> {
        let (baseline, of_baseline) =
            self.choice.read(session, &Inputs::new(self.baseline, self.sides.baseline), Detail::Paths)?;
        let (candidate, of_candidate) =
            self.choice.read(session, &Inputs::new(self.candidate, self.sides.candidate), Detail::Paths)?;
        for (side, report) in [("baseline", &of_baseline), ("candidate", &of_candidate)] {
            if report.skipped > 0 {
                session.remark(&format!(
                    "warning: files of no known format in the {side}: {}; `info` names them",
                    report.skipped
                ));
            }
        }
        let mut gate = Gate::default();
        (gate.threshold, gate.min_share) = (self.threshold, self.min_share);
        let comparison = gate.compare(&baseline, &candidate);
        let printed = if self.output.is_chosen() {
            say(&format!("{}: {}", comparison.verdict.name(), comparison.summary));
            self.output.print_rounded(&comparison.changes()?)
        } else {
            write_comparison(&comparison, stdout()).map_err(Into::into)
        };
        // The exit code must tell the verdict even if nobody reads the rest.
        printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
        let report = if of_baseline.has_damage() { of_baseline } else { of_candidate };
        Ok(Outcome { report, has_passed: comparison.verdict == Verdict::Pass })
    }
}
