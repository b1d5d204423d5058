//! Every change to a dataset's files goes through here, where a test can make each one fail.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tracemill_core::{Error, Result};
use xxhash_rust::xxh3::Xxh3Default;

fn change<T>(action: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    #[cfg(test)]
    crate::dataset::crash_tests::step()?;
    action()
}

/// The tests of failing steps make thousands of commits, and lose no power.
pub(crate) fn make_durable(file: &File) -> io::Result<()> {
    change(|| if cfg!(test) { Ok(()) } else { file.sync_all() })
}

fn unless_missing<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(Error::at(path)),
    }
}

/// In order of name; none if the folder is absent.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = unless_missing(paths, folder)?.unwrap_or_default();
    paths.sort();
    Ok(paths)
}

/// Leaves out the hidden files that editors, macOS and NFS leave.
pub(crate) fn records(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let named = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".json").filter(|name| !name.starts_with('.'))?;
        Some((name.to_owned(), path))
    };
    Ok(entries(folder)?.into_iter().filter_map(named).collect())
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    unless_missing(fs::read(path).and_then(|json| Ok(serde_json::from_slice(&json)?)), path)
}

/// Creates the folder and those above it, durably.
pub(crate) fn create_folder(folder: &Path) -> Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|above| !above.exists()).collect();
    if !missing.is_empty() {
        change(|| fs::create_dir_all(folder)).map_err(Error::at(folder))?;
    }
    missing.into_iter().try_for_each(sync_parent)
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    match unless_missing(change(|| fs::remove_file(path)), path)? {
        Some(()) => sync_parent(path),
        None => Ok(()),
    }
}

pub(crate) fn remove_tree(folder: &Path) -> Result<()> {
    unless_missing(change(|| fs::remove_dir_all(folder)), folder).map(drop)
}

/// Moves a file into its folder, which is created if need be.
pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    to.parent().map_or(Ok(()), create_folder)?;
    change(|| fs::rename(from, to)).map_err(Error::at(to))?;
    sync_parent(to)
}

pub(crate) fn sync(folder: &Path) -> Result<()> {
    unless_missing(File::open(folder).and_then(|folder| make_durable(&folder)), folder).map(drop)
}

fn sync_parent(path: &Path) -> Result<()> {
    let Some(parent) = path.parent() else { return Ok(()) };
    unless_missing(File::open(parent).and_then(|parent| make_durable(&parent)), path).map(drop)
}

pub(crate) fn create(path: &Path) -> Result<File> {
    change(|| File::create(path)).map_err(Error::at(path))
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    change(|| file.write_all_at(bytes, offset))
}

pub(crate) fn hexadecimal(hasher: &Xxh3Default) -> String {
    format!("{:016x}", hasher.digest())
}

pub(crate) fn checksum(file: &File) -> io::Result<String> {
    let mut hasher = Xxh3Default::new();
    io::copy(&mut io::BufReader::with_capacity(1 << 20, file), &mut hasher)?;
    Ok(hexadecimal(&hasher))
}
