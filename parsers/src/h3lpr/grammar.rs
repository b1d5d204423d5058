//! The rows of each layout. A name can hold `;`, so the fields are counted from the right.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while_m_n};
use nom::character::complete::{char, digit1, i64, space0, usize};
use nom::combinator::{all_consuming, map_opt, opt, recognize, verify};
use nom::sequence::{preceded, terminated};
use tracemill_core::Damage;

use super::records::{Layout, Line, Statistics};

type Parsed<'a, T> = nom::IResult<&'a [u8], T, ()>;

/// The level, if the layout has it, and the statistics.
type Fields = (Option<usize>, Statistics);

/// A field as `%.Nf` prints it. Only the number of decimals tells the layouts apart.
fn fixed<'a>(decimals: usize) -> impl Parser<&'a [u8], Output = f64, Error = ()> {
    let finite =
        recognize((digit1, char('.'), take_while_m_n(decimals, decimals, |byte: u8| byte.is_ascii_digit())));
    let number = recognize((opt(char('-')), alt((finite, tag(&b"inf"[..]), tag(&b"nan"[..])))));
    preceded((char(';'), space0), map_opt(number, |text| fast_float2::parse(text).ok()))
}

fn count(input: &[u8]) -> Parsed<'_, Option<i64>> {
    preceded(char(';'), i64).map(Some).parse(input)
}

fn level(input: &[u8]) -> Parsed<'_, Option<usize>> {
    preceded(char(';'), verify(usize, |&level| level > 0)).map(Some).parse(input)
}

/// The fields after the name.
fn fields(input: &[u8], layout: Layout) -> Parsed<'_, Fields> {
    let none = Statistics::default();
    match layout {
        Layout::Eleven | Layout::Ten => {
            let stddev = nom::combinator::cond(layout == Layout::Eleven, fixed(8));
            let (input, (level, mean, percent, per_call, mean_calls, min, max, stddev, min_calls, max_calls)) =
                (
                    level,
                    fixed(8),
                    fixed(8),
                    fixed(8),
                    count,
                    fixed(8).map(Some),
                    fixed(8).map(Some),
                    stddev,
                    count,
                    count,
                )
                    .parse(input)?;
            Ok((
                input,
                (
                    level,
                    Statistics {
                        mean,
                        percent,
                        per_call,
                        mean_calls,
                        min,
                        max,
                        stddev,
                        min_calls,
                        max_calls,
                        ..none
                    },
                ),
            ))
        }
        Layout::Six | Layout::Five => {
            let (input, level) = if layout == Layout::Six { level(input)? } else { (input, None) };
            let (input, (mean, percent, per_call, max_calls)) =
                (fixed(6), fixed(6), fixed(6), count).parse(input)?;
            Ok((input, (level, Statistics { mean, percent, per_call, max_calls, ..none })))
        }
        Layout::Flups => {
            // The share of the parent and the self time follow from the tree.
            let (
                input,
                (percent, _, mean, _, per_call, min_per_call, max_per_call, mean_calls, megabytes_per_second),
            ) = (
                fixed(6),
                fixed(6),
                fixed(6),
                fixed(6),
                fixed(6),
                fixed(6).map(Some),
                fixed(6).map(Some),
                count,
                fixed(2).map(Some),
            )
                .parse(input)?;
            Ok((
                input,
                (
                    None,
                    Statistics {
                        mean,
                        percent,
                        per_call,
                        min_per_call,
                        max_per_call,
                        mean_calls,
                        megabytes_per_second,
                        ..none
                    },
                ),
            ))
        }
    }
}

fn row(text: &[u8], layout: Layout) -> Option<(&[u8], Fields)> {
    let after_name = match layout {
        Layout::Eleven => 10,
        Layout::Ten | Layout::Flups => 9,
        Layout::Six => 5,
        Layout::Five => 4,
    };
    let (name, rest) = text.split_at(memchr::memrchr_iter(b';', text).nth(after_name - 1)?);
    let (_, fields) = all_consuming(terminated(|input| fields(input, layout), space0)).parse(rest).ok()?;
    Some((name, fields))
}

/// A spreadsheet writes an empty row as its separators.
pub(super) fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|byte| *byte == b';' || byte.is_ascii_whitespace())
}

pub(super) fn layout_of(text: &[u8]) -> Option<Layout> {
    Layout::ALL.into_iter().find(|&layout| row(text, layout).is_some())
}

/// Whether the first row is a name and the numbers of a layout, though not as H3LPR prints them.
pub(super) fn is_reformatted(prefix: &[u8]) -> bool {
    const FEWEST_NUMBERS: usize = 4;
    let is_number = |field: &&[u8]| {
        field.iter().any(u8::is_ascii_digit)
            && field.iter().all(|byte| byte.is_ascii_digit() || b" \r\"+-.,Ee%".contains(byte))
    };
    let is_row = |line: &[u8], separator: &u8| {
        let fields: Vec<_> =
            line.split(|byte| byte == separator).filter(|field| !field.trim_ascii().is_empty()).collect();
        matches!(&fields[..], [name, numbers @ ..] if !is_number(name) && numbers.len() >= FEWEST_NUMBERS && numbers.iter().all(is_number))
    };
    // H3LPR writes no header, where other programs' files of this name have one.
    let first = prefix
        .split(|&byte| byte == b'\n')
        .find(|line| line.iter().filter(|byte| b";,\t".contains(byte)).count() >= FEWEST_NUMBERS);
    first.is_some_and(|line| b";,\t".iter().any(|separator| is_row(line, separator)))
}

pub(super) fn line(text: &[u8], layout: Layout) -> Result<Line, Damage> {
    let looks_like_a_row =
        || text.ends_with(b";") || text.windows(2).any(|pair| pair[0] == b';' && pair[1].is_ascii_digit());
    // Zeros, or a lost newline, would otherwise pass for part of the next row's name.
    let is_name = |name: &[u8]| {
        memchr::memchr_iter(b';', name).filter(|&at| fixed(6).parse(&name[at..]).is_ok()).count() < 3
    };
    match row(text, layout).filter(|(name, _)| is_name(name)) {
        _ if text.contains(&0) => Err(Damage::malformed("a row", "zeros")),
        Some((name, (level, statistics))) => Ok(Line::Row { name: name.to_owned(), level, statistics }),
        None if layout.has_bare_names() && !looks_like_a_row() => Ok(Line::Bare(text.to_owned())),
        None => {
            Err(Damage::unexpected(format!("a row in the layout of the others ({})", layout.name()), text))
        }
    }
}

/// A line of flups's tree file: a level, the name, and then the names of its children.
pub(super) fn tree_line(text: &[u8]) -> Option<(usize, impl Iterator<Item = &[u8]>)> {
    let parsed: Parsed<'_, _> = terminated(usize, char(';')).parse(text);
    parsed.ok().map(|(names, level)| (level, names.split(|&byte| byte == b';')))
}
