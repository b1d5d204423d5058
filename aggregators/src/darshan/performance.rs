//! A log's I/O rate and its kinds of file, as Darshan's tools derive them.

use std::collections::{BTreeMap, HashMap};

use tracemill_parsers::darshan::Module;

use super::records::{Activity, Records, position};

/// Bytes per second, or 0 if no time was measured.
pub(super) fn rate(bytes: i64, seconds: f64) -> f64 {
    if seconds > 0.0 { bytes as f64 / seconds } else { 0.0 }
}

/// Files of one kind.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct FileClass {
    /// How many.
    pub files: i64,
    /// Their bytes read and written.
    pub bytes: i64,
    /// The highest offset in any; -1 for a module that does not record it.
    pub highest_offset: i64,
}

#[derive(Clone, Copy, Debug)]
struct File {
    bytes: [i64; 2],
    highest_offset: i64,
    is_shared: bool,
}

/// The figures of `darshan-parser --perf` and `--file` for one module of one log.
#[derive(Clone, Debug)]
pub struct Performance {
    activity: Activity,
    highest_offsets: Vec<usize>,
    /// By rank: its time in all, in metadata, and in reads and writes.
    ranks: BTreeMap<i32, [f64; 3]>,
    shared_time: f64,
    files: HashMap<u64, File>,
}

impl Performance {
    /// Leaves out unmeasured and negative values.
    pub fn new(module: Module) -> Self {
        Self::with(module, false)
    }

    /// Takes values as they are stored, as `darshan-parser` does.
    pub fn compatible(module: Module) -> Self {
        Self::with(module, true)
    }

    fn with(module: Module, as_stored: bool) -> Self {
        Self {
            activity: Activity::new(module, as_stored),

            highest_offsets: ["MAX_BYTE_READ", "MAX_BYTE_WRITTEN"]
                .iter()
                .filter_map(|name| position(module, name))
                .collect(),
            ranks: BTreeMap::new(),
            shared_time: 0.0,
            files: HashMap::new(),
        }
    }

    /// Adds one record.
    pub fn add(&mut self, records: &Records<'_>, row: usize) {
        let (rank, [reading, writing, metadata]) = (records.rank(row), self.activity.times(records, row));
        if rank < 0 {
            self.shared_time += self.activity.slowest_rank_time(records, row);
        } else {
            let sums = self.ranks.entry(rank).or_default();
            sums.iter_mut()
                .zip([metadata + reading + writing, metadata, reading + writing])
                .for_each(|(sum, time)| *sum += time);
        }
        let highest_offset = self
            .highest_offsets
            .iter()
            .map(|&counter| records.stored(counter, row).integer().max(0))
            .max()
            .unwrap_or(-1);
        let own = File { bytes: self.activity.bytes(records, row), highest_offset, is_shared: rank < 0 };
        let merge = |file: &mut File| {
            let bytes = [0, 1].map(|direction| file.bytes[direction].saturating_add(own.bytes[direction]));
            *file = File { bytes, highest_offset: file.highest_offset.max(highest_offset), is_shared: true };
        };
        self.files.entry(records.id(row)).and_modify(merge).or_insert(own);
    }

    /// The rank that spent most time on its own records, with that time in all, in metadata, and in reads and writes.
    pub fn slowest_rank(&self) -> (i32, [f64; 3]) {
        self.ranks.iter().fold(
            (0, [0.0; 3]),
            |slowest, (&rank, &times)| if times[0] > slowest.1[0] { (rank, times) } else { slowest },
        )
    }

    /// The sum over the shared records of their slowest rank's time.
    pub fn shared_time(&self) -> f64 {
        self.shared_time
    }

    /// The slowest rank's own time plus the [`shared_time`](Self::shared_time).
    pub fn time_by_slowest(&self) -> f64 {
        self.slowest_rank().1[0] + self.shared_time
    }

    /// The classes `total`, `read_only`, `write_only`, `read_write`, `unique` and `shared`, in that order.
    pub fn classes(&self) -> [(&'static str, FileClass); 6] {
        let class = |belongs: fn(&File) -> bool| {
            let files = || self.files.values().filter(|file| belongs(file));
            let bytes = files()
                .flat_map(|file| file.bytes)
                .map(i128::from)
                .sum::<i128>()
                .clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            FileClass {
                files: files().count() as i64,
                bytes,
                highest_offset: files().map(|file| file.highest_offset).max().unwrap_or(0),
            }
        };
        [
            ("total", class(|_| true)),
            ("read_only", class(|file| file.bytes[0] > 0 && file.bytes[1] <= 0)),
            ("write_only", class(|file| file.bytes[0] <= 0 && file.bytes[1] > 0)),
            ("read_write", class(|file| file.bytes[0] > 0 && file.bytes[1] > 0)),
            ("unique", class(|file| !file.is_shared)),
            ("shared", class(|file| file.is_shared)),
        ]
    }
}
