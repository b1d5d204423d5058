//! The arguments of a command that prints a table.

use std::io::{BufWriter, IsTerminal, Stdout};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use tracemill::arrow_array::RecordBatch;
use tracemill::{Printer, Style};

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
    /// How to print; `arrow` is an IPC stream [default: table]
    #[arg(long = "as", value_name = "STYLE")]
    style: Option<StyleName>,

    /// In CSV, leave text that a spreadsheet would run as a formula without a leading apostrophe
    #[arg(long)]
    raw_csv: bool,
}

pub(crate) fn stdout() -> BufWriter<Stdout> {
    BufWriter::with_capacity(BUFFER_BYTES, std::io::stdout())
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

    pub(crate) fn print(&self, batch: &RecordBatch) -> Result<()> {
        Ok(Printer::print(batch, self.style()?, stdout())?)
    }
}
