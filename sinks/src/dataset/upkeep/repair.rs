//! Mends a damaged dataset: keeps what is intact, sets aside what it cannot vouch for, and has the rest read again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tracemill_core::{Error, Result, Run};

use super::salvage::salvage;
use super::shards;
use super::upgrade::upgrade;
use crate::dataset::format::anonymize::Key;
use crate::dataset::format::disk;
use crate::dataset::format::journal;
use crate::dataset::format::layout::{Layout, read_manifest};
use crate::dataset::format::lock::Turn;
use crate::dataset::format::manifest::{Manifest, new_name};
use crate::dataset::format::options::Options;
use crate::dataset::settle::{Scope, settle};
use crate::dataset::write::archives;
use crate::dataset::write::rewrite::{Edits, rewrite};
use crate::dataset::write::store::Store;

/// What [`Dataset::repair`](crate::dataset::Dataset::repair) has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Repair {
    /// The lost or damaged records that were restored from their spares.
    pub records_restored: usize,
    /// Where the files are now that it could not vouch for.
    pub set_aside: Vec<PathBuf>,
    /// The segments that had been replaced, and had come back.
    pub segments_dropped: usize,
    /// The sources that were there twice.
    pub copies_dropped: u64,
    /// The sources that have lost rows. The next conversion reads them again.
    pub sources_to_read_again: u64,
    /// Whether both records of what was removed were damaged.
    pub has_lost_journal: bool,
}

struct Repairer<'a> {
    store: &'a Store,
    layout: &'a Layout,
    run: &'a Run,
    aside: PathBuf,
    done: Repair,
}

/// Whether a record is there and cannot be parsed. One that cannot be opened may be sound.
fn is_damaged<T>(read: Result<T>) -> Result<bool> {
    match read {
        Ok(_) => Ok(false),
        Err(Error::Dataset { path, .. }) if std::fs::File::open(&path).is_ok() => Ok(true),
        Err(error) => Err(error),
    }
}

impl Repairer<'_> {
    fn set_aside(&mut self, path: &Path) -> Result<()> {
        // Under another suffix, so that no query over the whole folder finds it.
        let mut name =
            self.aside.join(path.strip_prefix(self.layout.root()).unwrap_or(path)).into_os_string();
        name.push(".aside");
        self.store.forget_archives()?;
        disk::rename(path, name.as_ref())?;
        self.done.set_aside.push(name.into());
        Ok(())
    }

    fn restore_options(&mut self) -> Result<()> {
        let (path, spare) = (self.layout.options_path(), self.layout.spare_options_path());
        if is_damaged(disk::read_json::<Options>(&path))? || !path.exists() && self.layout.has_segments()? {
            let Ok(Some(options)) = disk::read_json::<Options>(&spare) else {
                return Err(self.layout.refuse("the record of its options is lost, and has no spare; restore `_tracemill/dataset.json` from a backup"));
            };
            self.store.record_options(&options)?;
            self.done.records_restored += 1;
        }
        Ok(())
    }

    /// The tables whose files are lost or are not as they were written.
    fn damaged_tables(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let mut tables = Vec::new();
        for file in &manifest.files {
            match self.layout.check_bytes(manifest, file) {
                Ok(()) => {}
                Err(Error::Dataset { .. }) => tables.push(file.table.clone()),
                Err(error) => return Err(error),
            }
        }
        Ok(tables)
    }

    /// Of a manifest and its spare, the one that fits the files better takes the place of the other.
    fn restore_manifests(&mut self) -> Result<()> {
        let records = [self.layout.manifests_folder(), self.layout.spares_folder()]
            .map(|folder| disk::records(&folder));
        let names: BTreeSet<_> = records
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .map(|(name, _)| name)
            .collect();
        for name in names {
            let paths = [self.layout.manifest_path(&name), self.layout.spare_path(&name)];
            for path in &paths {
                if is_damaged(read_manifest(path, &name))? {
                    self.set_aside(path)?;
                }
            }
            match (read_manifest(&paths[0], &name)?, read_manifest(&paths[1], &name)?) {
                (Some(own), Some(spare)) if own == spare => {}
                (Some(own), Some(spare))
                    if self.damaged_tables(&own)?.len() < self.damaged_tables(&spare)?.len() =>
                {
                    self.store.write_json(&paths[1], &own)?
                }
                (_, Some(spare)) => {
                    self.store.write_json(&paths[0], &spare)?;
                    self.done.records_restored += 1;
                }
                (Some(own), None) if !own.is_of_version_1() => self.store.write_json(&paths[1], &own)?,
                (_, None) => {}
            }
        }
        Ok(())
    }

    fn set_damaged_records_aside(&mut self) -> Result<()> {
        let spare = self.layout.spare_removals_path();
        let has_lost_spare = spare.exists() && is_damaged(journal::read_file(&spare))?;
        if has_lost_spare {
            self.set_aside(&spare)?;
        }
        for path in self.layout.journal_files()? {
            if is_damaged(journal::read_file(&path))? {
                self.set_aside(&path)?;
                self.done.has_lost_journal = has_lost_spare;
            }
        }
        for (table, path) in disk::records(&self.layout.schemas())? {
            if is_damaged(self.layout.stored_columns(&table))? {
                self.set_aside(&path)?;
            }
        }
        if is_damaged(shards::unfinished(self.layout))? {
            self.set_aside(&shards::path(self.layout))?;
        }
        if is_damaged(disk::read_json::<Vec<String>>(&self.layout.unsettled_path()))? {
            self.set_aside(&self.layout.unsettled_path())?;
        }
        if is_damaged(archives::load(self.layout))? { self.store.forget_archives() } else { Ok(()) }
    }

    /// A segment that has come back gives way to its successor, unless only it is intact.
    fn drop_replaced_segments(&mut self) -> Result<()> {
        let segments = self.layout.segments()?;
        for old in &segments.replaced {
            let mut is_needed = false;
            for successor in segments.live.iter().filter(|new| new.replaces.contains(&old.segment)) {
                is_needed |= !self.damaged_tables(successor)?.is_empty();
            }
            if is_needed && self.damaged_tables(old)?.is_empty() {
                let copy = rewrite(self.layout, self.run, &[(old, &Edits::default())])?;
                self.store.commit(&Manifest { replaces: vec![old.segment.clone()], ..copy })?;
            } else {
                self.store.retire(old)?;
                self.done.segments_dropped += 1;
            }
        }
        Ok(())
    }

    fn salvage_segments(&mut self) -> Result<()> {
        for manifest in self.layout.segments()?.live {
            let lost = self.damaged_tables(&manifest)?;
            if lost.is_empty() {
                continue;
            }
            for file in manifest.files.iter().filter(|file| lost.contains(&file.table)) {
                if let Ok((_, path)) = self.layout.open_file(&manifest, &file.table) {
                    self.set_aside(&path)?;
                }
            }
            let (salvaged, affected) = salvage(self.layout, self.run, &manifest, &lost)?;
            self.store.forget_archives()?;
            self.store.commit(&salvaged)?;
            self.done.sources_to_read_again += affected;
        }
        Ok(())
    }

    fn set_strangers_aside(&mut self) -> Result<()> {
        let segments = self.layout.segments()?;
        for path in segments.strangers(self.layout, &self.layout.table_names(&segments.live)?) {
            self.set_aside(&path)?;
            path.parent().into_iter().for_each(|folder| disk::prune(folder, self.layout.root()));
        }
        Ok(())
    }
}

/// `check_key` is called once the options can be read.
pub(crate) fn repair(
    layout: &Layout,
    run: &Run,
    key: Option<&Key>,
    check_key: impl FnOnce() -> Result<()>,
) -> Result<Repair> {
    if !layout.is_begun() {
        return Err(layout.refuse("there is no dataset here"));
    }
    let store = Store::lock_as_it_is(layout, None, &Turn::wait(layout)?)?;
    let mut repairer = Repairer {
        store: &store,
        layout,
        run,
        aside: layout.aside().join(new_name(None)),
        done: Repair::default(),
    };
    repairer.restore_options()?;
    check_key()?;
    repairer.restore_manifests()?;
    store.tidy_up()?;
    repairer.set_damaged_records_aside()?;
    repairer.drop_replaced_segments()?;
    repairer.salvage_segments()?;
    repairer.set_strangers_aside()?;
    upgrade(&store, run, key)?;
    store.decide_identity()?;
    let settled = settle(&store, run, Vec::new(), None, Scope::All)?;
    Ok(Repair {
        copies_dropped: settled.copies + settled.replaced + settled.lesser.len() as u64,
        ..repairer.done
    })
}
