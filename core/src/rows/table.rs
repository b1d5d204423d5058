//! The rows of one table, on their way to a batch.

use arrow_array::{RecordBatch, RecordBatchOptions};

use super::Value;
use super::column::Builder;
use super::value::{ListItem, Present};
use crate::schema::{Result, Selection, Table};

/// Builds one batch outside a scan, such as an aggregator's result.
#[derive(Debug)]
pub struct TableBuilder {
    selection: Selection,
    /// One per column of the table; `None` where the column is not selected.
    columns: Vec<Option<Builder>>,
    rows: usize,
    row_bytes: usize,
    item_bytes: usize,
}

impl TableBuilder {
    /// An empty batch of every column of `table`.
    pub fn new(table: &Table) -> Self {
        Self::selected(&table.all())
    }

    pub(super) fn selected(selection: &Selection) -> Self {
        let mut columns: Vec<_> = selection.table().columns().iter().map(|_| None).collect();
        for (&index, column) in selection.indexes().iter().zip(selection.columns()) {
            columns[index] = Some(Builder::new(column));
        }
        let row_bytes = Self::row_bytes(selection);
        Self { selection: selection.clone(), columns, rows: 0, row_bytes, item_bytes: 0 }
    }

    /// At least 1, so that a task which only counts rows still comes to an end.
    pub(super) fn row_bytes(selection: &Selection) -> usize {
        selection.columns().map(|column| Builder::row_bytes(column.kind())).sum::<usize>().max(1)
    }

    /// Adds one row.
    pub fn row(&mut self) -> Append<'_> {
        self.append(1)
    }

    /// Adds `count` rows.
    #[inline]
    pub fn append(&mut self, count: usize) -> Append<'_> {
        self.rows += count;
        let columns = if count == 0 { &mut [] } else { self.columns.as_mut_slice() };
        Append { columns: columns.iter_mut(), count, rows: self.rows, item_bytes: Some(&mut self.item_bytes) }
    }

    /// The batch.
    pub fn finish(mut self) -> Result<RecordBatch> {
        let builders = self.selection.indexes().iter().filter_map(|&index| self.columns[index].take());
        let arrays = builders.map(Builder::finish).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        Ok(RecordBatch::try_new_with_options(self.selection.schema(), arrays, &options)?)
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    /// About the size that the batch has so far.
    pub fn bytes(&self) -> usize {
        self.rows * self.row_bytes + self.item_bytes
    }

    pub(super) fn reserve(&mut self, rows: usize) {
        self.columns_mut().for_each(|column| column.reserve(rows));
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = &Builder> {
        self.columns.iter().flatten()
    }

    pub(super) fn columns_mut(&mut self) -> impl Iterator<Item = &mut Builder> {
        self.columns.iter_mut().flatten()
    }

    pub(super) fn truncate(&mut self, rows: usize) {
        self.rows = rows;
        self.columns_mut().for_each(|column| column.truncate(rows));
    }
}

/// New rows that are being filled, one call per column in the table's order.
///
/// A call for a column that nobody selected does nothing, and does not run its iterator.
///
/// # Panics
///
/// On a value of the wrong type, a null where none is allowed, an iterator of the wrong length, or a
/// column left out. Inside a scan, such a panic fails the source and nothing else.
#[derive(Debug)]
pub struct Append<'a> {
    columns: std::slice::IterMut<'a, Option<Builder>>,
    count: usize,
    /// The length that each column must reach.
    rows: usize,
    item_bytes: Option<&'a mut usize>,
}

impl Append<'_> {
    /// Rows of a table that nobody selected.
    pub(super) fn discarded() -> Self {
        Self { columns: [].iter_mut(), count: 0, rows: 0, item_bytes: None }
    }

    /// Gives every new row the same value.
    #[inline(always)]
    pub fn put<V: Value>(&mut self, value: V) -> &mut Self {
        let count = self.count;
        self.fill(
            V::Present::HAS_ITEMS,
            #[inline(always)]
            |column| match value.present() {
                Some(value) => value.repeat(column, count),
                None => column.push_nulls(count),
            },
        )
    }

    /// Gives each new row its own value.
    #[inline(always)]
    pub fn each<V: Value>(&mut self, values: impl IntoIterator<Item = V>) -> &mut Self {
        self.fill(
            V::Present::HAS_ITEMS,
            #[inline(always)]
            |column| V::Present::extend(column, values.into_iter().map(V::present)),
        )
    }

    /// Gives each new row its own list of `i64` or `f64`.
    pub fn lists<T: ListItem>(
        &mut self,
        lists: impl IntoIterator<Item = impl IntoIterator<Item = T>>,
    ) -> &mut Self {
        self.fill(true, |column| lists.into_iter().for_each(|list| T::lists(column).push(list)))
    }

    /// Leaves the column null in every new row.
    pub fn null(&mut self) -> &mut Self {
        self.put(None::<bool>)
    }

    #[inline(always)]
    fn fill(&mut self, has_items: bool, fill: impl FnOnce(&mut Builder)) -> &mut Self {
        match self.columns.next() {
            Some(Some(column)) => {
                let before = has_items.then(|| column.item_bytes());
                fill(column);
                assert!(column.rows() == self.rows, "a column was given the wrong number of values");
                if let (Some(before), Some(total)) = (before, &mut self.item_bytes) {
                    **total += column.item_bytes() - before;
                }
            }
            Some(None) => {}
            None => assert!(self.count == 0, "more values than columns"),
        }
        self
    }
}

impl Drop for Append<'_> {
    #[inline]
    fn drop(&mut self) {
        assert!(self.columns.len() == 0 || std::thread::panicking(), "a column was left without values");
    }
}
