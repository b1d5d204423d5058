//! Bytes per module.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Columns, Result, Selection, SourceInfo, Table, result_table};
use tracemill_parsers::darshan::{MODULES, Module};

use super::shortfall::{Incomplete, SUSPECT};

result_table! {
    /// One row per module. Layers repeat each other's I/O, so do not sum across rows.
    static RESULT in result = "darshan_totals" {
        /// Darshan's name for the module.
        module: Text;
        /// Logs that have records of it.
        logs: Int64;
        /// Its records.
        records: Int64;
        /// The records that are left out for their negative bytes or times. With any, the sums are too low.
        suspect_records: Int64, summable;
        /// Bytes read.
        bytes_read: Int64;
        /// Bytes written.
        bytes_written: Int64;
        /// The logs that Darshan left records out of. With any, the sums are too low.
        incomplete_logs: Int64;
    }
}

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
    incomplete_logs: i64,
}

#[derive(Debug, Default)]
pub struct Log {
    incomplete: Incomplete,
    modules: BTreeMap<Module, Sums>,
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
    type Part = Log;
    type Total = BTreeMap<Module, Sums>;

    fn counts_copies(&self) -> bool {
        false
    }

    fn needs(&self) -> Result<Vec<Selection>> {
        let of_modules =
            modules().map(|(module, [read, written])| module.table().select([read, written, SUSPECT]));
        of_modules.chain([Incomplete::needs()]).collect()
    }

    fn fold(&self, log: &mut Log, table: &Table, rows: &RecordBatch) -> Result<()> {
        if *table == *MODULES {
            return log.incomplete.add(rows);
        }
        let Some(&module) = Module::ALL.iter().find(|module| module.table() == table) else { return Ok(()) };
        let (columns, sums) = (Columns::new(rows), log.modules.entry(module).or_default());
        let suspect = columns.bool(SUSPECT)?;
        sums.records += rows.num_rows() as i64;
        sums.suspect_records += suspect.true_count() as i64;
        for (sum, name) in sums.bytes.iter_mut().zip(byte_counters(module).into_iter().flatten()) {
            let sound = columns.i64(name)?.iter().zip(suspect.values()).filter(|(_, is_suspect)| !is_suspect);
            *sum = sound.filter_map(|(bytes, _)| bytes).fold(*sum, i64::saturating_add);
        }
        Ok(())
    }

    fn merge(&self, total: &mut Self::Total, _: &SourceInfo, log: Log) -> Result<()> {
        for (module, of_log) in log.modules {
            let sums = total.entry(module).or_default();
            sums.logs += 1;
            sums.incomplete_logs += i64::from(log.incomplete.has(module.name()));
            sums.records += of_log.records;
            sums.suspect_records += of_log.suspect_records;
            sums.bytes =
                [0, 1].map(|direction| sums.bytes[direction].saturating_add(of_log.bytes[direction]));
        }
        Ok(())
    }

    fn finish(&self, total: Self::Total) -> Result<RecordBatch> {
        let mut rows = result::builder();
        for (module, sums) in total {
            let Sums { logs, records, suspect_records, bytes: [bytes_read, bytes_written], incomplete_logs } =
                sums;
            let row = result::Values {
                module: module.name(),
                logs,
                records,
                suspect_records,
                bytes_read,
                bytes_written,
                incomplete_logs,
            };
            result::row(&mut rows, row);
        }
        rows.finish()
    }
}
