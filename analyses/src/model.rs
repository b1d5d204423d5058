//! One source's profile.

use std::collections::BTreeMap;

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
#[allow(missing_docs)]
pub struct Figures {
    pub inclusive: Stats,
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
#[allow(missing_docs)]
pub struct Node {
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub depth: usize,
    /// A number in the profile's names.
    pub region: u32,
    /// Whether an ancestor has the same region.
    pub is_recursive: bool,
}

/// One metric's values. What is absent is 0.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub parent: Option<String>,
    /// By node.
    pub paths: BTreeMap<usize, Figures>,
    /// By region, over all its paths.
    pub regions: BTreeMap<u32, Figures>,
    /// All exclusive values together.
    pub total: Stats,
    /// For the heaviest regions: the mean exclusive value in each of some equal groups of ranks.
    pub by_rank: Vec<(u32, Vec<f64>)>,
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

/// One source as call paths, with each metric's statistics over the ranks.
#[derive(Debug, Default)]
pub struct Profile {
    #[doc(hidden)]
    pub source: SourceInfo,
    #[doc(hidden)]
    pub ranks: Option<u64>,
    #[doc(hidden)]
    pub threads: Option<u64>,
    #[doc(hidden)]
    pub nodes: Vec<Node>,
    #[doc(hidden)]
    pub roots: Vec<usize>,
    /// The one that was asked for comes first, and otherwise the time.
    #[doc(hidden)]
    pub metrics: Vec<Metric>,
    /// Why the values are too low, though the source is not damaged.
    #[doc(hidden)]
    pub too_low: Option<String>,
    pub(crate) names: Dictionary,
    /// The name of every metric of the source, read or not.
    pub(crate) offered: Vec<String>,
    /// Whether the first metric is the one that was asked for.
    pub(crate) has_choice: bool,
}

#[doc(hidden)]
impl Profile {
    /// The metric that analyses show.
    pub fn chosen(&self) -> Option<&Metric> {
        self.metrics.first().filter(|_| self.has_choice)
    }

    pub fn visits(&self) -> Option<&Metric> {
        self.metrics.iter().find(|metric| metric.name == VISITS)
    }

    pub fn name(&self, region: u32) -> &str {
        self.names.text(region)
    }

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

    pub fn memory(&self) -> usize {
        const NODE_BYTES: usize = 3 * size_of::<Node>();
        let values: usize = self.metrics.iter().map(|metric| metric.paths.len() + metric.regions.len()).sum();
        size_of::<Self>()
            + self.names.memory()
            + self.nodes.len() * NODE_BYTES
            + values * 2 * size_of::<Figures>()
    }
}
