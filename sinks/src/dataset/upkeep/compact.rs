//! Joins small segments, and brings old files up to date.

use std::collections::BTreeMap;

use tracemill_core::{Result, Run};

use super::upgrade::upgrade;
use crate::dataset::format::anonymize::Key;
use crate::dataset::format::identity::Identity;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::{Manifest, SEGMENT_BYTES, SEGMENT_SOURCES};
use crate::dataset::settle::{Scope, settle, settle_if_marked};
use crate::dataset::write::rewrite::{Edits, rewrite};
use crate::dataset::write::store::Store;

/// What [`Dataset::compact`](crate::dataset::Dataset::compact) has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compaction {
    /// The segments that there were.
    pub segments_before: usize,
    /// The segments that there are.
    pub segments_after: usize,
    /// The tables whose files have gained columns.
    pub upgraded_tables: Vec<String>,
    /// The further copies of sources that were dropped.
    pub repeats_dropped: usize,
}

/// Rewriting a segment of half the full size would cost much and save little.
fn is_small(manifest: &Manifest) -> bool {
    manifest.bytes() < SEGMENT_BYTES / 2 && manifest.sources() < SEGMENT_SOURCES / 2
}

/// The segments of one partition, in groups that are each to become one.
fn groups(segments: Vec<&Manifest>) -> Vec<Vec<&Manifest>> {
    let mut groups: Vec<Vec<&Manifest>> = Vec::new();
    for manifest in segments {
        let fits = |group: &&mut Vec<&Manifest>| {
            let members = || group.iter().copied().chain([manifest]);
            let is_within = members().map(Manifest::bytes).sum::<u64>() <= SEGMENT_BYTES
                && members().map(Manifest::sources).sum::<u64>() <= SEGMENT_SOURCES;
            is_within && members().all(is_small)
        };
        match groups.last_mut().filter(fits) {
            Some(group) => group.push(manifest),
            None => groups.push(vec![manifest]),
        }
    }
    groups
}

fn count_segments(layout: &Layout) -> Result<usize> {
    Ok(layout.sound_manifests(|_| true)?.iter().filter(|manifest| !manifest.files.is_empty()).count())
}

pub(crate) fn compact(layout: &Layout, run: &Run, key: Option<&Key>) -> Result<Compaction> {
    let store = Store::lock_existing(layout)?;
    let segments_before = count_segments(layout)?;
    // Shards of the first release left copies in a dataset that knew sources by name, for `compact` to drop.
    let options = layout.existing_options()?;
    let has_repeats = options.format_version == 1 && options.identity == Some(Identity::Name);
    let upgraded_tables = upgrade(&store, run, key)?;
    let settled = if has_repeats {
        settle(&store, run, Vec::new(), None, Scope::All)?
    } else {
        settle_if_marked(&store, run)?
    };

    let manifests = layout.sound_manifests(|_| true)?;
    let mut partitions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for manifest in &manifests {
        partitions.entry((&manifest.partition, manifest.version)).or_default().push(manifest);
    }
    let unchanged = Edits::default();
    for group in partitions.into_values().flat_map(groups).filter(|group| group.len() > 1) {
        let parts: Vec<_> = group.into_iter().map(|manifest| (manifest, &unchanged)).collect();
        store.commit(&rewrite(layout, run, &parts)?)?;
    }
    store.renew_stand_ins(run)?;
    store.join_archive_records()?;
    let repeats_dropped = settled.copies as usize;
    Ok(Compaction {
        segments_before,
        segments_after: count_segments(layout)?,
        upgraded_tables,
        repeats_dropped,
    })
}
