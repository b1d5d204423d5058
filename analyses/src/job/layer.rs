//! The layers of a Darshan log, and which of their counters say what.

use std::sync::LazyLock;

use tracemill_core::Table;
use tracemill_parsers::darshan::{DFS, H5D, H5F, LEGACY, MPIIO, PNETCDF_FILE, PNETCDF_VAR, POSIX, STDIO};

/// Positions in what is kept for each direction, and for each part of the time.
pub(crate) const READ: usize = 0;
pub(crate) const WRITE: usize = 1;
pub(crate) const META: usize = 2;

/// An interface that a program calls. Each repeats the I/O of those below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Layer {
    Hdf5,
    PnetCdf,
    MpiIo,
    Posix,
    Stdio,
    Dfs,
}

impl Layer {
    pub(crate) const ALL: [Self; 6] =
        [Self::Hdf5, Self::PnetCdf, Self::MpiIo, Self::Posix, Self::Stdio, Self::Dfs];

    pub(crate) fn name(self) -> &'static str {
        ["HDF5", "PnetCDF", "MPI-IO", "POSIX", "STDIO", "DFS"][self as usize]
    }

    /// Whether the I/O time and the rules go by it.
    pub(crate) fn is_judged(self) -> bool {
        matches!(self, Self::MpiIo | Self::Posix | Self::Stdio)
    }
}

/// What is read of a record, or summed over a file's. As a number, one that was not measured is NaN, so that every
/// comparison with it is false.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counters<T = f64> {
    pub(crate) calls: [T; 2],
    pub(crate) independent: [T; 2],
    pub(crate) collective: [T; 2],
    pub(crate) bytes: [T; 2],
    /// Those that began after the previous one's end. They include the consecutive ones, which began right there.
    pub(crate) sequential: [T; 2],
    pub(crate) consecutive: [T; 2],
    pub(crate) times: [T; 3],
    pub(crate) opens: T,
    pub(crate) stats: T,
    pub(crate) seeks: T,
    pub(crate) syncs: T,
    pub(crate) not_aligned: T,
    pub(crate) alignment: T,
    pub(crate) last_byte_read: T,
    /// Each is a value and how often it occurred.
    pub(crate) commonest_size: [T; 2],
    pub(crate) commonest_stride: [T; 2],
    /// In a shared record.
    pub(crate) slowest_rank: T,
    pub(crate) slowest_bytes: T,
    pub(crate) slowest_time: T,
}

impl<T> Counters<T> {
    #[inline]
    pub(super) fn map<'a, U>(&'a self, mut change: impl FnMut(&'a T) -> U) -> Counters<U> {
        Counters {
            calls: self.calls.each_ref().map(&mut change),
            independent: self.independent.each_ref().map(&mut change),
            collective: self.collective.each_ref().map(&mut change),
            bytes: self.bytes.each_ref().map(&mut change),
            sequential: self.sequential.each_ref().map(&mut change),
            consecutive: self.consecutive.each_ref().map(&mut change),
            times: self.times.each_ref().map(&mut change),
            opens: change(&self.opens),
            stats: change(&self.stats),
            seeks: change(&self.seeks),
            syncs: change(&self.syncs),
            not_aligned: change(&self.not_aligned),
            alignment: change(&self.alignment),
            last_byte_read: change(&self.last_byte_read),
            commonest_size: self.commonest_size.each_ref().map(&mut change),
            commonest_stride: self.commonest_stride.each_ref().map(&mut change),
            slowest_rank: change(&self.slowest_rank),
            slowest_bytes: change(&self.slowest_bytes),
            slowest_time: change(&self.slowest_time),
        }
    }
}

/// The sum of those that were measured.
fn plus(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { a.max(b) } else { a + b }
}

impl Counters {
    pub(crate) fn add(&mut self, other: &Self) {
        fn each<const N: usize>(sums: [f64; N], more: [f64; N]) -> [f64; N] {
            std::array::from_fn(|position| plus(sums[position], more[position]))
        }
        let commoner = |a: [f64; 2], b: [f64; 2]| match a[0] == b[0] {
            true => [a[0], a[1] + b[1]],
            false => {
                if b[1] > a[1] {
                    b
                } else {
                    a
                }
            }
        };
        *self = Self {
            calls: each(self.calls, other.calls),
            independent: each(self.independent, other.independent),
            collective: each(self.collective, other.collective),
            bytes: each(self.bytes, other.bytes),
            sequential: each(self.sequential, other.sequential),
            consecutive: each(self.consecutive, other.consecutive),
            times: each(self.times, other.times),
            opens: plus(self.opens, other.opens),
            stats: plus(self.stats, other.stats),
            seeks: plus(self.seeks, other.seeks),
            syncs: plus(self.syncs, other.syncs),
            not_aligned: plus(self.not_aligned, other.not_aligned),
            alignment: self.alignment.max(other.alignment),
            last_byte_read: self.last_byte_read.max(other.last_byte_read),
            commonest_size: commoner(self.commonest_size, other.commonest_size),
            commonest_stride: commoner(self.commonest_stride, other.commonest_stride),
            ..*self
        };
    }

    pub(crate) fn all_bytes(&self) -> f64 {
        self.bytes[READ] + self.bytes[WRITE]
    }

    pub(crate) fn all_calls(&self) -> f64 {
        self.calls[READ] + self.calls[WRITE]
    }

    pub(crate) fn mean_size(&self, direction: usize) -> f64 {
        self.bytes[direction] / self.calls[direction]
    }
}

/// The counters that add up to each, without their module's prefix. Those that a table lacks count as 0.
const USUAL: Counters<&str> = Counters {
    calls: ["READS READXS", "WRITES WRITEXS"],
    independent: ["INDEP_READS", "INDEP_WRITES"],
    collective: ["COLL_READS SPLIT_READS", "COLL_WRITES SPLIT_WRITES"],
    bytes: ["BYTES_READ", "BYTES_WRITTEN"],
    sequential: ["SEQ_READS", "SEQ_WRITES"],
    consecutive: ["CONSEC_READS", "CONSEC_WRITES"],
    times: ["F_READ_TIME", "F_WRITE_TIME", "F_META_TIME"],
    opens: "OPENS",
    stats: "STATS",
    seeks: "SEEKS",
    syncs: "FSYNCS FDSYNCS FLUSHES SYNCS",
    not_aligned: "FILE_NOT_ALIGNED",
    alignment: "FILE_ALIGNMENT",
    last_byte_read: "MAX_BYTE_READ",
    commonest_size: ["ACCESS1_ACCESS", "ACCESS1_COUNT"],
    commonest_stride: ["STRIDE1_STRIDE", "STRIDE1_COUNT"],
    slowest_rank: "SLOWEST_RANK",
    slowest_bytes: "SLOWEST_RANK_BYTES",
    slowest_time: "F_SLOWEST_RANK_TIME",
};

const PARALLEL: Counters<&str> = Counters {
    calls: ["INDEP_READS COLL_READS SPLIT_READS NB_READS", "INDEP_WRITES COLL_WRITES SPLIT_WRITES NB_WRITES"],
    opens: "OPENS INDEP_OPENS COLL_OPENS",
    ..USUAL
};

/// Formats 1 and 2 have one record for POSIX, the streams and MPI-IO. This takes the first two.
const OLD: Counters<&str> = Counters {
    calls: ["POSIX_READS POSIX_FREADS", "POSIX_WRITES POSIX_FWRITES"],
    independent: [""; 2],
    collective: [""; 2],
    times: ["F_POSIX_READ_TIME", "F_POSIX_WRITE_TIME", "F_POSIX_META_TIME"],
    opens: "POSIX_OPENS POSIX_FOPENS",
    stats: "POSIX_STATS",
    seeks: "POSIX_SEEKS POSIX_FSEEKS",
    syncs: "POSIX_FSYNCS POSIX_FDSYNCS",
    ..USUAL
};

/// Where a layer's records are.
#[derive(Debug)]
pub(super) struct Origin {
    pub(super) layer: Layer,
    pub(super) table: &'static Table,
    pub(super) columns: Counters<Vec<&'static str>>,
}

pub(super) static ORIGINS: LazyLock<[Origin; 9]> = LazyLock::new(|| {
    let origin = |layer, table: &'static Table, prefix: &str, names: Counters<&str>| {
        let column = |name| {
            table
                .columns()
                .iter()
                .map(|column| column.name())
                .find(|own| own.strip_prefix(prefix) == Some(name))
        };
        Origin {
            layer,
            table,
            columns: names.map(|names| names.split_whitespace().filter_map(column).collect()),
        }
    };
    // A file's bytes repeat those of its variables.
    let of_pnetcdf_files = Counters { bytes: [""; 2], ..PARALLEL };
    [
        origin(Layer::Posix, &POSIX, "POSIX_", USUAL),
        origin(Layer::MpiIo, &MPIIO, "MPIIO_", PARALLEL),
        origin(Layer::Stdio, &STDIO, "STDIO_", USUAL),
        origin(Layer::Posix, &LEGACY, "CP_", OLD),
        origin(Layer::Hdf5, &H5F, "H5F_", USUAL),
        origin(Layer::Hdf5, &H5D, "H5D_", USUAL),
        origin(Layer::PnetCdf, &PNETCDF_FILE, "PNETCDF_FILE_", of_pnetcdf_files),
        origin(Layer::PnetCdf, &PNETCDF_VAR, "PNETCDF_VAR_", PARALLEL),
        origin(Layer::Dfs, &DFS, "DFS_", USUAL),
    ]
});
