//! The trait that a computation on one source at a time implements, and the sink that runs it in parallel.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::RecordBatch;

use crate::exec::{Job, Queue, Run};
use crate::io::Lease;
use crate::rows::{Chunk, SourceInfo};
use crate::schema::{Needs, Result, Selection, Table};
use crate::sink::Sink;

/// A job hands over its outputs once they have this size, and leaves its other sources to the next job.
const OUTPUT_BYTES_PER_JOB: usize = 4 << 20;

/// Set aside for the states of sources that are being folded, which do not tell their size.
const PARTS_BYTES: usize = 40 << 20;

/// Makes something of each source, for [`Scan::for_each`](crate::Scan::for_each).
///
/// Sources are folded in parallel, each in row order. Nothing is kept of a source once its output has been
/// taken, so memory does not grow with their number.
pub trait Fold: Send + Sync + 'static {
    /// The state of one source.
    type Part: Default + Send + 'static;
    /// What is made of it.
    type Output: Send + 'static;

    /// The tables and columns to fold.
    fn needs(&self) -> Result<Vec<Selection>>;

    /// Takes the next rows of one source. Definitions come before their uses.
    fn fold(&self, part: &mut Self::Part, table: &Table, rows: &RecordBatch) -> Result<()>;

    /// Ends a source, even one without rows.
    fn end(&self, part: Self::Part, source: &SourceInfo) -> Result<Self::Output>;

    /// The bytes of an output, if they can be more than those of its rows. They count against the budget
    /// until it is taken.
    fn memory(&self, _output: &Self::Output) -> usize {
        0
    }

    /// Whether a file counts although the scan has given the same content under another path. What adds sources up
    /// says no, and the report then counts such files as [`copies`](crate::Report::copies).
    fn counts_copies(&self) -> bool {
        true
    }
}

/// A chunk that waits to be folded.
struct Held {
    chunk: Chunk,
    _lease: Lease,
}

/// A source that lies in several chunks. One job at a time has its state, and folds what has arrived.
struct Chain<P> {
    /// `None` while a job has it.
    idle: Option<P>,
    /// Each chunk with the source's place among its spans.
    arrived: VecDeque<(Arc<Held>, usize)>,
}

type SharedChain<P> = Arc<Mutex<Chain<P>>>;

fn lock<P>(chain: &SharedChain<P>) -> MutexGuard<'_, Chain<P>> {
    chain.lock().unwrap_or_else(PoisonError::into_inner)
}

enum Work<P> {
    /// Sources that lie wholly in one chunk.
    Whole(Arc<Held>, Range<usize>),
    Chained(SharedChain<P>, P),
}

struct Folder<F> {
    fold: F,
    run: Run,
}

struct FoldJob<F: Fold> {
    folder: Arc<Folder<F>>,
    work: Work<F::Part>,
}

type Ended<F> = Vec<(SourceInfo, <F as Fold>::Output)>;

impl<F: Fold> Folder<F> {
    fn add(&self, part: &mut F::Part, chunk: &Chunk, span: usize) -> Result<()> {
        chunk.batches_of(span..=span).try_for_each(|(table, rows)| self.fold.fold(part, table, &rows))
    }

    fn end(&self, part: F::Part, chunk: &Chunk, span: usize) -> Result<(SourceInfo, F::Output)> {
        let source = chunk.spans()[span].source();
        Ok((source.clone(), self.fold.end(part, source)?))
    }

    /// Takes as many of `spans` as one job should.
    fn whole(&self, chunk: &Chunk, spans: &mut Range<usize>) -> Result<Ended<F>> {
        let (mut ended, mut bytes) = (Vec::new(), 0);
        while bytes < OUTPUT_BYTES_PER_JOB
            && let Some(span) = spans.next()
        {
            if chunk.spans()[span].is_repeat() {
                continue;
            }
            let mut part = F::Part::default();
            self.add(&mut part, chunk, span)?;
            let (source, output) = self.end(part, chunk, span)?;
            bytes += self.fold.memory(&output);
            ended.push((source, output));
        }
        Ok(ended)
    }

    fn chained(&self, chain: &SharedChain<F::Part>, mut part: F::Part) -> Result<Ended<F>> {
        loop {
            let mut state = lock(chain);
            let Some((held, span)) = state.arrived.pop_front() else {
                state.idle = Some(part);
                return Ok(Vec::new());
            };
            drop(state);
            if held.chunk.spans()[span].is_repeat() {
                return Ok(Vec::new());
            }
            self.add(&mut part, &held.chunk, span)?;
            if held.chunk.spans()[span].has_ended() {
                return Ok(vec![self.end(part, &held.chunk, span)?]);
            }
        }
    }
}

impl<F: Fold> Job for FoldJob<F> {
    type Output = Result<(Ended<F>, Lease)>;

    fn memory(&self) -> usize {
        0
    }

    fn run(self) -> (Self::Output, Vec<Self>) {
        let Self { folder, work } = self;
        let (ended, rest) = match work {
            Work::Whole(held, mut spans) => {
                let ended = folder.whole(&held.chunk, &mut spans);
                let goes_on = ended.is_ok() && !spans.is_empty();
                (ended, goes_on.then_some(Work::Whole(held, spans)))
            }
            Work::Chained(chain, part) => (folder.chained(&chain, part), None),
        };
        let output = ended.map(|ended| {
            let lease = folder.run.lease(ended.iter().map(|(_, output)| folder.fold.memory(output)).sum());
            (ended, lease)
        });
        (output, rest.map(|work| Self { folder, work }).into_iter().collect())
    }
}

/// The sink that gives `take` each source's output.
pub(crate) struct Folding<F: Fold, T> {
    needs: Vec<Selection>,
    folder: Arc<Folder<F>>,
    queue: Queue<FoldJob<F>>,
    /// The source that the latest chunk ended in.
    unfinished: Option<SharedChain<F::Part>>,
    take: T,
    _parts: Option<Lease>,
}

impl<F: Fold, T: FnMut(SourceInfo, F::Output) -> Result<()>> Folding<F, T> {
    pub(crate) fn new(fold: F, take: T) -> Result<Self> {
        let (needs, run) = (fold.needs()?, Run::default());
        Ok(Self {
            needs,
            queue: run.queue(),
            folder: Arc::new(Folder { fold, run }),
            unfinished: None,
            take,
            _parts: None,
        })
    }

    fn push(&mut self, work: Work<F::Part>) {
        self.queue.push(FoldJob { folder: self.folder.clone(), work });
    }

    fn extend(&mut self, chain: &SharedChain<F::Part>, held: &Arc<Held>, span: usize) {
        let mut state = lock(chain);
        state.arrived.push_back((held.clone(), span));
        if let Some(part) = state.idle.take() {
            self.push(Work::Chained(chain.clone(), part));
        }
    }

    /// Waits for the oldest job, and returns whether there was one.
    fn take_next(&mut self) -> Result<bool> {
        let Some(output) = self.queue.pop() else { return Ok(false) };
        let (ended, _lease) = output?;
        ended.into_iter().try_for_each(|(source, output)| (self.take)(source, output)).map(|()| true)
    }
}

impl<F: Fold, T: FnMut(SourceInfo, F::Output) -> Result<()>> Sink for Folding<F, T> {
    fn needs(&self) -> Needs {
        Needs::Only(self.needs.clone())
    }

    fn start(&mut self, run: &Run) -> Result<()> {
        Arc::get_mut(&mut self.folder).expect("no job has begun").run = run.clone();
        self.queue = run.queue();
        self._parts = Some(run.lease(PARTS_BYTES));
        Ok(())
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        let Some(last) = chunk.spans().last() else { return Ok(ControlFlow::Continue(())) };
        let held = Arc::new(Held { chunk: chunk.clone(), _lease: self.folder.run.lease(chunk.memory()) });
        let mut whole = 0..chunk.spans().len();
        if let Some(chain) = self.unfinished.take() {
            self.extend(&chain, &held, 0);
            self.unfinished = Some(chain).filter(|_| !chunk.spans()[0].has_ended());
            whole.start += 1;
        }
        let begun = if last.has_ended() { None } else { whole.next_back() };
        if !whole.is_empty() {
            self.push(Work::Whole(held.clone(), whole));
        }
        if let Some(span) = begun {
            let chain =
                Arc::new(Mutex::new(Chain { idle: Some(F::Part::default()), arrived: VecDeque::new() }));
            self.extend(&chain, &held, span);
            self.unfinished = Some(chain);
        }
        drop(held);
        while (self.queue.is_ready() || self.queue.is_full() || self.folder.run.is_short_of_memory())
            && self.take_next()?
        {}
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        while self.take_next()? {}
        Ok(())
    }
}
