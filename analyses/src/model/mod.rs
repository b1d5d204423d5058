//! One source's profile.

mod breakdown;
pub(crate) mod class;
pub(crate) mod stats;
mod thread;

use std::collections::{BTreeMap, BTreeSet};

use tracemill_core::{Dictionary, SourceInfo};

pub use self::breakdown::{Breakdown, Efficiency};
pub use self::class::Class;
use self::class::Traits;
pub use self::stats::{Basis, Stats, Workers};
pub use self::thread::{Duty, Thread, Who};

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

    /// The side that a ranking looks at.
    pub fn sorted_by(&self, side: Side) -> &Stats {
        if side == Side::Exclusive { self.own() } else { &self.inclusive }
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
    /// The total of the slowest thread that is no helper. For a time, it is how long the run took.
    pub elapsed: Option<f64>,
    /// For the heaviest regions: the slowest worker in each of some equal groups, with its exclusive value.
    pub(crate) by_worker: Vec<(u32, Vec<(Who, f64)>)>,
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

    /// What people read and regions are ranked by: times overlap, and counts add up.
    pub fn basis(&self) -> Basis {
        match (self.elapsed, self.total.mean) {
            (Some(_), _) if self.is_time() => Basis::Slowest,
            (None, Some(_)) if self.is_time() => Basis::Mean,
            _ if self.total.sum.is_some() => Basis::Sum,
            _ => Basis::Mean,
        }
    }

    /// The whole run's figure on that basis.
    pub fn whole(&self) -> f64 {
        self.elapsed.filter(|_| self.basis() == Basis::Slowest).unwrap_or(self.total.on(self.basis()))
    }

    /// A value's figure on that basis.
    pub fn figure(&self, stats: &Stats) -> f64 {
        stats.on(self.basis())
    }

    /// That figure's part of the whole. Those of the slowest workers can add up to more than 1.
    pub fn part(&self, stats: &Stats) -> f64 {
        if self.whole() > 0.0 { (self.figure(stats) / self.whole()).min(1.0) } else { 0.0 }
    }

    /// A node's values.
    pub fn at(&self, node: usize) -> Figures {
        self.paths.get(&node).copied().unwrap_or_default()
    }

    /// The regions, from the heaviest down. Those that only helpers or GPUs ran come last.
    pub fn hot_spots(&self, side: Side) -> Vec<(u32, &Figures)> {
        let weight = |figures: &Figures| {
            let stats = figures.sorted_by(side);
            [self.figure(stats), stats.gpu, stats.amount()]
        };
        let mut regions: Vec<_> =
            self.regions.iter().map(|(&region, figures)| (weight(figures), region, figures)).collect();
        regions.sort_by(|(a, ..), (b, ..)| {
            b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])).then(b[2].total_cmp(&a[2]))
        });
        regions.into_iter().map(|(_, region, figures)| (region, figures)).collect()
    }

    /// The regions that ran on a GPU, from the heaviest down.
    pub fn gpu_spots(&self) -> Vec<(u32, &Figures)> {
        let mut regions: Vec<_> = self.regions.iter().map(|(&region, figures)| (region, figures)).collect();
        regions.retain(|(_, figures)| figures.exclusive.gpu > 0.0);
        regions.sort_by(|(_, a), (_, b)| b.exclusive.gpu.total_cmp(&a.exclusive.gpu));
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
    /// The call paths and regions of the chosen metric, as the gate and the exports need them.
    Paths,
    /// The regions without their call paths, as scaling needs them.
    Regions,
    /// So many of the heaviest regions.
    HotSpots(Side, usize),
    /// So many of the heaviest pairs of a region and its caller.
    Callers(Side, usize),
    /// The threads, and the regions without their call paths.
    Threads,
}

/// A region as one caller calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Call {
    pub(crate) region: u32,
    pub(crate) caller: Option<u32>,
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
    /// How many of them [work](Duty::works).
    pub workers: Option<u64>,
    /// How many are helpers.
    pub helpers: u64,
    /// Each thread and stream in order, with [`Detail::Threads`] and [`Detail::Chosen`].
    pub each_thread: Vec<Thread>,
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
    pub(crate) hosts: Dictionary,
    pub(crate) has_several_hosts: bool,
    /// By region. Those beyond its end have the default.
    pub(crate) traits: Vec<Traits>,
    /// With [`Detail::Callers`], what the numbers of the metrics' regions stand for.
    pub(crate) calls: Vec<Call>,
    /// What the view has left out, in words.
    pub(crate) narrowed: Option<String>,
    /// The regions of the view's focus.
    pub(crate) focus: Option<String>,
    /// Or why it has none. It is worked out before the threads are dropped.
    pub(crate) breakdown: Option<Result<Breakdown, &'static str>>,
    pub(crate) has_mpi: bool,
    pub(crate) has_throttled_mpi: bool,
    /// What only its trace tells, where that was asked for.
    pub(crate) trace: Option<Box<crate::trace::TraceFacts>>,
    /// What else a reader should know.
    pub(crate) notes: Vec<String>,
    /// The name of a second source of the same run, which is left out.
    pub(crate) twin: Option<String>,
    /// Whether inclusive values can still hold what the view leaves out, since its callers are unknown.
    pub(crate) has_loose_inclusives: bool,
    /// Those of the view's patterns that match some region.
    pub(crate) matched: BTreeSet<String>,
    /// The name of every region, if some pattern matches none.
    pub(crate) all_regions: Vec<String>,
    /// Why the view cannot be had of it.
    pub(crate) refusal: Option<String>,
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

    /// Whether its time is all that the threads did. Darshan and Global Arrays measure only some calls.
    pub fn is_whole_run(&self) -> bool {
        !matches!(self.source.format.as_deref(), Some("darshan" | "ga"))
    }

    /// Where its workers' time went, or why that cannot be told.
    pub(crate) fn breakdown(&self) -> Result<Breakdown, &str> {
        match (self.chosen(), &self.refusal) {
            _ if self.source.status.is_damaged() => Err("it is damaged"),
            (_, Some(refusal)) => Err(refusal),
            _ if !self.is_whole_run() => Err("it has only some calls, and not the whole run"),
            (Some(metric), _) if metric.is_time() && metric.name != "CPU_TIME" => {
                self.breakdown.unwrap_or(Err("it was read without its threads"))
            }
            _ => Err("it has no wall-clock time"),
        }
    }

    /// The name of a region.
    pub fn name(&self, region: u32) -> &str {
        self.names.text(region)
    }

    /// The name of a thread's node.
    pub fn host(&self, who: Who) -> Option<&str> {
        who.host.map(|host| self.hosts.text(host))
    }

    /// What a region's own time is.
    pub fn class(&self, region: u32) -> Class {
        self.traits_of(region).class
    }

    pub(crate) fn traits_of(&self, region: u32) -> Traits {
        self.traits.get(region as usize).copied().unwrap_or_default()
    }

    /// The names of the region and of its caller that a key of [`Metric::regions`] stands for.
    pub(crate) fn call(&self, key: u32) -> (&str, Option<&str>) {
        match self.calls.get(key as usize) {
            Some(call) => (self.name(call.region), call.caller.map(|caller| self.name(caller))),
            None => (self.name(key), None),
        }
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
        let threads = self.hosts.memory() + size_of_val(&*self.each_thread);
        size_of::<Self>()
            + OTHER_BYTES
            + threads
            + self.trace.as_ref().map_or(0, |trace| trace.memory())
            + self.names.memory()
            + self.nodes.len() * NODE_BYTES
            + values
    }

    /// Drops what `detail` does not need.
    pub(crate) fn keep(&mut self, detail: Detail) {
        match detail {
            Detail::Everything | Detail::Chosen => {}
            Detail::Paths => {
                self.metrics.truncate(1);
            }
            Detail::Regions => {
                self.metrics.truncate(1);
                self.each_thread = Vec::new();
                self.drop_paths();
            }
            Detail::Threads => self.drop_paths(),
            Detail::HotSpots(side, count) | Detail::Callers(side, count) => {
                let of_metric = |metric: &Metric| -> BTreeSet<_> {
                    let lists = [metric.hot_spots(side), metric.gpu_spots()];
                    lists
                        .into_iter()
                        .flat_map(|list| list.into_iter().take(count))
                        .map(|(region, _)| region)
                        .collect()
                };
                let kept = self.chosen().map(of_metric).unwrap_or_default();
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
            metric.by_worker = Vec::new();
        }
    }

    /// They get new numbers in their old order, so that ties stay as they were.
    fn keep_regions(&mut self, kept: BTreeSet<u32>) {
        if self.calls.is_empty() {
            self.traits = kept.iter().map(|&region| self.traits_of(region)).collect();
            self.names = kept.iter().map(|&region| self.name(region)).collect();
        } else {
            self.calls = kept.iter().map(|&key| self.calls[key as usize]).collect();
        }
        for metric in &mut self.metrics {
            let renumbered = |(region, number)| Some((number, *metric.regions.get(region)?));
            metric.regions = kept.iter().zip(0..).filter_map(renumbered).collect();
        }
    }
}
