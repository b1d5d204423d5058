//! Joins or cuts a column's arrays into the rows of pages.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ListArray};
use arrow_buffer::{NullBuffer, NullBufferBuilder};
use parquet::errors::Result;

use super::ROWS_PER_PAGE;

pub(super) struct PageRows<'a, T> {
    /// Without the nulls.
    pub(super) values: &'a [T],
    pub(super) shape: Shape<'a>,
}

pub(super) enum Shape<'a> {
    Flat(Option<NullBuffer>),
    /// The length of each list. Neither lists nor items are null.
    Lists(&'a [usize]),
}

impl<T> PageRows<'_, T> {
    /// Parquet counts an empty list as a null.
    pub(super) fn null_count(&self) -> usize {
        match &self.shape {
            Shape::Flat(nulls) => nulls.as_ref().map_or(0, NullBuffer::null_count),
            Shape::Lists(lengths) => lengths.iter().filter(|&&length| length == 0).count(),
        }
    }

    pub(super) fn row_count(&self) -> usize {
        match self.shape {
            Shape::Flat(_) => self.values.len() + self.null_count(),
            Shape::Lists(lengths) => lengths.len(),
        }
    }
}

/// The array itself, or the items of a list array.
pub(super) fn leaf(array: &dyn Array) -> &dyn Array {
    array.as_list_opt::<i32>().map_or(array, |lists| lists.values())
}

/// `gather` appends the values in a range of one array's [`leaf`] that has no null. It and `visit` take
/// turns with `state`.
pub(super) fn for_each_page<S, T>(
    arrays: &[&dyn Array],
    state: &mut S,
    gather: impl FnMut(&mut S, usize, Range<usize>, &mut Vec<T>),
    visit: impl FnMut(&S, PageRows<'_, T>) -> Result<()>,
) -> Result<()> {
    match arrays.iter().map(|array| array.as_list_opt()).collect::<Option<Vec<_>>>() {
        Some(lists) => for_each_list_page(&lists, state, gather, visit),
        None => for_each_flat_page(arrays, state, gather, visit),
    }
}

fn for_each_flat_page<S, T>(
    arrays: &[&dyn Array],
    state: &mut S,
    mut gather: impl FnMut(&mut S, usize, Range<usize>, &mut Vec<T>),
    mut visit: impl FnMut(&S, PageRows<'_, T>) -> Result<()>,
) -> Result<()> {
    let mut rows_left: usize = arrays.iter().map(|array| array.len()).sum();
    let (mut values, mut nulls) =
        (Vec::with_capacity(rows_left.min(ROWS_PER_PAGE)), NullBufferBuilder::new(0));
    for (index, array) in arrays.iter().enumerate() {
        let mut start = 0;
        while start < array.len() {
            let rows = (array.len() - start).min(ROWS_PER_PAGE - nulls.len());
            match array.nulls().map(|nulls| nulls.slice(start, rows)) {
                Some(part) => {
                    part.valid_slices()
                        .for_each(|(from, to)| gather(state, index, start + from..start + to, &mut values));
                    nulls.append_buffer(&part);
                }
                None => {
                    gather(state, index, start..start + rows, &mut values);
                    nulls.append_n_non_nulls(rows);
                }
            }
            (start, rows_left) = (start + rows, rows_left - rows);
            if nulls.len() == ROWS_PER_PAGE || rows_left == 0 {
                visit(state, PageRows { values: &values, shape: Shape::Flat(nulls.finish()) })?;
                values.clear();
            }
        }
    }
    Ok(())
}

/// A page ends with a list, as the index of pages requires.
fn for_each_list_page<S, T>(
    arrays: &[&ListArray],
    state: &mut S,
    mut gather: impl FnMut(&mut S, usize, Range<usize>, &mut Vec<T>),
    mut visit: impl FnMut(&S, PageRows<'_, T>) -> Result<()>,
) -> Result<()> {
    let mut rows_left: usize = arrays.iter().map(|array| array.len()).sum();
    let (mut values, mut lengths) = (Vec::new(), Vec::new());
    for (index, array) in arrays.iter().enumerate() {
        let mut waiting = array.offsets()[0] as usize..array.offsets()[0] as usize;
        for length in array.offsets().lengths() {
            lengths.push(length);
            waiting.end += length;
            rows_left -= 1;
            if (values.len() + waiting.len()).max(lengths.len()) >= ROWS_PER_PAGE || rows_left == 0 {
                gather(state, index, waiting.clone(), &mut values);
                waiting.start = waiting.end;
                visit(state, PageRows { values: &values, shape: Shape::Lists(&lengths) })?;
                values.clear();
                lengths.clear();
            }
        }
        gather(state, index, waiting, &mut values);
    }
    Ok(())
}
