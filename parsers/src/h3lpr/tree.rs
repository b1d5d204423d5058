//! Rebuilds the timer tree from rows in pre-order, and appends it.

use tracemill_core::{Cause, Damage, Lease, Limit, Next, Rows, Source, Unit};

use super::BYTES_PER_TIMER;
use super::records::{Layout, Line, Statistics};
use super::tables::timers;
use crate::call_path::CallPath;

/// The search for the levels of a row of bare names stops after this many tries, or names.
const MOST_TRIES: usize = 2000;
const MOST_BARE_NAMES: usize = 64;

pub(super) struct Timer {
    name: Vec<u8>,
    level: Option<usize>,
    parent: Option<usize>,
    /// Whether all of its ancestors are known.
    is_rooted: bool,
    /// Whether all of its children are known.
    is_whole: bool,
    is_inferred: bool,
    statistics: Statistics,
}

impl Timer {
    fn is_started(&self) -> bool {
        !self.is_inferred && self.statistics.max_calls != Some(0)
    }
}

#[derive(Default)]
pub(super) struct Tree {
    pub(super) timers: Vec<Timer>,
    /// The latest timer and its ancestors, as far as they are known.
    ancestors: Vec<usize>,
    /// After a lost row, until the next timer at the top.
    is_lost: bool,
}

impl Tree {
    pub(super) fn add(&mut self, name: Vec<u8>, level: usize, statistics: Statistics, is_inferred: bool) {
        while self.ancestors.pop_if(|&mut above| self.timers[above].level >= Some(level)).is_some() {}
        let parent =
            self.ancestors.last().copied().filter(|&above| self.timers[above].level == Some(level - 1));
        let is_rooted = parent.map_or(level == 1, |parent| self.timers[parent].is_rooted);
        self.is_lost &= level > 1;
        self.ancestors.push(self.timers.len());
        self.timers.push(Timer {
            name,
            level: Some(level),
            parent,
            is_rooted,
            is_whole: true,
            is_inferred,
            statistics,
        });
    }

    /// The lost row may have been a child of any open timer, or the parent of those that follow.
    pub(super) fn lose(&mut self) {
        self.ancestors.drain(..).for_each(|open| self.timers[open].is_whole = false);
        self.is_lost = true;
    }

    fn depth(&self) -> usize {
        self.ancestors.last().and_then(|&latest| self.timers[latest].level).unwrap_or(0)
    }

    /// The levels of bare names that stand before `next`, and whether others would give it another parent.
    fn levels_of(&self, bare: &[Vec<u8>], next: Option<(&[u8], usize)>) -> (Vec<usize>, bool) {
        let mut search = Search { bare, next, levels: Vec::new(), tries: 0, best: None, is_ambiguous: false };
        if !self.is_lost && bare.len() <= MOST_BARE_NAMES && self.depth() <= MOST_BARE_NAMES {
            search.run(
                &self
                    .ancestors
                    .iter()
                    .map(|&open| (self.timers[open].name.as_slice(), None))
                    .collect::<Vec<_>>(),
            );
        }
        search.best.map(|(levels, _)| (levels, search.is_ambiguous)).unwrap_or_else(|| {
            // No order fits: the last names become the ancestors that the next row lacks.
            let (depth, level) = (self.depth(), next.map_or(1, |(_, level)| level));
            let levels = (0..bare.len())
                .map(|index| level.saturating_sub(bare.len() - index).max(level.min(depth + 1)));
            (levels.collect(), level > 1)
        })
    }
}

/// A name on the current path, with its place among the bare names if it is one.
type Open<'a> = (&'a [u8], Option<usize>);

/// Tries the levels for bare names that keep siblings in order, shallowest first.
struct Search<'a> {
    bare: &'a [Vec<u8>],
    next: Option<(&'a [u8], usize)>,
    levels: Vec<usize>,
    tries: usize,
    /// The first levels that fit, and the bare name that is then the next row's parent.
    best: Option<(Vec<usize>, Option<usize>)>,
    is_ambiguous: bool,
}

impl<'a> Search<'a> {
    fn run(&mut self, path: &[Open<'a>]) {
        let fits = |name: &[u8], level: usize| {
            level <= path.len() + 1 && path.get(level - 1).is_none_or(|sibling| sibling.0 < name)
        };
        let index = self.levels.len();
        let Some(name) = self.bare.get(index) else {
            if self.next.is_none_or(|(name, level)| fits(name, level)) {
                let parent = self.next.and_then(|(_, level)| path[level.checked_sub(2)?].1);
                self.is_ambiguous |= self.best.get_or_insert((self.levels.clone(), parent)).1 != parent;
            }
            return;
        };
        for level in (1..=path.len() + 1).filter(|&level| fits(name, level)) {
            self.tries += 1;
            if self.tries <= MOST_TRIES {
                self.levels.push(level);
                self.run(&[&path[..level - 1], &[(name.as_slice(), Some(index))]].concat());
                self.levels.pop();
            }
        }
    }
}

fn never_started(layout: Layout) -> Statistics {
    let (zero, no_calls) = if layout.has_bare_names() { (None, None) } else { (Some(0.0), Some(0)) };
    let stddev = zero.filter(|_| layout == Layout::Eleven);
    Statistics {
        min: zero,
        max: zero,
        stddev,
        mean_calls: no_calls,
        min_calls: no_calls,
        max_calls: Some(0),
        ..Statistics::default()
    }
}

pub(super) fn arrange(lines: Vec<Line>, layout: Layout, out: &mut Rows) -> Result<Vec<Timer>, Damage> {
    let (mut tree, mut bare) = (Tree::default(), Vec::new());
    for line in lines.into_iter().map(Some).chain([None]) {
        let next = match &line {
            Some(Line::Bare(name)) => {
                bare.push(name.clone());
                continue;
            }
            Some(Line::Row { name, level, .. }) => Some((name.as_slice(), level.unwrap_or(1))),
            // Only the row that is lost could tell their levels.
            Some(Line::Lost) => {
                bare.clear();
                tree.lose();
                continue;
            }
            None => None,
        };
        if !bare.is_empty() {
            let (levels, is_ambiguous) = tree.levels_of(&bare, next);
            if let Some((name, _)) = next.filter(|_| is_ambiguous) {
                let message = format!(
                    "the parent of `{}` is a guess: timers that never started have no level in this layout",
                    name.escape_ascii()
                );
                out.warn(Cause::Ambiguous(message).into());
            }
            bare.drain(..)
                .zip(levels)
                .for_each(|(name, level)| tree.add(name, level, never_started(layout), true));
        }
        if let Some(Line::Row { name, level: Some(level), statistics }) = line {
            out.limits().check(Limit::Depth, level as u64)?;
            out.limits()
                .check(Limit::DefinitionBytes, ((tree.timers.len() + level) * BYTES_PER_TIMER) as u64)?;
            // H3LPR writes no row for a timer named `root` that never started.
            for hidden in (tree.depth() + 1..level).filter(|_| !tree.is_lost).collect::<Vec<_>>() {
                tree.add(b"root".to_vec(), hidden, never_started(layout), true);
            }
            tree.add(name, level, statistics, false);
        }
    }
    Ok(tree.timers)
}

/// The timers of a file that does not tell their levels.
pub(super) fn unarranged(lines: Vec<Line>) -> Vec<Timer> {
    let timer = |name, statistics| Timer {
        name,
        level: None,
        parent: None,
        is_rooted: false,
        is_whole: false,
        is_inferred: false,
        statistics,
    };
    let timers = lines.into_iter().filter_map(|line| match line {
        Line::Row { name, statistics, .. } => Some(timer(name, statistics)),
        Line::Bare(name) => Some(timer(name, never_started(Layout::Five))),
        Line::Lost => None,
    });
    timers.collect()
}

pub(super) struct Timers {
    timers: Vec<Timer>,
    /// By timer: the sum of its children's inclusive times, if all are known.
    below: Vec<Option<f64>>,
    next: usize,
    path: CallPath,
    _lease: Lease,
}

impl Timers {
    pub(super) fn unit(timers: Vec<Timer>, source: &Source) -> Box<dyn Unit> {
        let mut below: Vec<_> = timers.iter().map(|timer| timer.is_whole.then_some(0.0)).collect();
        for (index, timer) in timers.iter().enumerate().rev() {
            if let Some(parent) = timer.parent {
                below[parent] =
                    below[parent].zip(Self::inclusive(timer, below[index])).map(|(sum, child)| sum + child);
            }
        }
        let _lease = source.lease(timers.len() * BYTES_PER_TIMER);
        Box::new(Self { timers, below, next: 0, path: CallPath::default(), _lease })
    }

    fn inclusive(timer: &Timer, below: Option<f64>) -> Option<f64> {
        if timer.is_started() { Some(timer.statistics.mean) } else { below }
    }
}

impl Unit for Timers {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        while let Some(timer) = self.timers.get(self.next) {
            let (name, statistics, below) =
                (String::from_utf8_lossy(&timer.name), &timer.statistics, self.below[self.next]);
            let inclusive = Self::inclusive(timer, below);
            let values = timers::Values {
                timer_id: self.next as i32,
                parent_id: timer.parent.map(|parent| parent as i32),
                name: &*name,
                level: timer.level.map(|level| level as i32),
                path: timer.level.filter(|_| timer.is_rooted).map(|level| self.path.enter(level - 1, &name)),
                started: timer.is_started(),
                mean_s: statistics.mean,
                min_s: statistics.min,
                max_s: statistics.max,
                stddev_s: statistics.stddev,
                percent: statistics.percent,
                per_call_s: statistics.per_call,
                mean_calls: statistics.mean_calls,
                min_calls: statistics.min_calls,
                max_calls: statistics.max_calls,
                inclusive_s: inclusive,
                self_s: inclusive.zip(below).map(|(inclusive, below)| inclusive - below),
                inferred: timer.is_inferred,
                min_per_call_s: statistics.min_per_call,
                max_per_call_s: statistics.max_per_call,
                mb_per_s: statistics.megabytes_per_second,
            };
            timers::row(out, values);
            self.next += 1;
            if out.is_full() {
                return Ok(vec![self]);
            }
        }
        Ok(Vec::new())
    }
}
