//! An archive as a task: it yields a row of members, and then itself.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use super::Search;
use super::detect::{Content, Detected};
use super::held::{self, Holding};
use super::open::{Candidate, Opened, Ready};
use crate::criteria::Reach;
use crate::format::{Claim, unit};
use crate::io::{Codec, Container, Entry, EntryKind, IN_MEMORY_BYTES, Layers, Spool, Step, is_archive};
use crate::rows::SourceInfo;
use crate::schema::{Cause, Damage, Limit, Severity, guarded};
use crate::source::{Folder, Member};

/// A turn that finds nothing to read still ends after this much, so that the scan can report and stop.
const PASSED_BYTES_PER_TURN: u64 = 64 << 20;
const MICROSECONDS: i64 = 1_000_000;

/// How reading an archive went, apart from its members.
pub(crate) struct Outcome {
    info: SourceInfo,
    format: &'static str,
    problems: Vec<(Severity, Damage)>,
    has_members: bool,
}

impl Outcome {
    /// An archive has a row in `sources` only if it has problems of its own.
    pub(crate) fn into_opened(self) -> Opened {
        let Self { info, format, problems, has_members } = self;
        if problems.is_empty() {
            return Opened::Container(info, None);
        }
        let unit = unit(move |out| {
            out.set_readable(has_members);
            for (severity, damage) in problems {
                if severity == Severity::Error { out.report(damage) } else { out.warn(damage) }
            }
            Ok(Vec::new())
        });
        let own = SourceInfo { format: Some(format.to_owned()), ..info.clone() };
        Opened::Container(info, Some(Box::new(Ready { info: own, unit, bytes: 0, content: None })))
    }
}

/// One archive, which may lie inside another.
struct Level {
    container: Container,
    outcome: Outcome,
    /// The containers around its members.
    depth: u64,
    reach: Reach,
    /// It was damaged when it was last read, so members that look unchanged may not be.
    is_distrusted: bool,
    /// The folders above the latest member that have members held, outermost first.
    holdings: Vec<Holding>,
    /// The ids of its members and held folders so far, and how often those that repeat have.
    seen: BTreeSet<i64>,
    repeats: HashMap<i64, u64>,
}

pub(crate) struct Archive {
    search: Arc<Search>,
    /// Outermost first. Empty at the end.
    levels: Vec<Level>,
    /// The bytes of the archives that have ended.
    ended_bytes: u64,
}

/// A member's name without what only says where it was packed from.
fn normalised(name: &[u8]) -> Vec<u8> {
    let parts = name.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b"."));
    parts.collect::<Vec<_>>().join(&b'/')
}

impl Archive {
    pub(crate) fn new(
        search: &Arc<Search>,
        info: SourceInfo,
        layers: Layers,
        reach: Reach,
    ) -> Result<Self, Damage> {
        let levels = vec![Level::new(search, info, layers, reach, false)?];
        Ok(Self { search: search.clone(), levels, ended_bytes: 0 })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.levels.is_empty()
    }

    /// The next candidates: about `most` of them, or `most_bytes` of them.
    pub(crate) fn extract(&mut self, most: usize, most_bytes: u64) -> VecDeque<Candidate> {
        let mut found = VecDeque::new();
        let (start, mut taken_bytes) = (self.passed_bytes(), 0);
        while let Some(level) = self.levels.last_mut() {
            let before = found.len();
            match level.advance(&self.search, &mut found) {
                Ok(Advance::Continues) => {}
                Ok(Advance::Enters(inner)) => self.levels.push(*inner),
                Ok(Advance::Ends) => self.end_level(None, &mut found),
                Err(damage) => self.end_level(Some(damage), &mut found),
            }
            self.check_expansion(&mut found);
            taken_bytes += found.range(before..).map(held_bytes).sum::<u64>();
            let is_full = found.len() >= most || taken_bytes >= most_bytes;
            if is_full
                || self.passed_bytes() - start >= PASSED_BYTES_PER_TURN
                || self.search.environment.is_cancelled()
            {
                break;
            }
        }
        found
    }

    fn passed_bytes(&self) -> u64 {
        self.levels.iter().map(|level| level.container.position()).fold(self.ended_bytes, u64::saturating_add)
    }

    /// Each layer keeps to the limit alone, but archives of archives would multiply it.
    fn check_expansion(&mut self, found: &mut VecDeque<Candidate>) {
        let Some(outermost) = self.levels.first() else { return };
        let stored = outermost.outcome.info.bytes.unwrap_or_else(|| outermost.container.stored_bytes());
        if let Err(damage) = self.search.environment.limits.check_expansion(stored, self.passed_bytes()) {
            // The inner ones are not complete, and must not be announced as read.
            self.levels.truncate(1);
            self.end_level(Some(damage), found);
        }
    }

    fn end_level(&mut self, damage: Option<Damage>, found: &mut VecDeque<Candidate>) {
        let passed = self.passed_bytes();
        let Some(mut level) = self.levels.pop() else { return };
        self.ended_bytes += passed - self.passed_bytes();
        while let Some(holding) = level.holdings.pop() {
            holding.release(&self.search, &level.outcome.info, level.depth, found);
        }
        let changed = level.outcome.info.watched.take_change();
        let errors = damage
            .into_iter()
            .chain(changed)
            .map(|damage| (Severity::Error, damage.in_part(level.outcome.format)));
        level.outcome.problems.extend(errors);
        found.push_back(Candidate::ArchiveEnd(Box::new(level.outcome)));
    }
}

fn held_bytes(candidate: &Candidate) -> u64 {
    let of_member =
        |member: &Member| member.data.len() + member.info.member.as_ref().map_or(0, String::len) as u64;
    match candidate {
        Candidate::Member(member, _) => of_member(member),
        Candidate::Run { folder: Folder::Held(held), .. } => held.members.values().map(of_member).sum(),
        _ => 0,
    }
}

enum Advance {
    Continues,
    Enters(Box<Level>),
    Ends,
}

impl Level {
    fn new(
        search: &Search,
        info: SourceInfo,
        layers: Layers,
        reach: Reach,
        is_distrusted: bool,
    ) -> Result<Self, Damage> {
        let (container, depth) = layers.into_container()?;
        let is_distrusted = is_distrusted || search.has_row(&info);
        let outcome = Outcome { info, format: container.name(), problems: Vec::new(), has_members: false };
        Ok(Self {
            container,
            outcome,
            depth,
            reach,
            is_distrusted,
            holdings: Default::default(),
            seen: Default::default(),
            repeats: Default::default(),
        })
    }

    fn advance(&mut self, search: &Arc<Search>, found: &mut VecDeque<Candidate>) -> Result<Advance, Damage> {
        search.environment.limits.check(Limit::Nesting, self.depth)?;
        match self.container.step()? {
            Step::Member(entry) => return Ok(self.take(search, &entry, found)),
            Step::Error(damage) => self.note(search, Severity::Error, damage),
            Step::Warning(damage) => self.note(search, Severity::Warning, damage),
            Step::Nothing => {}
            Step::End => return Ok(Advance::Ends),
        }
        Ok(Advance::Continues)
    }

    fn note(&mut self, search: &Search, severity: Severity, damage: Damage) {
        let problems = &mut self.outcome.problems;
        let is_first_of_its_kind = || problems.iter().all(|(noted, _)| *noted != severity);
        if (problems.len() as u64) < search.environment.limits.get(Limit::Diagnostics)
            || is_first_of_its_kind()
        {
            problems.push((severity, damage.in_part(self.outcome.format)));
        }
    }

    /// A name that comes again is a further source, with an id of its own and a warning.
    fn identify(&mut self, name: &[u8], what: &str) -> SourceInfo {
        let mut info = self.outcome.info.of_member(name);
        info.is_distrusted = self.is_distrusted;
        if self.seen.insert(info.id) {
            return info;
        }
        let repeats = self.repeats.entry(info.id).or_default();
        *repeats += 1;
        let remark = format!("the archive has this {what} more than once, and each is a source");
        info.diagnostics.push(Damage::from(Cause::Ambiguous(remark)).into_diagnostic(Severity::Warning));
        info.qualified(repeats.to_string())
    }

    fn take(&mut self, search: &Arc<Search>, entry: &Entry, found: &mut VecDeque<Candidate>) -> Advance {
        self.outcome.has_members = true;
        let stored_name = normalised(&entry.name);
        let name = String::from_utf8_lossy(&stored_name);
        while let Some(holding) = self.holdings.pop_if(|holding| !stored_name.starts_with(&holding.folder)) {
            holding.release(search, &self.outcome.info, self.depth, found);
        }
        let reach = match &search.criteria {
            criteria if !criteria.has_globs() => Reach::Included,
            criteria => criteria.member(self.reach, &PathBuf::from(self.outcome.info.location()), &name),
        };
        if reach == Reach::Excluded {
            return Advance::Continues;
        }
        let mut info = self.identify(&stored_name, "name");
        // Reproducible archives give every member the time 0.
        let own_time =
            i64::try_from(entry.modified_seconds).ok().filter(|&seconds| (1..1 << 37).contains(&seconds));
        info.add_file(
            entry.size,
            own_time.map(|seconds| seconds * MICROSECONDS).or(self.outcome.info.modified),
        );
        let place = held::name_in_folder(search, &name).filter(|_| entry.kind == EntryKind::File);
        if place.is_none() && search.pass_over(&info) {
            return Advance::Continues;
        }
        let taken = match (entry.kind, place) {
            (_, Some(name)) => {
                // Folders whose names are not UTF-8 can look alike as text.
                let levels = name.split('/').count();
                let slash = memchr::memrchr_iter(b'/', &stored_name).nth(levels - 1);
                let folder = &stored_name[..slash.map_or(0, |slash| slash + 1)];
                self.hold(search, folder, name, info.clone()).map(|()| Advance::Continues)
            }
            (EntryKind::File, None) => {
                guarded(|| self.take_content(search, info.clone(), reach, found)).and_then(|taken| taken)
            }
            (EntryKind::Link, None) => {
                let remark = "a link, whose target is read under its own name if it is in the archive";
                found.push_back(Candidate::Settled(Box::new(Ready::skipped(info, Some(remark.into())))));
                return Advance::Continues;
            }
            (EntryKind::Continued, None) => Err(Cause::Unsupported(
                "the end of a file that began in another volume; unpack the volumes together".into(),
            )
            .into()),
            (EntryKind::Sparse, None) => {
                Err(Cause::Unsupported("a sparse member; pack it without `--sparse`".into()).into())
            }
        };
        taken.unwrap_or_else(|damage| {
            found.push_back(Candidate::Settled(Box::new(Ready::failed(info, damage))));
            Advance::Continues
        })
    }

    fn hold(
        &mut self,
        search: &Arc<Search>,
        folder: &[u8],
        name: &str,
        info: SourceInfo,
    ) -> Result<(), Damage> {
        // The files of a run's subfolder belong to a folder above others that may be open.
        let position = self.holdings.partition_point(|holding| holding.folder.len() < folder.len());
        if self.holdings.get(position).is_none_or(|holding| holding.folder != folder) {
            search.environment.limits.check(Limit::OpenFolders, self.holdings.len() as u64 + 1)?;
            let info = self.identify(folder, "folder");
            self.holdings.insert(position, Holding::new(search, folder, info));
        }
        self.holdings[position].add(search, name, info, &mut self.container)
    }

    fn take_content(
        &mut self,
        search: &Arc<Search>,
        info: SourceInfo,
        reach: Reach,
        found: &mut VecDeque<Candidate>,
    ) -> Result<Advance, Damage> {
        let (name, prefix) = (info.base_name().to_owned(), &*self.container.prefix());
        let is_container = Codec::detect(prefix).is_some() || is_archive(&name, prefix);
        // Job output can be huge, and is not worth spooling to find that nobody reads it.
        if !is_container
            && info.bytes > Some(IN_MEMORY_BYTES as u64)
            && [Claim::Content, Claim::Name]
                .iter()
                .all(|&claim| search.claimant(&name, prefix, claim).is_none())
        {
            let remark = search.explain(&info, &name, prefix);
            found.push_back(Candidate::Settled(Box::new(Ready::skipped(info, remark))));
            return Ok(Advance::Continues);
        }
        let data = match self.container.content_in_place() {
            Some(data) => data,
            None => {
                let mut spool = Spool::new(&search.environment);
                let ending = self.container.copy_content(&mut spool)?;
                spool.finish(ending)
            }
        };
        let member = Member::new(info, data, self.depth);
        // Compressed logs are left to the threads that parse them.
        if is_container && !search.claims_name(&name) {
            let layers = Layers::from_data(member.data.clone(), self.depth)?;
            if let Ok(Detected { content: Content::Archive, layers, .. }) = search.detect(&name, layers) {
                return Ok(Advance::Enters(Box::new(Self::new(
                    search,
                    member.info,
                    layers,
                    reach,
                    self.is_distrusted,
                )?)));
            }
        }
        found.push_back(Candidate::Member(Box::new(member), None));
        Ok(Advance::Continues)
    }
}
