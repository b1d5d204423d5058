//! Chrome's trace events, which Perfetto and speedscope show.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::ControlFlow;

use arrow_array::RecordBatch;
use serde::Serialize;
use serde_json::json;
use tracemill_core::{Chunk, Columns, Error, Needs, Result, Sink, SourceInfo};
use tracemill_parsers::darshan::tables::dxt;
use tracemill_parsers::ga::tables::events;
use tracemill_parsers::{darshan, ga};

use super::lanes::Lanes;
use crate::Ranks;

/// A process's first access begins before its clock's base, and Perfetto drops negative times.
const GA_BASE_US: i64 = 1_000_000_000;

#[derive(Serialize)]
struct Event<'a, A> {
    ph: &'a str,
    name: &'a str,
    cat: &'a str,
    pid: usize,
    tid: usize,
    ts: f64,
    dur: f64,
    args: A,
}

#[derive(Serialize)]
struct Access<'a> {
    file: Option<&'a str>,
    offset: Option<i64>,
    length: Option<i64>,
}

#[derive(Serialize)]
struct Patch {
    array: i32,
    i: [i32; 2],
    j: [i32; 2],
}

/// A rank, a layer and a thread.
type Track = (i32, &'static str, Option<u64>);

/// A sink that streams the events of Global Arrays and of Darshan's DXT as one trace, with a process per rank.
#[derive(Debug)]
pub struct ChromeTrace<W: Write> {
    out: W,
    has_events: bool,
    ranks: Ranks,
    /// Within the current source: the pid of each rank, and the tid of each lane of its tracks.
    processes: HashMap<i32, usize>,
    threads: HashMap<Track, (Lanes, Vec<usize>)>,
    ids: usize,
}

impl<W: Write> ChromeTrace<W> {
    /// Writes to `out`, which should be buffered.
    pub fn new(out: W) -> Self {
        Self {
            out,
            has_events: false,
            ranks: Ranks::default(),
            processes: HashMap::new(),
            threads: HashMap::new(),
            ids: 0,
        }
    }

    /// Writes the events of only these ranks.
    pub fn ranks(self, ranks: Ranks) -> Self {
        Self { ranks, ..self }
    }

    fn emit(&mut self, event: &impl Serialize) -> Result<()> {
        let before =
            if std::mem::replace(&mut self.has_events, true) { ",\n" } else { "{\"traceEvents\":[\n" };
        let write = |out: &mut W| {
            out.write_all(before.as_bytes())
                .and_then(|()| serde_json::to_writer(out, event).map_err(io::Error::from))
        };
        write(&mut self.out).map_err(Error::Output)
    }

    /// The pid and tid for an event between these microseconds. Each is named when it is first met.
    fn track(
        &mut self,
        source: &SourceInfo,
        key @ (rank, layer, thread): Track,
        times: [f64; 2],
    ) -> Result<[usize; 2]> {
        if !self.processes.contains_key(&rank) {
            let (pid, location) = (self.next_id(), source.location());
            let name = format!("rank {rank} of {}", location.rsplit('/').next().unwrap_or_default());
            self.processes.insert(rank, pid);
            self.emit(&json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}))?;
        }
        let pid = self.processes[&rank];
        let (lanes, tids) = self.threads.entry(key).or_default();
        let lane = lanes.take(times.map(|time| (time * 1e3).round() as i64));
        if let Some(&tid) = tids.get(lane) {
            return Ok([pid, tid]);
        }
        self.ids += 1;
        tids.push(self.ids);
        let mut name = thread.map_or_else(|| layer.to_owned(), |thread| format!("{layer}, thread {thread}"));
        name.extend((lane > 0).then(|| format!(" (overlapping {lane})")));
        self.emit(
            &json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": self.ids, "args": {"name": name}}),
        )?;
        Ok([pid, self.ids])
    }

    fn next_id(&mut self) -> usize {
        self.ids += 1;
        self.ids
    }

    fn write_accesses(&mut self, source: &SourceInfo, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (layers, ops, files) =
            (columns.get(dxt::module)?, columns.get(dxt::op)?, columns.get(dxt::file_name)?);
        let (ranks, starts, ends) =
            (columns.get(dxt::rank)?, columns.get(dxt::start_s)?, columns.get(dxt::end_s)?);
        let extents =
            columns.get(dxt::offset)?.iter().zip(columns.get(dxt::length)?).zip(columns.get(dxt::thread_id)?);
        for (row, ((offset, length), thread)) in extents.enumerate() {
            let cat = if layers.value(row) == "POSIX" { "POSIX" } else { "MPI-IO" };
            if !self.ranks.has(ranks.value(row).into()) {
                continue;
            }
            let [ts, end] = [starts, ends]
                .map(|times| (times.value(row) * 1e9).round().max(0.0).min(i64::MAX as f64) / 1e3);
            let [pid, tid] = self.track(source, (ranks.value(row), cat, thread), [ts, end.max(ts)])?;
            let args = Access { file: files.get(row), offset, length };
            self.emit(&Event {
                ph: "X",
                name: ops.value(row),
                cat,
                pid,
                tid,
                ts,
                dur: ((end - ts).max(0.0) * 1e3).round() / 1e3,
                args,
            })?;
        }
        Ok(())
    }

    fn write_operations(&mut self, source: &SourceInfo, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (names, starts, durations) = (
            columns.get(events::op_name)?,
            columns.get(events::start_us)?,
            columns.get(events::duration_us)?,
        );
        let codes = ["process", "handle", "op", "ilo", "ihi", "jlo", "jhi"]
            .iter()
            .map(|name| columns.i32(name))
            .collect::<Result<Vec<_>>>()?;
        for row in 0..starts.len() {
            let [process, array, op, ilo, ihi, jlo, jhi] =
                std::array::from_fn(|column| codes[column].value(row));
            if !self.ranks.has(process.into()) {
                continue;
            }
            let name = names.get(row).map_or_else(|| format!("event {op}").into(), std::borrow::Cow::from);
            let [ts, dur] = [starts.value(row).saturating_add(GA_BASE_US), durations.value(row)]
                .map(|time| time.max(0) as f64);
            let [pid, tid] = self.track(source, (process, "Global Arrays", None), [ts, ts + dur])?;
            self.emit(&Event {
                ph: "X",
                name: &name,
                cat: "GA",
                pid,
                tid,
                ts,
                dur,
                args: Patch { array, i: [ilo, ihi], j: [jlo, jhi] },
            })?;
        }
        Ok(())
    }
}

impl<W: Write> Sink for ChromeTrace<W> {
    fn needs(&self) -> Needs {
        Needs::Only(vec![darshan::DXT.all(), ga::EVENTS.all()])
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        for (position, span) in chunk.spans().iter().enumerate() {
            for (table, rows) in chunk.batches_of(position..=position) {
                let write = if *table == *ga::EVENTS { Self::write_operations } else { Self::write_accesses };
                write(self, span.source(), &rows)?;
            }
            if span.has_ended() {
                self.processes.clear();
                self.threads.clear();
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        if !self.has_events {
            return Err(Error::Invalid(
                "the inputs hold no events; only Global Arrays traces and Darshan's DXT have them".to_owned(),
            ));
        }
        self.out.write_all(b"\n]}\n").and_then(|()| self.out.flush()).map_err(Error::Output)
    }
}
