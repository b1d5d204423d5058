//! The pieces of TAU's two syntaxes.

use memchr::memmem;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::space1;
use nom::combinator::{cond, rest, success};
use nom::sequence::{preceded, terminated};
use tracemill_core::{Damage, without_bom};

use super::records::{Attribute, Samples, TimerLine};
use crate::markup::{Element, Stop, Tag, bad_tag, markup, number, take_text, unescape};
use crate::numbers::{Parsed, float, integer, line_end};

pub(super) const BLOCK_START: &[u8] = b"<profile_xml>";

pub(super) fn is_xml(prefix: &[u8]) -> bool {
    let text = without_bom(prefix).trim_ascii_start();
    // An editor may add the declaration that TAU leaves out.
    let declared = text.starts_with(b"<?").then(|| markup(text).ok()).flatten();
    declared.map_or(text, |(rest, _)| rest.trim_ascii_start()).starts_with(BLOCK_START)
}

pub(super) fn is_text(prefix: &[u8]) -> bool {
    first_line(without_bom(prefix).trim_ascii_start()).is_ok()
}

/// The number of timers, and the metric's name.
pub(super) fn first_line(input: &[u8]) -> Parsed<'_, (u64, &[u8])> {
    let metric = alt((
        preceded(tag(&b"_MULTI_"[..]), rest),
        tag(&b"_hw_counters"[..]).map(|_| &b"Hardware Counter"[..]),
        success(&b"Time"[..]),
    ));
    (terminated(integer, (space1, tag(&b"templated_functions"[..]))), metric.map(<[u8]>::trim_ascii))
        .parse(input)
}

/// A line such as `3 userevents`.
pub(super) fn section(line: &[u8], name: &'static str) -> Option<u64> {
    terminated(integer, (space1, tag(name.as_bytes()), line_end)).parse(line).ok().map(|(_, count)| count)
}

#[inline]
pub(super) fn samples(input: &[u8]) -> Parsed<'_, Samples> {
    let (input, (count, max, min, mean, sum_squares, ())) =
        (float, float, float, float, float, line_end).parse(input)?;
    Ok((input, Samples { count, max, min, mean, sum_squares }))
}

/// Splits `"name" numbers` at the last quote. Names are not escaped, and can hold quotes themselves.
fn quoted_name(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.strip_prefix(b"\"")?;
    let quote = memchr::memrchr(b'"', line)?;
    Some((&line[..quote], &line[quote + 1..]))
}

pub(super) fn timer_line(line: &[u8], has_squares: bool) -> Option<TimerLine<'_>> {
    const GROUPS_START: &[u8] = b" GROUP=\"";
    let line = line.trim_ascii_end();
    let (line, groups) = match line.strip_suffix(b"\"") {
        Some(line) => match memmem::rfind(line, GROUPS_START) {
            Some(start) => (&line[..start], &line[start + GROUPS_START.len()..]),
            // APEX's converter writes the groups without their label.
            None => memchr::memrchr(b'"', line).map(|quote| (&line[..quote], &line[quote + 1..]))?,
        },
        None => (line, &[][..]),
    };
    let (name, numbers) = quoted_name(line)?;
    let (_, (calls, subcalls, exclusive, inclusive, ..)) =
        (float, float, float, float, cond(has_squares, float), float, line_end).parse(numbers).ok()?;
    Some(TimerLine { name, groups, values: [calls, subcalls, exclusive, inclusive] })
}

pub(super) fn counter_line(line: &[u8]) -> Option<(&[u8], Samples)> {
    let (name, numbers) = quoted_name(line)?;
    Some((name, samples(numbers).ok()?.1))
}

/// For a line that did not parse: its numbers, or `None` if it looks like the start of a name that goes on.
pub(super) fn bad_numbers(line: &[u8]) -> Option<&[u8]> {
    let before_groups = memmem::rfind(line, b" GROUP=").map_or(line, |start| &line[..start]);
    match quoted_name(before_groups) {
        _ if !line.starts_with(b"\"") => Some(line),
        Some((_, numbers))
            if before_groups.len() < line.len()
                || numbers.iter().filter(|byte| byte.is_ascii_digit()).count() > 2 =>
        {
            Some(numbers.trim_ascii())
        }
        _ => None,
    }
}

/// Passes each element up to `</parent>` to `child`, which may take its content from `input`.
pub(super) fn children<'a>(
    parent: &Element<'a>,
    input: &mut &'a [u8],
    mut child: impl FnMut(Element<'a>, &mut &'a [u8]) -> Result<(), Stop>,
) -> Result<(), Stop> {
    if parent.is_empty {
        return Ok(());
    }
    loop {
        let at_tag = &input[memchr::memchr(b'<', input).ok_or(Stop::NeedsMore)?..];
        let (rest, tag) = markup(at_tag)
            .map_err(|error| if error.is_incomplete() { Stop::NeedsMore } else { bad_tag(at_tag).into() })?;
        *input = rest;
        match tag {
            Tag::Open(element) => child(element, input)?,
            Tag::Close(name) if name == parent.name => return Ok(()),
            Tag::Close(_) => {
                return Err(Damage::unexpected(
                    format!("</{}>", parent.name.escape_ascii()),
                    &at_tag[..at_tag.len() - rest.len()],
                )
                .into());
            }
            Tag::Other => {}
        }
    }
}

/// A value can hold attributes of its own, which are kept as they are written.
fn nested_content<'a>(element: &Element<'a>, input: &mut &'a [u8]) -> Result<&'a [u8], Stop> {
    let (whole, mut open) = (*input, 1);
    loop {
        let (rest, content) = element.content(input)?;
        let end = whole.len() - input.len() + content.len();
        *input = rest;
        if !content.starts_with(b"<![") && content.contains(&b'<') {
            open += memmem::find_iter(content, b"<value>").count();
        }
        open -= 1;
        if open == 0 {
            return Ok(&whole[..end]);
        }
    }
}

/// The rest of an `<attribute>`.
pub(super) fn attribute<'a>(element: &Element<'a>, input: &mut &'a [u8]) -> Result<Attribute<'a>, Stop> {
    let mut attribute = Attribute::default();
    children(element, input, |child, input| {
        if child.name == b"value" {
            attribute.value = unescape(nested_content(&child, input)?);
            return Ok(());
        }
        let text = take_text(&child, input)?;
        match child.name {
            b"name" => attribute.name = text,
            b"timer_context" => attribute.timer_context = Some(text),
            b"call_number" => attribute.call_number = number(&text),
            b"timestamp" => attribute.timestamp = number(&text),
            _ => {}
        }
        Ok(())
    })?;
    Ok(attribute)
}
