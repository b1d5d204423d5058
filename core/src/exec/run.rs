//! What a scan offers its sink.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::Settings;
use super::queue::Workers;
use super::{Job, Queue};
use crate::discover::{Params, Shard};
use crate::format::Format;
use crate::io::{Budget, Environment, LATER_CONTAINERS, Lease};
use crate::schema::Limits;

/// What a scan offers its sink. The default has no formats and runs jobs on the caller's thread.
#[derive(Clone)]
pub struct Run {
    formats: Vec<Arc<dyn Format>>,
    pub(crate) workers: Workers,
    budget: Budget,
    params: Params,
    shard: Option<Shard>,
    scope: String,
    is_filtered: bool,
    whole_budget: Option<usize>,
    limits: Limits,
    temp_dir: PathBuf,
    stop: Arc<AtomicBool>,
    pub(crate) root: Option<PathBuf>,
    pub(crate) listing: Arc<AtomicU64>,
}

fn readable_kinds(formats: &[Arc<dyn Format>]) -> impl Iterator<Item = &str> {
    formats.iter().map(|format| format.name()).chain(LATER_CONTAINERS)
}

impl Run {
    pub(crate) fn new(formats: Vec<Arc<dyn Format>>, settings: &Settings, workers: Workers) -> Self {
        let names: Vec<_> = readable_kinds(&formats).collect();
        let scope = format!("{names:?} in {}", settings.criteria.describe());
        let (params, shard) = (settings.params.clone(), settings.shard);
        Self {
            formats,
            workers,
            budget: settings.budget_share(),
            params,
            shard,
            scope,
            is_filtered: !settings.criteria.is_empty() || settings.only_format.is_some(),
            whole_budget: settings.memory,
            limits: settings.environment.limits,
            temp_dir: settings.environment.temp_dir.clone(),
            stop: settings.stop.clone(),
            root: None,
            listing: Arc::default(),
        }
    }

    pub(crate) fn settings_for_another_scan(&self) -> Settings {
        let environment =
            Environment { limits: self.limits, temp_dir: self.temp_dir.clone(), ..Environment::default() };
        Settings {
            threads: self.threads(),
            memory: self.whole_budget,
            environment,
            stop: self.stop.clone(),
            ..Settings::default()
        }
    }

    /// The formats, for a job to keep.
    #[doc(hidden)]
    pub fn shared_formats(&self) -> &[Arc<dyn Format>] {
        &self.formats
    }

    /// The patterns that give the sources their parameters.
    pub fn param_patterns(&self) -> impl Iterator<Item = &str> {
        self.params.patterns()
    }

    /// The names of the groups in those patterns.
    pub fn param_names(&self) -> impl Iterator<Item = &str> {
        self.params.names()
    }

    /// The scan's share of its inputs, if it has only a share.
    pub fn shard(&self) -> Option<Shard> {
        self.shard
    }

    /// The formats and criteria in words. Scans of equal scope take the same members from an archive.
    pub fn scope(&self) -> &str {
        &self.scope
    }

    /// Whether criteria or a choice of format leave out some of the inputs.
    pub fn is_filtered(&self) -> bool {
        self.is_filtered
    }

    /// The formats that the scan reads.
    pub fn formats(&self) -> impl Iterator<Item = &dyn Format> {
        self.formats.iter().map(|format| &**format)
    }

    /// The names of the formats and containers that decide whether a file is skipped.
    pub fn readable_kinds(&self) -> impl Iterator<Item = &str> {
        readable_kinds(&self.formats)
    }

    /// The deepest path that has all the named inputs at or below it.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// For a shard that has ended: a hash of the paths that it found, those of the other shards included.
    pub fn listing(&self) -> u64 {
        self.listing.load(Ordering::Relaxed)
    }

    /// The sink's share of the memory budget, in bytes.
    pub fn memory(&self) -> usize {
        self.budget.limit()
    }

    /// The threads that its queues run on.
    pub fn threads(&self) -> usize {
        self.workers.threads()
    }

    /// Counts what waits for a job, or for the sink, against the sink's share of the budget.
    pub fn lease(&self, bytes: usize) -> Lease {
        self.budget.lease(bytes)
    }

    /// Whether running jobs and leases have used up that share.
    pub fn is_short_of_memory(&self) -> bool {
        !self.budget.has_room_for(0)
    }

    /// A queue on the scan's threads, under the sink's share of the budget.
    pub fn queue<J: Job>(&self) -> Queue<J> {
        Queue::new(self.workers.clone(), self.budget.clone())
    }
}

impl Default for Run {
    fn default() -> Self {
        let settings = Settings { threads: 1, ..Settings::default() };
        Self::new(Vec::new(), &settings, Workers::default())
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run").field("memory", &self.memory()).finish_non_exhaustive()
    }
}
