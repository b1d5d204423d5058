//! The statistics of a column of numbers, by page and in all.

use arrow_buffer::ToByteSlice;
use parquet::errors::Result;
use parquet::file::metadata::ColumnIndexBuilder;

use super::number::Number;
use super::pages::{ColumnChunk, Pages};

/// What a reader can skip a page or a chunk by.
pub(super) struct Summary<N> {
    /// They mean nothing where there is a NaN.
    bounds: Option<[N; 2]>,
    pub(super) nans: usize,
    pub(super) is_constant: bool,
}

impl<N: Number> Summary<N> {
    pub(super) fn of(values: &[N]) -> Self {
        // Most counters never change, and comparing bytes is far faster than ordering numbers.
        let is_constant =
            values.len() < 2 || values[1..].to_byte_slice() == values[..values.len() - 1].to_byte_slice();
        let bounds = N::bounds(values.iter().copied().take(if is_constant { 1 } else { values.len() }));
        let has_nan = bounds.is_some_and(|bounds| bounds.into_iter().any(N::is_nan));
        let nans = if has_nan { values.iter().filter(|value| value.is_nan()).count() } else { 0 };
        Self { bounds, nans, is_constant }
    }
}

pub(super) struct Bounds<N> {
    page_index: ColumnIndexBuilder,
    of_pages: Vec<N>,
    nulls: u64,
    nans: u64,
}

impl<N: Number> Bounds<N> {
    pub(super) fn new(pages: &Pages<'_>) -> Self {
        let page_index = ColumnIndexBuilder::new(pages.column.physical_type());
        Self { page_index, of_pages: Vec::new(), nulls: 0, nans: 0 }
    }

    pub(super) fn add_page(&mut self, &Summary { bounds, nans, .. }: &Summary<N>, nulls: usize) {
        let [least, greatest] =
            bounds.map(|bounds| bounds.map(|bound| bound.to_byte_slice().to_vec())).unwrap_or_default();
        self.page_index.append(
            bounds.is_none(),
            least,
            greatest,
            nulls as i64,
            N::IS_FLOAT.then_some(nans as i64),
        );
        self.of_pages.extend(bounds.into_iter().flatten());
        self.nulls += nulls as u64;
        self.nans += nans as u64;
    }

    pub(super) fn finish(self, pages: Pages<'_>) -> Result<ColumnChunk> {
        // A reader that trusts bounds would skip the NaNs that a filter asks for.
        let bounds = Summary::of(&self.of_pages).bounds.filter(|_| self.nans == 0);
        let statistics = N::statistics(bounds, self.nulls, N::IS_FLOAT.then_some(self.nans));
        pages.finish(statistics, (self.nans == 0).then(|| self.page_index.build()).transpose()?)
    }
}
