//! What the page shows of profiles.

use crate::show::words::legend;
use crate::{Basis, Curve, Diagnosis, Metric, Profile, Side, Study, Who};
use minijinja::{Value, context};
use tracemill_core::{Error, Result};

use super::{answer, charts, flame, label, trace};
use tracemill_sinks::quantity;

const HOT_SPOTS: usize = 15;
const MOST_SERIES: usize = 6;
/// The ratios to the mean at which a rank's cell has its full colour.
const FULL_COLOUR: f64 = 0.5;

fn hot_spots(profile: &Profile, metric: &Metric) -> Vec<Value> {
    let mut spots = metric.hot_spots(Side::Exclusive);
    spots.truncate(HOT_SPOTS);
    spots.retain(|(_, figures)| metric.figure(figures.own()) > 0.0);
    let scale = spots.first().map_or(1.0, |(_, figures)| metric.figure(figures.own()));
    let (shown, percent) = (
        |value| quantity(value, &metric.unit),
        |value: f64| format!("{:.2}", (100.0 * value / scale).max(0.0)),
    );
    let row = |(region, figures): (u32, &crate::Figures)| {
        let own = figures.own();
        let mean = profile
            .imbalance_for_people(own)
            .filter(|_| metric.basis() == Basis::Slowest)
            .map(|ratio| metric.figure(own) / ratio);
        context! {
            name => label(profile.name(region)),
            share => format!("{:.1}", 100.0 * metric.part(own)),
            own => shown(metric.figure(own)),
            inclusive => shown(metric.figure(&figures.inclusive)),
            calls => calls(profile, region),
            bar => percent(mean.unwrap_or(metric.figure(own))),
            excess => mean.map(|mean| percent(metric.figure(own) - mean)),
            slowest => profile.owner(metric, own).map(|who| label(&profile.describe(who))),
            imbalance => profile.imbalance_for_people(own).map(|ratio| (100.0 * ratio).round() / 100.0),
        }
    };
    spots.into_iter().map(row).collect()
}

fn calls(profile: &Profile, region: u32) -> Option<String> {
    Some(quantity(profile.calls_for_people(profile.visits()?.regions.get(&region)?), ""))
}

fn gpu_spots(profile: &Profile, metric: &Metric) -> Vec<Value> {
    let row = |(region, figures): (u32, &crate::Figures)| {
        let (busy, name) = (figures.exclusive.gpu, label(profile.name(region)));
        context!(name, busy => quantity(busy, &metric.unit), share => format!("{:.1}", 100.0 * busy / metric.total.gpu), calls => calls(profile, region))
    };
    metric.gpu_spots().into_iter().take(HOT_SPOTS).map(row).collect()
}

/// A strip of cells per region, by how far the slowest of each group of workers is from the mean.
fn strips(profile: &Profile, metric: &Metric) -> Vec<Value> {
    let strip = |(region, groups): &(u32, Vec<(Who, f64)>)| {
        let own = metric.regions.get(region)?.exclusive;
        let is_serial = own.workers?.is_serial;
        let mean = Some(own.slowest()? / profile.imbalance_for_people(&own)?).filter(|&mean| mean > 0.0)?;
        let cell = |&(who, value): &(Who, f64)| {
            // In serial code, only the ranks are compared.
            let excess = if is_serial && value == 0.0 {
                0.0
            } else {
                ((value / mean - 1.0) / FULL_COLOUR).clamp(-1.0, 1.0)
            };
            let text = label(&format!("{}: {}", profile.describe(who), quantity(value, &metric.unit)));
            context!(is_above => excess > 0.0, strength => format!("{:.2}", excess.abs()), text)
        };
        Some(
            context!(name => label(profile.name(*region)), cells => groups.iter().map(cell).collect::<Vec<_>>()),
        )
    };
    metric.by_worker.iter().filter_map(strip).collect()
}

pub(super) fn run(
    name: &str,
    profile: &Profile,
    metric: &Metric,
    diagnosis: &Diagnosis,
    is_pictured: bool,
) -> Result<Value> {
    let details = is_pictured.then(|| {
        let frames = flame::frames(profile, metric);
        Ok::<_, Error>(context! {
            answer => metric.is_time().then(|| answer::findings(diagnosis)),
            breakdown => diagnosis.summary.breakdown.filter(|all| all.runtime_s > 0.0).map(|all| answer::breakdown(profile, &all)),
            trace => profile.trace.as_deref().map(trace::section).transpose()?,
            hot_spots => hot_spots(profile, metric),
            gpu_spots => gpu_spots(profile, metric),
            strips => strips(profile, metric),
            levels => frames.iter().map(|frame| frame.depth + 1).max(),
            frames,
        })
    });
    let remarks = profile.remarks().into_iter().filter(|remark| !diagnosis.summary.remarks.contains(remark));
    Ok(context! {
        name,
        format => profile.source.format,
        caption => label(&[Some(profile.caption(metric)), profile.narrowed.clone()].into_iter().flatten().collect::<Vec<_>>().join(" ")),
        legend => legend(profile, metric),
        remarks => Vec::from_iter(remarks.map(|remark| label(&remark))),
        efficiency => diagnosis.summary.breakdown.and_then(|all| all.efficiency).map(|factors| format!("{:.2}", factors.parallel)),
        first => diagnosis.findings.first().map(|finding| context!(code => finding.code, severity => finding.severity.name())),
        is_refused => diagnosis.refusal.is_some(),
        total => quantity(metric.whole(), &metric.unit),
        gpu => (metric.total.gpu > 0.0).then(|| quantity(metric.total.gpu, &metric.unit)),
        ranks => profile.ranks,
        workers => profile.workers,
        paths => profile.path_count,
        details => details.transpose()?,
    })
}

pub(super) fn study(study: &Study) -> Result<Value> {
    let one = |curves: &[Curve]| {
        let curves = &curves[..curves.len().min(charts::COLOURS.len())];
        let settings =
            study.parameters.iter().zip(&curves[0].series).map(|(name, value)| format!("{name} = {value}"));
        let entry = |(curve, colour): (&Curve, _)| context!(name => label(&curve.region), basis => curve.basis, colour => charts::css(colour));
        Ok(context! {
            title => label(&settings.collect::<Vec<_>>().join(", ")),
            values => charts::curves(curves, |point| Some(point.value), &|value| quantity(value, &curves[0].unit))?,
            efficiency => charts::curves(curves, |point| point.efficiency, &|value| format!("{:.0}%", 100.0 * value))?,
            legend => curves.iter().zip(charts::COLOURS).map(entry).collect::<Vec<_>>(),
        })
    };
    let series =
        study.curves.chunk_by(|a, b| a.series == b.series).filter(|curves| curves[0].points.len() > 1);
    Ok(
        context!(axis => label(&study.axis), series => series.take(MOST_SERIES).map(one).collect::<Result<Vec<_>>>()?),
    )
}
