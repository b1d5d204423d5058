//! A tokeniser for the XML-like text of Cube and TAU.
//!
//! Neither is XML: both allow a bare `&`, CubePL puts `<` inside elements, and TAU has many roots with
//! stray bytes between them. These parsers are streaming, and ask for more input with `Incomplete`.

use std::borrow::Cow;

use memchr::memmem;
use nom::branch::alt;
use nom::bytes::streaming::{tag, take, take_till, take_till1, take_until};
use nom::combinator::{recognize, value};
use nom::multi::many0_count;
use nom::sequence::{delimited, preceded, terminated};
use nom::{Needed, Parser};
use tracemill_core::{Cursor, Damage};

pub(crate) type Parsed<'a, T> = nom::IResult<&'a [u8], T, ()>;

const CDATA_START: &[u8] = b"<![CDATA[";
const CDATA_END: &[u8] = b"]]>";
const NEEDS_MORE: nom::Err<()> = nom::Err::Incomplete(Needed::Unknown);

#[derive(Clone, Copy)]
pub(crate) enum Tag<'a> {
    Open(Element<'a>),
    Close(&'a [u8]),
    /// A comment, a declaration or character data.
    Other,
}

#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    pub(crate) name: &'a [u8],
    attributes: &'a [u8],
    /// Written as `<name/>`.
    pub(crate) is_empty: bool,
}

fn enclosed<'a>(
    start: &'static [u8],
    end: &'static [u8],
) -> impl Parser<&'a [u8], Output = &'a [u8], Error = ()> {
    delimited(tag(start), take_until(end), tag(end))
}

fn quoted(input: &[u8]) -> Parsed<'_, &[u8]> {
    match input {
        [] => Err(NEEDS_MORE),
        [quote @ (b'"' | b'\''), rest @ ..] => {
            terminated(take_till(|byte| byte == *quote), take(1_usize)).parse(rest)
        }
        _ => Err(nom::Err::Error(())),
    }
}

fn ends_name(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b'/' | b'>' | b'<')
}

fn element(input: &[u8]) -> Parsed<'_, Element<'_>> {
    let (rest, name) = preceded(tag(&b"<"[..]), take_till1(ends_name)).parse(input)?;
    if let [b'>', rest @ ..] = rest {
        return Ok((rest, Element { name, attributes: &[], is_empty: false }));
    }
    let attributes =
        recognize(many0_count(alt((take_till1(|byte| matches!(byte, b'"' | b'\'' | b'>' | b'<')), quoted))));
    let (rest, attributes) = terminated(attributes, tag(&b">"[..])).parse(rest)?;
    Ok((rest, Element { name, attributes, is_empty: attributes.ends_with(b"/") }))
}

/// The tag at the start of `input`.
pub(crate) fn markup(input: &[u8]) -> Parsed<'_, Tag<'_>> {
    match input.get(1).ok_or(NEEDS_MORE)? {
        b'/' => delimited(tag(&b"</"[..]), take_till(|byte| byte == b'>'), tag(&b">"[..]))
            .map(|name: &[u8]| Tag::Close(name.trim_ascii_end()))
            .parse(input),
        b'!' | b'?' => {
            let declaration = preceded(take_till(|byte| byte == b'>'), tag(&b">"[..]));
            value(Tag::Other, alt((enclosed(b"<!--", b"-->"), enclosed(CDATA_START, CDATA_END), declaration)))
                .parse(input)
        }
        _ => element.map(Tag::Open).parse(input),
    }
}

/// For what [`markup`] has refused. Only the name is quoted, since more may not be in the window.
pub(crate) fn bad_tag(input: &[u8]) -> Damage {
    let name = input.iter().skip(1).take_while(|&&byte| !ends_name(byte)).count();
    Damage::unexpected("a whole tag", &input[..input.len().min(name + 2)])
}

impl<'a> Element<'a> {
    /// The attribute's value, with entities resolved.
    pub(crate) fn attribute(&self, wanted: &str) -> Option<Cow<'a, [u8]>> {
        let mut rest = self.attributes;
        loop {
            let (after, (key, value)) =
                (take_till(|byte| matches!(byte, b'"' | b'\'')), quoted).parse(rest).ok()?;
            if key.trim_ascii_end().strip_suffix(b"=")?.trim_ascii() == wanted.as_bytes() {
                return Some(unescape(value));
            }
            rest = after;
        }
    }

    /// The attribute as a number. Its absence is `None`, and anything else in it is damage.
    pub(crate) fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, Damage> {
        let parse = |text: Cow<'_, [u8]>| {
            number(&text).ok_or_else(|| Damage::unexpected(format!("a number in `{name}`"), &text))
        };
        self.attribute(name).map(parse).transpose()
    }

    pub(crate) fn required<T: std::str::FromStr>(&self, name: &str) -> Result<T, Damage> {
        self.number(name)?
            .ok_or_else(|| Damage::malformed(format!("`{name}` in <{}>", self.name.escape_ascii()), "none"))
    }

    /// Everything up to this element's closing tag, as it is written. `input` follows the opening tag.
    pub(crate) fn content(&self, input: &'a [u8]) -> Parsed<'a, &'a [u8]> {
        if self.is_empty {
            return Ok((input, &[]));
        }
        let mut end = 0;
        loop {
            end += memchr::memchr(b'<', &input[end..]).ok_or(NEEDS_MORE)?;
            let rest = &input[end..];
            if let Some(inside) = rest.strip_prefix(CDATA_START) {
                end += CDATA_START.len() + memmem::find(inside, CDATA_END).ok_or(NEEDS_MORE)?;
            } else if let Some(after) = rest.strip_prefix(b"</").and_then(|rest| rest.strip_prefix(self.name))
                && let Some(after) = after.trim_ascii_start().strip_prefix(b">")
            {
                return Ok((after, &input[..end]));
            }
            end += 1;
        }
    }
}

pub(crate) fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

/// Resolves entities and character data, and turns CRLF into LF. An unknown entity stays as it is.
pub(crate) fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    let special = |text| memchr::memchr3(b'&', b'<', b'\r', text);
    if special(text).is_none() {
        return text.into();
    }
    let mut plain = Vec::with_capacity(text.len());
    while let Some(at) = special(text) {
        plain.extend(text.split_off(..at).unwrap_or_default());
        if let Ok((rest, inside)) = enclosed(CDATA_START, CDATA_END).parse(text) {
            plain.extend(inside);
            text = rest;
        } else if let Some((character, rest)) = entity(text) {
            plain.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            text = rest;
        } else {
            plain.extend(text[..1].iter().filter(|_| !text.starts_with(b"\r\n")));
            text = &text[1..];
        }
    }
    plain.extend(text);
    plain.into()
}

fn entity(text: &[u8]) -> Option<(char, &[u8])> {
    const LONGEST: usize = "#x10ffff;".len();
    let text = text.strip_prefix(b"&")?;
    let end = text.iter().take(LONGEST).position(|&byte| byte == b';')?;
    let character = match &text[..end] {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x', hex @ ..] => char::from_u32(u32::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()?)?,
        [b'#', decimal @ ..] => char::from_u32(number(decimal)?)?,
        _ => return None,
    };
    Some((character, &text[end + 1..]))
}

/// For [`next_tag`], where any text may stand between tags.
pub(crate) fn is_zero(byte: u8) -> bool {
    byte == 0
}

/// For [`next_tag`], where text between tags would be values that have lost theirs.
pub(crate) fn is_not_space(byte: u8) -> bool {
    !byte.is_ascii_whitespace()
}

/// Why a handler of tags could not take one.
pub(crate) enum Stop {
    /// The element's content goes on past the window. The handler has changed nothing.
    NeedsMore,
    Damage(Damage),
}

impl From<Damage> for Stop {
    fn from(damage: Damage) -> Self {
        Self::Damage(damage)
    }
}

impl From<nom::Err<()>> for Stop {
    fn from(_: nom::Err<()>) -> Self {
        Self::NeedsMore
    }
}

/// Gives the next tag to `handle`, with the input after it, from which `handle` may take more.
/// Returns `None` at the end of the input. Text between tags is passed over,
/// unless a byte of it `is_stray`. Zeros inside an element are always damage: they can hide its end.
///
/// On damage, the cursor is left at the start of the tag.
pub(crate) fn next_tag<T>(
    cursor: &mut Cursor,
    is_stray: impl Fn(u8) -> bool,
    mut handle: impl for<'a> FnMut(Tag<'a>, &mut &'a [u8]) -> Result<T, Stop>,
) -> Result<Option<T>, Damage> {
    loop {
        let stop = cursor.window().iter().position(|&byte| byte == b'<' || is_stray(byte));
        cursor.consume(stop.unwrap_or(cursor.window().len()));
        let window = cursor.window();
        if let Some(stray) = window.first().filter(|&&byte| byte != b'<') {
            return Err(Damage::unexpected("a tag", std::slice::from_ref(stray)));
        }
        let handled = match markup(window) {
            Ok((mut rest, tag)) => handle(tag, &mut rest).map(|outcome| (outcome, window.len() - rest.len())),
            Err(nom::Err::Incomplete(_)) => Err(Stop::NeedsMore),
            Err(_) => Err(bad_tag(window).into()),
        };
        match handled {
            Ok((_, used)) if memchr::memchr(0, &window[..used]).is_some() => {
                return Err(Damage::malformed("an element", "zeros inside it"));
            }
            Ok((outcome, used)) => {
                cursor.consume(used);
                return Ok(Some(outcome));
            }
            Err(Stop::Damage(damage)) => return Err(damage),
            Err(Stop::NeedsMore) if cursor.fill()? => {}
            Err(Stop::NeedsMore) if cursor.window().is_empty() => return Ok(None),
            Err(Stop::NeedsMore) => return Err(Damage::truncated("the rest of an element")),
        }
    }
}

/// Takes the element's text from `input`, with entities resolved.
pub(crate) fn take_text<'a>(element: &Element<'a>, input: &mut &'a [u8]) -> Result<Cow<'a, [u8]>, Stop> {
    let (rest, content) = element.content(input)?;
    *input = rest;
    Ok(unescape(content))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_unescaped_leniently() {
        let text = b"a &amp; b & c &#xe9;&#65;&nope; <![CDATA[<x>&lt;]]]> i < 3\r\n";
        assert_eq!(String::from_utf8_lossy(&unescape(text)), "a & b & c \u{e9}A&nope; <x>&lt;] i < 3\n");
    }

    #[test]
    fn content_ends_at_its_own_tag_outside_character_data() {
        let Ok((rest, Tag::Open(element))) =
            markup(b"<name a = 'x>y' id=\"7\">f<names></names><![CDATA[</name>]]></name >z")
        else {
            panic!()
        };
        assert_eq!(
            (element.attribute("a").as_deref(), element.required::<u8>("id").ok()),
            (Some(&b"x>y"[..]), Some(7))
        );
        assert_eq!(element.content(rest), Ok((&b"z"[..], &b"f<names></names><![CDATA[</name>]]>"[..])));
        assert!((0..rest.len() - 1).all(|len| element.content(&rest[..len]).is_err()));
    }
}
