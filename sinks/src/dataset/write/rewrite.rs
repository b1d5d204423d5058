//! Stages a segment with the sources of others, some of which may be left out or changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use tracemill_core::{DIAGNOSTICS, Result, Run, SOURCES, SourceInfo};

use super::segment::StagedSegment;
use super::spill::gather;
use crate::dataset::format::anonymize::Key;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::{Manifest, new_name};
use crate::dataset::format::schemas::tables_of;
use crate::dataset::format::{disk, options::FORMAT_VERSION};
use crate::dataset::read::cursor::TableCursor;
use crate::dataset::read::sources::StoredSources;

const SOURCES_PER_BATCH: usize = 4096;

/// What is to differ in the copy of a segment. Sources go by their ids in the original.
#[derive(Default)]
pub(crate) struct Edits<'a> {
    pub(crate) dropped: HashSet<i64>,
    pub(crate) new_ids: HashMap<i64, i64>,
    pub(crate) amend: Option<&'a dyn Fn(&mut SourceInfo)>,
    /// For a segment that has lost its own.
    pub(crate) sources: Option<&'a [SourceInfo]>,
    /// For a segment whose mount points are in the clear.
    pub(crate) hide_mounts: Option<&'a Key>,
}

impl Edits<'_> {
    pub(crate) fn is_empty(&self) -> bool {
        self.dropped.is_empty()
            && self.new_ids.is_empty()
            && self.amend.is_none()
            && self.sources.is_none()
            && self.hide_mounts.is_none()
    }

    fn id(&self, old: i64) -> i64 {
        self.new_ids.get(&old).copied().unwrap_or(old)
    }

    fn apply(&self, batch: &RecordBatch, ids: &[i64]) -> Result<Option<RecordBatch>> {
        let mut batch = batch.clone();
        if !self.new_ids.is_empty() {
            let mut columns = batch.columns().to_vec();
            columns[batch.schema_ref().index_of("source_id")?] =
                Arc::new(Int64Array::from_iter_values(ids.iter().map(|&id| self.id(id))));
            batch = RecordBatch::try_new(batch.schema(), columns)?;
        }
        let (mut kept, mut start) = (Vec::new(), 0);
        for ids in ids.chunk_by(|a, b| a == b || self.dropped.contains(a) == self.dropped.contains(b)) {
            kept.extend((!self.dropped.contains(&ids[0])).then(|| batch.slice(start, ids.len())));
            start += ids.len();
        }
        (!kept.is_empty()).then(|| gather(&kept)).transpose()
    }
}

pub(crate) type Part<'a> = (&'a Manifest, &'a Edits<'a>);

/// Stages the segment that is to replace some of one partition, in the current schemas of the run's tables.
pub(crate) fn rewrite(layout: &Layout, run: &Run, parts: &[Part<'_>]) -> Result<Manifest> {
    let (first, _) = parts[0];
    let mut manifest = Manifest::new(first.next_name(), first.partition.clone(), first.formats.clone());
    for &(old, edits) in parts {
        // The copy gets checksums of its own, which would vouch for any damage.
        old.files.iter().try_for_each(|file| layout.check_bytes(old, file))?;
        manifest.version = manifest.version.min(old.version);
        manifest.formats.retain(|format| old.formats.contains(format));
        manifest.replaces.extend(old.replaces.iter().chain([&old.segment]).cloned());
        manifest
            .retry
            .extend(old.retry.iter().filter(|id| !edits.dropped.contains(id)).map(|&id| edits.id(id)));
    }
    let mut copy = StagedSegment::new(layout, run, manifest)?;
    parts.iter().try_for_each(|&part| copy_sources(layout, &mut copy, part))?;
    // A table at a time, so that each has all the memory for its row groups.
    let tables: BTreeSet<_> =
        parts.iter().flat_map(|(old, _)| &old.files).map(|file| file.table.as_str()).collect();
    for table in tables.into_iter().filter(|&table| table != SOURCES.name() && table != DIAGNOSTICS.name()) {
        parts.iter().try_for_each(|&part| copy_table(layout, run, &mut copy, table, part))?;
    }
    let mut manifest = copy.close()?;
    manifest.files.iter().try_for_each(|file| layout.check_bytes(&manifest, file))?;
    if manifest.files.is_empty() {
        // It only records what it replaces, and the name of a partition can tell whose that was.
        (manifest.partition, manifest.version) = (Vec::new(), FORMAT_VERSION);
    }
    Ok(manifest)
}

/// Like [`rewrite`], for a segment that has not been committed, and whose files go at once.
pub(crate) fn restage(layout: &Layout, run: &Run, staged: &Manifest, edits: &Edits<'_>) -> Result<Manifest> {
    let copy = rewrite(layout, run, &[(staged, edits)])?;
    let name = new_name(run.shard());
    disk::rename(&layout.staging().join(&copy.segment), &layout.staging().join(&name))?;
    disk::remove_tree(&layout.staging().join(&staged.segment))?;
    Ok(Manifest { segment: name, replaces: Vec::new(), ..copy })
}

fn copy_sources(layout: &Layout, copy: &mut StagedSegment, (old, edits): Part<'_>) -> Result<()> {
    let (mut stored, mut sources) = (StoredSources::open(layout, old, None)?, Vec::new());
    let mut given = edits.sources.into_iter().flatten();
    loop {
        let next = stored.next()?.or_else(|| given.next().cloned());
        let has_ended = next.is_none();
        if let Some(mut source) = next.filter(|source| !edits.dropped.contains(&source.id)) {
            edits.amend.iter().for_each(|amend| amend(&mut source));
            source.id = edits.id(source.id);
            copy.manifest.dates.add(source.date());
            sources.push(source);
        }
        if has_ended || sources.len() == SOURCES_PER_BATCH {
            let batches = SourceInfo::to_batches(&std::mem::take(&mut sources))?;
            for (table, batch) in
                [&SOURCES, &DIAGNOSTICS].into_iter().zip(batches).filter(|(_, batch)| batch.num_rows() > 0)
            {
                copy.write(table.name(), batch)?;
            }
        }
        if has_ended {
            return Ok(());
        }
    }
}

fn copy_table(
    layout: &Layout,
    run: &Run,
    copy: &mut StagedSegment,
    name: &str,
    (old, edits): Part<'_>,
) -> Result<()> {
    let table = tables_of(run).find(|table| table.name() == name);
    let Some(mut cursor) = TableCursor::open(layout, old, name, table.map(|table| table.schema()))? else {
        return Ok(());
    };
    while let Some(batch) = cursor.next_batch()? {
        let Some(kept) = edits.apply(&batch, cursor.ids())? else { continue };
        match edits.hide_mounts.zip(table) {
            Some((key, table)) => copy.write(name, key.mounts(table, &kept)?)?,
            None => copy.write(name, kept)?,
        }
    }
    Ok(())
}
