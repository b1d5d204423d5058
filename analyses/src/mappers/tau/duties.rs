//! Tells which of a TAU run's threads work, and where they ran.

use super::Tau;
use crate::draft::Draft;
use crate::draft::tally::{EXCLUSIVE, Tally};
use crate::model::Duty;

/// In a run that APEX has measured, the first thread waits in this while a pool runs the tasks.
const APEX_MAIN: &str = "APEX MAIN THREAD";
const APEX_OWN: [&str; 2] = ["ProcData::", "profiler_listener::"];
/// The pool's threads spend at least this part of the run in tasks, and those for timers and I/O next to none.
const LEAST_BUSY: f64 = 0.01;

impl Tau {
    /// The values of each flat timer in some metric.
    fn flat_timers(&self) -> impl Iterator<Item = (u32, &Tally)> {
        let measured = self
            .values
            .iter()
            .find(|(metric, _)| Some(**metric) != self.visits)
            .or(self.values.first_key_value());
        let tallies = measured.into_iter().flat_map(|(_, tallies)| &tallies.by_key);
        tallies.filter_map(|(&chain, tally)| Some((self.chains[chain].flat_timer()?, tally)))
    }

    fn find_apex_pool(&self, draft: &mut Draft) {
        let name = |timer| draft.profile.name(timer);
        let Some((_, main)) = self.flat_timers().find(|&(timer, _)| name(timer) == APEX_MAIN) else { return };
        let least = LEAST_BUSY * main.0.iter().map(|values| values[EXCLUSIVE]).fold(0.0, f64::max);
        let mut in_tasks = Tally::default();
        for (timer, tally) in self.flat_timers() {
            if !draft.profile.traits_of(timer).is_idle
                && !APEX_OWN.iter().any(|own| name(timer).starts_with(own))
            {
                in_tasks.add_all(tally, |values| values);
            }
        }
        in_tasks
            .0
            .iter_mut()
            .filter(|values| values[EXCLUSIVE] < least)
            .for_each(|values| *values = [0.0; 2]);
        if draft.threads.is_on_a_helper(&in_tasks) {
            draft.threads.promote(&in_tasks, Duty::Worker);
            draft
                .threads
                .duties
                .iter_mut()
                .filter(|duty| **duty == Duty::Main)
                .for_each(|duty| *duty = Duty::Launcher);
        }
    }

    pub(super) fn assign_duties(&self, draft: &mut Draft) {
        for (timer, tally) in self.flat_timers() {
            let traits = draft.profile.traits_of(timer);
            if traits.is_kernel {
                draft.threads.promote(tally, Duty::Gpu);
            } else if traits.is_openmp {
                draft.threads.promote(tally, Duty::Worker);
            }
        }
        self.find_apex_pool(draft);
        for thread in 0..draft.threads.who.len() {
            // A merged file leaves out what a rank has in common with rank 0.
            let rank = draft.threads.who[thread].rank;
            if let Some(host) = rank.and_then(|rank| self.hosts.get(&rank)).or(self.hosts.get(&0)) {
                draft.set_host(thread, host);
            }
        }
    }
}
