//! What the rules for a profile or a trace work with.

use crate::diagnose::rule::{LEAST_NAMED_SHARE, NAMED_PLACES, Raised, Tunable};
use crate::model::{Breakdown, Class, Duty, Metric, Profile, Thread, Workers};
use crate::show::words::seconds;

pub(super) struct Case<'a> {
    pub(super) profile: &'a Profile,
    pub(super) time: &'a Metric,
    pub(super) breakdown: &'a Breakdown,
}

pub(super) trait RunRule: Tunable {
    fn apply(&self, case: &Case<'_>) -> Option<Raised>;
}

/// A region's own time over the workers.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub(super) key: u32,
    pub(super) own: Workers,
}

impl Case<'_> {
    pub(super) fn main_threads(&self) -> impl Iterator<Item = &Thread> {
        self.profile.each_thread.iter().filter(|thread| thread.duty == Duty::Main)
    }

    pub(super) fn regions(&self, classes: &'static [Class]) -> impl Iterator<Item = Region> {
        let all = self
            .time
            .regions
            .iter()
            .filter_map(|(&key, figures)| Some(Region { key, own: figures.exclusive.workers? }));
        all.filter(move |region| region.own.max > 0.0 && classes.contains(&self.profile.class(region.key)))
    }

    /// Over the workers or, if only the main threads ran it, over those.
    pub(super) fn mean(&self, region: &Region) -> f64 {
        let Breakdown { workers, ranks, .. } = *self.breakdown;
        if region.own.is_serial { region.own.mean * workers as f64 / ranks as f64 } else { region.own.mean }
    }

    /// A finding that names the regions with the most `weight`.
    pub(super) fn naming(
        &self,
        regions: impl Iterator<Item = Region>,
        weight: impl Fn(&Region) -> f64,
    ) -> Raised {
        let mut regions = Vec::from_iter(regions);
        regions.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let least = regions.first().map_or(0.0, |heaviest| LEAST_NAMED_SHARE * weight(heaviest));
        regions.retain(|region| weight(region) >= least && weight(region) > 0.0);
        let describe = |region: &Region| {
            let (name, most, mean) =
                (self.profile.name(region.key), seconds(region.own.max), seconds(self.mean(region)));
            match most == mean {
                true => format!("{name} ({most})"),
                false => format!(
                    "{name} ({most} on {}; the mean is {mean})",
                    self.profile.describe(region.own.slowest)
                ),
            }
        };
        Raised {
            places: regions.len(),
            costliest: regions.iter().take(NAMED_PLACES).map(describe).collect(),
            ..Raised::default()
        }
    }
}
