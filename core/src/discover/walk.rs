//! Discovery: turns the inputs into candidates, in a fixed order, without opening any file.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Search;
use super::inputs::{Inputs, Resolved};
use super::listing::{Listed, Target, list};
use super::met::{Met, RealPath, Way};
use super::open::Candidate;
use crate::criteria::Reach;
use crate::format::Format;
use crate::io::strip_compression_suffix;
use crate::replay::DATASET_MARKER;
use crate::rows::SourceInfo;
use crate::schema::Result;
use crate::source::{Folder, Grouping, Listing, stored_names};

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
    /// Those whose subfolders among the inputs have been grouped.
    parents_of_inputs: BTreeSet<RealPath>,
    /// Those whose sources have been taken for an input.
    anchors: BTreeSet<RealPath>,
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

/// The anchor, beside an input or beside its folder, of a source that the input is a part of.
fn anchor_above(input: &Visit, search: &Search) -> Option<PathBuf> {
    let (folder, name) = (input.path.parent()?, input.path.file_name()?.to_str()?);
    let name =
        if input.target.is_folder { format!("{name}/") } else { strip_compression_suffix(name).to_owned() };
    let from_above = folder
        .parent()
        .zip(folder.file_name().and_then(OsStr::to_str))
        .map(|(above, own)| (above, format!("{own}/{name}")));
    [(folder, name)].into_iter().chain(from_above).find_map(|(folder, entry)| {
        let anchor = search.formats.iter().find_map(|format| format.anchor_of(&entry))?;
        stored_names(&anchor).map(|stored| folder.join(stored)).find(|path| path.is_file())
    })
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
            parents_of_inputs: BTreeSet::new(),
            anchors: BTreeSet::new(),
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
                // A folder that an anchor would own finds that itself.
                let waits = |format: &dyn Format| {
                    is_in_run(format, &name, target.is_folder)
                        && !(target.is_folder && format.anchor_of(&format!("{name}/")).is_some())
                };
                let in_run = formats.any(|format| waits(&**format));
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
        let visit = Visit { path, target, above: search.criteria.top(), way: Way::Alone, named: true };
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
        if visit.named && !self.inputs.covers(&visit.path) {
            if let Some(anchor) = anchor_above(&visit, search) {
                self.take_anchored(&anchor, visit.above, search);
            }
            if visit.target.is_folder {
                self.take_with_siblings(&visit, search);
            } else if self.take_anchored(&visit.path, visit.above, search) {
                return;
            }
        }
        if visit.target.is_folder { self.take_folder(visit, search) } else { self.take_file(visit, search) }
    }

    fn add(&mut self, candidate: Candidate, search: &Search) {
        if search.shard.is_some() {
            search.listing.fetch_add(SourceInfo::new(candidate.path()).id.cast_unsigned(), Relaxed);
        }
        self.ready.push_back(candidate);
    }

    fn take_file(&mut self, Visit { path, target, above, way, named }: Visit, search: &Search) {
        let reach = search.criteria.file(above, &path);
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
        let reach = search.criteria.folder(above, &path);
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
            self.take_groups(level.group(&**format), format, &mut level, &mut subfolders, search);
        }
        self.levels.push(level);
        self.levels.extend(subfolders.into_iter().rev());
        Ok(())
    }

    /// Takes the source whose anchor an input is, and returns whether there is one.
    fn take_anchored(&mut self, path: &Path, above: Reach, search: &Search) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name().and_then(OsStr::to_str)) else {
            return false;
        };
        for format in search.formats.iter().filter(|format| is_in_run(&***format, name, false)) {
            // Most files of runs are no anchors, and their folders can be huge.
            let mut alone =
                Grouping::new(format.group(&Listing::new([name].into_iter(), Vec::new(), &|_| Vec::new())));
            alone.keep_anchored_at(name);
            if alone.is_empty() {
                continue;
            }
            if !self.anchors.insert(RealPath::new(path)) {
                return true;
            }
            let Ok(listed) = list(folder) else { return false };
            let reach = search.criteria.file(above, path);
            let mut level = Level::beside_inputs(folder, reach, listed);
            let mut grouping = level.group(&**format);
            grouping.keep_anchored_at(name);
            self.take_groups(grouping, format, &mut level, &mut Vec::new(), search);
            return true;
        }
        false
    }

    /// Takes the sources of which an input and other folders named beside it are parts.
    fn take_with_siblings(&mut self, input: &Visit, search: &Search) {
        let (Some(parent), Some(name)) =
            (input.path.parent(), input.path.file_name().and_then(OsStr::to_str))
        else {
            return;
        };
        let may_be_in_run = search.formats.iter().any(|format| is_in_run(&**format, name, true));
        if !may_be_in_run || !self.parents_of_inputs.insert(RealPath::new(parent)) {
            return;
        }
        let folder = |name: &OsStr| Listed {
            name: name.to_owned(),
            target: Target { is_folder: true, ..Target::UNKNOWN },
        };
        let named =
            Level::beside_inputs(parent, input.above, self.inputs.folders_in(parent).map(folder).collect());
        for format in &search.formats {
            let named_folders = named.group(&**format).folders();
            // One such folder is a source of its own.
            if named_folders.len() < 2 {
                continue;
            }
            // Part of a run would go by the same path as the whole, and replace that in a dataset.
            let Ok(listed) = list(parent) else { return };
            let mut whole = Level::beside_inputs(parent, input.above, listed);
            let (mut grouping, mut subfolders) = (whole.group(&**format), Vec::new());
            grouping.keep_those_in(&named_folders);
            self.take_groups(grouping, format, &mut whole, &mut subfolders, search);
            subfolders.retain(|level| self.inputs.has_folder(&level.real_path));
            self.levels.extend(subfolders.into_iter().rev());
        }
    }

    /// Takes the files of a format's groups. What is left of their subfolders goes to `subfolders`.
    fn take_groups(
        &mut self,
        mut grouping: Grouping,
        format: &Arc<dyn Format>,
        level: &mut Level,
        subfolders: &mut Vec<Level>,
        search: &Search,
    ) {
        if grouping.is_empty() {
            return;
        }
        let mut has_new_file = vec![false; grouping.groups.len()];
        let wanted_folders = grouping.folders();
        let mut take_from = |entries: &mut Entries, prefix: &str, met: &mut Met| {
            let Entries { path, reach, way, listed } = entries;
            listed.retain(|Listed { name, target }| {
                let Some(own_name) = name.to_str().filter(|_| !target.is_folder) else { return true };
                let name = format!("{prefix}{own_name}");
                let Some(number) = grouping.owner(&name) else { return true };
                let path = path.join(own_name);
                if search.criteria.file(*reach, &path) == Reach::Included {
                    has_new_file[number] |=
                        target.place.is_none_or(|place| met.add_file(&path, place, target.way(*way)));
                    grouping.add(number, name);
                }
                false
            });
        };
        take_from(&mut level.entries, "", &mut self.met);
        let Entries { path, reach, listed, .. } = &mut level.entries;
        listed.retain(|entry| entry.name.to_str().is_none_or(|name| !wanted_folders.contains(name)));
        for name in &wanted_folders {
            let path = path.join(name);
            let reach = search.criteria.folder(*reach, &path);
            match (reach != Reach::Excluded).then(|| self.open(&path, reach)) {
                Some(Ok(Some(mut inner))) => {
                    take_from(&mut inner.entries, &format!("{name}/"), &mut self.met);
                    subfolders.push(inner);
                }
                Some(Err(error)) => self.add(Candidate::Unreadable(path, error), search),
                _ => {}
            }
        }
        for (mut members, has_new_file) in grouping.groups.into_iter().zip(has_new_file) {
            if members.names.is_empty() {
                continue;
            }
            self.met.add_run(RealPath::new(&level.real_path));
            // Two runs may share a file, as after a tool has joined equal ones, and each stays whole.
            if !has_new_file {
                count_repeat(search, path);
                continue;
            }
            members.names.sort();
            self.add(
                Candidate::Run { folder: Folder::OnDisk(path.clone()), format: format.clone(), members },
                search,
            );
        }
    }
}

impl Level {
    /// Some entries of a folder that is not walked.
    fn beside_inputs(folder: &Path, reach: Reach, listed: Vec<Listed>) -> Self {
        let entries = Entries { path: folder.to_owned(), reach, way: Way::Alone, listed: listed.into() };
        Self { real_path: folder.to_owned(), entries }
    }

    fn group(&self, format: &dyn Format) -> Grouping {
        let names = |are_folders: bool| {
            let entries =
                self.entries.listed.iter().filter(move |entry| entry.target.is_folder == are_folders);
            entries.filter_map(|entry| entry.name.to_str())
        };
        // One that cannot be listed stays for the walk, which reports it.
        let list_folder = |name: &str| {
            let files = list(&self.real_path.join(name))
                .unwrap_or_default()
                .into_iter()
                .filter(|entry| !entry.target.is_folder);
            files.filter_map(|entry| entry.name.into_string().ok()).collect()
        };
        Grouping::new(format.group(&Listing::new(names(false), names(true).collect(), &list_folder)))
    }
}
