//! What goes to standard error: the progress bar, problems as they are met, and the closing summary.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use tracemill::{Progress, Report, Severity, SourceInfo, Status};
use walkdir::WalkDir;

use crate::options::Options;
use crate::say;
use crate::session::Prints;

/// An archive can have millions of problems. The `diagnostics` table has them all.
const MOST_LINES: usize = 200;
const LINES_PER_SOURCE: usize = 3;
const WHILE_COUNTING: &str = "{spinner} {msg}  {bytes}  {bytes_per_sec}";
const WITH_TOTAL: &str = "{wide_bar} {msg}  {bytes} of {total_bytes}  {bytes_per_sec}  {eta} left";

pub(crate) struct Reporter {
    bar: ProgressBar,
    quiet: bool,
    lines: usize,
    /// Whether to name the first source that no `--param` matches.
    expects_params: bool,
    /// What the skipped files have been said to be. Thousands may be of one kind.
    explained: HashSet<String>,
    /// The first of them with its path, for a scan that finds nothing else.
    first_explanation: Arc<OnceLock<String>>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

fn bar_for(paths: Vec<PathBuf>) -> ProgressBar {
    let bar =
        ProgressBar::no_length().with_style(style(WHILE_COUNTING)).with_finish(ProgressFinish::AndClear);
    // The time left needs a total, and the scan should not wait for a second walk to find it.
    let counted = bar.downgrade();
    std::thread::spawn(move || {
        let files =
            paths.iter().flat_map(WalkDir::new).filter_map(|entry| entry.ok()?.path().metadata().ok());
        let total: u64 = files.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum();
        if let Some(bar) = counted.upgrade().filter(|_| total > 0) {
            bar.set_length(total);
            bar.set_style(style(WITH_TOTAL));
        }
    });
    bar
}

impl Reporter {
    pub(crate) fn new(
        paths: Vec<PathBuf>,
        prints: Prints,
        options: &Options,
        first_explanation: Arc<OnceLock<String>>,
    ) -> Self {
        let (quiet, expects_params) = (options.quiet, !options.quiet && !options.param.is_empty());
        let would_mix = prints == Prints::AsItGoes && std::io::stdout().is_terminal();
        let is_shown = !quiet && !would_mix && std::io::stderr().is_terminal();
        let bar = if is_shown { bar_for(paths) } else { ProgressBar::hidden() };
        Self { bar, quiet, lines: 0, expects_params, explained: HashSet::new(), first_explanation }
    }

    pub(crate) fn update(&mut self, progress: &Progress<'_>) {
        for span in progress.spans.iter().filter(|span| span.has_ended()) {
            self.name_problems(span.source());
        }
        if !self.bar.is_hidden() {
            self.bar.set_message(format!(
                "{} sources",
                HumanCount(progress.report.sources() + progress.report.unchanged)
            ));
            self.bar.set_position(progress.bytes_done);
        }
    }

    fn name_problems(&mut self, source: &SourceInfo) {
        if self.expects_params && source.format.is_some() && source.params.is_empty() {
            self.expects_params = false;
            let location = source.location();
            self.bar.suspend(|| {
                say(&format!("warning: {location}: no --param matches this path; others are not named"))
            });
        }
        if let (Status::Skipped, [remark]) = (source.status, &source.diagnostics[..]) {
            self.first_explanation.get_or_init(|| format!("{}: {remark}", source.location()));
            if self.lines > MOST_LINES || !self.explained.insert(remark.message.clone()) {
                return;
            }
        }
        let errors = source.diagnostics.iter().filter(|problem| problem.severity == Severity::Error);
        let warnings =
            source.diagnostics.iter().filter(|problem| problem.severity != Severity::Error && !self.quiet);
        for problem in errors.chain(warnings).take(LINES_PER_SOURCE) {
            self.lines += 1;
            let label = if problem.severity == Severity::Error {
                source.status.name()
            } else {
                problem.severity.name()
            };
            match self.lines {
                ..=MOST_LINES => {
                    self.bar.suspend(|| say(&format!("{label}: {}: {problem}", source.location())))
                }
                lines if lines == MOST_LINES + 1 => {
                    self.bar.suspend(|| say("further problems are only in the `diagnostics` table"))
                }
                _ => {}
            }
        }
    }
}

pub(crate) fn summary(report: &Report, elapsed: Duration) -> String {
    let counts = [
        (report.ok, "ok"),
        (report.partial, "partial"),
        (report.failed, "failed"),
        (report.skipped, "skipped"),
        (report.lesser, "of those not taken, as the dataset has a fuller version"),
        (report.unchanged - report.copies, "unchanged"),
        (report.copies, if report.copies == 1 { "copy" } else { "copies" }),
        (report.kept_out, "kept out since their removal"),
        (report.replaced, "replaced"),
        (report.deferred, "deferred"),
        (report.reached_again, "reached again"),
    ];
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, status)| format!("{} {status}", HumanCount(*count)));
    format!(
        "{}; read {} into {} rows in {:.2} s",
        Some(counts.collect::<Vec<_>>().join(", "))
            .filter(|counts| !counts.is_empty())
            .as_deref()
            .unwrap_or("no sources"),
        HumanBytes(report.bytes),
        HumanCount(report.rows.values().sum()),
        elapsed.as_secs_f64(),
    )
}
