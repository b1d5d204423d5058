//! The entry point: inputs and options, and the three ways to consume them.

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow_array::RecordBatch;

use crate::aggregate::{Aggregator, Parts};
use crate::criteria::Criteria;
use crate::discover::{Input, Shard};
use crate::exec::{Engine, Observer, Progress, Reader, Report, Request, Run, Settings, Workers};
use crate::fold::{Fold, Folding};
use crate::format::Format;
use crate::io::Mapping;
use crate::replay::{Replay, Wanted};
use crate::rows::SourceInfo;
use crate::schema::{Error, Limit, Limits, Needs, Result, Selection, Table};
use crate::sink::{Setup, Sink};

/// What a [`Scan`] knows from the start. `()` knows nothing; the `tracemill` crate has one with the
/// built-in formats and datasets.
pub trait Catalog {
    /// How its users name a limit.
    type Limit: Into<Limit>;

    /// The limits of what consumes its scans.
    fn limits() -> Vec<Limit> {
        Vec::new()
    }

    /// The formats, in the order in which they are asked to detect a file.
    fn formats() -> Vec<Arc<dyn Format>> {
        Vec::new()
    }

    /// Opens the dataset in `folder`.
    fn replay(folder: &Path, _wanted: &Wanted<'_>) -> Result<Vec<Box<dyn Replay>>> {
        let reason = "reading a dataset needs the `parquet` feature of the `tracemill` crate".to_owned();
        Err(Error::Dataset { path: folder.to_owned(), reason })
    }
}

impl Catalog for () {
    type Limit = Limit;
}

/// A pass over some inputs, ended by [`read`](Self::read), [`write`](Self::write) or
/// [`aggregate`](Self::aggregate).
///
/// Rows and their order do not depend on threads, memory, mapping, windows or batch size.
#[must_use = "a scan does nothing until it is read, written or aggregated"]
pub struct Scan<C: Catalog = ()> {
    inputs: Vec<Input>,
    formats: Vec<Arc<dyn Format>>,
    settings: Settings,
    observer: Option<Observer>,
    catalog: PhantomData<fn() -> C>,
}

impl<C: Catalog> Scan<C> {
    /// A scan of these files, folders, datasets, bytes or streams, in this order, but for datasets, which come
    /// last. A file is read once, however many of the inputs lead to it.
    pub fn new<I: Into<Input>>(inputs: impl IntoIterator<Item = I>) -> Self {
        Self {
            inputs: inputs.into_iter().map(Into::into).collect(),
            formats: C::formats(),
            settings: Settings::default(),
            observer: None,
            catalog: PhantomData,
        }
    }

    /// Adds a format, or replaces the one of the same name.
    pub fn with_format(mut self, format: impl Format + 'static) -> Self {
        match self.formats.iter_mut().find(|known| known.name() == format.name()) {
            Some(known) => *known = Arc::new(format),
            None => self.formats.push(Arc::new(format)),
        }
        self
    }

    /// Reads only this format. It also opens any file that was named as an input, whatever the content.
    pub fn only_format(mut self, name: &str) -> Result<Self> {
        let names = || self.formats.iter().map(|format| format.name());
        if !names().any(|known| known == name) {
            return Err(Error::unknown("format", name, names()));
        }
        self.settings.only_format = Some(name.to_owned());
        Ok(self)
    }

    /// Reads only the sources that meet these criteria, in place of any that were given before.
    pub fn matching(mut self, criteria: Criteria) -> Self {
        self.settings.criteria = criteria;
        self
    }

    /// Adds [`Criteria::include`].
    pub fn include(self, glob: &str) -> Result<Self> {
        self.settings.criteria.clone().include(glob).map(|criteria| self.matching(criteria))
    }

    /// Adds [`Criteria::exclude`].
    pub fn exclude(self, glob: &str) -> Result<Self> {
        self.settings.criteria.clone().exclude(glob).map(|criteria| self.matching(criteria))
    }

    /// Gives each source a parameter for each named group of this regular expression, from its first match
    /// in the source's [location](crate::SourceInfo::location).
    pub fn param(mut self, pattern: &str) -> Result<Self> {
        self.settings.params.add(pattern).map(|()| self)
    }

    /// Reads only a share of the inputs. All shards can write one dataset at the same time.
    pub fn shard(mut self, shard: Shard) -> Self {
        self.settings.shard = Some(shard);
        self
    }

    /// Ends the scan with [`Error::Interrupted`] once `flag` is set, as by a signal handler.
    pub fn stop_when(mut self, flag: Arc<AtomicBool>) -> Self {
        self.settings.stop = flag;
        self
    }

    /// Sets the number of threads. The default is one per core; with 1, all work is on the caller's.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = threads.max(1);
        self
    }

    /// Sets the memory budget in bytes. The default is 256 MiB plus 64 MiB per thread.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.settings.memory = Some(bytes);
        self
    }

    /// Chooses which files are mapped. By default none is.
    pub fn mapping(mut self, mapping: Mapping) -> Self {
        self.settings.environment.mapping = mapping;
        self
    }

    /// Sets where large streams are spooled. The default is the system's temporary folder.
    pub fn temp_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.environment.temp_dir = folder.into();
        self
    }

    /// Makes the first damage an [`Error::Damaged`] that ends the scan.
    pub fn strict(mut self, strict: bool) -> Self {
        self.settings.strict = strict;
        self
    }

    /// Changes a limit.
    pub fn limit(mut self, limit: C::Limit, value: u64) -> Self {
        self.settings.environment.limits.set(limit.into(), value);
        self
    }

    /// Changes the limit of this name, which may be one that an added format declares.
    pub fn limit_named(mut self, name: &str, value: u64) -> Result<Self> {
        let of_formats = self.formats.iter().flat_map(|format| format.limits());
        let limits: Vec<_> = Limit::COMMON.iter().chain(of_formats).copied().chain(C::limits()).collect();
        let Some(&limit) = limits.iter().find(|limit| limit.name() == name) else {
            return Err(Error::unknown("limit", name, limits.iter().map(|limit| limit.name())));
        };
        self.settings.environment.limits.set(limit, value);
        Ok(self)
    }

    /// Sets the size that a task's batches reach together: this much for one source, and twice as much for
    /// sources that share them. The default is 4 MiB.
    pub fn batch_bytes(mut self, bytes: usize) -> Self {
        self.settings.batch_bytes = bytes.max(1);
        self
    }

    /// Sets how much of a file a parser is shown at a time. The default is 1 MiB.
    pub fn window_bytes(mut self, bytes: usize) -> Self {
        self.settings.environment.window_bytes = bytes.max(1);
        self
    }

    /// Calls `observer` on the consuming thread after each chunk.
    pub fn on_progress(mut self, observer: impl FnMut(&Progress<'_>) + Send + 'static) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }

    /// Every table that the scan can give.
    pub fn tables(&self) -> Vec<Table> {
        let of_formats = self.formats.iter().flat_map(|format| format.tables());
        Table::of_engine().into_iter().chain(of_formats).cloned().collect()
    }

    /// The table of this name.
    pub fn table(&self, name: &str) -> Result<Table> {
        let tables = self.tables();
        let found = tables.iter().find(|table| table.name() == name).cloned();
        found.ok_or_else(|| Error::unknown("table", name, tables.iter().map(Table::name)))
    }

    /// Streams one table.
    pub fn read(self, selection: Selection) -> Result<Reader> {
        let schema = selection.schema();
        Ok(Reader::new(self.into_request(Needs::Only(vec![selection])).start(|_| Ok(None))?, schema))
    }

    /// Sends every chunk to `sink`.
    pub fn write(mut self, mut sink: impl Sink) -> Result<Report> {
        let mut patterns: Vec<_> = self.settings.params.patterns().map(str::to_owned).collect();
        let given = patterns.len();
        sink.set_up(&mut Setup {
            tables: &self.tables(),
            formats: &mut self.formats,
            patterns: &mut patterns,
            fills_hashes: &mut self.settings.fills_hashes,
        })?;
        patterns.iter().skip(given).try_for_each(|pattern| self.settings.params.add(pattern))?;
        let request = self.into_request(sink.needs());
        let mut engine: Engine = request.start(|run| sink.start(run).map(|()| sink.incremental()))?;
        for chunk in &mut engine {
            match chunk {
                Ok(chunk) if sink.write(&chunk)?.is_break() => break,
                Ok(_) => {}
                Err(Error::Interrupted) => return sink.interrupt().and(Err(Error::Interrupted)),
                Err(error) => return Err(error),
            }
        }
        let mut report = engine.report().clone();
        drop(engine);
        sink.finish()?;
        sink.amend(&mut report);
        Ok(report)
    }

    /// Runs `fold` on every source, and gives `take` each output in the scan's order, on the caller's thread.
    pub fn for_each<F: Fold>(
        mut self,
        fold: F,
        take: impl FnMut(SourceInfo, F::Output) -> Result<()>,
    ) -> Result<Report> {
        self.settings.counts_copies = fold.counts_copies();
        self.write(Folding::new(fold, take)?)
    }

    /// Runs `aggregator` over every source.
    pub fn aggregate(self, aggregator: impl Aggregator) -> Result<(RecordBatch, Report)> {
        let aggregator = Arc::new(aggregator);
        let (total, report) = self.merge_all(&aggregator)?;
        Ok((aggregator.finish(total)?, report))
    }

    /// Runs `aggregator`, and gives its total instead of the table that it would make of it.
    pub fn total<A: Aggregator>(self, aggregator: A) -> Result<(A::Total, Report)> {
        self.merge_all(&Arc::new(aggregator))
    }

    fn merge_all<A: Aggregator>(self, aggregator: &Arc<A>) -> Result<(A::Total, Report)> {
        let mut total = A::Total::default();
        let merge = |source, part| aggregator.merge(&mut total, &source, part);
        let report = self.for_each(Parts(aggregator.clone()), merge)?;
        Ok((total, report))
    }

    /// The limits that apply.
    #[doc(hidden)]
    pub fn limits(&self) -> Limits {
        self.settings.environment.limits
    }

    /// Whether the scan reads a format that fills this table.
    #[doc(hidden)]
    pub fn reads(&self, table: &Table) -> bool {
        let is_read = |name: &str| self.settings.only_format.as_ref().is_none_or(|only| only == name);
        self.formats.iter().any(|format| is_read(format.name()) && format.tables().contains(table))
    }

    fn into_request(self, needs: Needs) -> Request {
        let tables = self.tables();
        let Self { inputs, formats, settings, observer, .. } = self;
        Request { inputs, formats, tables, needs, settings, observer, replay: C::replay }
    }
}

/// What lends its formats, threads and memory to a job that has no inputs, such as a compaction.
pub trait Equipment {
    /// Starts the threads.
    fn into_run(self) -> Result<Run>;
}

impl<C: Catalog> Equipment for Scan<C> {
    fn into_run(self) -> Result<Run> {
        Ok(Run::new(self.formats, &self.settings, Workers::new(self.settings.useful_threads())?))
    }
}

impl Run {
    /// A further scan with this run's formats, threads and budget, for a sink that has files of its own to look at.
    #[doc(hidden)]
    pub fn scan(&self, inputs: Vec<Input>) -> Scan {
        let settings = self.settings_for_another_scan();
        Scan {
            inputs,
            formats: self.shared_formats().to_vec(),
            settings,
            observer: None,
            catalog: PhantomData,
        }
    }
}

impl<C: Catalog> fmt::Debug for Scan<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("inputs", &self.inputs).field("settings", &self.settings).finish()
    }
}
