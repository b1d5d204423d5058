//! What GA's `adjust` makes of a trace: its statistics, and one array's events merged by time.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use tracemill_core::{Columns, Error, Result, Selection, SourceInfo, Table};
use tracemill_parsers::ga::{ARRAYS, EVENTS, PROCESSES};

use crate::per_source::{PerSource, SourceWriter};
use crate::printf::general;
use tracemill_aggregators::sorter::{Sortable, Sorter, Spill};
use tracemill_parsers::ga::tables::{arrays, events, processes};

/// The file has each handle plus this.
const HANDLE_OFFSET: i64 = 1000;
/// Events that are sorted in memory at a time: 40 MiB of them.
const PILE_EVENTS: usize = 1 << 20;

/// A sink that prints `adjust`'s statistics of one run and writes its `adjust.ed`. As there, each
/// process's first access is left out.
pub type Adjust<F, W> = PerSource<Adjuster<F, W>>;

impl<F: Write, W: Write> Adjust<F, W> {
    /// Merges the events of the array `handle` into `file`, sorting them in `temp_dir`, and prints to `out`.
    pub fn new(handle: i32, file: F, temp_dir: impl Into<PathBuf>, out: W) -> Self {
        Self::wrap(Adjuster {
            handle,
            file,
            spill: Spill { folder: temp_dir.into(), pile_bytes: PILE_EVENTS * size_of::<Event>() },
            out,
            sorter: Default::default(),
            cells: Default::default(),
            shape: Default::default(),
            extents: [0; 2],
            latest_end: 0,
            processes: BTreeSet::new(),
        })
    }

    /// Sets how many events are sorted in memory at a time.
    pub fn sort_in_piles_of(mut self, events: usize) -> Self {
        self.writer.spill.pile_bytes = events.saturating_mul(size_of::<Event>());
        self
    }
}

/// The start or end of an access.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Event {
    time: i64,
    /// 1 for a start, and -1 for an end.
    flag: i64,
    /// The process, the patch and the op.
    fields: [i32; 6],
}

impl Sortable for Event {
    type Key = i64;

    fn key(&self) -> i64 {
        self.time
    }
}

/// The state of an [`Adjust`].
#[derive(Debug)]
pub struct Adjuster<F, W> {
    handle: i32,
    file: F,
    spill: Spill,
    out: W,
    sorter: Sorter<Event>,
    /// Count and microseconds, by process, handle and op.
    cells: BTreeMap<[i32; 3], [i64; 2]>,
    /// From the array's `distrib` file: the extents in C order, and the layout.
    shape: Option<([i64; 2], Vec<i64>)>,
    /// The highest indexes seen, which stand in without that file.
    extents: [i64; 2],
    latest_end: i64,
    /// Those that have a file.
    processes: BTreeSet<i32>,
}

impl<F: Write, W: Write> Adjuster<F, W> {
    fn events(&mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let narrow = ["process", "handle", "ilo", "ihi", "jlo", "jhi", "op"]
            .into_iter()
            .map(|name| columns.i32(name))
            .collect::<Result<Vec<_>>>()?;
        let (places, starts, durations) =
            (columns.get(events::seq)?, columns.get(events::start_us)?, columns.get(events::duration_us)?);
        for row in (0..rows.num_rows()).filter(|&row| places.value(row) > 0) {
            let [process, handle, ilo, ihi, jlo, jhi, op] =
                std::array::from_fn(|column| narrow[column].value(row));
            let (start, end) = (starts.value(row), starts.value(row).wrapping_add(durations.value(row)));
            let [count, microseconds] = self.cells.entry([process, handle, op]).or_default();
            (*count, *microseconds, self.latest_end) =
                (*count + 1, microseconds.saturating_add(durations.value(row)), self.latest_end.max(end));
            if handle == self.handle {
                self.extents = [self.extents[0].max(jhi.into()), self.extents[1].max(ihi.into())];
                for (time, flag) in [(start, 1), (end, -1)] {
                    self.sorter
                        .push(Event { time, flag, fields: [process, ilo, ihi, jlo, jhi, op] }, &self.spill)?;
                }
            }
        }
        Ok(())
    }

    fn print_statistics(&mut self, matching: usize) -> io::Result<()> {
        let seconds = |microseconds: i64| format!("{:>14}", general(microseconds as f64 / 1e6, false));
        let in_and_out = |out: &mut W, inside, outside| {
            writeln!(out, " Time in GAs:      {}\n Time outside GAs: {}\n", seconds(inside), seconds(outside))
        };
        writeln!(
            self.out,
            "Processing tracefiles for {} processes\n\t\t\tActivity Statistics",
            self.processes.len()
        )?;
        let (mut all_inside, mut all_outside) = (0_i64, 0_i64);
        for &process in &self.processes {
            writeln!(self.out, "Process {process:3}:\n~~~~~~~~~~~")?;
            let cells = || self.cells.range([process, i32::MIN, i32::MIN]..=[process, i32::MAX, i32::MAX]);
            for (title, part) in [(" EventCode ", 2), ("   Array   ", 1)] {
                writeln!(self.out, "{title}  NumberOfEvents   TotalEventTime   AverageTime")?;
                let mut rows: BTreeMap<i32, [i64; 2]> = BTreeMap::new();
                for (key, [count, time]) in cells() {
                    let row = rows.entry(key[part]).or_default();
                    *row = [row[0] + count, row[1].saturating_add(*time)];
                }
                for (key, [count, time]) in rows {
                    writeln!(
                        self.out,
                        " {key:6}  {count:12} \t     {} {:>14}",
                        seconds(time),
                        general(time as f64 / 1e6 / count as f64, false)
                    )?;
                }
            }
            let inside = cells().map(|(_, [_, time])| *time).fold(0, i64::saturating_add);
            let outside = self.latest_end.saturating_sub(inside).max(0);
            (all_inside, all_outside) =
                (all_inside.saturating_add(inside), all_outside.saturating_add(outside));
            in_and_out(&mut self.out, inside, outside)?;
        }
        writeln!(self.out, "\n Total CPU time used [node-seconds]: ")?;
        in_and_out(&mut self.out, all_inside, all_outside)?;
        writeln!(self.out, "{matching} events matching array handle {} processed", self.handle)?;
        self.out.flush()
    }
}

impl<F: Write, W: Write> SourceWriter for Adjuster<F, W> {
    const FORMAT: &str = "Global Arrays";
    const TAKES_ONE: bool = true;

    fn needs(&self) -> Vec<Selection> {
        vec![ARRAYS.all(), PROCESSES.all().where_stored(), EVENTS.all()]
    }

    fn rows(&mut self, _: &SourceInfo, table: &Table, rows: &RecordBatch) -> Result<()> {
        if *table == *EVENTS {
            return self.events(rows);
        }
        let columns = Columns::new(rows);
        if *table == *PROCESSES {
            self.processes.extend(columns.get(processes::process)?.values());
        } else if let Some(row) =
            columns.get(events::handle)?.iter().position(|handle| handle == Some(self.handle))
        {
            let layout = columns
                .get(arrays::layout)?
                .value(row)
                .as_primitive_opt::<Int64Type>()
                .map(|numbers| numbers.values().to_vec());
            self.shape = Some((
                [columns.get(arrays::j_extent)?.value(row), columns.get(arrays::i_extent)?.value(row)],
                layout.unwrap_or_default(),
            ));
        }
        Ok(())
    }

    fn end(&mut self, source: &SourceInfo) -> Result<()> {
        if source.format_version.as_deref() == Some("merged") {
            return Err(Error::Invalid(
                "this trace is merged already; give the folder of its process files".into(),
            ));
        }
        self.processes.extend(self.cells.keys().map(|&[process, ..]| process));
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let sorter = std::mem::take(&mut self.sorter);
        if sorter.count() == 0 && self.shape.is_none() {
            let handles: Vec<_> = self.cells.keys().map(|key| key[1].to_string()).collect();
            return Err(Error::unknown(
                "array",
                &self.handle.to_string(),
                handles.iter().map(String::as_str),
            ));
        }
        let ([d0, d1], layout) =
            self.shape.take().unwrap_or((self.extents, vec![1, 1, self.extents[0], self.extents[1]]));
        let (count, handle) = (sorter.count(), i64::from(self.handle) + HANDLE_OFFSET);
        let out = &mut self.file;
        let mut write_head = || {
            writeln!(out, "{d0} {d1} {count}  ")?;
            layout.iter().take(2).try_for_each(|cuts| write!(out, "{cuts} ")).and_then(|()| writeln!(out))?;
            layout.iter().skip(2).try_for_each(|boundary| writeln!(out, "{boundary}"))
        };
        write_head().map_err(Error::Output)?;
        sorter.drain(&self.spill, |Event { time, flag, fields: [process, ilo, ihi, jlo, jhi, op] }| {
            writeln!(out, "{process} {handle} {ilo} {ihi} {jlo} {jhi} {op} {flag} {time}")
                .map_err(Error::Output)
        })?;
        out.flush().and_then(|()| self.print_statistics(count / 2)).map_err(Error::Output)
    }
}
