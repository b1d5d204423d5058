//! One source's profile.

use std::collections::{BTreeMap, BTreeSet};

use tracemill_core::{Dictionary, SourceInfo};

use super::Stats;

pub(crate) const TIME: &str = "time";
pub(crate) const VISITS: &str = "visits";
pub(crate) const SECONDS: &str = "s";
pub(crate) const COUNT: &str = "count";
/// What stands for the sum of all exclusive values.
pub(crate) const WHOLE_RUN: &str = "(whole run)";
const MOST_PATH_BYTES: usize = 4096;

/// With or without what a path calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// With it.
    Inclusive,
    /// Without it.
    Exclusive,
}

/// Both sides of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Figures {
    /// With what the path calls.
    pub inclusive: Stats,
    /// Without it.
    pub exclusive: Stats,
}

impl Figures {
    /// One side.
    pub fn side(&self, side: Side) -> &Stats {
        if side == Side::Inclusive { &self.inclusive } else { &self.exclusive }
    }

    /// The exclusive side, or the inclusive one for a layout that has no tree to tell them apart.
    pub fn own(&self) -> &Stats {
        if self.exclusive == Stats::default() { &self.inclusive } else { &self.exclusive }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            inclusive: self.inclusive.plus(other.inclusive),
            exclusive: self.exclusive.plus(other.exclusive),
        }
    }
}

/// A call path. A parent comes before its children.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Node {
    /// The path that calls it.
    pub parent: Option<usize>,
    /// The paths that it calls.
    pub children: Vec<usize>,
    /// Its ancestors: 0 for a root.
    pub depth: usize,
    /// What it runs, which [`Profile::name`] names.
    pub region: u32,
    /// Whether an ancestor has the same region.
    pub is_recursive: bool,
}

/// One metric's values. What is absent is 0.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Metric {
    /// `time`, `visits`, or the source's own name for it.
    pub name: String,
    /// `s`, `count`, `bytes`, or the source's own.
    pub unit: String,
    /// The metric whose values include this one's.
    pub parent: Option<String>,
    /// By node.
    pub paths: BTreeMap<usize, Figures>,
    /// By region, over all its paths.
    pub regions: BTreeMap<u32, Figures>,
    /// All exclusive values together.
    pub total: Stats,
    /// For the heaviest regions: the mean exclusive value in each of some equal groups of ranks.
    pub(crate) by_rank: Vec<(u32, Vec<f64>)>,
}

impl Metric {
    /// Whether it is a time.
    pub fn is_time(&self) -> bool {
        self.unit == SECONDS
    }

    /// A value's part of the total.
    pub fn share(&self, stats: &Stats) -> f64 {
        if self.total.amount() > 0.0 { stats.amount() / self.total.amount() } else { 0.0 }
    }

    /// A node's values.
    pub fn at(&self, node: usize) -> Figures {
        self.paths.get(&node).copied().unwrap_or_default()
    }

    /// The regions, from the heaviest down.
    pub fn hot_spots(&self, side: Side) -> Vec<(u32, &Figures)> {
        let weight = |figures: &Figures| {
            if side == Side::Exclusive { figures.own().amount() } else { figures.inclusive.amount() }
        };
        let mut regions: Vec<_> = self.regions.iter().map(|(&region, figures)| (region, figures)).collect();
        regions.sort_by(|a, b| weight(b.1).total_cmp(&weight(a.1)));
        regions
    }
}

/// How much of a [`Profile`] is kept. The rest is dropped as soon as its source has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// All of it.
    #[default]
    Everything,
    /// The chosen metric and the calls, as a tree shows them.
    Chosen,
    /// The call paths of the chosen metric, as the gate and the exports need them.
    Paths,
    /// The regions without their call paths, as scaling needs them.
    Regions,
    /// So many of the heaviest regions.
    HotSpots(Side, usize),
}

/// One source as call paths, with each metric's statistics over the ranks.
#[derive(Debug, Default)]
pub struct Profile {
    /// Where it is from.
    pub source: SourceInfo,
    /// The ranks that the statistics are over, if the format tells.
    pub ranks: Option<u64>,
    /// The threads of all ranks, if the format tells.
    pub threads: Option<u64>,
    /// The call paths. A position here is a node's number.
    pub nodes: Vec<Node>,
    /// The nodes without a parent.
    pub roots: Vec<usize>,
    /// The one that was asked for comes first, and otherwise the time.
    pub metrics: Vec<Metric>,
    /// Why the values are too low, though the source is not damaged.
    pub too_low: Option<String>,
    /// How many nodes it had before any were dropped.
    pub(crate) path_count: usize,
    pub(crate) names: Dictionary,
    /// The name of every metric of the source, read or not.
    pub(crate) offered: Vec<String>,
    /// Whether the first metric is the one that was asked for.
    pub(crate) has_choice: bool,
}

impl Profile {
    /// The metric that analyses show.
    pub fn chosen(&self) -> Option<&Metric> {
        self.metrics.first().filter(|_| self.has_choice)
    }

    /// The calls, if the format counts them.
    pub fn visits(&self) -> Option<&Metric> {
        self.metrics.iter().find(|metric| metric.name == VISITS)
    }

    /// The name of a region.
    pub fn name(&self, region: u32) -> &str {
        self.names.text(region)
    }

    /// The name of a node's region.
    pub fn region(&self, node: usize) -> &str {
        self.name(self.nodes[node].region)
    }

    fn ancestry(&self, node: usize) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent).map(|node| self.region(node))
    }

    /// The names from the root.
    pub fn frames(&self, node: usize) -> Vec<&str> {
        let mut frames: Vec<_> = self.ancestry(node).collect();
        frames.reverse();
        frames
    }

    /// The names joined by `/`. A long path loses its front, or a deep tree's would grow with its square.
    pub fn path(&self, node: usize) -> String {
        let (mut frames, mut bytes) = (Vec::new(), 0);
        for name in self.ancestry(node) {
            bytes += name.len() + 1;
            if bytes > MOST_PATH_BYTES && !frames.is_empty() {
                frames.push("…".to_owned());
                break;
            }
            frames.push(name.replace('\\', r"\\").replace('/', r"\/"));
        }
        frames.reverse();
        frames.join("/")
    }

    /// The nodes in pre-order.
    pub fn pre_order(&self) -> impl Iterator<Item = usize> {
        let mut pending: Vec<_> = self.roots.iter().rev().copied().collect();
        std::iter::from_fn(move || {
            pending.pop().inspect(|&node| pending.extend(self.nodes[node].children.iter().rev()))
        })
    }

    /// About the bytes that it holds.
    pub fn memory(&self) -> usize {
        const NODE_BYTES: usize = 3 * size_of::<Node>();
        /// Its source's path and parameters, and the names of its metrics.
        const OTHER_BYTES: usize = 1024;
        /// A map allocates room for this many at a time, and may leave half of it empty.
        const MAP_ENTRIES: usize = 11;
        let room = |entries: usize| (2 * entries).next_multiple_of(MAP_ENTRIES) * size_of::<Figures>();
        let values: usize =
            self.metrics.iter().map(|metric| room(metric.paths.len()) + room(metric.regions.len())).sum();
        size_of::<Self>() + OTHER_BYTES + self.names.memory() + self.nodes.len() * NODE_BYTES + values
    }

    /// Drops what `detail` does not need.
    pub(crate) fn keep(&mut self, detail: Detail) {
        match detail {
            Detail::Everything | Detail::Chosen => {}
            Detail::Paths => {
                self.metrics.truncate(1);
                self.metrics
                    .iter_mut()
                    .for_each(|metric| (metric.regions, metric.by_rank) = Default::default());
            }
            Detail::Regions => {
                self.metrics.truncate(1);
                self.drop_paths();
            }
            Detail::HotSpots(side, count) => {
                let heaviest = self.chosen().map(|metric| metric.hot_spots(side)).unwrap_or_default();
                let kept = heaviest.into_iter().take(count).map(|(region, _)| region).collect();
                self.drop_paths();
                self.keep_regions(kept);
            }
        }
    }

    fn drop_paths(&mut self) {
        self.nodes = Vec::new();
        self.roots = Vec::new();
        for metric in &mut self.metrics {
            metric.paths.clear();
            metric.by_rank = Vec::new();
        }
    }

    /// They get new numbers in their old order, so that ties stay as they were.
    fn keep_regions(&mut self, kept: BTreeSet<u32>) {
        self.names = kept.iter().map(|&region| self.name(region)).collect();
        for metric in &mut self.metrics {
            let renumbered = |(region, number)| Some((number, *metric.regions.get(region)?));
            metric.regions = kept.iter().zip(0..).filter_map(renumbered).collect();
        }
    }
}
