//! The output of `darshan-diff`.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt::Display;
use std::io::{self, Write};

use arrow_array::RecordBatch;
use tracemill_core::{Dictionary, Error, Result, Selection, SourceInfo, Table};
use tracemill_parsers::darshan::{LEGACY, LUSTRE, Module};

use super::lines::{self, Emit, Lines};
use super::module_of;
use super::preamble::{Job, Preamble};
use crate::per_source::{PerSource, SourceWriter};
use tracemill_sinks::printable;

#[derive(Debug)]
struct Record {
    module: Module,
    rank: i32,
    id: u64,
    name: String,
    /// Each counter's name and value, as numbers in [`Collected::texts`].
    counters: Vec<[u32; 2]>,
}

#[derive(Debug, Default)]
struct Collected {
    texts: Dictionary,
    records: Vec<Record>,
}

impl Emit for Collected {
    fn record(&mut self, module: Module, rank: i32, id: u64, [name, ..]: [&str; 3]) {
        self.records.push(Record {
            module,
            rank,
            id,
            name: printable(name).into_owned(),
            counters: Vec::new(),
        });
    }

    fn counter(&mut self, name: &dyn Display, value: &dyn Display) {
        let counter = [name, value].map(|part| self.texts.intern(&part.to_string()));
        self.records.last_mut().into_iter().for_each(|record| record.counters.push(counter));
    }
}

/// A sink that holds one log's counters in memory, for [`diff`].
pub type LogLines = PerSource<Holder>;

impl Default for LogLines {
    fn default() -> Self {
        Self::wrap(Holder::default())
    }
}

#[derive(Default)]
#[allow(missing_debug_implementations)]
pub struct Holder {
    preamble: Preamble,
    lines: Lines,
    collected: Collected,
}

impl SourceWriter for Holder {
    const FORMAT: &str = "Darshan";
    const TAKES_ONE: bool = true;

    fn needs(&self) -> Vec<Selection> {
        Preamble::needs()
            .chain(lines::needs().filter(|selection| *selection.table() != *LUSTRE))
            .chain([LEGACY.all()])
            .collect()
    }

    fn rows(&mut self, _: &SourceInfo, table: &Table, rows: &RecordBatch) -> Result<()> {
        match module_of(table) {
            Some(module) => self.lines.add(module, table, rows, &mut self.collected),
            None if self.preamble.take(table, rows)? => Ok(()),
            None => Err(Error::Invalid("logs of formats 1 and 2 cannot be compared".into())),
        }
    }

    fn end(&mut self, _: &SourceInfo) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Places in [`job_lines`].
const START: usize = 2;
const END: usize = 3;
const RUN_TIME: usize = 5;

fn job_lines(job: &Job) -> [String; 6] {
    [
        format!("exe:  {}", printable(&job.exe)),
        format!("uid: {}", job.uid),
        format!("start_time: {}", job.start[0]),
        format!("end_time: {}", job.end[0]),
        format!("nprocs: {}", job.nprocs),
        format!("run time: {}", job.run_time.unwrap_or(-1.0) as i64),
    ]
}

/// Prints what differs between two logs. Records pair up by id, module and rank, and one without a
/// partner prints in full. Versions of a module are compared in the newest layout. DXT and Lustre are left out.
pub fn diff(first: &LogLines, second: &LogLines, mut out: impl Write) -> Result<()> {
    let logs = [&first.writer, &second.writer];
    let mut write = || -> io::Result<()> {
        if let [Some(a), Some(b)] = logs.map(|log| log.preamble.job.as_ref().map(job_lines)) {
            // Old formats count a second more for the same start and end, which is no difference.
            let same_span = a[START..=END] == b[START..=END];
            a.iter()
                .zip(&b)
                .take(if same_span { RUN_TIME } else { a.len() })
                .filter(|(a, b)| a != b)
                .try_for_each(|(a, b)| writeln!(out, "- # {a}\n+ # {b}"))?;
        }
        let (mut ids, mut by_id) = (Vec::new(), HashMap::<_, BTreeMap<_, [VecDeque<&Record>; 2]>>::new());
        for (side, record) in logs
            .iter()
            .enumerate()
            .flat_map(|(side, log)| log.collected.records.iter().map(move |record| (side, record)))
        {
            ids.extend((!by_id.contains_key(&record.id)).then_some((record.id, side)));
            by_id.entry(record.id).or_default().entry((record.module, record.rank)).or_default()[side]
                .push_back(record);
        }
        for (id, side) in ids {
            out.write_all(if side == 0 { b"\n" } else { b"" })?;
            for [mut a, mut b] in by_id.remove(&id).into_iter().flat_map(BTreeMap::into_values) {
                while !a.is_empty() || !b.is_empty() {
                    write_pair(
                        [a.pop_front(), b.pop_front()],
                        logs.map(|log| &log.collected.texts),
                        &mut out,
                    )?;
                }
            }
        }
        out.flush()
    };
    write().map_err(Error::Output)
}

fn write_pair(
    records: [Option<&Record>; 2],
    texts: [&Dictionary; 2],
    out: &mut impl Write,
) -> io::Result<()> {
    let counters = |side: usize| {
        records[side]
            .into_iter()
            .flat_map(|record| &record.counters)
            .map(move |counter| counter.map(|text| texts[side].text(text)))
    };
    let mut line = |side: usize, [name, value]: [&str; 2]| {
        let sign = ["-", "+"][side];
        records[side].map_or(Ok(()), |record| {
            writeln!(
                out,
                "{sign} {}\t{}\t{}\t{name}\t{value}\t{}\t\t",
                record.module.name(),
                record.rank,
                record.id,
                record.name
            )
        })
    };
    let mut unmatched: HashMap<_, _> = counters(1).map(|[name, value]| (name, value)).collect();
    for [name, value] in counters(0) {
        let other = unmatched.remove(name);
        if other != Some(value) {
            line(0, [name, value])?;
            other.map_or(Ok(()), |other| line(1, [name, other]))?;
        }
    }
    counters(1).filter(|[name, _]| unmatched.contains_key(name)).try_for_each(|counter| line(1, counter))
}
