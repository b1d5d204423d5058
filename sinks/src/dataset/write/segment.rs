//! A segment on its way into the dataset.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::sync::mpsc;

use arrow_array::RecordBatch;
use tracemill_core::{Call, Columns, Error, Queue, Result, Run};

use super::spill::gather;
use super::staged_file::{Block, StagedFile};
use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::{Manifest, TableFile};
use crate::dataset::format::schemas::tables_of;
use crate::dataset::read::cursor::TableCursor;
use crate::dataset::upkeep::verify::check_bytes;
use crate::parquet::{File, ParquetFiles};

/// A segment, and the ids of the sources that a copy of it is to lack.
pub(crate) type Without<'a> = (&'a Manifest, &'a HashSet<i64>);

pub(crate) struct StagedSegment {
    layout: Layout,
    run: Run,
    pub(crate) manifest: Manifest,
    /// Numbered as in the manifest.
    files: ParquetFiles<StagedFile>,
    /// The files' full blocks, on their way to the jobs that write them.
    courier: mpsc::Sender<Block>,
    blocks: mpsc::Receiver<Block>,
    writes: Queue<Call<io::Result<()>>>,
}

impl StagedSegment {
    pub(crate) fn new(layout: &Layout, run: &Run, manifest: Manifest) -> Result<Self> {
        disk::create_folder(&layout.staging().join(&manifest.segment))?;
        let (courier, blocks) = mpsc::channel();
        Ok(Self {
            layout: layout.clone(),
            run: run.clone(),
            manifest,
            files: ParquetFiles::new(run),
            courier,
            blocks,
            writes: run.queue(),
        })
    }

    /// Stages one segment with the sources of several of one partition, in the current schemas of the run's tables.
    pub(crate) fn join(
        layout: &Layout,
        run: &Run,
        segment: String,
        parts: &[Without<'_>],
    ) -> Result<Manifest> {
        let mut manifest = Manifest { segment, ..Manifest::default() };
        for (position, &(old, without)) in parts.iter().enumerate() {
            // The copy gets checksums of its own, which would vouch for any damage.
            old.files.iter().try_for_each(|file| check_bytes(layout, old, file))?;
            if position == 0 {
                (manifest.partition, manifest.formats) = (old.partition.clone(), old.formats.clone());
            }
            manifest.formats.retain(|format| old.formats.contains(format));
            manifest.replaces.push(old.segment.clone());
            manifest.retry.extend(old.retry.iter().filter(|id| !without.contains(id)));
        }
        let mut joined = Self::new(layout, run, manifest)?;
        // A table at a time, so that each has all the memory for its row groups.
        let tables: BTreeSet<_> =
            parts.iter().flat_map(|(old, _)| &old.files).map(|file| file.table.as_str()).collect();
        for table in tables {
            parts.iter().try_for_each(|&part| joined.copy(run, table, part))?;
        }
        joined.close()
    }

    fn copy(&mut self, run: &Run, name: &str, (old, without): Without<'_>) -> Result<()> {
        let schema = tables_of(run).find(|table| table.name() == name).map(|table| table.schema());
        let Some(mut cursor) = TableCursor::open(&self.layout, old, name, schema)? else { return Ok(()) };
        while let Some(batch) = cursor.next_batch()? {
            let (mut kept, mut start) = (Vec::new(), 0);
            for ids in Columns::new(&batch)
                .i64("source_id")?
                .values()
                .chunk_by(|a, b| a == b || without.contains(a) == without.contains(b))
            {
                kept.extend((!without.contains(&ids[0])).then(|| batch.slice(start, ids.len())));
                start += ids.len();
            }
            if !kept.is_empty() {
                self.write(name, gather(&kept)?)?;
            }
        }
        Ok(())
    }

    pub(crate) fn write(&mut self, table: &str, batch: RecordBatch) -> Result<()> {
        let written = match self.manifest.files.iter().position(|file| file.table == table) {
            Some(number) => self.files.write(number, batch),
            None => {
                let courier = (self.run.threads() > 1).then(|| self.courier.clone());
                let file = StagedFile::create(&self.layout.staged_file(&self.manifest, table), courier)?;
                self.manifest.files.push(TableFile { table: table.to_owned(), ..TableFile::default() });
                let number = self.files.add(file, batch.schema());
                number.and_then(|number| self.files.write(number, batch))
            }
        };
        written.map_err(name_dataset(&self.layout))?;
        self.write_blocks()
    }

    fn write_blocks(&mut self) -> Result<()> {
        for block in self.blocks.try_iter() {
            self.writes.push(Call::new(block.len(), move || block.write()));
            while self.writes.is_ready() || self.writes.is_full() {
                self.writes.pop().transpose().map_err(Error::at(self.layout.root()))?;
            }
        }
        Ok(())
    }

    pub(crate) fn written_bytes(&self) -> u64 {
        self.files.written_bytes() as u64
    }

    /// Completes and syncs the files. What remains is to commit the manifest.
    pub(crate) fn close(mut self) -> Result<Manifest> {
        let mut queue = self.run.queue();
        let files = self.files.flush().map_err(name_dataset(&self.layout))?;
        self.write_blocks()?;
        // Each footer is written by the job that makes it.
        drop(self.blocks);
        std::iter::from_fn(|| self.writes.pop())
            .collect::<io::Result<()>>()
            .map_err(Error::at(self.layout.root()))?;
        for (file, entry) in files.into_iter().zip(std::mem::take(&mut self.manifest.files)) {
            queue.push(Call::new(0, move || complete(file, entry.table)));
        }
        while let Some(entry) = queue.pop() {
            self.manifest.files.push(entry.map_err(name_dataset(&self.layout))?);
        }
        Ok(self.manifest)
    }
}

/// Writes a file's footer, and syncs it.
pub(crate) fn complete(file: File<StagedFile>, table: String) -> Result<TableFile> {
    let (writer, rows) = file.close()?;
    let (bytes, checksum) = writer.finish().map_err(Error::Output)?;
    Ok(TableFile { table, rows, bytes, checksum })
}

/// For `map_err`: a Parquet writer does not know where it writes.
pub(crate) fn name_dataset(layout: &Layout) -> impl FnOnce(Error) -> Error {
    |error| match error {
        Error::Output(cause) => Error::at(layout.root())(cause),
        other => other,
    }
}
