//! What makes a total too low: records that Darshan left out, and suspect ones, which every total leaves out whole.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use tracemill_core::{Column, Columns, Kind, Result, Selection, select};
use tracemill_parsers::darshan::MODULES;
use tracemill_parsers::darshan::tables::modules;

pub(super) const SUSPECT: &str = "suspect";

/// The modules of one log that Darshan left records out of.
#[derive(Debug, Default)]
pub(super) struct Incomplete(BTreeSet<String>);

impl Incomplete {
    pub(super) fn needs() -> Result<Selection> {
        Ok(select!(MODULES, modules::{module, incomplete})?.where_stored())
    }

    /// Takes rows of `darshan_modules`.
    pub(super) fn add(&mut self, rows: &RecordBatch) -> Result<()> {
        let (names, flags) =
            (Columns::new(rows).get(modules::module)?, Columns::new(rows).get(modules::incomplete)?);
        self.0.extend(flags.values().set_indices().map(|row| names.value(row).to_owned()));
        Ok(())
    }

    pub(super) fn has(&self, module: &str) -> bool {
        self.0.contains(module)
    }
}

pub(super) fn incomplete_logs_column() -> Column {
    Column::new(
        "incomplete_logs",
        Kind::Int64,
        "The logs that Darshan left records out of. With any, the sums are too low.",
    )
}

pub(super) fn suspect_records_column() -> Column {
    let description =
        "The records that are left out for their negative bytes or times. With any, the sums are too low.";
    Column::new("suspect_records", Kind::Int64, description).summable()
}
