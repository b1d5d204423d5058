//! The names of a log's records, each with its mount.

use foldhash::HashMap;
use tracemill_core::{Dictionary, Entry};

use super::mounts::{MountTable, MountTexts};
use super::tables::file;
use tracemill_core::{Each, Fill};

/// A record's name and mount, as numbers in their dictionaries.
#[derive(Clone, Copy, Default)]
pub(super) struct Named {
    name: Option<u32>,
    mount: Option<MountTexts>,
}

pub(super) struct Names {
    texts: Dictionary,
    by_id: HashMap<u64, Named>,
    mounts: MountTable,
}

impl Names {
    pub(super) fn new(mounts: MountTable) -> Self {
        Self { texts: Dictionary::default(), by_id: HashMap::default(), mounts }
    }

    /// Makes room for the names in this many bytes of the region.
    pub(super) fn reserve(&mut self, bytes: usize) {
        const USUAL_ENTRY_BYTES: usize = 32;
        self.texts.reserve(bytes / USUAL_ENTRY_BYTES, bytes);
        self.by_id.reserve(bytes / USUAL_ENTRY_BYTES);
    }

    /// Every rank may list an id. The first name stands, unless it is empty.
    pub(super) fn add(&mut self, id: u64, name: &[u8]) {
        let named = self.by_id.entry(id).or_default();
        if named.name.is_none_or(|earlier| self.texts.text(earlier).is_empty()) {
            *named = Named { name: Some(self.texts.intern_lossy(name)), mount: self.mounts.holding(name) };
        }
    }

    pub(super) fn memory(&self) -> usize {
        self.texts.memory() + self.by_id.len() * 2 * size_of::<(u64, Named)>()
    }

    #[inline]
    pub(super) fn find(&self, id: u64) -> Named {
        self.by_id.get(&id).copied().unwrap_or_default()
    }

    pub(super) fn name(&self, id: u64) -> Option<&str> {
        Some(self.texts.text(self.find(id).name?))
    }

    #[inline]
    pub(super) fn file_name(&self, named: Named) -> Option<Entry<'_>> {
        named.name.map(|name| self.texts.entry(name))
    }

    /// The name, mount point and file system type of each row.
    pub(super) fn files(&self, named: &[Named]) -> impl Fill<file::Shape> {
        let [mount_point, fs_type] = self.mounts.texts_of(named.iter().map(|named| named.mount));
        file::Values {
            file_name: Each(named.iter().map(|&named| self.file_name(named))),
            mount_point,
            fs_type,
        }
    }
}
