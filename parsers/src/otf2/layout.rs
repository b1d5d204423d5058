//! Reads the fields of any record by its entry in the catalogue.

use std::sync::LazyLock;

use nom::Parser;
use nom::number::Endianness;
use nom::number::complete::u64;

use super::catalog::{self, MAPPED_KINDS};
use super::values::{FIRST_REFERENCE_TYPE, Parsed, Value, byte, compressed, text, typed};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Encoding {
    Byte,
    Fixed,
    Compressed(u8),
    Signed,
    Text,
    /// As the field before it says.
    Typed,
}

#[derive(Debug)]
struct Slot {
    name: &'static str,
    encoding: Encoding,
    kind: Option<usize>,
    /// An older writer's record ends before it.
    is_later: bool,
    /// For a count, what repeats.
    repeated: Vec<Slot>,
}

#[derive(Debug)]
pub(super) struct Layout {
    pub(super) name: &'static str,
    slots: Vec<Slot>,
}

/// One field of a record, or one item of a list in it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Field<'a> {
    /// Such as `region` or `bytes`.
    pub name: &'static str,
    /// As stored. An id is still that of its location.
    pub value: Value<'a>,
    /// For an id, the type of the mapping table that translates it.
    pub mapping: Option<usize>,
}

fn slots(words: &mut impl Iterator<Item = &'static str>) -> Vec<Slot> {
    let (mut list, mut is_later) = (Vec::new(), false);
    while let Some(word) = words.next().filter(|&word| word != ".") {
        let Some((name, stored)) = word.trim_end_matches('*').split_once(':') else {
            is_later = true;
            continue;
        };
        let (encoding, kind) = stored.split_once('>').unwrap_or((stored, ""));
        let encoding = match encoding {
            "u8" => Encoding::Byte,
            "u64" => Encoding::Fixed,
            "c32" => Encoding::Compressed(4),
            "c64" => Encoding::Compressed(8),
            "s64" => Encoding::Signed,
            "str" => Encoding::Text,
            "value" => Encoding::Typed,
            other => unreachable!("the catalogue has no encoding `{other}`"),
        };
        let repeated = if word.ends_with('*') { slots(words) } else { Vec::new() };
        list.push(Slot {
            name,
            encoding,
            kind: MAPPED_KINDS.iter().position(|&mapped| mapped == kind),
            is_later,
            repeated,
        });
    }
    list
}

/// By id.
fn layouts(entries: &[(u8, &'static str, &'static str)]) -> Vec<Option<Layout>> {
    let layout = |id| {
        entries
            .iter()
            .find(|entry| entry.0 == id)
            .map(|&(_, name, fields)| Layout { name, slots: slots(&mut fields.split_whitespace()) })
    };
    (0..=u8::MAX).map(layout).collect()
}

fn read_slots<'a>(
    slots: &[Slot],
    mut input: &'a [u8],
    order: Endianness,
    take: &mut impl FnMut(Field<'a>),
) -> Parsed<'a, ()> {
    let mut previous = 0;
    for slot in slots {
        if slot.is_later && input.is_empty() {
            break;
        }
        let mut mapping = slot.kind;
        let value;
        (input, value) = match slot.encoding {
            Encoding::Compressed(width) => {
                compressed(input, order, width).map(|(rest, value)| (rest, Value::Unsigned(value)))?
            }
            Encoding::Byte => byte.map(|value| Value::Unsigned(value.into())).parse(input)?,
            Encoding::Fixed => u64(order).map(Value::Unsigned).parse(input)?,
            Encoding::Signed => {
                compressed(input, order, 8).map(|(rest, value)| (rest, Value::Signed(value.cast_signed())))?
            }
            Encoding::Text => text.map(Value::Text).parse(input)?,
            Encoding::Typed => {
                mapping = u64::checked_sub(previous, FIRST_REFERENCE_TYPE)
                    .map(|kind| kind as usize)
                    .filter(|&kind| kind < MAPPED_KINDS.len());
                typed(input, order, previous)?
            }
        };
        previous = value.bits();
        if slot.repeated.is_empty() {
            take(Field { name: slot.name, value, mapping });
        }
        // Each item takes a byte or more, so a false count soon fails.
        for _ in 0..if slot.repeated.is_empty() { 0 } else { previous } {
            (input, ()) = read_slots(&slot.repeated, input, order, take)?;
        }
    }
    Ok((input, ()))
}

impl Layout {
    pub(super) fn of_definition(id: u8) -> Option<&'static Self> {
        static ALL: LazyLock<Vec<Option<Layout>>> = LazyLock::new(|| layouts(catalog::DEFINITIONS));
        ALL[usize::from(id)].as_ref()
    }

    pub(super) fn of_event(id: u8) -> Option<&'static Self> {
        static ALL: LazyLock<Vec<Option<Layout>>> = LazyLock::new(|| layouts(catalog::EVENTS));
        ALL[usize::from(id)].as_ref()
    }

    pub(super) fn of_attributes() -> &'static Self {
        static LIST: LazyLock<Layout> = LazyLock::new(|| Layout {
            name: "AttributeList",
            slots: slots(&mut "n:c32* attribute:c32>Attribute type:u8 value:value .".split_whitespace()),
        });
        &LIST
    }

    /// Returns whether the body has all its fields. A newer writer may have added more.
    pub(super) fn read<'a>(
        &self,
        body: &'a [u8],
        order: Endianness,
        mut take: impl FnMut(Field<'a>),
    ) -> bool {
        read_slots(&self.slots, body, order, &mut take).is_ok()
    }
}
