//! Table definitions, and selections of their columns.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};

use crate::{Error, Result};

const DESCRIPTION_KEY: &str = "description";
const ENCODING_KEY: &str = "tracemill:encoding";
const IDENTIFIER_KEY: &str = "tracemill:identifier";

/// The type of a column. These are the types that DuckDB, Polars, pandas and Spark all read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Takes `bool`.
    Boolean,
    /// Takes `i32`.
    Int32,
    /// Takes `i64`.
    Int64,
    /// Takes `u64`. Avoid nulls here: with one present, pandas rounds the column to floats.
    UInt64,
    /// Takes `f64`.
    Float64,
    /// A moment in UTC. Takes `i64` microseconds since the Unix epoch.
    Timestamp,
    /// Text that rarely repeats. Takes `&str`, or `&[u8]` by lossy conversion.
    Text,
    /// Text that repeats, held as an Arrow dictionary. Takes what [`Kind::Text`] takes.
    Label,
    /// A list of `i64`, filled with [`Append::lists`](crate::Append::lists).
    Int64List,
    /// A list of `f64`, filled with [`Append::lists`](crate::Append::lists).
    Float64List,
}

impl Kind {
    /// The Arrow type of such a column in a batch.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::UInt64 => DataType::UInt64,
            Self::Float64 => DataType::Float64,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::Text => DataType::Utf8,
            Self::Label => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
            Self::Int64List => DataType::new_list(DataType::Int64, false),
            Self::Float64List => DataType::new_list(DataType::Float64, false),
        }
    }

    /// The name of the type in documentation.
    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "bool",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::UInt64 => "uint64",
            Self::Float64 => "float64",
            Self::Timestamp => "timestamp",
            Self::Text | Self::Label => "text",
            Self::Int64List => "list of int64",
            Self::Float64List => "list of float64",
        }
    }

    fn is_number(self) -> bool {
        matches!(self, Self::Int32 | Self::Int64 | Self::UInt64 | Self::Float64)
    }
}

/// How a column is best stored on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// As it is: counters and measurements.
    Plain,
    /// As differences: integers that repeat in runs or grow steadily.
    Delta,
    /// As indexes into the distinct values.
    Dictionary,
}

impl Encoding {
    /// The advice in a field of a table's schema.
    pub fn of(field: &Field) -> Self {
        let stated = field.metadata().get(ENCODING_KEY);
        let is_stated = |encoding: &Self| stated.is_some_and(|stated| stated == encoding.name());
        [Self::Delta, Self::Dictionary].into_iter().find(is_stated).unwrap_or(Self::Plain)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Delta => "delta",
            Self::Dictionary => "dictionary",
        }
    }
}

/// The definition of a column.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    name: String,
    kind: Kind,
    description: String,
    encoding: Encoding,
    nullable: bool,
    summable: bool,
    identifier: bool,
}

impl Column {
    /// A column that holds no nulls and, if it is numeric, is described as not to be summed.
    pub fn new(name: impl Into<String>, kind: Kind, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            kind,
            description: description.into(),
            encoding: if kind == Kind::Label { Encoding::Dictionary } else { Encoding::Plain },
            nullable: false,
            summable: false,
            identifier: false,
        }
    }

    /// Allows nulls, which stand for what was not measured.
    pub fn nullable(self) -> Self {
        Self { nullable: true, ..self }
    }

    /// Marks a quantity that adds up, within the conditions of the table's description.
    pub fn summable(self) -> Self {
        Self { summable: true, ..self }
    }

    /// Marks a 64-bit id. JSON carries it as a string, since most readers would round the number.
    pub fn identifier(self) -> Self {
        Self { identifier: true, ..self }
    }

    /// Advises sinks how to store the column.
    pub fn encoded(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The column's type.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// What the column holds, and whether it must not be summed.
    pub fn description(&self) -> String {
        let warning = if self.kind.is_number() && !self.summable { " Do not sum." } else { "" };
        format!("{}{warning}", self.description)
    }

    /// Whether the column can hold nulls.
    pub fn is_nullable(&self) -> bool {
        self.nullable
    }

    /// Whether a field of a table's schema is marked as a 64-bit id.
    pub fn is_identifier(field: &Field) -> bool {
        field.metadata().contains_key(IDENTIFIER_KEY)
    }

    fn field(&self) -> Field {
        let mut metadata = described(self.description());
        if self.encoding != Encoding::Plain {
            metadata.insert(ENCODING_KEY.to_owned(), self.encoding.name().to_owned());
        }
        if self.identifier {
            metadata.insert(IDENTIFIER_KEY.to_owned(), true.to_string());
        }
        Field::new(&self.name, self.kind.data_type(), self.nullable).with_metadata(metadata)
    }
}

fn described(description: String) -> HashMap<String, String> {
    HashMap::from([(DESCRIPTION_KEY.to_owned(), description)])
}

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
        let source_id = Column::new("source_id", Kind::Int64, "The source, as in `sources`.")
            .identifier()
            .encoded(Encoding::Delta);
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
}

impl Selection {
    pub(crate) fn new(table: &Table, indexes: Vec<usize>) -> Self {
        let whole = &table.0.schema;
        if indexes.iter().copied().eq(0..whole.fields.len()) {
            return Self { table: table.clone(), indexes, schema: whole.clone() };
        }
        let fields: Vec<_> = indexes.iter().map(|&index| whole.fields[index].clone()).collect();
        let schema = Arc::new(Schema::new(fields).with_metadata(whole.metadata.clone()));
        Self { table: table.clone(), indexes, schema }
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
