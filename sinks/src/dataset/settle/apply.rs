//! Carries out a plan: rewrites the segments, and then the journal.

use std::collections::HashSet;

use tracemill_core::{Result, Run, Status};

use super::plan::{Plan, Reason};
use super::survey::Survey;
use crate::dataset::format::disk;
use crate::dataset::format::journal::{Content, Entry, Place, Sighting};
use crate::dataset::read::index::{Slot, Standing};
use crate::dataset::write::rewrite::{Edits, restage, rewrite};
use crate::dataset::write::store::Store;

/// What settling has taken out.
#[derive(Default)]
pub(crate) struct Settled {
    /// Sources with rows that the dataset has once more.
    pub(crate) copies: u64,
    /// The statuses of the new sources among the copies and those that are kept out.
    pub(crate) unwritten: Vec<Status>,
    /// Sources with rows that made way for other content, or for their whole.
    pub(crate) replaced: u64,
    /// New sources that were removed before.
    pub(crate) kept_out: u64,
    /// The ids of new sources that are lesser versions of others.
    pub(crate) lesser: Vec<i64>,
}

fn account(survey: &Survey, plan: &Plan) -> Settled {
    let mut settled = Settled::default();
    for (&position, reason) in &plan.dropped {
        let held = &survey.index.sources[position as usize];
        let is_of_removed =
            || matches!(survey.index.standing(plan.last_heir(Slot(position))), Standing::Removed);
        match reason {
            Reason::Lesser | Reason::Removed
                if survey.is_new(held) && (*reason == Reason::Removed || is_of_removed()) =>
            {
                settled.kept_out += 1;
                settled.unwritten.push(held.status);
            }
            Reason::Lesser if survey.is_new(held) => settled.lesser.push(held.id),
            Reason::Copy if held.has_content() && !held.is_stale => {
                settled.copies += 1;
                settled.unwritten.extend(survey.is_new(held).then_some(held.status));
            }
            Reason::Lesser | Reason::Replaced if held.has_content() => settled.replaced += 1,
            _ => {}
        }
    }
    settled
}

fn edits(survey: &Survey, plan: &Plan) -> Vec<Edits<'static>> {
    let index = &survey.index;
    let mut edits: Vec<_> = survey.manifests.iter().map(|_| Edits::default()).collect();
    for held in plan.dropped.keys().map(|&position| &index.sources[position as usize]) {
        edits[held.segment as usize].dropped.insert(held.id);
    }
    // A source that has taken over a path takes over its id.
    let kept = || {
        index
            .sources
            .iter()
            .zip(0..)
            .filter(|(_, position)| !plan.dropped.contains_key(position))
            .map(|(held, _)| held)
    };
    let mut free: HashSet<_> = index.true_ids.values().copied().collect();
    kept().for_each(|held| _ = free.remove(&held.id));
    for held in kept().filter(|held| survey.is_new(held)) {
        if let Some(id) = index.true_ids.get(&(held.key, held.id)).and_then(|id| free.take(id)) {
            edits[held.segment as usize].new_ids.insert(held.id, id);
        }
    }
    edits
}

pub(super) fn apply(store: &Store, run: &Run, survey: &Survey, plan: &Plan) -> Result<Settled> {
    let layout = &store.layout;
    store.reopen_archives(plan.lost_archives.iter().copied())?;
    // Old sources leave first. After a kill in between, the new ones are simply read again.
    for (segment, (manifest, edits)) in survey.manifests.iter().zip(edits(survey, plan)).enumerate() {
        let is_staged = segment >= survey.committed;
        match (is_staged, edits.is_empty()) {
            (false, true) => {}
            (false, false) => store.commit(&rewrite(layout, run, &[(manifest, &edits)])?)?,
            (true, true) => store.commit(manifest)?,
            (true, false) if edits.dropped.len() as u64 == manifest.sources() => {
                disk::remove_tree(&layout.staging().join(&manifest.segment))?
            }
            (true, false) => store.commit(&restage(layout, run, manifest, &edits)?)?,
        }
    }
    let index = &survey.index;
    if !plan.is_empty() || index.has_void_entries || layout.has_scattered_journal(index.journal_length)? {
        rewrite_journal(store, survey, plan)?;
    }
    store.drop_old_journals()?;
    store.record_spare_removals(index.removed_keys())?;
    store.renew_stand_ins(run)?;
    Ok(account(survey, plan))
}

fn rewrite_journal(store: &Store, survey: &Survey, plan: &Plan) -> Result<()> {
    let index = &survey.index;
    let stays = |slot: &Slot| match index.standing(*slot) {
        Standing::Held(_) => !plan.dropped.contains_key(&slot.0),
        Standing::Removed => true,
        Standing::Absent => false,
    };
    let renewed = |position, entry| match entry {
        Entry::Content(content) => {
            index.slot(content.key).filter(|slot| stays(slot) && index.is_described_at(*slot, position))?;
            Some(Entry::Content(Content { stand_in_id: None, ..content }))
        }
        Entry::Sighting(sighting) => {
            let slot = plan.target(position, index.slot(sighting.source)?).filter(stays)?;
            let place = if index.held(slot).is_some() { sighting.place } else { Place::Unknown };
            Some(Entry::Sighting(Sighting { source: index.key(slot), place, ..sighting }))
        }
        Entry::Removed(_) => None,
    };
    store.rewrite_journal(|journal| {
        store.layout.read_journal(|position, entry| journal.add(renewed(position, entry)))?;
        journal.add(index.removed_keys().map(Entry::Removed))
    })
}
