//! In a run that APEX has measured, the first thread waits while a pool runs the tasks.

use crate::draft::Draft;
use crate::draft::tally::{EXCLUSIVE, Tally};

const WAITING: [&str; 2] = ["APEX MAIN THREAD", "APEX MAIN"];
const OWN_WORK: [&str; 2] = ["ProcData::", "profiler_listener::"];
/// The pool's threads spend at least this part of the run in tasks, and those for timers and I/O next to none.
const LEAST_BUSY: f64 = 0.01;

/// Makes workers of the pool's threads, if these regions and their values are of such a run.
pub(super) fn find_pool(draft: &mut Draft, regions: &[(u32, &Tally)]) {
    let name = |region| draft.profile.name(region);
    let Some((_, main)) = regions.iter().find(|&&(region, _)| WAITING.contains(&name(region))) else {
        return;
    };
    let least = LEAST_BUSY * main.0.iter().map(|values| values[EXCLUSIVE]).fold(0.0, f64::max);
    let mut in_tasks = Tally::default();
    for &(region, tally) in regions {
        if !draft.profile.traits_of(region).is_idle
            && !OWN_WORK.iter().any(|own| name(region).starts_with(own))
        {
            in_tasks.add_all(tally, |values| values);
        }
    }
    in_tasks.0.iter_mut().filter(|values| values[EXCLUSIVE] < least).for_each(|values| *values = [0.0; 2]);
    draft.threads.hand_over_to(&in_tasks);
}
