//! The layouts of Darshan's own tools, and its log format, as sinks.

mod diff;
mod dxt;
mod lines;
mod lustre;
mod parse;
mod preamble;
mod rewrite;

pub use diff::{LogLines, diff};
pub use dxt::DxtText;
pub use parse::{ParserText, Sections};
pub use rewrite::{Rewrite, is_rewritten};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, RecordBatch};
use tracemill_core::{Columns, Error, Result, Table};
use tracemill_parsers::darshan::tables::file;
use tracemill_parsers::darshan::{APMPI_RANKS, DXT, DXT_RECORDS, Module};

const UNKNOWN: &str = "UNKNOWN";

/// The module whose records a table holds. The DXT tables hold two.
fn module_of(table: &Table) -> Option<Module> {
    let module = Module::ALL
        .iter()
        .copied()
        .find(|module| module.table() == table && *table != *DXT && *table != *DXT_RECORDS);
    module.or((*table == *APMPI_RANKS).then_some(Module::Apmpi))
}

/// One row of a batch, for the tables that are too small for speed to matter.
#[derive(Clone)]
struct Row(RecordBatch, usize);

impl Row {
    fn all(batch: &RecordBatch) -> impl Iterator<Item = Self> {
        (0..batch.num_rows()).map(|row| Self(batch.clone(), row))
    }

    fn optional(&self, name: impl AsRef<str>) -> Result<Option<i64>> {
        Columns::new(&self.0)
            .i64(name.as_ref())
            .map(|values| values.is_valid(self.1).then(|| values.value(self.1)))
    }

    /// With -1 for null, as Darshan stores it.
    fn integer(&self, name: impl AsRef<str>) -> Result<i64> {
        self.optional(name).map(|value| value.unwrap_or(-1))
    }

    fn small(&self, name: impl AsRef<str>) -> Result<Option<i32>> {
        Columns::new(&self.0)
            .i32(name.as_ref())
            .map(|values| values.is_valid(self.1).then(|| values.value(self.1)))
    }

    fn rank(&self, name: impl AsRef<str>) -> Result<i32> {
        self.small(name).map(|rank| rank.unwrap_or(-1))
    }

    fn id(&self, name: impl AsRef<str>) -> Result<u64> {
        Columns::new(&self.0).u64(name.as_ref()).map(|values| values.value(self.1))
    }

    fn float(&self, name: impl AsRef<str>) -> Result<Option<f64>> {
        Columns::new(&self.0)
            .f64(name.as_ref())
            .map(|values| values.is_valid(self.1).then(|| values.value(self.1)))
    }

    fn flag(&self, name: impl AsRef<str>) -> Result<bool> {
        Columns::new(&self.0).bool(name.as_ref()).map(|values| values.value(self.1))
    }

    fn text(&self, name: impl AsRef<str>) -> Result<Option<&str>> {
        Columns::new(&self.0).text(name.as_ref()).map(|values| values.get(self.1))
    }

    fn list(&self, name: impl AsRef<str>) -> Result<Vec<i64>> {
        let items = Columns::new(&self.0).list(name.as_ref())?.value(self.1);
        items
            .as_primitive_opt::<Int64Type>()
            .map(|items| items.values().to_vec())
            .ok_or_else(|| Error::Invalid(format!("`{}` holds no integers", name.as_ref())))
    }

    /// The name, mount point and file system type, as Darshan's tools show them.
    fn file(&self) -> Result<[&str; 3]> {
        Ok([
            self.text(file::file_name)?.unwrap_or_default(),
            self.text(file::mount_point)?.unwrap_or(UNKNOWN),
            self.text(file::fs_type)?.unwrap_or(UNKNOWN),
        ])
    }
}
