//! Tables that are declared once, and then written and read by the names of their columns.
//!
//! [`table!`](crate::table) makes a module for each table. Its `Values` has a field per column, and its
//! constants are the [`Key`]s by which [`Columns::get`] gives each column in its own type.

use std::marker::PhantomData;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{
    Array, BooleanArray, Float64Array, Int32Array, Int64Array, ListArray, TimestampMicrosecondArray,
    UInt64Array,
};

use super::value::ListItem;
use super::{Append, Entry, Value};
use crate::schema::{Columns, Kind, Result, Texts};

/// A [`Kind`] as a type.
pub trait Typed {
    /// That kind.
    const KIND: Kind;
    /// A whole column.
    type Array<'a>: Copy;
    /// One value.
    type Item<'a>;

    #[doc(hidden)]
    fn array<'a>(columns: Columns<'a>, name: &str) -> Result<Self::Array<'a>>;

    #[doc(hidden)]
    fn item<'a>(array: Self::Array<'a>, row: usize) -> Option<Self::Item<'a>>;
}

/// A value that a column of the kind `K` takes.
pub trait Of<K> {}

impl<K, V: Of<K>> Of<K> for Option<V> {}

/// An item that a list column of the kind `K` takes.
pub trait ItemOf<K>: ListItem {}

impl ItemOf<kinds::Int64List> for i64 {}
impl ItemOf<kinds::Float64List> for f64 {}

macro_rules! kinds {
    ($($kind:ident: $array:ty, $item:ty, $find:ident, $get:expr, takes [$($value:ty),*];)*) => {
        /// Each [`Kind`] as a type.
        pub mod kinds {
            $(#[doc = concat!("[`Kind::", stringify!($kind), "`](crate::Kind::", stringify!($kind), ")")]
            #[derive(Debug)]
            pub enum $kind {})*
        }

        $(impl Typed for kinds::$kind {
            const KIND: Kind = Kind::$kind;
            type Array<'a> = $array;
            type Item<'a> = $item;

            fn array<'a>(columns: Columns<'a>, name: &str) -> Result<$array> {
                columns.$find(name)
            }

            fn item<'a>(array: Self::Array<'a>, row: usize) -> Option<Self::Item<'a>> {
                $get(array, row)
            }
        }

        $(impl Of<kinds::$kind> for $value {})*)*
    };
}

fn scalar<A: arrow_array::ArrayAccessor>(array: A, row: usize) -> Option<A::Item> {
    array.is_valid(row).then(|| array.value(row))
}

fn text(texts: Texts<'_>, row: usize) -> Option<&str> {
    texts.get(row)
}

fn list<T: arrow_array::ArrowPrimitiveType>(lists: &ListArray, row: usize) -> Option<&[T::Native]> {
    let ends = &lists.value_offsets()[row..=row + 1];
    let items = lists.values().as_primitive_opt::<T>().filter(|_| lists.is_valid(row))?;
    Some(&items.values()[ends[0] as usize..ends[1] as usize])
}

kinds! {
    Boolean: &'a BooleanArray, bool, bool, scalar, takes [bool];
    Int32: &'a Int32Array, i32, i32, scalar, takes [i32];
    Int64: &'a Int64Array, i64, i64, scalar, takes [i64];
    UInt64: &'a UInt64Array, u64, u64, scalar, takes [u64];
    Float64: &'a Float64Array, f64, f64, scalar, takes [f64];
    Timestamp: &'a TimestampMicrosecondArray, i64, primitive, scalar, takes [i64];
    Text: Texts<'a>, &'a str, text, text, takes [&str, &[u8], Entry<'_>];
    Label: Texts<'a>, &'a str, text, text, takes [&str, &[u8], Entry<'_>];
    Int64List: &'a ListArray, &'a [i64], list, list::<Int64Type>, takes [];
    Float64List: &'a ListArray, &'a [f64], list, list::<Float64Type>, takes [];
}

/// The name of a column of the kind `K`.
#[derive(Debug)]
pub struct Key<K>(&'static str, PhantomData<K>);

impl<K> Key<K> {
    #[doc(hidden)]
    pub const fn new(identifier: &'static str) -> Self {
        Self(identifier, PhantomData)
    }

    /// The column's name.
    pub fn name(&self) -> &'static str {
        self.0.trim_start_matches("r#")
    }
}

impl<K> AsRef<str> for Key<K> {
    fn as_ref(&self) -> &str {
        self.name()
    }
}

impl<K> Clone for Key<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Key<K> {}

impl<'a> Columns<'a> {
    /// A column of a table that was declared with [`table!`](crate::table).
    pub fn get<K: Typed>(self, key: Key<K>) -> Result<K::Array<'a>> {
        K::array(self, key.name())
    }

    /// One value of such a column, unless it is null. For many rows, [`get`](Self::get) the column once.
    pub fn at<K: Typed>(self, key: Key<K>, row: usize) -> Result<Option<K::Item<'a>>> {
        Ok(K::item(self.get(key)?, row))
    }
}

/// What can fill a column of the kind `K`, or a group of columns, in some new rows.
///
/// A plain value goes into every row. The others are [`Each`], [`Lists`], [`Null`] and [`Either`].
pub trait Fill<K> {
    /// Fills the next column or columns of `rows`.
    fn fill(self, rows: &mut Append<'_>);
}

impl<K, V: Value + Of<K>> Fill<K> for V {
    #[inline(always)]
    fn fill(self, rows: &mut Append<'_>) {
        rows.put(self);
    }
}

/// A value for each row.
#[derive(Debug)]
pub struct Each<I>(pub I);

impl<K, I: IntoIterator<Item: Value + Of<K>>> Fill<K> for Each<I> {
    #[inline(always)]
    fn fill(self, rows: &mut Append<'_>) {
        rows.each(self.0);
    }
}

/// A list for each row.
#[derive(Debug)]
pub struct Lists<I>(pub I);

impl<K, I: IntoIterator<Item: IntoIterator<Item: ItemOf<K>>>> Fill<K> for Lists<I> {
    #[inline]
    fn fill(self, rows: &mut Append<'_>) {
        rows.lists(self.0);
    }
}

/// A null for each row.
#[derive(Debug)]
pub struct Null;

impl<K: Typed> Fill<K> for Null {
    #[inline]
    fn fill(self, rows: &mut Append<'_>) {
        rows.null();
    }
}

/// One of two ways to fill a column.
#[derive(Debug)]
pub enum Either<A, B> {
    /// The first.
    Left(A),
    /// The second.
    Right(B),
}

impl<K, A: Fill<K>, B: Fill<K>> Fill<K> for Either<A, B> {
    #[inline(always)]
    fn fill(self, rows: &mut Append<'_>) {
        match self {
            Self::Left(values) => values.fill(rows),
            Self::Right(values) => values.fill(rows),
        }
    }
}

/// The lines of a doc comment as one.
#[doc(hidden)]
pub fn in_one_line(lines: &[&str]) -> String {
    lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join(" ")
}

/// Declares columns that several tables share, as a module like those of [`table!`](crate::table).
#[macro_export]
macro_rules! columns {
    (
        $(#[doc = $about:literal])+
        $visibility:vis mod $module:ident $(with $($group:ident),+)? {
            $($(#[doc = $description:literal])+ $column:ident: $kind:ident $(, $option:ident $(($($argument:expr),*))?)*;)*
        }
        $($more:item)*
    ) => {
        $(#[doc = $about])+
        // The names of the columns serve for their keys and the types of their fields too.
        #[allow(non_camel_case_types, non_snake_case, non_upper_case_globals, dead_code, unreachable_pub, unused_imports)]
        $visibility mod $module {
            use super::*;
            $($(pub use super::$group::*;)+)?

            $($(#[doc = $description])+
            pub const $column: $crate::Key<$crate::kinds::$kind> = $crate::Key::new(stringify!($column));)*

            /// These columns as a type.
            #[derive(Debug)]
            pub enum Shape {}

            /// What fills each column of some new rows.
            #[derive(Debug)]
            pub struct Values<$($($group,)+)? $($column,)*> {
                $($(#[doc = concat!("The `Values` of `", stringify!($group), "`.")] pub $group: $group,)+)?
                $($(#[doc = $description])+ pub $column: $column,)*
            }

            impl<$($($group: $crate::Fill<super::$group::Shape>,)+)? $($column: $crate::Fill<$crate::kinds::$kind>,)*>
                $crate::Fill<Shape> for Values<$($($group,)+)? $($column,)*>
            {
                #[inline(always)]
                fn fill(self, new_rows: &mut $crate::Append<'_>) {
                    $($(self.$group.fill(new_rows);)+)?
                    $(self.$column.fill(new_rows);)*
                }
            }

            /// The definitions of the columns, in order.
            pub fn columns() -> Vec<$crate::Column> {
                let own_columns: Vec<$crate::Column> = vec![$(
                    $crate::Column::new($column.name(), $crate::Kind::$kind, $crate::in_one_line(&[$($description),+]))
                        $(.$option($($($argument),*)?))*
                ),*];
                [$($(super::$group::columns(),)+)? own_columns].concat()
            }

            $($more)*
        }
    };
}

/// Declares a table that a format fills: its schema, how it is written and how it is read.
///
/// The doc comments are the descriptions. After a column's [`Kind`] come any methods of [`Column`](crate::Column).
/// `with` puts the columns of some [`columns!`](crate::columns) first, and gives each of those a field.
///
/// ```
/// use tracemill_core::{Columns, Each, Result, Rows, arrow_array::RecordBatch, table};
///
/// table! {
///     /// One row per call.
///     pub static CALLS in calls = "calls" {
///         /// What was called.
///         name: Label;
///         /// How long it took.
///         seconds: Float64, nullable, summable;
///     }
/// }
///
/// fn write(name: &str, times: &[f64], out: &mut Rows) {
///     calls::append(out, times.len(), calls::Values { seconds: Each(times.iter().copied()), name });
/// }
///
/// fn total(rows: &RecordBatch) -> Result<f64> {
///     Ok(Columns::new(rows).get(calls::seconds)?.iter().flatten().sum())
/// }
/// # fn main() { assert_eq!(CALLS.columns()[2].description(), "How long it took."); }
/// ```
///
/// A column that is misspelt, left out or given another type does not compile:
///
/// ```compile_fail,E0277
/// # use tracemill_core::{Rows, table};
/// # table! {
/// #     /// One row per call.
/// #     pub static CALLS in calls = "calls" {
/// #         /// What was called.
/// #         name: Label;
/// #         /// How long it took.
/// #         seconds: Float64;
/// #     }
/// # }
/// fn write(out: &mut Rows) {
///     calls::row(out, calls::Values { name: 1.5, seconds: "solve" });
/// }
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! table {
    (
        $(#[doc = $about:literal])+
        $visibility:vis static $table:ident in $module:ident = $name:literal $(with $($group:ident),+)? { $($columns:tt)* }
    ) => {
        $(#[doc = $about])+
        $visibility static $table: std::sync::LazyLock<$crate::Table> =
            std::sync::LazyLock::new(|| $crate::Table::new($name, &$crate::in_one_line(&[$($about),+]), $module::columns()));

        $crate::columns! {
            $(#[doc = $about])+
            $visibility mod $module $(with $($group),+)? { $($columns)* }

            /// Adds so many rows.
            #[inline(always)]
            pub fn append(to_rows: &mut $crate::Rows, row_count: usize, with_values: impl $crate::Fill<Shape>) {
                with_values.fill(&mut to_rows.append(&super::$table, row_count));
            }

            /// Adds one row.
            #[inline(always)]
            pub fn row(to_rows: &mut $crate::Rows, with_values: impl $crate::Fill<Shape>) {
                append(to_rows, 1, with_values);
            }
        }
    };
}

/// Declares a table that is built outside a scan, such as an aggregator's result.
///
/// It is written like a [`table!`](crate::table), but has only the columns that it lists.
///
/// ```
/// tracemill_core::result_table! {
///     /// One row per user.
///     static USAGE in usage = "usage" {
///         /// Who it was.
///         user: Text;
///         /// How long the jobs took.
///         hours: Float64, summable;
///     }
/// }
///
/// # fn main() -> tracemill_core::Result<()> {
/// let mut rows = usage::builder();
/// usage::row(&mut rows, usage::Values { hours: 1.5, user: "ada" });
/// assert_eq!(tracemill_core::Columns::new(&rows.finish()?).at(usage::hours, 0)?, Some(1.5));
/// # Ok(()) }
/// ```
#[macro_export]
macro_rules! result_table {
    (
        $(#[doc = $about:literal])+
        $visibility:vis static $table:ident in $module:ident = $name:literal { $($columns:tt)* }
    ) => {
        $(#[doc = $about])+
        $visibility static $table: std::sync::LazyLock<$crate::Table> =
            std::sync::LazyLock::new(|| $crate::Table::summary($name, &$crate::in_one_line(&[$($about),+]), $module::columns()));

        $crate::columns! {
            $(#[doc = $about])+
            $visibility mod $module { $($columns)* }

            /// A batch without rows.
            pub fn builder() -> $crate::TableBuilder {
                $crate::TableBuilder::new(&super::$table)
            }

            /// Adds one row.
            pub fn row(to_rows: &mut $crate::TableBuilder, with_values: impl $crate::Fill<Shape>) {
                with_values.fill(&mut to_rows.row());
            }
        }
    };
}

/// Selects columns of a declared table by their keys, so that a misspelt one does not compile.
///
/// ```
/// use tracemill_core::{SOURCES, select, tables::sources};
///
/// assert_eq!(select!(SOURCES, sources::{path, bytes})?.columns().count(), 2);
/// # Ok::<(), tracemill_core::Error>(())
/// ```
#[macro_export]
macro_rules! select {
    ($table:expr, $module:ident::{$($column:ident),+ $(,)?}) => {
        $table.select([$($module::$column.name()),+])
    };
}
