//! The datasets among a scan's inputs.
//!
//! They are read after the raw files, which may be newer, and each only once all before it has been given.
//! What it repeats is then known, whatever the threads did.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::taken::Taken;
use super::task::Shared;
use super::task::Task;
use crate::discover::{Inputs, Walk};
use crate::replay::Replay;
use crate::rows::Span;
use crate::schema::Result;

pub(super) type OpenDataset = Box<dyn Fn(&Path) -> Result<Vec<Box<dyn Replay>>> + Send>;

pub(super) struct Datasets {
    open: OpenDataset,
    named: HashMap<PathBuf, Vec<Box<dyn Replay>>>,
    begun: HashSet<PathBuf>,
    /// What is left of the latest.
    replays: VecDeque<Box<dyn Replay>>,
    /// Before the latest dataset, and since.
    earlier: Arc<Taken>,
    later: Taken,
    more_may_follow: bool,
}

impl Datasets {
    pub(super) fn new(inputs: &Inputs, open: OpenDataset) -> Result<Self> {
        let named: HashMap<_, _> =
            inputs.datasets().map(|path| Ok((path.to_owned(), open(path)?))).collect::<Result<_>>()?;
        Ok(Self {
            more_may_follow: inputs.has_list() || !named.is_empty(),
            open,
            named,
            begun: HashSet::new(),
            replays: VecDeque::new(),
            earlier: Arc::default(),
            later: Taken::default(),
        })
    }

    /// Notes a source that the scan has given.
    pub(super) fn note(&mut self, span: &Span) {
        if self.more_may_follow {
            self.later.add(span.source(), span.stored);
        }
    }

    /// Moves on to the next dataset of a walk that has ended, and returns whether there is one.
    pub(super) fn begin_next(&mut self, walk: &mut Walk) -> Result<bool> {
        let is_first = self.begun.is_empty();
        let Some(path) =
            std::iter::from_fn(|| walk.datasets.pop_front()).find(|path| !self.begun.contains(path))
        else {
            return Ok(false);
        };
        Arc::make_mut(&mut self.earlier)
            .absorb(std::mem::take(&mut self.later), is_first.then(|| walk.take_met()));
        self.more_may_follow = !walk.datasets.is_empty();
        self.replays = self.named.remove(&path).map_or_else(|| (self.open)(&path), Ok)?.into();
        self.begun.insert(path);
        Ok(true)
    }

    pub(super) fn next_task(&mut self, shared: &Arc<Shared>) -> Option<Task> {
        Some(Task::replay(self.replays.pop_front()?, &self.earlier, shared))
    }
}
