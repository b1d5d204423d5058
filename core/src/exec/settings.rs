//! The options of a scan.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::criteria::Criteria;
use crate::discover::{Params, Shard};
use crate::io::{Budget, Environment};

const MIB: usize = 1 << 20;
/// What the program takes however little it is given to do.
const PROGRAM_BYTES: usize = 48 * MIB;
const BYTES_PER_THREAD: usize = 64 * MIB;

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) threads: usize,
    pub(crate) memory: Option<usize>,
    pub(crate) batch_bytes: usize,
    pub(crate) environment: Environment,
    pub(crate) strict: bool,
    pub(crate) counts_copies: bool,
    pub(crate) fills_hashes: bool,
    pub(crate) only_format: Option<String>,
    pub(crate) criteria: Criteria,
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
            environment: Environment::default(),
            strict: false,
            counts_copies: true,
            fills_hashes: true,
            only_format: None,
            criteria: Criteria::default(),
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
        Budget::new(whole.saturating_sub(PROGRAM_BYTES) / 10 * 3)
    }

    /// The allocator keeps freed memory for each thread, even for one that the budget rarely gives a task.
    pub(crate) fn useful_threads(&self) -> usize {
        let affordable = |memory: usize| (memory / BYTES_PER_THREAD).saturating_sub(2).max(2);
        self.memory.map_or(self.threads, |memory| self.threads.min(affordable(memory)))
    }
}
