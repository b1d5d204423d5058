//! Chrome's trace events, which Perfetto and speedscope show.

mod accesses;
mod lanes;
mod otf2;
mod writer;

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use tracemill_aggregators::sorter::Spill;
use tracemill_core::{Chunk, Needs, Result, Sink};
use tracemill_parsers::{darshan, ga};

use self::writer::Writer;
use crate::Ranks;

/// A sink that streams the events of OTF2, of Global Arrays and of Darshan's DXT as one trace, with a process per rank.
#[derive(Debug)]
pub struct ChromeTrace<W: Write> {
    writer: Writer<W>,
    trace: otf2::Trace,
    spill: Spill,
}

impl<W: Write> ChromeTrace<W> {
    /// Writes to `out`, which should be buffered.
    pub fn new(out: W) -> Self {
        Self { writer: Writer::new(out), trace: otf2::Trace::default(), spill: Spill::default() }
    }

    /// Writes the events of only these ranks.
    pub fn ranks(mut self, ranks: Ranks) -> Self {
        self.writer.slice.ranks = ranks;
        self
    }

    /// Writes only what happened between these nanoseconds. An event that reaches beyond them is cut there.
    pub fn between_ns(mut self, start: Option<i64>, end: Option<i64>) -> Self {
        (self.writer.slice.start, self.writer.slice.end) =
            (start.unwrap_or(i64::MIN), end.unwrap_or(i64::MAX));
        self
    }

    /// Leaves out the calls and messages that took less than this, and a counter's values that follow more closely.
    pub fn min_duration_ns(mut self, least: i64) -> Self {
        self.writer.slice.least = least;
        self
    }

    /// Sets where a long trace's messages are sorted. The default is the system's temporary folder.
    pub fn temp_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spill.folder = folder.into();
        self
    }
}

impl<W: Write> Sink for ChromeTrace<W> {
    fn needs(&self) -> Needs {
        Needs::Only([darshan::DXT.all(), ga::EVENTS.all()].into_iter().chain(otf2::needs()).collect())
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        for (position, span) in chunk.spans().iter().enumerate() {
            self.writer.begin(span.source());
            for (table, rows) in chunk.batches_of(position..=position) {
                if *table == *ga::EVENTS {
                    accesses::write_global_arrays(&mut self.writer, &rows)?;
                } else if *table == *darshan::DXT {
                    accesses::write_dxt(&mut self.writer, &rows)?;
                } else {
                    self.trace.write(&mut self.writer, table, &rows, &self.spill)?;
                }
            }
            if span.has_ended() {
                std::mem::take(&mut self.trace).write_arrows(&mut self.writer, &self.spill)?;
                self.writer.end_source();
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        self.writer.finish()
    }
}
