//! Reads the lines of a profile, in whichever layout it has.

use tracemill_core::{Cause, Damage, Data, Limit, Rows};

use super::records::{Layout, Line};
use super::{BYTES_PER_TIMER, grammar};
use crate::last_line;

pub(super) fn find_layout(data: &Data) -> Result<Layout, Damage> {
    let mut lines = data.lines();
    while let Some(line) = lines.next_line()? {
        if let Some(layout) = grammar::layout_of(line.text) {
            return Ok(layout);
        }
    }
    Err(Damage::malformed(
        "a row of timer statistics",
        if data.is_empty() { "an empty file" } else { "none" },
    )
    .at(0)
    .on_line(1))
}

pub(super) fn read_lines(data: &Data, layout: Layout, out: &mut Rows) -> Vec<Line> {
    let (mut lines, mut read, mut bytes) = (data.lines(), Vec::new(), 0);
    let ending = loop {
        let line = match lines.next_line() {
            Ok(Some(line)) if grammar::is_blank(line.text) => continue,
            Ok(Some(line)) => line,
            end => break end.map(drop),
        };
        bytes += line.text.len() + BYTES_PER_TIMER;
        if let Err(damage) = out.limits().check(Limit::DefinitionBytes, bytes as u64) {
            break Err(damage);
        }
        match (grammar::line(line.text, layout), line.is_terminated) {
            (Ok(parsed), true) => read.push(parsed),
            (Ok(parsed), false) if !parsed.has_lost_digits() => {
                out.warn(lines.locate(last_line::may_be_cut()));
                read.push(parsed);
            }
            (_, false) => break Err(Damage::truncated("the rest of the last row")),
            (Err(damage), true) => {
                out.report(lines.locate(damage));
                read.push(Line::Lost);
            }
        }
    };
    if ending.map_err(|damage| out.report(lines.locate(damage))).is_err() || data.is_cut() {
        read.push(Line::Lost);
    } else if ends_with_total(&read) {
        let remark = "the last row is the sum of the others, as a spreadsheet adds it, and is left out";
        out.warn(Cause::Ambiguous(remark.into()).into());
        read.pop();
    }
    read
}

/// Whether the last row is named like a total, and has the seconds and the calls of all the others.
fn ends_with_total(lines: &[Line]) -> bool {
    /// A row's seconds have at least six decimals.
    const ROUNDING: f64 = 1e-6;
    let figures = |line: &Line| match line {
        Line::Row { statistics, .. } => {
            Some((statistics.mean, statistics.max_calls.or(statistics.mean_calls)? as f64))
        }
        _ => None,
    };
    let rows: Vec<_> = lines.iter().filter_map(figures).collect();
    let [others @ .., (seconds, calls)] = &rows[..] else { return false };
    let (all_seconds, all_calls) = others.iter().fold((0.0, 0.0), |sum, row| (sum.0 + row.0, sum.1 + row.1));
    let is_near = |difference: f64| difference.abs() <= ROUNDING * others.len() as f64;
    // Beside a single timer that has run, it could be that one's only child.
    others.iter().filter(|(seconds, _)| !is_near(*seconds)).count() > 1
        && matches!(lines.last(), Some(Line::Row { name, .. }) if is_named_like_total(name))
        && is_near(seconds - all_seconds)
        && *calls == all_calls
}

fn is_named_like_total(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    name.trim_ascii().is_empty()
        || [&b"total"[..], b"sum"].iter().any(|word| memchr::memmem::find(&name, word).is_some())
}
