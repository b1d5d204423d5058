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
    }
}

/// The `limit` heaviest regions of each profile, in the metric that it was read for.
pub fn top(profiles: &[Profile], side: Side, limit: usize) -> Result<RecordBatch> {
    let mut rows = top_rows::builder();
    for (profile, metric) in profiles.iter().filter_map(|profile| Some((profile, profile.chosen()?))) {
        let location = profile.source.location();
        for (region, figures) in metric.hot_spots(side).into_iter().take(limit) {
            let sorted = if side == Side::Exclusive { figures.own() } else { &figures.inclusive };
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
                region: profile.name(region),
                source: location.as_str(),
                too_low: profile.too_low.as_deref(),
            };
            top_rows::row(&mut rows, row);
        }
    }
    rows.finish()
}
