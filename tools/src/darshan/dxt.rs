//! The output of `darshan-dxt-parser`.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::{self, BufWriter, Seek, Write};

use arrow_array::{Array, RecordBatch};
use tempfile::SpooledTempFile;
use tracemill_aggregators::darshan::Filter;
use tracemill_core::{Columns, Error, Result, Selection, SourceInfo, Table};
use tracemill_parsers::darshan::{DXT, DXT_RECORDS, LUSTRE, Module};

use super::Row;
use super::lustre::Component;
use super::preamble::Preamble;
use crate::parallel_text::{Layout, ParallelText};
use crate::per_source::SourceWriter;
use tracemill_parsers::darshan::tables::{base, dxt, dxt_records, file, trace};
use tracemill_sinks::printable;

/// The lines of a longer record wait in a temporary file.
const HELD_BYTES: usize = 16 << 20;

/// The DXT module that a row of `darshan_dxt_records` comes from.
pub(super) fn module_of(record: &Row) -> Result<Module> {
    Ok(if record.text(trace::module)? == Some(Module::Posix.name()) {
        Module::DxtPosix
    } else {
        Module::DxtMpiIo
    })
}

fn declares_threads(module: Module, preamble: &Preamble) -> bool {
    preamble
        .listed(module)
        .is_some_and(|listed| listed.version >= if module == Module::DxtPosix { 2 } else { 3 })
}

#[derive(Default)]
struct Log {
    preamble: Preamble,
    has_begun: bool,
    /// The first layout of each file, and the file whose first layout is being read.
    layouts: HashMap<u64, Vec<Component>>,
    growing: Option<u64>,
    waiting: VecDeque<Row>,
    module: Option<Module>,
    record: Option<i64>,
    /// The writes and reads of that record so far.
    segments: [u64; 2],
    /// That record, until its first segment shows whether it has threads.
    unprinted: Option<Row>,
    is_left_out: bool,
    held: Option<Held>,
}

/// A record with threads. Its head counts them, so its lines wait for its end.
struct Held {
    record: Row,
    threads: HashSet<u64>,
    lines: BufWriter<SpooledTempFile>,
}

/// A sink that prints each log's traces as `darshan-dxt-parser` does.
pub type DxtText<W> = ParallelText<DxtLayout, W>;

impl<W: Write> DxtText<W> {
    /// Prints to `out`. A module that Darshan left records out of is refused unless `show_incomplete`.
    pub fn new(show_incomplete: bool, out: W) -> Self {
        Self::of_names(Filter::default(), show_incomplete, out)
    }

    /// Like [`new`](Self::new), for only the records whose names `filter` takes.
    pub fn of_names(filter: Filter, show_incomplete: bool, out: W) -> Self {
        Self::wrap(DxtLayout { filter, show_incomplete }, out)
    }
}

#[derive(Clone, Debug)]
pub struct DxtLayout {
    filter: Filter,
    show_incomplete: bool,
}

impl Layout for DxtLayout {
    const TEXT_PER_ROW: usize = 128;
    type Writer<W: Write> = Dxt<W>;

    fn writer<W: Write>(self, out: W) -> Dxt<W> {
        Dxt { layout: self, out, log: Log::default() }
    }

    fn out<W: Write>(writer: &mut Dxt<W>) -> &mut W {
        &mut writer.out
    }
}

#[allow(missing_debug_implementations)]
pub struct Dxt<W> {
    layout: DxtLayout,
    out: W,
    log: Log,
}

impl<W: Write> Dxt<W> {
    /// Prints the preamble if it is due, and the heads of the records up to this one.
    fn advance_to(&mut self, ordinal: i64, source: &SourceInfo) -> Result<()> {
        if !std::mem::replace(&mut self.log.has_begun, true) {
            let text = self.log.preamble.text(source.format_version.as_deref().unwrap_or_default());
            self.print(&text.unwrap_or_default())?;
        }
        while self.log.record.is_none_or(|record| record < ordinal) {
            self.end_record()?;
            let Some(record) = self.log.waiting.pop_front() else { break };
            let module = module_of(&record)?;
            if self.log.module.replace(module) != Some(module) {
                self.print(&self.log.preamble.banner(module, self.layout.show_incomplete)?)?;
            }
            (self.log.record, self.log.segments) = (record.optional(trace::record)?, [0; 2]);
            self.log.is_left_out = !self.layout.filter.has_name(record.text(file::file_name)?);
            self.log.unprinted = Some(record).filter(|_| !self.log.is_left_out);
        }
        Ok(())
    }

    fn print(&mut self, text: &str) -> Result<()> {
        self.out.write_all(text.as_bytes()).map_err(Error::Output)
    }

    fn begin_record(&mut self, has_threads: bool) -> Result<()> {
        match self.log.unprinted.take() {
            Some(record) if has_threads || declares_threads(module_of(&record)?, &self.log.preamble) => {
                let lines = BufWriter::new(SpooledTempFile::new(HELD_BYTES));
                self.log.held = Some(Held { record, threads: HashSet::new(), lines });
                Ok(())
            }
            Some(record) => self.print(&self.head(&record, None)?),
            None => Ok(()),
        }
    }

    fn end_record(&mut self) -> Result<()> {
        self.begin_record(false)?;
        let Some(Held { record, threads, lines }) = self.log.held.take() else { return Ok(()) };
        self.print(&self.head(&record, Some(threads.len()))?)?;
        let copy = || {
            let mut lines = lines.into_inner().map_err(io::IntoInnerError::into_error)?;
            lines.rewind().and_then(|()| io::copy(&mut lines, &mut self.out))
        };
        copy().map(drop).map_err(Error::Output)
    }

    fn head(&self, record: &Row, threads: Option<usize>) -> Result<String> {
        let module = module_of(record)?;
        let ([name, mount, fs_type], id, host) = (
            record.file()?.map(printable),
            record.id(base::record_id)?,
            printable(record.text(dxt::host)?.unwrap_or_default()),
        );
        let mut text = format!(
            "\n# DXT, file_id: {id}, file_name: {name}\n# DXT, rank: {}, hostname: {host}\n",
            record.rank(base::rank)?
        );
        text.extend(threads.map(|threads| format!("# DXT, number of threads: {threads}\n")));
        text += &format!(
            "# DXT, write_count: {}, read_count: {}\n",
            record.integer(dxt_records::write_count)?,
            record.integer(dxt_records::read_count)?
        );
        text += &format!("# DXT, mnt_pt: {mount}, fs_type: {fs_type}\n");
        let layout = self.log.layouts.get(&id).filter(|_| module == Module::DxtPosix);
        text.extend(layout.map(|_| "# DXT, Lustre stripe components:\n"));
        for (Component { counters: [size, count, .., start, end, _], targets, .. }, number) in
            layout.into_iter().flatten().zip(1..)
        {
            let (end, targets) = (
                if *end < 0 { "EOF".to_owned() } else { end.to_string() },
                targets.iter().map(|id| format!(" {id}")).collect::<String>(),
            );
            text += &format!(
                "#\t[Component {number}] stripe_ext: {start} - {end}, stripe_size: {size}, stripe_count: {count}, OSTs:{targets}\n"
            );
        }
        Ok(format!(
            "{text}# Module    Rank  Wt/Rd  Segment          Offset{}       Length    Start(s)      End(s){}{}\n",
            threads.map_or("", |_| "   "),
            layout.map_or("", |_| "   [OST]"),
            threads.map_or("", |_| "   Pthread-ID"),
        ))
    }

    fn segments(&mut self, rows: &RecordBatch, source: &SourceInfo) -> Result<()> {
        let columns = Columns::new(rows);
        let (records, ids, ranks, ops) = (
            columns.get(trace::record)?,
            columns.get(base::record_id)?,
            columns.get(base::rank)?,
            columns.get(dxt::op)?,
        );
        let (offsets, lengths, starts, ends) = (
            columns.get(dxt::offset)?,
            columns.get(dxt::length)?,
            columns.get(dxt::start_s)?,
            columns.get(dxt::end_s)?,
        );
        let threads = columns.get(dxt::thread_id)?;
        for (row, (offset, length)) in offsets.iter().zip(lengths).enumerate() {
            if self.log.record != Some(records.value(row)) {
                self.advance_to(records.value(row), source)?;
                self.begin_record(threads.is_valid(row))?;
            }
            if self.log.is_left_out {
                continue;
            }
            let thread = threads.is_valid(row).then(|| threads.value(row));
            let (out, has_threads): (&mut dyn Write, _) = match &mut self.log.held {
                Some(held) => {
                    held.threads.extend(thread);
                    (&mut held.lines, true)
                }
                None => (&mut self.out, false),
            };
            let (is_posix, op, offset, length) = (
                self.log.module == Some(Module::DxtPosix),
                ops.value(row),
                offset.unwrap_or(-1),
                length.unwrap_or(-1),
            );
            let (name, index) = (
                if is_posix { "X_POSIX" } else { "X_MPIIO" },
                &mut self.log.segments[usize::from(op == "read")],
            );
            let mut line = || {
                write!(
                    out,
                    "{name:>8}{:8}{op:>7}{index:9}{offset:16}{length:16}{:12.4}{:12.4}",
                    ranks.value(row),
                    starts.value(row),
                    ends.value(row)
                )?;
                let layout = self.log.layouts.get(&ids.value(row)).filter(|_| is_posix);
                if layout.is_some() || is_posix && !has_threads {
                    write!(out, "   ")?;
                }
                layout
                    .into_iter()
                    .flatten()
                    .flat_map(|component| component.touched(offset, offset.saturating_add(length)))
                    .try_for_each(|id| write!(out, " [{id}]"))?;
                match thread {
                    Some(thread) => writeln!(out, "   {thread}"),
                    None if has_threads => writeln!(out, "   N/A"),
                    None => writeln!(out),
                }
            };
            line().map_err(Error::Output)?;
            *index += 1;
        }
        Ok(())
    }
}

impl<W: Write> SourceWriter for Dxt<W> {
    const FORMAT: &str = "Darshan";
    const TAKES_ONE: bool = false;

    fn needs(&self) -> Vec<Selection> {
        Preamble::needs().chain([LUSTRE.all(), DXT_RECORDS.all(), DXT.all()]).collect()
    }

    fn rows(&mut self, source: &SourceInfo, table: &Table, rows: &RecordBatch) -> Result<()> {
        if *table == *DXT {
            return self.segments(rows, source);
        } else if *table == *DXT_RECORDS {
            self.log.waiting.extend(Row::all(rows));
        } else if !self.log.preamble.take(table, rows)? {
            for row in Row::all(rows) {
                if Component::starts_record(&row)? {
                    self.log.growing =
                        Some(row.id(dxt_records::record_id)?).filter(|id| !self.log.layouts.contains_key(id));
                }
                if let Some(id) = self.log.growing {
                    self.log.layouts.entry(id).or_default().extend(Component::read(&row)?);
                }
            }
        }
        Ok(())
    }

    fn end(&mut self, source: &SourceInfo) -> Result<()> {
        self.advance_to(i64::MAX, source)?;
        self.log = Log::default();
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.out.flush().map_err(Error::Output)
    }
}
