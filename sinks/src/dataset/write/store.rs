//! A dataset that is locked for writing, and the steps that change it safely.
//!
//! A segment is written under `staging/`. Renaming its manifest into `segments/` commits it. The
//! moves that follow can be repeated, and any later writer finishes them.

use std::io;
use std::path::Path;

use serde::Serialize;
use tracemill_core::{Error, Result, Shard, Table};

use crate::dataset::format::disk;
use crate::dataset::format::identity::Identity;
use crate::dataset::format::layout::{Layout, STAND_IN};
use crate::dataset::format::lock::{Locks, ReadersLock, Turn};
use crate::dataset::format::manifest::{Manifest, new_name, owner_of};
use crate::dataset::format::options::Options;
use crate::dataset::format::schemas::columns_of;

pub(crate) struct Store {
    pub(crate) layout: Layout,
    pub(crate) shard: Option<Shard>,
    _locks: Locks,
}

impl Store {
    /// Takes the locks, and tidies up after writers that have died.
    pub(crate) fn lock(layout: &Layout, shard: Option<Shard>, turn: &Turn) -> Result<Self> {
        let store = Self::lock_as_it_is(layout, shard, turn)?;
        store.tidy_up().map(|()| store)
    }

    /// Shuts out every other writer from a dataset that is there.
    pub(crate) fn lock_existing(layout: &Layout) -> Result<Self> {
        layout.existing_options()?;
        Self::lock(layout, None, &Turn::wait(layout)?)
    }

    pub(crate) fn lock_as_it_is(layout: &Layout, shard: Option<Shard>, turn: &Turn) -> Result<Self> {
        let store = Self { layout: layout.clone(), shard, _locks: Locks::take(layout, shard, turn)? };
        disk::create_folder(&layout.staging()).map(|()| store)
    }

    pub(crate) fn tidy_up(&self) -> Result<()> {
        let may_be_alive = |owner: Option<Shard>| {
            owner.zip(self.shard).is_some_and(|(other, own)| other != own && other.count() == own.count())
        };
        self.recover(|owner| !may_be_alive(owner))?;
        match ReadersLock::try_alone(&self.layout)? {
            Some(_alone) if self.layout.retired().exists() => disk::remove_tree(&self.layout.retired()),
            _ => Ok(()),
        }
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
                // Its manifest is lost, and a repair will want the files.
                None if self.layout.spare_path(&name).exists() => {}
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
        self.write_json(&layout.spare_path(&manifest.segment), manifest)?;
        for old in &manifest.replaces {
            layout.manifest(old)?.map_or(Ok(()), |old| self.retire(&old))?;
        }
        for table in manifest.files.iter().map(|file| &file.table) {
            let staged = layout.staged_file(manifest, table);
            if staged.exists() {
                disk::rename(&staged, &layout.placed_file(manifest, table))?;
            }
            // A stand-in is placed only in a table without files, so it is one of the first two.
            layout
                .parquet_files(table)
                .take(2)
                .filter(|path| path.ends_with(STAND_IN))
                .try_for_each(|path| disk::remove(&path))?;
        }
        disk::remove_tree(&layout.staging().join(&manifest.segment))
    }

    /// Takes out a segment that another has replaced.
    pub(crate) fn retire(&self, old: &Manifest) -> Result<()> {
        let alone = ReadersLock::try_alone(&self.layout)?;
        for table in old.files.iter().map(|file| &file.table) {
            let placed = self.layout.placed_file(old, table);
            if alone.is_none() && placed.exists() {
                disk::rename(&placed, &self.layout.retired_file(old, table))?;
            }
            self.remove_placed(table, &placed)?;
        }
        disk::remove(&self.layout.spare_path(&old.segment))?;
        disk::remove(&self.layout.manifest_path(&old.segment))
    }

    /// Removes a file, and the folders of its partition if it was their last.
    pub(crate) fn remove_placed(&self, table: &str, path: &Path) -> Result<()> {
        disk::remove(path)?;
        path.parent()
            .into_iter()
            .for_each(|folder| disk::prune(folder, &self.layout.table_folder(table, &[])));
        Ok(())
    }

    /// To be called before the first change that needs settling, with the segments that need none.
    pub(crate) fn mark_unsettled(&self, settled: &[Manifest]) -> Result<()> {
        let path = self.layout.unsettled_path();
        if path.exists() {
            return Ok(());
        }
        self.write_json(&path, &settled.iter().map(Manifest::origin).collect::<Vec<_>>())
    }

    pub(crate) fn record_options(&self, options: &Options) -> Result<()> {
        self.write_json(&self.layout.spare_options_path(), options)?;
        self.write_json(&self.layout.options_path(), options)
    }

    /// The keys in the journal depend on the identity, so a job that must keep some has to fix it.
    pub(crate) fn decide_identity(&self) -> Result<Identity> {
        let options = self.layout.existing_options()?;
        let identity = options.identity();
        if options.identity.is_none() && options.format_version > 1 {
            self.record_options(&Options { identity: Some(identity), ..options })?;
        }
        Ok(identity)
    }

    pub(crate) fn record_schema(&self, table: &Table) -> Result<()> {
        self.write_json(&self.layout.schemas().join(format!("{}.json", table.name())), &columns_of(table))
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
