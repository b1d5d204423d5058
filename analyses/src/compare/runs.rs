//! Whether two sets of runs can be compared.

use std::collections::HashSet;

use crate::show::words::counted;
use crate::{Metric, Profile};

pub(super) type Runs<'a> = Vec<(&'a Profile, &'a Metric)>;

/// The figure of a whole run that is compared: for a time the elapsed one, and otherwise that per rank.
pub(super) fn totals(sides: &[Runs<'_>; 2]) -> [Vec<f64>; 2] {
    let is_elapsed = has_elapsed_times(sides);
    let total = |metric: &Metric| metric.elapsed.filter(|_| is_elapsed).unwrap_or(metric.total.typical());
    sides.each_ref().map(|runs| runs.iter().map(|(_, metric)| total(metric)).collect())
}

pub(super) fn has_elapsed_times(sides: &[Runs<'_>; 2]) -> bool {
    sides.iter().flatten().all(|(_, metric)| metric.is_time() && metric.elapsed.is_some())
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The runs of a side, or why they cannot be used.
pub(super) fn usable<'a>(side: &str, profiles: &'a [Profile]) -> Result<Runs<'a>, String> {
    let run = |profile: &'a Profile| {
        let fault = match profile.chosen() {
            _ if profile.source.status.is_damaged() => "is damaged",
            None => {
                profile.refusal.as_deref().map_or("lacks the metric", |_| "lacks the region or the ranks")
            }
            Some(metric) if !metric.total.typical().is_finite() => "has values that are not numbers",
            Some(metric) if metric.total.typical() <= 0.0 => "has measured nothing in this metric",
            Some(metric) => return Ok((profile, metric)),
        };
        Err(format!("{} {fault}.", profile.source.location()))
    };
    if profiles.is_empty() {
        Err(format!("The {side} has no profile."))
    } else {
        profiles.iter().map(run).collect()
    }
}

/// Sides that share only some runs are refused: such a run drags their means together.
pub(super) fn are_same_runs([baseline, candidate]: &[Runs<'_>; 2]) -> Result<bool, String> {
    // Datasets can hold different runs that were once at one path.
    let file = |profile: &Profile| Some((profile.source.id, profile.source.bytes, profile.source.modified?));
    let files: HashSet<_> = baseline.iter().filter_map(|(profile, _)| file(profile)).collect();
    let is_shared = |profile: &&Profile| file(profile).is_some_and(|file| files.contains(&file));
    let shared: Vec<_> = candidate.iter().map(|&(profile, _)| profile).filter(is_shared).collect();
    match shared.first() {
        Some(run) if shared.len() < baseline.len().max(candidate.len()) => {
            Err(format!("{} is on both sides.", run.source.location()))
        }
        first => Ok(first.is_some()),
    }
}

pub(super) fn check_alike(sides: &[Runs<'_>; 2]) -> Result<(), String> {
    let is_threaded = sides.iter().flatten().any(|(profile, _)| profile.workers > profile.ranks);
    let kind = |(profile, metric): &(&Profile, &Metric)| {
        let ranks = profile
            .ranks
            .map_or_else(|| "an unknown number of ranks".to_owned(), |ranks| counted(ranks, "rank"));
        let workers = profile.workers.filter(|_| is_threaded);
        let workers =
            workers.map(|workers| format!(" with {}", counted(workers, "worker"))).unwrap_or_default();
        format!(
            "{} with `{}` on {ranks}{workers}",
            profile.source.format.as_deref().unwrap_or_default(),
            metric.name
        )
    };
    let first = &sides[0][0];
    match sides.iter().flatten().find(|run| kind(run) != kind(first)) {
        Some(other) => Err(format!(
            "{} is {}, but {} is {}. `diff` sets such runs side by side.",
            first.0.source.location(),
            kind(first),
            other.0.source.location(),
            kind(other)
        )),
        None => Ok(()),
    }
}
