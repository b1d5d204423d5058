//! Reading a dataset.

pub(super) mod choice;
pub(super) mod cursor;
pub(super) mod health;
pub(super) mod index;
pub(super) mod replay;
pub(super) mod signature;
pub(super) mod sources;
