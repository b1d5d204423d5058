//! Appends a scan to a locked dataset, committing as it goes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracemill_core::{Chunk, Incremental, Report, Result, Run, SourceInfo, Span, Status};
use xxhash_rust::xxh3::xxh3_64;

use super::ledger::{Ledger, has_transient_damage};
use super::start;
use super::tables_met::TablesMet;
use crate::dataset::format::anonymize::Key;
use crate::dataset::format::disk;
use crate::dataset::format::identity::SourceKey;
use crate::dataset::format::journal::{ENTRIES_PER_FILE, Entry, Sighting};
use crate::dataset::format::layout::Layout;
use crate::dataset::format::lock::{Locks, Turn};
use crate::dataset::format::manifest::Manifest;
use crate::dataset::format::naming::{Naming, may_be_cut};
use crate::dataset::format::options::Options;
use crate::dataset::format::partition::{Partition, Partitioner};
use crate::dataset::settle::meeting::Meeting;
use crate::dataset::settle::survey::Survey;
use crate::dataset::settle::{Scope, Settled, settle};
use crate::dataset::upkeep::shards::Attendance;
use crate::dataset::write::archives::{self, ReadArchive};
use crate::dataset::write::pending::{Account, Pending};
use crate::dataset::write::rewrite::{Edits, restage};
use crate::dataset::write::sorting::Share;
use crate::dataset::write::store::Store;

/// The time between commits is the run's age, within these bounds. A kill then costs at most half the
/// work, and a long run still leaves few files.
const FIRST_COMMIT: Duration = Duration::from_secs(10);
const LATER_COMMITS: Duration = Duration::from_secs(300);
/// A report names 100 sources. These are enough to find them among.
const MOST_SUSPECTS_NAMED: usize = 10_000;
const MOST_REPORTED: usize = 100;

/// What a conversion is asked for, besides its scan.
pub(crate) struct Request {
    pub(crate) options: Options,
    pub(crate) key: Option<Key>,
    pub(crate) commit_every: Option<Duration>,
    pub(crate) readmits: bool,
}

pub(crate) struct Writer {
    options: Options,
    run: Run,
    /// The segments from before this run.
    manifests: Vec<Manifest>,
    pub(crate) ledger: Arc<Ledger>,
    partitioner: Partitioner,
    pending: Pending,
    /// The source that the latest chunk ended in.
    unfinished: Option<(Partition, i64)>,
    archives_read: Vec<ReadArchive>,
    archives_opened: HashSet<i64>,
    entries_written: u32,
    /// Whether the dataset must be settled, whatever the ledger notes.
    is_untidy: bool,
    /// The locations of this run's sources that may turn out to be lesser versions, by their ids.
    suspects: HashMap<i64, String>,
    tables_met: TablesMet,
    some_partition: Option<Partition>,
    started: Instant,
    commit_every: Option<Duration>,
    next_commit: Duration,
    has_upgraded: bool,
    attendance: Attendance,
    /// Last, so that files are closed before it tidies up.
    store: Store,
}

/// What a conversion's report lacks.
#[derive(Default)]
pub(crate) struct Outcome {
    settled: Settled,
    lesser_locations: Vec<String>,
    is_shard: bool,
    has_upgraded: bool,
}

impl Outcome {
    pub(crate) fn amend(self, report: &mut Report) {
        let Settled { copies, unwritten, replaced, kept_out, lesser } = self.settled;
        // A shard also settles what others have read. Damage stays in the report, since it was met.
        if !self.is_shard {
            report.ok = report
                .ok
                .saturating_sub(unwritten.iter().filter(|&&status| status == Status::Ok).count() as u64);
        }
        report.has_upgraded = self.has_upgraded;
        (report.copies, report.unchanged) = (report.copies + copies, report.unchanged + copies);
        (report.kept_out, report.replaced) = (report.kept_out + kept_out, replaced);
        (report.lesser, report.lesser_locations) = (lesser.len() as u64, self.lesser_locations);
    }
}

impl Writer {
    pub(crate) fn start(layout: &Layout, request: Request, run: &Run) -> Result<Self> {
        let Request { options, key, commit_every, readmits } = request;
        let has_upgraded =
            layout.options()?.is_some_and(|stored| stored.format_version < options.format_version);
        let (store, attendance) = start::lock(layout, &options, key.as_ref(), run)?;
        // Another shard may record an archive at any time, but only after its members' manifests.
        let archives_read = archives::load(layout)?;
        let Survey { manifests, index, .. } = Survey::complete(&store, run, Vec::new(), Scope::New)?;
        let inputs = key.as_ref().zip(run.root()).map(|(key, root)| {
            key.id(xxh3_64(&[root.as_os_str().as_encoded_bytes(), run.scope().as_bytes()].concat())
                .cast_signed())
        });
        let naming = Naming { identity: options.identity(), key: key.clone(), inputs };
        Ok(Self {
            is_untidy: layout.unsettled_path().exists()
                || layout.has_scattered_journal(index.journal_length)?,
            ledger: Arc::new(Ledger::new(index, archives_read, naming, readmits, run)),
            partitioner: Partitioner::new(&options.partition_by, run, key.clone()),
            pending: Pending::new(layout, run, key),
            tables_met: TablesMet::load(layout, &options, run)?,
            some_partition: manifests
                .iter()
                .find(|manifest| !manifest.files.is_empty())
                .map(|manifest| manifest.partition.clone()),
            options,
            run: run.clone(),
            manifests,
            unfinished: None,
            archives_read: Vec::new(),
            archives_opened: HashSet::new(),
            entries_written: 0,
            suspects: HashMap::new(),
            started: Instant::now(),
            commit_every,
            next_commit: commit_every.unwrap_or(FIRST_COMMIT),
            has_upgraded,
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
        self.write_entries(ENTRIES_PER_FILE)?;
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
            self.stage_live()?.map_or(Ok(()), |manifest| self.commit_segment(&manifest))?;
            self.pending.promote(&partition)?;
        }
        Ok(())
    }

    /// Accounts for a span, and returns the partition of its rows if they are to be written.
    fn add_span(&mut self, chunk: &Chunk, span: &Span) -> Option<Partition> {
        let source = span.source();
        let is_transient = has_transient_damage(source);
        if is_transient {
            self.ledger.reopen_archive_of(source);
        }
        if span.is_repeat() {
            return None;
        }
        let (id, partition) = (self.ledger.naming.stored(source.id), self.partitioner.of(source));
        if !span.has_ended() {
            self.unfinished = Some((partition.clone(), id));
            return Some(partition);
        }
        self.note(source, id, is_transient);
        self.tables_met.meet(source, &self.options, &self.run);
        let account = self.pending.account(&partition);
        account.sources += 1;
        account.dates.add(source.date());
        // An archive is done only once it is recorded, and not when its own row is there.
        let is_container = || chunk.containers().iter().any(|container| container.id == source.path_id);
        if is_transient || !source.diagnostics.is_empty() && is_container() {
            account.retry.push(id);
        }
        Some(partition)
    }

    fn note(&mut self, source: &SourceInfo, id: i64, is_transient: bool) {
        let is_suspect = may_be_cut(source)
            || source.listing != 0
            || source.id != source.path_id
            || source.status != Status::Ok && source.format.is_some();
        if is_suspect && self.suspects.len() < MOST_SUSPECTS_NAMED {
            self.suspects.insert(id, source.location());
        }
        // Such rows come from a dataset of format version 1. Settling gives them entries, with their signature.
        if source.content_hash.is_none() && source.rows > 0 {
            self.is_untidy = true;
            return;
        }
        let naming = &self.ledger.naming;
        let key = naming.key_of(source);
        let sighting = naming.sighting(source, key);
        let sighting = Sighting { stamp: sighting.stamp.filter(|_| !is_transient), ..sighting };
        self.ledger.note([Entry::Content(naming.content(source, key)), Entry::Sighting(sighting)]);
    }

    fn add_container(&mut self, container: &SourceInfo, spans: &[Span]) {
        let ledger = &self.ledger;
        // Its problems are gone.
        if ledger.has_row(container) && !spans.iter().any(|span| span.source().path_id == container.id) {
            ledger.note([Entry::Sighting(Sighting {
                stamp: None,
                ..ledger.naming.sighting(container, SourceKey::NOTHING)
            })]);
        }
        if container.member.is_none() && !self.run.is_filtered() {
            self.archives_opened.insert(ledger.naming.stored(container.id));
        }
        self.archives_read.extend(ledger.finished_archive(container));
    }

    /// Writes the entries that the journal lacks, if there are at least so many.
    fn write_entries(&mut self, least: usize) -> Result<()> {
        let entries = self.ledger.take_entries(least);
        if entries.is_empty() {
            return Ok(());
        }
        self.store.mark_unsettled(&self.manifests)?;
        self.entries_written += entries.len() as u32;
        self.store.add_to_journal(entries)
    }

    /// Commits every source that has ended.
    fn commit(&mut self) -> Result<()> {
        self.stage_all(|writer, manifest| writer.commit_segment(&manifest))?;
        self.conclude_commit()?;
        let age = self.started.elapsed();
        self.next_commit =
            age.saturating_add(self.commit_every.unwrap_or(age.clamp(FIRST_COMMIT, LATER_COMMITS)));
        Ok(())
    }

    fn commit_segment(&mut self, manifest: &Manifest) -> Result<()> {
        self.store.mark_unsettled(&self.manifests)?;
        self.write_entries(1)?;
        self.store.commit(manifest)
    }

    /// What must wait until the segments are committed.
    fn conclude_commit(&mut self) -> Result<()> {
        self.write_entries(1)?;
        self.store.record_archives(&std::mem::take(&mut self.archives_read))?;
        let whole = self.options.partition_by.is_empty().then(Vec::new);
        match self.some_partition.clone().or(whole) {
            Some(partition) => self.tables_met.keep_queryable(&self.store, &partition),
            None => Ok(()),
        }
    }

    /// Gives `take` a complete segment for each partition that has sources.
    fn stage_all(&mut self, mut take: impl FnMut(&mut Self, Manifest) -> Result<()>) -> Result<()> {
        let mut staging = self.pending.take_waiting()?;
        staging.start()?;
        self.stage_live()?.map_or(Ok(()), |manifest| take(self, manifest))?;
        while let Some((manifest, account)) = staging.next()? {
            self.complete(manifest, account)?.map_or(Ok(()), |manifest| take(self, manifest))?;
        }
        Ok(())
    }

    fn stage_live(&mut self) -> Result<Option<Manifest>> {
        match self.pending.take_live()? {
            Some((segment, account)) if account.sources > 0 => self.complete(segment.close()?, account),
            // It has only the start of a source. What is staged of it goes with the next recovery.
            _ => Ok(None),
        }
    }

    /// `None` if no source has ended in it.
    fn complete(
        &mut self,
        manifest: Manifest,
        Account { sources, retry, dates }: Account,
    ) -> Result<Option<Manifest>> {
        if sources == 0 {
            return Ok(None);
        }
        self.tables_met.record_schemas(&self.store)?;
        let manifest = Manifest { retry, dates, ..manifest };
        self.some_partition.get_or_insert_with(|| manifest.partition.clone());
        match self.unfinished.as_ref().filter(|(partition, _)| *partition == manifest.partition) {
            Some(&(_, id)) => restage(
                &self.store.layout,
                &self.run,
                &manifest,
                &Edits { dropped: [id].into(), ..Edits::default() },
            )
            .map(Some),
            None => Ok(Some(manifest)),
        }
    }

    /// Commits every source that has ended, and settles the dataset.
    pub(crate) fn finish(mut self, has_read_all: bool) -> Result<Outcome> {
        let (is_shard, has_upgraded) = (self.store.shard.is_some(), self.has_upgraded);
        let suspects = std::mem::take(&mut self.suspects);
        let settled =
            if is_shard { self.finish_shard(has_read_all)? } else { self.finish_alone(has_read_all)? };
        let mut lesser_locations: Vec<_> =
            settled.lesser.iter().filter_map(|id| suspects.get(id).cloned()).collect();
        lesser_locations.sort();
        lesser_locations.truncate(MOST_REPORTED);
        Ok(Outcome { settled, lesser_locations, is_shard, has_upgraded })
    }

    /// The last segments are settled before they are committed, so that a query never sees their copies.
    fn finish_alone(mut self, has_read_all: bool) -> Result<Settled> {
        let mut staged = Vec::new();
        self.stage_all(|_, manifest| {
            staged.push(manifest);
            Ok(())
        })?;
        self.write_entries(1)?;
        let marker = self.store.layout.unsettled_path();
        let mut settled = Settled::default();
        if !self.is_untidy && !self.ledger.needs_settling() {
            staged.iter().try_for_each(|manifest| self.store.commit(manifest))?;
            disk::remove(&marker)?;
        } else {
            let meeting = Meeting {
                archives_opened: std::mem::take(&mut self.archives_opened),
                inputs: self.ledger.naming.inputs.filter(|_| has_read_all),
                root: self.run.root().map(Into::into),
                is_exhaustive: has_read_all && !self.run.is_filtered(),
                ..self.ledger.meeting(self.entries_written)
            };
            self.ledger = Arc::new(self.ledger.emptied(&self.run));
            if !staged.is_empty() {
                self.store.mark_unsettled(&self.manifests)?;
            }
            settled = settle(&self.store, &self.run, staged, Some(meeting), Scope::New)?;
        }
        self.conclude_commit()?;
        if has_read_all {
            self.attendance.finish(&self.store, &self.run)?;
        }
        Ok(settled)
    }

    /// The last shard to leave settles for all.
    fn finish_shard(mut self, has_read_all: bool) -> Result<Settled> {
        self.commit()?;
        if has_read_all {
            self.attendance.finish(&self.store, &self.run)?;
        }
        let (layout, run, has_unmet_notes) =
            (self.store.layout.clone(), self.run.clone(), self.ledger.has_unmet_notes());
        let turn = Turn::wait(&layout)?;
        drop(self);
        if !(has_unmet_notes || layout.unsettled_path().exists()) || !Locks::are_free(&layout, &turn)? {
            return Ok(Settled::default());
        }
        let meeting = Meeting { root: run.root().map(Into::into), ..Meeting::default() };
        settle(&Store::lock(&layout, None, &turn)?, &run, Vec::new(), Some(meeting), Scope::New)
    }
}
