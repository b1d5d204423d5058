//! Reading a dataset.

pub(super) mod cursor;
pub(super) mod index;
pub(super) mod replay;
