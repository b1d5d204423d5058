//! Writes a TAU profile of any layout as one unified `tauprofile.xml`.

mod derived;
mod markup;
mod spool;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

use arrow_array::types::TimestampMicrosecondType;
use arrow_array::{Array, RecordBatch};
use tracemill_core::{Columns, Dictionary, Error, Result, Selection, SourceInfo, Table};
use tracemill_parsers::tau::{COUNTER_SNAPSHOTS, COUNTERS, METADATA, THREADS, TIMER_SNAPSHOTS, TIMERS};

use crate::per_source::{PerSource, SourceWriter};
use derived::{Across, Derived};
use markup::{element, escape, write_line};
use spool::Spool;
use tracemill_parsers::tau::tables::{earlier, metadata, owner, threads, timer};

const TIMER_COLUMNS: [&str; 4] = ["calls", "subcalls", "exclusive", "inclusive"];
const COUNTER_COLUMNS: [&str; 5] = ["count", "max", "min", "mean", "sum_squares"];
/// Stands for the last snapshot, which sorts after the numbered ones.
const LAST: i32 = i32::MAX;
/// Stands for the metric of a counter's row.
const NO_METRIC: u32 = u32::MAX;

#[derive(Debug, Default)]
struct Snapshot {
    label: String,
    /// Its rows in the spool: each an id, a metric and five values.
    rows: Vec<Range<u64>>,
}

#[derive(Debug, Default)]
struct Thread {
    metadata: Vec<Range<u64>>,
    snapshots: BTreeMap<i32, Snapshot>,
}

/// A sink that merges one run into a unified file with the seven derived blocks, which ParaProf opens.
///
/// Rows wait in a temporary file. Memory holds the names, and where each thread's rows are.
pub type Merge<W> = PerSource<Merger<W>>;

/// How the file starts. TAU's own has an empty line here.
pub const MERGED_START: &str = "<profile_xml>\n<definitions thread=\"*\">\n";

impl<W: Write> Merge<W> {
    /// Writes to `out`, and keeps its rows in `temp_dir` until then.
    pub fn new(out: W, temp_dir: impl Into<PathBuf>) -> Self {
        Self::wrap(Merger {
            out: Some(out),
            temp_dir: temp_dir.into(),
            started: Instant::now(),
            spool: Default::default(),
            threads: Default::default(),
            metrics: Default::default(),
            timers: Default::default(),
            counters: Default::default(),
            definitions: Default::default(),
        })
    }
}

/// The state of a [`Merge`].
#[derive(Debug)]
pub struct Merger<W> {
    /// Taken at the end.
    out: Option<W>,
    temp_dir: PathBuf,
    started: Instant,
    spool: Spool,
    threads: BTreeMap<[i32; 3], Thread>,
    metrics: Dictionary,
    timers: Dictionary,
    counters: Dictionary,
    /// The elements that define the metrics, the timers and the counters, by id.
    definitions: [Vec<String>; 3],
}

fn define(
    names: &mut Dictionary,
    elements: &mut Vec<String>,
    tag: &str,
    name: &str,
    detail: impl FnOnce() -> String,
) -> u32 {
    let id = names.intern(name);
    if id as usize == elements.len() {
        elements.push(format!("<{tag} id=\"{id}\"><name>{}</name>{}</{tag}>\n", escape(name), detail()));
    }
    id
}

fn moment(columns: Columns<'_>, name: &str, row: usize) -> Result<Option<i64>> {
    columns
        .primitive::<TimestampMicrosecondType>(name)
        .map(|values| values.is_valid(row).then(|| values.value(row)))
}

fn label(columns: Columns<'_>, row: usize) -> Result<String> {
    Ok(element("name", columns.get(earlier::snapshot_name)?.get(row))
        + &element("timestamp", moment(columns, "timestamp", row)?))
}

impl<W> Merger<W> {
    fn take_values(&mut self, table: &Table, columns: Columns<'_>, threads: &[[i32; 3]]) -> Result<()> {
        let (is_timer, is_earlier) = (
            *table == *TIMERS || *table == *TIMER_SNAPSHOTS,
            *table == *TIMER_SNAPSHOTS || *table == *COUNTER_SNAPSHOTS,
        );
        let values = if is_timer { &TIMER_COLUMNS[..] } else { &COUNTER_COLUMNS }
            .iter()
            .map(|name| columns.f64(name))
            .collect::<Result<Vec<_>>>()?;
        let (names, numbers) =
            (columns.get(timer::name)?, is_earlier.then(|| columns.get(earlier::snapshot)).transpose()?);
        let of_timer = is_timer
            .then(|| {
                Ok::<_, Error>([
                    columns.get(timer::groups)?,
                    columns.get(timer::metric)?,
                    columns.get(timer::unit)?,
                ])
            })
            .transpose()?;
        let [metric_elements, timer_elements, counter_elements] = &mut self.definitions;
        for (row, thread) in threads.iter().enumerate() {
            let ids = match of_timer {
                Some([groups, metrics, units]) => [
                    define(&mut self.timers, timer_elements, "event", names.value(row), || {
                        element("group", Some(groups.value(row)))
                    }),
                    define(&mut self.metrics, metric_elements, "metric", metrics.value(row), || {
                        element(
                            "units",
                            Some(
                                units
                                    .get(row)
                                    .filter(|unit| !["us", "count"].contains(unit))
                                    .unwrap_or("unknown"),
                            ),
                        )
                    }),
                ],
                None => [
                    define(&mut self.counters, counter_elements, "userevent", names.value(row), String::new),
                    NO_METRIC,
                ],
            };
            let snapshot = self
                .threads
                .entry(*thread)
                .or_default()
                .snapshots
                .entry(numbers.map_or(LAST, |numbers| numbers.value(row)))
                .or_default();
            if is_earlier && snapshot.rows.is_empty() {
                snapshot.label = label(columns, row)?;
            }
            let numbers: [f64; 5] =
                std::array::from_fn(|column| values.get(column).map_or(0.0, |values| values.value(row)));
            self.spool.push(ids.map(u32::to_ne_bytes).as_flattened(), &mut snapshot.rows);
            self.spool.push(numbers.map(f64::to_ne_bytes).as_flattened(), &mut snapshot.rows);
        }
        Ok(())
    }

    /// A snapshot's lines: of its timers, with every metric on one, and of its counters.
    fn lines(&self, snapshot: &Snapshot) -> io::Result<[BTreeMap<u32, Vec<f64>>; 2]> {
        let [mut timers, mut counters] = <[BTreeMap<u32, Vec<f64>>; 2]>::default();
        for row in self.spool.read(&snapshot.rows)?.as_chunks::<8>().0.chunks_exact(1 + COUNTER_COLUMNS.len())
        {
            let [id, metric] = [0, 1].map(|half| u32::from_ne_bytes(row[0].as_chunks().0[half]));
            let values: Vec<_> = row[1..].iter().copied().map(f64::from_ne_bytes).collect();
            if metric == NO_METRIC {
                counters.insert(id, values);
            } else {
                let line = timers.entry(id).or_insert_with(|| vec![0.0; 2 + 2 * self.definitions[0].len()]);
                line[..2].copy_from_slice(&values[..2]);
                line[2 + 2 * metric as usize..][..2].copy_from_slice(&values[2..4]);
            }
        }
        Ok([timers, counters])
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, "{MERGED_START}{}</definitions>\n</profile_xml>\n", self.definitions.concat().concat())?;
        let metrics: String = (0..self.definitions[0].len()).map(|id| format!("{id} ")).collect();
        let sections = |prefix: &str| {
            [
                (format!("{prefix}interval_data"), format!(" metrics=\"{metrics}\"")),
                (format!("{prefix}atomic_data"), String::new()),
            ]
        };
        let mut derived = <[Derived; 2]>::default();
        // As in TAU's own files the first thread comes last, where it can state the time that all this took.
        for (index, ([node, context, number], thread)) in
            self.threads.iter().enumerate().cycle().skip(1).take(self.threads.len())
        {
            write!(
                out,
                "<profile_xml>\n<thread id=\"{node}.{context}.{number}.0\" node=\"{node}\" context=\"{context}\" thread=\"{number}\">\n<metadata>\n"
            )?;
            out.write_all(&self.spool.read(&thread.metadata)?)?;
            if index == 0 {
                writeln!(
                    out,
                    "<attribute><name>TAU Profile Merge Time</name><value>{:.4} seconds</value></attribute>",
                    self.started.elapsed().as_secs_f64()
                )?;
            }
            writeln!(out, "</metadata>\n</thread>")?;
            for (&place, snapshot) in &thread.snapshots {
                writeln!(out, "<profile thread=\"{node}.{context}.{number}.0\">\n{}", snapshot.label)?;
                for (((tag, attributes), lines), derived) in
                    sections("").iter().zip(self.lines(snapshot)?).zip(&mut derived)
                {
                    writeln!(out, "<{tag}{attributes}>")?;
                    for (id, values) in lines {
                        if place == LAST {
                            let (having, columns) = derived
                                .entry(id)
                                .or_insert_with(|| (0.0, vec![Across::default(); values.len()]));
                            *having += 1.0;
                            columns.iter_mut().zip(&values).for_each(|(column, &value)| column.add(value));
                        }
                        write_line(out, id, values)?;
                    }
                    writeln!(out, "</{tag}>")?;
                }
                writeln!(out, "</profile>")?;
            }
            writeln!(out, "</profile_xml>")?;
        }
        for (index, name) in Across::STATISTICS.into_iter().enumerate() {
            let profile = if name.starts_with("min") || name.starts_with("max") {
                format!("{name}_derivedprofile")
            } else {
                "derivedprofile".to_owned()
            };
            writeln!(
                out,
                "<profile_xml>\n<derivedentity id=\"{name}\">\n</derivedentity>\n<{profile} derivedentity=\"{name}\">"
            )?;
            for ((tag, attributes), derived) in
                sections("derived").iter().zip(&derived).take(if name == "total" { 1 } else { 2 })
            {
                writeln!(out, "<{tag}{attributes}>")?;
                for (&id, (having, columns)) in derived {
                    write_line(
                        out,
                        id,
                        columns
                            .iter()
                            .map(|column| column.statistics(self.threads.len() as f64, *having)[index]),
                    )?;
                }
                writeln!(out, "</{tag}>")?;
            }
            writeln!(out, "</{profile}>\n</profile_xml>")?;
        }
        Ok(())
    }
}

impl<W: Write> SourceWriter for Merger<W> {
    const FORMAT: &str = "TAU";
    const TAKES_ONE: bool = true;

    fn needs(&self) -> Vec<Selection> {
        [&THREADS, &METADATA, &TIMER_SNAPSHOTS, &COUNTER_SNAPSHOTS, &TIMERS, &COUNTERS]
            .map(|table| table.all())
            .into()
    }

    fn rows(&mut self, _: &SourceInfo, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let ids = [columns.get(owner::node)?, columns.get(owner::context)?, columns.get(owner::thread)?];
        let threads: Vec<_> = (0..rows.num_rows()).map(|row| ids.map(|ids| ids.value(row))).collect();
        if *table == *THREADS {
            for (row, &thread) in threads
                .iter()
                .enumerate()
                .filter(|&(row, _)| columns.get(threads::snapshots).is_ok_and(|counts| counts.value(row) > 0))
            {
                self.threads.entry(thread).or_default().snapshots.entry(LAST).or_default().label =
                    label(columns, row)?;
            }
        } else if *table == *METADATA {
            let (keys, values, contexts) = (
                columns.get(metadata::key)?,
                columns.get(metadata::value)?,
                columns.get(metadata::timer_context)?,
            );
            for (row, (&thread, call)) in threads.iter().zip(columns.get(metadata::call_number)?).enumerate()
            {
                let context = element("timer_context", contexts.get(row))
                    + &element("call_number", call)
                    + &element("timestamp", moment(columns, "recorded", row)?);
                let attribute = format!(
                    "<attribute>{}{context}{}</attribute>\n",
                    element("name", keys.get(row)),
                    element("value", values.get(row))
                );
                self.spool.push(attribute.as_bytes(), &mut self.threads.entry(thread).or_default().metadata);
            }
        } else {
            self.take_values(table, columns, &threads)?;
        }
        self.spool.flush(&self.temp_dir).map_err(Error::at(&self.temp_dir))
    }

    fn end(&mut self, source: &SourceInfo) -> Result<()> {
        let has_data = self.threads.values().any(|thread| !thread.snapshots.is_empty());
        if has_data {
            Ok(())
        } else {
            Err(Error::Invalid(format!("{} has no data of single threads to merge", source.location())))
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.out
            .take()
            .map_or(Ok(()), |mut out| self.write(&mut out).and_then(|()| out.flush()))
            .map_err(Error::Output)
    }
}
