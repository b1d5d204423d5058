//! Typed access to a batch's columns, for aggregators and sinks.

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, Float64Array, Int32Array, Int64Array, ListArray,
    PrimitiveArray, RecordBatch, StringArray, UInt64Array,
};

use super::{Error, Result};

/// Finds a batch's columns by name. A missing column or another type is an error, not a panic.
#[derive(Clone, Copy, Debug)]
pub struct Columns<'a>(&'a RecordBatch);

impl<'a> Columns<'a> {
    /// A view of `batch`.
    pub fn new(batch: &'a RecordBatch) -> Self {
        Self(batch)
    }

    /// A column of any fixed-width type.
    pub fn primitive<T: ArrowPrimitiveType>(self, name: &str) -> Result<&'a PrimitiveArray<T>> {
        self.typed(name, |array| array.as_primitive_opt())
    }

    /// A column of `i32`.
    pub fn i32(self, name: &str) -> Result<&'a Int32Array> {
        self.primitive(name)
    }

    /// A column of `i64`.
    pub fn i64(self, name: &str) -> Result<&'a Int64Array> {
        self.primitive(name)
    }

    /// A column of `u64`.
    pub fn u64(self, name: &str) -> Result<&'a UInt64Array> {
        self.primitive(name)
    }

    /// A column of `f64`.
    pub fn f64(self, name: &str) -> Result<&'a Float64Array> {
        self.primitive(name)
    }

    /// A column of `bool`.
    pub fn bool(self, name: &str) -> Result<&'a BooleanArray> {
        self.typed(name, |array| array.as_boolean_opt())
    }

    /// A column of lists.
    pub fn list(self, name: &str) -> Result<&'a ListArray> {
        self.typed(name, |array| array.as_list_opt())
    }

    /// A column of text or labels.
    pub fn text(self, name: &str) -> Result<Texts<'a>> {
        self.typed(name, |array| Texts::new(array))
    }

    fn typed<T>(self, name: &str, cast: impl FnOnce(&'a ArrayRef) -> Option<T>) -> Result<T> {
        let array = self.0.column(self.0.schema_ref().index_of(name)?);
        cast(array)
            .ok_or_else(|| Error::Invalid(format!("the column `{name}` is of type {}", array.data_type())))
    }
}

/// A column of strings, whether or not they are held in a dictionary.
#[derive(Clone, Copy, Debug)]
pub struct Texts<'a> {
    keys: Option<&'a Int32Array>,
    values: &'a StringArray,
}

impl<'a> Texts<'a> {
    /// A view of `array`, if it holds strings.
    pub fn new(array: &'a dyn Array) -> Option<Self> {
        Some(match array.as_dictionary_opt::<Int32Type>() {
            Some(labels) => Self { keys: Some(labels.keys()), values: labels.values().as_string_opt()? },
            None => Self { keys: None, values: array.as_string_opt()? },
        })
    }

    /// The string in `row`, unless it is null.
    #[inline]
    pub fn get(&self, row: usize) -> Option<&'a str> {
        match self.keys {
            Some(keys) => keys.is_valid(row).then(|| self.values.value(keys.value(row) as usize)),
            None => self.values.is_valid(row).then(|| self.values.value(row)),
        }
    }

    /// A small number for the string in `row`, unless it is null. Rows with one number have the same string, so
    /// what follows from a label need be worked out only once in a batch.
    #[inline(always)]
    pub fn number(&self, row: usize) -> Option<usize> {
        match self.keys {
            Some(keys) => keys.is_valid(row).then(|| keys.value(row) as usize),
            None => self.values.is_valid(row).then_some(row),
        }
    }

    /// The string in `row`; empty if it is null.
    #[inline]
    pub fn value(&self, row: usize) -> &'a str {
        self.get(row).unwrap_or_default()
    }
}
