//! A stable sort of more records than memory holds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bytemuck::Pod;
use tracemill_core::{Error, Result};

const PILE_BYTES: usize = 16 << 20;
/// So much of each pile is read at a time while they are merged.
const READ_BYTES: usize = 32 << 10;

/// What a [`Sorter`] sorts.
pub trait Sortable: Pod {
    /// What decides the order.
    type Key: Ord;

    /// This record's.
    fn key(&self) -> Self::Key;
}

/// Where a sort puts what does not fit into memory.
#[derive(Clone, Debug)]
pub struct Spill {
    /// That of the temporary file.
    pub folder: PathBuf,
    /// So much is sorted in memory at a time.
    pub pile_bytes: usize,
}

impl Default for Spill {
    fn default() -> Self {
        Self { folder: std::env::temp_dir(), pile_bytes: PILE_BYTES }
    }
}

/// Gathers records, and writes them to one temporary file in sorted piles.
#[derive(Debug)]
pub struct Sorter<T> {
    unsorted: Vec<T>,
    file: Option<File>,
    /// The positions of each pile's records in the file.
    piles: Vec<Range<usize>>,
}

impl<T> Default for Sorter<T> {
    fn default() -> Self {
        Self { unsorted: Vec::new(), file: None, piles: Vec::new() }
    }
}

struct Pile<T> {
    unread: Range<usize>,
    read: std::vec::IntoIter<T>,
}

impl<T: Pod> Pile<T> {
    fn next(&mut self, file: Option<&File>) -> io::Result<Option<T>> {
        if let Some(file) = file.filter(|_| self.read.len() == 0 && !self.unread.is_empty()) {
            let mut records = vec![T::zeroed(); self.unread.len().min(READ_BYTES / size_of::<T>())];
            file.read_exact_at(
                bytemuck::cast_slice_mut(&mut records),
                (self.unread.start * size_of::<T>()) as u64,
            )?;
            self.unread.start += records.len();
            self.read = records.into_iter();
        }
        Ok(self.read.next())
    }
}

impl<T: Sortable> Sorter<T> {
    fn spilled(&self) -> usize {
        self.piles.last().map_or(0, |pile| pile.end)
    }

    /// How many records it has been given.
    pub fn count(&self) -> usize {
        self.spilled() + self.unsorted.len()
    }

    /// Adds a record.
    #[inline]
    pub fn push(&mut self, record: T, spill: &Spill) -> Result<()> {
        self.unsorted.push(record);
        if size_of_val(&*self.unsorted) < spill.pile_bytes {
            return Ok(());
        }
        self.write_pile(spill).map_err(Error::at(&spill.folder))
    }

    fn write_pile(&mut self, spill: &Spill) -> io::Result<()> {
        self.unsorted.sort_by_key(T::key);
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&spill.folder)?),
        };
        file.write_all(bytemuck::cast_slice(&self.unsorted))?;
        self.piles.push(self.spilled()..self.count());
        self.unsorted.clear();
        Ok(())
    }

    /// Gives `take` the records in the order of their keys, and equal ones as they came.
    pub fn drain(mut self, spill: &Spill, mut take: impl FnMut(T) -> Result<()>) -> Result<()> {
        self.unsorted.sort_by_key(T::key);
        let on_disk = self.piles.into_iter().map(|unread| Pile { unread, read: Vec::new().into_iter() });
        let mut piles: Vec<_> =
            on_disk.chain([Pile { unread: 0..0, read: self.unsorted.into_iter() }]).collect();
        let (mut heads, mut order) = (vec![T::zeroed(); piles.len()], BinaryHeap::new());
        let mut due = 0..piles.len();
        loop {
            for pile in due {
                if let Some(record) =
                    piles[pile].next(self.file.as_ref()).map_err(Error::at(&spill.folder))?
                {
                    heads[pile] = record;
                    order.push(Reverse((record.key(), pile)));
                }
            }
            let Some(Reverse((_, pile))) = order.pop() else { return Ok(()) };
            take(heads[pile])?;
            due = pile..pile + 1;
        }
    }

    /// Like [`drain`](Self::drain), but gives `take` all neighbours that `belong_together` at once.
    pub fn drain_groups(
        self,
        spill: &Spill,
        belong_together: impl Fn(&T, &T) -> bool,
        mut take: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<()> {
        let mut group = Vec::new();
        self.drain(spill, |record| {
            if group.first().is_some_and(|first| !belong_together(first, &record)) {
                take(&group)?;
                group.clear();
            }
            group.push(record);
            Ok(())
        })?;
        if group.is_empty() { Ok(()) } else { take(&group) }
    }
}
