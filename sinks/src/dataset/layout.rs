//! A dataset's folders and records, and the steps that change them safely.
//!
//! A segment is written under `staging/`. Renaming its manifest into `segments/` commits it. The
//! moves that follow can be repeated, and any later writer finishes them.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracemill_core::{DATASET_MARKER, Error, Result};

pub(super) const FORMAT_VERSION: u32 = 1;
/// Keeps a table that has no rows open to queries.
const EMPTY_FILE: &str = "empty.parquet";

/// What every segment of a dataset has in common.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Options {
    pub(super) format_version: u32,
    /// The tables besides `sources` and `diagnostics`, sorted; `None` for all.
    #[serde(default)]
    pub(super) tables: Option<Vec<String>>,
    /// The options of each format that is not at its defaults.
    #[serde(default)]
    pub(super) formats: BTreeMap<String, String>,
}

impl std::fmt::Display for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.tables {
            Some(tables) => write!(f, "the tables {}", tables.join(","))?,
            None => write!(f, "all tables")?,
        }
        self.formats
            .iter()
            .try_for_each(|(format, options)| write!(f, ", with the {format} options `{options}`"))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Sorts in the order of conversion.
    pub(super) segment: String,
    pub(super) files: Vec<TableFile>,
    /// The segment that this one was rewritten from.
    pub(super) replaces: Option<String>,
    /// The formats that were looked for. With others, a skipped file deserves another look.
    pub(super) formats: Vec<String>,
    /// Sources that failed for a reason that may pass.
    pub(super) retry: Vec<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TableFile {
    pub(super) table: String,
    pub(super) rows: u64,
    pub(super) bytes: u64,
}

/// Names from a plugin or a manifest become parts of paths.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    root: PathBuf,
}

impl Layout {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn refuse(&self, reason: impl Into<String>) -> Error {
        Error::Dataset { path: self.root.clone(), reason: reason.into() }
    }

    fn internal(&self, name: &str) -> PathBuf {
        self.root.join(DATASET_MARKER).join(name)
    }

    pub(super) fn staging(&self, segment: &str) -> PathBuf {
        self.internal("staging").join(segment)
    }

    pub(super) fn staged_file(&self, segment: &str, table: &str) -> PathBuf {
        self.staging(segment).join(format!("{table}.parquet"))
    }

    fn placed_file(&self, segment: &str, table: &str) -> PathBuf {
        self.root.join(table).join(format!("{segment}.parquet"))
    }

    /// Where a committed file is, even if the writer died before moving it.
    pub(super) fn file(&self, segment: &str, table: &str) -> PathBuf {
        Some(self.staged_file(segment, table))
            .filter(|staged| staged.exists())
            .unwrap_or_else(|| self.placed_file(segment, table))
    }

    fn manifest_path(&self, segment: &str) -> PathBuf {
        self.internal("segments").join(format!("{segment}.json"))
    }

    /// `None` where nothing has been written yet.
    pub(super) fn options(&self) -> Result<Option<Options>> {
        if !self.root.join(DATASET_MARKER).is_dir() && !entries(&self.root)?.is_empty() {
            return Err(self.refuse("the folder is neither empty nor a dataset; choose another"));
        }
        let options: Option<Options> = read_json(&self.internal("dataset.json"))?;
        match options {
            Some(Options { format_version, .. }) if format_version > FORMAT_VERSION => Err(self.refuse(format!(
                "the dataset has format version {format_version}, and this release knows up to {FORMAT_VERSION}; upgrade tracemill"
            ))),
            options => Ok(options),
        }
    }

    /// Creates the folders and takes the writer's lock, which the system releases with the file.
    pub(super) fn lock(&self) -> Result<File> {
        for folder in ["segments", "staging", "schemas"].map(|name| self.internal(name)) {
            fs::create_dir_all(&folder).map_err(Error::at(&self.root))?;
        }
        let path = self.internal("lock");
        let file = File::options().create(true).append(true).open(&path).map_err(Error::at(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                Err(self.refuse("another run is writing to this dataset; wait for it to end"))
            }
            Err(TryLockError::Error(error)) => {
                Err(self.refuse(format!("cannot lock the dataset ({error}); use a file system with locks")))
            }
        }
    }

    pub(super) fn write_options(&self, options: &Options) -> Result<()> {
        self.write_json(&self.internal("dataset.json"), options)
    }

    /// The names and types that the table's files have.
    pub(super) fn schema(&self, table: &str) -> Result<Option<Vec<[String; 2]>>> {
        read_json(&self.internal("schemas").join(format!("{table}.json")))
    }

    pub(super) fn write_schema(&self, table: &str, columns: &[[String; 2]]) -> Result<()> {
        self.write_json(&self.internal("schemas").join(format!("{table}.json")), &columns)
    }

    /// The committed segments, in order.
    pub(super) fn manifests(&self) -> Result<Vec<Manifest>> {
        let paths = entries(&self.internal("segments"))?;
        let mut manifests =
            paths.iter().filter_map(|path| self.manifest(path).transpose()).collect::<Result<Vec<_>>>()?;
        let replaced: HashSet<_> =
            manifests.iter().filter_map(|manifest| manifest.replaces.clone()).collect();
        manifests.retain(|manifest| !replaced.contains(&manifest.segment));
        manifests.sort_by(|a, b| a.segment.cmp(&b.segment));
        Ok(manifests)
    }

    fn manifest(&self, path: &Path) -> Result<Option<Manifest>> {
        if path.extension().is_none_or(|extension| extension != "json") {
            return Ok(None);
        }
        let Some(manifest) = read_json::<Manifest>(path)? else { return Ok(None) };
        let stranger = manifest
            .files
            .iter()
            .map(|file| &file.table)
            .chain([&manifest.segment])
            .chain(&manifest.replaces)
            .find(|name| !is_plain_name(name))
            .cloned();
        match stranger {
            Some(name) => Err(Error::Dataset {
                path: path.to_owned(),
                reason: format!("`{name}` names no table or segment"),
            }),
            None => Ok(Some(manifest)),
        }
    }

    /// Commits a segment whose files are complete and synced in staging.
    pub(super) fn commit(&self, manifest: &Manifest) -> Result<()> {
        sync(&self.staging(&manifest.segment))?;
        sync(&self.internal("staging"))?;
        self.write_json(&self.manifest_path(&manifest.segment), manifest)?;
        self.place(manifest)
    }

    /// Finishes what was committed and discards what was not. Needs the lock.
    pub(super) fn recover(&self) -> Result<()> {
        for staged in entries(&self.internal("staging"))? {
            let name = staged.file_name().unwrap_or_default().to_string_lossy();
            match self.manifest(&self.manifest_path(&name))? {
                Some(manifest) => self.place(&manifest)?,
                None if staged.is_dir() => fs::remove_dir_all(&staged).map_err(Error::at(&staged))?,
                None => remove(&staged)?,
            }
        }
        Ok(())
    }

    /// Old files go first: a query in between then misses rows, which is less misleading than doubles.
    fn place(&self, manifest: &Manifest) -> Result<()> {
        let old_path = manifest.replaces.as_ref().map(|old| self.manifest_path(old));
        if let Some(old) = old_path.as_ref().map(|path| self.manifest(path)).transpose()?.flatten() {
            for file in &old.files {
                remove(&self.placed_file(&old.segment, &file.table))?;
                sync(&self.root.join(&file.table))?;
            }
            remove(&self.manifest_path(&old.segment))?;
        }
        for TableFile { table, .. } in &manifest.files {
            let staged = self.staged_file(&manifest.segment, table);
            if staged.exists() {
                self.move_into_table(&staged, &self.placed_file(&manifest.segment, table))?;
            }
            remove(&self.root.join(table).join(EMPTY_FILE))?;
        }
        let staging = self.staging(&manifest.segment);
        fs::remove_dir_all(&staging).map_err(Error::at(staging))
    }

    pub(super) fn has_files(&self, table: &str) -> Result<bool> {
        Ok(!entries(&self.root.join(table))?.is_empty())
    }

    pub(super) fn place_empty(&self, table: &str, parquet: &[u8]) -> Result<()> {
        self.move_into_table(&self.stage_bytes(parquet)?, &self.root.join(table).join(EMPTY_FILE))
    }

    fn move_into_table(&self, staged: &Path, placed: &Path) -> Result<()> {
        let folder = placed.parent().unwrap_or(&self.root);
        fs::create_dir_all(folder).map_err(Error::at(folder))?;
        rename(staged, placed)
    }

    fn write_json(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec_pretty(value).map_err(io::Error::from).map_err(Error::at(path))?;
        rename(&self.stage_bytes(&json)?, path)
    }

    fn stage_bytes(&self, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.staging("incomplete");
        File::create(&path)
            .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()))
            .map_err(Error::at(&path))?;
        Ok(path)
    }
}

fn unless_missing<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(Error::at(path)),
    }
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    unless_missing(paths, folder).map(Option::unwrap_or_default)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    unless_missing(fs::read(path).and_then(|json| Ok(serde_json::from_slice(&json)?)), path)
}

fn remove(path: &Path) -> Result<()> {
    unless_missing(fs::remove_file(path), path).map(drop)
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(Error::at(to))?;
    to.parent().map_or(Ok(()), sync)
}

fn sync(folder: &Path) -> Result<()> {
    unless_missing(File::open(folder).and_then(|folder| folder.sync_all()), folder).map(drop)
}
