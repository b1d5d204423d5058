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

/// A sink that streams the events of Global Arrays and of Darshan's DXT as one trace, with a process per rank.
#[derive(Debug)]
pub struct ChromeTrace<W: Write> {
    out: W,
    has_events: bool,
    /// Within the current source: the pid of each rank, and the tid of each of its layers and threads.
    processes: HashMap<i32, usize>,
    threads: HashMap<(i32, &'static str, Option<u64>), usize>,
    ids: usize,
}

impl<W: Write> ChromeTrace<W> {
    /// Writes to `out`, which should be buffered.
    pub fn new(out: W) -> Self {
        Self { out, has_events: false, processes: HashMap::new(), threads: HashMap::new(), ids: 0 }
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

    /// The pid and tid of a track, which is named when it is first met.
    fn track(
        &mut self,
        source: &SourceInfo,
        key @ (rank, layer, thread): (i32, &'static str, Option<u64>),
    ) -> Result<[usize; 2]> {
        if !self.processes.contains_key(&rank) {
            let (pid, location) = (self.next_id(), source.location());
            let name = format!("rank {rank} of {}", location.rsplit('/').next().unwrap_or_default());
            self.processes.insert(rank, pid);
            self.emit(&json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}))?;
        }
        let pid = self.processes[&rank];
        if !self.threads.contains_key(&key) {
            let (tid, name) = (
                self.next_id(),
                thread.map_or_else(|| layer.to_owned(), |thread| format!("{layer}, thread {thread}")),
            );
            self.threads.insert(key, tid);
            self.emit(
                &json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}),
            )?;
        }
        Ok([pid, self.threads[&key]])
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
            let [pid, tid] = self.track(source, (ranks.value(row), cat, thread))?;
            let [ts, end] = [starts, ends]
                .map(|times| (times.value(row) * 1e9).round().max(0.0).min(i64::MAX as f64) / 1e3);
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
            let [pid, tid] = self.track(source, (process, "Global Arrays", None))?;
            let name = names.get(row).map_or_else(|| format!("event {op}").into(), std::borrow::Cow::from);
            let [ts, dur] = [starts.value(row).saturating_add(GA_BASE_US), durations.value(row)]
                .map(|time| time.max(0) as f64);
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
