//! What the units of a cube share.

use super::records::Anchor;
use super::stored::{Container, Store};
use tracemill_core::{Data, Lease, Source};

/// What the units of a cube share.
pub(super) struct Profile {
    pub(super) data: Data,
    pub(super) container: Container,
    pub(super) source: Source,
    pub(super) anchor: Anchor,
    pub(super) inclusive_walk: Vec<u32>,
    pub(super) _lease: Lease,
}

impl Profile {
    pub(super) fn store(&self) -> Store<'_> {
        Store {
            data: &self.data,
            container: &self.container,
            anchor: &self.anchor,
            inclusive_walk: &self.inclusive_walk,
        }
    }
}
