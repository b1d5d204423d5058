//! A scan on its way into a dataset.

pub(super) mod ledger;
pub(super) mod start;
pub(super) mod tables_met;
pub(super) mod writer;
