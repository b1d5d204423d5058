//! The lines of GA's files.

use nom::Parser;
use nom::combinator::verify;
use nom::sequence::terminated;
use tracemill_core::{Damage, without_bom};

use super::records::{Distribution, Event, Mark};
use crate::numbers::{Parsed, integer, line_end};

/// Enough of a file to tell its kind.
pub(super) const PREFIX_BYTES: usize = 4096;
const FIELDS: [&str; 9] = ["process", "handle", "ilo", "ihi", "jlo", "jhi", "op", "start", "end"];
const WIDE_FIELDS_FROM: usize = 7;

/// A whole line.
#[inline(always)]
pub(super) fn event(input: &[u8]) -> Parsed<'_, Event> {
    // A nom tuple is not inlined here, and costs a third of the time.
    let (mut input, mut narrow) = (input, [0; WIDE_FIELDS_FROM]);
    for field in &mut narrow {
        (input, *field) = integer(input)?;
    }
    let [process, handle, ilo, ihi, jlo, jhi, op] = narrow;
    let (input, start) = integer(input)?;
    let (input, end) = integer(input)?;
    let (input, ()) = line_end(input)?;
    Ok((input, Event { process, handle, patch: [ilo, ihi, jlo, jhi], op, start, end }))
}

/// A line of a merged file has the same shape, with a flag and a time in place of the two times.
pub(super) fn mark(input: &[u8]) -> Parsed<'_, Mark> {
    let mark = |Event { process, handle, patch: [ilo, ihi, jlo, jhi], op, start, end }| Mark {
        access: [process, handle, ilo, ihi, jlo, jhi, op],
        is_start: start == 1,
        time: end,
    };
    verify(event, |event| matches!(event.start, 1 | -1)).map(mark).parse(input)
}

/// Says what is wrong with a line that is no event.
pub(super) fn explain(mut line: &[u8]) -> Damage {
    if let Err(damage) = tracemill_core::check_line_ends(line) {
        return damage;
    }
    for (index, field) in FIELDS.into_iter().enumerate() {
        let parsed = if index < WIDE_FIELDS_FROM {
            integer::<i32>(line).map(|(rest, _)| rest)
        } else {
            integer::<i64>(line).map(|(rest, _)| rest)
        };
        match parsed {
            Ok(rest) => line = rest,
            Err(_) => {
                return Damage::unexpected(
                    format!("an integer for field {} ({field})", index + 1),
                    line.trim_ascii(),
                );
            }
        }
    }
    Damage::unexpected("the end of the line after nine integers", line.trim_ascii())
}

/// Splits off the first line, with its newline.
pub(super) fn split_line(input: &[u8]) -> (&[u8], &[u8]) {
    input.split_at(memchr::memchr(b'\n', input).map_or(input.len(), |newline| newline + 1))
}

/// The events in the text of a process's file, without Arrow. A bad line is an error, and the next is read.
///
/// ```
/// let text = b"3 -999 112 118 57 93 5 2898059006 2898063387\n";
/// let event = tracemill_parsers::ga::events(text).next().unwrap()?;
/// assert_eq!((event.op, event.end - event.start), (5, 4381));
/// # Ok::<(), tracemill_core::Damage>(())
/// ```
pub fn events(text: &[u8]) -> impl Iterator<Item = Result<Event, Damage>> {
    let mut offset = 0;
    text.split_inclusive(|&byte| byte == b'\n').zip(1..).filter_map(move |(stored, number)| {
        let (start, line) = (offset, if number == 1 { without_bom(stored) } else { stored });
        offset += stored.len() as u64;
        let parsed = match event(line) {
            Ok((_, event)) if is_cut(&event, line) => Err(cut_damage()),
            Ok((_, event)) => Ok(event),
            Err(_) if line.trim_ascii().is_empty() => return None,
            Err(_) => Err(explain(line)),
        };
        Some(parsed.map_err(|damage| damage.at(start).on_line(number)))
    })
}

/// An end that has lost digits comes before its start.
pub(super) fn is_cut(event: &Event, line: &[u8]) -> bool {
    event.end < event.start && line.last().is_some_and(u8::is_ascii_digit)
}

pub(super) fn cut_damage() -> Damage {
    Damage::truncated("the rest of the last line")
}

pub(super) fn distribution(input: &[u8]) -> Parsed<'_, Distribution> {
    let processes = terminated(verify(integer::<i32>, |&count| count > 0), line_end);
    let (input, (processes, j_extent, i_extent, ())) =
        (processes, integer, integer, line_end).parse(input.trim_ascii_start())?;
    Ok((input, Distribution { processes: processes.into(), j_extent, i_extent }))
}

/// The extents in C order, and the most events that follow.
pub(super) fn merged_head(input: &[u8]) -> Parsed<'_, (i64, i64, u64)> {
    terminated((integer, integer, integer), line_end).parse(input)
}

fn whole_lines(prefix: &[u8]) -> impl Iterator<Item = &[u8]> {
    prefix
        .split_inclusive(|&byte| byte == b'\n')
        .filter(|line| line.ends_with(b"\n") && !line.trim_ascii().is_empty())
}

/// Nine integers on a line could be anything, so a file with another name must look the part throughout.
pub(super) fn is_process_file(prefix: &[u8]) -> bool {
    const HANDLES: std::ops::Range<i32> = -1000..0;
    let Some(Ok(first)) = events(prefix).next() else { return false };
    let fits = |event: Event| {
        event.process == first.process && HANDLES.contains(&event.handle) && event.start <= event.end
    };
    first.process >= 0
        && fits(first)
        && whole_lines(prefix).take(3).all(|line| event(line).is_ok_and(|(_, event)| fits(event)))
}

pub(super) fn is_merged(prefix: &[u8]) -> bool {
    let mut lines = whole_lines(prefix);
    let is_boundary = |line: &&[u8]| (integer::<i64>, line_end).parse(line).is_ok();
    lines.next().is_some_and(|line| merged_head(line).is_ok())
        && lines.next().is_some_and(|line| (integer::<i64>, integer::<i64>, line_end).parse(line).is_ok())
        && lines
            .find(|line| !is_boundary(line))
            .is_some_and(|line| mark(line).is_ok_and(|(_, mark)| mark.is_start))
}
