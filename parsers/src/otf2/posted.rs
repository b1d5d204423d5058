//! Operations in the order in which they were begun, while some are yet to complete.

use std::collections::VecDeque;

use foldhash::HashMap;

/// So many may wait behind one that is pending. That is then taken never to complete in its turn.
const MOST_HELD: usize = 1 << 14;

pub(super) type Request = (u64, u64);

#[derive(Debug)]
pub(super) struct Posted<T> {
    /// Each with its request, while it is pending.
    held: VecDeque<(T, Option<Request>)>,
    /// The positions of those, counted from the first that there ever was.
    pending: HashMap<Request, usize>,
    released: usize,
}

impl<T> Default for Posted<T> {
    fn default() -> Self {
        Self { held: VecDeque::new(), pending: HashMap::default(), released: 0 }
    }
}

impl<T> Posted<T> {
    /// Without a request, it is complete. One whose request is used again will never be.
    pub(super) fn post(&mut self, operation: T, request: Option<Request>) {
        if let Some(request) = request {
            self.complete(request);
            self.pending.insert(request, self.released + self.held.len());
        }
        self.held.push_back((operation, request));
    }

    pub(super) fn complete(&mut self, request: Request) -> Option<&mut T> {
        let (operation, pending) = &mut self.held[self.pending.remove(&request)? - self.released];
        *pending = None;
        Some(operation)
    }

    /// Has an operation wait for another request.
    pub(super) fn hand_over(&mut self, old: Request, new: Request) -> bool {
        let Some(position) = self.pending.remove(&old) else { return false };
        self.complete(new);
        self.held[position - self.released].1 = Some(new);
        self.pending.insert(new, position);
        true
    }

    /// The oldest, unless it is still to be waited for.
    pub(super) fn release(&mut self, is_at_end: bool) -> Option<T> {
        let is_overdue = is_at_end || self.held.len() > MOST_HELD;
        self.held.front().filter(|(_, request)| request.is_none() || is_overdue)?;
        let (operation, request) = self.held.pop_front()?;
        request.into_iter().for_each(|request| _ = self.pending.remove(&request));
        self.released += 1;
        Some(operation)
    }
}
