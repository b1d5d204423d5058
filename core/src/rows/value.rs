//! The Rust types that go into columns.

use std::borrow::Cow;

use super::column::{Builder, ItemLists, Labels, Values};
use super::dictionary::{Entry, lossy};

/// A value for a column: `bool`, `i32`, `i64`, `u64`, `f64`, `&str`, `&[u8]`, an [`Entry`], or an
/// `Option` of one of those, where `None` is null. [`Kind`](crate::Kind) says which column takes which.
pub trait Value: Copy {
    #[doc(hidden)]
    type Present: Present;

    #[doc(hidden)]
    fn present(self) -> Option<Self::Present>;
}

impl<P: Present> Value for P {
    type Present = P;

    #[inline]
    fn present(self) -> Option<P> {
        Some(self)
    }
}

impl<P: Present> Value for Option<P> {
    type Present = P;

    #[inline]
    fn present(self) -> Option<P> {
        self
    }
}

/// A value that is not null.
pub trait Present: Copy {
    /// Whether it takes more than a fixed size per row.
    const HAS_ITEMS: bool;

    fn repeat(self, column: &mut Builder, count: usize);
    fn extend(column: &mut Builder, values: impl Iterator<Item = Option<Self>>);
}

/// An item of a list column.
pub trait ListItem: Sized {
    fn lists(column: &mut Builder) -> &mut ItemLists<Self>;
}

#[cold]
fn mismatch<T>(kind: crate::schema::Kind) -> ! {
    panic!("a column of {kind:?} was given {}", std::any::type_name::<T>())
}

macro_rules! numbers {
    ($($type:ty => $variant:ident),*) => {$(
        impl Present for $type {
            const HAS_ITEMS: bool = false;

            #[inline(always)]
            fn repeat(self, column: &mut Builder, count: usize) {
                let Values::$variant(vec) = &mut column.values else { mismatch::<Self>(column.kind) };
                if count == 1 { vec.push(self) } else { vec.extend(std::iter::repeat_n(self, count)) }
            }

            #[inline(always)]
            fn extend(column: &mut Builder, values: impl Iterator<Item = Option<Self>>) {
                let Values::$variant(vec) = &mut column.values else { mismatch::<Self>(column.kind) };
                column.nulls.extend(vec, values);
            }
        }
    )*};
}

numbers!(bool => Boolean, i32 => Int32, i64 => Int64, u64 => UInt64, f64 => Float64);

impl ListItem for i64 {
    fn lists(column: &mut Builder) -> &mut ItemLists<Self> {
        let Values::Int64List(lists) = &mut column.values else { mismatch::<[Self; 0]>(column.kind) };
        lists
    }
}

impl ListItem for f64 {
    fn lists(column: &mut Builder) -> &mut ItemLists<Self> {
        let Values::Float64List(lists) = &mut column.values else { mismatch::<[Self; 0]>(column.kind) };
        lists
    }
}

trait Textual<'a>: Copy {
    fn text(self) -> Cow<'a, str>;

    #[inline]
    fn key(self, labels: &mut Labels) -> i32 {
        labels.own.intern(&self.text()) as i32
    }
}

impl<'a> Textual<'a> for &'a str {
    fn text(self) -> Cow<'a, str> {
        self.into()
    }
}

impl<'a> Textual<'a> for &'a [u8] {
    fn text(self) -> Cow<'a, str> {
        lossy(self)
    }

    #[inline]
    fn key(self, labels: &mut Labels) -> i32 {
        labels.own.intern_lossy(self) as i32
    }
}

impl<'a> Textual<'a> for Entry<'a> {
    fn text(self) -> Cow<'a, str> {
        self.dictionary.text(self.index).into()
    }

    #[inline]
    fn key(self, labels: &mut Labels) -> i32 {
        labels.key_of(self)
    }
}

macro_rules! texts {
    ($($type:ty),*) => {$(
        impl Present for $type {
            const HAS_ITEMS: bool = true;

            #[inline]
            fn repeat(self, column: &mut Builder, count: usize) {
                match &mut column.values {
                    Values::Label(keys, labels) => keys.extend(std::iter::repeat_n(self.key(labels), count)),
                    Values::Text(lists) => {
                        let text = self.text();
                        (0..count).for_each(|_| lists.push(text.bytes()));
                    }
                    _ => mismatch::<Self>(column.kind),
                }
            }

            #[inline]
            fn extend(column: &mut Builder, values: impl Iterator<Item = Option<Self>>) {
                let Values::Label(keys, labels) = &mut column.values else {
                    return values.for_each(|value| match value {
                        Some(value) => Present::repeat(value, column, 1),
                        None => column.push_nulls(1),
                    });
                };
                column.nulls.extend(keys, values.map(|value| value.map(|value| value.key(labels))));
            }
        }
    )*};
}

texts!(&str, &[u8], Entry<'_>);
