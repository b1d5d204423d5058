//! Decides what a run must read, from what the dataset held at its start and what it has taken since.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tracemill_core::{Incremental, Result, Run, Severity, SourceInfo, Verdict};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::dataset::format::anonymize::Key;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::format::options::Identity;
use crate::dataset::read::index::{Entry, Index, stamp_of};
use crate::dataset::write::archives::ReadArchive;

/// Failures that may be gone in the next run.
const TRANSIENT_CODES: [&str; 2] = ["io", "limit"];

pub(crate) fn has_transient_damage(source: &SourceInfo) -> bool {
    let mut errors = source.diagnostics.iter().filter(|problem| problem.severity == Severity::Error);
    errors.any(|problem| TRANSIENT_CODES.contains(&problem.code.as_str()))
}

pub(crate) struct Ledger {
    index: Index,
    archives: Vec<ReadArchive>,
    identity: Identity,
    key: Option<Key>,
    scope: u64,
    is_shard: bool,
    /// The ids and fingerprints of this run's sources. Inputs can overlap, as a dataset does with its raw files.
    admitted: Mutex<BTreeSet<i64>>,
    /// The paths of archives with a member that a later run must look at again.
    unfinished: Mutex<HashSet<String>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ledger {
    pub(crate) fn load(
        layout: &Layout,
        manifests: &[Manifest],
        archives_read: Vec<ReadArchive>,
        identity: Identity,
        key: Option<Key>,
        run: &Run,
    ) -> Result<Self> {
        Ok(Self {
            index: Index::load(layout, manifests, identity, run)?,
            archives: archives_read,
            identity,
            key,
            scope: xxh3_64(run.scope().as_bytes()),
            is_shard: run.shard().is_some(),
            admitted: Mutex::default(),
            unfinished: Mutex::default(),
        })
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        self.key.as_ref()
    }

    /// An id or fingerprint as the dataset has it.
    pub(crate) fn stored(&self, id: i64) -> i64 {
        self.key.as_ref().map_or(id, |key| key.id(id))
    }

    /// What the dataset held of this source: under its path, or under its name.
    pub(crate) fn entries(&self, source: &SourceInfo) -> impl Iterator<Item = &Entry> {
        let by_name = (self.identity == Identity::Name)
            .then(|| self.index.with_fingerprint(self.stored(source.fingerprint)));
        self.entries_by_path(source).chain(by_name.into_iter().flatten())
    }

    pub(crate) fn entries_by_path(&self, source: &SourceInfo) -> impl Iterator<Item = &Entry> {
        self.index.with_id(self.stored(source.id))
    }

    /// A stream has no time, so it always counts as changed.
    fn stamp(&self, source: &SourceInfo) -> Option<i64> {
        match self.identity {
            Identity::Path => source.modified.map(|_| stamp_of(source.bytes, source.modified)),
            Identity::Name => source.bytes.map(|_| self.stored(source.fingerprint)),
        }
    }

    fn as_archive(&self, archive: &SourceInfo) -> Option<ReadArchive> {
        let stamp = stamp_of(archive.bytes, Some(archive.modified?));
        Some((
            self.stored(archive.id),
            self.stored(xxh3_64_with_seed(&stamp.to_le_bytes(), self.scope).cast_signed()),
        ))
    }

    /// The record to keep of an archive that has ended, unless it must be opened again.
    pub(crate) fn finished_archive(&self, archive: &SourceInfo) -> Option<ReadArchive> {
        self.as_archive(archive).filter(|_| !locked(&self.unfinished).contains(&archive.path))
    }

    pub(crate) fn reopen_archive_of(&self, source: &SourceInfo) {
        locked(&self.unfinished).insert(source.path.clone());
    }
}

impl Incremental for Ledger {
    fn verdict(&self, source: &SourceInfo) -> Verdict {
        let stamp = self.stamp(source);
        let is_current = self.entries(source).any(|entry| !entry.is_stale && Some(entry.stamp) == stamp);
        let is_read_archive = || {
            !self.archives.is_empty()
                && self.as_archive(source).is_some_and(|record| self.archives.binary_search(&record).is_ok())
        };
        if is_current || is_read_archive() {
            Verdict::Unchanged
        } else if self.is_shard && self.entries(source).next().is_some() {
            self.reopen_archive_of(source);
            Verdict::Deferred
        } else {
            Verdict::Read
        }
    }

    fn has_row(&self, source: &SourceInfo) -> bool {
        self.entries_by_path(source).next().is_some()
    }

    fn holds(&self, source: &SourceInfo) -> bool {
        self.entries(source).any(|entry| !entry.is_stale)
    }

    fn admit(&self, source: &SourceInfo) -> bool {
        let mut admitted = locked(&self.admitted);
        // A copy that cannot be read must not shut out one that can.
        let has_name_of_its_own = self.identity == Identity::Name
            && source.fingerprint != source.id
            && !has_transient_damage(source);
        admitted.insert(source.id) && (!has_name_of_its_own || admitted.insert(source.fingerprint))
    }
}
