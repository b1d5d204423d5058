//! Turns what a scan knows of a source into the keys and journal entries of one dataset.

use tracemill_core::{SourceInfo, Status};
use xxhash_rust::xxh3::xxh3_64;

use super::anonymize::Key;
use super::identity::{Identity, SourceKey, stamp_of};
use super::journal::{Content, Place, Sighting};

#[derive(Clone)]
pub(crate) struct Naming {
    pub(crate) identity: Identity,
    pub(crate) key: Option<Key>,
    /// See [`Place::Inputs`].
    pub(crate) inputs: Option<i64>,
}

pub(crate) fn may_be_cut(source: &SourceInfo) -> bool {
    source.status.is_damaged()
        || source.marks.as_ref().is_some_and(|marks| marks.may_hide_cuts)
        || source.diagnostics.iter().any(|problem| problem.code == "truncated")
}

impl Naming {
    /// For sources that are read back from the dataset, and so need no hashing.
    pub(crate) fn of_stored(identity: Identity) -> Self {
        Self { identity, key: None, inputs: None }
    }

    /// An id or a mark as the dataset has it.
    pub(crate) fn stored(&self, id: i64) -> i64 {
        self.key.as_ref().map_or(id, |key| key.id(id))
    }

    pub(crate) fn key_of(&self, source: &SourceInfo) -> SourceKey {
        match &self.key {
            Some(key) => SourceKey::of(&key.identity_of(source), self.identity),
            None => SourceKey::of(source, self.identity),
        }
    }

    /// A stream has no time, and so is always opened.
    pub(crate) fn stamp(&self, source: &SourceInfo) -> Option<i64> {
        source.modified.map(|_| stamp_of(source.bytes, source.modified) ^ self.stored(source.listing))
    }

    pub(crate) fn sighting(&self, at: &SourceInfo, source: SourceKey) -> Sighting {
        let place = match self.key {
            None => Place::Path(at.path.clone()),
            Some(_) => self.inputs.map_or(Place::Unknown, Place::Inputs),
        };
        let archive = at.member.as_ref().map(|_| self.stored(at.file_id()));
        Sighting { path_id: self.stored(at.path_id), stamp: self.stamp(at), source, place, archive }
    }

    pub(crate) fn content(&self, source: &SourceInfo, key: SourceKey) -> Content {
        let marks = source.marks.as_deref();
        let stored =
            |marks: Option<&Vec<i64>>| marks.into_iter().flatten().map(|&mark| self.stored(mark)).collect();
        let ranks = source.ranks.unwrap_or(0).cast_signed();
        let job =
            source.provenance.job.zip(source.provenance.started).map(|(job, started)| [job, started, ranks]);
        let kind = source.format.as_deref().zip(source.format_version.as_deref());
        Content {
            key,
            stand_in_id: (source.id != source.path_id)
                .then(|| [source.id, source.path_id].map(|id| self.stored(id))),
            bytes: marks.map_or(0, |marks| marks.bytes),
            files: stored(marks.map(|marks| &marks.files)),
            blocks: stored(marks.map(|marks| &marks.blocks)),
            is_unpacked_whole: marks.is_some_and(|marks| marks.is_unpacked_whole),
            job: job.map(|facts| xxh3_64(facts.map(i64::to_le_bytes).as_flattened()).cast_signed()),
            kind: kind.map(|(format, version)| xxh3_64([format, version].join(" ").as_bytes()).cast_signed()),
            has_rows: matches!(source.status, Status::Ok | Status::Partial),
            is_damaged: source.status.is_damaged(),
            may_be_cut: may_be_cut(source),
            is_run: source.listing != 0,
            signature: None,
        }
    }
}
