//! The names of a log's records, each with its mount.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use tracemill_core::{Append, Dictionary, Entry};

use super::records::{Base, Mount, WORD};

/// A record's name and mount, as numbers in the dictionary.
#[derive(Clone, Copy, Default)]
pub(super) struct Named {
    name: Option<u32>,
    mount: Option<[u32; 2]>,
}

/// An entry of the mount table. Most are never used, and so never enter the dictionary.
struct MountEntry {
    /// In [`Names::mount_text`].
    point: Range<usize>,
    fs_type: Range<usize>,
    /// The point's [`lead`], and the bits that it fills. They rule out nearly every mount at once.
    lead: u64,
    mask: u64,
    interned: Option<[u32; 2]>,
}

/// The first bytes of a path as one number.
fn lead(path: &[u8]) -> u64 {
    let of_short = || path.iter().rev().fold(0, |word, &byte| word << u8::BITS | u64::from(byte));
    path.first_chunk().map_or_else(of_short, |&bytes| u64::from_le_bytes(bytes))
}

#[derive(Default)]
pub(super) struct Names {
    texts: Dictionary,
    by_id: HashMap<u64, Named>,
    mount_text: Vec<u8>,
    mounts: Vec<MountEntry>,
}

impl Names {
    pub(super) fn set_mounts(&mut self, mounts: &[Mount<'_>]) {
        self.mount_text.reserve(mounts.iter().map(|mount| mount.point.len() + mount.fs_type.len()).sum());
        let mut keep = |text: &[u8]| {
            self.mount_text.extend_from_slice(text);
            self.mount_text.len() - text.len()..self.mount_text.len()
        };
        self.mounts = mounts
            .iter()
            .map(|mount| MountEntry {
                point: keep(mount.point),
                fs_type: keep(mount.fs_type),
                lead: lead(mount.point),
                mask: lead(&[u8::MAX; WORD][..mount.point.len().min(WORD)]),
                interned: None,
            })
            .collect();
    }

    /// Makes room for the names in this many bytes of the region.
    pub(super) fn reserve(&mut self, bytes: usize) {
        const USUAL_ENTRY_BYTES: usize = 32;
        self.texts.reserve(bytes / USUAL_ENTRY_BYTES, bytes);
        self.by_id.reserve(bytes / USUAL_ENTRY_BYTES);
    }

    /// Every rank may list an id. The first name stands, unless it is empty.
    pub(super) fn add(&mut self, id: u64, name: &[u8]) {
        if self.name(id).is_none_or(str::is_empty) {
            let named = Named { name: Some(self.texts.intern_lossy(name)), mount: self.mount_of(name) };
            self.by_id.insert(id, named);
        }
    }

    fn mount_of(&mut self, path: &[u8]) -> Option<[u32; 2]> {
        let text = |range: &Range<usize>| &self.mount_text[range.clone()];
        let is_above = |point: &[u8]| {
            // HDF5 and PnetCDF objects are named `FILE:object`, and a file can be a mount point.
            let ends_a_folder =
                matches!(path.get(point.len()), None | Some(b'/' | b':')) || point.ends_with(b"/");
            ends_a_folder && path.starts_with(point)
        };
        let path_lead = lead(path);
        let above = self
            .mounts
            .iter_mut()
            .filter(|mount| path_lead & mount.mask == mount.lead && is_above(text(&mount.point)));
        let mount = above.min_by_key(|mount| Reverse(mount.point.len()))?;
        Some(*mount.interned.get_or_insert_with(|| {
            [&mount.point, &mount.fs_type].map(|range| self.texts.intern_lossy(text(range)))
        }))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_belongs_to_the_deepest_mount_above_it() {
        let points = ["/", "/p", "/scratch", "/scratch/long/a", "/scratch/long", "/scratc"];
        let mut names = Names::default();
        names.set_mounts(&points.map(|point| Mount {
            device: None,
            fs_type: b"nfs",
            point: point.as_bytes(),
        }));
        for (path, expected) in [
            ("/p", Some("/p")),
            ("/p/x", Some("/p")),
            ("/px/long/enough", Some("/")),
            ("/scratc/x", Some("/scratc")),
            ("/scratch:dataset", Some("/scratch")),
            ("/scratch/lone/a", Some("/scratch")),
            ("/scratch/long/ab", Some("/scratch/long")),
            ("/scratch/long/a/b", Some("/scratch/long/a")),
            ("<STDOUT>", None),
            ("", None),
        ] {
            let point = names.mount_of(path.as_bytes()).map(|[point, _]| names.texts.text(point));
            assert_eq!(point, expected, "{path}");
        }
    }
}
