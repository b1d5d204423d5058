//! The columns that count a table's bytes and operations.

use arrow_array::{Array, Int64Array, RecordBatch};
use tracemill_core::{Columns, Result, Table};

/// Bytes read, bytes written, reads and writes, each as the endings of the counters that add up to it.
/// A legacy record's MPI-IO calls repeat its POSIX calls, so only the latter count there.
pub fn names(table: &Table) -> [Vec<&str>; 4] {
    let (reads, writes): (&[&str], &[&str]) = match table.name() {
        "darshan_mpiio" => (
            &["INDEP_READS", "COLL_READS", "SPLIT_READS", "NB_READS"],
            &["INDEP_WRITES", "COLL_WRITES", "SPLIT_WRITES", "NB_WRITES"],
        ),
        "darshan_legacy" => (&["POSIX_READS", "POSIX_FREADS"], &["POSIX_WRITES", "POSIX_FWRITES"]),
        "darshan_dfs" => (&["READS", "READXS"], &["WRITES", "WRITEXS"]),
        "darshan_daos" => {
            (&["OBJ_FETCHES", "ARRAY_READS", "KV_GETS"], &["OBJ_UPDATES", "ARRAY_WRITES", "KV_PUTS"])
        }
        _ => (&["READS", "FREADS"], &["WRITES", "FWRITES"]),
    };
    [&["BYTES_READ"], &["BYTES_WRITTEN"], reads, writes]
        .map(|counters: &[&str]| counters.iter().filter_map(|counter| column(table, counter)).collect())
}

/// The table's column for a counter, by its name without the prefix.
pub fn column<'a>(table: &'a Table, counter: &str) -> Option<&'a str> {
    table
        .columns()
        .iter()
        .map(|column| column.name())
        .find(|name| name.split_once('_').is_some_and(|(_, rest)| rest == counter))
}

/// Sums of columns, row by row. Unmeasured values, and negative counts of operations, count as 0.
#[derive(Debug)]
pub struct Sums<'a>(Vec<Vec<&'a Int64Array>>);

impl<'a> Sums<'a> {
    /// One sum for each list of names.
    pub fn new(names: &[Vec<&str>], rows: &'a RecordBatch) -> Result<Self> {
        let columns = |names: &Vec<&str>| names.iter().map(|name| Columns::new(rows).i64(name)).collect();
        names.iter().map(columns).collect::<Result<_>>().map(Self)
    }

    /// Adds a row's sums to `totals`.
    pub fn add_row(&self, row: usize, totals: &mut [i64]) {
        for (total, columns) in totals.iter_mut().zip(&self.0) {
            *total = columns
                .iter()
                .filter(|values| values.is_valid(row))
                .map(|values| values.value(row).max(0))
                .fold(*total, i64::saturating_add);
        }
    }
}

/// Adds element by element, without overflow.
pub fn add(totals: &mut [i64], more: &[i64]) {
    totals.iter_mut().zip(more).for_each(|(total, more)| *total = total.saturating_add(*more));
}
