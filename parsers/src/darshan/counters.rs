//! Counters as data. One description drives a table's schema, the layout of every version of a
//! module's record, and how records combine.

use std::ops::Range;
use std::sync::LazyLock;

use super::catalog;
pub use super::counter::{Counter, Rule, SIZE_BINS, Storage};

/// What follows a log's version, and tells its byte order.
pub const LOG_MAGIC: u64 = 6_567_223;
/// What marks the header record of APMPI.
pub const APMPI_MAGIC: i64 = 0x41_504d_5049;
/// What marks the header record of APXC.
pub const APXC_MAGIC: i64 = 0x4155_544f_5045_5246;

/// The counters of log formats 1 and 2, whose versions are the log's times 100.
pub fn legacy_counters() -> &'static [Counter] {
    static COUNTERS: LazyLock<Vec<Counter>> = LazyLock::new(catalog::legacy);
    &COUNTERS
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
