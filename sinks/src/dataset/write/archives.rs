//! The archives whose members are all in the dataset, and which so need not be opened again.

use tracemill_core::Result;

use super::store::Store;
use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::new_name;

const FOLDER: &str = "archives";

/// An archive's id, and a hash of its size and time and of the scope that it was read with.
pub(crate) type ReadArchive = (i64, i64);

/// Sorted by id, with the latest record of each.
pub(crate) fn load(layout: &Layout) -> Result<Vec<ReadArchive>> {
    let mut archives = Vec::new();
    for (_, path) in disk::records(&layout.internal(FOLDER))?.into_iter().rev() {
        archives.extend(disk::read_json::<Vec<ReadArchive>>(&path)?.into_iter().flatten());
    }
    archives.sort_by_key(|&(id, _)| id);
    archives.dedup_by_key(|&mut (id, _)| id);
    archives.shrink_to_fit();
    Ok(archives)
}

impl Store {
    /// Their members must have been committed.
    pub(crate) fn record_archives(&self, archives: &[ReadArchive]) -> Result<()> {
        if archives.is_empty() {
            return Ok(());
        }
        self.write_json(
            &self.layout.internal(FOLDER).join(format!("{}.json", new_name(self.shard))),
            &archives,
        )
    }

    /// Has these archives opened when they are next met.
    pub(crate) fn reopen_archives(&self, ids: impl IntoIterator<Item = i64>) -> Result<()> {
        self.record_archives(&ids.into_iter().map(|id| (id, 0)).collect::<Vec<_>>())
    }

    /// Has every archive opened once more.
    pub(crate) fn forget_archives(&self) -> Result<()> {
        disk::remove_tree(&self.layout.internal(FOLDER))
    }

    pub(crate) fn join_archive_records(&self) -> Result<()> {
        match &disk::records(&self.layout.internal(FOLDER))?[..] {
            [older @ .., (_, latest)] if !older.is_empty() => {
                self.write_json(latest, &load(&self.layout)?)?;
                older.iter().try_for_each(|(_, path)| disk::remove(path))
            }
            _ => Ok(()),
        }
    }
}
