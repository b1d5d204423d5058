//! A segment on its way into the dataset.

use std::io;
use std::sync::mpsc;

use arrow_array::RecordBatch;
use tracemill_core::{Call, Error, Queue, Result, Run};

use super::staged_file::{Block, StagedFile};
use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::{Manifest, TableFile};
use crate::parquet::{File, ParquetFiles};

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
