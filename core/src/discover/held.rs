//! Holds back the members of an archive that need their folder's other files, until the folder ends.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::Search;
use super::open::Candidate;
use crate::format::Format;
use crate::io::{Container, Data, Ending, Spool, strip_compression_suffix};
use crate::rows::SourceInfo;
use crate::schema::{Damage, Limit};
use crate::source::{Folder, Grouping, HeldFolder, Listing, Member};

/// What a held member costs besides its names.
const BYTES_PER_MEMBER: usize = 512;

/// Whether `format` may take the entry of this name, which may be `subfolder/file`, for its run.
fn is_for_run(format: &dyn Format, name: &str) -> bool {
    let subfolder = name.find('/').map(|slash| &name[..=slash]);
    subfolder.is_none_or(|subfolder| format.in_run(subfolder))
        && format.in_run(strip_compression_suffix(name))
}

/// If the member must be held: its name in the folder that holds it.
pub(super) fn name_in_folder<'a>(search: &Search, member: &'a str) -> Option<&'a str> {
    let mut tails = member.rmatch_indices('/').map(|(slash, _)| &member[slash + 1..]).chain([member]);
    let (alone, in_subfolder) = (tails.next()?, tails.next());
    let is_taken = |name: &&str| search.formats.iter().any(|format| is_for_run(&**format, name));
    let has_neighbours =
        search.formats.iter().any(|format| format.has_neighbours(strip_compression_suffix(alone)));
    in_subfolder.filter(is_taken).or((has_neighbours || is_taken(&alone)).then_some(alone))
}

enum Content {
    InPlace(Data),
    Spooled(Range<u64>, Ending),
}

pub(super) struct Holding {
    /// With a closing `/`, unless it is the top.
    pub(super) folder: Vec<u8>,
    info: SourceInfo,
    /// One for all the members, since a run can have more files than a process may open.
    spool: Spool,
    members: BTreeMap<String, (SourceInfo, Content)>,
    bytes: usize,
}

impl Holding {
    pub(super) fn new(search: &Arc<Search>, folder: &[u8], info: SourceInfo) -> Self {
        Self {
            folder: folder.to_owned(),
            info,
            spool: Spool::new(&search.environment),
            members: BTreeMap::new(),
            bytes: 0,
        }
    }

    /// Takes the archive's latest member. It replaces an earlier one of its name, as it would on extraction.
    pub(super) fn add(
        &mut self,
        search: &Search,
        name: &str,
        info: SourceInfo,
        archive: &mut Container,
    ) -> Result<(), Damage> {
        self.bytes += BYTES_PER_MEMBER + info.path.len() + 2 * (self.folder.len() + name.len());
        search.environment.limits.check(Limit::DefinitionBytes, self.bytes as u64)?;
        let content = match archive.content_in_place() {
            Some(data) => Content::InPlace(data),
            None => {
                let start = self.spool.len();
                let ending = archive.copy_content(&mut self.spool)?;
                Content::Spooled(start..self.spool.len(), ending)
            }
        };
        self.members.insert(name.to_owned(), (info, content));
        Ok(())
    }

    /// Adds the folder's runs and then its other held files, as the walk of a folder would.
    pub(super) fn release(
        self,
        search: &Search,
        archive: &SourceInfo,
        depth: u64,
        found: &mut VecDeque<Candidate>,
    ) {
        let spooled = self.spool.finish(Ending::Unknown);
        let members = self.members.into_iter().map(|(name, (info, content))| {
            let data = match content {
                Content::InPlace(data) => data,
                Content::Spooled(range, ending) => spooled.part(range, ending),
            };
            (name, Member::new(info, data, depth))
        });
        let mut left = add_sources(HeldFolder { info: self.info, members: members.collect() }, search, found);
        while let Some((subfolder, members)) = left.pop_first() {
            let info = archive.of_member(&[&self.folder, subfolder.as_bytes(), b"/"].concat());
            add_sources(HeldFolder { info, members }, search, found);
        }
    }
}

/// Adds a folder's groups and its other files. Returns what is left in each subfolder.
fn add_sources(
    held: HeldFolder,
    search: &Search,
    found: &mut VecDeque<Candidate>,
) -> BTreeMap<String, BTreeMap<String, Member>> {
    let held = Arc::new(held);
    let folder = Folder::Held(held.clone());
    let mut others: Vec<&str> = held.members.keys().map(String::as_str).collect();
    for format in &search.formats {
        let below = || others.iter().filter_map(|name| name.split_once('/'));
        let list_folder = |wanted: &str| {
            below().filter(|(folder, _)| *folder == wanted).map(|(_, file)| file.to_owned()).collect()
        };
        let mut subfolders: Vec<_> = below().map(|(folder, _)| folder).collect();
        subfolders.dedup();
        let files = others.iter().copied().filter(|name| !name.contains('/'));
        let mut grouping = Grouping::new(format.group(&Listing::new(files, subfolders, &list_folder)));
        others.retain(|&name| {
            grouping.owner(name).map(|number| grouping.add(number, name.to_owned())).is_none()
        });
        let groups = grouping.groups.into_iter().filter(|members| !members.names.is_empty());
        found.extend(groups.map(|members| Candidate::Run {
            folder: folder.clone(),
            format: format.clone(),
            members,
        }));
    }
    let mut left: BTreeMap<String, BTreeMap<_, _>> = BTreeMap::new();
    for name in others {
        let member = held.members[name].clone();
        match name.split_once('/') {
            Some((subfolder, file)) => {
                drop(left.entry(subfolder.to_owned()).or_default().insert(file.to_owned(), member))
            }
            None => found.push_back(Candidate::Member(Box::new(member), Some(folder.clone()))),
        }
    }
    left
}
