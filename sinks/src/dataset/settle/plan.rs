//! What settling is going to change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::dataset::read::index::{Index, Seen, Slot};

/// Why a source leaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reason {
    Removed,
    /// The dataset has the same content once more.
    Copy,
    /// The dataset has the whole of which it is a cut, incomplete or unreadable version.
    Lesser,
    /// Its paths have other content now.
    Replaced,
    /// It gave no rows, and its file is gone.
    Gone,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// By position in [`Index::sources`].
    pub(crate) dropped: BTreeMap<u32, Reason>,
    /// The source that takes over the paths of one that is dropped.
    pub(crate) heirs: HashMap<Slot, Slot>,
    /// By position in the journal: the sightings that are to stand for another source, and those that go.
    pub(crate) redirected: HashMap<u32, Slot>,
    pub(crate) forgotten: HashSet<u32>,
    /// The archives that have lost sightings. They must be opened if they come back.
    pub(crate) lost_archives: BTreeSet<i64>,
}

impl Plan {
    pub(crate) fn drop_key(&mut self, index: &Index, slot: Slot, reason: Reason) {
        for position in index.equals(slot) {
            self.dropped.entry(position).or_insert(reason);
        }
    }

    /// Drops a source in favour of another, unless that would leave neither.
    pub(crate) fn merge(&mut self, index: &Index, slot: Slot, heir: Slot, reason: Reason) {
        if !self.heirs.contains_key(&slot) && self.last_heir(heir) != slot {
            self.heirs.insert(slot, heir);
            self.drop_key(index, slot, reason);
        }
    }

    pub(crate) fn last_heir(&self, slot: Slot) -> Slot {
        self.heirs.get(&slot).map_or(slot, |&heir| self.last_heir(heir))
    }

    /// The source that a sighting will stand for, if it stays.
    pub(crate) fn target(&self, position: u32, slot: Slot) -> Option<Slot> {
        (!self.forgotten.contains(&position))
            .then(|| self.last_heir(self.redirected.get(&position).copied().unwrap_or(slot)))
    }

    /// The sightings that stay, each with its target.
    pub(crate) fn sightings<'a>(&'a self, index: &'a Index) -> impl Iterator<Item = (&'a Seen, Slot)> {
        index.sightings.iter().filter_map(|seen| Some((seen, self.target(seen.position, seen.slot)?)))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.dropped.is_empty() && self.redirected.is_empty() && self.forgotten.is_empty()
    }
}
