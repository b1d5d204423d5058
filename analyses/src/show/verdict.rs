//! A comparison as Markdown, for a pull request.

use std::fmt::Write as _;
use std::io::Write;

use crate::Comparison;
use crate::compare::changes;
use tracemill_core::{Columns, Error, Key, Result, kinds::Float64};

use tracemill_sinks::markdown;

/// A comment has room for about this many long paths.
const MOST_ROWS: usize = 40;

fn significant(value: f64) -> String {
    const DIGITS: f64 = 4.0;
    let decimals = if value == 0.0 { 0.0 } else { DIGITS - 1.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.clamp(0.0, 12.0) as usize)
}

/// Writes the verdict, its reasons, and the paths that changed.
pub fn write_comparison(comparison: &Comparison, mut out: impl Write) -> Result<()> {
    let mut text = format!("### Performance: {}\n\n", comparison.verdict.name());
    markdown(&comparison.summary, &mut text);
    text.push('\n');
    let changes = comparison.changes()?;
    let columns = Columns::new(&changes);
    if changes.num_rows() > 0 {
        text += "\n| Finding | Path | Side | Baseline | Candidate | Change | Detectable | Share |\n|---|---|---|--:|--:|--:|--:|--:|\n";
    }
    for row in 0..changes.num_rows().min(MOST_ROWS) {
        let cell = |key: Key<Float64>, show: fn(f64) -> String| {
            columns.at(key, row).map(|value| value.map(show).unwrap_or_default())
        };
        let percent = |value| format!("{value:.1}%");
        let _ = write!(text, "| {} | ", columns.get(changes::finding)?.value(row));
        markdown(columns.get(changes::path)?.value(row), &mut text);
        let figures = [
            cell(changes::baseline, significant)?,
            cell(changes::candidate, significant)?,
            cell(changes::change_percent, |value| format!("{value:+.1}%"))?,
            cell(changes::detectable_percent, percent)?,
            cell(changes::share_percent, percent)?,
        ];
        let _ = writeln!(text, " | {} | {} |", columns.get(changes::side)?.value(row), figures.join(" | "));
    }
    if changes.num_rows() > MOST_ROWS {
        let _ = writeln!(
            text,
            "\n{} more are in the full table, which `--as csv` prints.",
            changes.num_rows() - MOST_ROWS
        );
    }
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(Error::Output)
}
