//! The sources that a dataset already holds.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use tracemill_core::{Known, Result, Run, SOURCES, SourceInfo, Status};

use super::layout::{Layout, Manifest};
use super::replay::StoredSources;

struct Entry {
    id: i64,
    /// A hash of size and modification time.
    stamp: u64,
    segment: u32,
    /// Read it again even if it has not changed.
    is_stale: bool,
}

/// Sorted by id, at 24 bytes a source.
pub(super) struct Index(Vec<Entry>);

fn stamp(source: &SourceInfo) -> u64 {
    let mut hasher = DefaultHasher::new();
    (source.bytes, source.modified).hash(&mut hasher);
    hasher.finish()
}

impl Index {
    pub(super) fn load(layout: &Layout, manifests: &[Manifest], run: &Run) -> Result<Self> {
        let files = manifests.iter().flat_map(|manifest| &manifest.files);
        let mut entries = Vec::new();
        // A failure here only means that the vector will grow by itself.
        let _ = entries.try_reserve_exact(
            files.filter(|file| file.table == SOURCES.name()).map(|file| file.rows as usize).sum(),
        );
        for (manifest, segment) in manifests.iter().zip(0..) {
            let has_new_format =
                run.formats().any(|format| !manifest.formats.iter().any(|known| known == format.name()));
            let retry: HashSet<_> = manifest.retry.iter().collect();
            let mut sources = StoredSources::open(layout, manifest)?;
            while let Some(source) = sources.next()? {
                let is_unclaimed = source.format.is_none() || source.status == Status::Failed;
                let is_stale = retry.contains(&source.id) || has_new_format && is_unclaimed;
                entries.push(Entry { id: source.id, stamp: stamp(&source), segment, is_stale });
            }
        }
        entries.sort_unstable_by_key(|entry| entry.id);
        Ok(Self(entries))
    }

    fn find(&self, id: i64) -> Option<&Entry> {
        self.0.binary_search_by_key(&id, |entry| entry.id).ok().map(|index| &self.0[index])
    }

    /// The position among the manifests of the segment that holds the source.
    pub(super) fn segment_of(&self, id: i64) -> Option<usize> {
        self.find(id).map(|entry| entry.segment as usize)
    }
}

impl Known for Index {
    /// A stream has no modification time, so it always counts as changed.
    fn is_current(&self, source: &SourceInfo) -> bool {
        source.modified.is_some()
            && self.find(source.id).is_some_and(|entry| !entry.is_stale && entry.stamp == stamp(source))
    }
}
