//! Reads the lines of a profile, in whichever layout it has.

use tracemill_core::{Damage, Data, Limit, Rows};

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
            Ok(Some(line)) if line.text.trim_ascii().is_empty() => continue,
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
    }
    read
}
