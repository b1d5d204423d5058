//! What a dataset holds and where it has met it, in memory: about 100 bytes for each source.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use tracemill_core::{Result, Run, Status};

use super::sources::for_each_source;
use crate::dataset::format::identity::{Identity, SourceKey};
use crate::dataset::format::journal::Entry;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;

/// A row of `sources`.
#[derive(Clone, Copy)]
pub(crate) struct Held {
    pub(crate) key: SourceKey,
    pub(crate) id: i64,
    pub(crate) modified: i64,
    pub(crate) rows: u64,
    /// The position of its segment among the manifests.
    pub(crate) segment: u32,
    /// Its position in that segment.
    pub(crate) row: u32,
    pub(crate) status: Status,
    pub(crate) is_hashed: bool,
    /// Read it again even if it has not changed.
    pub(crate) is_stale: bool,
}

impl Held {
    /// Whether it is more than a note on a file that gave no rows.
    pub(crate) fn has_content(&self) -> bool {
        self.rows > 0 || self.is_hashed && matches!(self.status, Status::Ok | Status::Partial)
    }
}

/// A key's number. Those of held sources are positions in [`Index::sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot(pub(crate) u32);

/// What the dataset has for a key.
#[derive(Clone, Copy)]
pub(crate) enum Standing<'a> {
    Held(&'a Held),
    Removed,
    Absent,
}

/// A sighting, without its place.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub(crate) path_id: i64,
    pub(crate) stamp: Option<i64>,
    pub(crate) slot: Slot,
    /// In the journal.
    pub(crate) position: u32,
}

#[derive(Default)]
pub(crate) struct Index {
    /// By key, with the best of equal ones first.
    pub(crate) sources: Vec<Held>,
    /// Where the keys with each first two bytes start. A search of all would miss the cache at most steps.
    starts: Vec<u32>,
    /// By path and then position, without those of sources that the dataset lacks.
    pub(crate) sightings: Vec<Seen>,
    /// The keys that only the journal has, numbered on from the sources.
    other_slots: HashMap<SourceKey, Slot>,
    other_keys: Vec<SourceKey>,
    removed: BTreeSet<Slot>,
    /// By slot, the position of its latest [`Entry::Content`].
    contents: Vec<Option<u32>>,
    /// Fingerprints in order, each with its source. Empty unless sources are known by name.
    names: Vec<(i64, SourceKey)>,
    /// The ids of their paths for the sources that have another, by key and that other.
    pub(crate) true_ids: HashMap<(SourceKey, i64), i64>,
    /// The probes of the sources that may be cut.
    pub(crate) probes: HashSet<i64>,
    pub(crate) has_runs: bool,
    pub(crate) has_signatures: bool,
    pub(crate) journal_length: u32,
    pub(crate) has_void_entries: bool,
}

impl Index {
    pub(crate) fn load(
        layout: &Layout,
        manifests: &[Manifest],
        identity: Identity,
        run: &Run,
    ) -> Result<Self> {
        let mut index = Self::default();
        // A failure here only means that the vector will grow by itself.
        let _ = index
            .sources
            .try_reserve_exact(manifests.iter().map(Manifest::sources).fold(0, u64::saturating_add) as usize);
        for (manifest, segment) in manifests.iter().zip(0..) {
            index.add_segment(layout, manifest, segment, identity, run)?;
        }
        index.sources.sort_unstable_by_key(|held| {
            (held.key, held.is_stale, held.status != Status::Ok, Reverse(held.rows), held.segment, held.row)
        });
        index.starts = vec![0; SourceKey::PREFIXES + 1];
        index.sources.iter().for_each(|held| index.starts[held.key.prefix() + 1] += 1);
        (1..index.starts.len()).for_each(|prefix| index.starts[prefix] += index.starts[prefix - 1]);
        index.names.sort_unstable();
        index.contents = vec![None; index.sources.len()];
        layout.read_journal(|position, entry| {
            index.add_entry(position, entry);
            Ok(())
        })?;
        let (mut sightings, nothing) = (std::mem::take(&mut index.sightings), index.slot(SourceKey::NOTHING));
        let count = sightings.len();
        sightings.retain(|seen| {
            !matches!(index.standing(seen.slot), Standing::Absent) || Some(seen.slot) == nothing
        });
        sightings.sort_unstable_by_key(|seen| (seen.path_id, seen.position));
        sightings.shrink_to_fit();
        Ok(Self { has_void_entries: sightings.len() < count, sightings, ..index })
    }

    fn add_segment(
        &mut self,
        layout: &Layout,
        manifest: &Manifest,
        segment: u32,
        identity: Identity,
        run: &Run,
    ) -> Result<()> {
        let has_new_format = run.formats().next().is_some()
            && run.readable_kinds().any(|kind| !manifest.formats.iter().any(|known| known == kind));
        let retry: HashSet<_> = manifest.retry.iter().collect();
        let start = self.sources.len();
        for_each_source(layout, manifest, |source| {
            let is_unclaimed = source.format.is_none() || source.status == Status::Failed;
            let held = Held {
                key: SourceKey::of(&source, identity),
                id: source.id,
                modified: source.modified.unwrap_or(i64::MIN),
                rows: source.rows,
                segment,
                row: (self.sources.len() - start) as u32,
                status: source.status,
                is_hashed: source.content_hash.is_some(),
                is_stale: retry.contains(&source.id) || has_new_format && is_unclaimed,
            };
            if identity == Identity::Name && held.status == Status::Ok {
                self.names.push((source.fingerprint, held.key));
            }
            self.sources.push(held);
            Ok(())
        })
    }

    fn add_entry(&mut self, position: u32, entry: Entry) {
        self.journal_length = position + 1;
        match entry {
            Entry::Sighting(sighting) => {
                let slot = self.add_slot(sighting.source);
                self.sightings.push(Seen {
                    path_id: sighting.path_id,
                    stamp: sighting.stamp,
                    slot,
                    position,
                });
            }
            Entry::Content(content) => {
                let slot = self.add_slot(content.key);
                self.removed.remove(&slot);
                self.contents[slot.0 as usize] = Some(position);
                self.true_ids.extend(content.stand_in_id.map(|[id, path_id]| ((content.key, id), path_id)));
                self.probes.extend(content.probes(false));
                self.has_signatures |= content.signature.is_some();
                self.has_runs |= content.files.len() > 1;
            }
            Entry::Removed(key) => {
                let slot = self.add_slot(key);
                self.removed.insert(slot);
            }
        }
    }

    fn add_slot(&mut self, key: SourceKey) -> Slot {
        self.slot(key).unwrap_or_else(|| {
            let slot = Slot((self.sources.len() + self.other_keys.len()) as u32);
            self.other_keys.push(key);
            self.contents.push(None);
            self.other_slots.insert(key, slot);
            slot
        })
    }

    pub(crate) fn slot(&self, key: SourceKey) -> Option<Slot> {
        let [start, end] =
            [0, 1].map(|next| self.starts.get(key.prefix() + next).map_or(0, |&start| start as usize));
        let position = start + self.sources[start..end].partition_point(|held| held.key < key);
        match self.sources.get(position) {
            Some(held) if held.key == key => Some(Slot(position as u32)),
            _ => self.other_slots.get(&key).copied(),
        }
    }

    /// Whether the entry at this position is the one that describes the slot.
    pub(crate) fn is_described_at(&self, slot: Slot, position: u32) -> bool {
        self.contents[slot.0 as usize] == Some(position)
    }

    /// The sources that the journal says nothing about, or has no path for.
    pub(crate) fn unsighted(&self) -> impl Iterator<Item = &Held> {
        let mut is_sighted = vec![false; self.slots()];
        self.sightings.iter().for_each(|seen| is_sighted[seen.slot.0 as usize] = true);
        let is_known =
            move |Slot(number): Slot| is_sighted[number as usize] && self.contents[number as usize].is_some();
        self.by_key().filter(move |(slot, _)| !is_known(*slot)).filter_map(|(slot, _)| self.held(slot))
    }

    pub(crate) fn slots(&self) -> usize {
        self.contents.len()
    }

    pub(crate) fn removed_keys(&self) -> impl Iterator<Item = SourceKey> {
        self.removed.iter().map(|&slot| self.key(slot))
    }

    /// The positions in [`sources`](Self::sources) of those with this slot's key.
    pub(crate) fn equals(&self, slot: Slot) -> Range<u32> {
        let (key, rest) = (self.key(slot), self.sources.get(slot.0 as usize..).unwrap_or_default());
        slot.0..slot.0 + rest.iter().take_while(|held| held.key == key).count() as u32
    }

    pub(crate) fn key(&self, Slot(number): Slot) -> SourceKey {
        let number = number as usize;
        self.sources.get(number).map_or_else(|| self.other_keys[number - self.sources.len()], |held| held.key)
    }

    pub(crate) fn standing(&self, slot: Slot) -> Standing<'_> {
        if self.removed.contains(&slot) {
            return Standing::Removed;
        }
        self.sources.get(slot.0 as usize).map_or(Standing::Absent, Standing::Held)
    }

    pub(crate) fn held(&self, slot: Slot) -> Option<&Held> {
        if let Standing::Held(held) = self.standing(slot) { Some(held) } else { None }
    }

    /// Each key's slot, and the sources that have it: one, unless the dataset is yet to be settled.
    pub(crate) fn by_key(&self) -> impl Iterator<Item = (Slot, &[Held])> {
        let mut next = 0;
        self.sources.chunk_by(|a, b| a.key == b.key).map(move |equals| {
            next += equals.len();
            (Slot((next - equals.len()) as u32), equals)
        })
    }

    /// What last lay at a path.
    pub(crate) fn latest(&self, path_id: i64) -> Option<&Seen> {
        let end = self.sightings.partition_point(|seen| seen.path_id <= path_id);
        self.sightings[..end].last().filter(|seen| seen.path_id == path_id)
    }

    pub(crate) fn with_fingerprint(&self, fingerprint: i64) -> Option<Slot> {
        let found = self.names.binary_search_by_key(&fingerprint, |&(fingerprint, _)| fingerprint).ok()?;
        self.slot(self.names[found].1)
    }
}
