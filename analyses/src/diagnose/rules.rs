//! All rules, with a site's thresholds.

use std::collections::BTreeMap;
use std::path::Path;

use tracemill_core::{Error, Result};

use super::Diagnosis;
use super::finding::{Note, Scale};
use super::io::{IoRules, io_bound};
use super::rule::Tunable;
use super::runs::RunRules;
use crate::job::Job;
use crate::model::Profile;
use crate::summary::Summary;

/// The rules of a diagnosis. The default has the built-in thresholds.
#[derive(Debug)]
pub struct Rules {
    scale: Scale,
    io: IoRules,
    runs: RunRules,
}

impl Default for Rules {
    fn default() -> Self {
        Self { scale: Scale::DEFAULT, io: IoRules::default(), runs: RunRules::default() }
    }
}

fn undiagnosed(summary: Summary, reason: impl Into<String>) -> Diagnosis {
    Diagnosis {
        summary,
        refusal: Some(reason.into()),
        findings: Vec::new(),
        notes: Vec::new(),
        tiny_regions: Vec::new(),
    }
}

fn note_of_remarks(code: &'static str, remarks: &[String]) -> Option<Note> {
    let sentence = |remark: &String| {
        let mut characters = remark.chars();
        characters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(characters)
            .chain(['.'])
            .collect::<String>()
    };
    (!remarks.is_empty())
        .then(|| Note { code, text: remarks.iter().map(sentence).collect::<Vec<_>>().join(" ") })
}

impl Rules {
    fn sections(&mut self) -> Vec<&mut dyn Tunable> {
        [&mut self.scale as &mut dyn Tunable]
            .into_iter()
            .chain(self.io.sections())
            .chain(self.runs.sections())
            .collect()
    }

    /// Like [`from_toml`](Self::from_toml), of this file.
    pub fn from_file(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(Error::at(path))?;
        Self::from_toml(&text).map_err(|error| Error::Invalid(format!("{}: {error}", path.display())))
    }

    /// The rules with the thresholds that this text changes. It has a table for each code, as [`to_toml`](Self::to_toml)
    /// shows.
    pub fn from_toml(text: &str) -> Result<Self> {
        let changes: BTreeMap<String, BTreeMap<String, f64>> = toml::from_str(text).map_err(|error| {
            let line = error
                .span()
                .map_or(1, |span| 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
            Error::Invalid(format!("line {line}: {}", error.message()))
        })?;
        let mut rules = Self::default();
        let mut sections = rules.sections();
        for (code, values) in changes {
            let Some(section) = sections.iter_mut().find(|section| section.code() == code) else {
                return Err(Error::unknown("rule", &code, sections.iter().map(|section| section.code())));
            };
            let mut thresholds = section.thresholds();
            for (name, value) in values {
                let Some(threshold) = thresholds.iter_mut().find(|threshold| threshold.name == name) else {
                    return Err(Error::unknown(
                        format!("threshold of `{code}`"),
                        &name,
                        thresholds.iter().map(|threshold| threshold.name),
                    ));
                };
                let most = if name.ends_with("_share") { 1.0 } else { f64::INFINITY };
                if !(0.0..=most).contains(&value) {
                    return Err(Error::Invalid(format!(
                        "`{name}` of `{code}` is {value}, and must be from 0 to {most}"
                    )));
                }
                *threshold.value = value;
            }
        }
        Ok(rules)
    }

    /// Every rule and threshold, with what it means.
    pub fn to_toml(mut self) -> String {
        let describe = |section: &mut dyn Tunable| {
            let head = format!("# {}\n[{}]\n", section.title(), section.code());
            let lines = section.thresholds().into_iter().map(|threshold| {
                format!("{} = {}  # {}\n", threshold.name, threshold.value, threshold.about)
            });
            lines.fold(head, |text, line| text + &line)
        };
        self.sections().into_iter().map(describe).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn of_job(&self, summary: Summary, job: &Job) -> Diagnosis {
        let is_old =
            summary.source.format_version.as_deref().is_some_and(|version| version.starts_with(['1', '2']));
        let (run_time, io) = match (summary.runtime_s, &summary.io) {
            _ if is_old && summary.refusal.is_none() => {
                return undiagnosed(
                    summary,
                    "a log of format 1 or 2 does not tell the layers apart, as the rules need; `report` shows its files and access sizes",
                );
            }
            (Some(run_time), Some(io)) => (run_time, io),
            _ => {
                let reason = summary
                    .refusal
                    .clone()
                    .unwrap_or_else(|| "the log has no run time, as when its job was killed".to_owned());
                return undiagnosed(summary, reason);
            }
        };
        let findings = self.io.findings(job, io, run_time, &self.scale);
        let notes = io_bound(io, run_time, &findings, &self.scale)
            .into_iter()
            .chain(note_of_remarks("partial-log", &summary.remarks))
            .collect();
        Diagnosis { summary, refusal: None, findings, notes, tiny_regions: Vec::new() }
    }

    pub(crate) fn of_profile(&self, profile: &Profile) -> Diagnosis {
        let summary = Summary::of(profile);
        let Some(breakdown) = summary.breakdown.filter(|breakdown| breakdown.runtime_s > 0.0) else {
            let reason = summary.refusal.clone().unwrap_or_else(|| "it has measured no time".to_owned());
            return undiagnosed(summary, reason);
        };
        let (findings, tiny_regions) = self.runs.findings(profile, &breakdown, &self.scale);
        let doubts = profile.trace.as_ref().and_then(|trace| trace.waited.doubts_in_words());
        let remarks = summary
            .remarks
            .iter()
            .cloned()
            .chain(doubts.map(|doubts| format!("the waits are uncertain, since the trace has {doubts}")));
        let notes = note_of_remarks("partial-profile", &Vec::from_iter(remarks)).into_iter().collect();
        Diagnosis { summary, refusal: None, findings, notes, tiny_regions }
    }
}
