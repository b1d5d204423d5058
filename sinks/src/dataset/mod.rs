//! The Parquet dataset: a folder per table, filled with immutable segments.

mod convert;
#[cfg(test)]
mod crash_tests;
mod format;
mod read;
mod upkeep;
mod write;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use convert::writer::Writer;
use format::anonymize::Key;
use format::layout::Layout;
pub use format::options::Identity;
use format::options::{FORMAT_VERSION, Options, format_options};
pub use read::replay::replay;
use tracemill_core::{Chunk, Equipment, Incremental, Needs, Result, Run, Sink, Table, refuse_url};
pub use upkeep::compact::Compaction;
pub use upkeep::verify::{Fault, Verification};

/// A sink that converts a scan into a folder of Parquet tables, or adds to one.
///
/// Only new and changed sources are read, and a changed source's rows are replaced. Work is committed as
/// it goes. The folder is itself an input to a scan. Later runs must ask for the same tables, identity,
/// parameters, partitions and key.
pub struct Dataset {
    layout: Layout,
    tables: Option<Vec<Table>>,
    identity: Identity,
    partition_by: Vec<String>,
    key: Option<Key>,
    commit_every: Option<Duration>,
    writer: Option<Writer>,
}

impl Dataset {
    /// Checks that `folder` is absent, empty or a dataset. Nothing is written until the scan starts.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        refuse_url(folder.as_ref())?;
        let layout = Layout::new(folder.as_ref());
        layout.options()?;
        Ok(Self {
            layout,
            tables: Default::default(),
            identity: Default::default(),
            partition_by: Default::default(),
            key: Default::default(),
            commit_every: Default::default(),
            writer: Default::default(),
        })
    }

    /// Keeps only these tables, besides `sources`, `diagnostics` and `params`.
    pub fn tables(self, tables: impl IntoIterator<Item = Table>) -> Self {
        let mut tables: Vec<_> =
            tables.into_iter().filter(|table| !Table::of_engine().contains(&table)).collect();
        tables.sort_by(|a, b| a.name().cmp(b.name()));
        tables.dedup();
        Self { tables: Some(tables), ..self }
    }

    /// Chooses how a source is recognised in later runs.
    pub fn identity(self, identity: Identity) -> Self {
        Self { identity, ..self }
    }

    /// Divides each table into Hive folders by these groups of the scan's [parameters](tracemill_core::Scan::param).
    pub fn partition_by<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        Self { partition_by: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Replaces every [sensitive](tracemill_core::Privacy) value by a hash under this secret, which should
    /// be long and random: whoever guesses it can test guesses of the values.
    pub fn anonymize(self, secret: &[u8]) -> Result<Self> {
        Ok(Self { key: Some(Key::derive(secret)?), ..self })
    }

    /// Commits at this interval. By default it starts at ten seconds, and grows to five minutes.
    pub fn commit_every(self, interval: Duration) -> Self {
        Self { commit_every: Some(interval), ..self }
    }

    /// Joins small segments, and brings old files up to date. `equipment` is `BuiltIn`, or a scan
    /// that lends its formats, threads and memory, and whose inputs are not read.
    pub fn compact(&self, equipment: impl Equipment) -> Result<Compaction> {
        upkeep::compact::compact(&self.layout, &equipment.into_run()?)
    }

    /// Reads every file and checks it against its manifest. It takes no lock, so let writers end first.
    pub fn verify(&self) -> Result<Verification> {
        upkeep::verify::verify(&self.layout)
    }

    fn options(&self, run: &Run) -> Options {
        let hidden =
            |pattern: &str| self.key.as_ref().map_or_else(|| pattern.to_owned(), |key| key.text(pattern));
        Options {
            format_version: FORMAT_VERSION,
            tables: self
                .tables
                .as_ref()
                .map(|tables| tables.iter().map(|table| table.name().to_owned()).collect()),
            formats: format_options(run.formats()),
            identity: self.identity,
            params: run.param_patterns().map(hidden).collect(),
            partition_by: self.partition_by.clone(),
            key_check: self.key.as_ref().map(Key::check),
        }
    }
}

impl Sink for Dataset {
    fn needs(&self) -> Needs {
        match &self.tables {
            Some(tables) => Needs::Only(tables.iter().chain(Table::of_engine()).map(Table::all).collect()),
            None => Needs::Complete,
        }
    }

    fn start(&mut self, run: &Run) -> Result<()> {
        self.writer =
            Some(Writer::start(&self.layout, self.options(run), self.key.clone(), self.commit_every, run)?);
        Ok(())
    }

    fn incremental(&self) -> Option<Arc<dyn Incremental>> {
        Some(self.writer.as_ref()?.ledger.clone())
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        self.writer.iter_mut().try_for_each(|writer| writer.write(chunk)).map(ControlFlow::Continue)
    }

    fn finish(&mut self) -> Result<()> {
        self.writer.take().map_or(Ok(()), Writer::finish)
    }

    fn interrupt(&mut self) -> Result<()> {
        self.writer.take().map_or(Ok(()), |mut writer| writer.commit())
    }
}

impl std::fmt::Debug for Dataset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Dataset").field(&self.layout.root()).finish()
    }
}
