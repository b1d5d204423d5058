//! Joins small segments, brings old files up to date, and drops sources that are there twice.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use tracemill_core::{Result, Run, Table};

use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::lock::Turn;
use crate::dataset::format::manifest::{Manifest, SEGMENT_BYTES, SEGMENT_SOURCES};
use crate::dataset::format::schemas::{Fit, tables_of};
use crate::dataset::read::cursor::TableCursor;
use crate::dataset::read::index::Index;
use crate::dataset::write::segment::{StagedSegment, Without};
use crate::dataset::write::store::{STAND_IN, Store};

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
fn groups<'a>(segments: Vec<Without<'a>>) -> Vec<Vec<Without<'a>>> {
    let mut groups: Vec<Vec<Without<'_>>> = Vec::new();
    for segment @ (manifest, _) in segments {
        let fits = |group: &&mut Vec<Without<'_>>| {
            let members = || group.iter().map(|&(member, _)| member).chain([manifest]);
            let is_within = members().map(Manifest::bytes).sum::<u64>() <= SEGMENT_BYTES
                && members().map(Manifest::sources).sum::<u64>() <= SEGMENT_SOURCES;
            is_within && members().all(is_small)
        };
        match groups.last_mut().filter(fits) {
            Some(group) => group.push(segment),
            None => groups.push(vec![segment]),
        }
    }
    groups
}

/// Whether a file lacks columns, or has a footer that older readers refuse.
fn has_older_files(layout: &Layout, manifest: &Manifest, older: &[&Table]) -> Result<bool> {
    for file in &manifest.files {
        let Some(cursor) = TableCursor::open(layout, manifest, &file.table, None)? else { continue };
        let differs =
            |table: &&Table| !cursor.column_names().eq(table.columns().iter().map(|column| column.name()));
        if cursor.has_old_footer || older.iter().filter(|table| table.name() == file.table).any(differs) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn compact(layout: &Layout, run: &Run) -> Result<Compaction> {
    layout.existing_options()?;
    let store = Store::lock(layout, None, &Turn::wait(layout)?)?;
    compact_locked(&store, run)
}

/// The store must shut out every other writer.
pub(crate) fn compact_locked(store: &Store, run: &Run) -> Result<Compaction> {
    let (layout, options) = (&store.layout, store.layout.existing_options()?);
    let (mut met, mut older) = (Vec::new(), Vec::new());
    for table in tables_of(run) {
        let fit = layout.fit(table)?;
        met.extend((fit != Fit::Absent).then_some(table));
        older.extend((fit == Fit::Older).then_some(table));
    }

    let manifests = layout.manifests()?;
    let repeats = Index::load(layout, &manifests, options.identity, &Run::default())?.repeats();
    let mut dropped = vec![HashSet::new(); manifests.len()];
    repeats.iter().for_each(|repeat| _ = dropped[repeat.segment as usize].insert(repeat.id));
    let mut partitions: BTreeMap<_, Vec<Without<'_>>> = BTreeMap::new();
    for segment @ (manifest, _) in manifests.iter().zip(&dropped) {
        partitions.entry(&manifest.partition).or_default().push(segment);
    }
    let groups: Vec<_> = partitions.into_values().flat_map(groups).collect();
    for group in &groups {
        let (first, dropped) = group[0];
        if group.len() > 1 || !dropped.is_empty() || has_older_files(layout, first, &older)? {
            store.commit(&StagedSegment::join(layout, run, first.next_name(), group)?)?;
        }
    }

    for table in &met {
        let is_old = |path: &PathBuf| {
            older.contains(table) || TableCursor::of_empty_file(path).is_some_and(|file| file.has_old_footer)
        };
        let stand_ins = store.files_of(table.name()).filter(|path| path.ends_with(STAND_IN));
        stand_ins.filter(is_old).try_for_each(|path| disk::remove(&path))?;
    }
    // The record of a schema changes last, so that a run that was killed is taken up again.
    older.iter().try_for_each(|table| store.record_schema(table))?;
    if let Some(manifest) = manifests.first() {
        met.iter().try_for_each(|table| store.keep_queryable(table, &manifest.partition))?;
    }
    store.join_archive_records()?;
    Ok(Compaction {
        segments_before: manifests.len(),
        segments_after: groups.len(),
        upgraded_tables: older.iter().map(|table| table.name().to_owned()).collect(),
        repeats_dropped: repeats.len(),
    })
}
