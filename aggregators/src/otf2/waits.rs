//! The time that ranks lost in waiting for each other.

use std::cmp::Reverse;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use tracemill_core::{Aggregator, Quantity, Result, Selection, SourceInfo, Table, result_table};
use tracemill_parsers::otf2::MESSAGES;

use super::pairs::{Ends, Message, UNKNOWN};
use super::participants::Participants;
use super::seconds;
use super::tree::Tree;
use super::written::Written;
use crate::groups::{self, MOST_GROUPS};
use crate::sorter::{Sortable, Sorter, Spill};

result_table! {
    /// One row per trace, kind, call path, rank and the rank that it waited for, from the longest wait down. `wait_s`
    /// can be summed, and is then a time over all ranks.
    pub static RESULT in wait_rows = "otf2_waits" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// `late sender` or `collective`. What casts doubt on those is counted, without a time, as `clock error`,
        /// `unmatched send`, `unmatched receive` or `unmatched collective`.
        kind: Label;
        /// The time that was lost.
        wait_s: Float64, summable, shown_as(Quantity::Seconds);
        /// In so many calls.
        count: Int64, summable, shown_as(Quantity::Count);
        /// The world rank that waited.
        rank: Int32, nullable;
        /// The one that came late, or that has the other end.
        waited_for: Int32, nullable;
        /// The call in which it waited.
        region: Label, nullable;
        /// Its call path, as in `otf2_callpaths`.
        path: Label, nullable;
        /// The source's path and member.
        source: Label;
    }
}

/// Why a rank waited, or why that cannot be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// It was ready to receive before the sender had begun.
    LateSender,
    /// It came to a collective operation before one that it needed.
    Collective,
    /// It went on before the other had come, so their clocks disagree.
    ClockError,
    /// The trace lacks the receive.
    UnmatchedSend,
    /// The trace lacks the send.
    UnmatchedReceive,
    /// The trace lacks some participants.
    UnmatchedCollective,
}

impl Kind {
    /// The value of the column.
    pub fn name(self) -> &'static str {
        [
            "late sender",
            "collective",
            "clock error",
            "unmatched send",
            "unmatched receive",
            "unmatched collective",
        ][self as usize]
    }
}

/// What is added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Place {
    kind: Kind,
    rank: i32,
    waited_for: i32,
    path: i64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Lost {
    nanoseconds: i64,
    count: i64,
}

#[derive(Default)]
struct Losses(HashMap<Place, Lost>);

impl Losses {
    fn add(&mut self, place: Place, nanoseconds: i64) -> Result<()> {
        let lost = self.0.entry(place).or_default();
        *lost = Lost { nanoseconds: lost.nanoseconds.saturating_add(nanoseconds), count: lost.count + 1 };
        groups::check(self.0.len(), MOST_GROUPS)
    }
}

/// One late message. A call such as `MPI_Waitall` can have several, and waits only for the last.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Late {
    call: i64,
    path: i64,
    nanoseconds: i64,
    rank: i32,
    sender: i32,
}

impl Sortable for Late {
    type Key = (i64, Reverse<i64>);

    fn key(&self) -> Self::Key {
        (self.call, Reverse(self.nanoseconds))
    }
}

/// Finds the late senders and the waits at collective operations of each trace.
#[derive(Clone, Debug, Default)]
pub struct Waits(Spill);

impl Waits {
    /// Sets where a long trace's messages are sorted. The default is the system's temporary folder.
    #[must_use]
    pub fn temp_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self(Spill { folder: folder.into(), ..self.0 })
    }

    /// Sets how many bytes of them are sorted in memory at a time.
    #[must_use]
    pub fn sort_in_piles_of(self, pile_bytes: usize) -> Self {
        Self(Spill { pile_bytes, ..self.0 })
    }
}

/// One trace's messages and operations, before they are joined.
#[derive(Debug, Default)]
pub struct Communication {
    ends: Ends,
    participants: Participants,
    /// Its call paths.
    pub tree: Tree,
}

fn add_late_senders(ends: Ends, spill: &Spill, losses: &mut Losses) -> Result<()> {
    let mut late = Sorter::default();
    ends.pair(spill, |message| {
        let (kind, end, rank, waited_for) = match message {
            Message::Sent(end) => (Kind::UnmatchedSend, end, end.sender, end.receiver),
            Message::Received(end) => (Kind::UnmatchedReceive, end, end.receiver, end.sender),
            Message::Paired(send, receive) => {
                let nanoseconds = send.call_start.min(receive.time).saturating_sub(receive.call_start);
                if nanoseconds > 0 {
                    late.push(
                        Late {
                            call: receive.call,
                            path: receive.path,
                            nanoseconds,
                            rank: receive.receiver,
                            sender: send.sender,
                        },
                        spill,
                    )?;
                }
                // A send is recorded inside its call, which may have sent already.
                if receive.time >= send.call_start {
                    return Ok(());
                }
                (Kind::ClockError, receive, receive.receiver, send.sender)
            }
        };
        losses.add(Place { kind, rank, waited_for, path: end.path }, 0)
    })?;
    let mut latest_call = None;
    late.drain(spill, |Late { call, path, nanoseconds, rank, sender }| {
        match latest_call.replace(call) == Some(call) {
            true => Ok(()),
            false => {
                losses.add(Place { kind: Kind::LateSender, rank, waited_for: sender, path }, nanoseconds)
            }
        }
    })
}

fn add_collectives(participants: Participants, spill: &Spill, losses: &mut Losses) -> Result<()> {
    participants.gather(spill, |operation| {
        for one in operation.participants.iter().filter(|_| !operation.is_complete) {
            losses.add(
                Place {
                    kind: Kind::UnmatchedCollective,
                    rank: one.rank,
                    waited_for: UNKNOWN,
                    path: one.path,
                },
                0,
            )?;
        }
        for (one, awaited) in operation.awaited().filter(|(one, awaited)| awaited.start > one.start) {
            let place =
                Place { kind: Kind::Collective, rank: one.rank, waited_for: awaited.rank, path: one.path };
            losses.add(place, awaited.start.min(one.end).saturating_sub(one.start).max(0))?;
            if awaited.start > one.end {
                losses.add(Place { kind: Kind::ClockError, ..place }, 0)?;
            }
        }
        Ok(())
    })
}

impl Aggregator for Waits {
    type Part = Communication;
    type Total = Written;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok([Ends::needs()?].into_iter().chain(Participants::needs()?).chain(Tree::needs()?).collect())
    }

    fn fold(&self, part: &mut Communication, table: &Table, rows: &RecordBatch) -> Result<()> {
        if *table == *MESSAGES {
            return part.ends.add(rows, &self.0, |_| true);
        }
        part.participants.fold(table, rows, &self.0).and_then(|()| part.tree.fold(table, rows))
    }

    fn merge(&self, total: &mut Written, source: &SourceInfo, part: Communication) -> Result<()> {
        let mut losses = Losses::default();
        add_late_senders(part.ends, &self.0, &mut losses)?;
        add_collectives(part.participants, &self.0, &mut losses)?;
        let (mut losses, location) = (Vec::from_iter(losses.0), source.location());
        losses.sort_unstable_by_key(|&(place, lost)| (Reverse(lost.nanoseconds), place));
        for (place, lost) in losses {
            let (path, known) =
                (part.tree.paths.get(&place.path), |rank| Some(rank).filter(|&rank| rank != UNKNOWN));
            let row = wait_rows::Values {
                source_id: source.id,
                kind: place.kind.name(),
                wait_s: seconds(lost.nanoseconds),
                count: lost.count,
                rank: known(place.rank),
                waited_for: known(place.waited_for),
                region: path.map(|path| path.region.as_str()),
                path: path.map(|path| path.text.as_str()),
                source: location.as_str(),
            };
            wait_rows::row(total.next_row(wait_rows::builder)?, row);
        }
        Ok(())
    }

    fn finish(&self, total: Written) -> Result<RecordBatch> {
        total.finish(wait_rows::builder)
    }
}
