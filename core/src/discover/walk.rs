//! Discovery: turns the inputs into candidates, in a fixed order, without opening any file.

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Search;
use super::filter::Reach;
use super::inputs::{Inputs, Resolved};
use super::listing::{Listed, Target, list};
use super::met::{Met, RealPath, Way};
use super::open::Candidate;
use crate::format::Format;
use crate::io::strip_compression_suffix;
use crate::replay::DATASET_MARKER;
use crate::rows::SourceInfo;
use crate::schema::Result;
use crate::source::Folder;

/// A file or a folder that the walk is to take.
struct Visit {
    path: PathBuf,
    target: Target,
    /// That of the folder above it.
    above: Reach,
    way: Way,
    named: bool,
}

/// The entries of one folder.
struct Entries {
    path: PathBuf,
    reach: Reach,
    way: Way,
    listed: VecDeque<Listed>,
}

/// A folder that is being walked. Its runs come first, then its other entries by name.
struct Level {
    /// With links resolved, to notice a link that leads back here.
    real_path: PathBuf,
    entries: Entries,
}

pub(crate) struct Walk {
    inputs: Inputs,
    ready: VecDeque<Candidate>,
    levels: Vec<Level>,
    /// What a folder among the inputs may yet reach under its own name, or as part of a run. It comes last.
    postponed: VecDeque<Visit>,
    met: Met,
    followed_links: BTreeSet<RealPath>,
    /// Those that have been met among the inputs.
    pub(crate) datasets: VecDeque<PathBuf>,
    /// Whether anything was left to other shards.
    pub(crate) has_left_any: bool,
}

fn is_ours(search: &Search, path: &Path) -> bool {
    search.shard.is_none_or(|shard| shard.takes(path))
}

fn count_repeat(search: &Search, path: &Path) {
    search.left_out.reached_again.fetch_add(is_ours(search, path).into(), Relaxed);
}

fn is_in_run(format: &dyn Format, name: &str, is_folder: bool) -> bool {
    if is_folder { format.in_run(&format!("{name}/")) } else { format.in_run(strip_compression_suffix(name)) }
}

impl Target {
    /// How it is reached from a folder whose own files are reached by `way`.
    fn way(&self, way: Way) -> Way {
        if self.resolved.is_some() { Way::Alone } else { way }
    }
}

impl Walk {
    pub(crate) fn new(inputs: Inputs) -> Self {
        Self {
            inputs,
            ready: VecDeque::new(),
            levels: Vec::new(),
            postponed: VecDeque::new(),
            met: Met::default(),
            followed_links: BTreeSet::new(),
            datasets: VecDeque::new(),
            has_left_any: false,
        }
    }

    pub(crate) fn next(&mut self, search: &Search) -> Result<Option<Candidate>> {
        loop {
            match self.ready.pop_front() {
                Some(candidate) if is_ours(search, candidate.path()) => return Ok(Some(candidate)),
                Some(_) => self.has_left_any = true,
                None if self.advance(search)? => {}
                None => return Ok(None),
            }
        }
    }

    /// The files of a walk that has ended.
    pub(crate) fn take_met(&mut self) -> Met {
        std::mem::take(&mut self.met)
    }

    /// Takes one entry or input, and returns whether there was one.
    fn advance(&mut self, search: &Search) -> Result<bool> {
        if let Some(Level { entries, .. }) = self.levels.last_mut() {
            match entries.listed.pop_front() {
                None => drop(self.levels.pop()),
                Some(Listed { name, target }) => {
                    let (path, way) = (entries.path.join(name), target.way(entries.way));
                    let visit = Visit { path, target, above: entries.reach, way, named: false };
                    self.meet_entry(visit, search);
                }
            }
            return Ok(true);
        }
        match self.inputs.next()? {
            Some(Resolved::Candidate(candidate)) => self.add(candidate, search),
            Some(Resolved::Dataset(path)) => self.datasets.push_back(path),
            Some(Resolved::Named(path, target)) => self.meet_input(path, target, false, search),
            Some(Resolved::Listed(path, target)) => {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let mut formats = search.formats.iter().chain(&search.other_formats);
                let in_run = formats.any(|format| is_in_run(&**format, &name, target.is_folder));
                self.meet_input(path, target, in_run, search);
            }
            None => match self.postponed.pop_front() {
                Some(visit) => self.take(visit, search),
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn meet_input(&mut self, path: PathBuf, target: Target, may_be_in_run: bool, search: &Search) {
        // The walk of the folder above takes a file or a folder, and applies the globs on the way.
        if self.inputs.covers(&path) && (target.is_folder || target.place.is_some()) {
            return;
        }
        let waits = may_be_in_run || target.resolved.as_ref().is_some_and(|real| self.inputs.covers(real));
        let visit = Visit { path, target, above: search.filter.top(), way: Way::Alone, named: true };
        if waits { self.postponed.push_back(visit) } else { self.take(visit, search) }
    }

    fn meet_entry(&mut self, visit: Visit, search: &Search) {
        match &visit.target.resolved {
            // It leads back up, and out of what was asked for.
            Some(real) if self.levels.iter().any(|level| level.real_path.starts_with(real)) => {}
            Some(real) if self.inputs.covers(real) || self.inputs.has_folder(real) => {
                self.postponed.push_back(visit)
            }
            _ => self.take(visit, search),
        }
    }

    fn take(&mut self, visit: Visit, search: &Search) {
        if visit.target.is_folder { self.take_folder(visit, search) } else { self.take_file(visit, search) }
    }

    fn add(&mut self, candidate: Candidate, search: &Search) {
        if search.shard.is_some() {
            search.listing.fetch_add(SourceInfo::new(candidate.path()).id.cast_unsigned(), Relaxed);
        }
        self.ready.push_back(candidate);
    }

    fn take_file(&mut self, Visit { path, target, above, way, named }: Visit, search: &Search) {
        let reach = search.filter.file(above, &path);
        if reach == Reach::Excluded {
            return;
        }
        if target.place.is_none_or(|place| self.met.add_file(&path, place, way)) {
            self.add(Candidate::File { path, named, reach }, search);
        } else {
            count_repeat(search, &path);
        }
    }

    fn take_folder(&mut self, Visit { path, target, above, .. }: Visit, search: &Search) {
        let reach = search.filter.folder(above, &path);
        if reach == Reach::Excluded || target.resolved.is_some() && !self.is_new_link(&path) {
            return;
        }
        if path.join(DATASET_MARKER).is_dir() {
            if !self.inputs.has_folder(target.resolved.as_ref().unwrap_or(&path)) {
                self.add(Candidate::NestedDataset(path), search);
            }
            return;
        }
        match self.descend(&path, reach, search) {
            // It has vanished since its parent was listed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => self.add(Candidate::Unreadable(path, error), search),
            // Only the shard that remembers it gets this, so it is no part of the listing.
            Ok(()) if search.has_row(&SourceInfo::new(&path)) => {
                self.ready.push_back(Candidate::ReadableAgain(path))
            }
            Ok(()) => {}
        }
    }

    /// Following each link once bounds the walk, however the links are tangled.
    fn is_new_link(&mut self, link: &Path) -> bool {
        let folder = link.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
        self.followed_links.insert(RealPath::new(&folder).join(link.file_name().unwrap_or_default()))
    }

    /// `None` for a folder of which everything has been taken.
    fn open(&mut self, path: &Path, reach: Reach) -> io::Result<Option<Level>> {
        let real_path = path.canonicalize()?;
        let Some(way) = self.met.add_folder(RealPath::new(&real_path), reach == Reach::Included) else {
            return Ok(None);
        };
        let entries = Entries { path: path.to_owned(), reach, way, listed: list(&real_path)?.into() };
        Ok(Some(Level { real_path, entries }))
    }

    fn descend(&mut self, path: &Path, reach: Reach, search: &Search) -> io::Result<()> {
        let Some(mut level) = self.open(path, reach)? else { return Ok(()) };
        let mut subfolders = Vec::new();
        for format in &search.formats {
            self.take_run(format, &mut level, &mut subfolders, search);
        }
        self.levels.push(level);
        self.levels.extend(subfolders.into_iter().rev());
        Ok(())
    }

    /// Takes the files that are named like a run of `format`. What is left of its subfolders goes to `subfolders`.
    fn take_run(
        &mut self,
        format: &Arc<dyn Format>,
        level: &mut Level,
        subfolders: &mut Vec<Level>,
        search: &Search,
    ) {
        let mut run = RunFiles::default();
        run.take_from(&mut level.entries, "", &**format, &mut self.met, search);
        let Entries { path, reach, listed, .. } = &mut level.entries;
        listed.retain(|Listed { name, target }| {
            let Some(name) =
                name.to_str().filter(|name| target.is_folder && is_in_run(&**format, name, true))
            else {
                return true;
            };
            let path = path.join(name);
            let reach = search.filter.folder(*reach, &path);
            if reach == Reach::Excluded {
                return false;
            }
            match self.open(&path, reach) {
                Ok(Some(mut inner)) => {
                    run.take_from(&mut inner.entries, &format!("{name}/"), &**format, &mut self.met, search);
                    subfolders.push(inner);
                }
                Ok(None) => {}
                Err(error) => self.add(Candidate::Unreadable(path, error), search),
            }
            false
        });
        if run.names.is_empty() {
            return;
        }
        self.met.add_run(RealPath::new(&level.real_path));
        // Two runs may share a file, as after a tool has joined equal ones, and each stays whole.
        if !run.has_new_file {
            return count_repeat(search, path);
        }
        run.names.sort();
        self.add(
            Candidate::Run { folder: Folder::OnDisk(path.clone()), format: format.clone(), names: run.names },
            search,
        );
    }
}

#[derive(Default)]
struct RunFiles {
    names: Vec<String>,
    has_new_file: bool,
}

impl RunFiles {
    /// Removes the run's files from a folder, whose name in the run is `prefix`.
    fn take_from(
        &mut self,
        entries: &mut Entries,
        prefix: &str,
        format: &dyn Format,
        met: &mut Met,
        search: &Search,
    ) {
        let Entries { path, reach, way, listed } = entries;
        listed.retain(|Listed { name, target }| {
            let Some(own_name) = name.to_str().filter(|_| !target.is_folder) else { return true };
            let name =
                if prefix.is_empty() { Cow::from(own_name) } else { format!("{prefix}{own_name}").into() };
            if !is_in_run(format, &name, false) {
                return true;
            }
            let path = path.join(own_name);
            if search.filter.file(*reach, &path) == Reach::Included {
                self.has_new_file |=
                    target.place.is_none_or(|place| met.add_file(&path, place, target.way(*way)));
                self.names.push(name.into_owned());
            }
            false
        });
    }
}
