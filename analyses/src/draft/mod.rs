//! A profile while a mapper fills it.

mod finish;
mod narrow;
pub(crate) mod tally;
mod threads;

use foldhash::HashMap;
use tracemill_core::{Error, Limit, OwnLimit, Result};

pub(crate) use self::narrow::Zone;
use self::tally::{EXCLUSIVE, INCLUSIVE, Tallies, Tally};
use self::threads::Threads;
use crate::model::class::Traits;
use crate::model::{
    Call, Class, Detail, Duty, Figures, Metric, Node, Profile, SECONDS, Stats, TIME, Thread, VISITS,
};
use crate::view::View;

/// The most bytes of profiles held for a summary, a comparison or a picture.
pub const PROFILE_BYTES: Limit = Limit::Own(&OwnLimit::new(
    "profile-bytes",
    4096 << 20,
    "bytes of profiles held for a summary, a comparison or a picture",
));

/// The regions whose values are kept by rank.
const PICTURED_REGIONS: usize = 12;

/// What to read of a source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    /// Without a metric, it is for every one.
    pub(crate) view: View,
    pub(crate) most_bytes: u64,
    pub(crate) detail: Detail,
}

impl Request {
    pub(crate) fn check(&self, bytes: usize) -> Result<()> {
        if bytes as u64 <= self.most_bytes {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "the profiles are over the limit `{}` of {}; choose one metric or fewer inputs, or raise it",
            PROFILE_BYTES.name(),
            self.most_bytes
        )))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub(crate) request: Request,
    pub(crate) profile: Profile,
    pub(crate) threads: Threads,
    index: HashMap<(Option<usize>, u32), usize>,
    /// The nodes for which recursion has been worked out.
    marked: usize,
    /// The positions in [`Profile::calls`].
    calls: HashMap<Call, u32>,
    /// By metric.
    threads_in: HashMap<usize, Vec<Thread>>,
}

impl Draft {
    pub(crate) fn new(request: Request) -> Self {
        Self { threads: Threads::of(request.view.ranks.clone()), request, ..Self::default() }
    }

    pub(crate) fn name(&mut self, name: &str) -> u32 {
        self.profile.names.intern(name)
    }

    pub(crate) fn set_traits(&mut self, region: u32, traits: Traits) {
        let all = &mut self.profile.traits;
        all.resize(all.len().max(region as usize + 1), Traits::default());
        self.profile.has_mpi |= matches!(traits.class, Class::Mpi | Class::MpiIo);
        // Regions of one name are one, as a kernel and its launcher are, or an MPI call and the samples around it.
        let held = all[region as usize];
        let class = if traits.class == Class::Computation { held.class } else { traits.class };
        all[region as usize] = Traits {
            class,
            is_kernel: traits.is_kernel || held.is_kernel,
            is_start_up: traits.is_start_up || held.is_start_up,
            ..traits
        };
    }

    /// That of a thread other than a rank's first, until it is found in an OpenMP region.
    pub(crate) fn duty_of_others(&self) -> Duty {
        if self.request.view.has_all_threads { Duty::Worker } else { Duty::Helper }
    }

    pub(crate) fn set_host(&mut self, thread: usize, host: &str) {
        let host = self.profile.hosts.intern(host);
        self.profile.has_several_hosts |= host > 0;
        self.threads.who[thread].host = Some(host);
    }

    /// The path that `parent` and this region make. Siblings of one name are one.
    pub(crate) fn node(&mut self, parent: Option<usize>, region: u32) -> usize {
        let Profile { nodes, roots, .. } = &mut self.profile;
        *self.index.entry((parent, region)).or_insert_with(|| {
            let (node, depth) = (nodes.len(), parent.map_or(0, |parent| nodes[parent].depth + 1));
            parent.map_or(roots, |parent| &mut nodes[parent].children).push(node);
            nodes.push(Node { parent, children: Vec::new(), depth, region, is_recursive: false });
            node
        })
    }

    pub(crate) fn path<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Option<usize> {
        names.into_iter().fold(None, |parent, name| {
            let region = self.name(name);
            Some(self.node(parent, region))
        })
    }

    pub(crate) fn is_recursive(&mut self, node: usize) -> bool {
        self.mark_recursion();
        self.profile.nodes[node].is_recursive
    }

    fn mark_recursion(&mut self) {
        if self.marked < self.profile.nodes.len() {
            let (mut stack, mut open) = (Vec::new(), HashMap::<u32, usize>::default());
            for node in self.profile.pre_order().collect::<Vec<_>>() {
                let node = &mut self.profile.nodes[node];
                stack.drain(node.depth..).for_each(|left| *open.entry(left).or_default() -= 1);
                let entered = open.entry(node.region).or_default();
                (node.is_recursive, *entered) = (*entered > 0, *entered + 1);
                stack.push(node.region);
            }
            self.marked = self.profile.nodes.len();
        }
    }

    /// Declares a metric, and returns its number if it may be wanted. Any in seconds may turn out to be the time.
    pub(crate) fn metric(&mut self, name: &str, unit: &str, parent: Option<&str>) -> Option<usize> {
        let usual = |name: &str| {
            [TIME, VISITS]
                .into_iter()
                .find(|usual| name.eq_ignore_ascii_case(usual))
                .unwrap_or(name)
                .to_owned()
        };
        let (name, metrics) = (usual(name), &mut self.profile.metrics);
        if self.profile.offered.contains(&name) {
            return None;
        }
        self.profile.offered.push(name.clone());
        let may_be_time =
            unit == SECONDS && parent.is_none() && !metrics.iter().any(|metric| metric.name == TIME);
        let is_wanted =
            |asked: &String| asked.eq_ignore_ascii_case(&name) || usual(asked) == TIME && may_be_time;
        // Without a choice the time is shown, so once that has come the rest serve only a full table.
        let may_be_shown =
            self.request.detail == Detail::Everything || metrics.iter().all(|metric| metric.name != TIME);
        (name == VISITS || self.request.view.metric.as_ref().map_or(may_be_shown, is_wanted)).then(|| {
            metrics.push(Metric {
                name,
                unit: unit.to_owned(),
                parent: parent.map(usual),
                ..Metric::default()
            });
            metrics.len() - 1
        })
    }

    pub(crate) fn wants_paths(&self) -> bool {
        matches!(self.request.detail, Detail::Everything | Detail::Chosen | Detail::Paths)
    }

    pub(crate) fn wants_threads(&self) -> bool {
        matches!(self.request.detail, Detail::Threads | Detail::Chosen | Detail::Regions)
    }

    /// Whether the regions' values can only come from the call paths.
    pub(crate) fn needs_paths(&self) -> bool {
        self.request.view.narrows() || matches!(self.request.detail, Detail::Callers(..))
    }

    /// Settles a path's values, which must be complete.
    pub(crate) fn put_path(&mut self, metric: usize, node: usize, tally: &Tally) {
        if self.wants_paths() {
            let is_idle = self.profile.traits_of(self.profile.nodes[node].region).is_idle;
            self.profile.metrics[metric].paths.insert(node, self.threads.figures(tally, is_idle));
        }
    }

    /// The number under which a node counts in [`Metric::regions`].
    fn key_of(&mut self, node: usize) -> u32 {
        let Profile { nodes, calls, .. } = &mut self.profile;
        if !matches!(self.request.detail, Detail::Callers(..)) {
            return nodes[node].region;
        }
        let call = Call {
            region: nodes[node].region,
            caller: nodes[node].parent.map(|parent| nodes[parent].region),
        };
        *self.calls.entry(call).or_insert_with(|| {
            calls.push(call);
            calls.len() as u32 - 1
        })
    }

    /// Whether a caller counts under the same key, and so has this node's inclusive value already.
    fn is_counted_above(&mut self, node: usize) -> bool {
        let (is_recursive, nodes) = (self.is_recursive(node), &self.profile.nodes);
        if !is_recursive || !matches!(self.request.detail, Detail::Callers(..)) {
            return is_recursive;
        }
        let call = |node: usize| (nodes[node].region, nodes[node].parent.map(|parent| nodes[parent].region));
        std::iter::successors(nodes[node].parent, |&above| nodes[above].parent)
            .any(|above| call(above) == call(node))
    }

    /// Settles a path, and counts it towards its region.
    pub(crate) fn put(&mut self, metric: usize, node: usize, tally: &Tally, regions: &mut Tallies) {
        self.put_path(metric, node, tally);
        let is_recursive = self.is_counted_above(node);
        let once = |[inclusive, exclusive]: [f64; 2]| [if is_recursive { 0.0 } else { inclusive }, exclusive];
        regions.change(self.key_of(node) as usize, |sum| sum.add_all(tally, once));
    }

    fn traits_of_key(&self, key: u32) -> Traits {
        self.profile.traits_of(self.profile.calls.get(key as usize).map_or(key, |call| call.region))
    }

    /// Adds `sign` times the regions' own values to what each thread has in a metric.
    pub(crate) fn add_to_threads(&mut self, metric: usize, regions: &Tallies, sign: f64) {
        if !self.wants_threads() {
            return;
        }
        let mut threads = self.threads_in.remove(&metric).unwrap_or_default();
        threads.resize(self.threads.who.len(), Thread::default());
        for (&key, tally) in &regions.by_key {
            let traits = self.traits_of_key(key as u32);
            let is_serial = matches!(traits.class, Class::Computation | Class::Io)
                && self.threads.is_serial(tally, EXCLUSIVE, traits.is_idle);
            for ((thread, &duty), values) in threads.iter_mut().zip(&self.threads.duties).zip(&tally.0) {
                if !traits.is_idle || !matches!(duty, Duty::Worker | Duty::Gpu) {
                    let own = sign * values[EXCLUSIVE];
                    thread.by_class[traits.class as usize] += own;
                    thread.kernels += if traits.is_kernel { own } else { 0.0 };
                    thread.serial += if is_serial { own } else { 0.0 };
                    thread.start_up += if traits.is_start_up { own } else { 0.0 };
                }
            }
        }
        self.threads_in.insert(metric, threads);
    }

    /// Moves a part of a node's own value, which its region has brought to the threads, into another class.
    pub(crate) fn reclass(&mut self, metric: usize, node: usize, part: &Tally, class: Class) {
        let usual = self.profile.class(self.profile.nodes[node].region);
        for (thread, values) in self.threads_in.get_mut(&metric).into_iter().flatten().zip(&part.0) {
            thread.by_class[usual as usize] -= values[EXCLUSIVE];
            thread.by_class[class as usize] += values[EXCLUSIVE];
        }
    }

    pub(crate) fn put_regions(&mut self, number: usize, regions: &Tallies) {
        self.add_to_threads(number, regions, 1.0);
        let (mut total, mut busy, mut figures) =
            (Tally::default(), Tally::default(), std::collections::BTreeMap::new());
        for (&key, tally) in &regions.by_key {
            let is_idle = self.traits_of_key(key as u32).is_idle;
            figures.insert(key as u32, self.threads.figures(tally, is_idle));
            total.add_all(tally, |values| values);
            let duties = self.threads.duties.iter().zip(&tally.0).enumerate();
            for (thread, (_, &values)) in
                duties.filter(|(_, (duty, _))| !is_idle || !matches!(duty, Duty::Worker | Duty::Gpu))
            {
                busy.add(thread, values);
            }
        }
        let (metric, of_workers) =
            (&mut self.profile.metrics[number], self.threads.stats(&busy, EXCLUSIVE, false));
        metric.regions = figures;
        metric.total = Stats {
            workers: of_workers.workers,
            gpu: of_workers.gpu,
            ..self.threads.stats(&total, EXCLUSIVE, false)
        };
        let launchers = self.threads.duties.iter().zip(&busy.0).filter(|(duty, _)| **duty == Duty::Launcher);
        metric.elapsed = of_workers.workers.map(|workers| {
            launchers
                .map(|(_, values)| values[EXCLUSIVE])
                .fold(workers.max, |most, value| if value > most { value } else { most })
        });
        if self.request.detail == Detail::Chosen {
            let heaviest = metric.hot_spots(crate::Side::Exclusive).into_iter().take(PICTURED_REGIONS);
            let grouped =
                |(region, _)| Some((region, self.threads.grouped(&regions.by_key[&(region as usize)])?));
            metric.by_worker = heaviest.filter_map(grouped).collect();
        }
    }

    /// Works out the side that `paths` lack, from the leaves up. Both sides come with the values of `known`.
    pub(crate) fn complete(&self, paths: &mut Tallies, known: usize) -> Result<()> {
        for (node, Node { parent, .. }) in self.profile.nodes.iter().enumerate().rev() {
            if let Some((parent, child)) = parent.zip(paths.by_key.get(&node).cloned()) {
                let change = |child: [f64; 2]| {
                    if known == EXCLUSIVE { [child[INCLUSIVE], 0.0] } else { [0.0, -child[INCLUSIVE]] }
                };
                paths.change(parent, |tally| tally.add_all(&child, change));
                self.request.check(paths.bytes)?;
            }
        }
        Ok(())
    }

    /// Settles the paths of which both sides are known, as far as the view takes them, and returns their regions.
    /// `is_measured` says which nodes count there.
    pub(crate) fn put_paths(
        &mut self,
        metric: usize,
        mut paths: Tallies,
        is_measured: impl Fn(usize) -> bool,
    ) -> Tallies {
        let (mut regions, zones) = (Tallies::default(), self.zones());
        if self.request.view.narrows() {
            self.narrow(&mut paths, &zones);
        }
        for (&node, tally) in &paths.by_key {
            if zones[node] == Zone::Inside && is_measured(node) {
                self.put(metric, node, tally, &mut regions);
            } else {
                self.put_path(metric, node, tally);
            }
        }
        regions
    }

    /// Settles a whole metric of which one side is known.
    pub(crate) fn put_all(&mut self, metric: usize, mut paths: Tallies, known: usize) -> Result<()> {
        self.complete(&mut paths, known)?;
        let regions = self.put_paths(metric, paths, |_| true);
        self.put_regions(metric, &regions);
        Ok(())
    }

    /// For a format that stores statistics instead of the ranks' values.
    pub(crate) fn put_reduced(&mut self, metric: usize, mut paths: Vec<(usize, Figures)>) {
        if !self.request.view.ranks.is_all() {
            self.profile.refusal = Some("it has only statistics over all its ranks".to_owned());
        }
        self.narrow_reduced(&mut paths);
        for (node, figures) in paths {
            let (key, is_recursive) = (self.key_of(node), self.is_recursive(node));
            let metric = &mut self.profile.metrics[metric];
            let is_first = metric.paths.is_empty();
            metric.total = if is_first { *figures.own() } else { metric.total.plus(*figures.own()) };
            metric.paths.entry(node).and_modify(|held| *held = held.plus(figures)).or_insert(figures);
            let add = |held: &mut Figures| {
                let inclusive = held.inclusive;
                *held = held.plus(figures);
                if is_recursive {
                    held.inclusive = inclusive;
                }
            };
            metric.regions.entry(key).and_modify(add).or_insert(figures);
        }
    }
}
