//! What the page shows of profiles.

use crate::{Curve, Metric, Profile, Side, Study};
use minijinja::{Value, context};
use tracemill_core::Result;

use super::{charts, flame, label};
use crate::show::units::quantity;

const HOT_SPOTS: usize = 15;
const MOST_SERIES: usize = 6;
/// The ratios to the mean at which a rank's cell has its full colour.
const FULL_COLOUR: f64 = 0.5;

fn hot_spots(profile: &Profile, metric: &Metric) -> Vec<Value> {
    let mut spots = metric.hot_spots(Side::Exclusive);
    spots.truncate(HOT_SPOTS);
    spots.retain(|(_, figures)| figures.own().amount() > 0.0);
    let scale = spots
        .iter()
        .map(|(_, figures)| figures.own().max.unwrap_or(figures.own().typical()))
        .fold(0.0, f64::max);
    let (shown, percent) = (
        |value| quantity(value, &metric.unit),
        |value: f64| format!("{:.2}", (100.0 * value / scale).max(0.0)),
    );
    let row = |(region, figures): (u32, &crate::Figures)| {
        let own = figures.own();
        context! {
            name => label(profile.name(region)),
            share => format!("{:.1}", 100.0 * metric.share(own)),
            own => shown(own.typical()),
            inclusive => shown(figures.inclusive.typical()),
            calls => profile.visits().and_then(|visits| visits.regions.get(&region)).map(|calls| quantity(calls.exclusive.typical(), "")),
            bar => percent(own.typical()),
            range => own.min.zip(own.max).filter(|(min, max)| min < max).map(|(min, max)| {
                context!(left => percent(min), width => percent(max - min.max(0.0)), text => format!("{} to {}", shown(min), shown(max)))
            }),
            imbalance => own.imbalance().filter(|_| profile.ranks != Some(1)).map(|ratio| (100.0 * ratio).round() / 100.0),
        }
    };
    spots.into_iter().map(row).collect()
}

/// A strip of cells per region, by how far each group of ranks is from the mean.
fn strips(profile: &Profile, metric: &Metric) -> Vec<Value> {
    let strip = |(region, groups): &(u32, Vec<f64>)| {
        let mean = metric.regions.get(region)?.exclusive.mean.filter(|&mean| mean > 0.0)?;
        let cell = |&value: &f64| {
            let excess = ((value / mean - 1.0) / FULL_COLOUR).clamp(-1.0, 1.0);
            context!(is_above => excess > 0.0, strength => format!("{:.2}", excess.abs()), value => quantity(value, &metric.unit))
        };
        Some(
            context!(name => label(profile.name(*region)), cells => groups.iter().map(cell).collect::<Vec<_>>()),
        )
    };
    metric.by_rank.iter().filter_map(strip).collect()
}

pub(super) fn run(name: &str, profile: &Profile, metric: &Metric, is_pictured: bool) -> Value {
    let details = is_pictured.then(|| {
        let frames = flame::frames(profile, metric);
        let levels = frames.iter().map(|frame| frame.depth + 1).max();
        context!(hot_spots => hot_spots(profile, metric), strips => strips(profile, metric), levels, frames)
    });
    context! {
        name,
        format => profile.source.format,
        metric => label(&metric.name),
        basis => match metric.total.mean {
            Some(_) if profile.threads > profile.ranks => "per rank, over its threads",
            Some(_) => "per rank",
            None => "over all threads",
        },
        total => quantity(metric.total.typical(), &metric.unit),
        imbalance => metric.total.imbalance().filter(|_| profile.ranks != Some(1)).map(|ratio| format!("{ratio:.2}")),
        ranks => profile.ranks,
        threads => profile.threads,
        paths => profile.path_count,
        details,
    }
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
