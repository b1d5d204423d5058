//! The Parquet dataset: a folder per table, filled with immutable segments.

mod convert;
mod format;
mod read;
mod settle;
#[cfg(test)]
mod tests;
mod upkeep;
mod write;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use convert::writer::{Outcome, Request, Writer};
use format::anonymize::Key;
pub use format::identity::Identity;
use format::layout::Layout;
use format::options::{FORMAT_VERSION, Options, format_options};
pub use read::replay::replay;
use tracemill_core::{
    Chunk, Criteria, Equipment, Incremental, Needs, Report, Result, Run, Setup, Sink, Table, refuse_url,
};
pub use upkeep::compact::Compaction;
pub use upkeep::remove::Removal;
pub use upkeep::repair::Repair;
pub use upkeep::verify::{Fault, Verification};

/// A sink that converts a scan into a folder of Parquet tables, or adds to one.
///
/// It holds each content once, wherever that is met. Only new and changed files are read, and work is committed as it
/// goes. The folder is itself an input to a scan. It remembers its options, which later runs need not repeat and cannot
/// change. Only the key, and the parameters of an anonymised dataset, must be given every time.
pub struct Dataset {
    layout: Layout,
    tables: Option<Vec<Table>>,
    /// What was asked for, and then what the dataset remembers.
    options: Options,
    key: Option<Key>,
    commit_every: Option<Duration>,
    readmits: bool,
    writer: Option<Writer>,
    outcome: Outcome,
}

impl Dataset {
    /// Checks that `folder` is absent, empty or a dataset. Nothing is written until the scan starts.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        refuse_url(folder.as_ref())?;
        let layout = Layout::new(folder.as_ref());
        layout.check_kind()?;
        Ok(Self {
            layout,
            tables: None,
            options: Options::default(),
            key: None,
            commit_every: None,
            readmits: false,
            writer: None,
            outcome: Outcome::default(),
        })
    }

    /// Keeps only these tables, besides `sources`, `diagnostics` and `params`.
    pub fn tables(mut self, tables: impl IntoIterator<Item = Table>) -> Self {
        let mut tables: Vec<_> =
            tables.into_iter().filter(|table| !Table::of_engine().contains(&table)).collect();
        tables.sort_by(|a, b| a.name().cmp(b.name()));
        tables.dedup();
        self.options.tables = Some(tables.iter().map(|table| table.name().to_owned()).collect());
        Self { tables: Some(tables), ..self }
    }

    /// Chooses how a source is recognised in later runs.
    pub fn identity(mut self, identity: Identity) -> Self {
        self.options.identity = Some(identity);
        self
    }

    /// Divides each table into Hive folders by these groups of the scan's [parameters](tracemill_core::Scan::param).
    /// Without such a group, `year`, `month` and `day` come from each source's [date](tracemill_core::SourceInfo::date).
    pub fn partition_by<S: Into<String>>(mut self, names: impl IntoIterator<Item = S>) -> Self {
        self.options.partition_by = names.into_iter().map(Into::into).collect();
        self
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

    /// Leaves these mount points readable in an anonymised dataset, such as `/scratch`.
    pub fn public_mounts<S: Into<String>>(mut self, mounts: impl IntoIterator<Item = S>) -> Self {
        let without_slash =
            |mount: String| if mount.len() > 1 { mount.trim_end_matches('/').to_owned() } else { mount };
        let mounts: BTreeSet<_> = mounts.into_iter().map(Into::into).map(without_slash).collect();
        self.options.public_mounts = mounts.into_iter().collect();
        self
    }

    /// Takes in again those of the scan's sources that were [removed](Self::remove).
    pub fn readmit(self) -> Self {
        Self { readmits: true, ..self }
    }

    /// Joins small segments, and brings old files up to date. `equipment` is `BuiltIn`, or a scan
    /// that lends its formats, threads and memory, and whose inputs are not read.
    pub fn compact(&self, equipment: impl Equipment) -> Result<Compaction> {
        upkeep::compact::compact(&self.layout, &equipment.into_run()?, self.checked_key()?)
    }

    /// Reads every file and checks it against its manifest, and that no source is there twice. Let conversions end first.
    pub fn verify(&self) -> Result<Verification> {
        upkeep::verify::verify(&self.layout)
    }

    /// Keeps all that is intact, sets aside what it cannot vouch for, drops copies, and has the next conversion read the rest again.
    pub fn repair(&self, equipment: impl Equipment) -> Result<Repair> {
        upkeep::repair::repair(&self.layout, &equipment.into_run()?, self.key.as_ref(), || {
            self.checked_key().map(drop)
        })
    }

    /// Takes out the sources that meet the criteria, which must not be empty. Later conversions leave them out until they
    /// are [readmitted](Self::readmit). It waits for the dataset's readers, and an anonymised dataset needs its key.
    pub fn remove(&self, criteria: &Criteria, equipment: impl Equipment) -> Result<Removal> {
        upkeep::remove::remove(&self.layout, &equipment.into_run()?, criteria, self.checked_key()?)
    }

    /// What [`remove`](Self::remove) would take.
    pub fn preview_removal(&self, criteria: &Criteria, equipment: impl Equipment) -> Result<Removal> {
        upkeep::remove::preview(&self.layout, &equipment.into_run()?, criteria, self.checked_key()?)
    }

    /// Refuses a key that is not the dataset's.
    fn checked_key(&self) -> Result<Option<&Key>> {
        let stored = self.layout.existing_options()?;
        let asked = Options { key_check: self.key.as_ref().map(Key::check), ..stored.clone() };
        match stored.difference_from(&asked).filter(|_| self.key.is_some()) {
            Some(difference) => Err(self.layout.refuse(format!("the dataset was converted {difference}"))),
            None => Ok(self.key.as_ref()),
        }
    }

    fn request(&self, run: &Run) -> Result<Request> {
        if self.key.is_none() && !self.options.public_mounts.is_empty() && self.options.key_check.is_none() {
            return Err(self.layout.refuse("public mounts are for a dataset that is anonymised"));
        }
        let hidden =
            |pattern: &str| self.key.as_ref().map_or_else(|| pattern.to_owned(), |key| key.text(pattern));
        // A run of some formats says nothing about the others.
        let mut formats = self.options.formats.clone();
        formats.retain(|name, _| run.formats().all(|format| format.name() != name));
        formats.extend(format_options(run.formats()));
        let options = Options {
            format_version: FORMAT_VERSION,
            formats,
            identity: Some(self.options.identity()),
            params: run.param_patterns().map(hidden).collect(),
            key_check: self.key.as_ref().map(Key::check),
            ..self.options.clone()
        };
        let key = self.key.clone().map(|key| key.with_public_mounts(&options.public_mounts));
        Ok(Request { options, key, commit_every: self.commit_every, readmits: self.readmits })
    }
}

impl Sink for Dataset {
    /// Fills in what the dataset remembers and this run has not asked for.
    fn set_up(&mut self, scan: &mut Setup<'_>) -> Result<()> {
        let Some(stored) = self.layout.options()? else { return Ok(()) };
        if self.tables.is_none()
            && let Some(names) = &stored.tables
        {
            self.tables = Some(
                scan.tables
                    .iter()
                    .filter(|table| names.iter().any(|name| name == table.name()))
                    .cloned()
                    .collect(),
            );
        }
        if scan.patterns.is_empty() && stored.key_check.is_none() {
            scan.patterns.clone_from(&stored.params);
        }
        for format in scan.formats.iter_mut().filter(|format| format.options().is_empty()) {
            if let Some(remembered) =
                stored.formats.get(format.name()).and_then(|words| format.with_options(words))
            {
                *format = remembered;
            }
        }
        self.options = std::mem::take(&mut self.options).or(stored);
        Ok(())
    }

    fn needs(&self) -> Needs {
        match &self.tables {
            Some(tables) => Needs::Only(tables.iter().chain(Table::of_engine()).map(Table::all).collect()),
            None => Needs::Complete,
        }
    }

    fn start(&mut self, run: &Run) -> Result<()> {
        self.writer = Some(Writer::start(&self.layout, self.request(run)?, run)?);
        Ok(())
    }

    fn incremental(&self) -> Option<Arc<dyn Incremental>> {
        Some(self.writer.as_ref()?.ledger.clone())
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        self.writer.iter_mut().try_for_each(|writer| writer.write(chunk)).map(ControlFlow::Continue)
    }

    fn finish(&mut self) -> Result<()> {
        self.outcome = self.writer.take().map(|writer| writer.finish(true)).transpose()?.unwrap_or_default();
        Ok(())
    }

    fn amend(&mut self, report: &mut Report) {
        std::mem::take(&mut self.outcome).amend(report);
    }

    fn interrupt(&mut self) -> Result<()> {
        self.writer.take().map_or(Ok(()), |writer| writer.finish(false).map(drop))
    }
}

impl std::fmt::Debug for Dataset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Dataset").field(&self.layout.root()).finish()
    }
}
