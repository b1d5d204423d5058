//! Where a dataset keeps what, and how its records are read.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use tracemill_core::{DATASET_MARKER, Error, Result};

use super::disk;
use super::manifest::Manifest;
use super::options::{FORMAT_VERSION, Options};

/// What a fresh file system has in it.
const LOST_AND_FOUND: &str = "lost+found";

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    root: PathBuf,
}

impl Layout {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn refuse(&self, reason: impl Into<String>) -> Error {
        Error::Dataset { path: self.root.clone(), reason: reason.into() }
    }

    pub(crate) fn internal(&self, name: &str) -> PathBuf {
        self.root.join(DATASET_MARKER).join(name)
    }

    pub(crate) fn options_path(&self) -> PathBuf {
        self.internal("dataset.json")
    }

    pub(crate) fn schemas(&self) -> PathBuf {
        self.internal("schemas")
    }

    pub(crate) fn staging(&self) -> PathBuf {
        self.internal("staging")
    }

    pub(crate) fn manifest_path(&self, segment: &str) -> PathBuf {
        self.internal("segments").join(format!("{segment}.json"))
    }

    pub(crate) fn staged_file(&self, manifest: &Manifest, table: &str) -> PathBuf {
        self.staging().join(&manifest.segment).join(format!("{table}.parquet"))
    }

    pub(crate) fn table_folder(&self, table: &str, partition: &[String]) -> PathBuf {
        partition.iter().fold(self.root.join(table), |path, folder| path.join(folder))
    }

    pub(crate) fn placed_file(&self, manifest: &Manifest, table: &str) -> PathBuf {
        self.table_folder(table, &manifest.partition).join(format!("{}.parquet", manifest.segment))
    }

    /// Opens a segment's file, even if its writer has died before moving it or is moving it now.
    pub(crate) fn open_file(&self, manifest: &Manifest, table: &str) -> Result<(File, PathBuf)> {
        let [staged, placed] = [self.staged_file(manifest, table), self.placed_file(manifest, table)];
        let in_place = |_| File::open(&placed).map(|file| (file, placed.clone())).map_err(Error::at(&placed));
        File::open(&staged).map(|file| (file, staged)).or_else(in_place)
    }

    /// `None` where nothing has been written yet.
    pub(crate) fn options(&self) -> Result<Option<Options>> {
        // The listing comes first, since another shard may be creating the dataset right now.
        let has_entries = disk::entries(&self.root)?.iter().any(|entry| !entry.ends_with(LOST_AND_FOUND));
        if has_entries && !self.root.join(DATASET_MARKER).is_dir() {
            return Err(self.refuse("the folder is neither empty nor a dataset; choose another"));
        }
        // A later version may give the other fields other forms.
        let record: Option<serde_json::Value> = disk::read_json(&self.options_path())?;
        match record.as_ref().and_then(|record| record["format_version"].as_u64()) {
            Some(version) if version > FORMAT_VERSION.into() => Err(self.refuse(format!(
                "the dataset has format version {version}, and this release knows up to {FORMAT_VERSION}; upgrade tracemill"
            ))),
            _ => disk::read_json(&self.options_path()),
        }
    }

    /// For jobs that need a dataset to be there.
    pub(crate) fn existing_options(&self) -> Result<Options> {
        let is_begun = self.root.join(DATASET_MARKER).is_dir();
        match self.options() {
            Ok(None) if is_begun && !self.has_segments()? => Ok(Options::default()),
            Ok(None) if is_begun => {
                Err(self
                    .refuse("`_tracemill/dataset.json` is missing; restore it, or convert into a new folder"))
            }
            Ok(Some(options)) => Ok(options),
            Err(error) if is_begun => Err(error),
            _ => Err(self.refuse("there is no dataset here")),
        }
    }

    pub(crate) fn has_segments(&self) -> Result<bool> {
        Ok(!disk::records(&self.internal("segments"))?.is_empty())
    }

    /// The committed segments, in order.
    pub(crate) fn manifests(&self) -> Result<Vec<Manifest>> {
        let records = disk::records(&self.internal("segments"))?;
        let mut manifests = records
            .iter()
            .filter_map(|(name, _)| self.manifest(name).transpose())
            .collect::<Result<Vec<_>>>()?;
        let replaced: HashSet<_> = manifests.iter().flat_map(|manifest| manifest.replaces.clone()).collect();
        manifests.retain(|manifest| !replaced.contains(&manifest.segment));
        manifests.sort_by(|a, b| a.segment.cmp(&b.segment));
        Ok(manifests)
    }

    pub(crate) fn manifest(&self, segment: &str) -> Result<Option<Manifest>> {
        let path = self.manifest_path(segment);
        let Some(manifest) = disk::read_json::<Manifest>(&path)? else { return Ok(None) };
        match manifest.unsafe_name().or(Some(&manifest.segment).filter(|name| *name != segment)) {
            Some(name) => Err(Error::Dataset {
                reason: format!("`{name}` cannot name a table, a partition or this segment"),
                path,
            }),
            None => Ok(Some(manifest)),
        }
    }
}
