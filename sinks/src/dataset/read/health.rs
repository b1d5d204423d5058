//! Whether a dataset's files and manifests still fit together, as far as listings and sizes tell.

use std::collections::HashSet;
use std::path::PathBuf;

use tracemill_core::{Error, Result, SOURCES};

use super::cursor::TableCursor;
use crate::dataset::format::disk::{self, damaged};
use crate::dataset::format::layout::{Layout, STAND_IN};
use crate::dataset::format::manifest::{Manifest, TableFile};

/// Busy shards can commit during every attempt. They only add, so the last attempt is as good as any.
const MOST_ATTEMPTS: usize = 20;

/// Every manifest that is there.
pub(crate) struct Segments {
    /// In order.
    pub(crate) live: Vec<Manifest>,
    /// Those that another has replaced.
    pub(crate) replaced: Vec<Manifest>,
}

impl Layout {
    pub(crate) fn segments(&self) -> Result<Segments> {
        let records = disk::records(&self.manifests_folder())?;
        let mut all = records
            .iter()
            .filter_map(|(name, _)| self.manifest(name).transpose())
            .collect::<Result<Vec<_>>>()?;
        all.sort_by(|a, b| a.segment.cmp(&b.segment));
        let gone: HashSet<_> = all.iter().flat_map(|manifest| manifest.replaces.clone()).collect();
        let (replaced, live) = all.into_iter().partition(|manifest| gone.contains(&manifest.segment));
        Ok(Segments { live, replaced })
    }

    /// The committed segments at one moment, even while a writer is at work. It is an error if manifests are lost or
    /// left over, or if a file of a needed table is lost or cut.
    pub(crate) fn sound_manifests(&self, is_needed: impl Fn(&str) -> bool) -> Result<Vec<Manifest>> {
        let mut listing = disk::records(&self.manifests_folder())?;
        for attempt in 1.. {
            let segments = self.segments()?;
            let mut faults = segments.misfits(self)?;
            let mut files = segments
                .live
                .iter()
                .flat_map(|manifest| manifest.files.iter().map(move |file| (manifest, file)));
            faults.extend(files.find_map(|(manifest, file)| {
                is_needed(&file.table).then(|| self.check_size(manifest, file).err())?
            }));
            let strangers = segments.strangers(self, &[SOURCES.name().to_owned()]);
            let is_parquet = |path: &PathBuf| path.extension().is_some_and(|suffix| suffix == "parquet");
            faults.extend(strangers.into_iter().filter(is_parquet).map(|path| unlisted(&path)));
            let earlier = std::mem::replace(&mut listing, disk::records(&self.manifests_folder())?);
            // What was committed meanwhile looks like a fault.
            faults.retain(|fault| earlier == listing || !self.is_about_a_commit(fault));
            if earlier == listing || attempt >= MOST_ATTEMPTS && faults.is_empty() {
                return faults.into_iter().next().map_or(Ok(segments.live), Err);
            }
        }
        unreachable!("the attempts do not run out")
    }

    fn is_about_a_commit(&self, fault: &Error) -> bool {
        let Error::Dataset { path, .. } = fault else { return false };
        path.file_stem().is_some_and(|segment| self.manifest_path(&segment.to_string_lossy()).exists())
    }

    fn check_size(&self, manifest: &Manifest, listed: &TableFile) -> Result<()> {
        match self.find_file(manifest, &listed.table, |path| path.metadata())? {
            (metadata, _) if metadata.len() == listed.bytes => Ok(()),
            (metadata, path) => Err(damaged(
                &path,
                format!("it has {} bytes, and its manifest says {}", metadata.len(), listed.bytes),
            )),
        }
    }

    pub(crate) fn check_bytes(&self, manifest: &Manifest, listed: &TableFile) -> Result<()> {
        self.check_size(manifest, listed)?;
        let (file, path) = self.open_file(manifest, &listed.table)?;
        match disk::checksum(&file).map_err(|error| damaged(&path, error))? {
            checksum if checksum == listed.checksum => Ok(()),
            _ => Err(damaged(&path, "its checksum is not the one in its manifest")),
        }
    }
}

pub(crate) fn unlisted(path: &std::path::Path) -> Error {
    damaged(path, "no manifest lists it")
}

impl Segments {
    /// The manifests that are lost, and those that should have gone with their replacement.
    pub(crate) fn misfits(&self, layout: &Layout) -> Result<Vec<Error>> {
        let present: HashSet<_> =
            self.live.iter().chain(&self.replaced).map(|manifest| &manifest.segment).collect();
        let spares = disk::records(&layout.spares_folder())?.into_iter().map(|(name, _)| name);
        let lost = spares.filter(|name| !present.contains(name));
        let is_in_commit = |old: &Manifest| {
            let mut successors = self.live.iter().filter(|new| new.replaces.contains(&old.segment));
            successors.any(|new| layout.staging().join(&new.segment).exists())
        };
        let left_over = self.replaced.iter().filter(|old| !is_in_commit(old));
        const DOUBLED: &str = "another segment has replaced this one, so its rows are there twice; a mirror needs `rsync --delete`";
        let lost = lost.map(|name| damaged(&layout.manifest_path(&name), "this manifest is lost"));
        Ok(lost.chain(left_over.map(|old| damaged(&layout.manifest_path(&old.segment), DOUBLED))).collect())
    }

    /// The files in these tables' folders that no manifest lists. A query would read them, or fail on them.
    pub(crate) fn strangers(&self, layout: &Layout, tables: &[String]) -> Vec<PathBuf> {
        let mut strangers = Vec::new();
        for table in tables {
            let with_table =
                self.live.iter().chain(&self.replaced).filter(|manifest| manifest.file(table).is_some());
            let listed: HashSet<_> = with_table.map(|manifest| layout.placed_file(manifest, table)).collect();
            let is_stand_in = |path: &PathBuf| {
                path.ends_with(STAND_IN) && (TableCursor::is_empty_file(path) || !path.exists())
            };
            strangers.extend(
                layout.files_in_table(table).filter(|path| !listed.contains(path) && !is_stand_in(path)),
            );
        }
        strangers.sort();
        strangers
    }
}
