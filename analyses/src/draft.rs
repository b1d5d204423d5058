//! A profile while a mapper fills it.

use foldhash::HashMap;
use tracemill_core::{Error, Limit, Result};

use super::model::{SECONDS, TIME, VISITS};
use super::tally::{EXCLUSIVE, INCLUSIVE, Tallies, Tally, Threads};
use super::{Detail, Figures, Metric, Node, Profile};
use tracemill_core::OwnLimit;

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
    /// `None` for every metric.
    pub(crate) metric: Option<String>,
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

/// One metric's regions and total, while its paths come in.
#[derive(Debug, Default)]
pub(crate) struct Regions {
    pub(crate) tallies: Tallies,
    total: Tally,
}

impl Regions {
    pub(crate) fn add(&mut self, region: u32, is_recursive: bool, tally: &Tally) {
        let once = |[inclusive, exclusive]: [f64; 2]| [if is_recursive { 0.0 } else { inclusive }, exclusive];
        self.tallies.change(region as usize, |sum| sum.add_all(tally, once));
        self.total.add_all(tally, |values| values);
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
}

impl Draft {
    pub(crate) fn new(request: Request) -> Self {
        Self { request, ..Self::default() }
    }

    pub(crate) fn name(&mut self, name: &str) -> u32 {
        self.profile.names.intern(name)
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
        (name == VISITS || self.request.metric.as_ref().map_or(may_be_shown, is_wanted)).then(|| {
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
        !matches!(self.request.detail, Detail::Regions | Detail::HotSpots(..))
    }

    /// Settles a path's values, which must be complete.
    pub(crate) fn put_path(&mut self, metric: usize, node: usize, tally: &Tally) {
        if self.wants_paths() {
            self.profile.metrics[metric].paths.insert(node, self.threads.figures(tally));
        }
    }

    /// Settles a path, and counts it towards its region.
    pub(crate) fn put(&mut self, metric: usize, node: usize, tally: &Tally, regions: &mut Regions) {
        self.put_path(metric, node, tally);
        regions.add(self.profile.nodes[node].region, self.is_recursive(node), tally);
    }

    pub(crate) fn put_regions(&mut self, metric: usize, Regions { tallies, total }: Regions) {
        let metric = &mut self.profile.metrics[metric];
        let mut regions: Vec<_> =
            tallies.by_key.into_iter().map(|(region, tally)| (region as u32, tally)).collect();
        metric.regions =
            regions.iter().map(|(region, tally)| (*region, self.threads.figures(tally))).collect();
        metric.total = self.threads.stats(&total, EXCLUSIVE);
        let weight = |region: &u32| metric.regions[region].exclusive.amount();
        regions.sort_by(|a, b| weight(&b.0).total_cmp(&weight(&a.0)));
        let grouped = |(region, tally): &(u32, Tally)| Some((*region, self.threads.grouped(tally)?));
        metric.by_rank = regions.iter().take(PICTURED_REGIONS).filter_map(grouped).collect();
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

    /// Settles a whole metric of which one side is known.
    pub(crate) fn put_all(&mut self, metric: usize, mut paths: Tallies, known: usize) -> Result<()> {
        self.complete(&mut paths, known)?;
        let mut regions = Regions::default();
        paths.by_key.iter().for_each(|(&node, tally)| self.put(metric, node, tally, &mut regions));
        self.put_regions(metric, regions);
        Ok(())
    }

    /// For a format that stores statistics instead of the ranks' values.
    pub(crate) fn add_reduced(&mut self, metric: usize, node: usize, figures: Figures) {
        let (region, is_recursive) = (self.profile.nodes[node].region, self.is_recursive(node));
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
        metric.regions.entry(region).and_modify(add).or_insert(figures);
    }

    pub(crate) fn finish(mut self) -> Profile {
        self.mark_recursion();
        let Self { request, mut profile, threads, .. } = self;
        let asked = request.metric.as_deref().unwrap_or(TIME);
        let find = |test: &dyn Fn(&Metric) -> bool| profile.metrics.iter().position(test);
        let by_default = || match &request.metric {
            None => find(&Metric::is_time).or(find(&|metric| metric.name != VISITS)).or(find(&|_| true)),
            Some(asked) => find(&Metric::is_time).filter(|_| asked.eq_ignore_ascii_case(TIME)),
        };
        let chosen =
            find(&|metric| metric.name == asked).or(find(&|metric| metric.name.eq_ignore_ascii_case(asked)));
        if let Some(chosen) = chosen.or_else(by_default) {
            profile.metrics[..=chosen].rotate_right(1);
            profile.has_choice = true;
        }
        profile.path_count = profile.nodes.len();
        profile.ranks = threads.ranks();
        profile.threads =
            profile.threads.or(Some(threads.count()).filter(|&count| count > 0 && threads.are_told_apart));
        profile
    }
}
