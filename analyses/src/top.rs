//! The hot spots.

use std::sync::LazyLock;

use arrow_array::RecordBatch;
use tracemill_core::Kind::{Float64, Label, Text};
use tracemill_core::{Column, Result, Table, TableBuilder};

use super::table::too_low_column;
use super::{Profile, Side};

static TOP: LazyLock<Table> = LazyLock::new(|| {
    let number = |name, description| Column::new(name, Float64, description).nullable();
    Table::summary(
        "top",
        "One row per source and region, over all its call paths. Do not sum inclusive values.",
        [
            number("percent", "The share of the run, of the side that the rows are sorted by."),
            number("exclusive", "Without what it calls, over all threads."),
            number("inclusive", "With what it calls, and with recursion counted once."),
            number("calls", "Calls on all ranks."),
            number("mean", "The sorted side per rank."),
            number("max", "The most of any rank."),
            number("imbalance", "The maximum over the mean."),
            Column::new("unit", Label, "Of the values."),
            Column::new("region", Label, "Its name."),
            Column::new("source", Text, "The source's path and member."),
            too_low_column(),
        ],
    )
});

/// The `limit` heaviest regions of each profile, in the metric that it was read for.
pub fn top(profiles: &[Profile], side: Side, limit: usize) -> Result<RecordBatch> {
    let mut rows = TableBuilder::new(&TOP);
    for (profile, metric) in profiles.iter().filter_map(|profile| Some((profile, profile.chosen()?))) {
        let location = profile.source.location();
        for (region, figures) in metric.hot_spots(side).into_iter().take(limit) {
            let sorted = if side == Side::Exclusive { figures.own() } else { &figures.inclusive };
            let calls = profile.visits().and_then(|visits| visits.regions.get(&region)?.exclusive.sum);
            let mut row = rows.row();
            row.put(100.0 * metric.share(sorted))
                .put(figures.exclusive.sum)
                .put(figures.inclusive.sum)
                .put(calls);
            row.put(sorted.mean).put(sorted.max).put(sorted.imbalance());
            row.put(metric.unit.as_str()).put(profile.name(region)).put(location.as_str());
            row.put(profile.too_low.as_deref());
        }
    }
    rows.finish()
}
