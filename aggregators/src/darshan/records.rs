//! A batch of a counter module's table, read by counter.

use arrow_array::{Array, BooleanArray, Float64Array, Int32Array, Int64Array, RecordBatch, UInt64Array};
use tracemill_core::{Columns, Error, Result, Table, Texts};
use tracemill_parsers::darshan::Module;
use tracemill_parsers::darshan::counters::{Counter, Storage};

use super::shortfall::SUSPECT;
use tracemill_parsers::darshan::tables::{base, file};

/// The modules that Darshan's tools total, and that count bytes in the same way.
pub const TOTALLED: [Module; 5] = [Module::Posix, Module::MpiIo, Module::Stdio, Module::Dfs, Module::Daos];

pub(super) fn module_of(table: &Table) -> Option<Module> {
    Module::ALL.iter().copied().find(|module| module.table() == table)
}

/// The position of a counter, by its name without the prefix.
pub(super) fn position(module: Module, name: &str) -> Option<usize> {
    module.counters().iter().position(|counter| counter.short_name == name)
}

/// A counter's value.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    /// A count, a size or the bits of an id.
    Integer(i64),
    /// Seconds, or a variance.
    Float(f64),
}

impl Number {
    /// The value, cut to a whole number.
    pub fn integer(self) -> i64 {
        match self {
            Self::Integer(value) => value,
            Self::Float(value) => value as i64,
        }
    }

    /// The value as a float.
    pub fn float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub(super) fn of(counter: &Counter, value: i8) -> Self {
        if counter.storage == Storage::Float {
            Self::Float(value.into())
        } else {
            Self::Integer(value.into())
        }
    }
}

#[derive(Debug)]
enum Values<'a> {
    Integers(&'a Int64Array),
    Floats(&'a Float64Array),
    Ids(&'a UInt64Array),
    Texts(Texts<'a>),
}

/// The rows of a table with every column of some counters.
#[derive(Debug)]
pub struct Records<'a> {
    counters: &'a [Counter],
    values: Vec<Values<'a>>,
    ids: &'a UInt64Array,
    ranks: &'a Int32Array,
    suspect: &'a BooleanArray,
    /// The name, mount point and file system type.
    file: [Texts<'a>; 3],
}

impl<'a> Records<'a> {
    /// A view of `batch`, which must have every one of `counters`.
    pub fn new(counters: &'a [Counter], batch: &'a RecordBatch) -> Result<Self> {
        let columns = Columns::new(batch);
        let values = counters.iter().map(|counter| match counter.storage {
            Storage::Integer => columns.i64(&counter.name).map(Values::Integers),
            Storage::Float => columns.f64(&counter.name).map(Values::Floats),
            Storage::Id => columns.u64(&counter.name).map(Values::Ids),
            _ => columns.text(&counter.name).map(Values::Texts),
        });
        Ok(Self {
            counters,
            values: values.collect::<Result<_, Error>>()?,
            ids: columns.get(base::record_id)?,
            ranks: columns.get(base::rank)?,
            suspect: columns.bool(SUSPECT)?,
            file: [
                columns.get(file::file_name)?,
                columns.get(file::mount_point)?,
                columns.get(file::fs_type)?,
            ],
        })
    }

    /// The row numbers.
    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.ids.len()
    }

    /// A record's id.
    pub fn id(&self, row: usize) -> u64 {
        self.ids.value(row)
    }

    /// A record's rank.
    pub fn rank(&self, row: usize) -> i32 {
        self.ranks.value(row)
    }

    /// Whether a record has negative bytes or times.
    pub fn is_suspect(&self, row: usize) -> bool {
        self.suspect.value(row)
    }

    /// A record's name, mount point and file system type.
    pub fn file(&self, row: usize) -> [Option<&'a str>; 3] {
        self.file.map(|texts| texts.get(row))
    }

    /// The counter at this position, unless it was not measured or is text.
    pub fn measured(&self, counter: usize, row: usize) -> Option<Number> {
        match &self.values[counter] {
            Values::Integers(values) => values.is_valid(row).then(|| Number::Integer(values.value(row))),
            Values::Floats(values) => values.is_valid(row).then(|| Number::Float(values.value(row))),
            Values::Ids(values) => Some(Number::Integer(values.value(row).cast_signed())),
            Values::Texts(_) => None,
        }
    }

    /// The counter as Darshan stores it: -1 if it was not measured.
    pub fn stored(&self, counter: usize, row: usize) -> Number {
        self.measured(counter, row).unwrap_or_else(|| Number::of(&self.counters[counter], -1))
    }

    /// The field at this position, if it is text.
    pub fn text(&self, counter: usize, row: usize) -> Option<&'a str> {
        if let Values::Texts(texts) = &self.values[counter] { texts.get(row) } else { None }
    }
}

/// What a record's bytes and times are made of.
#[derive(Clone, Debug)]
pub(super) struct Activity {
    /// Read and written.
    bytes: [Option<usize>; 2],
    /// Read, write and metadata.
    times: [Option<usize>; 3],
    slowest_rank_time: Option<usize>,
    /// Whether unmeasured and negative values count, as they do in Darshan's tools.
    as_stored: bool,
}

impl Activity {
    pub(super) fn new(module: Module, as_stored: bool) -> Self {
        let find = |name| position(module, name);
        Self {
            bytes: ["BYTES_READ", "BYTES_WRITTEN"].map(find),
            times: ["F_READ_TIME", "F_WRITE_TIME", "F_META_TIME"].map(find),
            slowest_rank_time: find("F_SLOWEST_RANK_TIME"),
            as_stored,
        }
    }

    fn value(&self, records: &Records<'_>, counter: Option<usize>, row: usize) -> Number {
        let value = counter.map(|counter| records.stored(counter, row));
        value.filter(|value| self.as_stored || value.float() > 0.0).unwrap_or(Number::Integer(0))
    }

    pub(super) fn bytes(&self, records: &Records<'_>, row: usize) -> [i64; 2] {
        self.bytes.map(|counter| self.value(records, counter, row).integer())
    }

    pub(super) fn times(&self, records: &Records<'_>, row: usize) -> [f64; 3] {
        self.times.map(|counter| self.value(records, counter, row).float())
    }

    /// What a shared record's slowest rank spent on it.
    pub(super) fn slowest_rank_time(&self, records: &Records<'_>, row: usize) -> f64 {
        self.value(records, self.slowest_rank_time, row).float()
    }
}
