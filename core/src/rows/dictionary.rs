//! A set of strings, each with a number.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use hashbrown::HashTable;

use super::column::Contents;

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

impl Clone for Dictionary {
    /// The copy has a serial of its own, since the two can go on to give one number to different strings.
    fn clone(&self) -> Self {
        let Self { serial: _, text, ends, indexes, hasher } = self;
        let (text, ends, indexes, hasher) = (text.clone(), ends.clone(), indexes.clone(), hasher.clone());
        Self { text, ends, indexes, hasher, ..Self::default() }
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
        indexes.reserve(strings, |&index| hasher.hash_one(bytes_at(text, ends, index)));
        ends.reserve(strings);
        text.reserve(bytes);
    }

    /// The number of `value`, which is added if it is new.
    pub fn intern(&mut self, value: &str) -> u32 {
        self.look_up(value.as_bytes()).unwrap_or_else(|hash| self.insert(hash, value))
    }

    /// Like [`intern`](Self::intern), for bytes that may not be UTF-8.
    pub fn intern_lossy(&mut self, value: &[u8]) -> u32 {
        // Bytes that are found need no check.
        self.look_up(value).unwrap_or_else(|hash| match lossy(value) {
            Cow::Borrowed(text) => self.insert(hash, text),
            Cow::Owned(text) => self.intern(&text),
        })
    }

    /// The number of `value`, if it is there.
    pub fn find(&self, value: &str) -> Option<u32> {
        self.look_up(value.as_bytes()).ok()
    }

    /// The number of `value`, or else its hash.
    #[inline]
    fn look_up(&self, value: &[u8]) -> Result<u32, u64> {
        let Self { text, ends, indexes, hasher, .. } = self;
        let hash = hasher.hash_one(value);
        indexes.find(hash, |&index| bytes_at(text, ends, index) == value).copied().ok_or(hash)
    }

    fn insert(&mut self, hash: u64, value: &str) -> u32 {
        let Self { text, ends, indexes, hasher, .. } = self;
        let index = ends.len() as u32;
        text.push_str(value);
        ends.push(text.len());
        indexes.insert_unique(hash, index, |&index| hasher.hash_one(bytes_at(text, ends, index)));
        index
    }

    /// The string with this number.
    #[inline]
    pub fn text(&self, index: u32) -> &str {
        &self.text[range(&self.ends, index)]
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

    pub(super) fn contents(&self) -> Contents {
        Contents { items: self.text.len(), labels: self.ends.len() }
    }

    pub(super) fn serial(&self) -> u64 {
        self.serial
    }

    pub(super) fn into_parts(self) -> (String, Vec<usize>) {
        (self.text, self.ends)
    }
}

#[inline]
fn range(ends: &[usize], index: u32) -> Range<usize> {
    let index = index as usize;
    index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]
}

#[inline]
fn bytes_at<'a>(text: &'a str, ends: &[usize], index: u32) -> &'a [u8] {
    &text.as_bytes()[range(ends, index)]
}

pub(super) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    // The plain check is several times faster than the lossy one, and nearly always passes.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}
