//! One value of a batch, ready to be written as text.

use std::fmt::Write;

use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::timestamp_us_to_datetime;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{Array, ListArray, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use tracemill_core::{Error, Result, Texts};

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Null,
    Boolean(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Timestamp(i64),
    Text(&'a str),
    List(&'a ListArray, usize),
}

/// Gives the cell of a row.
pub(super) type Cells<'a> = Box<dyn Fn(usize) -> Cell<'a> + 'a>;

pub(super) fn columns(batch: &RecordBatch) -> Result<Vec<Cells<'_>>> {
    batch.columns().iter().map(|array| cells(array)).collect()
}

fn cells<'a>(array: &'a dyn Array) -> Result<Cells<'a>> {
    fn of<'a, A: Array>(array: &'a A, cell: impl Fn(&'a A, usize) -> Cell<'a> + 'a) -> Cells<'a> {
        Box::new(move |row| if array.is_null(row) { Cell::Null } else { cell(array, row) })
    }
    if let Some(texts) = Texts::new(array) {
        return Ok(Box::new(move |row| texts.get(row).map_or(Cell::Null, Cell::Text)));
    }
    Ok(match array.data_type() {
        DataType::Boolean => of(array.as_boolean(), |array, row| Cell::Boolean(array.value(row))),
        DataType::Int32 => {
            of(array.as_primitive::<Int32Type>(), |array, row| Cell::Signed(array.value(row).into()))
        }
        DataType::Int64 => of(array.as_primitive::<Int64Type>(), |array, row| Cell::Signed(array.value(row))),
        DataType::UInt64 => {
            of(array.as_primitive::<UInt64Type>(), |array, row| Cell::Unsigned(array.value(row)))
        }
        DataType::Float64 => {
            of(array.as_primitive::<Float64Type>(), |array, row| Cell::Float(array.value(row)))
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            of(array.as_primitive::<TimestampMicrosecondType>(), |array, row| {
                Cell::Timestamp(array.value(row))
            })
        }
        DataType::List(item) if matches!(item.data_type(), DataType::Int64 | DataType::Float64) => {
            of(array.as_list(), Cell::List)
        }
        other => return Err(Error::Invalid(format!("a column of type {other} cannot be printed"))),
    })
}

impl Cell<'_> {
    /// Writes the value without quotes or escapes. Floats read back to the same bits.
    pub(super) fn write(self, out: &mut String) {
        self.write_with(out, |value, out| out.push_str(ryu::Buffer::new().format(value)));
    }

    /// Like [`Cell::write`], with floats left to `float`.
    pub(super) fn write_with(self, out: &mut String, float: fn(f64, &mut String)) {
        match self {
            Self::Null => {}
            Self::Boolean(value) => out.push_str(if value { "true" } else { "false" }),
            Self::Signed(value) => out.push_str(itoa::Buffer::new().format(value)),
            Self::Unsigned(value) => out.push_str(itoa::Buffer::new().format(value)),
            Self::Float(value) => float(value, out),
            Self::Timestamp(value) => match timestamp_us_to_datetime(value) {
                // Writing to a string cannot fail.
                Some(moment) => write!(out, "{moment:?}Z").unwrap_or_default(),
                None => Self::Signed(value).write(out),
            },
            Self::Text(text) => out.push_str(text),
            Self::List(lists, row) => {
                let items = lists.value_offsets()[row] as usize..lists.value_offsets()[row + 1] as usize;
                out.push('[');
                if let Ok(item) = cells(lists.values()) {
                    for index in items.clone() {
                        out.push_str(if index > items.start { "," } else { "" });
                        item(index).write_with(out, float);
                    }
                }
                out.push(']');
            }
        }
    }
}
