//! Tells which of a TAU run's threads work, and where they ran.

use super::Tau;
use crate::draft::Draft;
use crate::draft::tally::Tally;
use crate::mappers::apex;
use crate::model::Duty;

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

    pub(super) fn assign_duties(&self, draft: &mut Draft) {
        for (timer, tally) in self.flat_timers() {
            let traits = draft.profile.traits_of(timer);
            if traits.is_kernel {
                draft.threads.promote(tally, Duty::Gpu);
            } else if traits.is_openmp {
                draft.threads.promote(tally, Duty::Worker);
            }
        }
        apex::find_pool(draft, &Vec::from_iter(self.flat_timers()));
        for thread in 0..draft.threads.who.len() {
            // A merged file leaves out what a rank has in common with rank 0.
            let rank = draft.threads.who[thread].rank;
            if let Some(host) = rank.and_then(|rank| self.hosts.get(&rank)).or(self.hosts.get(&0)) {
                draft.set_host(thread, host);
            }
        }
    }
}
