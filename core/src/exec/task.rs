//! A task: one unit of a large source, a row of small sources, or the next part of an archive or a dataset.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Job;
use super::taken::Taken;
use crate::discover::{Archive, Candidate, Hashing, Opened, Params, Ready, Search, Walk};
use crate::format::Unit;
use crate::io::{Environment, Lease};
use crate::replay::Replay;
use crate::rows::{Blueprint, Chunk, Mark, Rows, SourceInfo};
use crate::schema::{Result, guarded};

/// Enough small files to repay the cost per batch of the thousand columns that they can fill. Many threads
/// take fewer, or an archive of middling size would not have a few tasks for each.
pub(super) fn candidates_per_task(threads: usize) -> usize {
    (4096 / threads).clamp(64, 512)
}

/// A source of up to this part of a window, 256 KiB by default, is not worth spreading over threads.
const SMALL_SOURCES_PER_WINDOW: u64 = 4;
/// What a unit may allocate without declaring it: a window and an inflated stream.
const UNIT_ALLOWANCE: usize = 6 << 20;

/// What every task of a scan needs.
pub(super) struct Shared {
    pub(super) environment: Arc<Environment>,
    pub(super) search: Arc<Search>,
    pub(super) rows: Arc<Blueprint>,
    pub(super) params: Params,
    pub(super) candidates_per_task: usize,
}

/// Consecutive units of one source.
struct Units {
    source: SourceInfo,
    units: VecDeque<Box<dyn Unit>>,
    is_small: bool,
    ends_source: bool,
    /// Whether its first unit is yet to tell if it meets the criteria.
    is_on_trial: bool,
}

enum Work {
    Parse {
        units: Option<Box<Units>>,
        candidates: VecDeque<Candidate>,
    },
    Extract(Box<Archive>),
    Hash(Hashing),
    /// The lease is taken with the first rows, when the files are opened.
    Replay(Box<dyn Replay>, Arc<Taken>, Option<Lease>),
}

impl Work {
    fn row(candidates: VecDeque<Candidate>) -> Self {
        Self::Parse { units: None, candidates }
    }

    /// The members are parsed while the archive yields its next ones.
    fn after_extraction(members: VecDeque<Candidate>, archive: Box<Archive>) -> Vec<Self> {
        let members = (!members.is_empty()).then(|| Self::row(members));
        members.into_iter().chain((!archive.has_ended()).then_some(Self::Extract(archive))).collect()
    }
}

pub(super) struct Task {
    shared: Arc<Shared>,
    work: Work,
}

impl Task {
    /// The next task of the walk.
    pub(super) fn next(walk: &mut Walk, shared: &Arc<Shared>) -> Result<Option<Self>> {
        let mut candidates = VecDeque::new();
        while candidates.len() < shared.candidates_per_task
            && let Some(candidate) = walk.next(&shared.search)?
        {
            candidates.push_back(candidate);
        }
        Ok((!candidates.is_empty()).then(|| Self { shared: shared.clone(), work: Work::row(candidates) }))
    }

    /// Part of a dataset, without the sources that are `taken`.
    pub(super) fn replay(replay: Box<dyn Replay>, taken: &Arc<Taken>, shared: &Arc<Shared>) -> Self {
        Self { shared: shared.clone(), work: Work::Replay(replay, taken.clone(), None) }
    }
}

impl Job for Task {
    type Output = Result<(Chunk, Lease)>;

    fn memory(&self) -> usize {
        let declared = match &self.work {
            Work::Parse { units, .. } => {
                units.as_ref().and_then(|units| units.units.front()).map_or(0, |unit| unit.memory())
            }
            Work::Replay(replay, _, None) => replay.memory(),
            Work::Extract(_) | Work::Hash(_) | Work::Replay(.., Some(_)) => 0,
        };
        let batches = match &self.work {
            Work::Parse { candidates, .. } if !candidates.is_empty() => self.shared.rows.shared_batch_bytes(),
            _ => self.shared.rows.batch_bytes,
        };
        declared.max(UNIT_ALLOWANCE).saturating_add(batches)
    }

    fn turn(&self) -> u64 {
        match &self.work {
            Work::Parse { units: Some(units), .. } if !units.is_small => {
                units.units.front().map_or(0, |unit| unit.turn())
            }
            _ => 0,
        }
    }

    fn run(self) -> (Self::Output, Vec<Self>) {
        let Self { shared, work } = self;
        let (chunk, rest) = match work {
            Work::Parse { units, candidates } => parse(&shared, units, candidates),
            Work::Extract(mut archive) => {
                let members = archive.extract(shared.candidates_per_task, shared.rows.batch_bytes as u64);
                (Ok(Chunk::default()), Work::after_extraction(members, archive))
            }
            // These have no rows, so the source can follow whichever of them ends last.
            Work::Hash(hashing) => {
                let (further, ready) = hashing.run();
                let source = ready.map(|ready| Work::row([Candidate::Settled(Box::new(ready))].into()));
                (Ok(Chunk::default()), further.into_iter().map(Work::Hash).chain(source).collect())
            }
            Work::Replay(mut replay, taken, lease) => {
                let lease = lease.unwrap_or_else(|| shared.environment.budget.lease(replay.memory()));
                let mut chunk = Chunk::default();
                let is_wanted = |source: &SourceInfo| {
                    let is_taken = taken.has(source);
                    shared.search.left_out.reached_again.fetch_add(is_taken.into(), Relaxed);
                    !is_taken
                };
                match replay.fill(&mut chunk, shared.rows.batch_bytes, &is_wanted) {
                    Ok(true) => (Ok(chunk), vec![Work::Replay(replay, taken, Some(lease))]),
                    done => (done.map(|_| chunk), Vec::new()),
                }
            }
        };
        let output = chunk.map(|chunk| {
            let lease = shared.environment.budget.lease(chunk.memory());
            (chunk, lease)
        });
        (output, rest.into_iter().map(|work| Self { shared: shared.clone(), work }).collect())
    }
}

fn parse(
    shared: &Arc<Shared>,
    units: Option<Box<Units>>,
    mut candidates: VecDeque<Candidate>,
) -> (Result<Chunk>, Vec<Work>) {
    let mut rows = Rows::new(&shared.rows);
    let mut mark = Mark::default();
    let mut rest = units.map_or_else(Vec::new, |units| units.run(shared, &mut rows, &mut mark));
    let (mut containers, mut opened) = (Vec::new(), 0);
    while rest.is_empty() && !rows.is_full() {
        let Some(candidate) = candidates.pop_front() else { break };
        opened += 1;
        let mut next = Vec::new();
        let source = match open_guarded(shared, candidate, &mut next) {
            Opened::Source(source) => Some(source),
            Opened::Container(info, own_row) => {
                containers.push(info);
                own_row.map(|source| *source)
            }
            Opened::Archive(mut archive) => {
                // The members of small archives share batches, as small files do.
                let members = archive.extract(shared.candidates_per_task, shared.rows.batch_bytes as u64);
                if archive.has_ended() {
                    next = members.into()
                } else {
                    rest = Work::after_extraction(members, archive)
                }
                None
            }
            Opened::Nothing => None,
        };
        if let Some(ready) = source {
            rest = begin(shared, ready, &mut rows, &mut mark);
        }
        next.into_iter().rev().for_each(|candidate| candidates.push_front(candidate));
    }
    // Halving what is left spreads a short row of large files over the threads. What is likely to fit
    // one batch stays together, since a batch costs much the same however few its rows.
    let kept = if candidates.len() < opened { candidates.len() } else { candidates.len().div_ceil(2) };
    let second_half = candidates.split_off(kept);
    let halves = [candidates, second_half].into_iter().filter(|half| !half.is_empty());
    rest.extend(halves.map(Work::row));
    (
        rows.finish().map(|mut chunk| {
            chunk.containers = containers;
            chunk
        }),
        rest,
    )
}

/// Hashes a source, and starts on it if the sink wants it.
fn begin(shared: &Shared, mut ready: Ready, rows: &mut Rows, mark: &mut Mark) -> Vec<Work> {
    let window_bytes = shared.environment.window_bytes;
    match ready.content.take() {
        Some(content) if content.is_small(window_bytes) => content.hash_into(&mut ready.info),
        Some(content) => {
            return Hashing::divide(ready, content, window_bytes).into_iter().map(Work::Hash).collect();
        }
        None => {}
    }
    let Ready { mut info, unit, bytes, .. } = ready;
    if !shared.search.is_to_be_parsed(&mut info) {
        return Vec::new();
    }
    shared.params.apply(&mut info);
    let units = Units {
        source: info,
        units: [unit].into(),
        is_small: bytes <= window_bytes as u64 / SMALL_SOURCES_PER_WINDOW,
        ends_source: true,
        is_on_trial: shared.search.criteria.asks_for_provenance(),
    };
    // Its first unit may need more memory than this task has reserved.
    if units.may_run_here() { units.run(shared, rows, mark) } else { units.hand_back() }
}

/// A format's `detect` and `open` may panic too, and must fail no more than their source.
fn open_guarded(shared: &Arc<Shared>, candidate: Candidate, strays: &mut Vec<Candidate>) -> Opened {
    let info = candidate.info();
    guarded(|| candidate.open(&shared.search, info.clone(), strays))
        .unwrap_or_else(|damage| Opened::Source(Ready::failed(info, damage)))
}

impl Units {
    /// Runs the first unit, and its successors while they are not worth tasks of their own.
    fn run(mut self, shared: &Shared, rows: &mut Rows, mark: &mut Mark) -> Vec<Work> {
        rows.enter(self.source.clone());
        // What was known on opening belongs to the first span alone.
        self.source.diagnostics.clear();
        while let Some(unit) = self.units.pop_front() {
            let turn = unit.turn();
            rows.mark(mark);
            match guarded(|| unit.run(rows)) {
                Ok(Ok(next)) => next.into_iter().rev().for_each(|unit| self.insert(unit)),
                Ok(Err(damage)) => rows.report(damage),
                Err(panic) => {
                    rows.roll_back(mark);
                    rows.report(panic);
                }
            }
            if std::mem::take(&mut self.is_on_trial)
                && !shared.search.criteria.takes_provenance(rows.source())
            {
                shared.search.left_out.has_mismatch.store(true, Relaxed);
                rows.abandon();
                return Vec::new();
            }
            let must_queue = !self.is_small && self.units.front().is_some_and(|next| next.turn() != turn);
            if rows.is_full() || !self.may_run_here() || must_queue {
                break;
            }
        }
        rows.leave(self.ends_source && self.units.is_empty());
        self.hand_back()
    }

    fn insert(&mut self, unit: Box<dyn Unit>) {
        let passed = self.units.iter().take_while(|other| (1..unit.turn()).contains(&other.turn())).count();
        self.units.insert(passed, unit);
    }

    fn may_run_here(&self) -> bool {
        let fits = self.units.front().is_none_or(|unit| unit.memory() <= UNIT_ALLOWANCE);
        fits && (self.is_small || self.units.len() == 1)
    }

    fn hand_back(self) -> Vec<Work> {
        let work = |units| Work::Parse { units: Some(Box::new(units)), candidates: VecDeque::new() };
        if self.is_small && !self.units.is_empty() {
            return vec![work(self)];
        }
        let count = self.units.len();
        let each = self.units.into_iter().enumerate().map(|(index, unit)| Self {
            source: self.source.clone(),
            units: [unit].into(),
            is_small: false,
            ends_source: self.ends_source && index + 1 == count,
            is_on_trial: self.is_on_trial,
        });
        each.map(work).collect()
    }
}
