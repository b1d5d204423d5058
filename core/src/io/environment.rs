//! All that reading bytes needs to know.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::{Budget, Mapping};
use crate::schema::Limits;

/// Shared by everything that one scan reads. The default serves bytes that are read outside any scan.
#[derive(Debug)]
pub(crate) struct Environment {
    pub(crate) limits: Limits,
    pub(crate) budget: Budget,
    pub(crate) window_bytes: usize,
    pub(crate) mapping: Mapping,
    pub(crate) temp_dir: PathBuf,
    /// The bytes of input files that have been read or passed over.
    pub(crate) bytes_done: AtomicU64,
    pub(crate) cancelled: AtomicBool,
}

impl Default for Environment {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            budget: Budget::new(usize::MAX),
            window_bytes: 1 << 20,
            mapping: Mapping::never(),
            temp_dir: std::env::temp_dir(),
            bytes_done: AtomicU64::new(0),
            cancelled: AtomicBool::new(false),
        }
    }
}

impl Environment {
    /// Asks all work to end soon.
    pub(crate) fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}
