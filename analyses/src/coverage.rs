//! Which sources an analysis could say little or nothing about.

use std::collections::BTreeSet;

use tracemill_core::{Error, Result};

use crate::Profile;

/// So many names of metrics are remembered, to suggest one.
const MOST_OFFERED: usize = 10_000;

/// What is to be said of some profiles as a whole.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Coverage {
    /// The sound sources that lack the metric, or whose format has no profile.
    pub lacking: u64,
    /// The location of the first of them.
    pub first_lacking: Option<String>,
    /// The sources whose values are too low.
    pub too_low: u64,
    /// The location of the first of them, and the reason.
    pub first_too_low: Option<(String, String)>,
    has_metric: bool,
    offered: BTreeSet<String>,
}

impl Coverage {
    /// That of these profiles.
    pub fn of(profiles: &[Profile]) -> Self {
        let mut coverage = Self::default();
        profiles.iter().for_each(|profile| coverage.add(profile));
        coverage
    }

    pub(crate) fn add(&mut self, profile: &Profile) {
        self.has_metric |= profile.chosen().is_some();
        if !self.has_metric && self.offered.len() < MOST_OFFERED {
            self.offered.extend(profile.offered.iter().cloned());
        }
        if profile.chosen().is_none() && !profile.source.status.is_damaged() {
            self.lacking += 1;
            self.first_lacking.get_or_insert_with(|| profile.source.location());
        }
        if let Some(reason) = &profile.too_low {
            self.too_low += 1;
            self.first_too_low.get_or_insert_with(|| (profile.source.location(), reason.clone()));
        }
    }

    /// Refuses a metric that no source has, unless they are all damaged.
    pub(crate) fn check(&self, metric: Option<&str>) -> Result<()> {
        match metric {
            Some(name) if self.lacking > 0 && !self.has_metric => {
                Err(Error::unknown("metric that adds up", name, self.offered.iter().map(String::as_str)))
            }
            _ => Ok(()),
        }
    }
}
