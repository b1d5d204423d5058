//! A trace's matrix, timeline and waits, for a terminal.

use std::io::Write;

use arrow_array::RecordBatch;
use tracemill_aggregators::otf2::matrix::matrix_rows;
use tracemill_aggregators::otf2::timeline::timeline_rows;
use tracemill_aggregators::otf2::value_at;
use tracemill_aggregators::otf2::waits::Kind;
use tracemill_core::{Columns, Error, Result};
use tracemill_sinks::{printable, quantity};

use super::grid::Grid;
use super::words::{counted, percent};
use crate::waited::Waited;

/// Writes the lines that `describe` makes of each source's rows, under its name.
fn write_each(
    rows: &RecordBatch,
    mut out: impl Write,
    describe: impl Fn(&RecordBatch) -> Result<Vec<String>>,
) -> Result<()> {
    let columns = Columns::new(rows);
    let (ids, sources, mut start) =
        (columns.get(matrix_rows::source_id)?, columns.get(matrix_rows::source)?, 0);
    for of_source in ids.values().chunk_by(|a, b| a == b) {
        let lines = describe(&rows.slice(start, of_source.len()))?;
        writeln!(out, "{}\n{}\n", printable(sources.value(start)), lines.join("\n"))
            .map_err(Error::Output)?;
        start += of_source.len();
    }
    out.flush().map_err(Error::Output)
}

fn left_out(count: usize, limit: usize, noun: &str) -> Option<String> {
    (count > limit).then(|| format!("and {}; `--limit` shows more", counted((count - limit) as u64, noun)))
}

/// Writes the `limit` heaviest pairs of each trace, from the rows of a `Matrix`.
pub fn write_matrix(rows: &RecordBatch, limit: usize, out: impl Write) -> Result<()> {
    write_each(rows, out, |rows| {
        let columns = Columns::new(rows);
        let ranks = [columns.get(matrix_rows::sender)?, columns.get(matrix_rows::receiver)?];
        let nodes = [columns.get(matrix_rows::sender_node)?, columns.get(matrix_rows::receiver_node)?];
        let figures = [columns.get(matrix_rows::messages)?, columns.get(matrix_rows::bytes)?];
        let [all_messages, all_bytes] =
            figures.map(|column| column.values().iter().map(|&value| value as f64).sum::<f64>());
        let mut grid = Grid::new(["sender", "receiver", "messages", "bytes", "share", "nodes"]);
        for row in 0..rows.num_rows().min(limit) {
            let [sender, receiver] =
                ranks.map(|ranks| value_at(ranks, row).map(|rank| rank.to_string()).unwrap_or_default());
            let [messages, bytes] = figures.map(|column| column.value(row) as f64);
            let way = nodes[0].get(row).zip(nodes[1].get(row)).map(|(from, to)| format!("{from} → {to}"));
            let share = percent(bytes / all_bytes.max(1.0));
            grid.add([
                sender,
                receiver,
                quantity(messages, ""),
                quantity(bytes, "bytes"),
                share,
                way.unwrap_or_default(),
            ]);
        }
        let (messages, pairs) =
            (counted(all_messages as u64, "message"), counted(rows.num_rows() as u64, "pair"));
        let heading = format!(
            "{messages} with {} between {pairs}, without collective operations",
            quantity(all_bytes, "bytes")
        );
        Ok([heading]
            .into_iter()
            .chain(grid.lines())
            .chain(left_out(rows.num_rows(), limit, "pair"))
            .collect())
    })
}

/// Draws the `limit` heaviest names of each trace and device as bars, from the rows of a `Timeline`.
pub fn write_timeline(rows: &RecordBatch, limit: usize, out: impl Write) -> Result<()> {
    const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    write_each(rows, out, |rows| {
        let columns = Columns::new(rows);
        let (devices, names, bins) = (
            columns.get(timeline_rows::device)?,
            columns.get(timeline_rows::name)?,
            columns.get(timeline_rows::bin)?,
        );
        let (times, threads) = (columns.get(timeline_rows::time_s)?, columns.get(timeline_rows::threads)?);
        let start = columns.get(timeline_rows::start_s)?.value(0);
        let (width, count) = (
            columns.get(timeline_rows::end_s)?.value(0) - start,
            bins.values().iter().max().map_or(0, |&last| last as usize + 1),
        );
        let start = start - width * f64::from(bins.value(0));
        let [from, to, step] = [start, start + width * count as f64, width].map(|time| quantity(time, "s"));
        let mut lines = vec![format!(
            "From {from} to {to}, in steps of {step}. Times are exclusive, and summed over the threads."
        )];
        let all: Vec<_> = (0..rows.num_rows()).collect();
        for of_device in all.chunk_by(|&a, &b| devices.value(a) == devices.value(b)) {
            let fullest = of_device.iter().map(|&row| threads.value(row)).fold(0.0, f64::max);
            let noun = if devices.value(of_device[0]) == "gpu" { "GPU streams" } else { "threads" };
            let mut grid =
                Grid::new(["time", &format!("{:count$}", format!("█ is {fullest:.1} {noun}")), "name"]);
            let each_name: Vec<_> = of_device.chunk_by(|&a, &b| names.value(a) == names.value(b)).collect();
            for of_name in each_name.iter().take(limit) {
                let mut bars = vec![BARS[0]; count];
                for &row in *of_name {
                    bars[bins.value(row) as usize] =
                        BARS[((8.0 * threads.value(row) / fullest).round() as usize).clamp(1, 8)];
                }
                let time = quantity(of_name.iter().map(|&row| times.value(row)).sum(), "s");
                grid.add([time, bars.into_iter().collect(), names.value(of_name[0]).to_owned()]);
            }
            lines.extend(grid.lines().chain(left_out(each_name.len(), limit, "other")));
        }
        Ok(lines)
    })
}

/// Writes the `limit` call paths of each trace that waited longest, and for whom, from the rows of `Waits`.
pub fn write_waits(rows: &RecordBatch, limit: usize, out: impl Write) -> Result<()> {
    const NAMED_CAUSES: usize = 5;
    write_each(rows, out, |rows| {
        let (waited, time) = (Waited::of(rows, |_, _| true)?, |seconds| quantity(seconds, "s"));
        let [late, collective] = [Kind::LateSender, Kind::Collective]
            .map(|kind| time(waited.of_kind(kind).map(|place| place.by_rank.sum()).sum()));
        let mut lines = vec![format!(
            "Lost over all ranks: {late} to late senders, and {collective} at collective operations."
        )];
        let causes = waited
            .by_cause
            .ranked()
            .into_iter()
            .take(NAMED_CAUSES)
            .map(|(rank, seconds)| format!("rank {rank} ({})", time(seconds)));
        lines.extend(
            causes
                .reduce(|all, next| format!("{all}, {next}"))
                .map(|causes| format!("They waited for {causes}.")),
        );
        lines.extend(
            waited
                .doubts_in_words()
                .map(|doubts| format!("These figures are uncertain: the trace has {doubts}.")),
        );
        let mut grid = Grid::new(["lost", "calls", "kind", "most by", "mostly for", "path"]);
        for place in waited.places.iter().take(limit) {
            let [by, cause] = [&place.by_rank, &place.by_cause]
                .map(|ranks| ranks.most())
                .map(|(rank, seconds)| format!("rank {rank}: {}", time(seconds)));
            grid.add([
                time(place.by_rank.sum()),
                quantity(place.calls as f64, ""),
                place.kind.clone(),
                by,
                cause,
                place.path.clone(),
            ]);
        }
        lines.extend(grid.lines().filter(|_| !grid.is_empty()).chain(left_out(
            waited.places.len(),
            limit,
            "other",
        )));
        Ok(lines)
    })
}
