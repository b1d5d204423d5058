//! The sources that a dataset has twice, or has both whole and in part.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use tracemill_core::Result;

use super::plan::{Plan, Reason};
use super::survey::Survey;
use super::{Scope, lesser};
use crate::dataset::format::identity::Identity;
use crate::dataset::read::index::Held;
use crate::dataset::read::signature::signatures;

/// Also drops what has been removed.
pub(super) fn drop_copies(survey: &Survey, plan: &mut Plan) -> Result<()> {
    let index = &survey.index;
    for (slot, equals) in index.by_key() {
        if index.held(slot).is_none() {
            plan.drop_key(index, slot, Reason::Removed);
            continue;
        }
        for (position, copy) in (slot.0..).zip(equals).skip(1) {
            if survey.is_in_scope(slot) || survey.is_new(copy) {
                plan.dropped.insert(position, Reason::Copy);
            }
        }
    }
    if survey.options.identity() == Identity::Path {
        return Ok(());
    }
    if survey.scope == Scope::All {
        drop_copies_without_hashes(survey, plan)?;
    }
    lesser::drop_lesser_copies(survey, plan)
}

fn drop_copies_without_hashes(survey: &Survey, plan: &mut Plan) -> Result<()> {
    let index = &survey.index;
    let mut hashless: Vec<_> =
        index.by_key().filter_map(|(slot, _)| Some((slot, index.held(slot)?))).collect();
    hashless.retain(|(_, held)| !held.is_hashed && held.has_content());
    hashless.sort_by_key(|(_, held)| (held.segment, held.row));
    let mut first_with = HashMap::new();
    for of_segment in hashless.chunk_by(|(_, a), (_, b)| a.segment == b.segment) {
        let signatures = signatures(&survey.layout, &survey.manifests[of_segment[0].1.segment as usize])?;
        for (slot, signature) in
            of_segment.iter().filter_map(|(slot, held)| Some((*slot, *signatures.get(&held.id)?)))
        {
            match first_with.entry(signature) {
                Entry::Occupied(first) => plan.merge(index, slot, *first.get(), Reason::Copy),
                Entry::Vacant(vacant) => _ = vacant.insert(slot),
            }
        }
    }
    Ok(())
}

/// The sources whose rows double those of another.
pub(crate) fn doubles(survey: &Survey) -> Result<Vec<&Held>> {
    let mut plan = Plan::default();
    drop_copies(survey, &mut plan)?;
    let positions: BTreeSet<_> = plan
        .dropped
        .iter()
        .filter(|(_, reason)| **reason != Reason::Removed)
        .map(|(position, _)| *position)
        .collect();
    let mut doubles: Vec<_> =
        positions.into_iter().map(|position| &survey.index.sources[position as usize]).collect();
    doubles.retain(|held| held.has_content());
    doubles.sort_by_key(|held| (held.segment, held.row));
    Ok(doubles)
}
