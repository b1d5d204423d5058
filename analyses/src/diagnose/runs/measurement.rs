//! What the measurement itself has cost.

use std::collections::BTreeSet;

use super::case::{Case, RunRule};
use crate::diagnose::rule::{NAMED_PLACES, Raised, thresholds};
use crate::model::Class;
use crate::show::words::{number, seconds};

thresholds! {
    /// Tiny functions are called so often that measuring them distorts the run.
    ///
    /// The bound rests on an assumed cost for each call, which a profile does not record.
    TinyRegions = "tiny-regions" {
        /// Of a function, on one worker.
        least_calls = 10_000.0,
        /// A call takes less than this, with what it calls.
        seconds_per_call = 5e-6,
        /// What measuring one is taken to cost.
        cost_per_call = 2e-7,
    }
}

pub(super) struct Tiny {
    pub(super) key: u32,
    /// Of the worker that has the most.
    calls: f64,
    seconds_per_call: f64,
}

impl TinyRegions {
    /// From the most calls down. A filter cannot take out OpenMP's constructs.
    pub(super) fn regions(&self, case: &Case<'_>) -> Vec<Tiny> {
        let tiny = |key: u32| {
            let (calls, time) = (
                case.profile.visits()?.regions.get(&key)?.exclusive.workers?,
                case.time.regions[&key].inclusive.workers?,
            );
            let (traits, seconds_per_call) = (case.profile.traits_of(key), time.mean / calls.mean);
            let is_tiny = calls.max >= self.least_calls && seconds_per_call < self.seconds_per_call;
            (is_tiny && !traits.is_openmp && !traits.is_kernel).then_some(Tiny {
                key,
                calls: calls.max,
                seconds_per_call,
            })
        };
        let mut regions: Vec<_> =
            case.regions(&[Class::Computation]).filter_map(|region| tiny(region.key)).collect();
        regions.sort_by(|a, b| b.calls.total_cmp(&a.calls));
        regions
    }
}

impl RunRule for TinyRegions {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let regions = self.regions(case);
        let calls: f64 = regions.iter().map(|region| region.calls).sum();
        let describe = |tiny: &Tiny| {
            format!(
                "{} ({} calls of {})",
                case.profile.name(tiny.key),
                number(tiny.calls),
                seconds(tiny.seconds_per_call)
            )
        };
        Some(Raised {
            // The other half of the cost falls to the caller.
            bound: regions
                .iter()
                .map(|tiny| tiny.calls * self.cost_per_call.min(2.0 * tiny.seconds_per_call))
                .sum(),
            evidence: format!(
                "A worker makes up to {} calls of under {}. Measuring one is taken to cost up to {}.",
                number(calls),
                seconds(self.seconds_per_call),
                seconds(self.cost_per_call),
            ),
            places: regions.len(),
            costliest: regions.iter().take(NAMED_PLACES).map(describe).collect(),
            remedy: match case.profile.source.format.as_deref() {
                Some("tau") => {
                    "Measure again without them, with a selective instrumentation file or with TAU_THROTTLE=1."
                }
                _ => {
                    "Measure again without them: `--scorep-filter FILE` writes a file for SCOREP_FILTERING_FILE."
                }
            },
        })
    }
}

thresholds! {
    /// The measurement has stopped the program to write its own data.
    BufferFlush = "buffer-flush" {}
}

impl RunRule for BufferFlush {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let in_regions =
            case.profile.working().map(|thread| thread.in_class(Class::Overhead)).fold(0.0, f64::max);
        let bound =
            case.profile.trace.as_ref().map_or(in_regions, |trace| trace.longest_flush.max(in_regions));
        Some(Raised {
            bound,
            evidence: format!("One worker stands still for {}, and those who need it wait.", seconds(bound)),
            remedy: "Give the measurement more memory, as with SCOREP_TOTAL_MEMORY, or have it record less.",
            ..Raised::default()
        })
    }
}

/// A pattern that matches this name alone, and that Score-P cannot take for a keyword.
fn pattern(name: &str) -> String {
    let is_like_a_keyword = name.chars().all(|character| character.is_ascii_uppercase() || character == '_');
    let escaped = |(position, character): (usize, char)| match character {
        _ if position == 0 && is_like_a_keyword => format!("[{character}]"),
        ' ' | '*' | '?' | '[' | ']' | '#' | '!' | '\\' => format!("\\{character}"),
        _ if character.is_control() || character.is_whitespace() => "?".to_owned(),
        _ => character.to_string(),
    };
    name.chars().enumerate().map(escaped).collect()
}

/// The text of a Score-P filter file that leaves out these regions.
pub fn scorep_filter<'a>(regions: impl IntoIterator<Item = &'a str>) -> String {
    let names = BTreeSet::from_iter(regions.into_iter().filter(|name| !name.is_empty()));
    let lines: String = names.into_iter().map(|name| format!("  EXCLUDE {}\n", pattern(name))).collect();
    format!("SCOREP_REGION_NAMES_BEGIN\n{lines}SCOREP_REGION_NAMES_END\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_one_pattern() {
        let filter = super::scorep_filter(["int* f(a[1]) #2", "INCLUDE", "a\nb"]);
        assert_eq!(
            Vec::from_iter(filter.lines())[1..4],
            ["  EXCLUDE [I]NCLUDE", "  EXCLUDE a?b", r"  EXCLUDE int\*\ f(a\[1\])\ \#2"]
        );
    }
}
