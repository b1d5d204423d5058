//! A log's mount table, which says what file system holds a path.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use tracemill_core::{Dictionary, Rows};

use super::grammar;
use super::records::WORD;
use super::tables::mounts;
use tracemill_core::Each;

/// What a thread spends on the tables that it has met. One takes up to about 10 KiB.
const MOST_REMEMBERED_BYTES: usize = 512 << 10;

/// A mount's point and type, as numbers in its table's dictionary.
pub(super) type MountTexts = [u32; 2];

struct Entry {
    device: Option<i64>,
    texts: MountTexts,
    /// In [`Entries::points`].
    point: Range<usize>,
    /// The point's [`lead`], and the bits that it fills. They rule out nearly every mount at once.
    lead: u64,
    mask: u64,
}

/// The first bytes of a path as one number.
fn lead(path: &[u8]) -> u64 {
    let of_short = || path.iter().rev().fold(0, |word, &byte| word << u8::BITS | u64::from(byte));
    path.first_chunk().map_or_else(of_short, |&bytes| u64::from_le_bytes(bytes))
}

struct Entries {
    list: Vec<Entry>,
    /// As stored, since paths that differ can be equal as text.
    points: Vec<u8>,
}

impl Entries {
    fn parse(stored: &[u8], has_devices: bool, texts: &mut Dictionary) -> Self {
        let mounts = grammar::mounts(stored, has_devices);
        let mut points = Vec::with_capacity(stored.len());
        let list = mounts.iter().map(|mount| {
            points.extend_from_slice(mount.point);
            Entry {
                device: mount.device,
                texts: [mount.point, mount.fs_type].map(|text| texts.intern_lossy(text)),
                point: points.len() - mount.point.len()..points.len(),
                lead: lead(mount.point),
                mask: lead(&[u8::MAX; WORD][..mount.point.len().min(WORD)]),
            }
        });
        Self { list: list.collect(), points }
    }

    fn memory(&self) -> usize {
        size_of::<Self>() + size_of_val(self.list.as_slice()) + self.points.capacity()
    }
}

pub(super) struct MountTable {
    entries: Arc<Entries>,
    /// It can hold the texts of other tables too.
    texts: Arc<Dictionary>,
}

impl MountTable {
    /// The table of a log of format 1 or 2.
    pub(super) fn with_devices(stored: &[u8]) -> Self {
        let mut texts = Dictionary::default();
        Self { entries: Arc::new(Entries::parse(stored, true, &mut texts)), texts: Arc::new(texts) }
    }

    /// The table of a log of format 3. The logs of one machine repeat a few, which are most of a small log's rows.
    /// Without remembering them, converting small logs takes 11% more instructions under callgrind.
    pub(super) fn shared(stored: &[u8]) -> Self {
        thread_local! {
            static REMEMBERED: RefCell<Remembered> = RefCell::default();
        }
        REMEMBERED.with_borrow_mut(|remembered| remembered.table(stored))
    }

    /// The deepest mount above `path`.
    pub(super) fn holding(&self, path: &[u8]) -> Option<MountTexts> {
        let is_above = |point: &[u8]| {
            // HDF5 and PnetCDF objects are named `FILE:object`, and a file can be a mount point.
            let ends_a_folder =
                matches!(path.get(point.len()), None | Some(b'/' | b':')) || point.ends_with(b"/");
            ends_a_folder && path.starts_with(point)
        };
        let path_lead = lead(path);
        let above = self.entries.list.iter().filter(|mount| {
            path_lead & mount.mask == mount.lead && is_above(&self.entries.points[mount.point.clone()])
        });
        above.min_by_key(|mount| Reverse(mount.point.len())).map(|mount| mount.texts)
    }

    /// The last entry for a device stands.
    pub(super) fn by_device(&self) -> HashMap<i64, MountTexts> {
        self.entries.list.iter().map(|mount| (mount.device.unwrap_or(0), mount.texts)).collect()
    }

    /// The points and the types of some mounts.
    pub(super) fn texts_of(
        &self,
        mounts: impl Iterator<Item = Option<MountTexts>> + Clone,
    ) -> [Each<impl Iterator<Item = Option<tracemill_core::Entry<'_>>>>; 2] {
        [0, 1].map(|part| {
            Each(mounts.clone().map(move |mount| mount.map(|texts| self.texts.entry(texts[part]))))
        })
    }

    pub(super) fn append(&self, out: &mut Rows) {
        let list = &self.entries.list;
        let [mount_point, fs_type] = self.texts_of(list.iter().map(|mount| Some(mount.texts)));
        let device = Each(list.iter().map(|mount| mount.device));
        mounts::append(out, list.len(), mounts::Values { mount_point, fs_type, device });
    }
}

/// Tables by their stored bytes. All are forgotten when they take too much.
#[derive(Default)]
struct Remembered {
    tables: HashMap<Box<[u8]>, Arc<Entries>>,
    table_bytes: usize,
    /// Tables that differ still have most texts in common, and a batch looks up those of one dictionary once.
    texts: Arc<Dictionary>,
}

impl Remembered {
    fn table(&mut self, stored: &[u8]) -> MountTable {
        let entries = self.tables.get(stored).cloned().unwrap_or_else(|| self.add(stored));
        let table = MountTable { entries, texts: self.texts.clone() };
        if self.table_bytes + self.texts.memory() > MOST_REMEMBERED_BYTES {
            *self = Self::default();
        }
        table
    }

    /// The texts are copied only if an earlier log is still being read.
    fn add(&mut self, stored: &[u8]) -> Arc<Entries> {
        let entries = Arc::new(Entries::parse(stored, false, Arc::make_mut(&mut self.texts)));
        self.table_bytes += stored.len() + entries.memory();
        self.tables.insert(stored.into(), entries.clone());
        entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn point_of<'a>(table: &'a MountTable, path: &[u8]) -> Option<&'a str> {
        table.holding(path).map(|[point, _]| table.texts.text(point))
    }

    #[test]
    fn a_name_belongs_to_the_deepest_mount_above_it() {
        let points = ["/", "/p", "/scratch", "/scratch/long/a", "/scratch/long", "/scratc"];
        let table = MountTable::shared(points.map(|point| format!("\nnfs\t{point}")).concat().as_bytes());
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
            assert_eq!(point_of(&table, path.as_bytes()), expected, "{path}");
        }
    }

    #[test]
    fn a_point_that_is_not_utf8_is_matched_by_its_bytes() {
        let table = MountTable::shared(b"\nnfs\t/mnt/data/caf\xe9\next4\t/");
        assert_eq!(point_of(&table, b"/mnt/data/caf\xe9/x"), Some("/mnt/data/caf\u{fffd}"));
        assert_eq!(point_of(&table, b"/mnt/data/caf\xe8/x"), Some("/"));
    }

    #[test]
    fn only_equal_tables_are_shared_and_few_are_kept() {
        let mut remembered = Remembered::default();
        let first = remembered.table(b"\nnfs\t/job");
        assert!(Arc::ptr_eq(&first.entries, &remembered.table(b"\nnfs\t/job").entries));
        for job in 0..MOST_REMEMBERED_BYTES / size_of::<Entries>() {
            let point = format!("/job{job}");
            let table = remembered.table(format!("\nnfs\t{point}").as_bytes());
            assert_eq!(point_of(&table, point.as_bytes()), Some(&*point));
        }
        assert_eq!(Arc::strong_count(&first.entries), 1);
        assert_eq!(point_of(&first, b"/job/x"), Some("/job"));

        let huge = remembered.table(&b"\nnfs\t/".repeat(MOST_REMEMBERED_BYTES / WORD));
        assert_eq!((Arc::strong_count(&huge.entries), Arc::strong_count(&huge.texts)), (1, 1));
    }
}
