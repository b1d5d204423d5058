//! The terminal table.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use tracemill_core::{Error, Quantity, Result};
use unicode_width::UnicodeWidthStr;

use super::cell::{Cell, columns};
use super::{printable, quantity};

/// Rows are held back in pages of this many, to learn the widths of their columns.
const PAGE_ROWS: usize = 1000;
/// A longer cell pushes the rest of its own row aside, and not every row's.
const WIDEST_COLUMN: usize = 160;
const SIGNIFICANT_DIGITS: usize = 9;

pub(crate) struct Aligned {
    /// The positions of the columns that are shown, each with what its numbers are.
    shown: Vec<(usize, Option<Quantity>)>,
    /// The column whose units go behind the numbers.
    units: Option<usize>,
    is_numeric: Vec<bool>,
    widths: Vec<usize>,
    /// Until the first page is written, its first row is the header.
    page: Vec<Vec<String>>,
    is_first_page: bool,
}

impl Aligned {
    pub(crate) fn new(schema: &Schema) -> Self {
        let has_units =
            schema.fields().iter().any(|field| Quantity::of(field) == Some(Quantity::InUnitOfRow));
        let units = schema.index_of("unit").ok().filter(|_| has_units);
        let fields = || schema.fields().iter().enumerate().filter(|(position, _)| Some(*position) != units);
        Self {
            shown: fields().map(|(position, field)| (position, Quantity::of(field))).collect(),
            units,
            is_numeric: fields().map(|(_, field)| field.data_type().is_numeric()).collect(),
            widths: vec![0; fields().count()],
            page: vec![fields().map(|(_, field)| printable(field.name()).into_owned()).collect()],
            is_first_page: true,
        }
    }

    pub(crate) fn write(&mut self, batch: &RecordBatch, out: &mut dyn Write) -> Result<()> {
        let columns = columns(batch)?;
        for row in 0..batch.num_rows() {
            let unit = self.units.map(|units| show(columns[units](row))).unwrap_or_default();
            let cell = |&(position, kind): &(usize, Option<Quantity>)| match (columns[position](row), kind) {
                (Cell::Float(value), Some(kind)) => quantity::show(value, kind, &unit),
                (Cell::Signed(value), Some(kind)) => quantity::show(value as f64, kind, &unit),
                (other, _) => show(other),
            };
            self.page.push(self.shown.iter().map(cell).collect());
            if self.page.len() >= PAGE_ROWS {
                self.flush(out).map_err(Error::Output)?;
            }
        }
        Ok(())
    }

    pub(crate) fn flush(&mut self, out: &mut dyn Write) -> io::Result<()> {
        for (column, cell) in self.page.iter().flat_map(|row| row.iter().enumerate()) {
            self.widths[column] = cell.width().min(WIDEST_COLUMN).max(self.widths[column]);
        }
        if std::mem::take(&mut self.is_first_page) {
            self.page.insert(1, self.widths.iter().map(|&width| "-".repeat(width)).collect());
        }
        for row in self.page.drain(..) {
            let cells =
                row.iter().zip(&self.widths).zip(&self.is_numeric).map(|((cell, width), is_numeric)| {
                    let padding = " ".repeat(width.saturating_sub(cell.width()));
                    if *is_numeric { padding + cell } else { format!("{cell}{padding}") }
                });
            writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

fn show(cell: Cell<'_>) -> String {
    let rounded = |value: f64, out: &mut String| {
        let rounded = format!("{value:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(value);
        Cell::Float(if value.fract() == 0.0 { value } else { rounded }).write(out);
    };
    let mut text = String::new();
    cell.write_with(&mut text, rounded);
    printable(&text).into_owned()
}
