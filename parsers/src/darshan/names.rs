//! The names of a log's records, each with its mount.

use foldhash::HashMap;
use tracemill_core::{Append, Dictionary, Entry};

use super::records::{Base, Mount};

/// A record's name and mount, as numbers in the dictionary.
#[derive(Clone, Copy, Default)]
pub(super) struct Named {
    name: Option<u32>,
    mount: Option<[u32; 2]>,
}

#[derive(Default)]
pub(super) struct Names {
    texts: Dictionary,
    by_id: HashMap<u64, Named>,
    /// Point and type, in stored order.
    mounts: Vec<[u32; 2]>,
}

impl Names {
    pub(super) fn add_mount(&mut self, mount: Mount<'_>) {
        let entry = [mount.point, mount.fs_type].map(|text| self.texts.intern_lossy(text));
        self.mounts.push(entry);
    }

    /// Every rank may list an id. The first name stands, unless it is empty.
    pub(super) fn add(&mut self, id: u64, name: &[u8]) {
        if self.name(id).is_some_and(|known| !known.is_empty()) {
            return;
        }
        let name = self.texts.intern_lossy(name);
        self.by_id.insert(id, Named { name: Some(name), mount: self.mount_of(self.texts.text(name)) });
    }

    /// The longest mount point above `path`, and the first of equals.
    fn mount_of(&self, path: &str) -> Option<[u32; 2]> {
        let point = |mount: &[u32; 2]| self.texts.text(mount[0]);
        let is_above = |mount: &[u32; 2]| {
            // HDF5 and PnetCDF objects are named `FILE:object`, and a file can be a mount point.
            let rest = path.strip_prefix(point(mount));
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with(['/', ':']) || point(mount).ends_with('/')
            })
        };
        self.mounts.iter().copied().rev().filter(is_above).max_by_key(|mount| point(mount).len())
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

    /// Fills `file_name`, `mount_point` and `fs_type` with a value per row.
    pub(super) fn fill_each(&self, rows: &mut Append<'_>, named: &[Named]) {
        let of_mount = |part: usize| {
            named.iter().map(move |named| named.mount.map(|mount| self.texts.entry(mount[part])))
        };
        rows.each(named.iter().map(|&named| self.file_name(named))).each(of_mount(0)).each(of_mount(1));
    }

    /// Fills the columns from `record_id` to `fs_type` of one row.
    pub(super) fn fill_one(&self, row: &mut Append<'_>, base: Base) {
        self.fill_each(row.put(base.id).put(base.rank as i32), &[self.find(base.id)]);
    }
}
