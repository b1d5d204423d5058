//! The JSON Lines from which Extra-P fits scaling models.

use std::collections::BTreeMap;
use std::io::Write;

use crate::Profile;
use serde_json::json;
use tracemill_core::{Error, Result};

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
    match (given.map(number).collect::<Result<BTreeMap<_, _>>>()?, profile.ranks) {
        (given, _) if !given.is_empty() => Ok(given),
        (_, Some(ranks)) => Ok([("ranks", ranks as f64)].into()),
        (_, None) => Err(refuse("its ranks are unknown; take a parameter from the path with `--param`")),
    }
}

/// Writes a line per run and call path, with the exclusive value's mean over the ranks.
///
/// A run's parameters are the scan's, except for the one that numbers repetitions, or else its ranks.
/// Damaged runs are left out, since they would bend the models.
pub fn write_extrap(profiles: &[Profile], repeat: Option<&str>, mut out: impl Write) -> Result<()> {
    let mut runs = Vec::new();
    // Each with its values by run. Runs share most paths, and a name is far larger than a value.
    let mut paths: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    for profile in profiles.iter().filter(|profile| !profile.source.status.is_damaged()) {
        let Some(metric) = profile.chosen() else { continue };
        if metric.total.mean.is_none() {
            return Err(Error::Invalid(format!(
                "{}: it has no mean over the ranks",
                profile.source.location()
            )));
        }
        for node in 0..profile.nodes.len() {
            let frames: Vec<_> = profile.frames(node).iter().map(|name| name.replace("->", "→")).collect();
            let values = paths.entry(frames.join("->")).or_default();
            values.resize(runs.len(), 0.0);
            values.push(metric.at(node).own().typical());
        }
        runs.push((profile, parameters(profile, repeat)?, &metric.name));
    }
    let unlike = runs.iter().find(|(profile, parameters, metric)| {
        let (first, first_parameters, first_metric) = &runs[0];
        profile.source.format != first.source.format
            || metric != first_metric
            || !parameters.keys().eq(first_parameters.keys())
    });
    if let Some((other, ..)) = unlike {
        let [first, other] = [runs[0].0, other].map(|profile| profile.source.location());
        return Err(Error::Invalid(format!(
            "{first} and {other} do not have the same parameters, format and metric"
        )));
    }
    // A path that a run lacks took it no time, and Extra-P needs every path at every point.
    for (path, values) in &paths {
        for (run, (_, params, metric)) in runs.iter().enumerate() {
            let line = json!({"params": params, "callpath": path, "metric": metric, "value": values.get(run).unwrap_or(&0.0)});
            writeln!(out, "{line}").map_err(Error::Output)?;
        }
    }
    out.flush().map_err(Error::Output)
}
