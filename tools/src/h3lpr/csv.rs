//! H3LPR's CSV.

use std::io::Write;

use arrow_array::RecordBatch;
use tracemill_core::{Columns, Error, Result};

use crate::printf::fixed;
use tracemill_parsers::h3lpr::tables::timers;
use tracemill_sinks::printable;

/// Writes the result of the reduction as H3LPR's CSV of 11 fields. It is that library's own format, so
/// names are not quoted.
pub fn write_csv(summary: &RecordBatch, mut out: impl Write) -> Result<()> {
    let columns = Columns::new(summary);
    for row in 0..summary.num_rows() {
        let mut line = format!(
            "{};{}",
            printable(columns.get(timers::name)?.value(row)),
            columns.get(timers::level)?.value(row)
        );
        for name in [
            "mean_s",
            "percent",
            "per_call_s",
            "mean_calls",
            "min_s",
            "max_s",
            "stddev_s",
            "min_calls",
            "max_calls",
        ] {
            line.push(';');
            line += &if name.ends_with("calls") {
                columns.i64(name)?.value(row).to_string()
            } else {
                fixed(columns.f64(name)?.value(row), 8)
            };
        }
        writeln!(out, "{line}").map_err(Error::Output)?;
    }
    out.flush().map_err(Error::Output)
}
