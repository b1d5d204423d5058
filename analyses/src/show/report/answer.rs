//! What the page leads with: summaries and findings.

use minijinja::{Value, context};

use super::charts::{PART_COLOURS, css};
use super::label;
use crate::model::{Breakdown, Profile, Thread};
use crate::show::diagnosis::hours;
use crate::show::glance::{FACTORS, PARTS};
use crate::show::words::{counted, percent, seconds};
use crate::{Diagnosis, Finding, Ranking};

/// More workers than this share a bar.
const MOST_BARS: usize = 128;
const RANKED: usize = 10;

pub(super) fn findings(diagnosis: &Diagnosis) -> Value {
    let finding = |finding: &Finding| {
        context! {
            code => finding.code,
            title => finding.title,
            severity => finding.severity.name(),
            stake => finding.stake(),
            evidence => label(&finding.evidence),
            costliest => Vec::from_iter(finding.costliest.iter().map(|place| label(place))),
            unnamed => finding.places.saturating_sub(finding.costliest.len()),
            remedy => finding.remedy,
        }
    };
    context! {
        findings => Vec::from_iter(diagnosis.findings.iter().map(finding)),
        is_refused => diagnosis.refusal.is_some(),
        verdict => diagnosis.verdict().map(|verdict| label(&verdict)),
        notes => Vec::from_iter(diagnosis.notes.iter().map(|note| label(&note.text))),
    }
}

pub(super) fn ranking(ranking: &Ranking) -> Value {
    let mut groups = ranking.ranked();
    groups.retain(|(_, stake)| stake.with_findings > 0);
    let most = groups.first().map_or(1.0, |(_, stake)| stake.core_hours);
    let rows = groups.iter().take(RANKED).map(|(name, stake)| {
        context! {
            name => label(name.unwrap_or("(unknown)")),
            title => stake.title,
            main_code => stake.main_code(),
            bar => format!("{:.2}", 100.0 * stake.core_hours / most),
            core_hours => hours(stake.core_hours),
            runs => stake.with_findings,
            high => stake.high,
            worst => stake.worst.as_ref().map(|(location, _)| label(location)),
        }
    });
    context!(words => ranking.in_words(), rows => Vec::from_iter(rows))
}

/// A bar for each worker, or for the busiest of each group of neighbours.
fn workers(profile: &Profile, whole: f64) -> Vec<Value> {
    let threads = Vec::from_iter(profile.working());
    let bar = |group: &[&Thread]| {
        let thread = group.iter().max_by(|a, b| a.useful().total_cmp(&b.useful()))?;
        let times = PARTS
            .map(|(name, classes)| (name, classes.iter().map(|&class| thread.in_class(class)).sum::<f64>()));
        let mut text = profile.describe(thread.who);
        text.extend(
            (group.len() > 1)
                .then(|| format!(", the busiest of {}", counted(group.len() as u64, "neighbour"))),
        );
        text.extend(
            times
                .iter()
                .filter(|(_, time)| *time > 0.0)
                .map(|(name, time)| format!("; {name} {}", seconds(*time))),
        );
        let parts = times.iter().zip(PART_COLOURS).filter(|((_, time), _)| *time > 0.001 * whole);
        Some(
            context!(text => label(&text), parts => Vec::from_iter(parts.map(|((_, time), colour)| context!(size => format!("{:.1}", 100.0 * time / whole), colour => css(colour))))),
        )
    };
    threads.chunks(threads.len().div_ceil(MOST_BARS).max(1)).filter_map(bar).collect()
}

/// The split of the time, the efficiencies, and each worker's share.
pub(super) fn breakdown(profile: &Profile, breakdown: &Breakdown) -> Value {
    let whole = breakdown.runtime_s;
    let parts = breakdown.parts().zip(PART_COLOURS).filter(|((_, time), _)| *time > 0.0005 * whole);
    let parts = parts.map(|((name, time), colour)| context!(name, time => seconds(time), share => percent(time / whole), colour => css(colour)));
    let factors = FACTORS.into_iter().filter(|_| breakdown.efficiency.is_some()).map(|(name, factor)| {
        let values =
            [breakdown.efficiency, breakdown.mpi, breakdown.openmp].into_iter().flatten().map(factor);
        context!(name, values => Vec::from_iter(values))
    });
    context!(parts => Vec::from_iter(parts), factors => Vec::from_iter(factors), is_hybrid => breakdown.mpi.is_some(), workers => workers(profile, whole))
}
