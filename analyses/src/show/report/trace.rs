//! What the page shows of a trace: its timeline, its matrix and its waits.

use std::collections::BTreeMap;

use minijinja::{Value, context};
use tracemill_core::Result;

use super::{charts, label};
use crate::show::glance::PARTS;
use crate::show::words::{bytes, counted, seconds};
use crate::trace::{Pictures, TraceFacts};
use crate::waited::Place;

const LISTED_WAITS: usize = 8;

fn matrix(pictures: &Pictures) -> Value {
    let (per_row, most) =
        (pictures.ranks_per_row(), pictures.traffic.values().map(|[_, bytes]| *bytes).fold(1.0, f64::max));
    let ranks = |row: usize| match (row * per_row, ((row + 1) * per_row).min(pictures.ranks) - 1) {
        (first, last) if first == last => format!("rank {first}"),
        (first, last) => format!("ranks {first} to {last}"),
    };
    let cells = BTreeMap::from_iter(&pictures.traffic).into_iter().map(|(&[sender, receiver], &[messages, sent])| {
        let text = format!("{} → {}: {} in {}", ranks(sender), ranks(receiver), bytes(sent), counted(messages as u64, "message"));
        context!(row => sender + 1, column => receiver + 1, text, strength => format!("{:.2}", 0.12 + 0.88 * sent / most))
    });
    context!(size => pictures.ranks.div_ceil(per_row), last => pictures.ranks - 1, most => bytes(most), cells => Vec::from_iter(cells))
}

pub(super) fn section(trace: &TraceFacts) -> Result<Value> {
    let wait = |place: &Place| {
        let ((rank, most), (cause, _)) = (place.by_rank.most(), place.by_cause.most());
        context!(path => label(&place.path), kind => place.kind, all => seconds(place.by_rank.sum()), most => seconds(most), rank, cause)
    };
    let pictures = trace.pictures.as_ref().filter(|pictures| !pictures.activity.sums.is_empty());
    let is_drawn = |classes: &[_]| {
        pictures
            .is_some_and(|pictures| pictures.activity.sums.keys().any(|(_, class)| classes.contains(class)))
    };
    let keys = PARTS.iter().zip(charts::PART_COLOURS).filter(|((_, classes), _)| is_drawn(classes));
    Ok(context! {
        timeline => pictures.map(charts::activity).transpose()?,
        keys => Vec::from_iter(keys.map(|((name, _), colour)| context!(name, colour => charts::css(colour)))),
        matrix => pictures.filter(|pictures| !pictures.traffic.is_empty()).map(matrix),
        waits => Vec::from_iter(trace.waited.places.iter().take(LISTED_WAITS).map(wait)),
    })
}
