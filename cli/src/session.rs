//! How commands run their scans.

use anyhow::Result;
use tracemill::arrow_array::RecordBatch;
use tracemill::{Aggregator, Input, Report, Scan, Sink};

use crate::inputs::Inputs;
use crate::options::Options;
use crate::output::Output;
use crate::progress::Reporter;

/// Whether a command's own output goes to standard output while it scans.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Prints {
    AsItGoes,
    AtTheEnd,
}

/// What every command runs with.
pub(crate) struct Session<'a> {
    pub(crate) options: Options,
    pub(crate) extend: &'a dyn Fn(Scan) -> Scan,
}

impl Session<'_> {
    /// A scan of nothing, which knows every format and table.
    pub(crate) fn catalog(&self) -> Result<Scan> {
        self.options.apply((self.extend)(Scan::new(Vec::<Input>::new())))
    }

    /// Gives `job` a scan that shows its progress and reports damage as it is met.
    pub(crate) fn scan<T>(
        &self,
        inputs: &Inputs,
        prints: Prints,
        job: impl FnOnce(Scan) -> tracemill::Result<T>,
    ) -> Result<T> {
        let scan = self.options.apply((self.extend)(inputs.scan()?))?;
        let mut reporter = Reporter::new(inputs.measurable(), prints, &self.options);
        Ok(job(scan.on_progress(move |progress| reporter.update(progress)))?)
    }

    /// Feeds the sources of one format to `sink`.
    pub(crate) fn write(
        &self,
        format: &str,
        inputs: &Inputs,
        prints: Prints,
        sink: impl Sink,
    ) -> Result<Report> {
        self.scan(inputs, prints, |scan| scan.only_format(format)?.write(sink))
    }

    /// Runs `aggregator` over the sources of one format.
    pub(crate) fn aggregate(
        &self,
        format: &str,
        inputs: &Inputs,
        aggregator: impl Aggregator,
    ) -> Result<(RecordBatch, Report)> {
        self.scan(inputs, Prints::AtTheEnd, |scan| scan.only_format(format)?.aggregate(aggregator))
    }

    /// Prints what `aggregator` makes of the sources of one format.
    pub(crate) fn print(
        &self,
        format: &str,
        inputs: &Inputs,
        aggregator: impl Aggregator,
        output: &Output,
    ) -> Result<Report> {
        output.style()?;
        let (rows, report) = self.aggregate(format, inputs, aggregator)?;
        output.print(&rows).map(|()| report)
    }

    pub(crate) fn summarise(&self, report: &Report, started: std::time::Instant) {
        self.remark(&crate::progress::summary(report, started.elapsed()));
    }

    /// Tells the user something that `--quiet` leaves out.
    pub(crate) fn remark(&self, line: &str) {
        if !self.options.quiet {
            crate::say(line);
        }
    }
}
