//! A task: one unit of a large source, a row of small sources, or the next rows of a dataset.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use super::Context;
use super::open::{Candidate, Opened};
use super::walk::{Found, Walk};
use crate::rows::Mark;
use crate::{Cause, Chunk, Damage, Job, Lease, Replay, Result, Rows, SourceInfo, Unit};

/// Enough small files to make batches that Parquet encodes at full speed.
const CANDIDATES_PER_TASK: usize = 256;
/// A source up to this size is not worth spreading over threads.
const SMALL_SOURCE_BYTES: u64 = 256 << 10;
/// What a unit may allocate without declaring it: a window and an inflated stream.
const UNIT_ALLOWANCE: usize = 6 << 20;

/// Consecutive units of one source.
struct Units {
    source: SourceInfo,
    units: VecDeque<Box<dyn Unit>>,
    is_small: bool,
    ends_source: bool,
}

enum Work {
    Parse {
        units: Option<Box<Units>>,
        candidates: VecDeque<Candidate>,
    },
    /// The lease is taken with the first rows, when the files are opened.
    Replay(Box<dyn Replay>, Option<Lease>),
}

pub(super) struct Task {
    context: Arc<Context>,
    work: Work,
}

impl Task {
    /// The next task of the walk.
    pub(super) fn next(walk: &mut Walk, context: &Arc<Context>) -> Option<Self> {
        let mut candidates = VecDeque::new();
        while candidates.len() < CANDIDATES_PER_TASK {
            match walk.next(&context.formats) {
                Some(Found::Candidate(candidate)) => candidates.push_back(candidate),
                Some(Found::Stored(replay)) if candidates.is_empty() => {
                    return Some(Self { context: context.clone(), work: Work::Replay(replay, None) });
                }
                Some(stored) => {
                    walk.put_back(stored);
                    break;
                }
                None => break,
            }
        }
        (!candidates.is_empty())
            .then(|| Self { context: context.clone(), work: Work::Parse { units: None, candidates } })
    }
}

impl Job for Task {
    type Output = Result<(Chunk, Lease)>;

    fn memory(&self) -> usize {
        let declared = match &self.work {
            Work::Parse { units, .. } => {
                units.as_ref().and_then(|units| units.units.front()).map_or(0, |unit| unit.memory())
            }
            Work::Replay(replay, None) => replay.memory(),
            Work::Replay(_, Some(_)) => 0,
        };
        declared.max(UNIT_ALLOWANCE).saturating_add(self.context.settings.batch_bytes)
    }

    fn run(self) -> (Self::Output, Vec<Self>) {
        let Self { context, work } = self;
        let (chunk, rest) = match work {
            Work::Parse { units, candidates } => parse(&context, units, candidates),
            Work::Replay(mut replay, lease) => {
                let lease = lease.unwrap_or_else(|| context.budget.lease(replay.memory()));
                let mut chunk = Chunk::default();
                match replay.fill(&mut chunk, context.settings.batch_bytes) {
                    Ok(true) => (Ok(chunk), vec![Work::Replay(replay, Some(lease))]),
                    done => (done.map(|_| chunk), Vec::new()),
                }
            }
        };
        let output = chunk.map(|chunk| {
            let lease = context.budget.lease(chunk.memory());
            (chunk, lease)
        });
        (output, rest.into_iter().map(|work| Self { context: context.clone(), work }).collect())
    }
}

fn parse(
    context: &Arc<Context>,
    units: Option<Box<Units>>,
    mut candidates: VecDeque<Candidate>,
) -> (Result<Chunk>, Vec<Work>) {
    let mut rows = Rows::new(context);
    let mut mark = Mark::default();
    let mut rest = units.map_or_else(Vec::new, |units| units.run(&mut rows, &mut mark));
    while rest.is_empty() && !rows.is_full() {
        let Some(candidate) = candidates.pop_front() else { break };
        let mut strays = Vec::new();
        if let Some(Opened { info, unit, bytes }) = open_guarded(context, candidate, &mut strays) {
            let units = Units {
                source: info,
                units: [unit].into(),
                is_small: bytes <= SMALL_SOURCE_BYTES,
                ends_source: true,
            };
            rest = units.run_opened(&mut rows, &mut mark);
        }
        strays.into_iter().rev().for_each(|stray| candidates.push_front(stray));
    }
    // Halving what is left spreads a short row of large files over the threads.
    let second_half = candidates.split_off(candidates.len().div_ceil(2));
    let halves = [candidates, second_half].into_iter().filter(|half| !half.is_empty());
    rest.extend(halves.map(|candidates| Work::Parse { units: None, candidates }));
    (rows.finish(), rest)
}

/// A format's `detect` and `open` may panic too, and must fail no more than their source.
fn open_guarded(context: &Arc<Context>, candidate: Candidate, strays: &mut Vec<Candidate>) -> Option<Opened> {
    let path = candidate.path().to_owned();
    panic::catch_unwind(AssertUnwindSafe(|| candidate.open(context, strays)))
        .unwrap_or_else(|payload| Some(Opened::failed(SourceInfo::new(&path, ""), panic_damage(&*payload))))
}

impl Units {
    /// Runs a new source, unless its first unit needs more memory than this task has reserved.
    fn run_opened(self, rows: &mut Rows, mark: &mut Mark) -> Vec<Work> {
        if self.may_run_here() { self.run(rows, mark) } else { self.hand_back() }
    }

    /// Runs the first unit, and its successors while they are not worth tasks of their own.
    fn run(mut self, rows: &mut Rows, mark: &mut Mark) -> Vec<Work> {
        rows.enter(self.source.clone());
        while let Some(unit) = self.units.pop_front() {
            rows.mark(mark);
            match panic::catch_unwind(AssertUnwindSafe(|| unit.run(rows))) {
                Ok(Ok(next)) => next.into_iter().rev().for_each(|unit| self.units.push_front(unit)),
                Ok(Err(damage)) => rows.report(damage),
                Err(payload) => {
                    rows.roll_back(mark);
                    rows.report(panic_damage(&*payload));
                }
            }
            if rows.is_full() || !self.may_run_here() {
                break;
            }
        }
        rows.leave(self.ends_source && self.units.is_empty());
        self.hand_back()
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
        });
        each.map(work).collect()
    }
}

fn panic_damage(payload: &(dyn Any + Send)) -> Damage {
    let message =
        payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    Cause::Panic(message.unwrap_or("no message").to_owned()).into()
}
