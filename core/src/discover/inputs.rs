//! The inputs of a scan, as absolute paths.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::io::{self, BufRead, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::input::Given;
use super::listing::Target;
use super::met::RealPath;
use super::open::Candidate;
use super::{Input, refuse_url};
use crate::io::without_bom;
use crate::replay::DATASET_MARKER;
use crate::schema::{Error, Result};

/// Far beyond any path. A file that is no list is refused at once.
const MOST_LINE_BYTES: u64 = 64 << 10;

pub(crate) enum Resolved {
    Candidate(Candidate),
    Named(PathBuf, Target),
    /// From a list, whose later lines are not known yet.
    Listed(PathBuf, Target),
    Dataset(PathBuf),
}

enum Pending {
    Resolved(Resolved),
    List { name: String, lines: Box<dyn BufRead + Send>, read: u64 },
}

#[derive(Default)]
pub(crate) struct Inputs {
    pending: VecDeque<Pending>,
    /// The inputs that are no file or folder, and so can be told apart only by their names.
    others: BTreeSet<RealPath>,
    folders: BTreeSet<PathBuf>,
    /// The deepest path that has all the named ones at or below it.
    root: Option<PathBuf>,
    /// The latest file's folder as it was given, and with its links resolved.
    latest_parent: (PathBuf, PathBuf),
}

fn is_dataset(path: &Path, target: &Target) -> bool {
    target.is_folder && path.join(DATASET_MARKER).is_dir()
}

impl Inputs {
    /// Fails on a named input that is not there.
    pub(crate) fn new(given: Vec<Input>) -> Result<Self> {
        let mut inputs = Self::default();
        for Input(input) in given {
            let resolved = match input {
                Given::Bytes(name, _) | Given::Stream(name, _)
                    if !inputs.others.insert(RealPath::new(name.as_ref())) =>
                {
                    return Err(Error::Invalid(format!("two inputs are named `{name}`")));
                }
                Given::Bytes(name, bytes) => Resolved::Candidate(Candidate::Bytes(name, bytes)),
                Given::Stream(name, reader) => Resolved::Candidate(Candidate::Stream(name, reader)),
                Given::Path(path) => inputs.named(&path)?,
                Given::List(name, lines) => {
                    inputs.pending.push_back(Pending::List { name, lines, read: 0 });
                    continue;
                }
            };
            inputs.pending.push_back(Pending::Resolved(resolved));
        }
        Ok(inputs)
    }

    fn named(&mut self, given: &Path) -> Result<Resolved> {
        let (path, target) =
            self.absolute(given).or_else(|error| refuse_url(given).and(Err(Error::at(given)(error))))?;
        let earlier = self.root.as_ref().unwrap_or(&path);
        self.root = path.ancestors().find(|above| earlier.starts_with(above)).map(Path::to_owned);
        Ok(if is_dataset(&path, &target) { Resolved::Dataset(path) } else { Resolved::Named(path, target) })
    }

    pub(crate) fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// The datasets that were named, so that a bad one is refused before any work.
    pub(crate) fn datasets(&self) -> impl Iterator<Item = &Path> {
        self.pending.iter().filter_map(|pending| match pending {
            Pending::Resolved(Resolved::Dataset(path)) => Some(path.as_path()),
            _ => None,
        })
    }

    pub(crate) fn has_list(&self) -> bool {
        self.pending.iter().any(|pending| matches!(pending, Pending::List { .. }))
    }

    pub(crate) fn has_folder(&self, real_path: &Path) -> bool {
        self.folders.contains(real_path)
    }

    /// The names of the folders among the inputs that lie directly in `parent`.
    pub(crate) fn folders_in<'a>(&'a self, parent: &'a Path) -> impl Iterator<Item = &'a OsStr> {
        let below = self.folders.range(parent.to_owned()..).take_while(move |path| path.starts_with(parent));
        below.filter(move |path| path.parent() == Some(parent)).filter_map(|path| path.file_name())
    }

    /// Whether the path lies below a folder that is an input, as far as those are known.
    pub(crate) fn covers(&self, real_path: &Path) -> bool {
        !self.folders.is_empty() && real_path.ancestors().skip(1).any(|above| self.folders.contains(above))
    }

    pub(crate) fn next(&mut self) -> Result<Option<Resolved>> {
        loop {
            let resolved = match self.pending.pop_front() {
                None => return Ok(None),
                Some(Pending::Resolved(resolved)) => Some(resolved),
                Some(Pending::List { name, mut lines, read }) => {
                    let Some(path) = next_path(&mut lines, read + 1).map_err(Error::at(&name))? else {
                        continue;
                    };
                    self.pending.push_front(Pending::List { name, lines, read: read + 1 });
                    self.listed(path)
                }
            };
            match &resolved {
                None => {}
                Some(Resolved::Named(path, target) | Resolved::Listed(path, target))
                    if !target.is_folder
                        && target.place.is_none()
                        && !self.others.insert(RealPath::new(path)) => {}
                Some(_) => return Ok(resolved),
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
        Some(match self.absolute(&path) {
            Ok((path, target)) if is_dataset(&path, &target) => Resolved::Dataset(path),
            Ok((path, target)) => Resolved::Listed(path, target),
            Err(_) => Resolved::Listed(std::path::absolute(&path).unwrap_or(path), Target::UNKNOWN),
        })
    }

    /// Resolves the folders of a path, but keeps a file's own name: a link may be named better than its target.
    fn absolute(&mut self, given: &Path) -> io::Result<(PathBuf, Target)> {
        let mut path = std::path::absolute(given)?;
        if let (Some(parent), Some(name)) = (path.parent(), path.file_name()) {
            if self.latest_parent.0 != parent {
                self.latest_parent = (parent.to_owned(), parent.canonicalize()?);
            }
            path = self.latest_parent.1.join(name);
        }
        let mut target = Target::of(&path)?;
        if target.is_folder {
            (path, target.resolved) = (path.canonicalize()?, None);
            self.folders.insert(path.clone());
        }
        Ok((path, target))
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
    crate::io::check_line_ends(&line).map_err(io::Error::other)?;
    let line = without_bom(line.strip_suffix(b"\n").unwrap_or(&line));
    Ok(Some(OsStr::from_bytes(line.strip_suffix(b"\r").unwrap_or(line)).into()))
}
