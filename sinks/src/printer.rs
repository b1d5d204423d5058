//! One table to one stream, in any style.

use std::io::Write;
use std::ops::ControlFlow;

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, SchemaRef};
use tracemill_core::tables::sources;
use tracemill_core::{Chunk, Error, Job, Needs, Queue, Result, Run, Selection, Setup, Sink};

use crate::text::{Aligned, Lines};

/// How a [`Printer`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// Aligned columns for a terminal, with fractions rounded to nine digits and control characters escaped.
    Table,
    /// RFC 4180. A text cell that a spreadsheet would run as a formula gets a leading apostrophe.
    Csv,
    /// RFC 4180, with text exactly as it is.
    RawCsv,
    /// An object per line. 64-bit ids are strings, and a float that is not finite is null.
    JsonLines,
    /// A pipe table.
    Markdown,
    /// An Arrow IPC stream.
    Arrow,
    /// One Parquet file.
    #[cfg(feature = "parquet")]
    Parquet,
}

struct Formatting(Lines, RecordBatch);

impl Job for Formatting {
    type Output = Result<Vec<u8>>;

    fn memory(&self) -> usize {
        const TEXT_PER_ARROW_BYTE: usize = 4;
        self.1.get_array_memory_size() * TEXT_PER_ARROW_BYTE
    }

    fn run(self) -> (Self::Output, Vec<Self>) {
        (self.0.rows(&self.1), Vec::new())
    }
}

/// A style that has begun its output.
enum Writer<W: Write + Send> {
    Aligned(Aligned, W),
    Lines(Lines, Queue<Formatting>, W),
    Arrow(Box<StreamWriter<W>>),
    #[cfg(feature = "parquet")]
    Parquet(crate::parquet::ParquetFiles<W>),
}

impl<W: Write + Send> Writer<W> {
    fn new(style: Style, schema: SchemaRef, mut out: W, run: &Run) -> Result<Self> {
        let lines = match style {
            Style::Table => return Ok(Self::Aligned(Aligned::new(&schema), out)),
            Style::Arrow => {
                return Ok(Self::Arrow(Box::new(StreamWriter::try_new(out, &schema).map_err(from_arrow)?)));
            }
            #[cfg(feature = "parquet")]
            Style::Parquet => {
                let mut files = crate::parquet::ParquetFiles::new(run);
                files.add(out, schema)?;
                return Ok(Self::Parquet(files));
            }
            Style::Csv => Lines::Csv { guard_formulas: true },
            Style::RawCsv => Lines::Csv { guard_formulas: false },
            Style::JsonLines => Lines::Json,
            Style::Markdown => Lines::Markdown,
        };
        out.write_all(&lines.header(&schema)?).map_err(Error::Output)?;
        Ok(Self::Lines(lines, run.queue(), out))
    }

    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        match self {
            Self::Aligned(table, out) => table.write(&batch, out),
            Self::Lines(lines, queue, out) => {
                queue.push(Formatting(*lines, batch));
                std::iter::from_fn(|| queue.pop_if_full())
                    .try_for_each(|text| out.write_all(&text?).map_err(Error::Output))
            }
            Self::Arrow(writer) => writer.write(&batch).map_err(from_arrow),
            #[cfg(feature = "parquet")]
            Self::Parquet(files) => files.write(0, batch),
        }
    }

    fn finish(self) -> Result<()> {
        match self {
            Self::Aligned(mut table, mut out) => {
                table.flush(&mut out).and_then(|()| out.flush()).map_err(Error::Output)
            }
            Self::Lines(_, mut queue, mut out) => {
                std::iter::from_fn(|| queue.pop())
                    .try_for_each(|text| out.write_all(&text?).map_err(Error::Output))?;
                out.flush().map_err(Error::Output)
            }
            Self::Arrow(writer) => writer.into_inner().map_err(from_arrow)?.flush().map_err(Error::Output),
            #[cfg(feature = "parquet")]
            Self::Parquet(mut files) => {
                files.close()?.iter_mut().try_for_each(|(out, _)| out.flush().map_err(Error::Output))
            }
        }
    }
}

fn from_arrow(error: ArrowError) -> Error {
    match error {
        ArrowError::IoError(_, cause) => Error::Output(cause),
        other => other.into(),
    }
}

/// Prints batches that are made one after another, as one table.
pub struct BatchPrinter<W: Write + Send>(Writer<W>);

impl<W: Write + Send> BatchPrinter<W> {
    /// Begins a table of this schema on `out`, which should be buffered.
    pub fn new(schema: SchemaRef, style: Style, out: W) -> Result<Self> {
        Writer::new(style, schema, out, &Run::default()).map(Self)
    }

    /// Prints the next rows.
    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.0.write(batch)
    }

    /// Ends the table.
    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}

impl<W: Write + Send> std::fmt::Debug for BatchPrinter<W> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BatchPrinter").finish_non_exhaustive()
    }
}

/// A sink that writes one table to a stream.
pub struct Printer<W: Write + Send> {
    selection: Selection,
    style: Style,
    rows_left: usize,
    builds_everything: bool,
    /// Nothing is written before the first rows or the end, so a scan that fails early prints nothing.
    unstarted: Option<W>,
    run: Run,
    writer: Option<Writer<W>>,
}

impl<W: Write + Send> Printer<W> {
    /// Prints these columns to `out`, which should be buffered.
    pub fn new(selection: Selection, style: Style, out: W) -> Self {
        Self {
            selection,
            style,
            rows_left: usize::MAX,
            builds_everything: false,
            unstarted: Some(out),
            run: Run::default(),
            writer: None,
        }
    }

    /// Ends the scan after this many rows.
    pub fn limit(self, rows: usize) -> Self {
        Self { rows_left: rows, ..self }
    }

    /// Has the scan build every table, so that its report counts their rows.
    pub fn building_everything(self) -> Self {
        Self { builds_everything: true, ..self }
    }

    /// Prints a batch that is already there, such as an aggregator's result.
    pub fn print(batch: &RecordBatch, style: Style, out: W) -> Result<()> {
        let mut printer = BatchPrinter::new(batch.schema(), style, out)?;
        printer.write(batch.clone())?;
        printer.finish()
    }

    fn writer(&mut self) -> Result<&mut Option<Writer<W>>> {
        if let Some(out) = self.unstarted.take() {
            self.writer = Some(Writer::new(self.style, self.selection.schema(), out, &self.run)?);
        }
        Ok(&mut self.writer)
    }
}

impl<W: Write + Send> Sink for Printer<W> {
    fn set_up(&mut self, scan: &mut Setup<'_>) -> Result<()> {
        *scan.fills_hashes =
            self.selection.columns().any(|column| column.name() == sources::content_hash.name());
        Ok(())
    }

    fn needs(&self) -> Needs {
        if self.builds_everything { Needs::Everything } else { Needs::Only(vec![self.selection.clone()]) }
    }

    fn start(&mut self, run: &Run) -> Result<()> {
        self.run = run.clone();
        Ok(())
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        for (table, batch) in chunk.batches() {
            if table != self.selection.table() {
                continue;
            }
            let batch = if self.builds_everything { self.selection.project(&batch)? } else { batch };
            let rows = batch.num_rows().min(self.rows_left);
            self.rows_left -= rows;
            if let Some(writer) = self.writer()? {
                writer.write(batch.slice(0, rows))?;
            }
        }
        Ok(if self.rows_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn finish(&mut self) -> Result<()> {
        self.writer()?.take().map_or(Ok(()), Writer::finish)
    }
}

impl<W: Write + Send> std::fmt::Debug for Printer<W> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Printer").field("style", &self.style).finish_non_exhaustive()
    }
}
