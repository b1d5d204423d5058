//! The job that encodes some columns of a row group.
//!
//! Numbers and labels are nearly all of the data. The `parquet` crate encodes them a value at a time, which
//! costs more than parsing them did, so their pages are made here: with its writer, converting small Darshan logs
//! takes 51% more instructions under callgrind. It encodes every other type.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::{Float64Type, Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Field, TimeUnit};
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::errors::Result;
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::ColumnDescPtr;
use tracemill_core::{Encoding, Job};

use super::pages::{ColumnChunk, Pages, Scratch};
use super::{labels, numbers};

/// What the row groups of a file share.
pub(super) struct Encoders {
    pub(super) factory: ArrowRowGroupWriterFactory,
    pub(super) columns: Vec<ColumnDescPtr>,
}

/// A row group is divided into parts of about this size, so that even one keeps many threads busy.
const PART_BYTES: usize = 1 << 20;

/// Some consecutive columns of a row group.
#[derive(Clone)]
pub(super) struct Part {
    file: usize,
    /// The row group's place in its file.
    ordinal: usize,
    encoders: Arc<Encoders>,
    batches: Arc<[RecordBatch]>,
    fields: Range<usize>,
    bytes: usize,
}

pub(super) struct Encoded {
    pub(super) file: usize,
    pub(super) bytes: usize,
    pub(super) ends_row_group: bool,
    pub(super) columns: Result<Vec<EncodedColumn>>,
}

pub(super) enum EncodedColumn {
    Own(ColumnChunk),
    General(ArrowColumnChunk),
}

impl EncodedColumn {
    pub(super) fn append_to<W: Write + Send>(self, out: &mut SerializedRowGroupWriter<'_, W>) -> Result<()> {
        match self {
            Self::Own(ColumnChunk { bytes, summary }) => out.append_column(&bytes, summary),
            Self::General(chunk) => chunk.append_to_row_group(out),
        }
    }
}

type Encode = fn(&[&dyn Array], Encoding, Pages<'_>) -> Result<ColumnChunk>;

fn own_encoder(field: &Field) -> Option<Encode> {
    Some(match field.data_type() {
        DataType::Int32 => numbers::encode::<Int32Type>,
        DataType::Int64 => numbers::encode::<Int64Type>,
        DataType::UInt64 => numbers::encode::<UInt64Type>,
        DataType::Float64 => numbers::encode::<Float64Type>,
        DataType::Timestamp(TimeUnit::Microsecond, _) => numbers::encode::<TimestampMicrosecondType>,
        DataType::Dictionary(keys, values) if (&**keys, &**values) == (&DataType::Int32, &DataType::Utf8) => {
            |arrays, _, pages| labels::encode(arrays, pages)
        }
        DataType::List(item) if !field.is_nullable() && !item.is_nullable() => match item.data_type() {
            DataType::Int64 => numbers::encode::<Int64Type>,
            DataType::Float64 => numbers::encode::<Float64Type>,
            _ => return None,
        },
        _ => return None,
    })
}

impl Part {
    /// All the columns of these batches, which take `bytes`.
    pub(super) fn whole(
        file: usize,
        ordinal: usize,
        encoders: Arc<Encoders>,
        batches: Vec<RecordBatch>,
        bytes: usize,
    ) -> Self {
        Self { file, ordinal, encoders, fields: 0..batches[0].num_columns(), batches: batches.into(), bytes }
    }

    /// Divides a whole row group into at most this many parts.
    pub(super) fn divide(self, most: usize) -> Vec<Self> {
        let width = self.fields.len();
        // Behind a column with several leaves, a field's number would not be that of its leaf.
        let is_flat = width == self.encoders.columns.len();
        let count = if is_flat { self.bytes.div_ceil(PART_BYTES).min(width).min(most).max(1) } else { 1 };
        let share = |total: usize, part: usize| total * part / count..total * (part + 1) / count;
        let part =
            |part| Self { fields: share(width, part), bytes: share(self.bytes, part).len(), ..self.clone() };
        (0..count).map(part).collect()
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    fn encode(&self) -> Result<Vec<EncodedColumn>> {
        let mut scratch = Scratch::new()?;
        // The crate makes a writer for every leaf at once, so that waits until one is needed.
        let (mut writers, mut leaves_passed) = (None, 0);
        let mut encoded = Vec::new();
        for index in self.fields.clone() {
            let (field, leaf) =
                (self.batches[0].schema_ref().field(index), self.fields.start + encoded.len());
            let arrays: Vec<_> = self.batches.iter().map(|batch| batch.column(index).as_ref()).collect();
            // A dictionary can hold nulls of its own, which labels never do.
            let is_usual = arrays.iter().all(|array| {
                array.data_type() == field.data_type() && array.logical_null_count() == array.null_count()
            });
            match own_encoder(field).filter(|_| is_usual) {
                Some(encode) => {
                    let pages = Pages::new(self.encoders.columns[leaf].clone(), &mut scratch);
                    encoded.push(EncodedColumn::Own(encode(&arrays, Encoding::of(field), pages)?));
                }
                None => {
                    let writers = match &mut writers {
                        Some(writers) => writers,
                        none => none
                            .insert(self.encoders.factory.create_column_writers(self.ordinal)?.into_iter()),
                    };
                    let columns = self.encode_generally(index, &mut writers.skip(leaf - leaves_passed))?;
                    leaves_passed = leaf + columns.len();
                    encoded.extend(columns);
                }
            }
        }
        Ok(encoded)
    }

    /// A nested column has several leaves, and takes a writer for each.
    fn encode_generally(
        &self,
        index: usize,
        writers: &mut impl Iterator<Item = ArrowColumnWriter>,
    ) -> Result<Vec<EncodedColumn>> {
        let mut taken = Vec::new();
        for batch in self.batches.iter() {
            let leaves = compute_leaves(batch.schema_ref().field(index), batch.column(index))?;
            taken.extend(writers.take(leaves.len() - taken.len()));
            taken.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?;
        }
        taken.into_iter().map(|writer| writer.close().map(EncodedColumn::General)).collect()
    }
}

impl Job for Part {
    type Output = Encoded;

    fn memory(&self) -> usize {
        self.bytes
    }

    fn run(self) -> (Encoded, Vec<Self>) {
        let ends_row_group = self.fields.end == self.batches[0].num_columns();
        (Encoded { file: self.file, bytes: self.bytes, ends_row_group, columns: self.encode() }, Vec::new())
    }
}
