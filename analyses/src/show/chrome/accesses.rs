//! The accesses that Darshan's DXT and Global Arrays have traced.

use std::borrow::Cow;
use std::io::Write;

use arrow_array::RecordBatch;
use serde::Serialize;
use tracemill_core::{Columns, Result};
use tracemill_parsers::darshan::tables::dxt;
use tracemill_parsers::ga::tables::events;

use super::writer::Writer;

/// A process's first access begins before its clock's base, and Perfetto drops negative times.
const GA_BASE_US: i64 = 1_000_000_000;

#[derive(Serialize)]
struct Access<'a> {
    file: Option<&'a str>,
    offset: Option<i64>,
    length: Option<i64>,
}

#[derive(Serialize)]
struct Patch {
    array: i32,
    i: [i32; 2],
    j: [i32; 2],
}

pub(super) fn write_dxt(writer: &mut Writer<impl Write>, rows: &RecordBatch) -> Result<()> {
    let columns = Columns::new(rows);
    let (layers, ops, files) =
        (columns.get(dxt::module)?, columns.get(dxt::op)?, columns.get(dxt::file_name)?);
    let (ranks, times) = (columns.get(dxt::rank)?, [columns.get(dxt::start_s)?, columns.get(dxt::end_s)?]);
    let extents =
        columns.get(dxt::offset)?.iter().zip(columns.get(dxt::length)?).zip(columns.get(dxt::thread_id)?);
    for (row, ((offset, length), thread)) in extents.enumerate() {
        let (rank, layer) =
            (Some(ranks.value(row)), if layers.value(row) == "POSIX" { "POSIX" } else { "MPI-IO" });
        let Some(times) = writer.slice.cut(rank, times.map(|times| (times.value(row) * 1e9).round() as i64))
        else {
            continue;
        };
        let track = writer.free_track((rank, layer, thread), times)?;
        writer.span(
            track,
            times,
            ops.value(row),
            layer,
            Some(Access { file: files.get(row), offset, length }),
        )?;
    }
    Ok(())
}

pub(super) fn write_global_arrays(writer: &mut Writer<impl Write>, rows: &RecordBatch) -> Result<()> {
    let columns = Columns::new(rows);
    let (processes, arrays) = (columns.get(events::process)?, columns.get(events::handle)?);
    let (ops, names) = (columns.get(events::op)?, columns.get(events::op_name)?);
    let (starts, durations) = (columns.get(events::start_us)?, columns.get(events::duration_us)?);
    let (i, j) = (
        [columns.get(events::ilo)?, columns.get(events::ihi)?],
        [columns.get(events::jlo)?, columns.get(events::jhi)?],
    );
    for row in 0..rows.num_rows() {
        let (rank, start) = (Some(processes.value(row)), starts.value(row).saturating_add(GA_BASE_US));
        let times = [start, start.saturating_add(durations.value(row))].map(|time| time.saturating_mul(1000));
        let Some(times) = writer.slice.cut(rank, times) else { continue };
        let name = names.get(row).map_or_else(|| format!("event {}", ops.value(row)).into(), Cow::from);
        let patch = Patch {
            array: arrays.value(row),
            i: i.map(|bounds| bounds.value(row)),
            j: j.map(|bounds| bounds.value(row)),
        };
        let track = writer.free_track((rank, "Global Arrays", None), times)?;
        writer.span(track, times, &name, "GA", Some(patch))?;
    }
    Ok(())
}
