//! APMPI records: a header, then a record per rank. A merged log repeats that.

use nom::number::Endianness;
use tracemill_core::{Damage, Rows};

use super::base_of;
use super::{Decoder, one_record, rest_after};
use crate::darshan::counters::{MPI_OPERATIONS, MpiOperation};
use crate::darshan::grammar;
use crate::darshan::log::Log;
use crate::darshan::records::{ApmpiHead, ApmpiRank};
use crate::darshan::tables::{apmpi, apmpi_ranks};

#[derive(Default)]
pub(super) struct Apmpi {
    head: Option<ApmpiHead>,
}

impl Decoder for Apmpi {
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        match (grammar::apmpi_head(bytes, log.order), self.head) {
            (Err(nom::Err::Error(())), Some(head)) => {
                one_record(bytes, grammar::apmpi_rank(bytes, log.order), log, out, |rank, out| {
                    append(&head, &rank, out);
                    Ok(())
                })
            }
            (parsed, _) => one_record(bytes, parsed, log, out, |head, _| {
                self.head = Some(head);
                Ok(())
            }),
        }
    }

    fn skip_record<'a>(&self, bytes: &'a [u8], order: Endianness) -> Option<&'a [u8]> {
        rest_after(grammar::apmpi_head(bytes, order))
            .or_else(|| rest_after(grammar::apmpi_rank(bytes, order)))
    }
}

fn append(head: &ApmpiHead, rank: &ApmpiRank<'_>, out: &mut Rows) {
    let if_synchronised = |seconds: f64| head.synchronised.then_some(seconds);
    // Nine in ten operations are never called, and a row for each would dominate a small log.
    let was_called = |operation: &&MpiOperation| {
        !rank.counts.are_zero(operation.counts.clone())
            || operation.times.clone().any(|index| rank.times.float(index) != 0.0)
    };
    let mut called = 0_i32;
    for operation in MPI_OPERATIONS.iter().filter(was_called) {
        called += 1;
        let count = |place: usize| {
            let index = operation.counts.start + place;
            operation.counts.contains(&index).then(|| rank.counts.integer(index))
        };
        let time = |place: usize| rank.times.float(operation.times.start + place);
        let values = apmpi::Values {
            rank: rank.base.rank as i32,
            op: operation.name.as_str(),
            CALL_COUNT: count(0),
            TOTAL_BYTES: count(1),
            MSG_SIZE_AGG_0_256: count(2),
            MSG_SIZE_AGG_256_1K: count(3),
            MSG_SIZE_AGG_1K_8K: count(4),
            MSG_SIZE_AGG_8K_256K: count(5),
            MSG_SIZE_AGG_256K_1M: count(6),
            MSG_SIZE_AGG_1M_PLUS: count(7),
            TOTAL_TIME: time(0),
            MIN_TIME: time(1),
            MAX_TIME: time(2),
            TOTAL_SYNC_TIME: operation
                .sync_time
                .and_then(|index| if_synchronised(rank.sync_times.float(index))),
        };
        apmpi::row(out, values);
    }
    let values = apmpi_ranks::Values {
        base: base_of(rank.base),
        host: rank.node,
        MPI_TOTAL_COMM_TIME: rank.total_time,
        MPI_TOTAL_COMM_SYNC_TIME: if_synchronised(rank.total_sync_time),
        ops: called,
        header_id: head.base.id,
        header_rank: head.base.rank as i32,
        MPI_TOTAL_COMM_TIME_VARIANCE: head.time_variance,
        MPI_TOTAL_COMM_SYNC_TIME_VARIANCE: if_synchronised(head.sync_time_variance),
    };
    apmpi_ranks::row(out, values);
}
