//! Where a dataset keeps what, and how its records are read.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tracemill_core::{DATASET_MARKER, Error, Result, SOURCES};

use super::disk::{self, damaged};
use super::identity::Identity;
use super::manifest::Manifest;
use super::options::{FORMAT_VERSION, Options};

/// What a fresh file system has in it.
const LOST_AND_FOUND: &str = "lost+found";
/// What macOS leaves in a folder that it has shown.
const FINDER_FILE: &str = ".DS_Store";

/// What `sources` has gained since format version 1, and so may also name a partition.
pub(crate) const LATER_COLUMNS: [&str; 6] = ["content_hash", "started", "user", "uid", "job", "program"];

/// Keeps a table that has no rows open to queries.
pub(crate) const STAND_IN: &str = "empty.parquet";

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

    pub(crate) fn manifests_folder(&self) -> PathBuf {
        self.internal("segments")
    }

    pub(crate) fn manifest_path(&self, segment: &str) -> PathBuf {
        self.manifests_folder().join(format!("{segment}.json"))
    }

    /// A second copy of each manifest, which shows its loss and mends it.
    pub(crate) fn spares_folder(&self) -> PathBuf {
        self.internal("spares")
    }

    pub(crate) fn spare_path(&self, segment: &str) -> PathBuf {
        self.spares_folder().join(format!("{segment}.json"))
    }

    pub(crate) fn spare_options_path(&self) -> PathBuf {
        self.internal("dataset.spare.json")
    }

    /// Where the files of replaced segments wait for the readers that were at work.
    pub(crate) fn retired(&self) -> PathBuf {
        self.internal("retired")
    }

    pub(crate) fn retired_file(&self, manifest: &Manifest, table: &str) -> PathBuf {
        self.retired().join(format!("{}.{table}.parquet", manifest.segment))
    }

    /// It is there from a writer's first change until the dataset has been settled, and lists the
    /// [origins](Manifest::origin) of the segments from before.
    pub(crate) fn unsettled_path(&self) -> PathBuf {
        self.internal("unsettled.json")
    }

    /// What a repair could not vouch for.
    pub(crate) fn aside(&self) -> PathBuf {
        self.internal("aside")
    }

    pub(crate) fn staged_file(&self, manifest: &Manifest, table: &str) -> PathBuf {
        self.staging().join(&manifest.segment).join(format!("{table}.parquet"))
    }

    /// Readers refuse a folder that is named like a column, so in `sources` such a one has a prefix.
    pub(crate) fn table_folder(&self, table: &str, partition: &[String]) -> PathBuf {
        let is_like_column = |folder: &str| {
            let name = folder.split('=').next().unwrap_or_default();
            table == SOURCES.name() && LATER_COLUMNS.iter().any(|column| column.eq_ignore_ascii_case(name))
        };
        partition.iter().fold(self.root.join(table), |path, folder| {
            if is_like_column(folder) { path.join(format!("param_{folder}")) } else { path.join(folder) }
        })
    }

    pub(crate) fn placed_file(&self, manifest: &Manifest, table: &str) -> PathBuf {
        let folder = match manifest.is_of_version_1() {
            true => self.root.join(table).join(manifest.partition.join("/")),
            false => self.table_folder(table, &manifest.partition),
        };
        folder.join(format!("{}.parquet", manifest.segment))
    }

    /// Tries `access` on a segment's file, even if a writer has died before moving it or is moving it now.
    pub(crate) fn find_file<T>(
        &self,
        manifest: &Manifest,
        table: &str,
        access: impl Fn(&Path) -> io::Result<T>,
    ) -> Result<(T, PathBuf)> {
        let placed = self.placed_file(manifest, table);
        let attempt = |path: PathBuf| access(&path).map(|found| (found, path));
        attempt(placed.clone()).or_else(|error| {
            // In the order of its moves.
            let places =
                [self.staged_file(manifest, table), placed.clone(), self.retired_file(manifest, table)];
            places.into_iter().find_map(|path| attempt(path).ok()).ok_or_else(|| match error.kind() {
                io::ErrorKind::NotFound => damaged(&placed, error),
                _ => Error::at(&placed)(error),
            })
        })
    }

    pub(crate) fn open_file(&self, manifest: &Manifest, table: &str) -> Result<(File, PathBuf)> {
        self.find_file(manifest, table, |path| File::open(path))
    }

    /// The files in a table's folder that are not hidden, found as they are asked for.
    pub(crate) fn files_in_table(&self, table: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = walkdir::WalkDir::new(self.root.join(table)).into_iter();
        let files = entries
            .filter_entry(|entry| !disk::is_hidden(entry.path()))
            .flatten()
            .filter(|entry| !entry.path().is_dir());
        files.map(walkdir::DirEntry::into_path)
    }

    pub(crate) fn parquet_files(&self, table: &str) -> impl Iterator<Item = PathBuf> + use<> {
        self.files_in_table(table).filter(|path| path.extension().is_some_and(|suffix| suffix == "parquet"))
    }

    /// Refuses a folder that is neither absent, empty nor a dataset of a known version.
    pub(crate) fn check_kind(&self) -> Result<()> {
        // The listing comes first, since another shard may be creating the dataset right now.
        let has_entries = disk::entries(&self.root)?
            .iter()
            .any(|entry| !entry.ends_with(LOST_AND_FOUND) && !entry.ends_with(FINDER_FILE));
        if has_entries && !self.is_begun() {
            return Err(self.refuse("the folder is neither empty nor a dataset, which has a `_tracemill` in it; choose another, or restore that from a backup"));
        }
        // A later version may give the other fields other forms. Damage is left for a repair to find.
        let record: Option<serde_json::Value> = disk::read_json(&self.options_path()).unwrap_or_default();
        match record.as_ref().and_then(|record| record["format_version"].as_u64()) {
            Some(version) if version > FORMAT_VERSION.into() => Err(self.refuse(format!(
                "the dataset has format version {version}, and this release knows up to {FORMAT_VERSION}; upgrade tracemill"
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_begun(&self) -> bool {
        self.root.join(DATASET_MARKER).is_dir()
    }

    /// `None` where nothing has been written yet.
    pub(crate) fn options(&self) -> Result<Option<Options>> {
        self.check_kind()?;
        // The options are written before any segment, so those are listed first.
        let has_segments = self.has_segments()?;
        match disk::read_json::<Options>(&self.options_path())? {
            None if has_segments => Err(damaged(&self.options_path(), "this record of the options is lost")),
            Some(old) if old.format_version == 1 && old.identity == Some(Identity::Path) => {
                Ok(Some(Options { identity: None, ..old }))
            }
            options => Ok(options),
        }
    }

    /// For jobs that need a dataset to be there.
    pub(crate) fn existing_options(&self) -> Result<Options> {
        if !self.is_begun() {
            return Err(self.refuse("there is no dataset here"));
        }
        Ok(self.options()?.unwrap_or(Options { format_version: FORMAT_VERSION, ..Options::default() }))
    }

    /// The tables that have a schema or a file.
    pub(crate) fn table_names(&self, manifests: &[Manifest]) -> Result<Vec<String>> {
        let mut names: BTreeSet<_> =
            disk::records(&self.schemas())?.into_iter().map(|(name, _)| name).collect();
        names.extend(manifests.iter().flat_map(|manifest| &manifest.files).map(|file| file.table.clone()));
        Ok(names.into_iter().collect())
    }

    pub(crate) fn has_segments(&self) -> Result<bool> {
        Ok(!disk::records(&self.manifests_folder())?.is_empty())
    }

    pub(crate) fn manifest(&self, segment: &str) -> Result<Option<Manifest>> {
        read_manifest(&self.manifest_path(segment), segment)
    }
}

pub(crate) fn read_manifest(path: &Path, segment: &str) -> Result<Option<Manifest>> {
    let Some(manifest) = disk::read_json::<Manifest>(path)? else { return Ok(None) };
    match manifest.unsafe_name().or(Some(&manifest.segment).filter(|name| *name != segment)) {
        Some(name) => {
            Err(damaged(path, format!("`{name}` cannot name a table, a partition or this segment")))
        }
        None => Ok(Some(manifest)),
    }
}
