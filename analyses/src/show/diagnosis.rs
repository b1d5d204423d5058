//! Findings as text that can be sent to the user who ran the job.

use std::io::Write;

use textwrap::{Options, WordSplitter};
use tracemill_core::{Error, Result};
use tracemill_sinks::printable;

use super::grid::Grid;
use super::words::{counted, number, percent, seconds};
use crate::{Diagnosis, Finding, Grouping, Ranking};

/// It fits a mail and a ticket.
const WIDTH: usize = 100;

fn wrapped(text: &str, first: &str) -> String {
    let indent = " ".repeat(first.len());
    let options = Options::new(WIDTH).initial_indent(first).subsequent_indent(&indent);
    textwrap::fill(&printable(text), options.break_words(false).word_splitter(WordSplitter::NoHyphenation))
}

impl Finding {
    /// Such as `up to 12 s, 40.0% of the run`.
    pub(super) fn stake(&self) -> String {
        format!("up to {}, {} of the run", seconds(self.bound_s), percent(self.share))
    }
}

fn describe(finding: &Finding, place: usize) -> Vec<String> {
    let mut lines = vec![
        format!("\n{place}. {}", finding.title),
        format!("   {} ({}): {}", finding.severity.name(), finding.code, finding.stake()),
        wrapped(&finding.evidence, "   "),
    ];
    lines.extend(finding.costliest.iter().map(|place| format!("   - {}", printable(place))));
    let unnamed = finding.places.saturating_sub(finding.costliest.len());
    lines.extend((unnamed > 0).then(|| format!("   - and {} more", number(unnamed as f64))));
    lines.push(wrapped(finding.remedy, "   Try: "));
    lines
}

impl Diagnosis {
    /// What stands in place of the findings, or after them.
    pub(super) fn verdict(&self) -> Option<String> {
        match (&self.refusal, self.findings.len()) {
            (Some(reason), _) => Some(format!("Not diagnosed: {reason}.")),
            (None, 0) if !self.notes.is_empty() => Some("No findings, but see below.".to_owned()),
            (None, 0) if self.summary.io.is_some() => Some("No findings: no known pattern of I/O costs this job a notable part of its time.".to_owned()),
            (None, 0) => Some("No findings: imbalance, serial code, MPI and I/O cost this run little. `top` shows where it computes.".to_owned()),
            (None, 1) => None,
            (None, _) => Some("The findings overlap, so their times do not add up.".to_owned()),
        }
    }
}

/// Writes each run's findings, from the most pressing down.
pub fn write_diagnoses(diagnoses: &[Diagnosis], mut out: impl Write) -> Result<()> {
    for diagnosis in diagnoses {
        let mut lines = diagnosis.summary.heading();
        lines
            .extend(diagnosis.findings.iter().zip(1..).flat_map(|(finding, place)| describe(finding, place)));
        lines.push(String::new());
        lines.extend(diagnosis.verdict().map(|verdict| wrapped(&verdict, "")));
        lines.extend(diagnosis.notes.iter().map(|note| wrapped(&note.text, "Note: ")));
        writeln!(out, "{}\n", lines.join("\n").trim_end()).map_err(Error::Output)?;
    }
    out.flush().map_err(Error::Output)
}

pub(super) fn hours(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        ..0.005 => "<0.01".to_owned(),
        ..100.0 => format!("{value:.2}"),
        _ => number(value.round()),
    }
}

impl Ranking {
    /// How many runs there are, and what is at stake in all.
    pub(super) fn in_words(&self) -> String {
        let [diagnosed, undiagnosed] = self.runs();
        format!(
            "Diagnosed: {}. Not diagnosed: {}. With findings: {}, in which up to {} of the {} core-hours are at stake.",
            counted(diagnosed, "run"),
            number(undiagnosed as f64),
            number(self.whole.with_findings as f64),
            hours(self.whole.core_hours),
            hours(self.whole.used),
        )
    }
}

/// Writes the `limit` groups with the most core-hours at stake.
pub fn write_ranking(ranking: &Ranking, limit: usize, mut out: impl Write) -> Result<()> {
    let (is_of_codes, mut groups) = (ranking.grouping == Grouping::Code, ranking.ranked());
    groups.retain(|(_, stake)| stake.with_findings > 0);
    let mut grid = Grid::new([
        ranking.grouping.name(),
        "core-hours",
        "of their use",
        "runs",
        "high",
        "mostly",
        "most at stake in",
    ]);
    let uids = ranking.uids();
    for &(name, stake) in groups.iter().take(limit) {
        let name = name.unwrap_or("(unknown)");
        grid.add([
            uids.get(name).map_or_else(|| name.to_owned(), |uid| format!("{name} (uid {uid})")),
            hours(stake.core_hours),
            percent(stake.core_hours / stake.used),
            number(stake.with_findings as f64),
            number(stake.high as f64),
            stake.main_code().filter(|_| !is_of_codes).unwrap_or_default().to_owned(),
            stake.worst.as_ref().map(|(location, _)| location.clone()).unwrap_or_default(),
        ]);
    }
    let mut lines = vec![wrapped(&ranking.in_words(), "")];
    lines.extend(
        (is_of_codes && groups.len() > 1)
            .then(|| "A run can have several findings, so the rows do not add up.".to_owned()),
    );
    lines.extend(grid.lines().filter(|_| !grid.is_empty()));
    lines.extend(
        (groups.len() > limit).then(|| {
            format!("and {}; `--limit` shows more", counted((groups.len() - limit) as u64, "other"))
        }),
    );
    writeln!(out, "{}", lines.join("\n")).and_then(|()| out.flush()).map_err(Error::Output)
}
