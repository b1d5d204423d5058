//! Columns of repeated text. Each distinct string of a batch is hashed once, and each row costs a lookup.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use foldhash::HashMap;
use parquet::basic::Encoding;
use parquet::errors::Result;
use parquet::file::statistics::Statistics;

use super::hybrid;
use super::page_rows::for_each_page;
use super::pages::{ColumnChunk, Pages};

const UNSEEN: u32 = u32::MAX;

/// The strings that rows use, in order of first use. A sliced batch has others, which must not be stored.
#[derive(Default)]
struct Dictionary<'a> {
    indexes: HashMap<&'a str, u32>,
    plain: Vec<u8>,
}

impl<'a> Dictionary<'a> {
    #[inline(never)]
    fn index(&mut self, text: &'a str) -> u32 {
        let next = self.indexes.len() as u32;
        *self.indexes.entry(text).or_insert_with(|| {
            self.plain.extend_from_slice(&(text.len() as u32).to_le_bytes());
            self.plain.extend_from_slice(text.as_bytes());
            next
        })
    }
}

pub(super) fn encode(arrays: &[&dyn Array], mut pages: Pages<'_>) -> Result<ColumnChunk> {
    let labels: Vec<_> = arrays.iter().map(|array| array.as_dictionary::<Int32Type>()).collect();
    let mut dictionary = Dictionary::default();
    let (mut translated_array, mut index_of_key) = (None, Vec::new());
    for_each_page(
        arrays,
        &mut dictionary,
        |dictionary, array, rows, indexes| {
            let texts = labels[array].values().as_string::<i32>();
            if translated_array.replace(array) != Some(array) {
                index_of_key.clear();
                index_of_key.resize(texts.len(), UNSEEN);
            }
            if texts.len() == 1 {
                return indexes.extend(std::iter::repeat_n(dictionary.index(texts.value(0)), rows.len()));
            }
            indexes.extend(labels[array].keys().values()[rows].iter().map(|&key| {
                let index = &mut index_of_key[key as usize];
                if *index == UNSEEN {
                    *index = dictionary.index(texts.value(key as usize));
                }
                *index
            }));
        },
        |dictionary, rows| {
            let entries = dictionary.indexes.len();
            pages.add(&rows, Encoding::RLE_DICTIONARY, |out| hybrid::put_indexes(rows.values, entries, out))
        },
    )?;
    let Dictionary { indexes, plain } = dictionary;
    pages.add_dictionary(indexes.len(), &plain)?;
    let nulls = arrays.iter().map(|array| array.null_count() as u64).sum();
    pages.finish(Statistics::byte_array(None, None, None, Some(nulls), false), None)
}
