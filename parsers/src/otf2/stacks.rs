//! The open calls of a location and of its process's tasks.

use foldhash::HashMap;

use super::paths::Paths;
use super::trace::Trace;

/// A moment on a location.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Time {
    pub(super) ticks: u64,
    pub(super) ns: i64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub(super) id: i64,
    pub(super) parent: Option<i64>,
    /// The position of the location that entered it.
    pub(super) location: u32,
    pub(super) region: u32,
    pub(super) path: u32,
    pub(super) start: i64,
    /// While it is open, this is less the time for which it was switched out.
    pub(super) duration: i64,
    pub(super) exclusive: i64,
    pub(super) is_repaired: bool,
}

/// A team, the thread that created the task, and its number there.
pub(super) type TaskId = [u64; 3];

#[derive(Debug, Default)]
struct Task {
    /// `None` for a thread's implicit task.
    id: Option<TaskId>,
    calls: Vec<Call>,
    /// The id and path of the call in which it first ran.
    below: Option<(i64, u32)>,
    suspended_at: i64,
}

/// What the threads of a process have in common.
#[derive(Debug, Default)]
pub(super) struct Calls {
    pub(super) paths: Paths,
    suspended: HashMap<TaskId, Task>,
    /// Those that are yet to be written.
    pub(super) ended: Vec<Call>,
}

impl Calls {
    pub(super) fn memory(&self) -> usize {
        const PER_TASK: usize = 512;
        self.paths.memory() + self.suspended.len() * PER_TASK
    }

    /// Ends the calls of the tasks that never ran again, each where it was switched out. Returns their number.
    pub(super) fn abandon_tasks(&mut self) -> u64 {
        let mut calls: Vec<_> = self
            .suspended
            .drain()
            .flat_map(|(_, task)| {
                task.calls.into_iter().map(move |call| ended(call, task.suspended_at, true))
            })
            .collect();
        calls.sort_by_key(|call| std::cmp::Reverse(call.id));
        self.ended.extend(&calls);
        calls.len() as u64
    }
}

#[inline(always)]
fn ended(call: Call, now: i64, is_repaired: bool) -> Call {
    Call { duration: call.duration.wrapping_add(now.wrapping_sub(call.start)), is_repaired, ..call }
}

/// How often each rule for unbalanced calls was used.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Repairs {
    pub(super) renamed: u64,
    pub(super) closed_by_outer_leave: u64,
    pub(super) leave_without_enter: u64,
    pub(super) left_open: u64,
}

#[derive(Debug, Default)]
pub(super) struct Stack {
    location: u32,
    current: Task,
    /// While an explicit task runs.
    implicit: Option<Task>,
    /// The explicit tasks that were switched out here, of which the last goes on when the current one is complete.
    interrupted: Vec<TaskId>,
    is_complete: bool,
    since: Time,
    next_id: i64,
    /// By path: the exclusive ticks, and the visits.
    pub(super) sums: Vec<[i64; 2]>,
    pub(super) repairs: Repairs,
}

/// Does the work of [`Stack::enter`] and [`Stack::leave`] for the usual calls, in half the time.
pub(super) struct Plain<'a> {
    stack: &'a mut Stack,
    calls: &'a mut Calls,
    since: Time,
    keeps_ended: bool,
}

impl Plain<'_> {
    /// Returns false, and does nothing, for a path that is new, a region that is not defined, or a Leave out of turn.
    #[inline(always)]
    pub(super) fn take(&mut self, is_enter: bool, region: u32, now: Time, trace: &Trace) -> bool {
        let Stack { current: Task { calls: open, .. }, sums, next_id, location, .. } = &mut *self.stack;
        let (top, is_defined) = (open.last_mut(), region as usize + 1 < trace.regions.len());
        let path = match is_enter {
            true => self.calls.paths.known(top.as_ref().map(|top| top.path), region),
            false => top.as_ref().filter(|top| top.region == region).map(|top| top.path),
        };
        let Some(path) = path.filter(|&path| is_defined && (path as usize) < sums.len()) else {
            return false;
        };
        let parent = top.map(|top| {
            top.exclusive = top.exclusive.wrapping_add(now.ns.wrapping_sub(self.since.ns));
            let ticks = &mut sums[top.path as usize][0];
            *ticks = ticks.wrapping_add(now.ticks.wrapping_sub(self.since.ticks).cast_signed());
            top.id
        });
        self.since = now;
        if is_enter {
            sums[path as usize][1] += 1;
            open.push(Call {
                id: *next_id,
                parent,
                location: *location,
                region,
                path,
                start: now.ns,
                duration: 0,
                exclusive: 0,
                is_repaired: false,
            });
            *next_id = next_id.wrapping_add(1);
        } else if let Some(call) = open.pop().filter(|_| self.keeps_ended) {
            self.calls.ended.push(ended(call, now.ns, false));
        }
        true
    }

    /// Returns the time of the latest event.
    pub(super) fn finish(self) -> Time {
        self.stack.since = self.since;
        self.since
    }
}

impl Stack {
    pub(super) fn of(location: u32) -> Self {
        /// The bits of an id that count a location's calls.
        const CALL_BITS: u32 = 40;
        Self { location, next_id: i64::from(location).wrapping_shl(CALL_BITS), ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn top(&self) -> Option<&Call> {
        self.current.calls.last().or_else(|| self.implicit.as_ref()?.calls.last())
    }

    /// Whether the thread's implicit task is running.
    pub(super) fn is_plain(&self) -> bool {
        self.current.id.is_none() && self.implicit.is_none() && !self.is_complete
    }

    /// For a stack that [is plain](Self::is_plain). Unless `keeps_ended`, only the sums are wanted.
    pub(super) fn plain<'a>(&'a mut self, calls: &'a mut Calls, keeps_ended: bool) -> Plain<'a> {
        Plain { since: self.since, stack: self, calls, keeps_ended }
    }

    pub(super) fn depth(&self) -> usize {
        self.current.calls.len()
    }

    /// Gives the time since the last change to the innermost call.
    #[inline(always)]
    fn advance(&mut self, now: Time) {
        if let Some(call) = self.current.calls.last_mut().or_else(|| self.implicit.as_mut()?.calls.last_mut())
        {
            call.exclusive = call.exclusive.wrapping_add(now.ns.wrapping_sub(self.since.ns));
            let ticks = &mut self.sums[call.path as usize][0];
            *ticks = ticks.wrapping_add(now.ticks.wrapping_sub(self.since.ticks).cast_signed());
        }
        self.since = now;
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, region: u32, now: Time, calls: &mut Calls, trace: &Trace) {
        if self.is_complete {
            self.go_on(calls);
        }
        self.advance(now);
        let above = self.current.calls.last().map(|call| (call.id, call.path)).or(self.current.below);
        let path = calls.paths.below(above.map(|(_, path)| path), region, trace);
        if self.sums.len() <= path as usize {
            self.sums.resize(calls.paths.all.len(), [0; 2]);
        }
        self.sums[path as usize][1] += 1;
        let parent = above.map(|(id, _)| id);
        self.current.calls.push(Call {
            id: self.next_id,
            parent,
            location: self.location,
            region,
            path,
            start: now.ns,
            duration: 0,
            exclusive: 0,
            is_repaired: false,
        });
        self.next_id = self.next_id.wrapping_add(1);
    }

    /// Returns whether it has ended a call. APEX renames its tasks while they run.
    #[inline(always)]
    pub(super) fn leave(&mut self, region: u32, now: Time, calls: &mut Calls, may_rename: bool) -> bool {
        if self.is_complete {
            self.go_on(calls);
        }
        self.advance(now);
        let open = &mut self.current.calls;
        let is_innermost = open.last().is_some_and(|call| call.region == region);
        if !is_innermost && !may_rename {
            // A run of stray Leaves must not search a deep stack each time.
            const MOST_SEARCHED: usize = 1024;
            let Some(inner) = open.iter().rev().take(MOST_SEARCHED).position(|call| call.region == region)
            else {
                self.repairs.leave_without_enter += 1;
                return false;
            };
            self.repairs.closed_by_outer_leave += inner as u64;
            calls.ended.extend(open.drain(open.len() - inner..).rev().map(|call| ended(call, now.ns, true)));
        }
        let Some(call) = open.pop() else {
            self.repairs.leave_without_enter += 1;
            return false;
        };
        let is_renamed = !is_innermost && may_rename;
        self.repairs.renamed += u64::from(is_renamed);
        calls.ended.push(ended(call, now.ns, is_renamed));
        true
    }

    fn set_aside(&mut self, next: Task, now: i64, calls: &mut Calls) {
        let old = std::mem::replace(&mut self.current, next);
        match old.id {
            None => self.implicit = Some(old),
            Some(id) if !old.calls.is_empty() => {
                self.interrupted.push(id);
                let replaced = calls.suspended.insert(id, Task { suspended_at: now, ..old });
                calls.ended.extend(
                    replaced.into_iter().flat_map(|task| task.calls).map(|call| ended(call, now, true)),
                );
            }
            Some(_) => {}
        }
        self.sums.resize(calls.paths.all.len(), [0; 2]);
        self.is_complete = false;
    }

    /// `None` is the thread's implicit task.
    pub(super) fn switch(&mut self, to: Option<TaskId>, now: Time, calls: &mut Calls) {
        const MOST_INTERRUPTED: usize = 1 << 16;
        self.advance(now);
        if to == self.current.id {
            return self.is_complete = false;
        }
        let next = match to.map(|id| calls.suspended.remove(&id)) {
            None => self.implicit.take().unwrap_or_default(),
            Some(None) => Task { id: to, below: self.caller_of_tasks(), ..Task::default() },
            Some(Some(mut task)) => {
                let away = now.ns.wrapping_sub(task.suspended_at);
                task.calls.iter_mut().for_each(|call| call.duration = call.duration.wrapping_sub(away));
                task
            }
        };
        self.set_aside(next, now.ns, calls);
        if to.is_none() || self.interrupted.len() > MOST_INTERRUPTED {
            self.interrupted.clear();
        }
    }

    /// Tasks hang below the call of the implicit task that schedules them. Below each other, their paths would have no end.
    fn caller_of_tasks(&self) -> Option<(i64, u32)> {
        self.implicit.as_ref().unwrap_or(&self.current).calls.last().map(|call| (call.id, call.path))
    }

    pub(super) fn complete_task(&mut self, now: Time, calls: &mut Calls) {
        if self.current.id.is_some() {
            self.advance(now);
            self.repairs.left_open += self.current.calls.len() as u64;
            calls.ended.extend(self.current.calls.drain(..).rev().map(|call| ended(call, now.ns, true)));
            self.is_complete = true;
        }
    }

    /// Some writers record no switch back from a task that is complete. It has then run inside the one before it.
    #[cold]
    fn go_on(&mut self, calls: &mut Calls) {
        let resumed =
            std::iter::from_fn(|| self.interrupted.pop()).find_map(|id| calls.suspended.remove(&id));
        let next = resumed.or_else(|| self.implicit.take()).unwrap_or_default();
        self.set_aside(next, self.since.ns, calls);
    }

    /// Ends every open call.
    pub(super) fn close(&mut self, now: Time, calls: &mut Calls) {
        self.advance(now);
        for task in [Some(std::mem::take(&mut self.current)), self.implicit.take()].into_iter().flatten() {
            self.repairs.left_open += task.calls.len() as u64;
            calls.ended.extend(task.calls.into_iter().rev().map(|call| ended(call, now.ns, true)));
        }
        self.is_complete = false;
    }
}
