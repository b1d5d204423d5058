//! Writes events, and names their processes and tracks.

use std::io::{self, Write};

use foldhash::HashMap;
use serde::Serialize;
use serde_json::json;
use tracemill_core::{Error, Result, SourceInfo};

use super::lanes::Lanes;
use crate::Ranks;

/// The part of a trace that is written. Times are in nanoseconds.
#[derive(Debug)]
pub(super) struct Slice {
    pub(super) ranks: Ranks,
    pub(super) start: i64,
    pub(super) end: i64,
    pub(super) least: i64,
}

impl Slice {
    pub(super) fn has_rank(&self, rank: Option<i32>) -> bool {
        rank.map_or(self.ranks.is_all(), |rank| self.ranks.has(rank.into()))
    }

    pub(super) fn has_time(&self, time: i64) -> bool {
        (self.start..=self.end).contains(&time)
    }

    /// What is left of an event. Perfetto drops one that begins before 0.
    pub(super) fn cut(&self, rank: Option<i32>, [start, end]: [i64; 2]) -> Option<[i64; 2]> {
        let is_in = self.has_rank(rank)
            && end.saturating_sub(start) >= self.least
            && start < self.end
            && end > self.start;
        let start = start.max(self.start).max(0);
        is_in.then_some([start, end.min(self.end).max(start)])
    }
}

/// A process and one of its tracks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Track {
    pub(super) pid: usize,
    pub(super) tid: usize,
}

#[derive(Serialize)]
struct Complete<'a, A> {
    ph: &'a str,
    name: &'a str,
    cat: &'a str,
    pid: usize,
    tid: usize,
    ts: f64,
    dur: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<A>,
}

pub(super) fn microseconds(nanoseconds: i64) -> f64 {
    nanoseconds as f64 / 1e3
}

/// A rank, a layer and a thread.
pub(super) type Owner = (Option<i32>, &'static str, Option<u64>);

#[derive(Debug)]
pub(super) struct Writer<W> {
    out: W,
    pub(super) slice: Slice,
    has_events: bool,
    ids: usize,
    /// Of the current source: its name, the pid of each rank, and the lanes of each owner with their tracks.
    source: String,
    processes: HashMap<Option<i32>, usize>,
    lanes: HashMap<Owner, (Lanes, Vec<Track>)>,
}

impl<W: Write> Writer<W> {
    pub(super) fn new(out: W) -> Self {
        let slice = Slice { ranks: Ranks::default(), start: i64::MIN, end: i64::MAX, least: i64::MIN };
        Self {
            out,
            slice,
            has_events: false,
            ids: 0,
            source: String::new(),
            processes: HashMap::default(),
            lanes: HashMap::default(),
        }
    }

    pub(super) fn begin(&mut self, source: &SourceInfo) {
        source.base_name().clone_into(&mut self.source);
    }

    pub(super) fn end_source(&mut self) {
        self.processes.clear();
        self.lanes.clear();
    }

    pub(super) fn emit(&mut self, event: &impl Serialize) -> Result<()> {
        let before =
            if std::mem::replace(&mut self.has_events, true) { ",\n" } else { "{\"traceEvents\":[\n" };
        self.out.write_all(before.as_bytes()).map_err(Error::Output)?;
        serde_json::to_writer(&mut self.out, event).map_err(|error| Error::Output(io::Error::from(error)))
    }

    pub(super) fn next_id(&mut self) -> usize {
        self.ids += 1;
        self.ids
    }

    pub(super) fn process(&mut self, rank: Option<i32>) -> Result<usize> {
        if let Some(&pid) = self.processes.get(&rank) {
            return Ok(pid);
        }
        let name = rank.map_or_else(|| self.source.clone(), |rank| format!("rank {rank} of {}", self.source));
        let pid = self.next_id();
        self.processes.insert(rank, pid);
        self.emit(&json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}))
            .map(|()| pid)
    }

    pub(super) fn new_track(&mut self, rank: Option<i32>, name: &str) -> Result<Track> {
        let Track { pid, tid } = Track { pid: self.process(rank)?, tid: self.next_id() };
        self.emit(
            &json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}),
        )?;
        Ok(Track { pid, tid })
    }

    /// The first of an owner's tracks that is free between these times.
    pub(super) fn free_track(
        &mut self,
        owner @ (rank, layer, thread): Owner,
        times: [i64; 2],
    ) -> Result<Track> {
        let (lanes, tracks) = self.lanes.entry(owner).or_default();
        let lane = lanes.take(times);
        if let Some(&track) = tracks.get(lane) {
            return Ok(track);
        }
        let mut name = thread.map_or_else(|| layer.to_owned(), |thread| format!("{layer}, thread {thread}"));
        name.extend((lane > 0).then(|| format!(" (overlapping {lane})")));
        let track = self.new_track(rank, &name)?;
        self.lanes.entry(owner).or_default().1.push(track);
        Ok(track)
    }

    /// `cat` is its category.
    pub(super) fn span(
        &mut self,
        Track { pid, tid }: Track,
        [start, end]: [i64; 2],
        name: &str,
        cat: &str,
        args: Option<impl Serialize>,
    ) -> Result<()> {
        self.emit(&Complete {
            ph: "X",
            name,
            cat,
            pid,
            tid,
            ts: microseconds(start),
            dur: microseconds(end - start),
            args,
        })
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        if !self.has_events {
            let reason = "the inputs hold no events, or none in this slice; only OTF2, Global Arrays and Darshan's DXT have them";
            return Err(Error::Invalid(reason.to_owned()));
        }
        self.out.write_all(b"\n]}\n").and_then(|()| self.out.flush()).map_err(Error::Output)
    }
}
