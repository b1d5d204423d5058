//! What the page shows of Darshan logs.

use crate::{Heavy, IoSummary, Log};
use minijinja::{Value, context};
use tracemill_core::Result;

use super::{charts, label};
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

fn job(log: &Log) -> Result<Value> {
    let timeline = log.timeline.as_ref().filter(|_| log.bytes != [0; 2]);
    Ok(context! {
        name => label(log.location.rsplit('/').next().unwrap_or_default()),
        exe => label(&log.exe),
        user => label(&log.user()),
        job_id => log.job_id,
        ranks => log.ranks,
        seconds => log.seconds.map(|seconds| quantity(seconds, "s")),
        bytes => log.bytes.map(bytes),
        origin => timeline.map(|(origin, _)| origin),
        rate => timeline.map(|(_, timeline)| charts::rate(timeline)).transpose()?,
        by_rank => timeline.map(|(_, timeline)| charts::by_rank(timeline, log.ranks)).transpose()?,
    })
}

pub(super) fn section(io: &IoSummary) -> Result<Value> {
    Ok(context! {
        logs => io.logs,
        incomplete => io.incomplete_logs,
        suspect => io.suspect_records,
        bytes => io.bytes.map(bytes),
        sizes => io.sizes.iter().any(|&count| count > 0).then(|| charts::sizes(&io.sizes)).transpose()?,
        files => ranking(&io.files),
        jobs => ranking(&io.jobs),
        users => ranking(&io.users()),
        mounts => ranking(&io.mounts()),
        pictured => io.pictured.iter().map(job).collect::<Result<Vec<_>>>()?,
    })
}
