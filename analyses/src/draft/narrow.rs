//! Leaves out the call paths that a view does not look at.

use super::Draft;
use super::tally::{EXCLUSIVE, INCLUSIVE, Tallies};
use crate::model::{Figures, Stats};

/// Where a call path lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Zone {
    /// Outside the focus. It stays only as a caller of what is inside.
    Outside,
    Inside,
    LeftOut,
}

impl Draft {
    /// By node.
    pub(crate) fn zones(&self) -> Vec<Zone> {
        let view = &self.request.view;
        let top = if view.focus.is_empty() { Zone::Inside } else { Zone::Outside };
        let mut zones = Vec::with_capacity(self.profile.nodes.len());
        for node in &self.profile.nodes {
            let (above, name) =
                (node.parent.map_or(top, |parent| zones[parent]), self.profile.name(node.region));
            zones.push(match above {
                _ if view.without.matches(name) => Zone::LeftOut,
                Zone::Outside if view.focus.matches(name) => Zone::Inside,
                same => same,
            });
        }
        zones
    }

    /// `paths` have both sides.
    pub(crate) fn narrow(&self, paths: &mut Tallies, zones: &[Zone]) {
        let mut changes = Tallies::default();
        for (node, held) in self.profile.nodes.iter().enumerate().rev() {
            let (before, change) =
                (paths.by_key.remove(&node), changes.by_key.remove(&node).unwrap_or_default());
            let mut after = before.clone().filter(|_| zones[node] == Zone::Inside).unwrap_or_default();
            if zones[node] != Zone::LeftOut {
                after.add_all(&change, |values| values);
            }
            if let Some(parent) = held.parent {
                changes.change(parent, |change| {
                    change.add_all(&after, |values| [values[INCLUSIVE], 0.0]);
                    // A caller outside the focus starts from nothing.
                    let lost = before.iter().filter(|_| zones[parent] == Zone::Inside);
                    lost.for_each(|before| change.add_all(before, |values| [-values[INCLUSIVE], 0.0]));
                });
            }
            if after.0.iter().any(|values| values[INCLUSIVE] != 0.0 || values[EXCLUSIVE] != 0.0) {
                paths.by_key.insert(node, after);
            }
        }
    }

    /// For a format that stores statistics. Of a path that loses some of its callees, only the sum and mean are left.
    pub(crate) fn narrow_reduced(&self, paths: &mut Vec<(usize, Figures)>) {
        let zones = self.zones();
        let parent_of = |node: usize| self.profile.nodes[node].parent;
        let mut losses = vec![None::<Stats>; zones.len()];
        for &(node, figures) in paths.iter().filter(|(node, _)| zones[*node] == Zone::LeftOut) {
            let callers = std::iter::successors(parent_of(node), |&node| parent_of(node));
            for caller in callers.take_while(|&caller| zones[caller] == Zone::Inside) {
                losses[caller] =
                    Some(losses[caller].map_or(figures.inclusive, |loss| loss.plus(figures.inclusive)));
            }
        }
        paths.retain(|(node, _)| zones[*node] == Zone::Inside);
        for (node, figures) in paths {
            if let Some(loss) = losses[*node] {
                let negated = Stats {
                    sum: loss.sum.map(|sum| -sum),
                    mean: loss.mean.map(|mean| -mean),
                    ..Stats::default()
                };
                figures.inclusive = figures.inclusive.plus(negated);
            }
        }
    }

    /// Notes which patterns match, and refuses a source that lacks the focus.
    pub(super) fn note_matches(&mut self) {
        let (view, profile) = (&self.request.view, &mut self.profile);
        let (mut matched, mut has_focus) = (std::collections::BTreeSet::new(), view.focus.is_empty());
        for name in profile.nodes.iter().map(|node| profile.name(node.region)) {
            has_focus |= view.focus.matches(name);
            matched.extend(view.focus.matching(name).chain(view.without.matching(name)).cloned());
        }
        if view.focus.given.iter().chain(&view.without.given).any(|pattern| !matched.contains(pattern)) {
            profile.all_regions =
                profile.nodes.iter().map(|node| profile.name(node.region).to_owned()).collect();
        }
        profile.matched = matched;
        if !has_focus {
            profile.refusal = Some(format!("it has no region `{}`", view.focus.given.join("` or `")));
        }
    }
}
