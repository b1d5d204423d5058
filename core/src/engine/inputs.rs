//! The inputs of a scan, resolved and without repeats.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ffi::OsStr;
use std::io::{self, BufRead, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::open::Candidate;
use crate::filter::Reach;
use crate::input::Given;
use crate::{DATASET_MARKER, Error, Input, Result, without_bom};

/// Far beyond any path. A file that is no list is refused at once.
const MOST_LINE_BYTES: u64 = 64 << 10;

pub(super) enum Resolved {
    Candidate(Candidate),
    File(PathBuf),
    Folder(PathBuf),
    Dataset(PathBuf),
}

enum Pending {
    Resolved(Resolved),
    List { name: String, lines: Box<dyn BufRead + Send>, read: u64 },
}

#[derive(Default)]
pub(super) struct Inputs {
    pending: VecDeque<Pending>,
    /// Hashes, since a list can name millions.
    seen: BTreeSet<u64>,
    folders: HashSet<PathBuf>,
    /// The latest file's folder as it was given, and with its links resolved.
    latest_parent: (PathBuf, PathBuf),
}

fn hash(path: &Path) -> u64 {
    xxh3_64(path.as_os_str().as_bytes())
}

impl Inputs {
    /// Fails on a named input that is not there. An input that another one covers is read once.
    pub(super) fn new(given: Vec<Input>) -> Result<Self> {
        let mut inputs = Self::default();
        let mut absolute = Vec::new();
        for Input(mut input) in given {
            if let Given::Path(path) = &mut input {
                let is_folder;
                (*path, is_folder) = inputs.absolute(path).map_err(Error::at(&*path))?;
                inputs.folders.extend(is_folder.then(|| path.clone()));
            }
            absolute.push(input);
        }
        for input in absolute {
            let resolved = match input {
                Given::Bytes(name, _) | Given::Stream(name, _)
                    if !inputs.seen.insert(hash(name.as_ref())) =>
                {
                    return Err(Error::Invalid(format!("two inputs are named `{name}`")));
                }
                Given::Bytes(name, bytes) => Some(Resolved::Candidate(Candidate::Bytes(name, bytes))),
                Given::Stream(name, reader) => Some(Resolved::Candidate(Candidate::Stream(name, reader))),
                Given::Path(path) => inputs.unless_covered(path),
                Given::List(name, lines) => {
                    inputs.pending.push_back(Pending::List { name, lines, read: 0 });
                    None
                }
            };
            inputs.pending.extend(resolved.map(Pending::Resolved));
        }
        Ok(inputs)
    }

    /// The datasets that were named, so that a bad one is refused before any work.
    pub(super) fn datasets(&self) -> impl Iterator<Item = &Path> {
        self.pending.iter().filter_map(|pending| match pending {
            Pending::Resolved(Resolved::Dataset(path)) => Some(path.as_path()),
            _ => None,
        })
    }

    /// Whether the path is an input of its own, which the walk of a folder above it must leave out.
    pub(super) fn has_taken(&self, path: &Path) -> bool {
        self.seen.contains(&hash(path))
    }

    pub(super) fn next(&mut self) -> Result<Option<Resolved>> {
        loop {
            let (name, mut lines, read) = match self.pending.pop_front() {
                None => return Ok(None),
                Some(Pending::Resolved(resolved)) => return Ok(Some(resolved)),
                Some(Pending::List { name, lines, read }) => (name, lines, read + 1),
            };
            let Some(path) = next_path(&mut lines, read).map_err(Error::at(&name))? else { continue };
            self.pending.push_front(Pending::List { name, lines, read });
            if let Some(resolved) = self.listed(path) {
                return Ok(Some(resolved));
            }
        }
    }

    /// A list is as old as its first line, so a path that is gone fails alone.
    fn listed(&mut self, path: PathBuf) -> Option<Resolved> {
        let trimmed = Path::new(OsStr::from_bytes(path.as_os_str().as_bytes().trim_ascii()));
        if trimmed.as_os_str().is_empty() {
            return None;
        }
        // Blanks around a line are an editor's, unless a file really has them.
        let path = if trimmed == path || path.exists() { path } else { trimmed.to_owned() };
        match self.absolute(&path) {
            Ok((path, is_folder)) => {
                self.folders.extend(is_folder.then(|| path.clone()));
                self.unless_covered(path)
            }
            Err(_) => {
                let path = std::path::absolute(&path).unwrap_or(path);
                let is_new = self.seen.insert(hash(&path));
                is_new.then_some(Resolved::Candidate(Candidate::File {
                    path,
                    named: true,
                    reach: Reach::Included,
                }))
            }
        }
    }

    fn unless_covered(&mut self, path: PathBuf) -> Option<Resolved> {
        let is_folder = self.folders.contains(&path);
        let is_dataset = is_folder && path.join(DATASET_MARKER).is_dir();
        let is_covered = !is_dataset && path.ancestors().skip(1).any(|above| self.folders.contains(above));
        (!is_covered && self.seen.insert(hash(&path))).then_some(match (is_dataset, is_folder) {
            (true, _) => Resolved::Dataset(path),
            (_, true) => Resolved::Folder(path),
            _ => Resolved::File(path),
        })
    }

    /// Resolves the folders of a path, but keeps a file's own name: a link may be named better than its
    /// target. Also says whether the path is a folder.
    fn absolute(&mut self, path: &Path) -> io::Result<(PathBuf, bool)> {
        let is_folder = path.metadata()?.is_dir();
        let path = std::path::absolute(path)?;
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if !is_folder => {
                if self.latest_parent.0 != parent {
                    self.latest_parent = (parent.to_owned(), parent.canonicalize()?);
                }
                Ok((self.latest_parent.1.join(name), false))
            }
            _ => Ok((path.canonicalize()?, is_folder)),
        }
    }
}

fn next_path(lines: &mut impl BufRead, number: u64) -> io::Result<Option<PathBuf>> {
    let mut line = Vec::new();
    if lines.take(MOST_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.contains(&0) || line.len() as u64 == MOST_LINE_BYTES {
        return Err(io::Error::other(format!(
            "line {number} is no path; expected UTF-8 text with one path per line"
        )));
    }
    let line = without_bom(line.strip_suffix(b"\n").unwrap_or(&line));
    Ok(Some(OsStr::from_bytes(line.strip_suffix(b"\r").unwrap_or(line)).into()))
}
