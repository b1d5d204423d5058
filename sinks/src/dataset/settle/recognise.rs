//! Gives a source that has no hash that of a new source with the same rows, which so becomes its copy.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tracemill_core::{Provenance, Result, Run, SourceInfo};

use super::survey::Survey;
use crate::dataset::format::identity::{Identity, SourceKey};
use crate::dataset::format::journal::Entry;
use crate::dataset::read::index::Slot;
use crate::dataset::read::signature::signatures;
use crate::dataset::read::sources::for_each_source;
use crate::dataset::write::rewrite::{Edits, rewrite};
use crate::dataset::write::store::Store;

/// What the sources of a segment gain, by their ids.
pub(crate) type Gains = HashMap<i64, (u128, Provenance)>;

pub(crate) fn add_gains(gains: &Gains, source: &mut SourceInfo) {
    if let Some((hash, provenance)) = gains.get(&source.id) {
        source.content_hash = Some(*hash);
        source.provenance.clone_from(provenance);
    }
}

/// Returns whether it has changed the dataset.
pub(crate) fn recognise(store: &Store, run: &Run, survey: &Survey) -> Result<bool> {
    let index = &survey.index;
    if !index.has_signatures || survey.options.identity() == Identity::Path {
        return Ok(false);
    }
    let in_scope = index.by_key().filter(|(slot, equals)| survey.is_in_scope(*slot) && equals[0].is_hashed);
    let segments: BTreeSet<_> = in_scope.map(|(_, equals)| equals[0].segment as usize).collect();
    let mut hashless = HashMap::<_, Vec<Slot>>::new();
    if !segments.is_empty() {
        survey.for_each_content(|slot, content| {
            content
                .signature
                .into_iter()
                .for_each(|signature| hashless.entry(signature).or_default().push(slot))
        })?;
    }
    let (mut gains, mut removed) = (BTreeMap::<_, Gains>::new(), Vec::new());
    for manifest in segments.into_iter().map(|segment| &survey.manifests[segment]) {
        let signatures = signatures(&store.layout, manifest)?;
        for_each_source(&store.layout, manifest, |source| {
            let Some((hash, signature)) = source.content_hash.zip(signatures.get(&source.id)) else {
                return Ok(());
            };
            for slot in hashless.remove(signature).unwrap_or_default() {
                match index.held(slot) {
                    Some(held) => {
                        _ = gains
                            .entry(held.segment as usize)
                            .or_default()
                            .insert(held.id, (hash, source.provenance.clone()))
                    }
                    None => removed.push(Entry::Removed(SourceKey::of(&source, survey.options.identity()))),
                }
            }
            Ok(())
        })?;
    }
    // What is staged has come from another dataset in this very run, and is recognised by a repair.
    gains.retain(|&segment, _| segment < survey.committed);
    let has_changes = !gains.is_empty() || !removed.is_empty();
    store.add_to_journal(removed)?;
    for (segment, gains) in gains {
        let edits = Edits { amend: Some(&|source| add_gains(&gains, source)), ..Edits::default() };
        store.commit(&rewrite(&store.layout, run, &[(&survey.manifests[segment], &edits)])?)?;
    }
    Ok(has_changes)
}
