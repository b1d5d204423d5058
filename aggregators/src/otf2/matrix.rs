//! Messages and bytes between ranks or nodes.

use std::cmp::Reverse;

use arrow_array::RecordBatch;
use foldhash::HashMap;
use tracemill_core::{
    Aggregator, Columns, Quantity, Result, Selection, SourceInfo, Table, result_table, select,
};
use tracemill_parsers::otf2::tables::{locations, messages};
use tracemill_parsers::otf2::{LOCATIONS, MESSAGES};

use super::value_at;
use super::written::Written;
use crate::groups::{self, MOST_GROUPS};

result_table! {
    /// One row per trace and pair, from the most bytes down. Messages are counted where they were sent, and collective
    /// operations not at all.
    pub static RESULT in matrix_rows = "otf2_matrix" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// A world rank; null in a matrix of nodes, or if the definitions do not tell it.
        sender: Int32, nullable;
        /// The same.
        receiver: Int32, nullable;
        /// How many were sent.
        messages: Int64, summable, shown_as(Quantity::Count);
        /// Their lengths.
        bytes: Int64, summable, shown_as(Quantity::Bytes);
        /// The sender's host.
        sender_node: Label, nullable;
        /// The receiver's.
        receiver_node: Label, nullable;
        /// The source's path and member.
        source: Label;
    }
}

/// The point-to-point traffic between the world ranks of each trace.
#[derive(Clone, Copy, Debug, Default)]
pub struct Matrix {
    is_of_nodes: bool,
}

impl Matrix {
    /// Adds up the ranks of each node.
    pub fn of_nodes() -> Self {
        Self { is_of_nodes: true }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Sent {
    messages: i64,
    bytes: i64,
}

impl Sent {
    fn add(&mut self, other: Self) {
        self.messages += other.messages;
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// One trace's.
#[derive(Debug, Default)]
pub struct Traffic {
    nodes: HashMap<i32, String>,
    /// By sender and receiver.
    pairs: HashMap<[Option<i32>; 2], Sent>,
}

impl Aggregator for Matrix {
    type Part = Traffic;
    type Total = Written;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok(vec![
            select!(LOCATIONS, locations::{rank, node})?,
            select!(MESSAGES, messages::{direction, sender, receiver, bytes})?,
        ])
    }

    fn fold(&self, traffic: &mut Traffic, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        if *table == *LOCATIONS {
            let nodes = columns.get(locations::node)?;
            for (row, rank) in columns.get(locations::rank)?.iter().enumerate() {
                if let Some((rank, node)) = rank.zip(nodes.get(row)) {
                    traffic.nodes.entry(rank).or_insert_with(|| node.to_owned());
                }
            }
            return Ok(());
        }
        let (directions, lengths) = (columns.get(messages::direction)?, columns.get(messages::bytes)?);
        let ends = [columns.get(messages::sender)?, columns.get(messages::receiver)?];
        for row in (0..rows.num_rows()).filter(|&row| directions.value(row) == "send") {
            let sent = Sent { messages: 1, bytes: value_at(lengths, row).unwrap_or(0) };
            traffic.pairs.entry(ends.map(|ranks| value_at(ranks, row))).or_default().add(sent);
        }
        groups::check(traffic.pairs.len(), MOST_GROUPS)
    }

    fn merge(&self, total: &mut Written, source: &SourceInfo, traffic: Traffic) -> Result<()> {
        let mut cells = HashMap::<_, Sent>::default();
        for (ranks, sent) in traffic.pairs {
            let nodes = ranks.map(|rank| traffic.nodes.get(&rank?).map(String::as_str));
            cells.entry((if self.is_of_nodes { [None; 2] } else { ranks }, nodes)).or_default().add(sent);
        }
        let mut cells = Vec::from_iter(cells);
        cells.sort_unstable_by_key(|&(ends, sent)| (Reverse(sent.bytes), ends));
        let location = source.location();
        for (([sender, receiver], [sender_node, receiver_node]), Sent { messages, bytes }) in cells {
            let (source_id, source) = (source.id, location.as_str());
            matrix_rows::row(
                total.next_row(matrix_rows::builder)?,
                matrix_rows::Values {
                    source_id,
                    sender,
                    receiver,
                    messages,
                    bytes,
                    sender_node,
                    receiver_node,
                    source,
                },
            );
        }
        Ok(())
    }

    fn finish(&self, total: Written) -> Result<RecordBatch> {
        total.finish(matrix_rows::builder)
    }
}
