//! Bytes per module.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Column, Columns, Kind, Result, Selection, SourceInfo, Table, TableBuilder};
use tracemill_parsers::darshan::Module;

static RESULT: LazyLock<Table> = LazyLock::new(|| {
    let count = |name, description| Column::new(name, Kind::Int64, description);
    Table::summary(
        "darshan_totals",
        "One row per module. Layers repeat each other's I/O, so do not sum across rows.",
        [
            Column::new("module", Kind::Text, "Darshan's name for the module."),
            count("logs", "Logs that have records of it."),
            count("records", "Its records."),
            count("suspect_records", "Records with negative bytes or times."),
            count("bytes_read", "Bytes read, leaving out negative counters."),
            count("bytes_written", "Bytes written, leaving out negative counters."),
        ],
    )
});

/// The bytes that each module read and wrote, over all logs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Totals;

#[derive(Debug, Default)]
pub struct Sums {
    logs: i64,
    records: i64,
    suspect_records: i64,
    bytes: [i64; 2],
}

/// The names of a module's counters of bytes read and written, if it has them.
fn byte_counters(module: Module) -> Option<[&'static str; 2]> {
    let find = |suffix| {
        module.counters().iter().map(|counter| counter.name.as_str()).find(|name| name.ends_with(suffix))
    };
    Some([find("_BYTES_READ")?, find("_BYTES_WRITTEN")?])
}

fn modules() -> impl Iterator<Item = (Module, [&'static str; 2])> {
    Module::ALL.iter().filter_map(|&module| Some((module, byte_counters(module)?)))
}

impl Aggregator for Totals {
    type Part = BTreeMap<Module, Sums>;
    type Total = BTreeMap<Module, Sums>;

    fn needs(&self) -> Result<Vec<Selection>> {
        modules().map(|(module, [read, written])| module.table().select([read, written, "suspect"])).collect()
    }

    fn fold(&self, part: &mut Self::Part, table: &Table, rows: &RecordBatch) -> Result<()> {
        let Some(&module) = Module::ALL.iter().find(|module| module.table() == table) else { return Ok(()) };
        let (columns, sums) = (Columns::new(rows), part.entry(module).or_default());
        sums.records += rows.num_rows() as i64;
        sums.suspect_records += columns.bool("suspect")?.true_count() as i64;
        for (sum, name) in sums.bytes.iter_mut().zip(byte_counters(module).into_iter().flatten()) {
            *sum = columns
                .i64(name)?
                .iter()
                .flatten()
                .filter(|&bytes| bytes > 0)
                .fold(*sum, i64::saturating_add);
        }
        Ok(())
    }

    fn merge(&self, total: &mut Self::Total, _: &SourceInfo, part: Self::Part) -> Result<()> {
        for (module, of_log) in part {
            let sums = total.entry(module).or_default();
            sums.logs += 1;
            sums.records += of_log.records;
            sums.suspect_records += of_log.suspect_records;
            sums.bytes =
                [0, 1].map(|direction| sums.bytes[direction].saturating_add(of_log.bytes[direction]));
        }
        Ok(())
    }

    fn finish(&self, total: Self::Total) -> Result<RecordBatch> {
        let mut result = TableBuilder::new(&RESULT);
        for (module, Sums { logs, records, suspect_records, bytes: [read, written] }) in total {
            result
                .row()
                .put(module.name())
                .put(logs)
                .put(records)
                .put(suspect_records)
                .put(read)
                .put(written);
        }
        result.finish()
    }
}
