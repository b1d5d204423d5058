//! Parquet files whose row groups are encoded in parallel, under one cap on buffered bytes.

mod bits;
mod bounds;
mod delta;
mod distinct;
mod footer;
mod hybrid;
mod labels;
mod number;
mod numbers;
mod page_rows;
mod pages;
mod row_group;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use footer::FooterWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{DEFAULT_CREATED_BY, EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnPath;
use row_group::{Encoded, EncodedColumn, Encoders, Part};
use tracemill_core::{Encoding, Error, Queue, Result, Run};

/// Bounds on a row group's size in Arrow.
const ROW_GROUP_BYTES: std::ops::RangeInclusive<usize> = 1 << 20..=32 << 20;
/// The rows that may wait for their row groups, in all files together. More would only delay the encoding.
const MOST_BUFFERED_BYTES: usize = 64 << 20;
const ROWS_PER_PAGE: usize = 32 << 10;
const ZSTD_LEVEL: i32 = 1;

pub(crate) fn from_parquet(error: ParquetError) -> Error {
    Error::Output(match error {
        ParquetError::External(cause) => {
            cause.downcast::<io::Error>().map_or_else(io::Error::other, |cause| *cause)
        }
        other => io::Error::other(other),
    })
}

fn properties(schema: &Schema) -> Result<WriterProperties, ParquetError> {
    let mut builder = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
        .set_created_by(format!("{DEFAULT_CREATED_BY}{}", footer::BUILD))
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_data_page_row_count_limit(ROWS_PER_PAGE);
    for field in schema.fields() {
        let path = || ColumnPath::from(field.name().as_str());
        if Encoding::of(field) == Encoding::Dictionary {
            builder = builder.set_column_dictionary_enabled(path(), true);
        }
        // Comparing every string costs a fifth of the time, and names in file order prune nothing.
        // The crate's bounds of floats are in an order that the footer will not declare.
        if field.data_type().is_primitive() && !field.data_type().is_floating() {
            builder = builder.set_column_statistics_enabled(path(), EnabledStatistics::Page);
        }
    }
    let mut properties = builder.build();
    add_encoded_arrow_schema_to_metadata(&with_plain_strings(schema), &mut properties);
    Ok(properties)
}

/// The schema that readers are told. pandas and Polars would make categories of dictionaries, which
/// lack string functions and join badly.
fn with_plain_strings(schema: &Schema) -> Schema {
    let plain = |field: &Arc<Field>| match field.data_type() {
        DataType::Dictionary(_, values) => {
            Arc::new(Field::clone(field).with_data_type(DataType::clone(values)))
        }
        _ => field.clone(),
    };
    Schema::new(schema.fields().iter().map(plain).collect::<Vec<_>>()).with_metadata(schema.metadata.clone())
}

pub(crate) struct File<W: Write + Send> {
    writer: SerializedFileWriter<FooterWriter<W>>,
    encoders: Arc<Encoders>,
    buffered: Vec<RecordBatch>,
    buffered_bytes: usize,
    row_groups: usize,
    rows: u64,
}

impl<W: Write + Send> File<W> {
    /// Writes the footer, and returns the row count too.
    pub(crate) fn close(self) -> Result<(W, u64)> {
        Ok((footer::finish(self.writer)?, self.rows))
    }
}

pub(crate) struct ParquetFiles<W: Write + Send> {
    files: Vec<File<W>>,
    queue: Queue<Part>,
    threads: usize,
    /// The first columns of the row group that is to be written next.
    encoded: Vec<EncodedColumn>,
    memory: usize,
    /// The Arrow bytes of the row groups in the queue.
    queued_bytes: usize,
}

impl<W: Write + Send> ParquetFiles<W> {
    pub(crate) fn new(run: &Run) -> Self {
        Self::with_memory(run, run.memory())
    }

    pub(crate) fn with_memory(run: &Run, memory: usize) -> Self {
        Self {
            files: Vec::new(),
            queue: run.queue(),
            threads: run.threads(),
            encoded: Vec::new(),
            memory,
            queued_bytes: 0,
        }
    }

    /// Starts a file, and returns its number.
    pub(crate) fn add(&mut self, out: W, schema: SchemaRef) -> Result<usize> {
        let start = || {
            let options = ArrowWriterOptions::new()
                .with_properties(properties(&schema)?)
                .with_skip_arrow_metadata(true);
            ArrowWriter::try_new_with_options(FooterWriter::Passing(out), schema, options)?
                .into_serialized_writer()
        };
        let (writer, factory) = start().map_err(from_parquet)?;
        self.files.push(File {
            encoders: Arc::new(Encoders { factory, columns: writer.schema_descr().columns().to_vec() }),
            writer,
            buffered: Vec::new(),
            buffered_bytes: 0,
            row_groups: 0,
            rows: 0,
        });
        Ok(self.files.len() - 1)
    }

    /// A third of the memory buffers rows for all files. The rest holds row groups being encoded.
    pub(crate) fn write(&mut self, file: usize, batch: RecordBatch) -> Result<()> {
        let (least, most) = ROW_GROUP_BYTES.into_inner();
        let open = &mut self.files[file];
        open.rows += batch.num_rows() as u64;
        open.buffered_bytes += batch.get_array_memory_size();
        open.buffered.push(batch);
        if open.buffered_bytes >= (self.memory / 6).clamp(least, most) {
            self.submit(file)?;
        }
        while self.files.iter().map(|file| file.buffered_bytes).sum::<usize>()
            > (self.memory / 3).clamp(least, MOST_BUFFERED_BYTES)
        {
            // Much of the cost of writing, and of reading, is per column chunk, so wide tables wait longer.
            let per_column =
                |file: &File<W>| file.buffered_bytes.div_ceil(file.encoders.columns.len().max(1));
            let fullest = (0..self.files.len()).max_by_key(|&file| per_column(&self.files[file]));
            self.submit(fullest.unwrap_or(file))?;
        }
        while self.queue.is_ready() && self.append_next()? {}
        Ok(())
    }

    /// The bytes that have reached the files.
    pub(crate) fn written_bytes(&self) -> usize {
        self.files.iter().map(|file| file.writer.bytes_written()).sum()
    }

    /// Writes every row, and leaves each file to be closed.
    pub(crate) fn flush(&mut self) -> Result<Vec<File<W>>> {
        (0..self.files.len()).try_for_each(|file| self.submit(file))?;
        while self.append_next()? {}
        Ok(std::mem::take(&mut self.files))
    }

    /// Completes every file, and returns each with its row count.
    pub(crate) fn close(&mut self) -> Result<Vec<(W, u64)>> {
        self.flush()?.into_iter().map(File::close).collect()
    }

    fn submit(&mut self, file: usize) -> Result<()> {
        let open = &mut self.files[file];
        let (batches, bytes) = (std::mem::take(&mut open.buffered), std::mem::take(&mut open.buffered_bytes));
        if batches.iter().any(|batch| batch.num_rows() > 0) {
            let whole = Part::whole(file, open.row_groups, open.encoders.clone(), batches, bytes);
            open.row_groups += 1;
            for part in whole.divide(self.threads) {
                self.queued_bytes += part.bytes();
                self.queue.push(part);
            }
        }
        while (self.queue.is_full() || self.queued_bytes > self.memory / 2) && self.append_next()? {}
        Ok(())
    }

    /// Waits for the oldest part, and writes its row group if that is complete. Returns whether there was one.
    fn append_next(&mut self) -> Result<bool> {
        let Some(Encoded { file, bytes, ends_row_group, columns }) = self.queue.pop() else {
            return Ok(false);
        };
        self.queued_bytes -= bytes;
        self.encoded.extend(columns.map_err(from_parquet)?);
        if !ends_row_group {
            return Ok(true);
        }
        let mut append = || {
            let mut row_group = self.files[file].writer.next_row_group()?;
            self.encoded.drain(..).try_for_each(|column| column.append_to(&mut row_group))?;
            row_group.close()
        };
        append().map(|_| true).map_err(from_parquet)
    }
}
