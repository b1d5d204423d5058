//! The columns that each table's files have.

use tracemill_core::{Result, Run, Table};

use super::disk;
use super::layout::Layout;
use super::manifest::is_plain_name;

/// The name and type of each column.
pub(crate) type StoredColumns = Vec<[String; 2]>;

/// How a table's files compare with its definition.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fit {
    /// The dataset has not met the table.
    Absent,
    Same,
    /// They lack columns that can be null, or have another order.
    Older,
}

pub(crate) fn tables_of(run: &Run) -> impl Iterator<Item = &Table> {
    run.formats().flat_map(|format| format.tables()).chain(Table::of_engine())
}

pub(crate) fn columns_of(table: &Table) -> StoredColumns {
    table.columns().iter().map(|column| [column.name().to_owned(), column.kind().name().to_owned()]).collect()
}

impl Layout {
    pub(crate) fn stored_columns(&self, table: &str) -> Result<Option<StoredColumns>> {
        disk::read_json(&self.schemas().join(format!("{table}.json")))
    }

    /// Refuses a table whose files cannot be brought up to date without loss or invention.
    pub(crate) fn fit(&self, table: &Table) -> Result<Fit> {
        let name = table.name();
        if !is_plain_name(name) {
            return Err(self.refuse(format!("`{name}` cannot name a folder; use letters, digits and `_`")));
        }
        let Some(stored) = self.stored_columns(name)? else { return Ok(Fit::Absent) };
        let wanted = columns_of(table);
        if let Some([column, kind]) = stored.iter().find(|column| !wanted.contains(column)) {
            return Err(self.refuse(format!(
                "the dataset's `{name}` has other columns, such as `{column}` ({kind}); use the release that wrote it or a later one"
            )));
        }
        match table.columns().iter().zip(&wanted).find(|(column, wanted)| !column.is_nullable() && !stored.contains(wanted)) {
            Some((column, _)) => Err(self.refuse(format!(
                "the dataset's `{name}` has other columns, and `{}` cannot be null; convert into a new folder",
                column.name()
            ))),
            None => Ok(if stored == wanted { Fit::Same } else { Fit::Older }),
        }
    }
}
