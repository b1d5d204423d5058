//! The one scheduler: an ordered queue of jobs that run in parallel under a memory budget.

use std::collections::VecDeque;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::format::LAST_TURN;
use crate::io::Budget;
use crate::schema::{Error, Result};

/// Jobs per thread that the owner should keep in the queue.
const JOBS_PER_THREAD: usize = 3;
/// Places per thread in which jobs may start. Jobs add their own successors, so this lets the later of
/// several long chains go on while the first is being taken.
const REACH_PER_THREAD: usize = 16;

/// Work for a [`Queue`]. A job never waits for another.
pub trait Job: Send + Sized + 'static {
    /// What the job produces.
    type Output: Send + 'static;

    /// The bytes that it needs while it runs.
    fn memory(&self) -> usize;

    /// Does the work. Returns its output, and further jobs that take their place right after it.
    fn run(self) -> (Self::Output, Vec<Self>);

    /// As [`Unit::turn`](crate::Unit::turn).
    #[doc(hidden)]
    fn turn(&self) -> u64 {
        0
    }
}

/// A [`Job`] made of a closure, which has no successors.
pub struct Call<T> {
    memory: usize,
    work: Box<dyn FnOnce() -> T + Send>,
}

impl<T> Call<T> {
    /// `memory` is the bytes that it needs while it runs.
    pub fn new(memory: usize, work: impl FnOnce() -> T + Send + 'static) -> Self {
        Self { memory, work: Box::new(work) }
    }
}

impl<T: Send + 'static> Job for Call<T> {
    type Output = T;

    fn memory(&self) -> usize {
        self.memory
    }

    fn run(self) -> (T, Vec<Self>) {
        ((self.work)(), Vec::new())
    }
}

impl<T> fmt::Debug for Call<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("memory", &self.memory).finish_non_exhaustive()
    }
}

/// A scan's own threads. With one thread there is no pool, and jobs run on the caller's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Workers(Option<Arc<rayon::ThreadPool>>);

impl Workers {
    pub(crate) fn new(threads: usize) -> Result<Self> {
        if threads <= 1 {
            return Ok(Self(None));
        }
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
        match builder.thread_name(|index| format!("tracemill-{index}")).build() {
            Ok(pool) => Ok(Self(Some(Arc::new(pool)))),
            Err(error) => Err(Error::Invalid(format!("cannot start {threads} threads: {error}"))),
        }
    }

    pub(crate) fn threads(&self) -> usize {
        self.0.as_ref().map_or(1, |pool| pool.current_num_threads())
    }
}

enum Slot<J: Job> {
    Waiting(J),
    Running {
        ticket: u64,
    },
    /// With the job's panic, if it had one.
    Done(std::thread::Result<J::Output>),
}

struct Line<J: Job> {
    /// Each with the turn of its job.
    slots: VecDeque<(u64, Slot<J>)>,
    running: usize,
    tickets: u64,
    /// The owner is gone, so nothing more may start.
    is_closed: bool,
}

impl<J: Job> Line<J> {
    /// Puts a job's successors at `position`, or as far behind it as their turns say.
    fn insert(&mut self, position: usize, successors: Vec<J>) {
        for job in successors.into_iter().rev() {
            let passed =
                self.slots.range(position..).take_while(|(turn, _)| (1..job.turn()).contains(turn)).count();
            self.slots.insert(position + passed, (job.turn(), Slot::Waiting(job)));
        }
    }

    fn first(&self) -> Option<&Slot<J>> {
        self.slots.front().map(|(_, slot)| slot)
    }
}

struct Shared<J: Job> {
    workers: Workers,
    budget: Budget,
    line: Mutex<Line<J>>,
    /// Wakes the owner when the first job has ended or, once it is closing, the last that was running.
    progress: Condvar,
}

/// Runs jobs on the scan's threads and gives their outputs back in order.
///
/// The earliest jobs that the budget allows are started, and the first always is. A job that ends starts the
/// next ones, so the threads go on while the queue's owner is busy with something else.
pub struct Queue<J: Job>(Arc<Shared<J>>);

impl<J: Job> Queue<J> {
    pub(crate) fn new(workers: Workers, budget: Budget) -> Self {
        let line = Mutex::new(Line { slots: VecDeque::new(), running: 0, tickets: 0, is_closed: false });
        Self(Arc::new(Shared { workers, budget, line, progress: Condvar::new() }))
    }

    /// Whether the threads have all the work that they can use. Pop before pushing more.
    pub fn is_full(&self) -> bool {
        let enough = match self.0.workers.threads() {
            1 => 1,
            threads => threads * JOBS_PER_THREAD,
        };
        self.0.lock().slots.len() >= enough
    }

    /// Whether [`pop`](Self::pop) would give an output without waiting. Taking it early frees its memory.
    pub fn is_ready(&self) -> bool {
        matches!(self.0.lock().first(), Some(Slot::Done(_)))
    }

    /// Whether every job's output has been taken.
    pub fn is_empty(&self) -> bool {
        self.0.lock().slots.is_empty()
    }

    /// Adds a job at the back.
    pub fn push(&mut self, job: J) {
        let mut line = self.0.lock();
        line.slots.push_back((0, Slot::Waiting(job)));
        self.0.start_jobs(&mut line);
    }

    /// Like [`pop`](Self::pop), but only while the queue [is full](Self::is_full).
    pub fn pop_if_full(&mut self) -> Option<J::Output> {
        self.is_full().then(|| self.pop())?
    }

    /// Waits for the first job's output. `None` means that the queue is empty.
    pub fn pop(&mut self) -> Option<J::Output> {
        let mut line = self.0.lock();
        // The owner may have freed memory since the last job ended.
        self.0.start_jobs(&mut line);
        let mut line = self.0.wait(line, |line| matches!(line.first(), Some(Slot::Running { .. })));
        match line.slots.pop_front()?.1 {
            Slot::Done(output) => {
                self.0.start_jobs(&mut line);
                drop(line);
                Some(output.unwrap_or_else(|payload| panic::resume_unwind(payload)))
            }
            // There are no threads.
            Slot::Waiting(job) => {
                let (output, successors) = job.run();
                line.insert(0, successors);
                Some(output)
            }
            Slot::Running { .. } => unreachable!("it was waited for"),
        }
    }
}

impl<J: Job> Shared<J> {
    fn lock(&self) -> MutexGuard<'_, Line<J>> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait<'a>(
        &self,
        line: MutexGuard<'a, Line<J>>,
        is_pending: impl FnMut(&mut Line<J>) -> bool,
    ) -> MutexGuard<'a, Line<J>> {
        self.progress.wait_while(line, is_pending).unwrap_or_else(PoisonError::into_inner)
    }

    /// No more run than there are threads, so that a thread that comes free goes to the earliest job.
    fn start_jobs(self: &Arc<Self>, line: &mut Line<J>) {
        let Some(pool) = self.workers.0.as_ref().filter(|_| !line.is_closed) else { return };
        let threads = self.workers.threads();
        // The owner waits for the first job or, once that is done, for the second.
        let awaited = usize::from(matches!(line.first(), Some(Slot::Done(_))));
        for (position, (turn, slot)) in line.slots.iter_mut().take(threads * REACH_PER_THREAD).enumerate() {
            if position > awaited && line.running >= threads {
                return;
            }
            let Slot::Waiting(job) = slot else { continue };
            if *turn == LAST_TURN && position > awaited {
                continue;
            }
            let memory = job.memory();
            if position > awaited && !self.budget.has_room_for(memory) {
                return;
            }
            line.tickets += 1;
            line.running += 1;
            let (ticket, lease, shared) = (line.tickets, self.budget.lease(memory), self.clone());
            if let Slot::Waiting(job) = std::mem::replace(slot, Slot::Running { ticket }) {
                pool.spawn_fifo(move || {
                    let outcome = panic::catch_unwind(AssertUnwindSafe(|| job.run()));
                    drop(lease);
                    shared.settle(ticket, outcome);
                });
            }
        }
    }

    fn settle(self: &Arc<Self>, ticket: u64, outcome: std::thread::Result<(J::Output, Vec<J>)>) {
        let (output, successors) = match outcome {
            Ok((output, successors)) => (Ok(output), successors),
            Err(payload) => (Err(payload), Vec::new()),
        };
        let mut line = self.lock();
        line.running -= 1;
        let is_its_slot =
            |(_, slot): &(u64, Slot<J>)| matches!(slot, Slot::Running { ticket: t } if *t == ticket);
        let position = line.slots.iter().position(is_its_slot).expect("a slot stays until its job has ended");
        line.slots[position].1 = Slot::Done(output);
        line.insert(position + 1, successors);
        self.start_jobs(&mut line);
        if position == 0 || line.is_closed {
            self.progress.notify_one();
        }
    }
}

impl<J: Job> Drop for Queue<J> {
    /// Waits for the running jobs, so that no file stays open behind the caller's back.
    fn drop(&mut self) {
        let mut line = self.0.lock();
        line.is_closed = true;
        self.0.wait(line, |line| line.running > 0).slots.clear();
    }
}

impl<J: Job> fmt::Debug for Queue<J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.0.lock();
        f.debug_struct("Queue").field("jobs", &line.slots.len()).field("running", &line.running).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    /// Reached only when the test fails.
    const PATIENCE: Duration = Duration::from_secs(30);

    /// Yields its range's first number and splits the rest, while counting concurrent jobs.
    struct Split(Range<u32>, Arc<[AtomicUsize; 2]>);

    impl Job for Split {
        type Output = u32;

        fn memory(&self) -> usize {
            10
        }

        fn run(self) -> (u32, Vec<Self>) {
            let Self(Range { start, end }, counts) = self;
            let [now, peak] = &*counts;
            peak.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::yield_now();
            now.fetch_sub(1, SeqCst);
            let middle = (start + 1).midpoint(end);
            let halves = [start + 1..middle, middle..end].into_iter().filter(|half| !half.is_empty());
            (start, halves.map(|half| Self(half, counts.clone())).collect())
        }
    }

    fn queue<J: Job>(threads: usize, memory: usize) -> Queue<J> {
        Queue::new(Workers::new(threads).unwrap(), Budget::new(memory))
    }

    #[test]
    fn outputs_keep_their_order_and_a_tight_budget_runs_one_job_at_a_time() {
        for (threads, memory) in [(1, 1000), (8, 1000), (8, 0)] {
            let (counts, mut queue) = (Arc::<[AtomicUsize; 2]>::default(), queue(threads, memory));
            queue.push(Split(0..2000, counts.clone()));
            assert!(std::iter::from_fn(|| queue.pop()).eq(0..2000));
            assert!(memory > 0 || counts[1].load(SeqCst) == 1);
        }
    }

    #[test]
    fn as_many_jobs_overlap_as_there_are_threads() {
        const THREADS: usize = 8;
        let (arrivals, mut queue) = (Arc::new((Mutex::new(0), Condvar::new())), queue(THREADS, 1000));
        for _ in 0..THREADS {
            let arrivals = arrivals.clone();
            queue.push(Call::new(10, move || {
                let (count, changed) = &*arrivals;
                let mut count = count.lock().unwrap();
                *count += 1;
                changed.notify_all();
                *changed.wait_timeout_while(count, PATIENCE, |count| *count < THREADS).unwrap().0
            }));
        }
        assert!(std::iter::from_fn(|| queue.pop()).eq([THREADS; THREADS]));
    }

    /// Says that it has run, and is followed by this many more.
    struct Link(u32, mpsc::Sender<u32>);

    impl Job for Link {
        type Output = ();

        fn memory(&self) -> usize {
            0
        }

        fn run(self) -> ((), Vec<Self>) {
            self.1.send(self.0).unwrap();
            ((), self.0.checked_sub(1).map(|left| Self(left, self.1)).into_iter().collect())
        }
    }

    #[test]
    fn two_chains_run_to_their_ends_without_the_owner() {
        let ((sender, links), mut queue) = (mpsc::channel(), queue(2, 1000));
        (0..2).for_each(|_| queue.push(Link(9, sender.clone())));
        let sum: u32 = (0..20).map(|_| links.recv_timeout(PATIENCE).unwrap()).sum();
        assert_eq!(sum, 2 * 45);
    }

    /// One of three streams, each of which takes three turns, or what starts and ends them.
    struct Stream(u64, Arc<AtomicUsize>);

    impl Job for Stream {
        type Output = (u64, usize);

        fn memory(&self) -> usize {
            0
        }

        fn turn(&self) -> u64 {
            self.0
        }

        fn run(self) -> (Self::Output, Vec<Self>) {
            let next = match self.0 {
                0 => vec![11, 12, 13, LAST_TURN],
                turn @ ..30 => vec![turn + 10],
                _ => Vec::new(),
            };
            (
                (self.0, self.1.fetch_add(1, SeqCst)),
                next.into_iter().map(|turn| Self(turn, self.1.clone())).collect(),
            )
        }
    }

    #[test]
    fn streams_take_turns_and_the_last_turn_waits_for_all() {
        for threads in [1, 8].repeat(50) {
            let mut queue = queue(threads, 1000);
            queue.push(Stream(0, Arc::default()));
            let (turns, starts): (Vec<_>, Vec<_>) = std::iter::from_fn(|| queue.pop()).unzip();
            assert_eq!((turns, starts[10]), (vec![0, 11, 12, 13, 21, 22, 23, 31, 32, 33, LAST_TURN], 10));
        }
    }

    #[test]
    #[should_panic(expected = "in a job")]
    fn a_job_s_panic_reaches_the_owner() {
        let mut queue = queue(2, 1000);
        queue.push(Call::<()>::new(0, || panic!("in a job")));
        queue.pop();
    }
}
