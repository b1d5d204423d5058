//! A segment on its way into the dataset.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::BufWriter;

use arrow_array::RecordBatch;
use tracemill_core::{Columns, Error, Result, Run};

use super::cursor::TableCursor;
use super::layout::{Layout, Manifest, TableFile};
use crate::parquet::ParquetFiles;

const WRITE_BUFFER_BYTES: usize = 256 << 10;

pub(super) struct StagedSegment {
    layout: Layout,
    pub(super) manifest: Manifest,
    /// Numbered as in the manifest.
    files: ParquetFiles<BufWriter<File>>,
}

impl StagedSegment {
    pub(super) fn new(layout: &Layout, run: &Run) -> Result<Self> {
        let manifest = Manifest {
            segment: uuid::Uuid::now_v7().simple().to_string(),
            files: Vec::new(),
            replaces: None,
            formats: run.formats().map(|format| format.name().to_owned()).collect(),
            retry: Vec::new(),
        };
        Self::with_manifest(layout, run, manifest)
    }

    /// A copy of a committed segment without some of its sources.
    pub(super) fn rewritten(
        layout: &Layout,
        run: &Run,
        old: &Manifest,
        without: &HashSet<i64>,
    ) -> Result<Self> {
        // The name keeps its start, and so its place in the order.
        let (original, generation) = old.segment.split_once('-').unwrap_or((&old.segment, "0"));
        let manifest = Manifest {
            segment: format!("{original}-{}", generation.parse::<u64>().unwrap_or(0) + 1),
            files: Vec::new(),
            replaces: Some(old.segment.clone()),
            formats: old.formats.clone(),
            retry: old.retry.iter().copied().filter(|id| !without.contains(id)).collect(),
        };
        let mut copy = Self::with_manifest(layout, run, manifest)?;
        for TableFile { table, .. } in &old.files {
            let mut cursor = TableCursor::whole(layout.file(&old.segment, table))?;
            while let Some(batch) = cursor.next_batch()? {
                let mut start = 0;
                for run in Columns::new(&batch)
                    .i64("source_id")?
                    .values()
                    .chunk_by(|a, b| without.contains(a) == without.contains(b))
                {
                    if !without.contains(&run[0]) {
                        copy.write(table, batch.slice(start, run.len()))?;
                    }
                    start += run.len();
                }
            }
        }
        Ok(copy)
    }

    fn with_manifest(layout: &Layout, run: &Run, manifest: Manifest) -> Result<Self> {
        let staging = layout.staging(&manifest.segment);
        fs::create_dir(&staging).map_err(Error::at(staging))?;
        Ok(Self { layout: layout.clone(), manifest, files: ParquetFiles::new(run) })
    }

    pub(super) fn write(&mut self, table: &str, batch: RecordBatch) -> Result<()> {
        let written = match self.manifest.files.iter().position(|file| file.table == table) {
            Some(number) => self.files.write(number, batch),
            None => {
                let path = self.layout.staged_file(&self.manifest.segment, table);
                let file = File::create(&path).map_err(Error::at(path))?;
                self.manifest.files.push(TableFile { table: table.to_owned(), rows: 0, bytes: 0 });
                let number =
                    self.files.add(BufWriter::with_capacity(WRITE_BUFFER_BYTES, file), batch.schema());
                number.and_then(|number| self.files.write(number, batch))
            }
        };
        written.map_err(|error| self.name_dataset(error))
    }

    pub(super) fn written_bytes(&self) -> usize {
        self.files.written_bytes()
    }

    /// Completes and syncs the files. What remains is [`Layout::commit`].
    pub(super) fn close(mut self) -> Result<Manifest> {
        let files = self.files.close().map_err(|error| self.name_dataset(error))?;
        for (entry, (writer, rows)) in self.manifest.files.iter_mut().zip(files) {
            let synced = writer
                .into_inner()
                .map_err(|error| error.into_error())
                .and_then(|file| file.sync_all().and(file.metadata()));
            (entry.rows, entry.bytes) = (rows, synced.map_err(Error::at(self.layout.root()))?.len());
        }
        Ok(self.manifest)
    }

    fn name_dataset(&self, error: Error) -> Error {
        match error {
            Error::Output(cause) => Error::at(self.layout.root())(cause),
            other => other,
        }
    }
}
