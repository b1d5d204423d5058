//! The jobs that check a dataset, or rewrite what it holds.

pub(super) mod compact;
mod recover;
mod rehash;
pub(super) mod remove;
pub(super) mod repair;
mod salvage;
pub(super) mod shards;
pub(super) mod upgrade;
pub(super) mod verify;
