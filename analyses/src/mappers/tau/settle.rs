//! Turns the chains of a whole TAU run into regions and call paths.

use std::collections::{BTreeMap, BTreeSet};

use tracemill_core::Result;

use super::samples::Share;
use super::{Chain, Tau, tree};
use crate::draft::tally::{EXCLUSIVE, INCLUSIVE, Tallies, Tally};
use crate::draft::{Draft, Zone};
use crate::model::Duty;

/// Text profiles keep 16 digits, so chains add up to their timer only this closely.
const ROUNDING: f64 = 1e-9;
/// Call paths that miss this part of a region cannot say what lies inside it.
const MOST_UNPLACED: f64 = 0.01;

impl Chain {
    pub(super) fn flat_timer(&self) -> Option<u32> {
        (self.timers.len() == 1 && self.sampled.is_empty()).then(|| self.last_timer())
    }

    pub(super) fn last_timer(&self) -> u32 {
        self.timers.last().copied().unwrap_or_default()
    }
}

/// One metric's values.
struct Measured {
    metric: usize,
    /// By chain, with each part of the run in one.
    timers: Tallies,
    samples: Tallies,
    /// By region.
    flat: Tallies,
}

fn take_own(values: [f64; 2]) -> [f64; 2] {
    [0.0, -values[EXCLUSIVE]]
}

/// What a frame of a sample's stack gains.
fn gain(is_innermost: bool) -> impl Fn([f64; 2]) -> [f64; 2] {
    move |values| [values[INCLUSIVE], if is_innermost { values[EXCLUSIVE] } else { 0.0 }]
}

/// Why the view's regions cannot be told from the rest.
fn refusal(draft: &Draft, paths: &Tallies) -> Option<String> {
    let (zones, nodes) = (draft.zones(), &draft.profile.nodes);
    let mut placed: Vec<_> = (0..nodes.len())
        .map(|node| paths.by_key.get(&node).map_or(0.0, |tally| tally.sum(EXCLUSIVE)))
        .collect();
    for (node, held) in nodes.iter().enumerate().rev() {
        let view = &draft.request.view;
        let above = held
            .parent
            .map_or(if view.focus.is_empty() { Zone::Inside } else { Zone::Outside }, |parent| zones[parent]);
        let stored = paths.by_key.get(&node).map_or(0.0, |tally| tally.sum(INCLUSIVE));
        if zones[node] != above && stored - placed[node] > MOST_UNPLACED * stored {
            let name = draft.profile.region(node);
            return Some(format!(
                "its call paths do not tell all that `{name}` calls; name other regions, or measure with TAU_CALLPATH=1 and a larger TAU_CALLPATH_DEPTH"
            ));
        }
        held.parent.into_iter().for_each(|parent| placed[parent] += placed[node]);
    }
    let inside = || paths.by_key.iter().filter(|(node, _)| zones[**node] == Zone::Inside);
    let has_workers = |tally: &Tally| {
        draft
            .threads
            .duties
            .iter()
            .zip(&tally.0)
            .any(|(duty, values)| *duty == Duty::Worker && *values != [0.0; 2])
    };
    let is_parallel = inside().any(|(&node, _)| draft.profile.traits_of(nodes[node].region).is_openmp);
    (is_parallel
        && draft.threads.duties.contains(&Duty::Worker)
        && !inside().any(|(_, tally)| has_workers(tally)))
    .then(|| "its OpenMP workers do not record that they ran inside the focus".to_owned())
}

impl Tau {
    /// Moves what a timer's chains account for out of its flat row. What is left ran without a caller.
    fn leave_remainders(&self, values: &mut Tallies) {
        let mut divided: BTreeMap<usize, Tally> = BTreeMap::new();
        for (&chain, tally) in &values.by_key {
            if let [callers @ .., last] = &self.chains[chain].timers[..]
                && let Some(flat) = self.of_timers(&[*last]).filter(|_| !callers.is_empty())
            {
                let once = |[inclusive, exclusive]: [f64; 2]| {
                    [if callers.contains(last) { 0.0 } else { inclusive }, exclusive]
                };
                divided.entry(flat).or_default().add_all(tally, once);
            }
        }
        for (flat, parts) in divided {
            let Some(whole) = values.by_key.get_mut(&flat) else { continue };
            for (whole, parts) in whole.0.iter_mut().zip(parts.0) {
                let left = [whole[INCLUSIVE] - parts[INCLUSIVE], whole[EXCLUSIVE] - parts[EXCLUSIVE]];
                let is_left = left[EXCLUSIVE].abs() > ROUNDING * whole[EXCLUSIVE].abs();
                *whole =
                    if is_left { [left[INCLUSIVE].max(left[EXCLUSIVE]), left[EXCLUSIVE]] } else { [0.0; 2] };
            }
            if whole.0.iter().all(|values| *values == [0.0; 2]) {
                values.by_key.remove(&flat);
            }
        }
    }

    fn divide(&self, metric: usize, values: Tallies, needs_chains: bool) -> Measured {
        let mut measured = Measured {
            metric,
            timers: Tallies::default(),
            samples: Tallies::default(),
            flat: Tallies::default(),
        };
        let needs_chains =
            needs_chains || values.by_key.keys().any(|&chain| !self.chains[chain].sampled.is_empty());
        for (chain, tally) in values.by_key {
            match self.chains[chain].flat_timer() {
                Some(timer) if !needs_chains => _ = measured.flat.by_key.insert(timer as usize, tally),
                _ if !self.chains[chain].sampled.is_empty() => {
                    _ = measured.samples.by_key.insert(chain, tally)
                }
                timer if needs_chains => {
                    measured.flat.by_key.extend(timer.map(|timer| (timer as usize, tally.clone())));
                    measured.timers.by_key.insert(chain, tally);
                }
                _ => {}
            }
        }
        self.leave_remainders(&mut measured.timers);
        measured
    }

    fn share_among_regions(&self, shares: &[Share<'_>], regions: &mut Tallies) {
        for Share { chain, stack, tally } in shares {
            let chain = &self.chains[*chain];
            regions.change(chain.last_timer() as usize, |own| own.add_all(tally, take_own));
            for &function in BTreeSet::from_iter(stack.iter()) {
                let (gain, is_counted) =
                    (gain(stack.last() == Some(&function)), chain.timers.contains(&function));
                let once = |values| if is_counted { [0.0, gain(values)[EXCLUSIVE]] } else { gain(values) };
                regions.change(function as usize, |sum| sum.add_all(tally, once));
            }
        }
    }

    /// Both sides of every path, and the nodes that stand for more than unknown callers.
    fn paths(
        &self,
        draft: &mut Draft,
        measured: &Measured,
        nodes: &BTreeMap<usize, usize>,
        shares: &[Share<'_>],
    ) -> Result<(Tallies, BTreeSet<usize>)> {
        let (mut paths, mut stored) = (Tallies::default(), Tallies::default());
        for (chain, tally) in &measured.timers.by_key {
            paths.change(nodes[chain], |sum| sum.add_all(tally, |values| [values[EXCLUSIVE]; 2]));
            stored.change(nodes[chain], |sum| sum.add_all(tally, |values| values));
        }
        let mut real: BTreeSet<_> = stored.by_key.keys().copied().collect();
        // TAU stores no inclusive calls, nor any value for a frame that stands for unknown callers.
        draft.complete(&mut paths, EXCLUSIVE)?;
        if Some(measured.metric) != self.visits {
            paths.by_key.extend(stored.by_key);
        }
        for Share { chain, stack, tally } in shares {
            let mut node = nodes[chain];
            paths.change(node, |own| own.add_all(tally, take_own));
            for (depth, &function) in (1..).zip(stack.iter()) {
                node = draft.node(Some(node), function);
                paths.change(node, |sum| sum.add_all(tally, gain(depth == stack.len())));
                real.insert(node);
            }
            draft.request.check(paths.bytes)?;
        }
        Ok((paths, real))
    }

    pub(super) fn put_timers(mut self, draft: &mut Draft) -> Result<()> {
        self.assign_duties(draft);
        let are_from_paths = draft.needs_paths();
        let has_paths = draft.wants_paths() || are_from_paths;
        let metrics: Vec<_> = std::mem::take(&mut self.values)
            .into_iter()
            .map(|(metric, values)| self.divide(metric, values, has_paths))
            .collect();
        let used: BTreeSet<_> = metrics
            .iter()
            .filter(|_| has_paths)
            .flat_map(|measured| measured.timers.by_key.keys().copied())
            .collect();
        let frames: Vec<_> = used.iter().map(|&chain| &*self.chains[chain].timers).collect();
        let nodes = used.iter().copied().zip(tree::place(draft, &frames)).collect();
        for mut measured in metrics {
            let (metric, shares) = (measured.metric, self.shares(draft, &measured.samples, &measured.timers));
            let mut regions = std::mem::take(&mut measured.flat);
            self.share_among_regions(&shares, &mut regions);
            if has_paths {
                let (mut paths, real) = self.paths(draft, &measured, &nodes, &shares)?;
                if draft.request.view.narrows() && draft.profile.refusal.is_none() {
                    draft.profile.refusal = refusal(draft, &paths);
                }
                if !draft.request.view.without.is_empty() {
                    cap_roots(draft, &mut paths);
                }
                let of_paths = draft.put_paths(metric, paths, |node| are_from_paths && real.contains(&node));
                if are_from_paths {
                    regions = capped(of_paths);
                }
            }
            draft.put_regions(metric, &regions);
        }
        Ok(())
    }
}

/// Does for a flat profile's call paths what [`capped`] does for its regions, and marks the profile.
fn cap_roots(draft: &mut Draft, paths: &mut Tallies) {
    let (zones, nodes) = (draft.zones(), &draft.profile.nodes);
    let mut totals = Tally::default();
    let inside = paths.by_key.iter().filter(|(node, _)| zones[**node] == Zone::Inside);
    inside.for_each(|(_, tally)| totals.add_all(tally, |values| values));
    let callers: BTreeSet<_> = nodes.iter().filter_map(|node| node.parent).collect();
    for (&node, tally) in paths.by_key.iter_mut() {
        if nodes[node].parent.is_some() || callers.contains(&node) || zones[node] != Zone::Inside {
            continue;
        }
        draft.profile.has_loose_inclusives |=
            tally.sum(EXCLUSIVE) < (1.0 - MOST_UNPLACED) * tally.sum(INCLUSIVE);
        for (values, total) in tally.0.iter_mut().zip(&totals.0) {
            values[INCLUSIVE] = values[INCLUSIVE].min(total[EXCLUSIVE]);
        }
    }
}

/// A flat profile does not tell which timers called a region that is left out, but none can outlast its thread.
fn capped(mut regions: Tallies) -> Tallies {
    let mut totals = Tally::default();
    regions.by_key.values().for_each(|tally| totals.add_all(tally, |values| values));
    for (values, total) in regions.by_key.values_mut().flat_map(|tally| tally.0.iter_mut().zip(&totals.0)) {
        values[INCLUSIVE] = values[INCLUSIVE].min(total[EXCLUSIVE]);
    }
    regions
}
