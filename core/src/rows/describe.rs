//! Tables about tables, for people to read.

use arrow_array::RecordBatch;

use super::TableBuilder;
use crate::schema::{Column, Kind, Result, Table};

fn text(name: &str, description: &str) -> Column {
    Column::new(name, Kind::Text, description)
}

impl Table {
    /// A row for each of `tables`: its name, its number of columns and its description.
    pub fn list(tables: &[Self]) -> Result<RecordBatch> {
        let columns = [
            text("table", "Its name."),
            Column::new("columns", Kind::Int64, "Its width."),
            text("description", "What a row is."),
        ];
        let mut rows = TableBuilder::new(&Self::summary("tables", "One row per table.", columns));
        for table in tables {
            rows.row().put(table.name()).put(table.columns().len() as i64).put(table.description());
        }
        rows.finish()
    }

    /// A row for each column: its name, its type, whether it can be null, and its description.
    pub fn describe(&self) -> Result<RecordBatch> {
        let nullable = Column::new("nullable", Kind::Boolean, "Whether it can be null.");
        let columns = [
            text("column", "Its name."),
            text("type", "Its type."),
            nullable,
            text("description", "What it holds."),
        ];
        let mut rows = TableBuilder::new(&Self::summary("columns", "One row per column.", columns));
        for column in self.columns() {
            rows.row()
                .put(column.name())
                .put(column.kind().name())
                .put(column.is_nullable())
                .put(&*column.description());
        }
        rows.finish()
    }
}
