//! Memory accounting. Nothing here blocks: a queue consults the budget before it starts a job.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Debug)]
pub(crate) struct Budget {
    limit: usize,
    used: Arc<AtomicUsize>,
}

impl Budget {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, used: Arc::default() }
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        self.used.load(Ordering::Relaxed).saturating_add(bytes) <= self.limit
    }

    pub(crate) fn lease(&self, bytes: usize) -> Lease {
        let mut lease = Lease { used: self.used.clone(), bytes: 0 };
        lease.resize(bytes);
        lease
    }
}

/// Memory that counts against the scan's budget until this is dropped.
#[derive(Debug)]
pub struct Lease {
    used: Arc<AtomicUsize>,
    bytes: usize,
}

impl Lease {
    /// Changes the amount held.
    pub fn resize(&mut self, bytes: usize) {
        if bytes != self.bytes {
            self.used.fetch_add(bytes.wrapping_sub(self.bytes), Ordering::Relaxed);
            self.bytes = bytes;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.resize(0);
    }
}
