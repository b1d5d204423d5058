//! A scan on its way into a dataset.

pub(super) mod ledger;
pub(super) mod writer;
