//! Accesses by process, array and operation.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use foldhash::HashMap;
use tracemill_core::{
    Aggregator, Columns, Quantity, Result, Selection, SourceInfo, Table, result_table, select,
};
use tracemill_parsers::ga::{EVENTS, op_name};

use crate::groups::{self, MOST_GROUPS};
use tracemill_parsers::ga::tables::events;

result_table! {
    /// One row per run, process, array and operation. Time summed over processes is not wall time.
    static RESULT in result = "ga_stats" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// As in `ga_events`.
        process: Int32;
        /// As in `ga_events`.
        handle: Int32;
        /// As in `ga_events`.
        op: Int32;
        /// As in `ga_events`.
        op_name: Label, nullable;
        /// Accesses.
        events: Int64, summable, shown_as(Quantity::Count);
        /// Their time.
        total_us: Int64, summable, shown_as(Quantity::Microseconds);
        /// The shortest.
        min_us: Int64, shown_as(Quantity::Microseconds);
        /// The longest.
        max_us: Int64, shown_as(Quantity::Microseconds);
    }
}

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
        Ok(vec![select!(EVENTS, events::{process, handle, op, duration_us})?])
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
        let mut rows = result::builder();
        for (source_id, (process, handle, op), [events, total_us, min_us, max_us]) in total {
            let op_name = op_name(op);
            result::row(
                &mut rows,
                result::Values { source_id, process, handle, op, op_name, events, total_us, min_us, max_us },
            );
        }
        rows.finish()
    }
}
