//! The files that a walk has met, so that it takes each once however it is reached.
//!
//! A listing gives each file's inode at no cost, and only one that comes again is looked at more closely.
//! An inode alone is no proof: numbers are used again, and a snapshot has those of its originals.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Inode {
    pub(crate) device: u64,
    pub(crate) number: u64,
}

impl Inode {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), number: metadata.ino() }
    }

    /// Files that lie together have numbers that do, so 64 of them share an entry of the set.
    fn block_and_bit(self) -> (u64, u64) {
        (xxh3_64_with_seed(&(self.number / 64).to_le_bytes(), self.device), 1 << (self.number % 64))
    }
}

/// The hash of a path that has no links in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RealPath(u64);

impl RealPath {
    pub(crate) fn new(resolved: &Path) -> Self {
        resolved.iter().fold(Self(0), Self::join)
    }

    pub(crate) fn join(self, name: &OsStr) -> Self {
        Self(xxh3_64_with_seed(name.as_encoded_bytes(), self.0))
    }
}

/// Where a file really is.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) inode: Inode,
    pub(crate) folder: RealPath,
    pub(crate) file: RealPath,
}

impl Place {
    pub(crate) fn new(resolved: &Path, metadata: &Metadata) -> Self {
        let folder = RealPath::new(resolved.parent().unwrap_or(resolved));
        Self {
            inode: Inode::of(metadata),
            folder,
            file: folder.join(resolved.file_name().unwrap_or_default()),
        }
    }

    fn of(path: &Path) -> io::Result<Self> {
        Ok(Self::new(&path.canonicalize()?, &path.metadata()?))
    }
}

/// How a file is reached.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    FirstListing,
    /// Its folder is walked again, under another name.
    LaterListing,
    /// It is named, or a link leads to it.
    Alone,
}

#[derive(Clone, Default)]
pub(crate) struct Met {
    inodes: BTreeMap<u64, u64>,
    alone: BTreeSet<RealPath>,
    /// The folders that were listed, and whether all of each was wanted.
    folders: BTreeMap<RealPath, bool>,
    run_folders: BTreeSet<RealPath>,
}

impl Met {
    /// Notes a file, and returns whether it is new.
    pub(crate) fn add_file(&mut self, path: &Path, place: Place, way: Way) -> bool {
        let is_new = !self.has(path, place, way);
        let (block, bit) = place.inode.block_and_bit();
        *self.inodes.entry(block).or_default() |= bit;
        if is_new && way == Way::Alone {
            self.alone.insert(place.file);
        }
        is_new
    }

    fn has(&self, path: &Path, place: Place, way: Way) -> bool {
        let (block, bit) = place.inode.block_and_bit();
        let is_hard_link =
            || path.metadata().is_ok_and(|file| file.nlink() > 1 && Inode::of(&file) == place.inode);
        self.inodes.get(&block).is_some_and(|bits| bits & bit != 0)
            && (self.alone.contains(&place.file)
                || way != Way::FirstListing && self.folders.contains_key(&place.folder)
                || is_hard_link())
    }

    /// Notes a folder, and returns how its files are reached; `None` if they have all been taken.
    pub(crate) fn add_folder(&mut self, folder: RealPath, is_all_wanted: bool) -> Option<Way> {
        let way = match self.folders.get(&folder) {
            None => Way::FirstListing,
            Some(false) => Way::LaterListing,
            Some(true) => return None,
        };
        self.folders.insert(folder, is_all_wanted);
        Some(way)
    }

    pub(crate) fn add_run(&mut self, folder: RealPath) {
        self.run_folders.insert(folder);
    }

    /// Whether the path leads to a file that was met, or to the folder of a run that was.
    pub(crate) fn has_path(&self, path: &Path) -> bool {
        !self.inodes.is_empty()
            && Place::of(path).is_ok_and(|place| {
                self.run_folders.contains(&place.file) || self.has(path, place, Way::Alone)
            })
    }
}
