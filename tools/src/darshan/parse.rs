//! The output of `darshan-parser`.

use std::fmt::{Display, Write as _};
use std::io::Write;

use arrow_array::RecordBatch;
use tracemill_aggregators::darshan::{FileClass, Number, Performance, Records, Reduction, TOTALLED};
use tracemill_core::{Error, Result, Selection, SourceInfo, Table};
use tracemill_parsers::darshan::counters::Storage;
use tracemill_parsers::darshan::counters::legacy_counters;
use tracemill_parsers::darshan::{LEGACY, Module};

use super::lines::{self, Emit, Lines};
use super::preamble::Preamble;
use super::{UNKNOWN, module_of};
use crate::parallel_text::{Layout, ParallelText};
use crate::per_source::SourceWriter;
use crate::printf::fixed;
use tracemill_sinks::printable;

/// What [`ParserText`] prints.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Sections {
    /// Every counter of every record.
    pub base: bool,
    /// Each counter over all records.
    pub total: bool,
    /// The I/O rate.
    pub perf: bool,
    /// The files by kind.
    pub file: bool,
    /// Prints a module that Darshan left records out of, which is otherwise refused.
    pub show_incomplete: bool,
}

/// Counter lines, in a buffer.
#[derive(Default)]
struct Text {
    buffer: String,
    before: String,
    after: String,
}

impl Emit for Text {
    fn record(&mut self, module: Module, rank: i32, id: u64, file: [&str; 3]) {
        (self.before, self.after) =
            (format!("{}\t{rank}\t{id}\t", module.name()), file.map(printable).join("\t"));
    }

    fn counter(&mut self, name: &dyn Display, value: &dyn Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.buffer, "{}{name}\t{value}\t{}", self.before, self.after);
    }
}

#[derive(Default)]
struct Log {
    preamble: Preamble,
    has_begun: bool,
    lines: Lines,
    module: Option<Module>,
    summaries: Option<(Reduction, Performance)>,
}

/// A sink that prints each log as `darshan-parser` does.
pub type ParserText<W> = ParallelText<Sections, W>;

impl<W: Write> ParserText<W> {
    /// Prints these sections to `out`.
    pub fn new(sections: Sections, out: W) -> Self {
        Self::wrap(sections, out)
    }
}

impl Layout for Sections {
    /// A line for each of about 80 counters.
    const TEXT_PER_ROW: usize = 8 << 10;
    type Writer<W: Write> = Parser<W>;

    fn writer<W: Write>(self, out: W) -> Parser<W> {
        Parser { sections: self, out, text: Text::default(), log: Log::default() }
    }

    fn out<W: Write>(writer: &mut Parser<W>) -> &mut W {
        &mut writer.out
    }
}

#[allow(missing_debug_implementations)]
pub struct Parser<W> {
    sections: Sections,
    out: W,
    text: Text,
    log: Log,
}

impl<W: Write> Parser<W> {
    fn flush(&mut self) -> Result<()> {
        self.out.write_all(self.text.buffer.as_bytes()).map_err(Error::Output)?;
        self.text.buffer.clear();
        Ok(())
    }

    fn begin(&mut self, source: &SourceInfo) -> Result<()> {
        if !std::mem::replace(&mut self.log.has_begun, true) {
            self.text.buffer += &self
                .log
                .preamble
                .text(source.format_version.as_deref().unwrap_or_default())
                .unwrap_or_default();
        }
        self.flush()
    }

    fn end_module(&mut self) -> Result<()> {
        self.log.lines.finish(&mut self.text)?;
        if let Some((module, (totals, performance))) = self.log.module.zip(self.log.summaries.take()) {
            self.text.buffer += &summarise(self.sections, module, &totals, &performance).unwrap_or_default();
        }
        self.flush()
    }

    fn legacy(&mut self, rows: &RecordBatch, source: &SourceInfo) -> Result<()> {
        if self.sections.total || self.sections.perf || self.sections.file {
            return Err(Error::Invalid(
                "a log of format 1 or 2 has only --base; `darshan io` gives its totals".into(),
            ));
        }
        let version = source
            .format_version
            .iter()
            .find_map(|version| version.replace('.', "").parse().ok())
            .unwrap_or(0);
        let records = Records::new(legacy_counters(), rows)?;
        for row in records.rows() {
            let [name, mount, fs_type] = records.file(row);
            let file = [name.unwrap_or_default(), mount.unwrap_or(UNKNOWN), fs_type.unwrap_or(UNKNOWN)]
                .map(printable)
                .join("\t");
            (self.text.before, self.text.after) =
                (format!("{}\t{}\t", records.rank(row), records.id(row)), format!("...{file}"));
            for (index, counter) in legacy_counters().iter().enumerate() {
                let absent =
                    if counter.storage == Storage::Float { Number::Float(0.0) } else { Number::Integer(0) };
                lines::emit_number(
                    &mut self.text,
                    counter,
                    if counter.versions.contains(&version) { records.stored(index, row) } else { absent },
                );
            }
        }
        self.flush()
    }
}

impl<W: Write> SourceWriter for Parser<W> {
    const FORMAT: &str = "Darshan";
    const TAKES_ONE: bool = false;

    fn needs(&self) -> Vec<Selection> {
        let is_wanted = |selection: &Selection| {
            self.sections.base
                || module_of(selection.table()).is_some_and(|module| TOTALLED.contains(&module))
        };
        Preamble::needs().chain(lines::needs().filter(is_wanted)).chain([LEGACY.all()]).collect()
    }

    fn rows(&mut self, source: &SourceInfo, table: &Table, rows: &RecordBatch) -> Result<()> {
        if self.log.preamble.take(table, rows)? {
            return Ok(());
        }
        self.begin(source)?;
        let Some(module) = module_of(table) else { return self.legacy(rows, source) };
        if self.log.module != Some(module) {
            self.end_module()?;
            self.text.buffer += &self.log.preamble.banner(module, self.sections.show_incomplete)?;
            if self.sections.base {
                self.text.buffer += "#<module>\t<rank>\t<record id>\t<counter>\t<value>\t<file name>\t<mount pt>\t<fs type>\n";
            }
            let is_summarised = TOTALLED.contains(&module)
                && (self.sections.total || self.sections.perf || self.sections.file);
            self.log.summaries =
                is_summarised.then(|| (Reduction::compatible(module), Performance::compatible(module)));
            self.log.module = Some(module);
        }
        if let Some((totals, performance)) = &mut self.log.summaries {
            let records = Records::new(module.counters(), rows)?;
            for row in records.rows() {
                totals.add(&records, row);
                performance.add(&records, row);
            }
        }
        // A batch is a hundred times larger as text, so it is printed a few records at a time.
        const ROWS_PER_WRITE: usize = 64;
        for start in
            (0..rows.num_rows()).step_by(ROWS_PER_WRITE).filter(|_| self.sections.base).collect::<Vec<_>>()
        {
            self.log.lines.add(
                module,
                table,
                &rows.slice(start, ROWS_PER_WRITE.min(rows.num_rows() - start)),
                &mut self.text,
            )?;
            self.flush()?;
        }
        Ok(())
    }

    fn end(&mut self, source: &SourceInfo) -> Result<()> {
        self.begin(source)?;
        if self.log.preamble.modules.is_empty()
            && self.log.preamble.job.as_ref().is_some_and(|job| job.compression.is_some())
        {
            self.text.buffer += "\n# no module data available.\n";
        }
        self.end_module()?;
        self.log = Log::default();
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.out.flush().map_err(Error::Output)
    }
}

fn summarise(
    sections: Sections,
    module: Module,
    totals: &Reduction,
    performance: &Performance,
) -> Result<String, std::fmt::Error> {
    let (mut text, classes) = (String::new(), performance.classes());
    if sections.total {
        writeln!(text)?;
        for (counter, value) in totals.values().filter(|(counter, _)| lines::is_shown(module, counter)) {
            match value.unwrap_or(Number::Integer(-1)) {
                Number::Integer(value) => writeln!(text, "total_{}: {value}", counter.name)?,
                Number::Float(value) => writeln!(text, "total_{}: {}", counter.name, fixed(value, 6))?,
            }
        }
    }
    if sections.file {
        writeln!(text, "\n# Files of each kind, their bytes, and the highest offset in any")?;
        for (name, FileClass { files, bytes, highest_offset, .. }) in classes {
            writeln!(text, "# {name}: {files} {bytes} {highest_offset}")?;
        }
    }
    if sections.perf {
        let ((rank, times), bytes, time) =
            (performance.slowest_rank(), classes[0].1.bytes, performance.time_by_slowest());
        writeln!(text, "\n# The I/O rate, judged by the slowest rank\n# total_bytes: {bytes}")?;
        for (part, seconds) in ["io", "meta_only", "rw_only"].into_iter().zip(times) {
            writeln!(text, "# unique files: slowest_rank_{part}_time: {seconds:.6}")?;
        }
        writeln!(
            text,
            "# unique files: slowest_rank: {rank}\n# shared files: time_by_slowest: {:.6}",
            performance.shared_time()
        )?;
        let rate = if time == 0.0 { 0.0 } else { bytes as f64 / f64::from(1 << 20) / time };
        writeln!(
            text,
            "# agg_time_by_slowest: {time:.6} # seconds\n# agg_perf_by_slowest: {rate:.6} # MiB/s"
        )?;
    }
    Ok(text)
}
