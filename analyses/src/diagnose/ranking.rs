//! A whole archive's findings, by the core-hours at stake.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;
use tracemill_core::Kind::{Float64, Int64, Label, Text};
use tracemill_core::{Column, Error, Provenance, Quantity, Result, Table, TableBuilder};

use super::{Diagnosis, Finding, Severity};

/// What a [`Ranking`] ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// The rules. A run counts for each of its findings.
    Code,
    /// The users. A run counts with its largest bound.
    User,
    /// The programs, likewise.
    Program,
}

impl Grouping {
    /// As a word.
    pub fn name(self) -> &'static str {
        ["code", "user", "program"][self as usize]
    }
}

impl std::str::FromStr for Grouping {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [Self::Code, Self::User, Self::Program];
        let found = all.into_iter().find(|grouping| grouping.name() == name);
        found.ok_or_else(|| Error::Invalid(format!("expected code, user or program, and not `{name}`")))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stake {
    pub(crate) core_hours: f64,
    /// Those that its diagnosed runs took.
    pub(crate) used: f64,
    pub(crate) with_findings: u64,
    pub(crate) high: u64,
    diagnosed: u64,
    undiagnosed: u64,
    /// The core-hours by each run's first finding.
    by_code: BTreeMap<&'static str, f64>,
    /// The run with the most, and those.
    pub(crate) worst: Option<(String, f64)>,
    pub(crate) title: &'static str,
}

impl Stake {
    fn add(&mut self, diagnosis: &Diagnosis, finding: Option<&Finding>, core_hours: f64) {
        if diagnosis.refusal.is_some() {
            return self.undiagnosed += 1;
        }
        self.diagnosed += 1;
        self.used += diagnosis.core_hours(diagnosis.summary.runtime_s.unwrap_or(0.0));
        let Some(finding) = finding else { return };
        self.core_hours += core_hours;
        self.with_findings += 1;
        self.high += u64::from(finding.severity == Severity::High);
        self.title = finding.title;
        *self.by_code.entry(finding.code).or_default() += core_hours;
        if self.worst.as_ref().is_none_or(|(_, most)| core_hours > *most) {
            self.worst = Some((diagnosis.summary.source.location(), core_hours));
        }
    }

    fn merge(&mut self, other: Self) {
        self.core_hours += other.core_hours;
        self.used += other.used;
        self.with_findings += other.with_findings;
        self.high += other.high;
        self.diagnosed += other.diagnosed;
        self.undiagnosed += other.undiagnosed;
        other
            .by_code
            .into_iter()
            .for_each(|(code, core_hours)| *self.by_code.entry(code).or_default() += core_hours);
        self.worst = self.worst.take().into_iter().chain(other.worst).max_by(|a, b| a.1.total_cmp(&b.1));
    }

    pub(crate) fn main_code(&self) -> Option<&'static str> {
        self.by_code.iter().max_by(|a, b| a.1.total_cmp(b.1)).map(|(&code, _)| code)
    }
}

/// The diagnoses of many runs, [added up](crate::Examiner::rank). Its memory grows with the groups, and not with the runs.
#[derive(Clone, Debug)]
pub struct Ranking {
    pub(crate) grouping: Grouping,
    groups: BTreeMap<Option<String>, Stake>,
    /// A log has its user's name only if its file's name does. These are those that have been met, by number.
    user_names: BTreeMap<String, String>,
    pub(crate) whole: Stake,
    tiny_regions: BTreeSet<String>,
}

impl Ranking {
    pub(crate) fn by(grouping: Grouping) -> Self {
        Self {
            grouping,
            groups: BTreeMap::new(),
            user_names: BTreeMap::new(),
            whole: Stake::default(),
            tiny_regions: BTreeSet::new(),
        }
    }

    /// Those of all runs, for [`scorep_filter`](super::scorep_filter).
    pub fn tiny_regions(&self) -> impl Iterator<Item = &str> {
        self.tiny_regions.iter().map(String::as_str)
    }

    /// The user's name, or else the number. What has been counted under the number moves once the name is known.
    fn user(&mut self, provenance: &Provenance) -> Option<String> {
        let Some(number) = provenance.uid.map(|uid| uid.to_string()) else { return provenance.user.clone() };
        if let Some(name) =
            provenance.user.as_ref().filter(|&name| *name != number && !self.user_names.contains_key(&number))
        {
            self.user_names.insert(number.clone(), name.clone());
            if let Some(earlier) = self.groups.remove(&Some(number.clone())) {
                self.groups.entry(Some(name.clone())).or_default().merge(earlier);
            }
        }
        Some(self.user_names.get(&number).cloned().unwrap_or(number))
    }

    pub(crate) fn add(&mut self, diagnosis: &Diagnosis) {
        self.tiny_regions.extend(diagnosis.tiny_regions.iter().cloned());
        let (provenance, at_stake) = (&diagnosis.summary.source.provenance, diagnosis.core_hours_at_stake());
        self.whole.add(diagnosis, diagnosis.findings.first(), at_stake);
        let name = match self.grouping {
            Grouping::User => self.user(provenance),
            Grouping::Program => provenance.program.clone(),
            Grouping::Code => {
                for finding in &diagnosis.findings {
                    let stake = self.groups.entry(Some(finding.code.to_owned())).or_default();
                    stake.add(diagnosis, Some(finding), diagnosis.core_hours(finding.bound_s));
                }
                return;
            }
        };
        self.groups.entry(name).or_default().add(diagnosis, diagnosis.findings.first(), at_stake);
    }

    /// The number that selects all of a named user's runs.
    pub(crate) fn uids(&self) -> BTreeMap<&str, &str> {
        self.user_names.iter().map(|(number, name)| (name.as_str(), number.as_str())).collect()
    }

    /// How many runs were diagnosed, and how many could not be.
    pub fn runs(&self) -> [u64; 2] {
        [self.whole.diagnosed, self.whole.undiagnosed]
    }

    /// From the most at stake down.
    pub(crate) fn ranked(&self) -> Vec<(Option<&str>, &Stake)> {
        let mut groups: Vec<_> = self.groups.iter().map(|(name, stake)| (name.as_deref(), stake)).collect();
        groups.sort_by(|a, b| b.1.core_hours.total_cmp(&a.1.core_hours));
        groups
    }

    /// One row per group, from the most at stake down.
    pub fn table(&self) -> Result<RecordBatch> {
        let count = |name, description| Column::new(name, Int64, description).shown_as(Quantity::Count);
        let columns = [
            Column::new(self.grouping.name(), Label, "The group; null for runs that do not tell.").nullable(),
            Column::new("core_hours", Float64, "At stake: each run's bound on all its ranks or workers."),
            Column::new("core_hours_used", Float64, "What the group's diagnosed runs took."),
            count("runs_with_findings", "Of any severity."),
            count("high", "Those whose finding is high."),
            count("diagnosed", "The group's runs that were."),
            count("not_diagnosed", "Those that could not be."),
            Column::new("main_code", Label, "The first finding of the runs with the most at stake.")
                .nullable(),
            Column::new("worst_source", Text, "The run with the most at stake.").nullable(),
            Column::new(
                "uid",
                Label,
                "Of a user whose name is known. It also selects the runs that lack the name.",
            )
            .nullable(),
        ];
        let mut rows = TableBuilder::new(&Table::summary(
            "ranking",
            "Codes overlap, so sum only over users or programs.",
            columns,
        ));
        let uids = self.uids();
        for (name, stake) in self.ranked() {
            let mut row = rows.row();
            row.put(name).put(stake.core_hours).put(stake.used);
            for count in [stake.with_findings, stake.high, stake.diagnosed, stake.undiagnosed] {
                row.put(count.cast_signed());
            }
            row.put(stake.main_code()).put(stake.worst.as_ref().map(|(location, _)| location.as_str()));
            row.put(name.and_then(|name| uids.get(name).copied()));
        }
        rows.finish()
    }
}
