//! Appends a scan to a locked dataset, committing as it goes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracemill_core::{Chunk, Result, Run, SourceInfo, Span, Status, Table};

use super::ledger::{Ledger, has_transient_damage};
use crate::dataset::format::anonymize::Key;
use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::lock::Turn;
use crate::dataset::format::manifest::{Manifest, new_name};
use crate::dataset::format::options::Options;
use crate::dataset::format::partition::{self, Partition};
use crate::dataset::format::schemas::{Fit, tables_of};
use crate::dataset::read::index::Entry;
use crate::dataset::upkeep::compact::compact_locked;
use crate::dataset::upkeep::shards::Attendance;
use crate::dataset::write::archives::{self, ReadArchive};
use crate::dataset::write::pending::{Account, Pending, Superseded};
use crate::dataset::write::segment::StagedSegment;
use crate::dataset::write::sorting::Share;
use crate::dataset::write::store::Store;

/// The time between commits is the run's age, within these bounds. A kill then costs at most half the
/// work, and a long run still leaves few files.
const FIRST_COMMIT: Duration = Duration::from_secs(10);
const LATER_COMMITS: Duration = Duration::from_secs(300);

pub(crate) struct Writer {
    options: Options,
    run: Run,
    /// The segments from before this run, each replaced in place when it is rewritten.
    manifests: Vec<Manifest>,
    pub(crate) ledger: Arc<Ledger>,
    pending: Pending,
    /// The source that the latest chunk ended in.
    unfinished: Option<(Partition, i64)>,
    /// The rows of archives and folders whose problems are gone.
    cleared: Superseded,
    archives_read: Vec<ReadArchive>,
    /// The tables of earlier runs, and of this run's formats as far as they have been met.
    tables_met: BTreeMap<String, (Table, Fit)>,
    formats_met: BTreeSet<String>,
    some_partition: Option<Partition>,
    started: Instant,
    commit_every: Option<Duration>,
    next_commit: Duration,
    attendance: Attendance,
    /// Last, so that files are closed before it tidies up.
    store: Store,
}

impl Writer {
    pub(crate) fn start(
        layout: &Layout,
        options: Options,
        key: Option<Key>,
        commit_every: Option<Duration>,
        run: &Run,
    ) -> Result<Self> {
        partition::check_names(layout, &options, run)?;
        // No other run starts while the turn is held.
        let turn = Turn::wait(layout)?;
        let mut store = Store::lock(layout, run.shard(), &turn)?;
        settle_options(&store, &options)?;
        let fits = || {
            let kept = tables_of(run).filter(|table| options.keeps(table));
            kept.map(|table| Ok((table, layout.fit(table)?))).collect::<Result<Vec<_>>>()
        };
        if fits()?.iter().any(|(_, fit)| *fit == Fit::Older) {
            drop(store);
            compact_locked(&Store::lock(layout, None, &turn)?, run)?;
            store = Store::lock(layout, run.shard(), &turn)?;
        }
        // Another shard may record an archive at any time, but only after its members' manifests.
        let archives_read = archives::load(layout)?;
        let manifests = layout.manifests()?;
        let attendance = Attendance::begin(&store, run, key.as_ref(), &turn)?;
        drop(turn);

        let is_met = |(table, fit): &(&Table, Fit)| *fit != Fit::Absent || Table::of_engine().contains(table);
        let met = fits()?.into_iter().filter(is_met);
        let tables_met = met.map(|(table, fit)| (table.name().to_owned(), (table.clone(), fit))).collect();
        Ok(Self {
            pending: Pending::new(layout, run, key.clone()),
            ledger: Arc::new(Ledger::load(layout, &manifests, archives_read, options.identity, key, run)?),
            some_partition: manifests.first().map(|manifest| manifest.partition.clone()),
            options,
            run: run.clone(),
            manifests,
            unfinished: None,
            cleared: Superseded::new(),
            archives_read: Vec::new(),
            tables_met,
            formats_met: BTreeSet::new(),
            started: Instant::now(),
            commit_every,
            next_commit: commit_every.unwrap_or(FIRST_COMMIT),
            attendance,
            store,
        })
    }

    pub(crate) fn write(&mut self, chunk: &Chunk) -> Result<()> {
        let spans = chunk.spans();
        let ended = spans.iter().take_while(|span| span.has_ended()).count();
        if ended > 0 {
            self.unfinished = None;
        }
        self.write_spans(chunk, 0..ended)?;
        chunk.containers().iter().for_each(|container| self.add_container(container, spans));
        if self.unfinished.is_none() && (self.pending.is_full() || self.started.elapsed() >= self.next_commit)
        {
            self.commit()?;
        }
        self.write_spans(chunk, ended..spans.len())
    }

    fn write_spans(&mut self, chunk: &Chunk, spans: std::ops::Range<usize>) -> Result<()> {
        let mut shares: BTreeMap<Partition, Share> = BTreeMap::new();
        for position in spans {
            let Some(partition) = self.add_span(chunk, &chunk.spans()[position]) else { continue };
            let Share(ranges) = shares.entry(partition).or_insert(Share(Vec::new()));
            match ranges.last_mut().filter(|last| last.end == position) {
                Some(last) => last.end += 1,
                None => ranges.push(position..position + 1),
            }
        }
        let grown = shares.keys().find(|partition| self.pending.deserves_promotion(partition)).cloned();
        self.pending.write(chunk, shares)?;
        if let Some(partition) = grown {
            self.commit_live()?;
            self.pending.promote(&partition)?;
        }
        Ok(())
    }

    /// Accounts for a span, and returns the partition of its rows if they are to be written.
    fn add_span(&mut self, chunk: &Chunk, span: &Span) -> Option<Partition> {
        let source = span.source();
        if span.is_repeat() {
            return None;
        }
        let ledger = self.ledger.clone();
        let (id, partition) =
            (ledger.stored(source.id), partition::of(source, &self.options.partition_by, ledger.key()));
        if !span.has_ended() {
            self.unfinished = Some((partition.clone(), id));
            return Some(partition);
        }
        let is_transient = has_transient_damage(source);
        if is_transient {
            ledger.reopen_archive_of(source);
        }
        // What the dataset has is worth more than a note that it could not be read this time.
        let adds_nothing = is_transient && source.status == Status::Failed;
        if (adds_nothing || self.store.shard.is_some())
            && ledger.entries(source).next().is_some()
            && source.rows == 0
        {
            return None;
        }
        self.meet(source);
        let account = self.pending.account(&partition);
        account.sources += 1;
        supersede(&mut account.supersedes, ledger.entries(source));
        // An archive is done only once it is recorded, and not when its own row is there.
        if is_transient
            || !source.diagnostics.is_empty()
                && chunk.containers().iter().any(|container| container.id == source.id)
        {
            account.retry.push(id);
        }
        Some(partition)
    }

    fn meet(&mut self, source: &SourceInfo) {
        let Some(name) = source.format.as_ref().filter(|format| !self.formats_met.contains(*format)) else {
            return;
        };
        self.formats_met.insert(name.clone());
        let tables =
            self.run.formats().filter(|format| format.name() == name).flat_map(|format| format.tables());
        for table in tables.filter(|table| self.options.keeps(table)) {
            self.tables_met.entry(table.name().to_owned()).or_insert((table.clone(), Fit::Absent));
        }
    }

    fn add_container(&mut self, container: &SourceInfo, spans: &[Span]) {
        let has_old_row = self.ledger.entries_by_path(container).next().is_some();
        if has_old_row && self.store.shard.is_some() {
            return;
        }
        if has_old_row && !spans.iter().any(|span| span.source().id == container.id) {
            supersede(&mut self.cleared, self.ledger.entries_by_path(container));
        }
        self.archives_read.extend(self.ledger.finished_archive(container));
    }

    /// Ends a run that has read all its inputs.
    pub(crate) fn finish(mut self) -> Result<()> {
        self.commit()?;
        self.attendance.finish(&self.store, &self.run)
    }

    /// Commits every source that has ended.
    pub(crate) fn commit(&mut self) -> Result<()> {
        let mut staging = self.pending.take_waiting()?;
        staging.start()?;
        self.commit_live()?;
        while let Some((manifest, account)) = staging.next()? {
            self.commit_segment(manifest, account)?;
        }
        let cleared = std::mem::take(&mut self.cleared);
        self.remove(cleared)?;
        self.store.record_archives(&std::mem::take(&mut self.archives_read))?;
        let whole = self.options.partition_by.is_empty().then(Vec::new);
        if let Some(partition) = self.some_partition.clone().or(whole) {
            self.record_schemas()?;
            self.tables_met
                .values()
                .try_for_each(|(table, _)| self.store.keep_queryable(table, &partition))?;
        }
        let age = self.started.elapsed();
        self.next_commit =
            age.saturating_add(self.commit_every.unwrap_or(age.clamp(FIRST_COMMIT, LATER_COMMITS)));
        Ok(())
    }

    fn commit_live(&mut self) -> Result<()> {
        match self.pending.take_live()? {
            Some((segment, account)) if account.sources > 0 => self.commit_segment(segment.close()?, account),
            // It has only the start of a source. What is staged of it goes with the next recovery.
            _ => Ok(()),
        }
    }

    /// Changed sources leave their old segments first. After a kill in between they are simply new.
    fn commit_segment(
        &mut self,
        manifest: Manifest,
        Account { sources, retry, supersedes }: Account,
    ) -> Result<()> {
        if sources == 0 {
            return Ok(());
        }
        let mut manifest = Manifest { retry, ..manifest };
        if let Some((_, id)) =
            self.unfinished.as_ref().filter(|(partition, _)| *partition == manifest.partition)
        {
            let (layout, name) = (&self.store.layout, new_name(self.store.shard));
            let whole = StagedSegment::join(layout, &self.run, name, &[(&manifest, &HashSet::from([*id]))])?;
            disk::remove_tree(&layout.staging().join(&manifest.segment))?;
            manifest = Manifest { replaces: Vec::new(), ..whole };
        }
        self.record_schemas()?;
        self.remove(supersedes)?;
        self.some_partition.get_or_insert_with(|| manifest.partition.clone());
        self.store.commit(&manifest)
    }

    fn remove(&mut self, sources: Superseded) -> Result<()> {
        for (position, ids) in sources {
            let old = &mut self.manifests[position as usize];
            *old = StagedSegment::join(&self.store.layout, &self.run, old.next_name(), &[(old, &ids)])?;
            self.store.commit(old)?;
        }
        Ok(())
    }

    fn record_schemas(&mut self) -> Result<()> {
        for (table, fit) in self.tables_met.values_mut().filter(|(_, fit)| *fit == Fit::Absent) {
            self.store.record_schema(table)?;
            *fit = Fit::Same;
        }
        Ok(())
    }
}

/// Refuses options that are not the dataset's, or records them.
fn settle_options(store: &Store, options: &Options) -> Result<()> {
    let layout = &store.layout;
    let has_rows = layout.has_segments()?;
    let stored = if has_rows { Some(layout.existing_options()?) } else { layout.options()? };
    match stored.map(|stored| stored.difference_from(options)) {
        Some(None) => Ok(()),
        // A dataset without rows takes new options, unless other shards may be at work on it.
        Some(Some(difference)) if has_rows || store.shard.is_some() => Err(layout.refuse(format!(
            "the dataset was converted {difference}; ask for the same, or convert into a new folder"
        ))),
        _ => store.write_json(&layout.options_path(), options),
    }
}

fn supersede<'a>(superseded: &mut Superseded, entries: impl Iterator<Item = &'a Entry>) {
    for entry in entries {
        superseded.entry(entry.segment).or_default().insert(entry.id);
    }
}
