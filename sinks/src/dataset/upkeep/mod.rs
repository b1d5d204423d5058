//! The jobs that check a dataset, or rewrite what it holds.

pub(super) mod compact;
pub(super) mod shards;
pub(super) mod verify;
