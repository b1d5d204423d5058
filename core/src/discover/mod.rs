//! From inputs to sources: listings, grouping, the walk, archives, detection, selection and shards.

mod archive;
mod detect;
mod filter;
mod held;
mod input;
mod inputs;
mod listing;
mod met;
mod open;
mod params;
mod shard;
mod slurm;
mod walk;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use archive::Archive;
pub(crate) use filter::Filter;
pub use input::{Input, refuse_url};
pub(crate) use inputs::Inputs;
pub(crate) use met::Met;
pub(crate) use open::{Candidate, Opened, Ready};
pub(crate) use params::Params;
pub use shard::Shard;
pub(crate) use walk::Walk;

use crate::format::Format;
use crate::incremental::{Incremental, Verdict};
use crate::io::Environment;
use crate::rows::SourceInfo;

/// What a scan looks for, and what it has left out so far.
pub(crate) struct Search {
    pub(crate) environment: Arc<Environment>,
    pub(crate) formats: Vec<Arc<dyn Format>>,
    /// Those that a scan of one format leaves out.
    pub(crate) other_formats: Vec<Arc<dyn Format>>,
    /// Whether the scan is of one format, which then opens any file that was named.
    pub(crate) is_of_one_format: bool,
    pub(crate) filter: Filter,
    pub(crate) shard: Option<Shard>,
    pub(crate) held: Option<Arc<dyn Incremental>>,
    pub(crate) left_out: LeftOut,
    /// See [`Run::listing`](crate::Run::listing).
    pub(crate) listing: Arc<AtomicU64>,
}

/// What the report lacks yet.
#[derive(Default)]
pub(crate) struct LeftOut {
    pub(crate) unchanged: AtomicU64,
    pub(crate) reached_again: AtomicU64,
    /// The locations of sources.
    pub(crate) deferred: Mutex<Vec<String>>,
}

impl Search {
    /// Whether the sink has no use for the source, which then counts as done.
    fn pass_over(&self, source: &SourceInfo) -> bool {
        match self.held.as_ref().map_or(Verdict::Read, |known| known.verdict(source)) {
            Verdict::Read => return false,
            Verdict::Unchanged if source.is_distrusted => return false,
            Verdict::Unchanged => drop(self.left_out.unchanged.fetch_add(1, Relaxed)),
            Verdict::Deferred => {
                self.left_out.deferred.lock().unwrap_or_else(PoisonError::into_inner).push(source.location())
            }
        }
        if source.member.is_none() {
            self.environment.bytes_done.fetch_add(source.bytes.unwrap_or(0), Relaxed);
        }
        true
    }

    fn has_row(&self, source: &SourceInfo) -> bool {
        self.held.as_ref().is_some_and(|known| known.has_row(source))
    }
}
