//! The JSON Lines from which Extra-P fits scaling models.

use std::collections::BTreeMap;
use std::io::Write;

use serde_json::json;
use tracemill_core::{Error, Result};

use crate::programs::programs;
use crate::scaling::{RANKS, THREADS};
use crate::{Metric, Profile, Side};

struct Run<'a> {
    profile: &'a Profile,
    metric: &'a Metric,
    parameters: BTreeMap<&'a str, f64>,
}

fn parameters<'a>(profile: &'a Profile, repeat: Option<&str>) -> Result<BTreeMap<&'a str, f64>> {
    let refuse = |reason: &str| Error::Invalid(format!("{}: {reason}", profile.source.location()));
    if let Some(name) = repeat.filter(|&name| !profile.source.params.contains_key(name)) {
        return Err(refuse(&format!("no `--param` gives it `{name}`")));
    }
    let given = profile.source.params.iter().filter(|(name, _)| Some(name.as_str()) != repeat);
    let number = |(name, text): (&'a String, &String)| match text.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok((name.as_str(), number)),
        _ => Err(refuse(&format!("its `{name}` is `{text}`, and Extra-P takes only numbers"))),
    };
    given.map(number).collect()
}

/// Adds a size that varies, unless a parameter tells it already.
fn add_axis(runs: &mut [Run<'_>], name: &'static str, size: fn(&Profile) -> Option<u64>) {
    let Some(sizes) =
        runs.iter().map(|run| size(run.profile).map(|size| size as f64)).collect::<Option<Vec<_>>>()
    else {
        return;
    };
    let is_told = |other: &&str| {
        *other == name || runs.iter().zip(&sizes).all(|(run, size)| run.parameters.get(other) == Some(size))
    };
    if sizes.iter().any(|size| *size != sizes[0]) && !runs[0].parameters.keys().any(is_told) {
        runs.iter_mut().zip(sizes).for_each(|(run, size)| _ = run.parameters.insert(name, size));
    }
}

fn check_alike(runs: &[Run<'_>]) -> Result<()> {
    let programs = programs(runs.iter().map(|run| run.profile));
    for (run, program) in runs.iter().zip(&programs) {
        let first = &runs[0];
        let is_alike = run.profile.source.format == first.profile.source.format
            && run.metric.name == first.metric.name
            && run.parameters.keys().eq(first.parameters.keys());
        let fault = match (is_alike, *program == programs[0]) {
            (false, _) => "do not have the same parameters, format and metric",
            (true, false) => "are runs of different programs",
            (true, true) => continue,
        };
        return Err(Error::Invalid(format!(
            "{} and {} {fault}",
            first.profile.source.location(),
            run.profile.source.location()
        )));
    }
    Ok(())
}

/// Writes a line per run and call path, with the inclusive value that a [`Scaling`](crate::Scaling) shows.
///
/// A run's parameters are the scan's, except for the one that numbers repetitions, and its ranks and its threads per
/// rank where those vary. Damaged runs are left out, since they would bend the models.
pub fn write_extrap(profiles: &[Profile], repeat: Option<&str>, out: impl Write) -> Result<()> {
    write_extrap_of(Side::Inclusive, profiles, repeat, out)
}

/// Like [`write_extrap`], for either side.
pub fn write_extrap_of(
    side: Side,
    profiles: &[Profile],
    repeat: Option<&str>,
    mut out: impl Write,
) -> Result<()> {
    let mut runs = Vec::new();
    // Each with its slowest and its mean values by run. Runs share most paths, and a name is far larger than a value.
    let mut paths: BTreeMap<String, Vec<(Option<f64>, f64)>> = BTreeMap::new();
    const ABSENT: (Option<f64>, f64) = (Some(0.0), 0.0);
    for profile in profiles.iter().filter(|profile| !profile.source.status.is_damaged()) {
        let Some(metric) = profile.chosen() else { continue };
        if metric.total.mean.is_none() {
            return Err(Error::Invalid(format!(
                "{}: it has no mean over the ranks",
                profile.source.location()
            )));
        }
        for (&node, figures) in &metric.paths {
            let frames: Vec<_> = profile.frames(node).iter().map(|name| name.replace("->", "→")).collect();
            let (values, stats) = (paths.entry(frames.join("->")).or_default(), figures.sorted_by(side));
            values.resize(runs.len(), ABSENT);
            values.push((metric.slowest(stats), stats.typical()));
        }
        runs.push(Run { profile, metric, parameters: parameters(profile, repeat)? });
    }
    check_alike(&runs)?;
    add_axis(&mut runs, RANKS, |profile| profile.ranks);
    add_axis(&mut runs, THREADS, |profile| Some(profile.workers?.div_ceil(profile.ranks?)));
    for run in runs.iter_mut().filter(|run| run.parameters.is_empty()) {
        let unknown = || {
            format!(
                "{}: its ranks are unknown; take a parameter from the path with `--param`",
                run.profile.source.location()
            )
        };
        run.parameters.insert(RANKS, run.profile.ranks.ok_or_else(|| Error::Invalid(unknown()))? as f64);
    }
    for (path, mut values) in paths {
        // A path that a run lacks took it no time, and Extra-P needs every path at every point.
        values.resize(runs.len(), ABSENT);
        let slowest: Option<Vec<_>> = values.iter().map(|(slowest, _)| *slowest).collect();
        for (run, value) in
            runs.iter().zip(slowest.unwrap_or_else(|| values.iter().map(|(_, mean)| *mean).collect()))
        {
            let line = json!({"params": run.parameters, "callpath": path, "metric": run.metric.name, "value": value});
            writeln!(out, "{line}").map_err(Error::Output)?;
        }
    }
    out.flush().map_err(Error::Output)
}
