//! From inputs to sources: listings, grouping, the walk, archives, detection, selection and shards.

mod archive;
mod content;
mod detect;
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

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use archive::Archive;
pub(crate) use content::Hashing;
pub use input::{Input, refuse_url};
pub(crate) use inputs::Inputs;
pub(crate) use met::Met;
pub(crate) use open::{Candidate, Opened, Ready};
pub(crate) use params::Params;
pub use shard::Shard;
pub(crate) use walk::Walk;

use crate::criteria::Criteria;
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
    pub(crate) criteria: Criteria,
    /// Whether sources get their content's hash.
    pub(crate) hashes: bool,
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
    pub(crate) copies: AtomicU64,
    pub(crate) kept_out: AtomicU64,
    pub(crate) reached_again: AtomicU64,
    /// Whether the criteria have left out any.
    pub(crate) has_mismatch: AtomicBool,
    /// The locations of sources.
    pub(crate) deferred: Mutex<Vec<String>>,
}

impl Search {
    /// Whether the sink has no use for a source that has not been opened, which then counts as done.
    fn pass_over(&self, source: &SourceInfo) -> bool {
        let verdict = self.held.as_ref().map_or(Verdict::Read, |known| known.verdict(source));
        if verdict == Verdict::Unchanged && source.is_distrusted || !self.leaves_out(source, verdict) {
            return false;
        }
        if source.member.is_none() {
            self.environment.bytes_done.fetch_add(source.bytes.unwrap_or(0), Relaxed);
        }
        true
    }

    /// Whether the sink wants the rows of a source that has been opened, which then has its id in that sink.
    pub(crate) fn is_to_be_parsed(&self, source: &mut SourceInfo) -> bool {
        let Some(known) = &self.held else { return true };
        source.id = known.id_for(source);
        !self.leaves_out(source, known.verdict_on_content(source))
    }

    /// Counts the source unless it is to be read.
    fn leaves_out(&self, source: &SourceInfo, verdict: Verdict) -> bool {
        let LeftOut { unchanged, copies, kept_out, deferred, .. } = &self.left_out;
        match verdict {
            Verdict::Read => return false,
            Verdict::Unchanged => drop(unchanged.fetch_add(1, Relaxed)),
            Verdict::Copy => drop((unchanged.fetch_add(1, Relaxed), copies.fetch_add(1, Relaxed))),
            Verdict::Removed => drop(kept_out.fetch_add(1, Relaxed)),
            Verdict::Deferred => {
                deferred.lock().unwrap_or_else(PoisonError::into_inner).push(source.location())
            }
        }
        true
    }

    fn has_row(&self, source: &SourceInfo) -> bool {
        self.held.as_ref().is_some_and(|known| known.has_row(source))
    }
}
