//! The anchor, and the framing of chunks and records.

use nom::Parser;
use nom::bytes::complete::tag;
use nom::combinator::cond;
use nom::multi::length_count;
use nom::number::Endianness;
use nom::number::complete::{u32, u64};
use tracemill_core::Damage;

use super::layout::{Field, Layout};
use super::values::{Parsed, byte, byte_order, compressed, fixed, refuse, text};

pub(super) const HEADER_BYTES: usize = 18;
const END_OF_CHUNK: u8 = 0;
const END_OF_FILE: u8 = 2;
const TIMESTAMP: u8 = 5;
const ATTRIBUTE_LIST: u8 = 6;
const LONG_LENGTH: u8 = 0xff;
pub(super) const ENTER: u8 = 12;
pub(super) const LEAVE: u8 = 13;

#[derive(Debug)]
pub(super) struct Anchor<'a> {
    pub(super) version: [u8; 3],
    pub(super) event_chunk_bytes: u64,
    pub(super) definition_chunk_bytes: u64,
    pub(super) substrate: u8,
    pub(super) compression: u8,
    pub(super) definitions: u64,
    pub(super) machine: &'a [u8],
    pub(super) creator: &'a [u8],
    pub(super) description: &'a [u8],
    pub(super) properties: Vec<(&'a [u8], &'a [u8])>,
}

pub(super) fn magic(input: &[u8]) -> Parsed<'_, Endianness> {
    let (input, (order, _)) = (byte_order, tag(&b"OTF2\0"[..])).parse(input)?;
    Ok((input, order))
}

pub(super) fn anchor(input: &[u8]) -> Parsed<'_, Anchor<'_>> {
    let (input, order) = magic(input)?;
    let (input, (anchor_format, _trace_format, major, minor, patch)) =
        (byte, byte, byte, byte, byte).parse(input)?;
    let (input, (event_chunk_bytes, definition_chunk_bytes, substrate, compression)) =
        (u64(order), u64(order), byte, byte).parse(input)?;
    let (input, (_locations, definitions, machine, creator, description)) =
        (u64(order), u64(order), text, text, text).parse(input)?;
    let (input, properties) = cond(anchor_format > 1, length_count(u32(order), (text, text))).parse(input)?;
    let (version, properties) = ([major, minor, patch], properties.unwrap_or_default());
    Ok((
        input,
        Anchor {
            version,
            event_chunk_bytes,
            definition_chunk_bytes,
            substrate,
            compression,
            definitions,
            machine,
            creator,
            description,
            properties,
        },
    ))
}

#[inline(always)]
fn body(input: &[u8], order: Endianness) -> Parsed<'_, &[u8]> {
    let (input, length) = match byte(input)? {
        (input, LONG_LENGTH) => u64(order).parse(input)?,
        (input, short) => (input, short.into()),
    };
    let split = usize::try_from(length).ok().and_then(|length| input.split_at_checked(length));
    split.map_or_else(|| refuse(input), |(body, rest)| Ok((rest, body)))
}

/// One compressed number, which has no length before it.
#[inline(always)]
fn bare_body(input: &[u8], order: Endianness) -> Parsed<'_, &[u8]> {
    let (rest, _) = compressed(input, order, 8)?;
    Ok((rest, &input[..input.len() - rest.len()]))
}

/// One event of a location, as it is stored: its time is not corrected, and its ids are those of the location.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// In ticks of the trace's clock.
    pub ticks: u64,
    /// The id of its kind of record.
    pub kind: u8,
    pub(super) body: &'a [u8],
    pub(super) attributes: &'a [u8],
    pub(super) order: Endianness,
}

impl<'a> Event<'a> {
    /// Such as `Enter` or `MpiSend`, or `Unknown` for a record of a newer version.
    pub fn name(&self) -> &'static str {
        Layout::of_event(self.kind).map_or("Unknown", |layout| layout.name)
    }

    /// Gives `take` each field. Returns whether all were there.
    pub fn fields(&self, take: impl FnMut(Field<'a>)) -> bool {
        Layout::of_event(self.kind).is_none_or(|layout| layout.read(self.body, self.order, take))
    }

    /// Gives `take` the fields `attribute`, `type` and `value` of each attribute. Returns whether all were there.
    pub fn attributes(&self, take: impl FnMut(Field<'a>)) -> bool {
        self.attributes.is_empty() || Layout::of_attributes().read(self.attributes, self.order, take)
    }
}

/// An Enter or a Leave without attributes.
#[derive(Clone, Copy, Debug)]
pub(super) struct PlainCall {
    pub(super) ticks: u64,
    pub(super) is_enter: bool,
    /// The location's id for it.
    pub(super) region: u32,
}

/// What comes next in a chunk.
pub(super) enum Step<T> {
    Record(T),
    EndOfChunk,
    EndOfFile,
}

/// A place in one chunk.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub(super) offset: usize,
    pub(super) order: Endianness,
    ticks: u64,
}

#[cold]
fn broken(chunk: &[u8], offset: usize, is_last: bool) -> Damage {
    // No record crosses the end of a chunk, so only the file's can cut one.
    const LONGEST_USUAL_RECORD: usize = 257;
    match chunk.get(offset) {
        Some(kind) if !is_last || chunk.len() - offset > LONGEST_USUAL_RECORD => Damage::malformed(
            "a record that ends within its chunk",
            format!("one of type {kind} that does not"),
        ),
        _ => Damage::truncated("a further record, or the one that ends the file; copy the trace again"),
    }
}

impl Position {
    pub(super) fn start_of(chunk: &[u8]) -> Result<Self, Damage> {
        match byte_order(chunk) {
            _ if chunk.len() < HEADER_BYTES => {
                Err(Damage::truncated("the header of a chunk; copy the trace again"))
            }
            Ok((_, order)) => Ok(Self { offset: HEADER_BYTES, order, ticks: 0 }),
            Err(_) => Err(Damage::unexpected("the header of a chunk", &chunk[..2])),
        }
    }

    /// The type and the body of a definition. `is_last` says whether the file ends with this chunk.
    pub(super) fn definition<'a>(
        &mut self,
        chunk: &'a [u8],
        is_last: bool,
    ) -> Result<Step<(u8, &'a [u8])>, Damage> {
        match &chunk[self.offset..] {
            [END_OF_CHUNK, ..] => Ok(Step::EndOfChunk),
            [END_OF_FILE, ..] => Ok(Step::EndOfFile),
            [] if !is_last => Ok(Step::EndOfChunk),
            rest => {
                let (rest, record) = (byte, |input| body(input, self.order))
                    .parse(rest)
                    .map_err(|_| broken(chunk, self.offset, is_last))?;
                self.offset = chunk.len() - rest.len();
                Ok(Step::Record(record))
            }
        }
    }

    #[inline(always)]
    fn event_in<'a>(&mut self, mut input: &'a [u8]) -> Parsed<'a, Step<Event<'a>>> {
        let (order, mut attributes) = (self.order, &[][..]);
        loop {
            let (kind, fields);
            (input, kind) = byte(input)?;
            (input, fields) = match kind {
                TIMESTAMP => {
                    (input, self.ticks) = fixed(input, order)?;
                    continue;
                }
                ENTER | LEAVE | 16 | 17 | 20 | 21 | 24 | 28..=30 => bare_body(input, order)?,
                END_OF_CHUNK => return Ok((input, Step::EndOfChunk)),
                END_OF_FILE => return Ok((input, Step::EndOfFile)),
                ATTRIBUTE_LIST => {
                    (input, attributes) = body(input, order)?;
                    continue;
                }
                _ => body(input, order)?,
            };
            return Ok((
                input,
                Step::Record(Event { ticks: self.ticks, kind, body: fields, attributes, order }),
            ));
        }
    }

    /// The next event and the place after it, if that is a plain call in a little-endian file. Most events are, and
    /// this reads them several times as fast as [`event`](Self::event), which takes all others.
    ///
    /// The bytes are an optional `05` with eight of time, the type, the size of the region's id, and that many more.
    #[inline(always)]
    pub(super) fn plain_call(self, chunk: &[u8]) -> Option<(PlainCall, Self)> {
        let bytes: &[u8; 16] =
            chunk.get(self.offset..)?.first_chunk().filter(|_| self.order == Endianness::Little)?;
        let (ticks, start) = match *bytes {
            [TIMESTAMP, a, b, c, d, e, f, g, h, ..] => (u64::from_le_bytes([a, b, c, d, e, f, g, h]), 9),
            _ => (self.ticks, 0),
        };
        let [kind @ (ENTER | LEAVE), size @ 0..=3, a, b, c, ..] = bytes[start..] else { return None };
        let region = u32::from_le_bytes([a, b, c, 0]) & ((1 << (8 * size)) - 1);
        let offset = self.offset + start + 2 + usize::from(size);
        Some((PlainCall { ticks, is_enter: kind == ENTER, region }, Self { offset, ticks, ..self }))
    }

    #[inline(always)]
    pub(super) fn event<'a>(&mut self, chunk: &'a [u8], is_last: bool) -> Result<Step<Event<'a>>, Damage> {
        match self.event_in(&chunk[self.offset..]) {
            Ok((rest, step)) => {
                self.offset = chunk.len() - rest.len();
                Ok(step)
            }
            Err(_) if self.offset == chunk.len() && !is_last => Ok(Step::EndOfChunk),
            Err(_) => Err(broken(chunk, self.offset, is_last)),
        }
    }
}

/// The events of one `.evt` file, without Arrow and without a copy. `anchor` is the content of the trace's `.otf2` file.
/// They end with the first error.
pub fn events<'a>(
    anchor_file: &[u8],
    file: &'a [u8],
) -> impl Iterator<Item = Result<Event<'a>, Damage>> + use<'a> {
    let chunk_bytes =
        anchor(anchor_file).ok().and_then(|(_, anchor)| usize::try_from(anchor.event_chunk_bytes).ok());
    let (mut start, mut place, mut has_ended) = (0_usize, None, false);
    let mut next = move || loop {
        let size = chunk_bytes
            .filter(|&size| size > HEADER_BYTES)
            .ok_or_else(|| Damage::malformed("an OTF2 anchor", "other bytes"))?;
        let rest = file.get(start..).unwrap_or_default();
        let (chunk, at) = (&rest[..size.min(rest.len())], start as u64);
        let mut position =
            place.map_or_else(|| Position::start_of(chunk), Ok).map_err(|damage| damage.at(at))?;
        match position
            .event(chunk, rest.len() <= size)
            .map_err(|damage| damage.at(at + position.offset as u64))?
        {
            Step::Record(event) => {
                place = Some(position);
                return Ok(Some(event));
            }
            Step::EndOfChunk => (start, place) = (start.saturating_add(size), None),
            Step::EndOfFile => return Ok(None),
        }
    };
    std::iter::from_fn(move || {
        let item = if has_ended { None } else { next().transpose() };
        has_ended = !matches!(item, Some(Ok(_)));
        item
    })
}

/// Gives `take` each record of a definition file, and returns the damage that has ended it early, if any.
pub(super) fn for_each_definition(
    data: &tracemill_core::Data,
    chunk_bytes: u64,
    mut take: impl FnMut(u8, &[u8], Endianness) -> Result<(), Damage>,
) -> Result<(), Damage> {
    for start in (0..).map(|chunk| chunk * chunk_bytes) {
        let chunk = data.read(start.min(data.len())..data.len().min(start + chunk_bytes))?;
        let mut position = Position::start_of(&chunk).map_err(|damage| damage.at(start.min(data.len())))?;
        loop {
            let at = start + position.offset as u64;
            match position
                .definition(&chunk, start + chunk_bytes >= data.len())
                .map_err(|damage| damage.at(at))?
            {
                Step::Record((kind, body)) => {
                    take(kind, body, position.order).map_err(|damage| damage.at(at))?
                }
                Step::EndOfChunk => break,
                Step::EndOfFile => return Ok(()),
            }
        }
    }
    Ok(())
}
