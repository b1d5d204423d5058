//! Findings, their severity and their order.

use super::rule::{Raised, Tunable, thresholds};

/// How much is at stake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// By default, at least 0.1 s and 1% of the run.
    Low,
    /// At least 2 s and 5%.
    Medium,
    /// At least 10 s and 20%.
    High,
}

impl Severity {
    /// As a word.
    pub fn name(self) -> &'static str {
        ["low", "medium", "high"][self as usize]
    }
}

/// Something that has cost a run time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Its rule, such as `small-writes`.
    pub code: &'static str,
    /// What that finds, in a sentence.
    pub title: &'static str,
    /// It follows from the bound.
    pub severity: Severity,
    /// The most seconds that a remedy could save. Findings overlap, so do not add the bounds of one run.
    pub bound_s: f64,
    /// That as a part of the run time.
    pub share: f64,
    /// The figures that show it.
    pub evidence: String,
    /// How many files, regions or call paths it concerns.
    pub places: usize,
    /// The costliest few of them, each with its figures.
    pub costliest: Vec<String>,
    /// What to try.
    pub remedy: &'static str,
}

/// Something to know about a run's findings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Note {
    /// `partial-log`, `io-bound` or `partial-profile`.
    pub code: &'static str,
    /// In sentences.
    pub text: String,
}

thresholds! {
    /// A finding has the highest severity whose seconds and share of the run its bound reaches.
    Scale = "severity" {
        /// For `high`.
        high_seconds = 10.0,
        /// For `high`.
        high_share = 0.2,
        /// For `medium`.
        medium_seconds = 2.0,
        /// For `medium`.
        medium_share = 0.05,
        /// For `low`. A finding that reaches no severity is not reported.
        low_seconds = 0.1,
        /// For `low`.
        low_share = 0.01,
    }
}

impl Scale {
    pub(super) fn severity(&self, bound: f64, run_time: f64) -> Option<Severity> {
        let steps = [
            (Severity::High, self.high_seconds, self.high_share),
            (Severity::Medium, self.medium_seconds, self.medium_share),
            (Severity::Low, self.low_seconds, self.low_share),
        ];
        let is_reached =
            |&(_, seconds, share): &_| bound > 0.0 && bound >= seconds && bound / run_time >= share;
        steps.into_iter().find(is_reached).map(|(severity, ..)| severity)
    }

    pub(super) fn judge(&self, rule: &dyn Tunable, raised: Raised, run_time: f64) -> Option<Finding> {
        let Raised { bound, evidence, places, costliest, remedy } = raised;
        let severity = self.severity(bound, run_time)?;
        Some(Finding {
            code: rule.code(),
            title: rule.title(),
            severity,
            bound_s: bound,
            share: bound / run_time,
            evidence,
            places,
            costliest,
            remedy,
        })
    }
}

/// The largest bound comes first, unless one nearly as large is earlier in `findings`, which lists causes before symptoms.
pub(super) fn ranked(mut findings: Vec<Finding>) -> Vec<Finding> {
    const NEARLY: f64 = 0.8;
    std::iter::from_fn(|| {
        let largest = findings.iter().max_by(|a, b| a.bound_s.total_cmp(&b.bound_s))?;
        let is_as_large =
            |other: &Finding| other.severity == largest.severity && other.bound_s >= NEARLY * largest.bound_s;
        Some(findings.remove(findings.iter().position(is_as_large)?))
    })
    .collect()
}
