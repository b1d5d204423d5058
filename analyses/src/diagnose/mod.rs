//! Says why a run was slow: ranked findings, each with the seconds at stake, the evidence and a remedy.

mod finding;
mod io;
mod ranking;
mod rule;
mod rules;
mod runs;
mod table;

pub use self::finding::{Finding, Note, Severity};
pub use self::ranking::{Grouping, Ranking};
pub use self::rules::Rules;
pub use self::runs::measurement::scorep_filter;
pub use self::table::findings;
use crate::summary::Summary;

/// What the rules make of one run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The run at a glance.
    pub summary: Summary,
    /// Why it could not be diagnosed. It is then not known to be healthy.
    pub refusal: Option<String>,
    /// From the most pressing down.
    pub findings: Vec<Finding>,
    /// What to know about them.
    pub notes: Vec<Note>,
    /// With the finding `tiny-regions`, all that it concerns, for [`scorep_filter`].
    pub tiny_regions: Vec<String>,
}

impl Diagnosis {
    /// So many seconds on each of the run's ranks or workers.
    pub(crate) fn core_hours(&self, seconds: f64) -> f64 {
        const HOUR: f64 = 3600.0;
        seconds * self.summary.workers.or(self.summary.ranks).unwrap_or(1) as f64 / HOUR
    }

    /// The finding with the largest bound. Findings overlap, so it stands for them all.
    pub(crate) fn largest(&self) -> Option<&Finding> {
        self.findings
            .iter()
            .reduce(|largest, next| if next.bound_s > largest.bound_s { next } else { largest })
    }

    pub(crate) fn core_hours_at_stake(&self) -> f64 {
        self.largest().map_or(0.0, |finding| self.core_hours(finding.bound_s))
    }
}
