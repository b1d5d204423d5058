//! Profiles as a table.

use std::sync::LazyLock;

use arrow_array::RecordBatch;
use tracemill_core::Kind::{Boolean, Float64, Int32, Int64, Label, Text};
use tracemill_core::{Column, Error, Result, Table, TableBuilder};

use super::Profile;
use super::stats::interval_factor;

pub(crate) fn too_low_column() -> Column {
    Column::new(
        "too_low",
        Label,
        "Why the source's values are too low, such as records that Darshan left out.",
    )
    .nullable()
}

/// `profile`
pub static PROFILE: LazyLock<Table> = LazyLock::new(|| {
    let number = |name: &str, description: &str| Column::new(name, Float64, description).nullable();
    let head = [
        Column::new("format", Label, "The source's format."),
        Column::new(
            "path",
            Text,
            "The regions from the root, joined by `/`, with `\\` before a `/` or `\\` in a name. Cut at the front beyond 4 KiB.",
        ),
        Column::new("region", Label, "The last of them."),
        Column::new("depth", Int32, "Its ancestors: 0 for a root."),
        Column::new("is_recursive", Boolean, "An ancestor has the same region."),
        Column::new("metric", Label, "`time`, `visits`, or the source's own name for it."),
        Column::new("parent_metric", Label, "The metric whose values include this one's.").nullable(),
        Column::new("unit", Label, "`s`, `count`, `bytes`, or the source's own."),
        Column::new("ranks", Int64, "The ranks that the statistics are over.").nullable(),
        number("calls", "Calls on all ranks. Every metric repeats them.").summable(),
        number("calls_mean", "Calls per rank.").summable(),
    ];
    let of_side = |(side, what): (&'static str, &'static str)| {
        let statistic = |name: &str, description: &str| number(&format!("{side}_{name}"), description);
        [
            statistic(
                "sum",
                &format!("The value {what} what the path calls, over every thread and GPU stream."),
            )
            .summable(),
            statistic("mean", "Per rank, where one that never got here counts as 0.").summable(),
            statistic("min", "The least of any rank."),
            statistic("max", "The most of any rank."),
            statistic("stddev", "The sample standard deviation over the ranks."),
            statistic("ci90", "Half the width of the mean's 90% confidence interval."),
            statistic("imbalance", "The maximum over the mean: 1 if the ranks are even."),
            statistic("max_thread", "The most of any one thread."),
        ]
    };
    Table::new(
        "profile",
        "One row per source, metric and call path, in pre-order; an absent row means 0. The exclusive values of one metric add \
         up to the run. Do not sum inclusive values over paths, nor anything across metrics.",
        head.into_iter()
            .chain([("inclusive", "with"), ("exclusive", "without")].into_iter().flat_map(of_side))
            .chain([too_low_column()]),
    )
});

/// The rows of [`PROFILE`]: of every metric, or of only the one that each profile was read for.
pub fn table(profiles: &[Profile], every_metric: bool) -> Result<RecordBatch> {
    let mut rows = TableBuilder::new(&PROFILE);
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
    let mut rows = TableBuilder::new(&PROFILE);
    append(profiles, every_metric, &mut rows, |rows| {
        if rows.bytes() < BATCH_BYTES {
            return Ok(());
        }
        take(std::mem::replace(rows, TableBuilder::new(&PROFILE)).finish()?)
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
                let mut row = rows.row();
                row.put(profile.source.id).put(profile.source.format.as_deref().unwrap_or_default());
                row.put(profile.path(node).as_str()).put(profile.region(node));
                row.put(profile.nodes[node].depth as i32).put(profile.nodes[node].is_recursive);
                row.put(metric.name.as_str()).put(metric.parent.as_deref()).put(metric.unit.as_str());
                row.put(profile.ranks.map(u64::cast_signed));
                calls.unwrap_or_default().into_iter().for_each(|calls| _ = row.put(calls));
                for stats in [figures.inclusive, figures.exclusive] {
                    row.put(stats.sum).put(stats.mean).put(stats.min).put(stats.max).put(stats.stddev);
                    row.put(stats.stddev.zip(factor).map(|(stddev, factor)| stddev * factor));
                    row.put(stats.imbalance()).put(stats.max_thread);
                }
                row.put(profile.too_low.as_deref());
                drop(row);
                after_row(rows)?;
            }
        }
    }
    Ok(())
}
