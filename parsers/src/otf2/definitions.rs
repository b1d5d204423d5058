//! The global definitions as they are stored. A reference can come before its target, dangle, or be defined twice.

use std::fmt::Write;

use foldhash::HashMap;
use tracemill_core::{Damage, Data, Dictionary, Limit, Limits};

use super::grammar::for_each_definition;
use super::layout::{Field, Layout};
use super::local::STRING;
use super::values::{UNDEFINED, Value};

const STRING_RECORD: u8 = 10;

/// A definition other than a string. The items of its lists are fields of one name.
#[derive(Debug)]
pub(super) struct Record {
    pub(super) kind: &'static str,
    pub(super) fields: Box<[Field<'static>]>,
    /// The members of a group, which can be very many.
    pub(super) members: Vec<u64>,
}

impl Record {
    pub(super) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = u64> {
        self.fields.iter().filter(move |field| field.name == name).map(|field| field.value.bits())
    }

    /// `None` if an older writer has left it out.
    pub(super) fn later(&self, name: &str) -> Option<u64> {
        self.all(name).next()
    }

    pub(super) fn get(&self, name: &str) -> u64 {
        self.later(name).unwrap_or(UNDEFINED)
    }
}

#[derive(Debug, Default)]
pub(super) struct Definitions {
    pub(super) texts: Dictionary,
    strings: HashMap<u64, u32>,
    pub(super) records: Vec<Record>,
    /// With strings and unknown records.
    pub(super) count: u64,
    pub(super) bytes: usize,
}

impl Definitions {
    /// What was read before any damage stays.
    pub(super) fn read(&mut self, data: &Data, chunk_bytes: u64, limits: &Limits) -> Result<(), Damage> {
        let mut fields = Vec::new();
        for_each_definition(data, chunk_bytes, |id, body, order| {
            self.count += 1;
            let Some(layout) = Layout::of_definition(id) else { return Ok(()) };
            let (mut members, mut text) = (Vec::new(), None);
            fields.clear();
            let is_whole = layout.read(body, order, |Field { name, value, mapping }| {
                let value = match value {
                    Value::Unsigned(member)
                        if name == "member" && mapping.is_none() && layout.name == "Group" =>
                    {
                        return members.push(member);
                    }
                    Value::Text(bytes) => return text = Some(bytes),
                    Value::Unsigned(number) => Value::Unsigned(number),
                    Value::Signed(number) => Value::Signed(number),
                    Value::Float(number) => Value::Float(number),
                };
                fields.push(Field { name, value, mapping });
            });
            if !is_whole {
                return Err(Damage::malformed(
                    format!("the fields of a {} definition", layout.name),
                    "fewer",
                ));
            }
            self.bytes += size_of::<Record>() + size_of_val(&*fields) + 2 * size_of_val(&*members);
            match text.filter(|_| id == STRING_RECORD) {
                Some(text) => _ = self.strings.insert(fields[0].value.bits(), self.texts.intern_lossy(text)),
                None => self.records.push(Record { kind: layout.name, fields: fields[..].into(), members }),
            }
            limits.check(Limit::DefinitionBytes, (self.bytes + self.texts.memory()) as u64)
        })
    }

    pub(super) fn of_kind<'a>(&'a self, kinds: &'a [&str]) -> impl Iterator<Item = &'a Record> {
        self.records.iter().filter(|record| kinds.contains(&record.kind))
    }

    /// Of those with one id, the last stands.
    pub(super) fn by_id<'a>(&'a self, kinds: &'a [&str]) -> HashMap<u64, &'a Record> {
        self.of_kind(kinds).map(|record| (record.get("id"), record)).collect()
    }

    /// The number in [`texts`](Self::texts) of a string that is defined and not empty.
    pub(super) fn number_of(&self, string: u64) -> Option<u32> {
        self.strings.get(&string).copied().filter(|&number| !self.texts.text(number).is_empty())
    }

    pub(super) fn string(&self, id: u64) -> Option<&str> {
        self.number_of(id).map(|number| self.texts.text(number))
    }

    /// A string in place of its id, and nothing for what is undefined.
    pub(super) fn write_value(&self, field: Field<'_>, text: &mut String) {
        let _ = match field.value {
            Value::Unsigned(id) if field.mapping == Some(STRING) => {
                write!(text, "{}", self.string(id).unwrap_or_default())
            }
            Value::Unsigned(UNDEFINED) if field.mapping.is_some() => Ok(()),
            Value::Unsigned(number) => write!(text, "{number}"),
            Value::Signed(number) => write!(text, "{number}"),
            Value::Float(number) => write!(text, "{number}"),
            Value::Text(bytes) => write!(text, "{}", String::from_utf8_lossy(bytes)),
        };
    }

    /// Appends `name=value`, after a comma unless it is the first. What is past 4 KiB is left out.
    pub(super) fn write_field(&self, field: Field<'_>, text: &mut String) {
        const MOST_BYTES: usize = 4096;
        if text.len() < MOST_BYTES {
            text.extend([if text.is_empty() { "" } else { ", " }, field.name, "="]);
            self.write_value(field, text);
        } else if !text.ends_with('…') {
            text.push('…');
        }
    }
}
