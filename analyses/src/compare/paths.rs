//! Whether two sets of runs can be compared, and which of their paths are the same.

use std::collections::{HashMap, HashSet};

use tracemill_core::Result;

use crate::{Metric, Profile, Side};

pub(super) type Runs<'a> = Vec<(&'a Profile, &'a Metric)>;

/// A path of either side.
pub(super) struct Path<'a> {
    pub(super) example: (&'a Profile, usize),
    pub(super) parent: Option<usize>,
    /// By side of the comparison, and then by run: the inclusive and the exclusive value.
    values: [Vec<[f64; 2]>; 2],
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The runs of a side, or why they cannot be used.
pub(super) fn usable<'a>(side: &str, profiles: &'a [Profile]) -> Result<Runs<'a>, String> {
    let run = |profile: &'a Profile| {
        let fault = match profile.chosen() {
            _ if profile.source.status.is_damaged() => "is damaged",
            None => "lacks the metric",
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
    let kind = |(profile, metric): &(&Profile, &Metric)| {
        let ranks =
            profile.ranks.map_or_else(|| "an unknown number of".to_owned(), |ranks| ranks.to_string());
        format!(
            "{} with `{}` on {ranks} ranks",
            profile.source.format.as_deref().unwrap_or_default(),
            metric.name
        )
    };
    let first = &sides[0][0];
    match sides.iter().flatten().find(|run| kind(run) != kind(first)) {
        Some(other) => Err(format!(
            "{} is {}, but {} is {}.",
            first.0.source.location(),
            kind(first),
            other.0.source.location(),
            kind(other)
        )),
        None => Ok(()),
    }
}

pub(super) fn match_paths<'a>(sides: &[Runs<'a>; 2]) -> Vec<Path<'a>> {
    let (mut paths, mut index) = (Vec::new(), HashMap::new());
    for (side, runs) in sides.iter().enumerate() {
        for (run, &(profile, metric)) in runs.iter().enumerate() {
            let mut places = Vec::new();
            for (number, node) in profile.nodes.iter().enumerate() {
                let parent = node.parent.map(|parent| places[parent]);
                places.push(*index.entry((parent, profile.region(number))).or_insert_with(|| {
                    paths.push(Path {
                        example: (profile, number),
                        parent,
                        values: sides.each_ref().map(|runs| vec![[0.0; 2]; runs.len()]),
                    });
                    paths.len() - 1
                }));
                let figures = metric.at(number);
                paths[places[number]].values[side][run] =
                    [figures.inclusive.typical(), figures.own().typical()];
            }
        }
    }
    paths
}

impl Path<'_> {
    pub(super) fn samples(&self, side: Side) -> [Vec<f64>; 2] {
        self.values.each_ref().map(|runs| runs.iter().map(|values| values[side as usize]).collect())
    }

    pub(super) fn presence(&self) -> [bool; 2] {
        self.values.each_ref().map(|runs| runs.iter().any(|values| *values != [0.0; 2]))
    }
}
