//! Work that is not spread evenly.

use super::case::{Case, Region, RunRule};
use crate::diagnose::rule::{Raised, thresholds};
use crate::model::{Class, Thread};
use crate::show::words::{counted, seconds};

const USEFUL: &[Class] = &[Class::Computation, Class::Io];

/// The workers of each rank.
fn teams<'a>(case: &Case<'a>) -> impl Iterator<Item = Vec<&'a Thread>> {
    let of_ranks = case.profile.each_thread.chunk_by(|a, b| a.who.rank == b.who.rank);
    of_ranks.map(|threads| threads.iter().filter(|thread| thread.duty.works()).collect())
}

fn serial_time(team: &[&Thread]) -> f64 {
    team.iter().map(|thread| thread.serial).sum()
}

thresholds! {
    /// The main threads work alone between the parallel regions.
    ///
    /// The bound is what the rank with the most such work would save if all its threads shared it.
    SerialCode = "serial-code" {}
}

impl RunRule for SerialCode {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let saving = |team: &Vec<&Thread>| serial_time(team) * (1.0 - 1.0 / team.len() as f64);
        let team =
            teams(case).filter(|team| team.len() > 1).max_by(|a, b| saving(a).total_cmp(&saving(b)))?;
        let rank = team[0].who.rank.unwrap_or_default();
        Some(Raised {
            bound: saving(&team),
            evidence: format!(
                "The main thread of rank {rank} works alone for {}, while {} nothing to do.",
                seconds(serial_time(&team)),
                match team.len() {
                    2 => "its other thread has".to_owned(),
                    count => format!("its {} other threads have", count - 1),
                }
            ),
            remedy: "Run these regions in parallel too where they allow it, or use more ranks with fewer threads each.",
            ..case.naming(case.regions(USEFUL).filter(|region| region.own.is_serial), |region| region.own.max)
        })
    }
}

thresholds! {
    /// Some workers have more to compute than others.
    ///
    /// The bound is what the busiest has beyond the mean. Serial code has its own finding, and so counts here as if each
    /// rank's threads shared it.
    LoadImbalance = "load-imbalance" {}
}

impl RunRule for LoadImbalance {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let loads = teams(case).flat_map(|team| {
            let share = serial_time(&team) / team.len() as f64;
            team.into_iter().map(move |thread| (thread, thread.useful() - thread.serial + share))
        });
        let (busiest, most) = loads.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let (mean, workers) = (case.breakdown.mean_useful, case.breakdown.workers);
        let threads_per_rank = workers as f64 / case.breakdown.ranks as f64;
        let excess = |region: &Region| {
            (region.own.max - case.mean(region)) / if region.own.is_serial { threads_per_rank } else { 1.0 }
        };
        Some(Raised {
            bound: most - mean,
            evidence: format!(
                "The busiest, {}, has {} more work than the mean of {}, which is {}. The others wait for it.",
                case.profile.describe(busiest.who),
                seconds(most - mean),
                counted(workers, "worker"),
                seconds(mean),
            ),
            remedy: "Divide the work of these regions more evenly: between ranks by the decomposition, and between threads by the schedule.",
            ..case.naming(case.regions(USEFUL), excess)
        })
    }
}
