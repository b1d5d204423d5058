//! What every task of a scan shares.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use crate::budget::Budget;
use crate::filter::Filter;
use crate::params::Params;
use crate::rows::Plan;
use crate::{Format, Known, Limits, Mapping, Shard, SourceInfo, Verdict};

const MIB: usize = 1 << 20;
const BYTES_PER_THREAD: usize = 64 * MIB;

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
    pub(crate) filter: Filter,
    pub(crate) params: Params,
    pub(crate) shard: Option<Shard>,
    pub(crate) stop: Arc<AtomicBool>,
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
            filter: Filter::default(),
            params: Params::default(),
            shard: None,
            stop: Arc::default(),
        }
    }
}

impl Settings {
    /// Parsing and the consumer each get this share of the budget, so that neither can starve the
    /// other. The rest is for the program itself and what the allocator keeps.
    pub(crate) fn budget_share(&self) -> Budget {
        let whole =
            self.memory.unwrap_or(self.threads.saturating_mul(BYTES_PER_THREAD).saturating_add(256 * MIB));
        Budget::new(whole / 10 * 3)
    }

    /// Sources that share a task spread few rows over many tables, so their batches may be larger together.
    pub(crate) fn shared_batch_bytes(&self) -> usize {
        self.batch_bytes.saturating_mul(2)
    }

    /// The allocator keeps freed memory for each thread, even for one that the budget rarely gives a task.
    pub(crate) fn useful_threads(&self) -> usize {
        let affordable = |memory: usize| (memory / BYTES_PER_THREAD).saturating_sub(2).max(2);
        self.memory.map_or(self.threads, |memory| self.threads.min(affordable(memory)))
    }
}

pub(crate) struct Context {
    pub(crate) settings: Settings,
    pub(crate) plan: Plan,
    pub(crate) budget: Budget,
    pub(super) formats: Vec<Arc<dyn Format>>,
    /// Those that `only_format` leaves out.
    pub(super) other_formats: Vec<Arc<dyn Format>>,
    pub(super) known: Option<Arc<dyn Known>>,
    pub(super) cancelled: AtomicBool,
    pub(super) unchanged: AtomicU64,
    pub(super) reached_again: AtomicU64,
    /// See [`Run::listing`](crate::Run::listing).
    pub(super) listing: Arc<AtomicU64>,
    /// The locations of deferred sources that the report lacks yet.
    pub(super) deferred: Mutex<Vec<String>>,
    pub(crate) bytes_done: Arc<AtomicU64>,
}

impl Context {
    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Whether the sink has no use for the source, which then counts as done.
    pub(super) fn pass_over(&self, source: &SourceInfo) -> bool {
        match self.known.as_ref().map_or(Verdict::Read, |known| known.verdict(source)) {
            Verdict::Read => return false,
            Verdict::Unchanged if source.is_distrusted => return false,
            Verdict::Unchanged => drop(self.unchanged.fetch_add(1, Relaxed)),
            Verdict::Deferred => {
                self.deferred.lock().unwrap_or_else(PoisonError::into_inner).push(source.location())
            }
        }
        if source.member.is_none() {
            self.bytes_done.fetch_add(source.bytes.unwrap_or(0), Relaxed);
        }
        true
    }

    pub(super) fn has_row(&self, source: &SourceInfo) -> bool {
        self.known.as_ref().is_some_and(|known| known.has_row(source))
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
