//! The one scheduler: an ordered queue of jobs that run in parallel under a memory budget.

use std::collections::VecDeque;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};

use crate::io::Budget;
use crate::schema::{Error, Result};

/// Jobs per thread that may run or wait finished behind the head.
const LOOKAHEAD_PER_THREAD: usize = 3;

/// Work for a [`Queue`]. A job never waits for another.
pub trait Job: Send + Sized + 'static {
    /// What the job produces.
    type Output: Send + 'static;

    /// The bytes that it needs while it runs.
    fn memory(&self) -> usize;

    /// Does the work. Returns its output, and further jobs that take their place right after it.
    fn run(self) -> (Self::Output, Vec<Self>);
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

    fn lookahead(&self) -> usize {
        self.0.as_ref().map_or(1, |pool| pool.current_num_threads() * LOOKAHEAD_PER_THREAD)
    }
}

enum Slot<J: Job> {
    Waiting(J),
    Running { ticket: u64 },
    Done(J::Output),
}

type Finished<J> = (u64, std::thread::Result<(<J as Job>::Output, Vec<J>)>);

/// Runs jobs on the scan's threads and gives their outputs back in order.
///
/// The earliest jobs that the budget allows are started, and the first always is. All scheduling
/// happens on the thread that owns the queue, inside its calls.
pub struct Queue<J: Job> {
    workers: Workers,
    budget: Budget,
    slots: VecDeque<Slot<J>>,
    sender: mpsc::Sender<Finished<J>>,
    receiver: mpsc::Receiver<Finished<J>>,
    running: usize,
    tickets: u64,
}

impl<J: Job> Queue<J> {
    pub(crate) fn new(workers: Workers, budget: Budget) -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { workers, budget, slots: VecDeque::new(), sender, receiver, running: 0, tickets: 0 }
    }

    /// Whether the threads have all the work that they can use. Pop before pushing more.
    pub fn is_full(&self) -> bool {
        self.slots.len() >= self.workers.lookahead()
    }

    /// Adds a job at the back.
    pub fn push(&mut self, job: J) {
        self.slots.push_back(Slot::Waiting(job));
        self.start_jobs();
    }

    /// Like [`pop`](Self::pop), but only while the queue [is full](Self::is_full).
    pub fn pop_if_full(&mut self) -> Option<J::Output> {
        self.is_full().then(|| self.pop())?
    }

    /// Waits for the first job's output. `None` means that the queue is empty.
    pub fn pop(&mut self) -> Option<J::Output> {
        loop {
            while let Ok(finished) = self.receiver.try_recv() {
                self.settle(finished);
            }
            self.start_jobs();
            match self.slots.pop_front()? {
                Slot::Done(output) => return Some(output),
                Slot::Waiting(job) => {
                    let (output, more) = job.run();
                    more.into_iter().rev().for_each(|job| self.slots.push_front(Slot::Waiting(job)));
                    return Some(output);
                }
                running @ Slot::Running { .. } => {
                    self.slots.push_front(running);
                    let finished = self.receiver.recv().ok()?;
                    self.settle(finished);
                }
            }
        }
    }

    fn start_jobs(&mut self) {
        let Some(pool) = &self.workers.0 else { return };
        let lookahead = self.workers.lookahead();
        // What follows the finished jobs at the head is what the consumer waits for next.
        let mut is_first = true;
        for (position, slot) in self.slots.iter_mut().take(lookahead).enumerate() {
            if let Slot::Waiting(job) = slot {
                let memory = job.memory();
                let must_start = is_first && position <= 1;
                if !must_start && !self.budget.has_room_for(memory) {
                    return;
                }
                self.tickets += 1;
                let ticket = self.tickets;
                if let Slot::Waiting(job) = std::mem::replace(slot, Slot::Running { ticket }) {
                    let (lease, sender) = (self.budget.lease(memory), self.sender.clone());
                    self.running += 1;
                    pool.spawn(move || {
                        let result = panic::catch_unwind(AssertUnwindSafe(|| job.run()));
                        drop(lease);
                        // The queue outlives its running jobs, so the receiver is there.
                        let _ = sender.send((ticket, result));
                    });
                }
            }
            is_first &= matches!(slot, Slot::Done(_));
        }
    }

    fn settle(&mut self, (ticket, result): Finished<J>) {
        self.running -= 1;
        let (output, more) = result.unwrap_or_else(|payload| panic::resume_unwind(payload));
        let is_its_slot = |slot: &Slot<J>| matches!(slot, Slot::Running { ticket: t } if *t == ticket);
        if let Some(position) = self.slots.iter().position(is_its_slot) {
            self.slots[position] = Slot::Done(output);
            for job in more.into_iter().rev() {
                self.slots.insert(position + 1, Slot::Waiting(job));
            }
        }
    }
}

impl<J: Job> Drop for Queue<J> {
    /// Waits for the running jobs, so that no file stays open behind the caller's back.
    fn drop(&mut self) {
        self.receiver.iter().take(self.running).for_each(drop);
    }
}

impl<J: Job> fmt::Debug for Queue<J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("jobs", &self.slots.len()).field("running", &self.running).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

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

    #[test]
    fn outputs_keep_their_order_and_a_tight_budget_runs_one_job_at_a_time() {
        for (threads, memory, most_at_once) in [(1, 1000, 1), (8, 1000, 8), (8, 0, 1)] {
            let counts = Arc::<[AtomicUsize; 2]>::default();
            let mut queue = Queue::new(Workers::new(threads).unwrap(), Budget::new(memory));
            queue.push(Split(0..2000, counts.clone()));
            assert!(std::iter::from_fn(|| queue.pop()).eq(0..2000));
            assert!(counts[1].load(SeqCst) <= most_at_once);
        }
    }
}
