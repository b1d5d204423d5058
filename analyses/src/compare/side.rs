//! The runs of one side of a comparison, as one tree.

use std::collections::{HashMap, HashSet};

use super::names::plain;
use super::runs::Runs;
use crate::model::{Class, Figures, Profile};

/// A call path, or a region where paths cannot be compared.
pub(super) struct Branch<'a> {
    pub(super) name: &'a str,
    pub(super) class: Class,
    pub(super) children: Vec<usize>,
    /// By run.
    pub(super) figures: Vec<Option<&'a Figures>>,
    /// A run that has it, and its node there.
    example: Option<(&'a Profile, usize)>,
}

impl Branch<'_> {
    pub(super) fn path(&self) -> String {
        self.example.map_or_else(|| self.name.to_owned(), |(profile, node)| profile.path(node))
    }

    pub(super) fn weight(&self) -> f64 {
        self.figures.iter().flatten().map(|figures| figures.inclusive.typical()).sum::<f64>()
            / self.figures.len() as f64
    }
}

#[derive(Default)]
pub(super) struct Tree<'a> {
    pub(super) branches: Vec<Branch<'a>>,
    pub(super) roots: Vec<usize>,
    /// The [`plain`] form of every name in it.
    pub(super) names: HashSet<String>,
    index: HashMap<(Option<usize>, &'a str), usize>,
}

impl<'a> Tree<'a> {
    fn branch(&mut self, parent: Option<usize>, profile: &'a Profile, region: u32, runs: usize) -> usize {
        let name = profile.name(region);
        *self.index.entry((parent, name)).or_insert_with(|| {
            let number = self.branches.len();
            parent.map_or(&mut self.roots, |parent| &mut self.branches[parent].children).push(number);
            self.branches.push(Branch {
                name,
                class: profile.class(region),
                children: Vec::new(),
                figures: vec![None; runs],
                example: None,
            });
            self.names.insert(plain(name));
            number
        })
    }

    pub(super) fn of_paths(runs: &Runs<'a>) -> Self {
        let mut tree = Self::default();
        for (run, &(profile, metric)) in runs.iter().enumerate() {
            // A path without a value is only a definition, and its callees have none either.
            let mut places = HashMap::new();
            for (&node, figures) in &metric.paths {
                let parent = profile.nodes[node].parent.and_then(|parent| places.get(&parent).copied());
                let place = tree.branch(parent, profile, profile.nodes[node].region, runs.len());
                tree.branches[place].figures[run] = Some(figures);
                tree.branches[place].example.get_or_insert((profile, node));
                places.insert(node, place);
            }
        }
        tree
    }

    pub(super) fn of_regions(runs: &Runs<'a>) -> Self {
        let mut tree = Self::default();
        for (run, &(profile, metric)) in runs.iter().enumerate() {
            for (&region, figures) in &metric.regions {
                let place = tree.branch(None, profile, region, runs.len());
                tree.branches[place].figures[run] = Some(figures);
            }
        }
        tree
    }
}
