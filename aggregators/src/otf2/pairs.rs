//! Joins the two ends of each message, in bounded memory.

use arrow_array::RecordBatch;
use bytemuck::{Pod, Zeroable};
use tracemill_core::{Columns, Result, Selection, select};
use tracemill_parsers::otf2::MESSAGES;
use tracemill_parsers::otf2::tables::messages;

use super::value_at;
use crate::sorter::{Sortable, Sorter, Spill};

/// Stands for a rank or a call that is not known.
pub const UNKNOWN: i32 = -1;

/// One end of a message.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct End {
    /// A world rank, or [`UNKNOWN`].
    pub sender: i32,
    /// The same.
    pub receiver: i32,
    /// Both are 32 bits in a trace.
    communicator: u32,
    tag: u32,
    /// Twice its `seq`, and one more for a receive.
    place: i64,
    /// Where it was recorded.
    pub location: u64,
    /// The id of its call, or [`UNKNOWN`].
    pub call: i64,
    /// The id of that call's path.
    pub path: i64,
    /// When that call was entered.
    pub call_start: i64,
    /// When it was sent, or when it had arrived.
    pub time: i64,
}

impl Sortable for End {
    type Key = (i32, i32, u32, u32, i64);

    fn key(&self) -> Self::Key {
        (self.receiver, self.sender, self.communicator, self.tag, self.place)
    }
}

impl End {
    fn is_send(&self) -> bool {
        self.place % 2 == 0
    }

    fn is_received_by(&self, other: &Self) -> bool {
        let counterpart = Self { place: self.place + 1, ..*self };
        self.is_send()
            && counterpart.key() == other.key()
            && self.sender != UNKNOWN
            && self.receiver != UNKNOWN
    }
}

/// What the trace has of a message.
#[derive(Clone, Copy, Debug)]
pub enum Message {
    /// The send and the receive.
    Paired(End, End),
    /// Only a send.
    Sent(End),
    /// Only a receive.
    Received(End),
}

/// The ends of one trace's messages.
#[derive(Debug, Default)]
pub struct Ends(Sorter<End>);

impl Ends {
    /// The columns that [`add`](Self::add) reads.
    pub fn needs() -> Result<Selection> {
        select!(MESSAGES, messages::{
            location_id, call_id, path_id, direction, sender, receiver, communicator, tag, seq, posted_ns, completed_ns,
            call_start_ns
        })
    }

    /// Takes those rows of `otf2_messages` that `is_wanted`.
    pub fn add(&mut self, rows: &RecordBatch, spill: &Spill, is_wanted: impl Fn(&End) -> bool) -> Result<()> {
        let columns = Columns::new(rows);
        let (directions, locations) =
            (columns.get(messages::direction)?, columns.get(messages::location_id)?);
        let (senders, receivers) = (columns.get(messages::sender)?, columns.get(messages::receiver)?);
        let (communicators, tags) = (columns.get(messages::communicator)?, columns.get(messages::tag)?);
        let (calls, paths) = (columns.get(messages::call_id)?, columns.get(messages::path_id)?);
        let (posted, completed) = (columns.get(messages::posted_ns)?, columns.get(messages::completed_ns)?);
        let call_starts = columns.get(messages::call_start_ns)?;
        for (row, &seq) in columns.get(messages::seq)?.values().iter().enumerate() {
            let is_receive = directions.value(row) == "receive";
            let time = value_at(completed, row).filter(|_| is_receive).unwrap_or(posted.value(row));
            let end = End {
                sender: value_at(senders, row).unwrap_or(UNKNOWN),
                receiver: value_at(receivers, row).unwrap_or(UNKNOWN),
                communicator: communicators.value(row) as u32,
                tag: tags.value(row) as u32,
                place: 2 * seq + i64::from(is_receive),
                location: locations.value(row),
                call: value_at(calls, row).unwrap_or(UNKNOWN.into()),
                path: value_at(paths, row).unwrap_or_default(),
                call_start: value_at(call_starts, row).unwrap_or(time),
                time,
            };
            if is_wanted(&end) {
                self.0.push(end, spill)?;
            }
        }
        Ok(())
    }

    /// Gives `take` each message, by receiver and channel.
    pub fn pair(self, spill: &Spill, mut take: impl FnMut(Message) -> Result<()>) -> Result<()> {
        self.0.drain_groups(spill, End::is_received_by, |ends| {
            take(match *ends {
                [send, receive] => Message::Paired(send, receive),
                _ if ends[0].is_send() => Message::Sent(ends[0]),
                _ => Message::Received(ends[0]),
            })
        })
    }
}
