//! Brings together the ranks of each collective operation, in bounded memory.

use arrow_array::RecordBatch;
use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use tracemill_core::{Columns, Result, Selection, Table, select};
use tracemill_parsers::otf2::tables::{collectives, communicators};
use tracemill_parsers::otf2::{COLLECTIVES, COMMUNICATORS};

use super::pairs::UNKNOWN;
use super::value_at;
use crate::sorter::{Sortable, Sorter, Spill};

/// Who cannot finish an operation before whom.
const ALL_NEED_ALL: u32 = 0;
const ALL_NEED_THE_ROOT: u32 = 1;
const THE_ROOT_NEEDS_ALL: u32 = 2;
/// As in a scan, or in an exchange in which some parts are empty.
const SOME_NEED_SOME: u32 = 3;

fn pattern_of(operation: &str) -> u32 {
    match operation {
        "barrier" | "allreduce" | "allgather" | "alltoall" | "reduce_scatter_block" => ALL_NEED_ALL,
        "bcast" | "scatter" | "scatterv" => ALL_NEED_THE_ROOT,
        "reduce" | "gather" | "gatherv" => THE_ROOT_NEEDS_ALL,
        _ => SOME_NEED_SOME,
    }
}

/// One rank's part in a blocking operation.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Participant {
    communicator: u32,
    pattern: u32,
    seq: i64,
    pub(super) rank: i32,
    root: i32,
    pub(super) path: i64,
    pub(super) start: i64,
    pub(super) end: i64,
}

impl Sortable for Participant {
    type Key = (u32, i64, i64, i32);

    fn key(&self) -> Self::Key {
        (self.communicator, self.seq, self.start, self.rank)
    }
}

/// The participants of one operation, in the order of their arrival.
pub(super) struct Operation<'a> {
    pub(super) participants: &'a [Participant],
    pub(super) is_complete: bool,
    is_between_groups: bool,
}

impl Operation<'_> {
    /// Each participant with the one whose arrival let it go on. That one may have come earlier.
    pub(super) fn awaited(&self) -> impl Iterator<Item = (&Participant, &Participant)> {
        let (last, root) =
            (self.participants.last(), self.participants.iter().find(|one| one.rank == one.root));
        self.participants.iter().filter_map(move |one| {
            let last_before_its_end = || {
                self.participants[..self.participants.partition_point(|other| other.start <= one.end)].last()
            };
            let awaited = match one.pattern {
                ALL_NEED_ALL if !self.is_between_groups => last,
                ALL_NEED_THE_ROOT => root.filter(|_| one.root != UNKNOWN),
                THE_ROOT_NEEDS_ALL if one.rank != one.root => None,
                _ => last_before_its_end(),
            };
            Some((one, awaited?))
        })
    }
}

#[derive(Clone, Copy, Debug)]
struct Communicator {
    size: usize,
    is_between_groups: bool,
}

/// Those of one trace.
#[derive(Debug, Default)]
pub(super) struct Participants {
    /// Those in which there is somebody to wait for.
    communicators: HashMap<i64, Communicator>,
    sorter: Sorter<Participant>,
}

impl Participants {
    pub(super) fn needs() -> Result<[Selection; 2]> {
        Ok([
            select!(COMMUNICATORS, communicators::{communicator, kind, size})?,
            select!(COLLECTIVES, collectives::{rank, path_id, operation, communicator, seq, root, start_ns, end_ns, is_blocking})?,
        ])
    }

    /// Ignores other tables.
    pub(super) fn fold(&mut self, table: &Table, rows: &RecordBatch, spill: &Spill) -> Result<()> {
        let columns = Columns::new(rows);
        if *table == *COMMUNICATORS {
            let (ids, kinds) = (columns.get(communicators::communicator)?, columns.get(communicators::kind)?);
            for (row, size) in
                columns.get(communicators::size)?.iter().enumerate().filter(|(_, size)| *size != Some(1))
            {
                let communicator = Communicator {
                    size: size.unwrap_or(0) as usize,
                    is_between_groups: kinds.value(row) == "inter",
                };
                self.communicators.insert(ids.value(row), communicator);
            }
        }
        if *table != *COLLECTIVES {
            return Ok(());
        }
        let (ranks, roots) = (columns.get(collectives::rank)?, columns.get(collectives::root)?);
        let (ids, seqs) = (columns.get(collectives::communicator)?, columns.get(collectives::seq)?);
        let (starts, ends) = (columns.get(collectives::start_ns)?, columns.get(collectives::end_ns)?);
        let (operations, paths) = (columns.get(collectives::operation)?, columns.get(collectives::path_id)?);
        let are_blocking = columns.get(collectives::is_blocking)?;
        for row in (0..rows.num_rows())
            .filter(|&row| are_blocking.value(row) && self.communicators.contains_key(&ids.value(row)))
        {
            let participant = Participant {
                communicator: ids.value(row) as u32,
                pattern: pattern_of(operations.value(row)),
                seq: seqs.value(row),
                rank: value_at(ranks, row).unwrap_or(UNKNOWN),
                root: value_at(roots, row).unwrap_or(UNKNOWN),
                path: value_at(paths, row).unwrap_or_default(),
                start: starts.value(row),
                end: ends.value(row),
            };
            self.sorter.push(participant, spill)?;
        }
        Ok(())
    }

    pub(super) fn gather(
        self,
        spill: &Spill,
        mut take: impl FnMut(Operation<'_>) -> Result<()>,
    ) -> Result<()> {
        let are_of_one =
            |a: &Participant, b: &Participant| (a.communicator, a.seq) == (b.communicator, b.seq);
        self.sorter.drain_groups(spill, are_of_one, |participants| {
            let communicator = self.communicators.get(&participants[0].communicator.into());
            take(Operation {
                participants,
                is_complete: communicator.is_none_or(|communicator| participants.len() >= communicator.size),
                is_between_groups: communicator.is_some_and(|communicator| communicator.is_between_groups),
            })
        })
    }
}
