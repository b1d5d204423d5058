//! What the units that read one XML file share.

use super::ids::Ids;
use super::names::Names;
use tracemill_core::{Damage, Data, Lease};

/// The definitions for every thread of a file.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) names: Names,
    pub(super) ids: Ids,
}

/// What the pieces of a file share.
pub(super) struct Document {
    pub(super) data: Data,
    /// The file's name, if the source has several.
    pub(super) part: Option<String>,
    pub(super) shared: Shared,
    pub(super) keep: Keep,
    /// The ranks that the file declares, if it is the whole source.
    pub(super) ranks: Option<u64>,
    pub(super) _lease: Lease,
}

impl Document {
    pub(super) fn locate(&self, damage: Damage, offset: u64) -> Damage {
        let damage = self.data.locate(damage, offset);
        self.part.iter().fold(damage, Damage::in_part)
    }
}

/// Which rows a file is read for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    Everything,
    /// The rest comes from the text files beside it.
    EarlierSnapshots,
}
