//! The hot spots.

use arrow_array::RecordBatch;
use tracemill_core::{Result, result_table};

use super::{Profile, Side};

result_table! {
    /// One row per source and region, over all its call paths. Do not sum inclusive values.
    static TOP in top_rows = "top" {
        /// The share of the run, of the side that the rows are sorted by.
        percent: Float64, nullable;
        /// Without what it calls, over all threads.
        exclusive: Float64, nullable;
        /// With what it calls, and with recursion counted once.
        inclusive: Float64, nullable;
        /// Calls on all ranks.
        calls: Float64, nullable;
        /// The sorted side per rank.
        mean: Float64, nullable;
        /// The most of any rank.
        max: Float64, nullable;
        /// The maximum over the mean.
        imbalance: Float64, nullable;
        /// Of the values.
        unit: Label;
        /// Its name.
        region: Label;
        /// The source's path and member.
        source: Text;
        /// Why the source's values are too low, such as records that Darshan left out.
        too_low: Label, nullable;
        /// The sorted side of the worker that has the most. For a time, it is the elapsed time, and gives the order.
        slowest: Float64, nullable;
        /// Its share of the slowest worker's total. These can add up to more than 100.
        slowest_percent: Float64, nullable;
        /// That worker's rank.
        slowest_rank: Int32, nullable;
        /// Its number in the rank.
        slowest_thread: Int32, nullable;
        /// Its node.
        slowest_node: Label, nullable;
        /// The mean over the workers.
        worker_mean: Float64, nullable;
        /// The slowest worker over the mean one.
        worker_imbalance: Float64, nullable;
        /// The rank that has `max`.
        max_rank: Int32, nullable;
        /// On a rank's GPU streams while they were busy, as a mean over the ranks.
        gpu: Float64;
        /// In a view by caller, the region that called it.
        caller: Label, nullable;
    }
}

/// The `limit` heaviest regions of each profile, in the metric that it was read for.
pub fn top(profiles: &[Profile], side: Side, limit: usize) -> Result<RecordBatch> {
    let mut rows = top_rows::builder();
    for (profile, metric) in profiles.iter().filter_map(|profile| Some((profile, profile.chosen()?))) {
        let location = profile.source.location();
        for (region, figures) in metric.hot_spots(side).into_iter().take(limit) {
            let (sorted, (name, caller)) = (figures.sorted_by(side), profile.call(region));
            let who = sorted.who_is_slowest();
            let calls = profile.visits().and_then(|visits| visits.regions.get(&region)?.exclusive.sum);
            let row = top_rows::Values {
                percent: 100.0 * metric.share(sorted),
                exclusive: figures.exclusive.sum,
                inclusive: figures.inclusive.sum,
                calls,
                mean: sorted.mean,
                max: sorted.max,
                imbalance: sorted.imbalance(),
                unit: metric.unit.as_str(),
                region: name,
                source: location.as_str(),
                too_low: profile.too_low.as_deref(),
                slowest: sorted.slowest(),
                slowest_percent: sorted
                    .slowest()
                    .zip(metric.elapsed.filter(|&whole| whole > 0.0))
                    .map(|(part, whole)| 100.0 * part / whole),
                slowest_rank: who.and_then(|who| who.rank),
                slowest_thread: who.map(|who| who.thread),
                slowest_node: who.and_then(|who| profile.host(who)),
                worker_mean: sorted.workers.map(|workers| workers.mean),
                worker_imbalance: sorted.worker_imbalance(),
                max_rank: sorted.max_at.and_then(|who| who.rank),
                gpu: sorted.gpu,
                caller,
            };
            top_rows::row(&mut rows, row);
        }
    }
    rows.finish()
}
