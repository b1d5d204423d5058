//! The styles in which each row stands alone, so that batches can be formatted in parallel.

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use tracemill_core::{Column, Error, Result};

use super::cell::{Cell, Cells, columns};
use super::escape;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Lines {
    Csv { guard_formulas: bool },
    Json,
    Markdown,
}

impl Lines {
    pub(crate) fn header(self, schema: &Schema) -> Result<Vec<u8>> {
        let names = schema.fields().iter().map(|field| Box::new(|_| Cell::Text(field.name())) as Cells<'_>);
        let names: Vec<_> = names.collect();
        match self {
            Self::Csv { guard_formulas } => csv(&names, 1, guard_formulas),
            Self::Json => Ok(Vec::new()),
            Self::Markdown => {
                let rule = schema
                    .fields()
                    .iter()
                    .map(|field| if field.data_type().is_numeric() { "---:|" } else { "---|" });
                Ok(format!("{}|{}\n", markdown(&names, 1), rule.collect::<String>()).into_bytes())
            }
        }
    }

    pub(crate) fn rows(self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let columns = columns(batch)?;
        match self {
            Self::Csv { guard_formulas } => csv(&columns, batch.num_rows(), guard_formulas),
            Self::Json => json(batch, &columns).map_err(|error| Error::Output(error.into())),
            Self::Markdown => Ok(markdown(&columns, batch.num_rows()).into_bytes()),
        }
    }
}

fn csv(columns: &[Cells<'_>], rows: usize, guard_formulas: bool) -> Result<Vec<u8>> {
    let failed = |error: csv::Error| Error::Output(error.into());
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut field = String::new();
    for row in 0..rows {
        for cell in columns.iter().map(|column| column(row)) {
            field.clear();
            if guard_formulas && matches!(cell, Cell::Text(text) if escape::is_formula(text)) {
                field.push('\'');
            }
            cell.write(&mut field);
            writer.write_field(&field).map_err(failed)?;
        }
        writer.write_record(None::<&str>).map_err(failed)?;
    }
    writer.into_inner().map_err(|error| Error::Output(error.into_error()))
}

fn json(batch: &RecordBatch, columns: &[Cells<'_>]) -> serde_json::Result<Vec<u8>> {
    let fields = batch.schema_ref().fields().iter();
    let keys =
        fields.map(|field| Ok((serde_json::to_string(field.name())? + ":", Column::is_identifier(field))));
    let keys: Vec<_> = keys.collect::<serde_json::Result<_>>()?;
    // JSON has no word for a NaN or an infinity.
    let float = |value: f64, out: &mut String| {
        if value.is_finite() { Cell::Float(value).write(out) } else { out.push_str("null") }
    };
    let (mut out, mut value) = (Vec::new(), String::new());
    for row in 0..batch.num_rows() {
        out.push(b'{');
        for (index, (column, (key, is_identifier))) in columns.iter().zip(&keys).enumerate() {
            out.extend((index > 0).then_some(b','));
            out.extend(key.as_bytes());
            let cell = column(row);
            value.clear();
            cell.write_with(&mut value, float);
            match cell {
                Cell::Null => out.extend(b"null"),
                Cell::Text(_) | Cell::Timestamp(_) => serde_json::to_writer(&mut out, &value)?,
                _ if *is_identifier => serde_json::to_writer(&mut out, &value)?,
                _ => out.extend(value.as_bytes()),
            }
        }
        out.extend(b"}\n");
    }
    Ok(out)
}

fn markdown(columns: &[Cells<'_>], rows: usize) -> String {
    let mut out = String::new();
    for row in 0..rows {
        for column in columns {
            out.push_str("| ");
            match column(row) {
                Cell::Text(text) => escape::markdown(text, &mut out),
                cell => cell.write(&mut out),
            }
            out.push(' ');
        }
        out.push_str("|\n");
    }
    out
}
