//! The arguments of a command that prints a table.

use std::io::{BufWriter, IsTerminal, Stdout};
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::{Args, ColorChoice, ValueEnum};
use tracemill::arrow_array::RecordBatch;
use tracemill::arrow_array::cast::AsArray;
use tracemill::arrow_array::types::Float64Type;
use tracemill::arrow_schema::Schema;
use tracemill::{BatchPrinter, Printer, Style};

use crate::terminal::Fitted;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, ValueEnum)]
enum StyleName {
    Table,
    Csv,
    Jsonl,
    Markdown,
    Arrow,
    Parquet,
}

#[derive(Args)]
pub(crate) struct Output {
    /// Print a table in this style, in place of the text for people; `arrow` is an IPC stream
    #[arg(long = "as", value_name = "STYLE")]
    style: Option<StyleName>,

    /// In CSV, leave text that a spreadsheet would run as a formula without a leading apostrophe
    #[arg(long)]
    raw_csv: bool,
}

pub(crate) fn stdout() -> BufWriter<Stdout> {
    BufWriter::with_capacity(BUFFER_BYTES, std::io::stdout())
}

/// For text that people read.
pub(crate) fn terminal() -> Fitted<BufWriter<Stdout>> {
    Fitted::new(stdout())
}

pub(crate) fn wants_colour(choice: ColorChoice) -> bool {
    let suits =
        std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    choice == ColorChoice::Always || choice == ColorChoice::Auto && suits
}

impl Output {
    pub(crate) fn style(&self) -> Result<Style> {
        let is_binary = matches!(self.style, Some(StyleName::Arrow | StyleName::Parquet));
        ensure!(
            !(is_binary && std::io::stdout().is_terminal()),
            "this style is binary; redirect it to a file or a pipe"
        );
        Ok(match self.style.unwrap_or(StyleName::Table) {
            StyleName::Table => Style::Table,
            StyleName::Csv if self.raw_csv => Style::RawCsv,
            StyleName::Csv => Style::Csv,
            StyleName::Jsonl => Style::JsonLines,
            StyleName::Markdown => Style::Markdown,
            StyleName::Arrow => Style::Arrow,
            StyleName::Parquet => Style::Parquet,
        })
    }

    /// Whether people read the output, so that it may hold more than one table.
    pub(crate) fn is_for_reading(&self) -> bool {
        matches!(self.style, None | Some(StyleName::Table | StyleName::Markdown))
    }

    pub(crate) fn is_chosen(&self) -> bool {
        self.style.is_some()
    }

    /// Whether it is the style for a terminal.
    pub(crate) fn is_table(&self) -> bool {
        matches!(self.style, None | Some(StyleName::Table))
    }

    /// For a terminal, these columns under these headings, apart from those that the batch lacks. Programs get all.
    pub(crate) fn arranged(
        &self,
        batch: &RecordBatch,
        headings: &[(&str, &str)],
    ) -> tracemill::Result<RecordBatch> {
        if !self.is_table() {
            return Ok(batch.clone());
        }
        let renamed = |&(name, heading): &(&str, &str)| {
            let (position, field) = batch.schema_ref().column_with_name(name)?;
            Some((field.clone().with_name(heading), batch.column(position).clone()))
        };
        let (fields, columns): (Vec<_>, _) = headings.iter().filter_map(renamed).unzip();
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
    }

    /// For people, fractions are cut to a few digits. Programs get them whole.
    pub(crate) fn rounded(&self, batch: &RecordBatch) -> tracemill::Result<RecordBatch> {
        let round = |value: f64| {
            if value.abs() >= 1e4 { value.round() } else { format!("{value:.3e}").parse().unwrap_or(value) }
        };
        let columns = batch.columns().iter().map(|column| match column.as_primitive_opt::<Float64Type>() {
            Some(values) if self.is_for_reading() => Arc::new(values.unary::<_, Float64Type>(round)),
            _ => column.clone(),
        });
        Ok(RecordBatch::try_new(batch.schema(), columns.collect())?)
    }

    /// Prints a [rounded](Self::rounded) batch. For people, empty columns are left out.
    pub(crate) fn print_rounded(&self, batch: &RecordBatch) -> Result<()> {
        self.print(&self.without_empty_columns(&self.rounded(batch)?)?)
    }

    pub(crate) fn without_empty_columns(&self, batch: &RecordBatch) -> tracemill::Result<RecordBatch> {
        let is_shown = |&index: &usize| {
            !self.is_for_reading() || batch.column(index).null_count() < batch.num_rows().max(1)
        };
        Ok(batch.project(&(0..batch.num_columns()).filter(is_shown).collect::<Vec<_>>())?)
    }

    /// Prints the batches that `job` gives to its argument, as one table. Nothing is printed before the first.
    pub(crate) fn stream<T>(
        &self,
        job: impl FnOnce(&mut dyn FnMut(RecordBatch) -> tracemill::Result<()>) -> Result<T>,
    ) -> Result<T> {
        let (style, mut printer) = (self.style()?, None);
        let outcome = job(&mut |batch| match &mut printer {
            None => printer.insert(BatchPrinter::new(batch.schema(), style, self.out())?).write(batch),
            Some(printer) => printer.write(batch),
        })?;
        printer.map_or(Ok(()), BatchPrinter::finish)?;
        Ok(outcome)
    }

    fn out(&self) -> Fitted<BufWriter<Stdout>> {
        terminal().unless(!self.is_table())
    }

    pub(crate) fn print(&self, batch: &RecordBatch) -> Result<()> {
        Ok(Printer::print(batch, self.style()?, self.out())?)
    }
}
