//! APMPI records: a header, then a record per rank. A merged log repeats that.

use nom::number::Endianness;
use tracemill_core::{Damage, Rows};

use super::{Decoder, one_record, rest_after};
use crate::darshan::counters::{MPI_OPERATIONS, MpiOperation};
use crate::darshan::log::Log;
use crate::darshan::records::{ApmpiHead, ApmpiRank};
use crate::darshan::{APMPI, APMPI_RANKS, grammar};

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
    let mut called = 0;
    for operation in MPI_OPERATIONS.iter().filter(was_called) {
        called += 1;
        let mut row = out.row(&APMPI);
        row.put(rank.base.rank as i32).put(operation.name.as_str());
        for index in operation.counts.start..operation.counts.start + MpiOperation::SIZED_COUNTS {
            row.put(operation.counts.contains(&index).then(|| rank.counts.integer(index)));
        }
        for index in operation.times.clone() {
            row.put(rank.times.float(index));
        }
        row.put(operation.sync_time.and_then(|index| if_synchronised(rank.sync_times.float(index))));
    }
    out.row(&APMPI_RANKS)
        .put(rank.base.id)
        .put(rank.base.rank as i32)
        .put(rank.node)
        .put(rank.total_time)
        .put(if_synchronised(rank.total_sync_time))
        .put(called)
        .put(head.base.id)
        .put(head.base.rank as i32)
        .put(head.time_variance)
        .put(if_synchronised(head.sync_time_variance));
}
