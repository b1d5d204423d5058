//! Reads one Parquet file of a segment, a source at a time.

use std::fmt::Display;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use tracemill_core::{Columns, Encoding, Error, Kind, Result};

use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;
use crate::parquet::suits_old_readers;

/// Cells per batch, so that wide and narrow tables give batches of like size.
const BATCH_CELLS: usize = 128 << 10;

pub(crate) struct TableCursor {
    path: PathBuf,
    reader: ParquetRecordBatchReader,
    schema: SchemaRef,
    /// The latest batch, its `source_id` column, and the rows of it that have been taken.
    batch: Arc<RecordBatch>,
    ids: Int64Array,
    taken: usize,
    pub(crate) has_old_footer: bool,
}

fn unreadable<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| Error::Dataset {
        path: path.to_owned(),
        reason: format!("cannot read this file of the dataset: {error}"),
    }
}

impl TableCursor {
    /// Gives the columns of `wanted`, or else all that the file has. `None` if the segment lacks the table.
    pub(crate) fn open(
        layout: &Layout,
        manifest: &Manifest,
        table: &str,
        wanted: Option<SchemaRef>,
    ) -> Result<Option<Self>> {
        let open =
            |_| layout.open_file(manifest, table).and_then(|(file, path)| Self::of_file(file, path, wanted));
        manifest.file(table).map(open).transpose()
    }

    /// `None` unless it is a sound file without rows.
    pub(crate) fn of_empty_file(path: &Path) -> Option<Self> {
        let mut cursor = Self::of_file(File::open(path).ok()?, path.to_owned(), None).ok()?;
        cursor.expect_end().is_ok().then_some(cursor)
    }

    fn of_file(file: File, path: PathBuf, wanted: Option<SchemaRef>) -> Result<Self> {
        let metadata =
            ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(unreadable(&path))?;
        let has_old_footer = !suits_old_readers(metadata.metadata().file_metadata());
        let stored = Arc::new(with_labels(metadata.schema()));
        let options = ArrowReaderOptions::new().with_schema(stored.clone());
        let metadata =
            ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).map_err(unreadable(&path))?;

        let schema = wanted.unwrap_or_else(|| stored.clone());
        // A column that was added after the file was written is null.
        let is_expected = |field: &&Arc<Field>| !field.is_nullable() || stored.index_of(field.name()).is_ok();
        let names = schema
            .fields()
            .iter()
            .filter(is_expected)
            .map(|field| field.name().as_str())
            .chain(["source_id"]);
        let indexes = names
            .map(|name| stored.index_of(name))
            .collect::<Result<Vec<_>, _>>()
            .map_err(unreadable(&path))?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
            .with_batch_size(BATCH_CELLS / indexes.len());
        let projection = ProjectionMask::roots(builder.parquet_schema(), indexes);
        let reader = builder.with_projection(projection).build().map_err(unreadable(&path))?;
        let batch = Arc::new(RecordBatch::new_empty(schema.clone()));
        Ok(Self { path, reader, schema, batch, ids: Int64Array::new_null(0), taken: 0, has_old_footer })
    }

    pub(crate) fn column_names(&self) -> impl Iterator<Item = &str> {
        self.schema.fields().iter().map(|field| field.name().as_str())
    }

    pub(crate) fn next_batch(&mut self) -> Result<Option<Arc<RecordBatch>>> {
        let Some(read) = self.reader.next().transpose().map_err(unreadable(&self.path))? else {
            return Ok(None);
        };
        let columns = self.schema.fields().iter().map(|field| {
            read.column_by_name(field.name())
                .cloned()
                .unwrap_or_else(|| new_null_array(field.data_type(), read.num_rows()))
        });
        let options = arrow_array::RecordBatchOptions::new().with_row_count(Some(read.num_rows()));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), columns.collect(), &options);
        self.batch = Arc::new(batch.map_err(unreadable(&self.path))?);
        (self.ids, self.taken) = (Columns::new(&read).i64("source_id")?.clone(), 0);
        Ok(Some(self.batch.clone()))
    }

    /// The next rows, if they belong to this source.
    pub(crate) fn take(&mut self, source_id: i64) -> Result<Option<(&Arc<RecordBatch>, Range<usize>)>> {
        if self.taken == self.ids.len() && self.next_batch()?.is_none() {
            return Ok(None);
        }
        let start = self.taken;
        self.taken += self.ids.values()[start..].iter().take_while(|&&id| id == source_id).count();
        Ok((self.taken > start).then_some((&self.batch, start..self.taken)))
    }

    /// Rows that no source claimed would otherwise vanish without a word.
    pub(crate) fn expect_end(&mut self) -> Result<()> {
        if self.taken < self.ids.len() || self.next_batch()?.is_some() {
            return Err(unreadable(&self.path)("its rows are not in the order of the segment's sources"));
        }
        Ok(())
    }
}

/// Files declare labels as plain strings, for other readers' sake.
fn with_labels(stored: &Schema) -> Schema {
    let restore = |field: &Arc<Field>| match (field.data_type(), Encoding::of(field)) {
        (DataType::Utf8, Encoding::Dictionary) => {
            Arc::new(Field::clone(field).with_data_type(Kind::Label.data_type()))
        }
        _ => field.clone(),
    };
    Schema::new(stored.fields().iter().map(restore).collect::<Vec<_>>())
        .with_metadata(stored.metadata.clone())
}
