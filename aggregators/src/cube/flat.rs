//! The flat profile.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Result, Selection, SourceInfo, Table, TableBuilder, result_table};

use super::calltree::{CallTree, Metric};

result_table! {
    /// One row per called region and metric: time, visits, and then any others. Do not sum across metrics.
    pub static FLAT in flat_rows = "cube_flat" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// The region's place by exclusive time, from 0.
        place: Int64;
        /// Its name.
        region: Label;
        /// The metric's unique name.
        metric: Label;
        /// Whether the metric counts.
        is_integer: Boolean;
        /// With what it calls, and with recursion counted once.
        inclusive: Float64;
        /// Without what it calls.
        exclusive: Float64, summable;
    }
}

/// The regions with the most exclusive time, over all their call paths and locations.
#[derive(Clone, Debug)]
pub struct Flat {
    metrics: Vec<String>,
    limit: usize,
}

impl Flat {
    /// The first `limit` regions of each profile, with these metrics besides time and visits.
    pub fn new(metrics: Vec<String>, limit: Option<usize>) -> Self {
        Self { metrics, limit: limit.unwrap_or(usize::MAX) }
    }

    fn choose(&self, tree: &CallTree) -> Result<Vec<Metric>> {
        // Older tools name them `Time` and `Visits`, with or without a prefix.
        let usual = |name, suffix| {
            tree.metric(name).or_else(|error| {
                tree.metrics.iter().find(|metric| metric.name.ends_with(suffix)).ok_or(error)
            })
        };
        let metrics = [usual("time", "Time"), usual("visits", "Visits")]
            .into_iter()
            .chain(self.metrics.iter().map(|name| tree.metric(name)));
        metrics.map(|metric| metric.and_then(|metric| metric.rule().map(|_| metric.clone()))).collect()
    }
}

#[derive(Debug, Default)]
pub struct Profile {
    tree: CallTree,
    metrics: Vec<Metric>,
    /// By region id and metric: the inclusive and exclusive value, once there is one.
    regions: BTreeMap<i32, Vec<[Option<f64>; 2]>>,
}

impl Aggregator for Flat {
    type Part = Profile;
    type Total = Option<TableBuilder>;

    fn needs(&self) -> Result<Vec<Selection>> {
        CallTree::needs()
    }

    fn fold(
        &self,
        Profile { tree, metrics, regions }: &mut Profile,
        table: &Table,
        rows: &RecordBatch,
    ) -> Result<()> {
        if tree.define(table, rows)? {
            return Ok(());
        }
        if metrics.is_empty() {
            *metrics = self.choose(tree)?;
        }
        let rules = metrics.iter().map(Metric::rule).collect::<Result<Vec<_>>>()?;
        tree.cells(rows, metrics, |metric, cnode, _, [inclusive, exclusive]| {
            let cnode = &tree.cnodes[cnode];
            let held =
                &mut regions.entry(cnode.region).or_insert_with(|| vec![[None; 2]; rules.len()])[metric];
            for (held, value) in held
                .iter_mut()
                .zip([if cnode.is_recursive { 0.0 } else { inclusive }, exclusive])
                .filter(|(_, value)| *value != 0.0)
            {
                *held = Some(rules[metric].combine(held.iter().copied().chain([value])));
            }
        })
    }

    fn merge(
        &self,
        total: &mut Self::Total,
        source: &SourceInfo,
        Profile { tree, metrics, regions }: Profile,
    ) -> Result<()> {
        let exclusive = |values: &[[Option<f64>; 2]], metric: usize| values[metric][1].unwrap_or(0.0);
        let mut regions: Vec<_> = regions
            .into_iter()
            .filter(|(_, values)| exclusive(values, 0) != 0.0 || exclusive(values, 1) != 0.0)
            .collect();
        regions.sort_by(|(_, a), (_, b)| exclusive(b, 0).total_cmp(&exclusive(a, 0)));
        let result = total.get_or_insert_with(flat_rows::builder);
        for ((region, values), place) in regions.into_iter().take(self.limit).zip(0i64..) {
            for (metric, [inclusive, exclusive]) in metrics.iter().zip(values) {
                let row = flat_rows::Values {
                    source_id: source.id,
                    place,
                    region: tree.regions.get(&region).map_or("", |[name, _]| name),
                    metric: metric.name.as_str(),
                    is_integer: metric.is_integer,
                    inclusive: inclusive.unwrap_or(0.0),
                    exclusive: exclusive.unwrap_or(0.0),
                };
                flat_rows::row(result, row);
            }
        }
        Ok(())
    }

    fn finish(&self, total: Self::Total) -> Result<RecordBatch> {
        total.unwrap_or_else(flat_rows::builder).finish()
    }
}
