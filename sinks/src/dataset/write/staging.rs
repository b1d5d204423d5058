//! Turns the partitions that wait in the spill into staged segments, with a job for each file.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use tracemill_core::{Call, Queue, Result, Run, Table};

use super::pending::{Account, Waiting};
use super::segment::{complete, name_dataset};
use super::spill::{self, Piece, Spill};
use super::staged_file::StagedFile;
use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::{Manifest, TableFile};
use crate::parquet::ParquetFiles;

pub(crate) struct Staging {
    layout: Layout,
    run: Run,
    spill: Option<Arc<Spill>>,
    unbegun: VecDeque<(Manifest, Waiting)>,
    /// The segments whose files are in the queue, each with their number.
    begun: VecDeque<(Manifest, Account, usize)>,
    queue: Queue<Call<Result<TableFile>>>,
}

fn write_file(
    path: &Path,
    table: &Table,
    pieces: &[Piece],
    spill: &Spill,
    memory: usize,
) -> Result<TableFile> {
    let mut files = ParquetFiles::with_memory(&Run::default(), memory);
    let number = files.add(StagedFile::create(path, None)?, table.schema())?;
    spill::batches_of(pieces).try_for_each(|pieces| files.write(number, spill.take(table, pieces)?))?;
    complete(files.flush()?.remove(number), table.name().to_owned())
}

impl Staging {
    pub(crate) fn new(
        layout: &Layout,
        run: &Run,
        spill: Option<Arc<Spill>>,
        unbegun: VecDeque<(Manifest, Waiting)>,
    ) -> Self {
        Self {
            layout: layout.clone(),
            run: run.clone(),
            spill,
            unbegun,
            begun: VecDeque::new(),
            queue: run.queue(),
        }
    }

    fn begin(&mut self, manifest: Manifest, Waiting { account, tables }: Waiting) -> Result<()> {
        disk::create_folder(&self.layout.staging().join(&manifest.segment))?;
        let (memory, mut files) = (self.run.memory(), 0);
        for ((table, pieces), spill) in tables.into_iter().zip(self.spill.iter().cycle().cloned()) {
            let path = self.layout.staged_file(&manifest, table.name());
            // A row group takes up to a sixth of the memory, and as much again while it is encoded.
            let needed = (2 * spill::bytes_of(&pieces) as usize).min(memory / 3);
            self.queue.push(Call::new(needed, move || write_file(&path, &table, &pieces, &spill, memory)));
            files += 1;
        }
        self.begun.push_back((manifest, account, files));
        Ok(())
    }

    /// Begins a segment for each thread, since most of a segment's files are tiny.
    pub(crate) fn start(&mut self) -> Result<()> {
        while self.begun.len() < self.run.threads()
            && let Some((manifest, waiting)) = self.unbegun.pop_front()
        {
            self.begin(manifest, waiting)?;
        }
        Ok(())
    }

    /// The next segment, with its files complete and synced. The later ones are written meanwhile.
    pub(crate) fn next(&mut self) -> Result<Option<(Manifest, Account)>> {
        self.start()?;
        let Some((mut manifest, account, files)) = self.begun.pop_front() else { return Ok(None) };
        for file in std::iter::from_fn(|| self.queue.pop()).take(files) {
            manifest.files.push(file.map_err(name_dataset(&self.layout))?);
        }
        Ok(Some((manifest, account)))
    }
}
