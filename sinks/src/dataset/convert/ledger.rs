//! Decides what a run must read, from what the dataset held at its start and what it has taken since.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tracemill_core::{Format, Incremental, Run, Severity, SourceInfo, Status, Verdict};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::dataset::format::identity::{Identity, SourceKey, stamp_of};
use crate::dataset::format::journal::{Entry, Place, Sighting};
use crate::dataset::format::naming::Naming;
use crate::dataset::read::index::{Held, Index, Seen, Slot, Standing};
use crate::dataset::settle::meeting::Meeting;
use crate::dataset::write::archives::ReadArchive;

/// Failures that may be gone in the next run.
const TRANSIENT_CODES: [&str; 2] = ["io", "limit"];

pub(crate) fn has_transient_damage(source: &SourceInfo) -> bool {
    let mut errors = source.diagnostics.iter().filter(|problem| problem.severity == Severity::Error);
    errors.any(|problem| TRANSIENT_CODES.contains(&problem.code.as_str()))
}

pub(crate) struct Ledger {
    pub(crate) naming: Naming,
    index: Index,
    /// Those of the sources, sorted.
    ids: Vec<i64>,
    archives: Vec<ReadArchive>,
    formats: Vec<Arc<dyn Format>>,
    scope: u64,
    is_shard: bool,
    readmits: bool,
    /// See [`Meeting::unchanged`].
    unchanged: Vec<AtomicBool>,
    notes: Mutex<Notes>,
    /// The keys and ids of this run's sources.
    admitted: Mutex<(BTreeSet<SourceKey>, BTreeSet<i64>)>,
}

#[derive(Default)]
struct Notes {
    unwritten: Vec<Entry>,
    needs_settling: bool,
    archives_passed: HashSet<i64>,
    /// The paths of archives with a member that a later run must look at again.
    unfinished: HashSet<String>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ledger {
    pub(crate) fn new(
        index: Index,
        archives: Vec<ReadArchive>,
        naming: Naming,
        readmits: bool,
        run: &Run,
    ) -> Self {
        let mut ids: Vec<_> = index.sources.iter().map(|held| held.id).collect();
        ids.sort_unstable();
        Self {
            naming,
            ids,
            archives: if readmits { Vec::new() } else { archives },
            formats: run.shared_formats().to_vec(),
            scope: xxh3_64(run.scope().as_bytes()),
            is_shard: run.shard().is_some(),
            readmits,
            unchanged: (0..index.journal_length).map(|_| AtomicBool::new(false)).collect(),
            index,
            notes: Mutex::default(),
            admitted: Mutex::default(),
        }
    }

    /// One that takes no memory.
    pub(crate) fn emptied(&self, run: &Run) -> Self {
        Self::new(Index::default(), Vec::new(), self.naming.clone(), self.readmits, run)
    }

    pub(crate) fn note(&self, entries: impl IntoIterator<Item = Entry>) {
        let notes = &mut *locked(&self.notes);
        for entry in entries {
            notes.needs_settling |= !self.is_plainly_new(&entry);
            notes.unwritten.push(entry);
        }
    }

    /// Whether it can have nothing to do with any other source.
    fn is_plainly_new(&self, entry: &Entry) -> bool {
        let index = &self.index;
        match entry {
            Entry::Sighting(sighting) => {
                index.latest(sighting.path_id).is_none() && index.slot(sighting.source).is_none()
            }
            Entry::Content(content) => {
                let is_alone = content.files.len() <= 1
                    && !content.may_be_cut
                    && !index.has_runs
                    && !index.has_signatures;
                is_alone && content.clues().all(|clue| !index.probes.contains(&clue))
            }
            Entry::Removed(_) => false,
        }
    }

    /// Most runs only add new logs, and can spare themselves a second survey of the dataset.
    pub(crate) fn needs_settling(&self) -> bool {
        locked(&self.notes).needs_settling || self.index.has_void_entries || self.has_unmet_notes()
    }

    /// The entries that the journal lacks, if there are at least so many.
    pub(crate) fn take_entries(&self, least: usize) -> Vec<Entry> {
        let unwritten = &mut locked(&self.notes).unwritten;
        if unwritten.len() >= least { std::mem::take(unwritten) } else { Vec::new() }
    }

    /// Whether the dataset has a note on a file that this run has not met, and which may be gone.
    pub(crate) fn has_unmet_notes(&self) -> bool {
        let is_unmet = |seen: &&Seen| !self.unchanged[seen.position as usize].load(Relaxed);
        self.index
            .sightings
            .iter()
            .filter(is_unmet)
            .any(|seen| self.index.held(seen.slot).is_some_and(Held::is_a_note))
    }

    /// For a run that has added so many entries to the journal, and was its only writer.
    pub(crate) fn meeting(&self, added: u32) -> Meeting {
        Meeting {
            unchanged: self.unchanged.iter().map(|flag| flag.load(Relaxed)).collect(),
            added: self.index.journal_length..self.index.journal_length + added,
            archives_passed: std::mem::take(&mut locked(&self.notes).archives_passed),
            ..Meeting::default()
        }
    }

    fn latest(&self, source: &SourceInfo) -> Option<&Seen> {
        self.index.latest(self.naming.stored(source.path_id))
    }

    fn meet(&self, seen: &Seen) {
        self.unchanged[seen.position as usize].store(true, Relaxed);
    }

    fn has_id(&self, id: i64) -> bool {
        self.ids.binary_search(&self.naming.stored(id)).is_ok()
    }

    /// An archive within another is opened whenever that is.
    fn as_archive(&self, archive: &SourceInfo) -> Option<ReadArchive> {
        let stamp = stamp_of(archive.bytes, Some(archive.modified.filter(|_| archive.member.is_none())?));
        let state = xxh3_64_with_seed(&stamp.to_le_bytes(), self.scope).cast_signed();
        Some((self.naming.stored(archive.path_id), self.naming.stored(state)))
    }

    /// The record to keep of an archive that has ended, unless it must be opened again.
    pub(crate) fn finished_archive(&self, archive: &SourceInfo) -> Option<ReadArchive> {
        self.as_archive(archive).filter(|_| !locked(&self.notes).unfinished.contains(&archive.path))
    }

    pub(crate) fn reopen_archive_of(&self, source: &SourceInfo) {
        locked(&self.notes).unfinished.insert(source.path.clone());
    }

    /// For a path that has the size and time with which it was last seen.
    fn verdict_by_stamp(&self, source: &SourceInfo, seen: &Seen) -> Option<Verdict> {
        let is_same = seen.stamp == Some(self.naming.stamp(source)?);
        // Format version 1 knew no more of a run than its size and time.
        let seems_same = is_same || seen.stamp == Some(stamp_of(source.bytes, source.modified));
        match self.index.standing(seen.slot) {
            Standing::Held(held) if held.is_stale => None,
            Standing::Held(held) if held.is_hashed => is_same.then_some(Verdict::Unchanged),
            // It is read once more, to gain its hash.
            Standing::Held(held) if held.has_content() && !self.is_shard => None,
            Standing::Held(_) => seems_same.then_some(Verdict::Unchanged),
            Standing::Removed => (seems_same && !self.readmits).then_some(Verdict::Removed),
            Standing::Absent => None,
        }
    }

    fn namesake(&self, source: &SourceInfo) -> Option<Slot> {
        let is_unique = || self.formats.iter().any(|format| format.is_unique_name(source.base_name()));
        if self.naming.identity != Identity::Name
            || source.listing != 0
            || source.bytes.is_none()
            || !is_unique()
        {
            return None;
        }
        self.index.with_fingerprint(self.naming.stored(source.fingerprint))
    }

    /// For a source whose content the dataset knows. Its path is remembered unless it is to be read.
    fn verdict_on_known(&self, source: &SourceInfo, slot: Slot) -> Verdict {
        let sighting = self.naming.sighting(source, self.index.key(slot));
        let (verdict, sighting) = match self.index.standing(slot) {
            Standing::Held(held) if !held.is_stale => {
                let was_here = self.latest(source).is_some_and(|seen| seen.slot == slot);
                (if was_here { Verdict::Unchanged } else { Verdict::Copy }, sighting)
            }
            Standing::Removed if !self.readmits => {
                (Verdict::Removed, Sighting { place: Place::Unknown, ..sighting })
            }
            _ => return Verdict::Read,
        };
        self.note([Entry::Sighting(sighting)]);
        verdict
    }
}

impl Incremental for Ledger {
    fn verdict(&self, source: &SourceInfo) -> Verdict {
        let seen = self.latest(source);
        if let Some(seen) = seen
            && let Some(verdict) = self.verdict_by_stamp(source, seen)
        {
            self.meet(seen);
            return verdict;
        }
        if !self.archives.is_empty()
            && let Some(record @ (id, _)) = self.as_archive(source)
            && self.archives.binary_search(&record).is_ok()
        {
            seen.into_iter().for_each(|seen| self.meet(seen));
            locked(&self.notes).archives_passed.insert(id);
            return Verdict::Unchanged;
        }
        self.namesake(source)
            .filter(|_| seen.is_none())
            .map_or(Verdict::Read, |slot| self.verdict_on_known(source, slot))
    }

    fn verdict_on_content(&self, source: &SourceInfo) -> Verdict {
        if source.content_hash.is_none() {
            return Verdict::Read;
        }
        let known = self.index.slot(self.naming.key_of(source));
        let is_other_sound_source = |seen: &Seen| {
            Some(seen.slot) != known
                && self
                    .index
                    .held(seen.slot)
                    .is_some_and(|held| held.status == Status::Ok && held.has_content())
        };
        // A shard cannot tell whether another is about to meet the old content elsewhere.
        if self.is_shard && self.latest(source).is_some_and(is_other_sound_source) {
            self.reopen_archive_of(source);
            return Verdict::Deferred;
        }
        known.map_or(Verdict::Read, |slot| self.verdict_on_known(source, slot))
    }

    /// While the dataset has another source with its path's id, it has a stand-in.
    fn id_for(&self, source: &SourceInfo) -> i64 {
        let next = |id: &i64| Some(xxh3_64(&id.to_le_bytes()).cast_signed());
        std::iter::successors(Some(source.path_id), next).find(|&id| !self.has_id(id)).unwrap_or(source.id)
    }

    fn has_row(&self, source: &SourceInfo) -> bool {
        self.latest(source)
            .and_then(|seen| self.index.held(seen.slot))
            .is_some_and(|held| !held.has_content())
    }

    fn holds(&self, source: &SourceInfo) -> bool {
        let is_known =
            self.index.slot(self.naming.key_of(source)).is_some_and(|slot| match self.index.standing(slot) {
                Standing::Held(held) => !held.is_stale,
                Standing::Removed => !self.readmits,
                Standing::Absent => false,
            });
        let is_held = is_known || self.has_id(source.id);
        self.latest(source).filter(|_| is_held).into_iter().for_each(|seen| self.meet(seen));
        is_held
    }

    fn admit(&self, source: &SourceInfo) -> bool {
        let key = self.naming.key_of(source);
        let (keys, ids) = &mut *locked(&self.admitted);
        if ids.contains(&source.id) {
            return false;
        }
        if !keys.insert(key) {
            self.note([Entry::Sighting(self.naming.sighting(source, key))]);
            return false;
        }
        ids.insert(source.id)
    }
}
