//! One Darshan log as its files, with what each rank spent on them.

pub(crate) mod cost;
pub(crate) mod layer;
mod read;
pub(crate) mod storage;

use foldhash::HashMap;
use tracemill_core::Dictionary;

use self::layer::{Counters, Layer};
pub(crate) use self::read::needs;

/// One rank's part of a file, or all ranks'.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    /// `None` if it is shared. Its bytes and times are then sums over all ranks.
    pub(crate) rank: Option<i32>,
    pub(crate) bytes: f64,
    pub(crate) has_written: bool,
    pub(crate) times: [f64; 3],
    /// The most of its time that one rank can have spent.
    pub(crate) limit: f64,
    /// Of a shared record.
    pub(crate) slowest: Slowest,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slowest {
    pub(crate) rank: i32,
    pub(crate) bytes: f64,
    pub(crate) time: f64,
}

/// The records of one name in one layer.
#[derive(Debug)]
pub(crate) struct File {
    pub(crate) layer: Layer,
    pub(crate) id: u64,
    name: u32,
    /// That of a file on NFS.
    nfs_mount: Option<u32>,
    pub(crate) counters: Counters,
    pub(crate) records: Vec<Record>,
    /// How many ranks opened it, and how many wrote to it.
    pub(crate) ranks: f64,
    pub(crate) writers: f64,
    /// Whether no layer above has its time too.
    pub(crate) is_top: bool,
}

/// How Lustre has spread a file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Striping {
    components: i32,
    /// Of any component.
    pub(crate) most_stripes: i64,
    pub(crate) first_target: Option<i64>,
}

impl Striping {
    /// The storage target that has all of the file.
    pub(crate) fn only_target(&self) -> Option<i64> {
        self.first_target.filter(|_| self.components == 1 && self.most_stripes == 1)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Job {
    pub(crate) ranks: f64,
    pub(crate) run_time: Option<f64>,
    pub(crate) files: Vec<File>,
    pub(crate) stripings: HashMap<u64, Striping>,
    /// The modules that Darshan left records out of.
    pub(crate) incomplete: Vec<String>,
    pub(crate) suspect_records: u64,
    pub(crate) has_daos: bool,
    /// Whether it has DXT.
    pub(crate) has_trace: bool,
    positions: HashMap<(Layer, u64), usize>,
    names: Dictionary,
    records: usize,
}

impl Job {
    pub(crate) fn in_layers(&self, layers: &'static [Layer]) -> impl Iterator<Item = &File> + Clone {
        self.files.iter().filter(move |file| layers.contains(&file.layer))
    }

    pub(crate) fn top_files(&self) -> impl Iterator<Item = &File> + Clone {
        self.files.iter().filter(|file| file.is_top)
    }

    /// The same file in another layer.
    pub(crate) fn as_seen_by(&self, layer: Layer, file: &File) -> Option<&File> {
        self.positions.get(&(layer, file.id)).map(|&position| &self.files[position])
    }

    pub(crate) fn name(&self, file: &File) -> &str {
        self.names.text(file.name)
    }

    pub(crate) fn nfs_mount(&self, file: &File) -> Option<&str> {
        file.nfs_mount.map(|mount| self.names.text(mount))
    }

    pub(crate) fn is_incomplete(&self, layer: Layer) -> bool {
        self.incomplete.iter().any(|module| module == layer.name())
    }

    pub(crate) fn memory(&self) -> usize {
        2 * (size_of_val(&*self.files) + self.records * size_of::<Record>()) + self.names.memory()
    }
}
