//! The terminal table.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use tracemill_core::{Error, Result};
use unicode_width::UnicodeWidthStr;

use super::cell::{Cell, columns};
use super::printable;

/// Rows are held back in pages of this many, to learn the widths of their columns.
const PAGE_ROWS: usize = 1000;
/// A longer cell pushes the rest of its own row aside, and not every row's.
const WIDEST_COLUMN: usize = 160;
const SIGNIFICANT_DIGITS: usize = 9;

pub(crate) struct Aligned {
    is_numeric: Vec<bool>,
    widths: Vec<usize>,
    /// Until the first page is written, its first row is the header.
    page: Vec<Vec<String>>,
    is_first_page: bool,
}

impl Aligned {
    pub(crate) fn new(schema: &Schema) -> Self {
        let fields = schema.fields();
        Self {
            is_numeric: fields.iter().map(|field| field.data_type().is_numeric()).collect(),
            widths: vec![0; fields.len()],
            page: vec![fields.iter().map(|field| printable(field.name()).into_owned()).collect()],
            is_first_page: true,
        }
    }

    pub(crate) fn write(&mut self, batch: &RecordBatch, out: &mut dyn Write) -> Result<()> {
        let columns = columns(batch)?;
        for row in 0..batch.num_rows() {
            self.page.push(columns.iter().map(|column| show(column(row))).collect());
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
