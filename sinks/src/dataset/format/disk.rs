//! Every change to a dataset's files goes through here, where a test can make each one fail.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tracemill_core::{Error, Result};
use xxhash_rust::xxh3::Xxh3Default;

/// The error for a file of the dataset that is lost, or is not as it was written.
pub(crate) fn damaged(path: &Path, problem: impl std::fmt::Display) -> Error {
    Error::Dataset {
        path: path.to_owned(),
        reason: format!("{problem}; run `tracemill repair` on the dataset"),
    }
}

fn change<T>(action: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    #[cfg(test)]
    crate::dataset::tests::failures::step()?;
    action()
}

/// The tests of failing steps make thousands of commits, and lose no power.
pub(crate) fn make_durable(file: &File) -> io::Result<()> {
    change(|| if cfg!(test) { Ok(()) } else { file.sync_all() })
}

/// For `map_err` after a change.
pub(crate) fn cannot_change(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
        match cause.kind() {
        io::ErrorKind::PermissionDenied => Error::Dataset {
            path: path.to_owned(),
            reason: "permission denied; to share a dataset with a group, its owner runs `chgrp -R GROUP` and `chmod -R g+rwX` on it, and `chmod g+s` on each of its folders".to_owned(),
        },
        _ => Error::at(path)(cause),
    }
    }
}

/// In a folder that a group shares, lets the group change what it can read. The usual umask would shut out the
/// next user, and a stricter one is respected.
pub(crate) fn share_with_group(path: &Path) {
    const SHARED_FOLDER: u32 = 0o2020;
    const GROUP_READS: u32 = 0o040;
    const GROUP_WRITES: u32 = 0o020;
    let mode = |path: &Path| path.metadata().map_or(0, |metadata| metadata.permissions().mode());
    if mode(&path.with_file_name(".")) & SHARED_FOLDER == SHARED_FOLDER
        && mode(path) & (GROUP_READS | GROUP_WRITES) == GROUP_READS
    {
        // Only its owner can, who has then done so already.
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(mode(path) | GROUP_WRITES));
    }
}

/// Such as the files that editors, macOS and NFS leave.
pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn unless_missing<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(cannot_change(path)),
    }
}

/// In order of name; none if the folder is absent.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = unless_missing(paths, folder)?.unwrap_or_default();
    paths.sort();
    Ok(paths)
}

/// The JSON files that are not hidden, each with its stem.
pub(crate) fn records(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let named = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".json").filter(|name| !name.starts_with('.'))?;
        Some((name.to_owned(), path))
    };
    Ok(entries(folder)?.into_iter().filter_map(named).collect())
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let json = unless_missing(fs::read(path), path)?;
    json.map(|json| serde_json::from_slice(&json).map_err(|error| damaged(path, error))).transpose()
}

/// Creates the folder and those above it, durably.
pub(crate) fn create_folder(folder: &Path) -> Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|above| !above.exists()).collect();
    if !missing.is_empty() {
        change(|| fs::create_dir_all(folder)).map_err(cannot_change(folder))?;
    }
    missing.iter().rev().for_each(|folder| share_with_group(folder));
    missing.into_iter().try_for_each(sync_parent)
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    match unless_missing(change(|| fs::remove_file(path)), path)? {
        Some(()) => sync_parent(path),
        None => Ok(()),
    }
}

/// Removes the folder and those above it for as long as they are empty, but not `top`.
pub(crate) fn prune(folder: &Path, top: &Path) {
    let _ = folder
        .ancestors()
        .take_while(|above| *above != top)
        .try_for_each(|above| change(|| fs::remove_dir(above)));
}

pub(crate) fn remove_tree(folder: &Path) -> Result<()> {
    unless_missing(change(|| fs::remove_dir_all(folder)), folder).map(drop)
}

/// Moves a file into its folder, which is created if need be.
pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    to.parent().map_or(Ok(()), create_folder)?;
    change(|| fs::rename(from, to)).map_err(cannot_change(to))?;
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
    change(|| File::create(path)).map_err(cannot_change(path))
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
