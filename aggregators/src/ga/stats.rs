//! Accesses by process, array and operation.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use arrow_array::RecordBatch;
use foldhash::HashMap;
use tracemill_core::{Aggregator, Column, Columns, Kind, Result, Selection, SourceInfo, Table, TableBuilder};
use tracemill_parsers::ga::{EVENTS, op_name};

use crate::groups::{self, MOST_GROUPS};
use tracemill_parsers::ga::tables::events;

static RESULT: LazyLock<Table> = LazyLock::new(|| {
    let key = ["process", "handle", "op"].map(|name| Column::new(name, Kind::Int32, "As in `ga_events`."));
    let figures = [
        Column::new("op_name", Kind::Label, "As in `ga_events`.").nullable(),
        Column::new("events", Kind::Int64, "Accesses.").summable(),
        Column::new("total_us", Kind::Int64, "Their time.").summable(),
        Column::new("min_us", Kind::Int64, "The shortest."),
        Column::new("max_us", Kind::Int64, "The longest."),
    ];
    Table::new(
        "ga_stats",
        "One row per run, process, array and operation. Time summed over processes is not wall time.",
        key.into_iter().chain(figures),
    )
});

/// The count and time of accesses by process, array and operation, each process's first included.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Stats;

/// Count, total, shortest and longest, by process, handle and op.
type Figures = HashMap<Key, [i64; 4]>;
/// A tuple is hashed in registers, where an array goes through memory.
type Key = (i32, i32, i32);

impl Aggregator for Stats {
    type Part = Figures;
    type Total = Vec<(i64, Key, [i64; 4])>;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok(vec![EVENTS.select(["process", "handle", "op", "duration_us"])?])
    }

    fn fold(&self, part: &mut Figures, _: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let keys = columns
            .get(events::process)?
            .values()
            .iter()
            .zip(columns.get(events::handle)?.values())
            .zip(columns.get(events::op)?.values());
        for (((&process, &handle), &op), &duration) in keys.zip(columns.get(events::duration_us)?.values()) {
            let [count, total, min, max] =
                part.entry((process, handle, op)).or_insert([0, 0, duration, duration]);
            *count += 1;
            *total = total.saturating_add(duration);
            *min = duration.min(*min);
            *max = duration.max(*max);
        }
        groups::check(part.len(), MOST_GROUPS)
    }

    fn merge(&self, total: &mut Self::Total, source: &SourceInfo, part: Figures) -> Result<()> {
        total.extend(BTreeMap::from_iter(part).into_iter().map(|(key, figures)| (source.id, key, figures)));
        groups::check(total.len(), MOST_GROUPS)
    }

    fn finish(&self, total: Self::Total) -> Result<RecordBatch> {
        let mut result = TableBuilder::new(&RESULT);
        for (source_id, (process, handle, op), [count, total, min, max]) in total {
            result
                .row()
                .put(source_id)
                .put(process)
                .put(handle)
                .put(op)
                .put(op_name(op))
                .put(count)
                .put(total)
                .put(min)
                .put(max);
        }
        result.finish()
    }
}
