//! Profiles as a table.

use arrow_array::RecordBatch;
use tracemill_core::{Error, Result, TableBuilder, result_table};

use super::model::stats::interval_factor;
use super::{Figures, Profile, Stats};

result_table! {
    /// One row per source, metric and call path, in pre-order; an absent row means 0. The exclusive values of
    /// one metric add up to the run. Do not sum inclusive values over paths, nor anything across metrics.
    pub static PROFILE in profile_rows = "profile" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// The source's format.
        format: Label;
        /// The regions from the root, joined by `/`, with `\` before a `/` or `\` in a name. Cut at the front
        /// beyond 4 KiB.
        path: Text;
        /// The last of them.
        region: Label;
        /// Its ancestors: 0 for a root.
        depth: Int32;
        /// An ancestor has the same region.
        is_recursive: Boolean;
        /// `time`, `visits`, or the source's own name for it.
        metric: Label;
        /// The metric whose values include this one's.
        parent_metric: Label, nullable;
        /// `s`, `count`, `bytes`, or the source's own.
        unit: Label;
        /// The ranks that the statistics are over.
        ranks: Int64, nullable;
        /// Calls on all ranks. Every metric repeats them.
        calls: Float64, nullable, summable;
        /// Calls per rank.
        calls_mean: Float64, nullable, summable;
        /// The value with what the path calls, over every thread and GPU stream.
        inclusive_sum: Float64, nullable, summable;
        /// Per rank, where one that never got here counts as 0.
        inclusive_mean: Float64, nullable, summable;
        /// The least of any rank.
        inclusive_min: Float64, nullable;
        /// The most of any rank.
        inclusive_max: Float64, nullable;
        /// The sample standard deviation over the ranks.
        inclusive_stddev: Float64, nullable;
        /// Half the width of the mean's 90% confidence interval.
        inclusive_ci90: Float64, nullable;
        /// The maximum over the mean: 1 if the ranks are even.
        inclusive_imbalance: Float64, nullable;
        /// The most of any one thread.
        inclusive_max_thread: Float64, nullable;
        /// The value without what the path calls, over every thread and GPU stream.
        exclusive_sum: Float64, nullable, summable;
        /// Per rank, where one that never got here counts as 0.
        exclusive_mean: Float64, nullable, summable;
        /// The least of any rank.
        exclusive_min: Float64, nullable;
        /// The most of any rank.
        exclusive_max: Float64, nullable;
        /// The sample standard deviation over the ranks.
        exclusive_stddev: Float64, nullable;
        /// Half the width of the mean's 90% confidence interval.
        exclusive_ci90: Float64, nullable;
        /// The maximum over the mean: 1 if the ranks are even.
        exclusive_imbalance: Float64, nullable;
        /// The most of any one thread.
        exclusive_max_thread: Float64, nullable;
        /// Why the source's values are too low, such as records that Darshan left out.
        too_low: Label, nullable;
        /// The threads that were meant to compute: each rank's first, and those of OpenMP.
        workers: Int64, nullable;
        /// The value with what the path calls, of the worker that has the most. For a time, the elapsed time.
        inclusive_slowest: Float64, nullable;
        /// That worker's rank.
        inclusive_slowest_rank: Int32, nullable;
        /// Its number in the rank.
        inclusive_slowest_thread: Int32, nullable;
        /// Its node.
        inclusive_slowest_node: Label, nullable;
        /// The mean over the workers.
        inclusive_worker_mean: Float64, nullable, summable;
        /// The rank that has `inclusive_max`.
        inclusive_max_rank: Int32, nullable;
        /// On a rank's GPU streams while they were busy, as a mean over the ranks.
        inclusive_gpu: Float64, summable;
        /// The value without what the path calls, of the worker that has the most. For a time, the elapsed time.
        exclusive_slowest: Float64, nullable;
        /// That worker's rank.
        exclusive_slowest_rank: Int32, nullable;
        /// Its number in the rank.
        exclusive_slowest_thread: Int32, nullable;
        /// Its node.
        exclusive_slowest_node: Label, nullable;
        /// The mean over the workers.
        exclusive_worker_mean: Float64, nullable, summable;
        /// The rank that has `exclusive_max`.
        exclusive_max_rank: Int32, nullable;
        /// On a rank's GPU streams while they were busy, as a mean over the ranks.
        exclusive_gpu: Float64, summable;
    }
}

/// The rows of [`PROFILE`]: of every metric, or of only the one that each profile was read for.
pub fn table(profiles: &[Profile], every_metric: bool) -> Result<RecordBatch> {
    let mut rows = profile_rows::builder();
    append(profiles, every_metric, &mut rows, |rows| {
        if rows.bytes() < i32::MAX as usize / 2 {
            return Ok(());
        }
        Err(Error::Invalid(
            "the profiles are too large for one batch; choose one metric or fewer inputs".into(),
        ))
    })?;
    rows.finish()
}

/// Gives `take` the rows of [`table`] in batches of a few MiB. Those of deep trees can be too large for one.
pub fn table_in_batches(
    profiles: &[Profile],
    every_metric: bool,
    mut take: impl FnMut(RecordBatch) -> Result<()>,
) -> Result<()> {
    const BATCH_BYTES: usize = 4 << 20;
    let mut rows = profile_rows::builder();
    append(profiles, every_metric, &mut rows, |rows| {
        if rows.bytes() < BATCH_BYTES {
            return Ok(());
        }
        take(std::mem::replace(rows, profile_rows::builder()).finish()?)
    })?;
    take(rows.finish()?)
}

fn append(
    profiles: &[Profile],
    every_metric: bool,
    rows: &mut TableBuilder,
    mut after_row: impl FnMut(&mut TableBuilder) -> Result<()>,
) -> Result<()> {
    for profile in profiles {
        let (factor, visits) = (profile.ranks.and_then(interval_factor), profile.visits());
        let count = if every_metric { profile.metrics.len() } else { profile.chosen().iter().count() };
        for metric in &profile.metrics[..count] {
            for (node, figures) in
                profile.pre_order().filter_map(|node| Some((node, metric.paths.get(&node)?)))
            {
                let calls = visits.map(|visits| match visits.paths.get(&node) {
                    Some(calls) => [calls.exclusive.sum, calls.exclusive.mean],
                    None => [Some(0.0); 2],
                });
                let ([calls, calls_mean], Figures { inclusive, exclusive }) =
                    (calls.unwrap_or_default(), figures);
                let ci90 = |stats: &Stats| stats.stddev.zip(factor).map(|(stddev, factor)| stddev * factor);
                let row = profile_rows::Values {
                    source_id: profile.source.id,
                    format: profile.source.format.as_deref().unwrap_or_default(),
                    path: &*profile.path(node),
                    region: profile.region(node),
                    depth: profile.nodes[node].depth as i32,
                    is_recursive: profile.nodes[node].is_recursive,
                    metric: metric.name.as_str(),
                    parent_metric: metric.parent.as_deref(),
                    unit: metric.unit.as_str(),
                    ranks: profile.ranks.map(u64::cast_signed),
                    calls,
                    calls_mean,
                    inclusive_sum: inclusive.sum,
                    inclusive_mean: inclusive.mean,
                    inclusive_min: inclusive.min,
                    inclusive_max: inclusive.max,
                    inclusive_stddev: inclusive.stddev,
                    inclusive_ci90: ci90(inclusive),
                    inclusive_imbalance: inclusive.imbalance(),
                    inclusive_max_thread: inclusive.max_thread,
                    exclusive_sum: exclusive.sum,
                    exclusive_mean: exclusive.mean,
                    exclusive_min: exclusive.min,
                    exclusive_max: exclusive.max,
                    exclusive_stddev: exclusive.stddev,
                    exclusive_ci90: ci90(exclusive),
                    exclusive_imbalance: exclusive.imbalance(),
                    exclusive_max_thread: exclusive.max_thread,
                    too_low: profile.too_low.as_deref(),
                    workers: profile.workers.map(u64::cast_signed),
                    inclusive_slowest: inclusive.slowest(),
                    inclusive_slowest_rank: inclusive.who_is_slowest().and_then(|who| who.rank),
                    inclusive_slowest_thread: inclusive.who_is_slowest().map(|who| who.thread),
                    inclusive_slowest_node: inclusive.who_is_slowest().and_then(|who| profile.host(who)),
                    inclusive_worker_mean: inclusive.workers.map(|workers| workers.mean),
                    inclusive_max_rank: inclusive.max_at.and_then(|who| who.rank),
                    inclusive_gpu: inclusive.gpu,
                    exclusive_slowest: exclusive.slowest(),
                    exclusive_slowest_rank: exclusive.who_is_slowest().and_then(|who| who.rank),
                    exclusive_slowest_thread: exclusive.who_is_slowest().map(|who| who.thread),
                    exclusive_slowest_node: exclusive.who_is_slowest().and_then(|who| profile.host(who)),
                    exclusive_worker_mean: exclusive.workers.map(|workers| workers.mean),
                    exclusive_max_rank: exclusive.max_at.and_then(|who| who.rank),
                    exclusive_gpu: exclusive.gpu,
                };
                profile_rows::row(rows, row);
                after_row(rows)?;
            }
        }
    }
    Ok(())
}
