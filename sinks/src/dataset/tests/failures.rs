//! Makes a chosen change to the disk fail.

use std::cell::Cell;
use std::io;

#[derive(Clone, Copy, Debug)]
pub(super) enum Failure {
    /// One change fails, as on a full disk, and the writer can still tidy up.
    Once,
    /// Nothing changes from there on, as after a kill.
    ForGood,
}

thread_local! {
    /// The changes that still succeed, and what happens then.
    static PLAN: Cell<Option<(usize, Failure)>> = const { Cell::new(None) };
}

pub(crate) fn step() -> io::Result<()> {
    match PLAN.get() {
        None => return Ok(()),
        Some((0, Failure::Once)) => PLAN.set(None),
        Some((0, Failure::ForGood)) => {}
        Some((left, failure)) => {
            PLAN.set(Some((left - 1, failure)));
            return Ok(());
        }
    }
    Err(io::ErrorKind::StorageFull.into())
}

impl Failure {
    /// Runs a job of one thread. Also returns whether it got as far as that step.
    pub(super) fn at<T>(self, step: usize, job: impl FnOnce() -> T) -> (T, bool) {
        PLAN.set(Some((step, self)));
        let outcome = job();
        (outcome, PLAN.take().is_none_or(|(left, _)| left == 0))
    }
}
