//! Table definitions, and selections of their columns.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};

use super::column::described;
use super::{Column, Error, Kind, Result};

/// The definition of a table. Clones are cheap, and tables with one name are equal.
#[derive(Clone, Debug)]
pub struct Table(Arc<Definition>);

#[derive(Debug)]
struct Definition {
    serial: usize,
    name: String,
    description: String,
    columns: Vec<Column>,
    schema: SchemaRef,
}

impl Table {
    /// A table that a format fills. It starts with `source_id`, which the engine supplies.
    pub fn new(name: &str, description: &str, columns: impl IntoIterator<Item = Column>) -> Self {
        let source_id = Column::new("source_id", Kind::Int64, "The source, as in `sources`.").of_source();
        Self::summary(name, description, [source_id].into_iter().chain(columns))
    }

    /// A table of exactly these columns, such as an aggregator's result.
    pub fn summary(name: &str, description: &str, columns: impl IntoIterator<Item = Column>) -> Self {
        static SERIALS: AtomicUsize = AtomicUsize::new(0);
        let columns: Vec<_> = columns.into_iter().collect();
        let schema = Schema::new(columns.iter().map(Column::field).collect::<Vec<_>>())
            .with_metadata(described(description.to_owned()));
        Self(Arc::new(Definition {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            name: name.to_owned(),
            description: description.to_owned(),
            columns,
            schema: Arc::new(schema),
        }))
    }

    /// The table's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What a row is, and which rows must not be summed together.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    /// The Arrow schema, with the descriptions as metadata.
    pub fn schema(&self) -> SchemaRef {
        self.0.schema.clone()
    }

    /// Every column.
    pub fn all(&self) -> Selection {
        Selection::new(self, (0..self.columns().len()).collect())
    }

    /// The named columns, in the order given.
    pub fn select<S: AsRef<str>>(&self, names: impl IntoIterator<Item = S>) -> Result<Selection> {
        let known = || self.columns().iter().map(Column::name);
        let mut indexes = Vec::new();
        for name in names {
            let name = name.as_ref();
            let Some(index) = known().position(|column| column == name) else {
                return Err(Error::unknown(format!("column of {}", self.name()), name, known()));
            };
            if !indexes.contains(&index) {
                indexes.push(index);
            }
        }
        Ok(Selection::new(self, indexes))
    }

    /// A small number that only this definition and its clones have.
    pub(crate) fn serial(&self) -> usize {
        self.0.serial
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

/// Some columns of one table.
#[derive(Clone, Debug)]
pub struct Selection {
    table: Table,
    indexes: Vec<usize>,
    schema: SchemaRef,
    is_optional: bool,
}

impl Selection {
    pub(crate) fn new(table: &Table, indexes: Vec<usize>) -> Self {
        let whole = &table.0.schema;
        if indexes.iter().copied().eq(0..whole.fields.len()) {
            return Self { table: table.clone(), indexes, schema: whole.clone(), is_optional: false };
        }
        let fields: Vec<_> = indexes.iter().map(|&index| whole.fields[index].clone()).collect();
        let schema = Arc::new(Schema::new(fields).with_metadata(whole.metadata.clone()));
        Self { table: table.clone(), indexes, schema, is_optional: false }
    }

    /// A dataset that was written without the table then gives no rows of it, and is not refused.
    #[doc(hidden)]
    pub fn where_stored(self) -> Self {
        Self { is_optional: true, ..self }
    }

    /// Whether [`where_stored`](Self::where_stored) made it.
    #[doc(hidden)]
    pub fn is_optional(&self) -> bool {
        self.is_optional
    }

    /// The table that the columns belong to.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The selected columns, in order.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.indexes.iter().map(|&index| &self.table.columns()[index])
    }

    /// These columns of a batch that has all of the table's.
    #[doc(hidden)]
    pub fn project(&self, whole: &RecordBatch) -> Result<RecordBatch> {
        Ok(whole.project(&self.indexes)?)
    }

    /// The schema of the batches that the selection gives.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub(crate) fn indexes(&self) -> &[usize] {
        &self.indexes
    }
}

/// What a consumer asks of a scan. Tables and columns that it does not ask for are not built.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Needs {
    /// Every table that the inputs have.
    Everything,
    /// Every table of every format. A dataset that was written with only some is refused.
    Complete,
    /// Only these. A dataset that was written without one of them is refused.
    Only(Vec<Selection>),
}
