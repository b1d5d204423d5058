//! What the page shows of Darshan logs.

use crate::job::cost::median;
use crate::job::layer::{READ, WRITE};
use crate::show::words::{date, number, percent, seconds};
use crate::summary::LayerUse;
use crate::{Heavy, IoSummary, IoTime, Log, Timeline};
use minijinja::{Value, context};
use tracemill_core::Result;

use super::{answer, charts, label};
use tracemill_sinks::quantity;

fn bytes(count: i64) -> String {
    quantity(count as f64, "bytes")
}

fn ranking(list: &[Heavy]) -> Vec<Value> {
    let most = list.first().map_or(1.0, |heaviest| heaviest.bytes[0] as f64 + heaviest.bytes[1] as f64);
    let row = |heavy: &Heavy| {
        let bars = heavy.bytes.map(|count| format!("{:.2}", 100.0 * count as f64 / most));
        context!(name => label(&heavy.name), detail => label(&heavy.detail), bytes => heavy.bytes.map(bytes), bars)
    };
    list.iter().map(row).collect()
}

fn layer(used: &LayerUse) -> Value {
    let counters = &used.counters;
    let counts = [
        counters.calls[READ],
        counters.calls[WRITE],
        counters.opens,
        counters.stats,
        counters.seeks,
        counters.syncs,
    ];
    let time: f64 = counters.times.iter().sum();
    context! {
        name => used.layer.name(),
        time => seconds(used.seconds),
        bars => counters.times.map(|part| format!("{:.1}", 100.0 * part / time.max(f64::MIN_POSITIVE))),
        bytes => counters.bytes.map(|count| quantity(count, "bytes")),
        names => number(used.names as f64),
        counts => counts.map(|count| if count > 0.0 { number(count) } else { String::new() }),
    }
}

/// The slowest few, beside the median.
fn targets(log: &Log) -> Option<Value> {
    const LISTED: usize = 5;
    let usual = median(log.targets.iter().map(|&(.., rate)| rate)).filter(|_| log.targets.len() > 1)?;
    let row = |&(id, files, rate): &(i64, usize, f64)| context!(id, files, rate => quantity(rate, "bytes/s"), bar => format!("{:.1}", (100.0 * rate / usual).min(100.0)));
    Some(
        context!(count => log.targets.len(), median => quantity(usual, "bytes/s"), slowest => Vec::from_iter(log.targets.iter().take(LISTED).map(row))),
    )
}

fn job(log: &Log) -> Result<Value> {
    const LISTED_STRIPINGS: usize = 8;
    let (timeline, summary) = (
        log.timeline.as_ref().filter(|_| log.bytes != [0; 2]),
        log.diagnosis.as_ref().map(|diagnosis| &diagnosis.summary),
    );
    let io = summary.and_then(|summary| summary.io.as_ref()).filter(|_| !log.is_traced_only);
    // MPI-IO can have bytes of which Darshan has no POSIX record, and DAOS has none in either.
    let below = log.bytes.map(|count| count as f64);
    let moved = io
        .filter(|io| io.bytes() >= below[READ] + below[WRITE])
        .map_or(below, |io| [io.bytes_read, io.bytes_written]);
    let sum = |rows: &[[[f64; 2]; Timeline::COLUMNS]]| rows.as_flattened().as_flattened().iter().sum::<f64>();
    let [known, unknown] = timeline.map_or([0.0; 2], |(_, timeline)| {
        [sum(&timeline.rows), sum(timeline.shared.as_deref().map_or(&[], std::slice::from_ref))]
    });
    let stripes = log.stripes.iter().take(LISTED_STRIPINGS).map(|(count, &(files, moved))| context!(count, files => number(files as f64), bytes => quantity(moved, "bytes")));
    Ok(context! {
        name => label(log.location.rsplit('/').next().unwrap_or_default()),
        exe => label(&log.exe),
        user => label(&log.user()),
        job_id => log.job_id,
        date => summary.and_then(|summary| date(summary.source.provenance.started?)),
        ranks => number(log.ranks as f64),
        seconds => log.seconds.map(seconds),
        bytes => moved.map(|count| quantity(count, "bytes")),
        is_traced_only => log.is_traced_only,
        io_time => io.map(|io| seconds(io.seconds)),
        io_share => io.zip(log.seconds.filter(|&whole| whole > 0.0)).map(|(io, whole)| percent(io.seconds / whole)),
        io_rate => io.filter(|io| io.bytes() >= 0.99 * (moved[READ] + moved[WRITE])).and_then(IoTime::rate).map(|rate| quantity(rate, "bytes/s")),
        layers => io.map(|io| Vec::from_iter(io.layers.iter().map(layer))),
        stripes => Vec::from_iter(stripes),
        targets => targets(log),
        answer => log.diagnosis.as_ref().map(answer::findings),
        origin => timeline.map(|(origin, _)| origin),
        rate => timeline.map(|(_, timeline)| charts::rate(timeline)).transpose()?,
        by_rank => timeline.filter(|_| known > unknown && log.ranks > 1).map(|(_, timeline)| charts::by_rank(timeline, log.ranks)).transpose()?,
        of_unknown_ranks => (unknown > 0.001 * known).then(|| percent(unknown / (known + unknown))),
    })
}

pub(super) fn section(io: &IoSummary) -> Result<Value> {
    Ok(context! {
        logs => io.logs,
        incomplete => io.incomplete_logs,
        suspect => io.suspect_records,
        bytes => io.bytes.map(bytes),
        sizes => io.sizes.iter().any(|&count| count > 0).then(|| charts::sizes(&io.sizes)).transpose()?,
        months => (io.months.len() > 1).then(|| charts::months(&io.months)).transpose()?,
        files => ranking(&io.files),
        jobs => ranking(&io.jobs),
        users => ranking(&io.users()),
        mounts => ranking(&io.mounts()),
        pictured => io.pictured.iter().map(job).collect::<Result<Vec<_>>>()?,
    })
}
