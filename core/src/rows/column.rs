//! Growing columns. Unlike Arrow's builders, these can be cut back to an earlier row.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::{Float64Type, Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BooleanArray, DictionaryArray, ListArray, PrimitiveArray, StringArray,
};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, Field};

use super::{Dictionary, Entry};
use crate::schema::{Column, Kind};

/// The rows that are null, as ascending ranges: most columns have none, or little else.
#[derive(Debug)]
pub(super) struct Nulls {
    allowed: bool,
    ranges: Vec<Range<usize>>,
}

impl Nulls {
    /// Appends `values` to `column`, noting which of them are null.
    #[inline]
    pub(super) fn extend<T: Default>(
        &mut self,
        column: &mut Vec<T>,
        values: impl Iterator<Item = Option<T>>,
    ) {
        let first = column.len();
        column.extend(values.enumerate().map(|(row, value)| {
            value.unwrap_or_else(|| {
                self.add(first + row..first + row + 1);
                T::default()
            })
        }));
    }

    fn add(&mut self, rows: Range<usize>) {
        assert!(self.allowed || rows.is_empty(), "a null in a column that is not nullable");
        match self.ranges.last_mut() {
            Some(last) if last.end == rows.start => last.end = rows.end,
            _ => self.ranges.push(rows),
        }
    }

    fn truncate(&mut self, rows: usize) {
        self.ranges.retain_mut(|range| {
            range.end = range.end.min(rows);
            range.start < range.end
        });
    }

    fn finish(self, rows: usize) -> Option<NullBuffer> {
        if self.ranges.is_empty() {
            return None;
        }
        let mut valid = BooleanBufferBuilder::new(rows);
        for range in self.ranges {
            valid.append_n(range.start - valid.len(), true);
            valid.append_n(range.len(), false);
        }
        valid.append_n(rows - valid.len(), true);
        Some(NullBuffer::new(valid.finish()))
    }
}

/// Values of varying length: row `i` ends at `ends[i]` in `items`.
#[derive(Debug, Default)]
pub struct ItemLists<T> {
    pub(super) items: Vec<T>,
    pub(super) ends: Vec<usize>,
}

impl<T> ItemLists<T> {
    pub(super) fn push(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
        self.ends.push(self.items.len());
    }

    fn resize(&mut self, rows: usize) {
        self.ends.resize(rows, self.items.len());
        self.items.truncate(self.ends.last().copied().unwrap_or(0));
    }
}

/// The distinct values of a label column.
#[derive(Debug, Default)]
pub(super) struct Labels {
    pub(super) own: Dictionary,
    /// The keys of the entries of the dictionary with the serial `foreign`, as far as they were used.
    translated: Vec<i32>,
    foreign: u64,
}

impl Labels {
    const UNTRANSLATED: i32 = -1;
    /// Entries mostly come in order, and room is not worth making for each.
    const ENTRIES_AHEAD: usize = 64;

    #[inline]
    pub(super) fn key_of(&mut self, entry: Entry<'_>) -> i32 {
        match self.translated.get(entry.index as usize) {
            Some(&key) if key != Self::UNTRANSLATED && self.foreign == entry.dictionary.serial() => key,
            _ => self.translate(entry),
        }
    }

    fn translate(&mut self, Entry { dictionary, index }: Entry<'_>) -> i32 {
        if self.foreign != dictionary.serial() {
            self.foreign = dictionary.serial();
            self.translated.clear();
        }
        if self.translated.len() <= index as usize {
            self.translated.resize(index as usize + Self::ENTRIES_AHEAD, Self::UNTRANSLATED);
        }
        let key = self.own.intern(dictionary.text(index)) as i32;
        self.translated[index as usize] = key;
        key
    }
}

/// A plain tag is quicker to test than one hidden in a vector's capacity.
#[derive(Debug)]
#[repr(u8)]
pub(super) enum Values {
    Boolean(Vec<bool>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    UInt64(Vec<u64>),
    Float64(Vec<f64>),
    Text(ItemLists<u8>),
    Label(Vec<i32>, Box<Labels>),
    Int64List(ItemLists<i64>),
    Float64List(ItemLists<f64>),
}

/// Evaluates `$body` with `$vec` bound to the vector that has one element per row.
macro_rules! per_row {
    ($values:expr, $vec:ident => $body:expr) => {
        match $values {
            Values::Boolean($vec) => $body,
            Values::Int32($vec) => $body,
            Values::Int64($vec) => $body,
            Values::UInt64($vec) => $body,
            Values::Float64($vec) => $body,
            Values::Label($vec, _) => $body,
            Values::Text(ItemLists { ends: $vec, .. })
            | Values::Int64List(ItemLists { ends: $vec, .. })
            | Values::Float64List(ItemLists { ends: $vec, .. }) => $body,
        }
    };
}

/// What a column holds beyond a fixed size per row.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contents {
    /// List items, or bytes of text.
    pub(super) items: usize,
    pub(super) labels: usize,
}

#[derive(Debug)]
pub struct Builder {
    pub(super) values: Values,
    pub(super) nulls: Nulls,
    pub(super) kind: Kind,
}

impl Builder {
    pub(super) fn new(column: &Column) -> Self {
        let values = match column.kind() {
            Kind::Boolean => Values::Boolean(Vec::new()),
            Kind::Int32 => Values::Int32(Vec::new()),
            Kind::Int64 | Kind::Timestamp => Values::Int64(Vec::new()),
            Kind::UInt64 => Values::UInt64(Vec::new()),
            Kind::Float64 => Values::Float64(Vec::new()),
            Kind::Text => Values::Text(ItemLists::default()),
            Kind::Label => Values::Label(Vec::new(), Box::default()),
            Kind::Int64List => Values::Int64List(ItemLists::default()),
            Kind::Float64List => Values::Float64List(ItemLists::default()),
        };
        Self {
            values,
            nulls: Nulls { allowed: column.is_nullable(), ranges: Vec::new() },
            kind: column.kind(),
        }
    }

    /// The bytes that each row of such a column takes, whatever its value.
    pub(super) fn row_bytes(kind: Kind) -> usize {
        match kind {
            Kind::Boolean => 1,
            Kind::Int32 | Kind::Label => 4,
            _ => 8,
        }
    }

    /// The bytes of text and list items.
    #[inline]
    pub(super) fn item_bytes(&self) -> usize {
        match &self.values {
            Values::Text(lists) => lists.items.len(),
            Values::Label(_, labels) => labels.own.memory(),
            Values::Int64List(lists) => size_of_val(lists.items.as_slice()),
            Values::Float64List(lists) => size_of_val(lists.items.as_slice()),
            _ => 0,
        }
    }

    #[inline]
    pub(super) fn rows(&self) -> usize {
        per_row!(&self.values, vec => vec.len())
    }

    pub(super) fn reserve(&mut self, rows: usize) {
        per_row!(&mut self.values, vec => vec.reserve_exact(rows));
    }

    pub(super) fn contents(&self) -> Contents {
        let items = match &self.values {
            Values::Label(_, labels) => return labels.own.contents(),
            Values::Text(lists) => lists.items.len(),
            Values::Int64List(lists) => lists.items.len(),
            Values::Float64List(lists) => lists.items.len(),
            _ => 0,
        };
        Contents { items, labels: 0 }
    }

    pub(super) fn reserve_contents(&mut self, Contents { items, labels }: Contents) {
        match &mut self.values {
            Values::Text(lists) => lists.items.reserve_exact(items),
            Values::Label(_, own) => own.own.reserve(labels, items),
            Values::Int64List(lists) => lists.items.reserve_exact(items),
            Values::Float64List(lists) => lists.items.reserve_exact(items),
            _ => {}
        }
    }

    pub(super) fn push_nulls(&mut self, count: usize) {
        let rows = self.rows();
        self.nulls.add(rows..rows + count);
        self.resize(rows + count);
    }

    pub(super) fn truncate(&mut self, rows: usize) {
        self.nulls.truncate(rows);
        self.resize(rows);
    }

    fn resize(&mut self, rows: usize) {
        match &mut self.values {
            Values::Text(lists) => lists.resize(rows),
            Values::Int64List(lists) => lists.resize(rows),
            Values::Float64List(lists) => lists.resize(rows),
            values => per_row!(values, vec => vec.resize(rows, Default::default())),
        }
    }

    pub(super) fn finish(self) -> Result<ArrayRef, ArrowError> {
        let rows = self.rows();
        let nulls = self.nulls.finish(rows);
        Ok(match self.values {
            Values::Boolean(values) => Arc::new(BooleanArray::new(values.into(), nulls)),
            Values::Int32(values) => Arc::new(primitive::<Int32Type>(values, nulls)),
            Values::Int64(values) if self.kind == Kind::Timestamp => {
                Arc::new(primitive::<TimestampMicrosecondType>(values, nulls).with_timezone("UTC"))
            }
            Values::Int64(values) => Arc::new(primitive::<Int64Type>(values, nulls)),
            Values::UInt64(values) => Arc::new(primitive::<UInt64Type>(values, nulls)),
            Values::Float64(values) => Arc::new(primitive::<Float64Type>(values, nulls)),
            Values::Text(lists) => Arc::new(strings(lists.items, &lists.ends, nulls)?),
            Values::Label(keys, mut labels) => {
                if labels.own.memory() == 0 {
                    // Null rows hold the key 0, and readers expect even those to be in range.
                    labels.own.intern("");
                }
                let (text, ends) = labels.own.into_parts();
                let values = Arc::new(strings(text.into_bytes(), &ends, None)?);
                Arc::new(DictionaryArray::try_new(primitive::<Int32Type>(keys, nulls), values)?)
            }
            Values::Int64List(lists) => Arc::new(list::<Int64Type>(lists, nulls)?),
            Values::Float64List(lists) => Arc::new(list::<Float64Type>(lists, nulls)?),
        })
    }
}

/// Gives back a reservation that went mostly unused, since sinks hold on to batches.
fn trimmed<T>(mut values: Vec<T>) -> Vec<T> {
    /// An array's own parts take about as much.
    const NEGLIGIBLE_BYTES: usize = 256;
    if values.len() < values.capacity() / 2 && size_of_val(values.spare_capacity_mut()) > NEGLIGIBLE_BYTES {
        values.shrink_to_fit();
    }
    values
}

fn primitive<T: ArrowPrimitiveType>(values: Vec<T::Native>, nulls: Option<NullBuffer>) -> PrimitiveArray<T> {
    PrimitiveArray::new(trimmed(values).into(), nulls)
}

fn offsets(ends: &[usize]) -> Result<OffsetBuffer<i32>, ArrowError> {
    let total = ends.last().copied().unwrap_or(0);
    i32::try_from(total).map_err(|_| ArrowError::OffsetOverflowError(total))?;
    Ok(OffsetBuffer::new([0].iter().chain(ends).map(|&end| end as i32).collect()))
}

fn strings(text: Vec<u8>, ends: &[usize], nulls: Option<NullBuffer>) -> Result<StringArray, ArrowError> {
    StringArray::try_new(offsets(ends)?, trimmed(text).into(), nulls)
}

fn list<T: ArrowPrimitiveType>(
    lists: ItemLists<T::Native>,
    nulls: Option<NullBuffer>,
) -> Result<ListArray, ArrowError> {
    let field = Arc::new(Field::new_list_field(T::DATA_TYPE, false));
    ListArray::try_new(field, offsets(&lists.ends)?, Arc::new(primitive::<T>(lists.items, None)), nulls)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dictionary_and_its_copy_keep_their_own_labels() {
        let mut original = Dictionary::from_iter(["both"]);
        let mut copy = original.clone();
        assert_eq!([original.intern("old"), copy.intern("new"), copy.intern("both")], [1, 1, 0]);
        let mut labels = Labels::default();
        let keys = [original.entry(1), copy.entry(1), copy.entry(0)].map(|entry| labels.key_of(entry));
        assert_eq!(keys.map(|key| labels.own.text(key as u32)), ["old", "new", "both"]);
    }
}
