//! A comparison as Markdown, for a pull request.

use std::fmt::Write as _;
use std::io::Write;

use crate::Comparison;
use crate::compare::outcome::changes;
use tracemill_core::{Columns, Error, Key, Result, kinds::Float64};

use tracemill_sinks::{markdown, quantity};

/// A comment has room for about this many long paths.
const MOST_ROWS: usize = 40;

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
        let cell = |key: Key<Float64>, show: &dyn Fn(f64) -> String| {
            columns.at(key, row).map(|value| value.map(show).unwrap_or_default())
        };
        let (percent, in_unit) = (|value| format!("{value:.1}%"), |value| quantity(value, &comparison.unit));
        let _ = write!(text, "| {} | ", columns.get(changes::finding)?.value(row));
        markdown(columns.get(changes::path)?.value(row), &mut text);
        if let Some(was) = columns.get(changes::was)?.get(row) {
            markdown(&format!(" (was {was})"), &mut text);
        }
        let mut figures = [
            cell(changes::tested_baseline, &in_unit)?,
            cell(changes::tested_candidate, &in_unit)?,
            cell(changes::tested_change_percent, &|value| format!("{value:+.1}%"))?,
            cell(changes::detectable_percent, &percent)?,
            cell(changes::share_percent, &percent)?,
        ];
        // A unit is a source's own text.
        figures[..2].iter_mut().for_each(|figure| markdown(&std::mem::take(figure), figure));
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
