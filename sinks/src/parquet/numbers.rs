//! Numbers and lists of them: plain, as differences or through a dictionary.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_buffer::ToByteSlice;
use parquet::basic;
use parquet::errors::Result;
use tracemill_core::Encoding;

use super::bounds::{Bounds, Summary};
use super::distinct::Distinct;
use super::number::Number;
use super::page_rows::{for_each_page, leaf};
use super::pages::{ColumnChunk, Pages};
use super::{delta, hybrid};

const _: () = assert!(cfg!(target_endian = "little"), "plain pages are copies of Arrow's buffers");

pub(super) fn encode<T>(
    arrays: &[&dyn Array],
    encoding: Encoding,
    mut pages: Pages<'_>,
) -> Result<ColumnChunk>
where
    T: ArrowPrimitiveType<Native: Number>,
{
    let leaves = || arrays.iter().map(|&array| leaf(array));
    let column =
        Numbers { arrays, values: leaves().map(|leaf| &leaf.as_primitive::<T>().values()[..]).collect() };
    let count = leaves().map(|leaf| leaf.len() - leaf.null_count()).sum();
    let is_delta = encoding == Encoding::Delta && !<T::Native as Number>::IS_FLOAT;
    let dictionary = match encoding {
        Encoding::Dictionary => Some(Distinct::unlimited(count)),
        _ if is_delta => None,
        _ => Distinct::while_few(count),
    };
    if let Some(dictionary) = dictionary
        && let Some(bounds) = column.add_indexes(dictionary, &mut pages)?
    {
        return bounds.finish(pages);
    }
    pages.clear();
    column.add_values(is_delta, &mut pages)?.finish(pages)
}

struct Numbers<'a, N> {
    arrays: &'a [&'a dyn Array],
    /// Of each array's leaf.
    values: Vec<&'a [N]>,
}

impl<N: Number> Numbers<'_, N> {
    fn add_values(&self, is_delta: bool, pages: &mut Pages<'_>) -> Result<Bounds<N>> {
        let mut bounds = Bounds::new(pages);
        let gather = |_: &mut (), array: usize, rows, page: &mut Vec<_>| {
            page.extend_from_slice(&self.values[array][rows])
        };
        for_each_page(self.arrays, &mut (), gather, |_, rows| {
            let summary = Summary::of(rows.values);
            bounds.add_page(&summary, rows.null_count());
            if is_delta {
                let put = |out: &mut _| delta::put(rows.values, summary.is_constant, out);
                pages.add(&rows, basic::Encoding::DELTA_BINARY_PACKED, put)
            } else {
                pages.add(&rows, basic::Encoding::PLAIN, |out| {
                    out.extend_from_slice(rows.values.to_byte_slice())
                })
            }
        })?;
        Ok(bounds)
    }

    /// Gives up once the dictionary overflows.
    fn add_indexes(&self, mut dictionary: Distinct<N>, pages: &mut Pages<'_>) -> Result<Option<Bounds<N>>> {
        let mut bounds = Bounds::new(pages);
        let gather = |dictionary: &mut Distinct<N>, array: usize, rows, page: &mut _| {
            dictionary.index(&self.values[array][rows], page)
        };
        for_each_page(self.arrays, &mut dictionary, gather, |dictionary, rows| {
            let Some(entries) = dictionary.entries() else { return Ok(()) };
            bounds.add_page(&summarise(rows.values, entries), rows.null_count());
            pages.add(&rows, basic::Encoding::RLE_DICTIONARY, |out| {
                hybrid::put_indexes(rows.values, entries.len(), out)
            })
        })?;
        let Some(entries) = dictionary.entries() else { return Ok(None) };
        pages.add_dictionary(entries.len(), entries.to_byte_slice())?;
        Ok(Some(bounds))
    }
}

/// A page's bounds may be wider than its values, so those of the entries so far serve, if they are fewer.
fn summarise<N: Number>(indexes: &[u32], entries: &[N]) -> Summary<N> {
    // But its count of NaNs must be exact.
    let of_entries =
        (entries.len() < indexes.len()).then(|| Summary::of(entries)).filter(|summary| summary.nans == 0);
    of_entries.unwrap_or_else(|| {
        Summary::of(&indexes.iter().map(|&index| entries[index as usize]).collect::<Vec<_>>())
    })
}
