//! The sources that a dataset holds, in at most 28 bytes each.

use std::collections::HashSet;

use tracemill_core::{Columns, Result, Run, SOURCES, Status};
use xxhash_rust::xxh3::xxh3_64;

use super::cursor::TableCursor;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::format::options::Identity;
use tracemill_core::tables::sources;

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) id: i64,
    /// What changes when the source does: a hash of size and time, or with [`Identity::Name`] its fingerprint.
    pub(crate) stamp: i64,
    /// The position of its segment among the manifests.
    pub(crate) segment: u32,
    /// Read it again even if it has not changed.
    pub(crate) is_stale: bool,
}

const _: () = assert!(size_of::<Entry>() + size_of::<u32>() <= 28);

pub(crate) struct Index {
    /// By id, and then by segment.
    entries: Vec<Entry>,
    /// Positions in `entries` by stamp, and then by segment. Empty unless sources are known by name.
    by_stamp: Vec<u32>,
}

pub(crate) fn stamp_of(bytes: Option<u64>, modified: Option<i64>) -> i64 {
    let words = [bytes.unwrap_or(u64::MAX).to_le_bytes(), modified.unwrap_or(i64::MIN).to_le_bytes()];
    xxh3_64(words.as_flattened()).cast_signed()
}

impl Index {
    pub(crate) fn load(
        layout: &Layout,
        manifests: &[Manifest],
        identity: Identity,
        run: &Run,
    ) -> Result<Self> {
        let wanted =
            SOURCES.select(["source_id", "bytes", "modified", "fingerprint", "format", "status"])?.schema();
        let mut entries = Vec::new();
        // A failure here only means that the vector will grow by itself.
        let _ = entries
            .try_reserve_exact(manifests.iter().map(Manifest::sources).fold(0, u64::saturating_add) as usize);
        for (manifest, segment) in manifests.iter().zip(0..) {
            let has_new_format = run.formats().next().is_some()
                && run.readable_kinds().any(|kind| !manifest.formats.iter().any(|known| known == kind));
            let retry: HashSet<_> = manifest.retry.iter().collect();
            let Some(mut cursor) = TableCursor::open(layout, manifest, SOURCES.name(), Some(wanted.clone()))?
            else {
                continue;
            };
            while let Some(batch) = cursor.next_batch()? {
                let columns = Columns::new(&batch);
                let (format, status) = (columns.get(sources::format)?, columns.get(sources::status)?);
                let (ids, fingerprints) = (columns.i64("source_id")?, columns.get(sources::fingerprint)?);
                let stamps = columns.get(sources::bytes)?.iter().zip(columns.get(sources::modified)?);
                entries.extend(stamps.enumerate().map(|(row, (bytes, modified))| {
                    let is_unclaimed =
                        || format.get(row).is_none() || status.value(row) == Status::Failed.name();
                    let stamp = match identity {
                        Identity::Path => stamp_of(bytes.map(i64::cast_unsigned), modified),
                        Identity::Name => fingerprints.value(row),
                    };
                    let id = ids.value(row);
                    Entry {
                        id,
                        stamp,
                        segment,
                        is_stale: retry.contains(&id) || has_new_format && is_unclaimed(),
                    }
                }));
            }
        }
        entries.sort_unstable_by_key(|entry| (entry.id, entry.segment));
        let mut by_stamp: Vec<u32> =
            if identity == Identity::Name { (0..entries.len() as u32).collect() } else { Vec::new() };
        by_stamp.sort_unstable_by_key(|&position| {
            (entries[position as usize].stamp, entries[position as usize].segment)
        });
        Ok(Self { entries, by_stamp })
    }

    pub(crate) fn with_id(&self, id: i64) -> impl Iterator<Item = &Entry> {
        self.entries[self.entries.partition_point(|entry| entry.id < id)..]
            .iter()
            .take_while(move |entry| entry.id == id)
    }

    /// Gives nothing unless sources are known by name.
    pub(crate) fn with_fingerprint(&self, fingerprint: i64) -> impl Iterator<Item = &Entry> {
        let first =
            self.by_stamp.partition_point(|&position| self.entries[position as usize].stamp < fingerprint);
        self.in_order_of_stamps(first).take_while(move |entry| entry.stamp == fingerprint)
    }

    fn in_order_of_stamps(&self, first: usize) -> impl Iterator<Item = &Entry> {
        self.by_stamp[first..].iter().map(|&position| &self.entries[position as usize])
    }

    /// The further copies of sources that are there more than once.
    pub(crate) fn repeats(&self) -> Vec<Entry> {
        let of_ids = self.entries.windows(2).filter(|pair| pair[0].id == pair[1].id).map(|pair| pair[1]);
        let mut repeats: Vec<_> = of_ids.collect();
        for copies in
            self.by_stamp.chunk_by(|&a, &b| self.entries[a as usize].stamp == self.entries[b as usize].stamp)
        {
            // One that could not be read is no copy of anything.
            let sound = copies
                .iter()
                .map(|&position| self.entries[position as usize])
                .filter(|entry| !entry.is_stale);
            repeats.extend(sound.skip(1));
        }
        repeats.sort_unstable_by_key(|entry| (entry.segment, entry.id));
        repeats.dedup_by_key(|entry| (entry.segment, entry.id));
        repeats
    }
}
