//! What traces tell and profiles cannot: who sent to whom, what ran when, and who waited for whom.

pub mod matrix;
pub mod pairs;
mod participants;
pub mod timeline;
pub mod tree;
pub mod waits;
mod written;

use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray};

pub use matrix::Matrix;
pub use timeline::Timeline;
pub use waits::Waits;

/// The value in `row`, unless it is null.
#[inline]
pub fn value_at<T: ArrowPrimitiveType>(column: &PrimitiveArray<T>, row: usize) -> Option<T::Native> {
    column.is_valid(row).then(|| column.value(row))
}

/// Nanoseconds as seconds.
pub fn seconds(nanoseconds: i64) -> f64 {
    nanoseconds as f64 / 1e9
}
