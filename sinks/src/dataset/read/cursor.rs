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
    RowSelection, RowSelector,
};
use tracemill_core::{Columns, Encoding, Error, Kind, Result};

use super::choice::Choice;
use crate::dataset::format::disk::damaged;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;

/// Cells per batch, so that wide and narrow tables give batches of like size.
const BATCH_CELLS: usize = 128 << 10;

const OUT_OF_ORDER: &str = "its rows are not in the order of the segment's sources";

pub(crate) struct TableCursor {
    path: PathBuf,
    reader: ParquetRecordBatchReader,
    schema: SchemaRef,
    /// The latest batch, its `source_id` column, and the rows of it that have been taken.
    batch: Arc<RecordBatch>,
    ids: Int64Array,
    taken: usize,
}

fn unreadable<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| damaged(path, format!("cannot read this file of the dataset: {error}"))
}

/// A file whose footer has been read.
struct Opened {
    file: File,
    path: PathBuf,
    metadata: ArrowReaderMetadata,
}

impl Opened {
    fn new(file: File, path: PathBuf) -> Result<Self> {
        let metadata =
            ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(unreadable(&path))?;
        let options = ArrowReaderOptions::new().with_schema(Arc::new(with_labels(metadata.schema())));
        let metadata =
            ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).map_err(unreadable(&path))?;
        Ok(Self { file, path, metadata })
    }

    /// Reads `source_id` and the columns of `schema`.
    fn reader(&self, schema: &Schema) -> Result<ParquetRecordBatchReaderBuilder<File>> {
        let stored = self.metadata.schema();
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
            .map_err(unreadable(&self.path))?;
        let file = self.file.try_clone().map_err(Error::at(&self.path))?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
            .with_batch_size(BATCH_CELLS / indexes.len());
        let projection = ProjectionMask::roots(builder.parquet_schema(), indexes);
        Ok(builder.with_projection(projection))
    }

    fn cursor(
        &self,
        schema: SchemaRef,
        builder: ParquetRecordBatchReaderBuilder<File>,
    ) -> Result<TableCursor> {
        let reader = builder.build().map_err(unreadable(&self.path))?;
        let batch = Arc::new(RecordBatch::new_empty(schema.clone()));
        Ok(TableCursor {
            path: self.path.clone(),
            reader,
            schema,
            batch,
            ids: Int64Array::new_null(0),
            taken: 0,
        })
    }

    /// The row groups that have rows of the chosen sources, and those rows within them.
    fn rows_of(&self, choice: &Choice) -> Result<(Vec<usize>, RowSelection)> {
        let no_columns = Arc::new(Schema::empty());
        let ids_of = |groups| self.reader(&no_columns).map(|builder| builder.with_row_groups(groups));
        let mut first_ids = Vec::new();
        for group in 0..self.metadata.metadata().num_row_groups() {
            let mut cursor = self.cursor(no_columns.clone(), ids_of(vec![group])?.with_batch_size(1))?;
            cursor.next_batch()?;
            first_ids.push(cursor.ids().first().copied().unwrap_or_default());
        }
        let groups = choice.row_groups(&first_ids).ok_or_else(|| unreadable(&self.path)(OUT_OF_ORDER))?;
        let (mut cursor, mut selectors) =
            (self.cursor(no_columns.clone(), ids_of(groups.clone())?)?, Vec::new());
        while cursor.next_batch()?.is_some() {
            let stretches = cursor.ids().chunk_by(|a, b| a == b);
            selectors
                .extend(stretches.map(|ids| RowSelector { row_count: ids.len(), skip: !choice.has(ids[0]) }));
        }
        Ok((groups, selectors.into()))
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
        Self::open_some(layout, manifest, table, wanted, None)
    }

    /// Gives no column, but the [`ids`](Self::ids).
    pub(crate) fn of_ids(layout: &Layout, manifest: &Manifest, table: &str) -> Result<Option<Self>> {
        Self::open(layout, manifest, table, Some(Arc::new(Schema::empty())))
    }

    /// Like [`open`](Self::open), for only the chosen sources.
    pub(crate) fn open_some(
        layout: &Layout,
        manifest: &Manifest,
        table: &str,
        wanted: Option<SchemaRef>,
        choice: Option<&Choice>,
    ) -> Result<Option<Self>> {
        if manifest.file(table).is_none() {
            return Ok(None);
        }
        let opened = layout.open_file(manifest, table).and_then(|(file, path)| Opened::new(file, path))?;
        let schema = wanted.unwrap_or_else(|| opened.metadata.schema().clone());
        let mut builder = opened.reader(&schema)?;
        if let Some(choice) = choice {
            let (groups, rows) = opened.rows_of(choice)?;
            builder = builder.with_row_groups(groups).with_row_selection(rows);
        }
        opened.cursor(schema, builder).map(Some)
    }

    /// Whether it is a sound file without rows.
    pub(crate) fn is_empty_file(path: &Path) -> bool {
        let opened = File::open(path).ok().and_then(|file| Opened::new(file, path.to_owned()).ok());
        opened.is_some_and(|opened| opened.metadata.metadata().file_metadata().num_rows() == 0)
    }

    /// The source of each row in the latest batch.
    pub(crate) fn ids(&self) -> &[i64] {
        self.ids.values()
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
            return Err(unreadable(&self.path)(OUT_OF_ORDER));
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
