//! A dataset that is locked for writing, and the steps that change it safely.
//!
//! A segment is written under `staging/`. Renaming its manifest into `segments/` commits it. The
//! moves that follow can be repeated, and any later writer finishes them.

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tracemill_core::{Error, Result, Shard};

use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::lock::{Locks, Turn};
use crate::dataset::format::manifest::{Manifest, new_name, owner_of};

/// Keeps a table that has no rows open to queries.
pub(crate) const STAND_IN: &str = "empty.parquet";

pub(crate) struct Store {
    pub(crate) layout: Layout,
    pub(crate) shard: Option<Shard>,
    _locks: Locks,
}

impl Store {
    /// Takes the locks, and tidies up after writers that have died.
    pub(crate) fn lock(layout: &Layout, shard: Option<Shard>, turn: &Turn) -> Result<Self> {
        let store = Self { layout: layout.clone(), shard, _locks: Locks::take(layout, shard, turn)? };
        disk::create_folder(&layout.staging())?;
        let may_be_alive = |owner: Option<Shard>| {
            owner.zip(shard).is_some_and(|(other, own)| other != own && other.count() == own.count())
        };
        store.recover(|owner| !may_be_alive(owner))?;
        Ok(store)
    }

    /// Finishes what these owners committed, and discards what they did not.
    fn recover(&self, is_chosen: impl Fn(Option<Shard>) -> bool) -> Result<()> {
        for staged in disk::entries(&self.layout.staging())? {
            let name = staged.file_name().unwrap_or_default().to_string_lossy();
            if !is_chosen(owner_of(&name)) || name.starts_with('.') {
                continue;
            }
            match self.layout.manifest(&name)? {
                Some(manifest) => self.place(&manifest)?,
                None if staged.is_dir() => disk::remove_tree(&staged)?,
                None => disk::remove(&staged)?,
            }
        }
        Ok(())
    }

    /// Commits a segment whose files are complete and synced in staging.
    pub(crate) fn commit(&self, manifest: &Manifest) -> Result<()> {
        disk::sync(&self.layout.staging().join(&manifest.segment))?;
        self.write_json(&self.layout.manifest_path(&manifest.segment), manifest)?;
        self.place(manifest)
    }

    /// Old files go first: a query in between then misses rows, which is less misleading than doubles.
    fn place(&self, manifest: &Manifest) -> Result<()> {
        let layout = &self.layout;
        for old in &manifest.replaces {
            let Some(old) = layout.manifest(old)? else { continue };
            old.files.iter().try_for_each(|file| disk::remove(&layout.placed_file(&old, &file.table)))?;
            disk::remove(&layout.manifest_path(&old.segment))?;
        }
        for table in manifest.files.iter().map(|file| &file.table) {
            let staged = layout.staged_file(manifest, table);
            if staged.exists() {
                disk::rename(&staged, &layout.placed_file(manifest, table))?;
            }
            // A stand-in is placed only in a table without files, so it is one of the first two.
            self.files_of(table)
                .take(2)
                .filter(|path| path.ends_with(STAND_IN))
                .try_for_each(|path| disk::remove(&path))?;
        }
        disk::remove_tree(&layout.staging().join(&manifest.segment))
    }

    /// The files in a table's folder, found as they are asked for.
    pub(crate) fn files_of(&self, table: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = walkdir::WalkDir::new(self.layout.root().join(table)).into_iter().flatten();
        entries
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.extension().is_some_and(|suffix| suffix == "parquet"))
    }

    pub(crate) fn write_json(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.write_file(path, &serde_json::to_vec(value).map_err(io::Error::from).map_err(Error::at(path))?)
    }

    /// The file appears whole or not at all.
    pub(crate) fn write_file(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let staged = self.layout.staging().join(new_name(self.shard));
        let file = disk::create(&staged)?;
        disk::write_at(&file, bytes, 0).and_then(|()| disk::make_durable(&file)).map_err(Error::at(path))?;
        disk::rename(&staged, path)
    }
}

impl Drop for Store {
    /// Frees the space of a segment that an error left unfinished. The next writer would do it otherwise.
    fn drop(&mut self) {
        let _ = self.recover(|owner| owner == self.shard);
    }
}
