//! A trace's calls, counters and messages.

use std::io::Write;

use arrow_array::RecordBatch;
use foldhash::HashMap;
use serde_json::json;
use tracemill_aggregators::otf2::pairs::{End, Ends, Message};
use tracemill_aggregators::otf2::value_at;
use tracemill_aggregators::sorter::Spill;
use tracemill_core::{Columns, Result, Selection, Table};
use tracemill_parsers::otf2::tables::{calls, locations, metrics};
use tracemill_parsers::otf2::{CALLS, LOCATIONS, MESSAGES, METRICS};

use super::writer::{Track, Writer, microseconds};

pub(super) fn needs() -> [Selection; 4] {
    [LOCATIONS.all(), CALLS.all(), MESSAGES.all(), METRICS.all()]
}

/// What a track holds, as far as later calls must fit around it. Calls come as they end.
#[derive(Debug, Default)]
struct Nesting(Vec<(Option<i64>, [i64; 2])>);

impl Nesting {
    /// Takes a call, unless it would overlap another in part, as tasks can that take turns.
    fn fits(&mut self, parent: Option<i64>, [start, end]: [i64; 2]) -> bool {
        let before = self.0.partition_point(|&(_, [from, _])| from < start);
        let follows = self.0[..before].last().is_none_or(|&(_, [_, until])| until <= start);
        if !follows || self.0.last().is_some_and(|&(_, [_, until])| until > end) {
            return false;
        }
        self.0.truncate(before);
        match self.0.last_mut().filter(|(caller, _)| *caller == parent) {
            Some((_, [_, until])) => *until = end,
            None => self.0.push((parent, [start, end])),
        }
        true
    }
}

#[derive(Debug, Default)]
struct Location {
    rank: Option<i32>,
    name: String,
    track: Option<Track>,
    nesting: Nesting,
    /// When each counter's latest value was written.
    counted: HashMap<String, i64>,
}

impl Location {
    fn track(&mut self, writer: &mut Writer<impl Write>) -> Result<Track> {
        let track = self.track.map_or_else(|| writer.new_track(self.rank, &self.name), Ok)?;
        Ok(*self.track.insert(track))
    }
}

#[derive(Debug, Default)]
pub(super) struct Trace {
    locations: HashMap<u64, Location>,
    ends: Ends,
}

impl Trace {
    fn add_locations(&mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ranks, threads, names) =
            (columns.get(locations::rank)?, columns.get(locations::thread)?, columns.get(locations::name)?);
        for (row, &id) in columns.get(locations::location_id)?.values().iter().enumerate() {
            let name = names
                .get(row)
                .filter(|name| !name.is_empty())
                .map_or_else(|| format!("thread {}", threads.value(row)), str::to_owned);
            self.locations.insert(id, Location { rank: value_at(ranks, row), name, ..Location::default() });
        }
        Ok(())
    }

    fn write_calls(&mut self, writer: &mut Writer<impl Write>, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ids, ranks, parents) =
            (columns.get(calls::location_id)?, columns.get(calls::rank)?, columns.get(calls::parent_id)?);
        let (regions, durations) = (columns.get(calls::region)?, columns.get(calls::duration_ns)?);
        for (row, &start) in columns.get(calls::start_ns)?.values().iter().enumerate() {
            let (rank, end) = (value_at(ranks, row), start.saturating_add(durations.value(row)));
            let Some(times) = writer.slice.cut(rank, [start, end]) else { continue };
            let location = self.locations.entry(ids.value(row)).or_default();
            let track = match location.nesting.fits(value_at(parents, row), times) {
                true => location.track(writer)?,
                false => writer.free_track((rank, "tasks", Some(ids.value(row))), times)?,
            };
            writer.span(track, times, regions.value(row), "call", None::<()>)?;
        }
        Ok(())
    }

    fn write_counters(&mut self, writer: &mut Writer<impl Write>, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ids, values) = (columns.get(metrics::location_id)?, columns.get(metrics::value)?);
        let (names, scopes) = (columns.get(metrics::metric)?, columns.get(metrics::scope_name)?);
        for (row, &time) in columns.get(metrics::time_ns)?.values().iter().enumerate() {
            let location = self.locations.entry(ids.value(row)).or_default();
            if !writer.slice.has_rank(location.rank)
                || !writer.slice.has_time(time)
                || !values.value(row).is_finite()
            {
                continue;
            }
            let name = format!("{} of {}", names.value(row), scopes.get(row).unwrap_or(&location.name));
            if location
                .counted
                .get(&name)
                .is_none_or(|&latest| time.saturating_sub(latest) >= writer.slice.least)
            {
                let (pid, ts) = (writer.process(location.rank)?, microseconds(time.max(0)));
                writer.emit(&json!({"ph": "C", "name": name, "pid": pid, "ts": ts, "args": {"value": values.value(row)}}))?;
                location.counted.insert(name, time);
            }
        }
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        writer: &mut Writer<impl Write>,
        table: &Table,
        rows: &RecordBatch,
        spill: &Spill,
    ) -> Result<()> {
        if *table == *CALLS {
            self.write_calls(writer, rows)
        } else if *table == *METRICS {
            self.write_counters(writer, rows)
        } else if *table == *MESSAGES {
            let slice = &writer.slice;
            let is_shown = |end: &End| {
                slice.has_time(end.time)
                    && [end.sender, end.receiver].into_iter().all(|rank| slice.has_rank(Some(rank)))
            };
            self.ends.add(rows, spill, is_shown)
        } else {
            self.add_locations(rows)
        }
    }

    /// An arrow needs both its ends, so they come last.
    pub(super) fn write_arrows(mut self, writer: &mut Writer<impl Write>, spill: &Spill) -> Result<()> {
        self.ends.pair(spill, |message| match message {
            Message::Paired(send, receive) if receive.time.saturating_sub(send.time) >= writer.slice.least.max(0) => {
                let id = writer.next_id();
                for (phase, end) in [("s", send), ("f", receive)] {
                    let Track { pid, tid } = self.locations.entry(end.location).or_default().track(writer)?;
                    let ts = microseconds(end.time.max(0));
                    writer.emit(&json!({"ph": phase, "bp": "e", "name": "message", "cat": "MPI", "id": id, "pid": pid, "tid": tid, "ts": ts}))?;
                }
                Ok(())
            }
            _ => Ok(()),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_call_that_overlaps_another_in_part_leaves_its_track() {
        let mut nesting = super::Nesting::default();
        let calls =
            [(1, [10, 20]), (1, [20, 30]), (1, [25, 40]), (1, [40, 50]), (0, [10, 60]), (0, [60, 70])];
        assert_eq!(
            calls.map(|(parent, times)| nesting.fits(Some(parent), times)),
            [true, true, false, true, true, true]
        );
    }
}
