//! Numbers and lists of them: plain, as differences or through a dictionary, with each page's bounds.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_buffer::{ArrowNativeType, ToByteSlice};
use parquet::basic;
use parquet::errors::Result;
use parquet::file::metadata::ColumnIndexBuilder;
use parquet::file::statistics::{Statistics, ValueStatistics};
use tracemill_core::Encoding;

use super::distinct::Distinct;
use super::page_rows::{for_each_page, leaf};
use super::pages::{ColumnChunk, Pages};
use super::{delta, hybrid};

const _: () = assert!(cfg!(target_endian = "little"), "plain pages are copies of Arrow's buffers");

pub(super) trait Number: ArrowNativeType {
    const IS_FLOAT: bool = false;

    /// The bits, with the sign extended.
    fn stored(self) -> i64;

    /// Cuts a difference to the type's width.
    fn wrap(difference: i64) -> i64 {
        difference
    }

    /// The least and the greatest of some values, in Parquet's order for the type.
    fn bounds(values: impl Iterator<Item = Self>) -> Option<[Self; 2]>;

    fn is_nan(self) -> bool {
        false
    }

    fn statistics(bounds: Option<[Self; 2]>, nulls: u64, nans: Option<u64>) -> Statistics;
}

fn bounds<T: Ord + Copy>(mut values: impl Iterator<Item = T>) -> Option<[T; 2]> {
    let first = values.next()?;
    Some(values.fold([first; 2], |[least, greatest], value| [least.min(value), greatest.max(value)]))
}

fn statistics<T: Copy>(bounds: Option<[T; 2]>, nulls: u64, is_signed: bool) -> ValueStatistics<T> {
    let [least, greatest] = [0, 1].map(|side| bounds.map(|bounds| bounds[side]));
    ValueStatistics::new(least, greatest, None, Some(nulls), false)
        .with_backwards_compatible_min_max(is_signed)
}

macro_rules! integers {
    ($($type:ty as $stored:ty),*) => {$(
        impl Number for $type {
            fn stored(self) -> i64 {
                self as i64
            }

            fn wrap(difference: i64) -> i64 {
                difference as $stored as i64
            }

            fn bounds(values: impl Iterator<Item = Self>) -> Option<[Self; 2]> {
                bounds(values)
            }

            fn statistics(bounds: Option<[Self; 2]>, nulls: u64, _: Option<u64>) -> Statistics {
                statistics(bounds.map(|bounds| bounds.map(|bound| bound as $stored)), nulls, Self::MIN != 0).into()
            }
        }
    )*};
}

integers!(i32 as i32, i64 as i64, u64 as i64);

impl Number for f64 {
    const IS_FLOAT: bool = true;

    fn stored(self) -> i64 {
        self.to_bits().cast_signed()
    }

    fn bounds(values: impl Iterator<Item = Self>) -> Option<[Self; 2]> {
        // Maps the bits onto IEEE 754's total order, and back.
        let flip = |bits: i64| bits ^ (bits >> 63 & i64::MAX);
        let ordered = bounds(values.map(|value| flip(value.stored())))?;
        Some(ordered.map(|bits| Self::from_bits(flip(bits).cast_unsigned())))
    }

    fn is_nan(self) -> bool {
        self.is_nan()
    }

    fn statistics(bounds: Option<[Self; 2]>, nulls: u64, nans: Option<u64>) -> Statistics {
        statistics(bounds, nulls, false).with_nan_count(nans).into()
    }
}

/// What a reader can skip a page or a chunk by.
struct Summary<N> {
    /// A NaN is a bound only where there is nothing else.
    bounds: Option<[N; 2]>,
    nans: usize,
    is_constant: bool,
}

impl<N: Number> Summary<N> {
    fn of(values: &[N]) -> Self {
        // Most counters never change, and comparing bytes is far faster than ordering numbers.
        let is_constant =
            values.len() < 2 || values[1..].to_byte_slice() == values[..values.len() - 1].to_byte_slice();
        let bounds = N::bounds(values.iter().copied().take(if is_constant { 1 } else { values.len() }));
        if !bounds.is_some_and(|bounds| bounds.into_iter().any(N::is_nan)) {
            return Self { bounds, nans: 0, is_constant };
        }
        let numbers = || values.iter().copied().filter(|value| !value.is_nan());
        Self { bounds: N::bounds(numbers()).or(bounds), nans: values.len() - numbers().count(), is_constant }
    }
}

pub(super) fn encode<T>(
    arrays: &[&dyn Array],
    encoding: Encoding,
    mut pages: Pages<'_>,
) -> Result<ColumnChunk>
where
    T: ArrowPrimitiveType<Native: Number>,
{
    let is_float = <T::Native as Number>::IS_FLOAT;
    let numbers: Vec<&[T::Native]> =
        arrays.iter().map(|&array| &leaf(array).as_primitive::<T>().values()[..]).collect();
    let is_delta = encoding == Encoding::Delta && !is_float;
    let count = arrays.iter().map(|&array| leaf(array).len() - leaf(array).null_count()).sum();
    let mut dictionary = match encoding {
        Encoding::Dictionary => Some(Distinct::unlimited(count)),
        _ if is_delta => None,
        _ => Distinct::while_few(count),
    };
    let mut indexes = Vec::new();
    let mut page_index = ColumnIndexBuilder::new(pages.column.physical_type());
    let (mut page_bounds, mut nulls, mut nans) = (Vec::new(), 0, 0);
    let gather = |array: usize, rows, values: &mut Vec<_>| values.extend_from_slice(&numbers[array][rows]);
    for_each_page(arrays, gather, |rows| {
        let is_indexed = dictionary.as_mut().is_some_and(|known| known.index(rows.values, &mut indexes));
        let entries = dictionary.as_ref().map_or(&[][..], Distinct::values);
        // The first page has every entry, and they are far fewer than its values.
        let summary = (is_indexed && pages.is_empty()).then(|| Summary::of(entries));
        let summary = summary.filter(|summary| summary.nans == 0).unwrap_or_else(|| Summary::of(rows.values));
        let [least, greatest] = summary
            .bounds
            .map(|bounds| bounds.map(|bound| bound.to_byte_slice().to_vec()))
            .unwrap_or_default();
        let page_nans = is_float.then_some(summary.nans as i64);
        page_index.append(rows.values.is_empty(), least, greatest, rows.null_count() as i64, page_nans);
        page_bounds.extend(summary.bounds.into_iter().flatten());
        (nulls, nans) = (nulls + rows.null_count() as u64, nans + summary.nans as u64);

        if is_indexed {
            let put = |out: &mut _| hybrid::put_indexes(&indexes, entries.len(), out);
            pages.add(&rows, basic::Encoding::RLE_DICTIONARY, put)
        } else if is_delta {
            let put = |out: &mut _| delta::put(rows.values, summary.is_constant, out);
            pages.add(&rows, basic::Encoding::DELTA_BINARY_PACKED, put)
        } else {
            pages.add(&rows, basic::Encoding::PLAIN, |out| out.extend_from_slice(rows.values.to_byte_slice()))
        }
    })?;
    if let Some(entries) = dictionary.as_ref().filter(|known| known.is_used()).map(Distinct::values) {
        pages.add_dictionary(entries.len(), entries.to_byte_slice())?;
    }
    let statistics = Number::statistics(Summary::of(&page_bounds).bounds, nulls, is_float.then_some(nans));
    pages.finish(statistics, Some(page_index.build()?))
}
