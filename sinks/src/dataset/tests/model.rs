//! What a dataset should hold, by the rules that the manual gives.

use std::collections::{BTreeMap, BTreeSet};

use super::logs::{Extent, Output};

#[derive(Debug, Default)]
pub(super) struct Model {
    /// The most that has been seen of each job.
    pub(super) held: BTreeMap<u64, Extent>,
    pub(super) removed: BTreeSet<u64>,
    /// The job that each path was last found to have.
    pub(super) job_at: BTreeMap<String, u64>,
    /// The empty files that have never had a job.
    pub(super) failed: usize,
}

impl Model {
    pub(super) fn convert(&mut self, outputs: &[(String, Output)]) {
        let mut displaced = Vec::new();
        for (path, Output { job, extent }) in
            outputs.iter().filter(|(_, output)| output.extent != Extent::Empty)
        {
            displaced.extend(self.job_at.insert(path.clone(), *job));
            if !self.removed.contains(job) {
                let held = self.held.entry(*job).or_insert(*extent);
                *held = (*held).max(*extent);
            }
        }
        let still_met: BTreeSet<_> = outputs.iter().filter_map(|(path, _)| self.job_at.get(path)).collect();
        self.held.retain(|job, _| !displaced.contains(job) || still_met.contains(job));
        let has_rows = |path| self.job_at.get(path).is_some_and(|job| self.held.contains_key(job));
        self.failed =
            outputs.iter().filter(|(path, output)| output.extent == Extent::Empty && !has_rows(path)).count();
    }

    pub(super) fn remove(&mut self, job: u64) {
        self.held.remove(&job);
        self.removed.insert(job);
    }

    pub(super) fn readmit(&mut self, outputs: &[(String, Output)]) {
        let is_offered =
            |job| outputs.iter().any(|(_, output)| output.job == job && output.extent == Extent::Whole);
        self.removed.retain(|&job| !is_offered(job));
    }
}
