//! Adding to the journal, and writing it anew.

use std::path::{Path, PathBuf};

use tracemill_core::{Error, Result};

use super::store::Store;
use crate::dataset::format::disk;
use crate::dataset::format::identity::SourceKey;
use crate::dataset::format::journal::{ENTRIES_PER_FILE, Entry, SUFFIX, encode};
use crate::dataset::format::manifest::new_name;

/// Gathers entries into files.
pub(crate) struct JournalWriter<'a> {
    store: &'a Store,
    folder: PathBuf,
    files: usize,
    entries: Vec<Entry>,
}

impl JournalWriter<'_> {
    pub(crate) fn add(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        for entry in entries {
            self.entries.push(entry);
            if self.entries.len() >= ENTRIES_PER_FILE {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Files are numbered, since the clocks of two nodes need not agree.
    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.entries.is_empty() {
            return Ok(());
        }
        let path = self.folder.join(format!("{:010}-{}.{SUFFIX}", self.files, new_name(None)));
        self.store
            .write_file(&path, &encode(&std::mem::take(&mut self.entries)).map_err(Error::at(&path))?)?;
        self.files += 1;
        Ok(())
    }
}

fn number_of(file: &Path) -> Option<usize> {
    file.file_name()?.to_str()?.split_once('-')?.0.parse().ok()
}

impl Store {
    fn generation_folder(&self, generation: u64) -> PathBuf {
        self.layout.internal("journal").join(generation.to_string())
    }

    fn generation(&self) -> Result<u64> {
        Ok(self.layout.journal_generations()?.last().map_or(0, |&(generation, _)| generation))
    }

    pub(crate) fn journal(&self) -> Result<JournalWriter<'_>> {
        let files =
            self.layout.journal_files()?.last().and_then(|last| number_of(last)).map_or(0, |last| last + 1);
        Ok(JournalWriter {
            store: self,
            folder: self.generation_folder(self.generation()?),
            files,
            entries: Vec::new(),
        })
    }

    pub(crate) fn add_to_journal(&self, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        let mut journal = self.journal()?;
        journal.add(entries).and_then(|()| journal.flush())
    }

    /// Replaces the journal at one stroke by what `fill` adds. The store must shut out every other writer.
    pub(crate) fn rewrite_journal(
        &self,
        fill: impl FnOnce(&mut JournalWriter<'_>) -> Result<()>,
    ) -> Result<()> {
        let folder = self.layout.staging().join(new_name(None));
        disk::create_folder(&folder)?;
        let mut journal =
            JournalWriter { store: self, folder: folder.clone(), files: 0, entries: Vec::new() };
        fill(&mut journal).and_then(|()| journal.flush())?;
        disk::rename(&folder, &self.generation_folder(self.generation()? + 1))?;
        self.drop_old_journals()
    }

    pub(crate) fn record_spare_removals(&self, keys: impl Iterator<Item = SourceKey>) -> Result<()> {
        let (path, mut keys) = (self.layout.spare_removals_path(), keys.collect::<Vec<_>>());
        if keys.is_empty() {
            return if path.exists() { disk::remove(&path) } else { Ok(()) };
        }
        keys.sort_unstable();
        let record =
            encode(&keys.into_iter().map(Entry::Removed).collect::<Vec<_>>()).map_err(Error::at(&path))?;
        if std::fs::read(&path).is_ok_and(|stored| stored == record) {
            Ok(())
        } else {
            self.write_file(&path, &record)
        }
    }

    pub(crate) fn drop_old_journals(&self) -> Result<()> {
        self.layout
            .journal_generations()?
            .iter()
            .rev()
            .skip(1)
            .try_for_each(|(_, folder)| disk::remove_tree(folder))
    }
}
