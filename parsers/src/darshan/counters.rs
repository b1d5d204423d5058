//! Counters as data. One description drives a table's schema, the layout of every version of a
//! module's record, and how records combine.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use tracemill_core::{Column, Kind};

use super::records::WORD;

/// What follows a log's version, and tells its byte order.
pub const LOG_MAGIC: u64 = 6_567_223;
/// What marks the header record of APMPI.
pub const APMPI_MAGIC: i64 = 0x41_504d_5049;
/// What marks the header record of APXC.
pub const APXC_MAGIC: i64 = 0x4155_544f_5045_5246;

/// The ranges of access sizes, as they end the names of counters.
pub const SIZE_BINS: [&str; 10] =
    ["0_100", "100_1K", "1K_10K", "10K_100K", "100K_1M", "1M_4M", "4M_10M", "10M_100M", "100M_1G", "1G_PLUS"];

/// How a counter is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// An `i64`, where -1 means unmeasured.
    Integer,
    /// An `f64`, where -1 means unmeasured.
    Float,
    /// A `u64` id, where 0 means none.
    Id,
    /// 16 bytes, shown as text.
    Uuid,
}

impl Storage {
    /// The stored size.
    pub fn bytes(self) -> usize {
        if self == Self::Uuid { 2 * WORD } else { WORD }
    }
}

/// How the values of several records combine into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// They add up.
    Sum,
    /// The last record's value stands.
    Last,
    /// The largest stands.
    Max,
    /// The smallest above 0 stands.
    Earliest,
    /// 1 if any is set.
    Any,
    /// The size of the slowest operation: taken from the record that has the largest matching time.
    SizeOfSlowest,
    /// Part of a table of the four most common values with their counts.
    TopFour,
    /// Describes the fastest or slowest rank, or the variance over ranks.
    Spread,
    /// Not a measurement: part of what the record is about.
    Key,
}

/// One field of a module's record, and one column of its table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counter {
    /// The column's name, which for a counter is Darshan's own.
    pub name: String,
    /// That without its module's prefix, such as `OPENS`.
    pub short_name: String,
    /// How it is stored.
    pub storage: Storage,
    /// How it combines.
    pub rule: Rule,
    /// The versions of the module that store it.
    pub versions: RangeInclusive<u32>,
    /// Whether it counts bytes or seconds, so that a negative value makes its record suspect.
    pub(super) never_negative: bool,
    pub(super) description: String,
}

impl Counter {
    pub(super) fn column(&self) -> Column {
        let column = |kind| Column::new(&self.name, kind, &self.description);
        let column = match self.storage {
            Storage::Integer => column(Kind::Int64).nullable(),
            Storage::Float => column(Kind::Float64).nullable(),
            Storage::Id => column(Kind::UInt64).identifier().sensitive(),
            Storage::Uuid => column(Kind::Label),
        };
        if self.rule == Rule::Sum { column.summable() } else { column }
    }
}

/// Where each counter lies in one version of a record.
pub(super) struct Layout {
    pub(super) record_bytes: usize,
    /// By counter; `None` where this version lacks it.
    pub(super) offsets: Vec<Option<usize>>,
}

impl Layout {
    /// The counters that `version` has follow one another from `start` on.
    pub(super) fn new(counters: &[Counter], version: u32, start: usize) -> Self {
        let mut end = start;
        let place = |counter: &Counter| {
            let offset = counter.versions.contains(&version).then_some(end)?;
            end += counter.storage.bytes();
            Some(offset)
        };
        let offsets = counters.iter().map(place).collect();
        Self { record_bytes: end, offsets }
    }
}

/// One of the MPI operations that APMPI measures, and where a rank's record keeps its values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MpiOperation {
    /// Its name, as in `darshan_apmpi.op`.
    pub name: String,
    /// Among the counts: its calls and, if it moves data, its bytes and six size bins.
    pub counts: Range<usize>,
    /// Among the times: its total, shortest and longest.
    pub times: Range<usize>,
    /// Among the waiting times, for a barrier or a blocking collective.
    pub sync_time: Option<usize>,
}

impl MpiOperation {
    pub(super) const SIZED_COUNTS: usize = 8;
    const TIMES: usize = 3;
}

/// APMPI's operations, in stored order.
pub static MPI_OPERATIONS: LazyLock<Vec<MpiOperation>> = LazyLock::new(|| {
    const COLLECTIVES: &str = "BCAST GATHER GATHERV SCATTER SCATTERV SCAN EXSCAN ALLGATHER ALLGATHERV REDUCE \
        ALLREDUCE REDUCE_SCATTER ALLTOALL ALLTOALLV ALLTOALLW";
    let sized = MpiOperation::SIZED_COUNTS;
    let groups = [
        ("", sized, "SEND SSEND RSEND BSEND RECV SENDRECV SENDRECV_REPLACE ISEND ISSEND IRSEND IBSEND IRECV"),
        ("", 1, "PROBE IPROBE TEST TESTANY TESTALL TESTSOME WAIT WAITANY WAITALL WAITSOME BARRIER IBARRIER"),
        ("", sized, COLLECTIVES),
        ("I", sized, COLLECTIVES),
        ("", sized, "PUT GET ACCUMULATE GET_ACCUMULATE"),
        ("", 1, "FETCH_AND_OP COMPARE_AND_SWAP"),
        (
            "WIN_",
            1,
            "FENCE START COMPLETE POST WAIT TEST LOCK UNLOCK UNLOCK_ALL FLUSH FLUSH_ALL FLUSH_LOCAL FLUSH_LOCAL_ALL SYNC",
        ),
    ];
    let mut operations: Vec<MpiOperation> = Vec::new();
    for (prefix, counts, names) in groups {
        for name in names.split(' ').map(|name| format!("{prefix}{name}")) {
            let (first_count, first_time) =
                operations.last().map_or((0, 0), |last| (last.counts.end, last.times.end));
            operations.push(MpiOperation {
                counts: first_count..first_count + counts,
                times: first_time..first_time + MpiOperation::TIMES,
                sync_time: ["BARRIER"]
                    .into_iter()
                    .chain(COLLECTIVES.split(' '))
                    .position(|blocking| blocking == name),
                name: format!("MPI_{name}"),
            });
        }
    }
    operations
});
