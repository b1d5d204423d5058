//! What lies on the disk: the layout, the records, and the locks.

pub(super) mod anonymize;
pub(super) mod disk;
pub(super) mod identity;
pub(super) mod journal;
pub(super) mod layout;
pub(super) mod lock;
pub(super) mod manifest;
mod mounts;
pub(super) mod naming;
pub(super) mod options;
pub(super) mod partition;
pub(super) mod schemas;
