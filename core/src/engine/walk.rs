//! Discovery: turns the inputs into candidates, in a fixed order, without opening any file.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::open::Candidate;
use crate::input::Given;
use crate::io::strip_compression_suffix;
use crate::{DATASET_MARKER, Error, Format, Input, Replay, Result};

pub(super) enum Found {
    Candidate(Candidate),
    Stored(Box<dyn Replay>),
}

enum Pending {
    Found(Found),
    Folder(PathBuf),
}

struct Listed {
    name: OsString,
    is_folder: bool,
}

/// A folder that is being walked. Its runs come first, then its other entries by name.
struct Level {
    path: PathBuf,
    /// With links resolved, to notice a link that leads back here.
    real_path: PathBuf,
    runs: Vec<Candidate>,
    entries: std::vec::IntoIter<Listed>,
}

pub(super) struct Walk {
    inputs: VecDeque<Pending>,
    levels: Vec<Level>,
}

impl Walk {
    /// Fails on a named input that is not there. An input that another one covers is read once.
    pub(super) fn new(
        inputs: Vec<Input>,
        open_dataset: impl Fn(&Path) -> Result<Vec<Box<dyn Replay>>>,
    ) -> Result<Self> {
        let inputs = inputs.into_iter().map(|Input(given)| match given {
            Given::Path(path) => absolute(&path).map(Given::Path).map_err(Error::at(path)),
            other => Ok(other),
        });
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let paths =
            inputs.iter().filter_map(|given| if let Given::Path(path) = given { Some(path) } else { None });
        let folders: HashSet<PathBuf> = paths.filter(|path| path.is_dir()).cloned().collect();

        let mut seen = HashSet::new();
        let mut pending = VecDeque::new();
        let found = |candidate| Pending::Found(Found::Candidate(candidate));
        for given in inputs {
            match given {
                Given::Bytes(name, _) | Given::Stream(name, _) if !seen.insert(PathBuf::from(&name)) => {
                    return Err(Error::Invalid(format!("two inputs are named `{name}`")));
                }
                Given::Bytes(name, bytes) => pending.push_back(found(Candidate::Bytes(name, bytes))),
                Given::Stream(name, reader) => pending.push_back(found(Candidate::Stream(name, reader))),
                Given::Path(path) if !seen.insert(path.clone()) => {}
                Given::Path(path) if path.join(DATASET_MARKER).is_dir() => {
                    pending.extend(open_dataset(&path)?.into_iter().map(Found::Stored).map(Pending::Found));
                }
                Given::Path(path) if path.ancestors().skip(1).any(|above| folders.contains(above)) => {}
                Given::Path(path) if folders.contains(&path) => pending.push_back(Pending::Folder(path)),
                Given::Path(path) => pending.push_back(found(Candidate::File { path, named: true })),
            }
        }
        Ok(Self { inputs: pending, levels: Vec::new() })
    }

    pub(super) fn next(&mut self, formats: &[Arc<dyn Format>]) -> Option<Found> {
        loop {
            let folder = match self.levels.last_mut() {
                None => match self.inputs.pop_front()? {
                    Pending::Found(found) => return Some(found),
                    Pending::Folder(path) => path,
                },
                Some(level) => {
                    if let Some(run) = level.runs.pop() {
                        return Some(Found::Candidate(run));
                    }
                    let Some(entry) = level.entries.next() else {
                        self.levels.pop();
                        continue;
                    };
                    let path = level.path.join(entry.name);
                    if !entry.is_folder {
                        return Some(Found::Candidate(Candidate::File { path, named: false }));
                    }
                    path
                }
            };
            if folder.join(DATASET_MARKER).is_dir() {
                return Some(Found::Candidate(Candidate::NestedDataset(folder)));
            }
            if let Err(error) = self.descend(&folder, formats) {
                return Some(Found::Candidate(Candidate::Unreadable(folder, error)));
            }
        }
    }

    /// Returns a dataset's replay. Those come straight from the inputs, so the order is kept.
    pub(super) fn put_back(&mut self, found: Found) {
        self.inputs.push_front(Pending::Found(found));
    }

    fn descend(&mut self, path: &Path, formats: &[Arc<dyn Format>]) -> io::Result<()> {
        let real_path = path.canonicalize()?;
        // A link into a folder that is being walked would loop, or at best read its files twice.
        let is_link = self
            .levels
            .last()
            .is_some_and(|parent| parent.real_path.join(path.file_name().unwrap_or_default()) != real_path);
        let overlaps = |level: &Level| {
            real_path.starts_with(&level.real_path) || level.real_path.starts_with(&real_path)
        };
        if is_link && self.levels.iter().any(overlaps) {
            return Ok(());
        }
        let mut entries = list(path)?;
        let mut runs = Vec::new();
        for format in formats.iter().rev() {
            let names = take_run(&**format, path, &mut entries);
            if !names.is_empty() {
                runs.push(Candidate::Run { folder: path.to_owned(), format: format.clone(), names });
            }
        }
        self.levels.push(Level { path: path.to_owned(), real_path, runs, entries: entries.into_iter() });
        Ok(())
    }
}

/// Resolves the folders of a path, but keeps a file's own name: a link may be named better than its target.
fn absolute(path: &Path) -> io::Result<PathBuf> {
    let is_folder = path.metadata()?.is_dir();
    let path = std::path::absolute(path)?;
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !is_folder => Ok(parent.canonicalize()?.join(name)),
        _ => path.canonicalize(),
    }
}

/// The files and folders in `folder`, by name. Sockets, pipes and devices could block, and are left out.
fn list(folder: &Path) -> io::Result<Vec<Listed>> {
    let mut entries = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let mut kind = entry.file_type()?;
        if kind.is_symlink() {
            kind = entry.path().metadata().map_or(kind, |target| target.file_type());
        }
        if kind.is_dir() || kind.is_file() || kind.is_symlink() {
            entries.push(Listed { name: entry.file_name(), is_folder: kind.is_dir() });
        }
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

/// Removes the entries that are named like a run of `format`, and returns the names of their files.
fn take_run(format: &dyn Format, folder: &Path, entries: &mut Vec<Listed>) -> Vec<String> {
    let mut names = Vec::new();
    entries.retain(|entry| {
        let Some(name) = entry.name.to_str() else { return true };
        if !entry.is_folder {
            let in_run = format.in_run(strip_compression_suffix(name));
            names.extend(in_run.then(|| name.to_owned()));
            return !in_run;
        }
        if !format.in_run(&format!("{name}/")) {
            return true;
        }
        let Ok(inner) = list(&folder.join(name)) else { return true };
        names.extend(inner.iter().map(|entry| format!("{name}/{}", entry.name.to_string_lossy())));
        false
    });
    names
}
