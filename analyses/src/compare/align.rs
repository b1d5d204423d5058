//! Tells which call paths of two sides are the same, through moved lines, renaming and inlining.

use std::collections::{BTreeMap, HashSet};

use super::names::{plain, stem};
use super::side::{Branch, Tree};

/// Only so many of a region's unmatched callees, the heaviest, are looked at for a new name.
const MOST_RENAMED: usize = 64;
const LEAST_LIKENESS: f64 = 0.5;

/// A path of either side, or of both.
#[derive(Clone, Copy)]
pub(super) struct Pair<'t, 'a> {
    pub(super) branches: [Option<&'t Branch<'a>>; 2],
    /// Whether its caller is on only one side too.
    pub(super) is_below_unmatched: bool,
    /// Whether it is on one side, while its callees are on both.
    pub(super) is_wrapper: bool,
}

/// The callees of a matched path that are yet to be matched.
struct Siblings<'t, 'a> {
    trees: &'t [Tree<'a>; 2],
    left: [Vec<usize>; 2],
    matched: Vec<[usize; 2]>,
    wrappers: Vec<(usize, usize)>,
}

/// Pairs each of the shorter list with one of the longer, in their order, so that their weights differ least.
fn in_order(shorter: &[f64], longer: &[f64]) -> Vec<usize> {
    let spare = longer.len() - shorter.len();
    // By how many of the longer have been passed over: the least cost, and the choices that give it.
    let mut best = vec![(0.0, Vec::new()); spare + 1];
    for (position, weight) in shorter.iter().enumerate() {
        let mut least = best[0].clone();
        for (passed, entry) in best.iter_mut().enumerate() {
            if entry.0 < least.0 {
                least = entry.clone();
            }
            let other = longer[position + passed];
            *entry = (least.0 + (weight - other).abs(), [&least.1[..], &[position + passed]].concat());
        }
    }
    best.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choices)| choices).unwrap_or_default()
}

impl<'t, 'a> Siblings<'t, 'a> {
    fn branch(&self, side: usize, number: usize) -> &'t Branch<'a> {
        &self.trees[side].branches[number]
    }

    fn take(&mut self, pairs: Vec<[usize; 2]>) {
        for side in 0..2 {
            let taken: HashSet<_> = pairs.iter().map(|pair| pair[side]).collect();
            self.left[side].retain(|number| !taken.contains(number));
        }
        self.matched.extend(pairs);
    }

    fn groups<K: Ord>(&self, key: impl Fn(&'a str) -> Option<K>) -> impl Iterator<Item = [Vec<usize>; 2]> {
        let mut groups = BTreeMap::<_, [Vec<_>; 2]>::new();
        for (side, &number) in
            (0..2).flat_map(|side| self.left[side].iter().map(move |number| (side, number)))
        {
            key(self.branch(side, number).name)
                .into_iter()
                .for_each(|key| groups.entry(key).or_default()[side].push(number));
        }
        groups.into_values()
    }

    /// A moved construct can land on the line that another had, so their order counts and not their lines.
    fn match_constructs(&mut self) {
        let mut pairs = Vec::new();
        for mut group in self.groups(|name| Some(stem(name)?.0)) {
            (0..2).for_each(|side| {
                group[side].sort_by_cached_key(|&number| stem(self.branch(side, number).name))
            });
            let short = usize::from(group[1].len() < group[0].len());
            let weights = |side: usize| {
                group[side].iter().map(|&number| self.branch(side, number).weight()).collect::<Vec<_>>()
            };
            if group[1 - short].len() - group[short].len() > MOST_RENAMED
                || group[short].len() > MOST_RENAMED * MOST_RENAMED
            {
                continue;
            }
            for (&own, other) in group[short].iter().zip(in_order(&weights(short), &weights(1 - short))) {
                pairs.push(if short == 0 { [own, group[1][other]] } else { [group[0][other], own] });
            }
        }
        self.take(pairs);
    }

    fn match_by<K: Ord>(&mut self, key: impl Fn(&'a str) -> K) {
        let alone = |[first, second]: [Vec<usize>; 2]| {
            (first.len() == 1 && second.len() == 1).then(|| [first[0], second[0]])
        };
        self.take(self.groups(|name| Some(key(name))).filter_map(alone).collect());
    }

    fn match_names(&mut self) {
        self.match_constructs();
        self.match_by(|name| name);
        self.match_by(plain);
    }

    fn is_new_name(&self, side: usize, number: usize) -> bool {
        !self.trees[1 - side].names.contains(&plain(self.branch(side, number).name))
    }

    fn callees(&self, side: usize, number: usize) -> HashSet<String> {
        let name = |&child: &usize| self.branch(side, child).name;
        self.branch(side, number)
            .children
            .iter()
            .map(name)
            .map(|name| stem(name).map_or_else(|| plain(name), |(stem, _)| stem))
            .collect()
    }

    /// Looks through a function that only one side has, where the other calls its callees directly.
    fn open_wrappers(&mut self) -> bool {
        let before = self.wrappers.len();
        for side in 0..2 {
            let opposite: HashSet<_> =
                self.left[1 - side].iter().map(|&number| plain(self.branch(1 - side, number).name)).collect();
            let is_wrapper = |&number: &usize| {
                self.is_new_name(side, number) && !self.callees(side, number).is_disjoint(&opposite)
            };
            let (wrappers, others): (Vec<_>, _) = self.left[side].iter().copied().partition(is_wrapper);
            self.left[side] = others;
            for wrapper in wrappers {
                self.left[side].extend(&self.trees[side].branches[wrapper].children);
                self.wrappers.push((side, wrapper));
            }
        }
        self.wrappers.len() > before
    }

    /// A function has been renamed if it has much the same callees or name, or if no other has come or gone.
    fn match_renamed(&mut self) {
        let [gone, come] = [0, 1].map(|side| {
            let mut new: Vec<_> =
                self.left[side].iter().copied().filter(|&number| self.is_new_name(side, number)).collect();
            new.sort_by(|&a, &b| self.branch(side, b).weight().total_cmp(&self.branch(side, a).weight()));
            new.into_iter()
                .take(MOST_RENAMED)
                .map(|number| (number, self.callees(side, number)))
                .collect::<Vec<_>>()
        });
        let mut candidates = Vec::new();
        for ((old, old_callees), (new, new_callees)) in
            gone.iter().flat_map(|old| come.iter().map(move |new| (old, new)))
        {
            let [before, after] = [self.branch(0, *old), self.branch(1, *new)];
            let shared = old_callees.intersection(new_callees).count() as f64
                / old_callees.len().max(new_callees.len()).max(1) as f64;
            let spelling = strsim::sorensen_dice(&plain(before.name), &plain(after.name));
            if before.class == after.class
                && (shared.max(spelling) >= LEAST_LIKENESS || gone.len() + come.len() == 2)
            {
                candidates.push((2.0 * shared + spelling, [*old, *new]));
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut pairs: Vec<[usize; 2]> = Vec::new();
        for (_, [old, new]) in candidates {
            if pairs.iter().all(|pair| pair[0] != old && pair[1] != new) {
                pairs.push([old, new]);
            }
        }
        self.take(pairs);
    }
}

/// Every path of both sides, once.
pub(super) fn align<'t, 'a>(trees: &'t [Tree<'a>; 2]) -> Vec<Pair<'t, 'a>> {
    let (mut pairs, mut pending) =
        (Vec::new(), vec![(trees.each_ref().map(|tree| tree.roots.clone()), false)]);
    while let Some((left, is_below_unmatched)) = pending.pop() {
        let mut siblings = Siblings { trees, left, matched: Vec::new(), wrappers: Vec::new() };
        if siblings.left.iter().all(|side| !side.is_empty()) {
            siblings.match_names();
            while siblings.open_wrappers() {
                siblings.match_names();
            }
            siblings.match_renamed();
        }
        let alone = |side: usize, number: usize| {
            [0, 1].map(|each| (each == side).then(|| &trees[side].branches[number]))
        };
        pairs.extend(siblings.wrappers.iter().map(|&(side, number)| Pair {
            branches: alone(side, number),
            is_below_unmatched,
            is_wrapper: true,
        }));
        siblings.matched.sort_unstable();
        let matched = siblings
            .matched
            .iter()
            .map(|numbers| [0, 1].map(|side| Some(&trees[side].branches[numbers[side]])));
        let unmatched =
            (0..2).flat_map(|side| siblings.left[side].iter().map(move |&number| alone(side, number)));
        for branches in matched.chain(unmatched) {
            pairs.push(Pair { branches, is_below_unmatched, is_wrapper: false });
            let callees =
                branches.map(|branch| branch.map(|branch| branch.children.clone()).unwrap_or_default());
            pending.push((callees, branches.iter().any(Option::is_none)));
        }
    }
    pairs
}
