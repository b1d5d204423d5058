//! What every task of a scan shares.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::budget::Budget;
use crate::rows::Plan;
use crate::{Format, Known, Limits, Mapping, SourceInfo};

const MIB: usize = 1 << 20;

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) threads: usize,
    pub(crate) memory: Option<usize>,
    pub(crate) batch_bytes: usize,
    pub(crate) window_bytes: usize,
    pub(crate) mapping: Mapping,
    pub(crate) temp_dir: PathBuf,
    pub(crate) limits: Limits,
    pub(crate) strict: bool,
    pub(crate) only_format: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            memory: None,
            batch_bytes: 4 * MIB,
            window_bytes: MIB,
            mapping: Mapping::never(),
            temp_dir: std::env::temp_dir(),
            limits: Limits::default(),
            strict: false,
            only_format: None,
        }
    }
}

impl Settings {
    /// Parsing and the consumer each get this share of the budget, so that neither can starve the
    /// other. The rest is for the program itself and what the allocator keeps.
    pub(crate) fn budget_share(&self) -> Budget {
        let whole = self.memory.unwrap_or(self.threads.saturating_mul(64 * MIB).saturating_add(256 * MIB));
        Budget::new(whole / 10 * 3)
    }
}

pub(crate) struct Context {
    pub(crate) settings: Settings,
    pub(crate) plan: Plan,
    pub(crate) budget: Budget,
    pub(super) formats: Vec<Arc<dyn Format>>,
    pub(super) known: Option<Arc<dyn Known>>,
    pub(super) cancelled: AtomicBool,
    pub(super) unchanged: AtomicU64,
    pub(crate) bytes_done: Arc<AtomicU64>,
}

impl Context {
    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Whether the sink already holds the source, which then counts as done.
    pub(super) fn pass_over(&self, source: &SourceInfo) -> bool {
        let is_current = self.known.as_ref().is_some_and(|known| known.is_current(source));
        if is_current {
            self.unchanged.fetch_add(1, Relaxed);
            self.bytes_done.fetch_add(source.bytes.unwrap_or(0), Relaxed);
        }
        is_current
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
