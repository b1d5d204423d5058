//! How commands run their scans.

use std::cell::OnceCell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};
use tracemill::arrow_array::RecordBatch;
use tracemill::{Aggregator, Error, Input, Report, Scan, Shard, Sink, Span, Status};

use crate::destination::Destination;
use crate::guard::{self, Guard, Product};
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
    extend: &'a dyn Fn(Scan) -> Scan,
    guard: OnceCell<Arc<Guard>>,
    has_read_any: Arc<AtomicBool>,
}

/// What `-o` has named, open for writing.
pub(crate) struct Opened<'a> {
    pub(crate) out: &'a mut dyn Write,
    /// For what a command gathers before it writes.
    pub(crate) temp_dir: PathBuf,
    pub(crate) is_standard_output: bool,
}

impl<'a> Session<'a> {
    pub(crate) fn new(options: Options, extend: &'a dyn Fn(Scan) -> Scan) -> Self {
        Self { options, extend, guard: OnceCell::new(), has_read_any: Arc::default() }
    }

    /// Has `write` make `product` of the inputs, at `path` or else on standard output.
    pub(crate) fn output<T>(
        &self,
        path: Option<&Path>,
        inputs: &Inputs,
        product: Product,
        write: impl FnOnce(Opened<'_>) -> Result<T>,
    ) -> Result<T> {
        let destination = Destination::of(path)?;
        if let Some((path, file)) = destination.existing_file()
            && let Some(guard) = guard::check(path, file, inputs, product, self.extend)?
        {
            self.guard.get_or_init(|| Arc::new(guard));
        }
        let temp_dir = self.options.temp_dir.clone().unwrap_or_else(|| destination.temp_dir());
        destination.write(|out| {
            let outcome =
                write(Opened { out, temp_dir, is_standard_output: destination.is_standard_output() })?;
            if let Destination::File { path, existing: Some(_) } = &destination {
                ensure!(
                    self.has_read_any.load(Ordering::Relaxed),
                    "no source could be read, so {} is left as it was",
                    path.display()
                );
            }
            Ok(outcome)
        })
    }

    /// A scan of nothing, which knows every format and table.
    pub(crate) fn catalog(&self) -> Result<Scan> {
        self.options.apply((self.extend)(Scan::new(Vec::<Input>::new())))
    }

    /// A further scan of an input whose damage has been reported.
    pub(crate) fn scan_silently(&self, input: &Path) -> Result<Scan> {
        self.options.apply((self.extend)(Scan::new([input])))
    }

    /// Gives `job` a scan that shows its progress and reports damage as it is met.
    pub(crate) fn scan<T>(
        &self,
        inputs: &Inputs,
        prints: Prints,
        job: impl FnOnce(Scan) -> tracemill::Result<T>,
    ) -> Result<T> {
        let scan = self.options.apply((self.extend)(inputs.scan()?))?;
        let (guard, explanation) = (self.guard.get().cloned(), Arc::<OnceLock<String>>::default());
        let mut reporter = Reporter::new(inputs.measurable(), prints, &self.options, explanation.clone());
        let has_read_any = self.has_read_any.clone();
        let outcome = job(scan.on_progress(move |progress| {
            let is_read = |span: &Span| {
                span.has_ended() && matches!(span.source().status, Status::Ok | Status::Partial)
            };
            has_read_any.fetch_or(progress.spans.iter().any(is_read), Ordering::Relaxed);
            reporter.update(progress);
            if let Some(guard) = &guard {
                progress.spans.iter().for_each(|span| guard.note(span.source()));
            }
        }));
        self.guard.get().map_or(Ok(()), |guard| guard.verdict())?;
        match (outcome, explanation.get()) {
            (Err(Error::NoSource), Some(explanation)) => bail!("no source found: {explanation}"),
            (outcome, _) => Ok(outcome?),
        }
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
        let (rows, report) =
            self.scan(inputs, Prints::AtTheEnd, |scan| scan.only_format(format)?.aggregate(aggregator))?;
        self.mention_copies(&report);
        Ok((rows, report))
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
        self.explain_if_empty(rows.num_rows(), "the inputs have no such records");
        output.print(&rows).map(|()| report)
    }

    pub(crate) fn summarise(&self, report: &Report, shard: Option<Shard>, started: std::time::Instant) {
        let share = shard.map(|shard| format!("shard {shard}: ")).unwrap_or_default();
        self.remark(&(share + &crate::progress::summary(report, started.elapsed())));
    }

    /// For a command that adds sources up, and has no summary.
    pub(crate) fn mention_copies(&self, report: &Report) {
        if report.copies > 0 {
            self.remark(&format!("copies of other inputs, which were left out: {}", report.copies));
        }
    }

    /// Says why a table has no rows.
    pub(crate) fn explain_if_empty(&self, rows: usize, reason: &str) {
        if rows == 0 {
            self.remark(&format!("no rows: {reason}"));
        }
    }

    /// Tells the user something that `--quiet` leaves out.
    pub(crate) fn remark(&self, line: &str) {
        if !self.options.quiet {
            crate::say(line);
        }
    }
}
