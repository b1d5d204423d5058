//! A comparison as Markdown, for a pull request.

use std::fmt::Write as _;
use std::io::Write;

use crate::Comparison;
use arrow_array::Array;
use tracemill_core::{Columns, Error, Result};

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
        let cell = |name, show: fn(f64) -> String| {
            columns
                .f64(name)
                .map(|values| if values.is_valid(row) { show(values.value(row)) } else { String::new() })
        };
        let percent = |value| format!("{value:.1}%");
        let _ = write!(text, "| {} | ", columns.text("finding")?.value(row));
        markdown(columns.text("path")?.value(row), &mut text);
        let figures = [
            cell("baseline", significant)?,
            cell("candidate", significant)?,
            cell("change_percent", |value| format!("{value:+.1}%"))?,
            cell("detectable_percent", percent)?,
            cell("share_percent", percent)?,
        ];
        let _ = writeln!(text, " | {} | {} |", columns.text("side")?.value(row), figures.join(" | "));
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
