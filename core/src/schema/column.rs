//! Column definitions.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, TimeUnit};

const DESCRIPTION_KEY: &str = "description";
const ENCODING_KEY: &str = "tracemill:encoding";
const QUANTITY_KEY: &str = "tracemill:quantity";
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
    /// As it is: counters and measurements. A sink may still index numbers that take few values.
    Plain,
    /// As differences: integers that repeat in runs or grow steadily.
    Delta,
    /// As indexes into the distinct values.
    Dictionary,
}

impl Encoding {
    /// The advice in a field of a table's schema.
    #[doc(hidden)]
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

/// What anonymising does to a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Privacy {
    /// It stays. This is the default for everything but text.
    Public,
    /// It is replaced by a keyed hash, or a fraction by null. This is the default for text.
    Sensitive,
    /// Text that is hashed, except for these values.
    SensitiveExcept(&'static [&'static str]),
    /// A mount point, which is hashed unless the publisher has listed it.
    MountPoint,
}

/// What a column is to the profile that all formats share. A table with a path is mapped onto it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Text: the names from the root, joined by this character.
    Path(char),
    /// An integer: the process. Without it, a source has one.
    Rank,
    /// A number: how often the path was entered.
    Calls,
    /// A metric, named as the column, without what the path calls. It has this unit; time is in `s`.
    Exclusive(&'static str),
    /// The same, with what the path calls.
    Inclusive(&'static str),
}

/// What the numbers in a result's column are, so that a table for people can give them a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Quantity {
    Count,
    Bytes,
    BytesPerSecond,
    Seconds,
    Microseconds,
    Percent,
    /// A part of 1, which is shown in percent.
    Fraction,
    Ratio,
    /// Whatever the row's column `unit` says.
    InUnitOfRow,
}

impl Quantity {
    const ALL: [Self; 9] = [
        Self::Count,
        Self::Bytes,
        Self::BytesPerSecond,
        Self::Seconds,
        Self::Microseconds,
        Self::Percent,
        Self::Fraction,
        Self::Ratio,
        Self::InUnitOfRow,
    ];

    /// That of a field of a table's schema.
    #[doc(hidden)]
    pub fn of(field: &Field) -> Option<Self> {
        let stated = field.metadata().get(QUANTITY_KEY)?;
        Self::ALL.into_iter().find(|quantity| format!("{quantity:?}") == *stated)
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
    privacy: Privacy,
    role: Option<Role>,
    quantity: Option<Quantity>,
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
            role: None,
            quantity: None,
            privacy: if matches!(kind, Kind::Text | Kind::Label) {
                Privacy::Sensitive
            } else {
                Privacy::Public
            },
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

    /// Marks the `source_id` of a table that is not a format's.
    pub fn of_source(self) -> Self {
        self.identifier().sensitive().encoded(Encoding::Dictionary)
    }

    /// Marks text that names nobody and nothing, such as a word of the format. Anonymising keeps it.
    pub fn public(self) -> Self {
        Self { privacy: Privacy::Public, ..self }
    }

    /// Marks text of which anonymising keeps only these values.
    pub fn public_values(self, values: &'static [&'static str]) -> Self {
        Self { privacy: Privacy::SensitiveExcept(values), ..self }
    }

    /// Marks the place of a file system, which can name a user.
    pub fn mount_point(self) -> Self {
        Self { privacy: Privacy::MountPoint, ..self }
    }

    /// Marks a number that identifies someone or something, such as a user's id or the hash of a path.
    pub fn sensitive(self) -> Self {
        Self { privacy: Privacy::Sensitive, ..self }
    }

    /// Gives the column a part in the profile.
    pub fn in_profile_as(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }

    /// Has the style for terminals show its numbers as this.
    pub fn shown_as(self, quantity: Quantity) -> Self {
        Self { quantity: Some(quantity), ..self }
    }

    /// Its part in the profile.
    pub fn role(&self) -> Option<Role> {
        self.role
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

    /// What anonymising does to it.
    pub fn privacy(&self) -> Privacy {
        self.privacy
    }

    /// Whether the column can hold nulls.
    pub fn is_nullable(&self) -> bool {
        self.nullable
    }

    /// Whether a field of a table's schema is marked as a 64-bit id.
    #[doc(hidden)]
    pub fn is_identifier(field: &Field) -> bool {
        field.metadata().contains_key(IDENTIFIER_KEY)
    }

    pub(crate) fn field(&self) -> Field {
        let mut metadata = described(self.description());
        if self.encoding != Encoding::Plain {
            metadata.insert(ENCODING_KEY.to_owned(), self.encoding.name().to_owned());
        }
        metadata.extend(self.quantity.map(|quantity| (QUANTITY_KEY.to_owned(), format!("{quantity:?}"))));
        if self.identifier {
            metadata.insert(IDENTIFIER_KEY.to_owned(), true.to_string());
        }
        Field::new(&self.name, self.kind.data_type(), self.nullable).with_metadata(metadata)
    }
}

pub(crate) fn described(description: String) -> HashMap<String, String> {
    HashMap::from([(DESCRIPTION_KEY.to_owned(), description)])
}
