//! Writing segments and records, safely against a crash at any point.

pub(super) mod archives;
pub(super) mod journal;
pub(super) mod pending;
pub(super) mod rewrite;
pub(super) mod segment;
pub(super) mod sorting;
pub(super) mod spill;
pub(super) mod staged_file;
pub(super) mod staging;
pub(super) mod stand_ins;
pub(super) mod store;
