//! Discovery: turns the inputs into candidates, in a fixed order, without opening any file.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Context;
use super::inputs::{Inputs, Resolved};
use super::open::Candidate;
use crate::filter::{Filter, Reach};
use crate::folder::Folder;
use crate::io::strip_compression_suffix;
use crate::{DATASET_MARKER, Format, Input, Replay, Result, SourceInfo};

pub(super) type OpenDataset = Box<dyn Fn(&Path) -> Result<Vec<Box<dyn Replay>>> + Send>;

pub(super) enum Found {
    Candidate(Candidate),
    Stored(Box<dyn Replay>),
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
    reach: Reach,
    entries: std::vec::IntoIter<Listed>,
}

pub(super) struct Walk {
    inputs: Inputs,
    open_dataset: OpenDataset,
    named_datasets: HashMap<PathBuf, Vec<Box<dyn Replay>>>,
    ready: VecDeque<Found>,
    levels: Vec<Level>,
    /// Whether anything was left to other shards.
    pub(super) has_left_any: bool,
}

impl Walk {
    pub(super) fn new(inputs: Vec<Input>, open_dataset: OpenDataset) -> Result<Self> {
        let inputs = Inputs::new(inputs)?;
        let named_datasets = inputs
            .datasets()
            .map(|path| Ok((path.to_owned(), open_dataset(path)?)))
            .collect::<Result<_>>()?;
        let (ready, levels) = Default::default();
        Ok(Self { inputs, open_dataset, named_datasets, ready, levels, has_left_any: false })
    }

    pub(super) fn next(&mut self, context: &Context) -> Result<Option<Found>> {
        let is_ours =
            |candidate: &Candidate| context.settings.shard.is_none_or(|shard| shard.takes(candidate.path()));
        loop {
            match self.ready.pop_front() {
                Some(Found::Candidate(candidate)) if !is_ours(&candidate) => self.has_left_any = true,
                Some(found) => return Ok(Some(found)),
                None if self.advance(context)? => {}
                None => return Ok(None),
            }
        }
    }

    pub(super) fn put_back(&mut self, found: Found) {
        self.ready.push_front(found);
    }

    /// Takes one entry or input, and returns whether there was one.
    fn advance(&mut self, context: &Context) -> Result<bool> {
        let filter = &context.settings.filter;
        if let Some(level) = self.levels.last_mut() {
            match level
                .entries
                .next()
                .map(|entry| (level.path.join(entry.name), entry.is_folder, level.reach))
            {
                None => drop(self.levels.pop()),
                Some((path, ..)) if self.inputs.has_taken(&path) => {}
                Some((path, true, above)) => self.add_folder(path, above, context),
                Some((path, false, above)) => self.add_file(path, above, filter, false),
            }
            return Ok(true);
        }
        match self.inputs.next()? {
            None => return Ok(false),
            Some(Resolved::Candidate(candidate)) => self.add(candidate),
            Some(Resolved::File(path)) => self.add_file(path, filter.top(), filter, true),
            Some(Resolved::Folder(path)) => self.add_folder(path, filter.top(), context),
            Some(Resolved::Dataset(path)) => {
                let replays =
                    self.named_datasets.remove(&path).map_or_else(|| (self.open_dataset)(&path), Ok)?;
                self.ready.extend(replays.into_iter().map(Found::Stored));
            }
        }
        Ok(true)
    }

    fn add(&mut self, candidate: Candidate) {
        self.ready.push_back(Found::Candidate(candidate));
    }

    fn add_file(&mut self, path: PathBuf, above: Reach, filter: &Filter, named: bool) {
        match filter.file(above, &path) {
            Reach::Excluded => {}
            reach => self.add(Candidate::File { path, named, reach }),
        }
    }

    fn add_folder(&mut self, path: PathBuf, above: Reach, context: &Context) {
        let reach = context.settings.filter.folder(above, &path);
        if reach == Reach::Excluded {
            return;
        }
        if path.join(DATASET_MARKER).is_dir() {
            return self.add(Candidate::NestedDataset(path));
        }
        match self.descend(&path, reach, context) {
            // It has vanished since its parent was listed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => self.add(Candidate::Unreadable(path, error)),
            Ok(()) if context.has_row(&SourceInfo::new(&path)) => self.add(Candidate::ReadableAgain(path)),
            Ok(()) => {}
        }
    }

    fn descend(&mut self, path: &Path, reach: Reach, context: &Context) -> io::Result<()> {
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
        let filter = &context.settings.filter;
        for format in &context.formats {
            let mut names = take_run(format, path, &mut entries);
            names.retain(|name| filter.is_empty() || filter.member(reach, path, name) == Reach::Included);
            if !names.is_empty() {
                self.add(Candidate::Run {
                    folder: Folder::OnDisk(path.to_owned()),
                    format: format.clone(),
                    names,
                });
            }
        }
        self.levels.push(Level { path: path.to_owned(), real_path, reach, entries: entries.into_iter() });
        Ok(())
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
fn take_run(format: &Arc<dyn Format>, folder: &Path, entries: &mut Vec<Listed>) -> Vec<String> {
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
