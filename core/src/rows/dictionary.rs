//! A set of strings, each with a number.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use hashbrown::HashTable;

/// Distinct strings, numbered from 0 in order of arrival and held without an allocation each.
///
/// A format keeps its names here. Appending an [`Entry`] to a label column then costs an array
/// lookup, where appending a `&str` costs a hash.
#[derive(Debug)]
pub struct Dictionary {
    serial: u64,
    text: String,
    ends: Vec<usize>,
    indexes: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

/// One string of a [`Dictionary`].
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub(super) dictionary: &'a Dictionary,
    pub(super) index: u32,
}

impl Default for Dictionary {
    fn default() -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            text: String::new(),
            ends: Vec::new(),
            indexes: HashTable::new(),
            hasher: Default::default(),
        }
    }
}

impl<'a> FromIterator<&'a str> for Dictionary {
    fn from_iter<I: IntoIterator<Item = &'a str>>(values: I) -> Self {
        let mut dictionary = Self::default();
        for value in values {
            dictionary.intern(value);
        }
        dictionary
    }
}

impl Dictionary {
    /// Makes room for about this many more strings, of this many bytes in all.
    pub fn reserve(&mut self, strings: usize, bytes: usize) {
        let Self { text, ends, indexes, hasher, .. } = self;
        indexes.reserve(strings, |&index| hasher.hash_one(slice(text, ends, index)));
        ends.reserve(strings);
        text.reserve(bytes);
    }

    /// The number of `value`, which is added if it is new.
    pub fn intern(&mut self, value: &str) -> u32 {
        let Self { text, ends, indexes, hasher, .. } = self;
        let hash = hasher.hash_one(value);
        if let Some(&index) = indexes.find(hash, |&index| slice(text, ends, index) == value) {
            return index;
        }
        let index = ends.len() as u32;
        text.push_str(value);
        ends.push(text.len());
        indexes.insert_unique(hash, index, |&index| hasher.hash_one(slice(text, ends, index)));
        index
    }

    /// Like [`intern`](Self::intern), for bytes that may not be UTF-8.
    pub fn intern_lossy(&mut self, value: &[u8]) -> u32 {
        self.intern(&lossy(value))
    }

    /// The number of `value`, if it is there.
    pub fn find(&self, value: &str) -> Option<u32> {
        self.indexes.find(self.hasher.hash_one(value), |&index| self.text(index) == value).copied()
    }

    /// The string with this number.
    #[inline]
    pub fn text(&self, index: u32) -> &str {
        slice(&self.text, &self.ends, index)
    }

    /// The string with this number, as a value for a column.
    #[inline]
    pub fn entry(&self, index: u32) -> Entry<'_> {
        Entry { dictionary: self, index }
    }

    /// The bytes held, for leases and limits.
    pub fn memory(&self) -> usize {
        self.text.len() + self.ends.len() * (size_of::<usize>() + 2 * size_of::<u32>())
    }

    pub(super) fn serial(&self) -> u64 {
        self.serial
    }

    pub(super) fn into_parts(self) -> (String, Vec<usize>) {
        (self.text, self.ends)
    }
}

#[inline]
fn slice<'a>(text: &'a str, ends: &[usize], index: u32) -> &'a str {
    let index = index as usize;
    &text[index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]]
}

pub(super) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    // The plain check is several times faster than the lossy one, and nearly always passes.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}
