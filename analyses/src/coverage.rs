//! Which sources an analysis could say little or nothing about.

use std::collections::BTreeSet;

use tracemill_core::{Error, Result};

use crate::{Profile, View};

/// So many names of metrics are remembered, to suggest one.
const MOST_OFFERED: usize = 10_000;

/// What is to be said of some profiles as a whole.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Coverage {
    /// The sound sources that lack the metric or the view, or whose format has no profile.
    pub lacking: u64,
    /// The location of the first of them, and the reason.
    pub first_lacking: Option<String>,
    /// The sources whose values are too low.
    pub too_low: u64,
    /// The location of the first of them, and the reason.
    pub first_too_low: Option<(String, String)>,
    /// The runs that are there both as a profile and as a trace, and count once.
    pub twins: u64,
    /// The location of the first source that stands for such a run.
    pub first_twin: Option<String>,
    has_metric: bool,
    offered: BTreeSet<String>,
    has_cube: bool,
    first_refusal: Option<String>,
    matched: BTreeSet<String>,
    /// The regions of the first source, to suggest one.
    regions: Vec<String>,
}

impl View {
    /// Refuses a view that names a region which none of these profiles has.
    pub fn check_regions<'a>(&self, profiles: impl IntoIterator<Item = &'a Profile>) -> Result<()> {
        let mut coverage = Coverage::default();
        profiles.into_iter().for_each(|profile| coverage.add(profile));
        coverage.check_regions(self)
    }
}

impl Coverage {
    /// That of these profiles.
    pub fn of(profiles: &[Profile]) -> Self {
        let mut coverage = Self::default();
        profiles.iter().for_each(|profile| coverage.add(profile));
        coverage
    }

    /// What the reader of a result must be told, in a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let Self { lacking, too_low, .. } = self;
        let left_out = (self.first_lacking.iter())
            .map(|first| format!("sources that are left out: {lacking}, such as {first}"));
        let low = self.first_too_low.iter().map(|(first, reason)| {
            format!("sources whose values are too low: {too_low}, such as {first} ({reason})")
        });
        left_out.chain(low).collect()
    }

    pub(crate) fn add(&mut self, profile: &Profile) {
        self.has_metric |= profile.chosen().is_some();
        if !self.has_metric && self.offered.len() < MOST_OFFERED {
            self.offered.extend(profile.offered.iter().cloned());
        }
        if profile.chosen().is_none() && !profile.source.status.is_damaged() {
            self.lacking += 1;
            let explained = |reason: &str| format!("{}: {reason}", profile.source.location());
            let reason =
                profile.refusal.as_deref().unwrap_or("it lacks the metric, or its format has no profile");
            self.first_lacking.get_or_insert_with(|| explained(reason));
            self.first_refusal = self.first_refusal.take().or(profile.refusal.as_deref().map(explained));
        }
        if profile.twin.is_some() {
            self.twins += 1;
            self.first_twin.get_or_insert_with(|| profile.source.location());
        }
        self.has_cube |= profile.source.format.as_deref() == Some("cube");
        self.matched.extend(profile.matched.iter().cloned());
        if self.regions.is_empty() {
            self.regions.clone_from(&profile.all_regions);
        }
        if let Some(reason) = &profile.too_low {
            self.too_low += 1;
            self.first_too_low.get_or_insert_with(|| (profile.source.location(), reason.clone()));
        }
    }

    /// Refuses a metric, a region or ranks that no source has, unless they are all damaged.
    pub(crate) fn check(&self, view: &View) -> Result<()> {
        self.check_regions(view).and_then(|()| self.check_metric(view))
    }

    pub(crate) fn check_regions(&self, view: &View) -> Result<()> {
        let mut patterns = view.focus.given.iter().chain(&view.without.given);
        if let Some(unmatched) =
            patterns.find(|pattern| !self.matched.contains(*pattern) && !self.regions.is_empty())
        {
            return Err(Error::unknown("region", unmatched, self.regions.iter().map(String::as_str)));
        }
        Ok(())
    }

    pub(crate) fn check_metric(&self, view: &View) -> Result<()> {
        // A source refuses a focus that it lacks, and a misspelt one should get a suggestion.
        if !self.has_metric {
            self.check_regions(view)?;
        }
        match (&self.first_refusal, &view.metric) {
            _ if self.has_metric || self.lacking == 0 => Ok(()),
            (Some(refusal), _) => Err(Error::Invalid(refusal.clone())),
            (None, Some(name)) => Err(self.unknown_metric(name)),
            (None, None) => Ok(()),
        }
    }

    fn unknown_metric(&self, name: &str) -> Error {
        const MOST_LISTED: usize = 80;
        let unknown = Error::unknown("metric that adds up", name, self.offered.iter().map(String::as_str));
        let mut message = unknown.to_string();
        if !self.offered.is_empty() {
            let known: Vec<_> = self.offered.iter().take(MOST_LISTED).map(String::as_str).collect();
            message += &format!(
                "{} The inputs have: {}.",
                if message.ends_with('?') { "" } else { "." },
                known.join(", ")
            );
        }
        if self.has_cube && !self.offered.contains("execution") {
            message += " `--remap` derives more, such as mpi and omp_time.";
        }
        Error::Invalid(message)
    }
}
