//! The types of numbers, as Parquet stores and orders them.

use arrow_buffer::ArrowNativeType;
use parquet::file::statistics::{Statistics, ValueStatistics};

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
        let [least, greatest] = ordered.map(|bits| Self::from_bits(flip(bits).cast_unsigned()));
        // Parquet's order takes both zeros for equal, and asks for the bounds that hold either.
        Some([if least == 0.0 { -0.0 } else { least }, if greatest == 0.0 { 0.0 } else { greatest }])
    }

    fn is_nan(self) -> bool {
        self.is_nan()
    }

    fn statistics(bounds: Option<[Self; 2]>, nulls: u64, nans: Option<u64>) -> Statistics {
        statistics(bounds, nulls, false).with_nan_count(nans).into()
    }
}
