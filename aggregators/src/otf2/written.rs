//! The rows of a result, which are written as each source ends.

use arrow_array::RecordBatch;
use tracemill_core::{Result, TableBuilder};

use crate::groups::{MOST_GROUPS, check};

#[derive(Debug, Default)]
pub struct Written {
    rows: Option<TableBuilder>,
    count: usize,
}

impl Written {
    pub(crate) fn next_row(&mut self, make: fn() -> TableBuilder) -> Result<&mut TableBuilder> {
        self.count += 1;
        check(self.count, MOST_GROUPS).map(|()| self.rows.get_or_insert_with(make))
    }

    pub(crate) fn finish(self, make: fn() -> TableBuilder) -> Result<RecordBatch> {
        self.rows.unwrap_or_else(make).finish()
    }
}
