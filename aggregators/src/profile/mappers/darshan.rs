//! Darshan: reads, writes and metadata under each bottom layer. The layers above repeat those.

use arrow_array::{Array, RecordBatch};
use tracemill_core::{Columns, Result, Selection, Table};
use tracemill_parsers::darshan::JOBS;

use super::Mapper;
use crate::darshan::transfers::{self, Sums};
use crate::profile::draft::Draft;
use crate::profile::io::bottom_layers;
use crate::profile::model::{COUNT, SECONDS, TIME, VISITS};
use crate::profile::tally::{EXCLUSIVE, Tallies};

const METRICS: [(&str, &str); 4] = [(TIME, SECONDS), (VISITS, COUNT), ("bytes", "bytes"), ("opens", COUNT)];
const OPERATIONS: [&str; 3] = ["read", "write", "metadata"];

/// The counters of each operation's time.
fn times(table: &Table) -> Vec<&str> {
    let find = |name| {
        transfers::column(table, &format!("F_{name}_TIME"))
            .or(transfers::column(table, &format!("F_POSIX_{name}_TIME")))
    };
    ["READ", "WRITE", "META"].into_iter().filter_map(find).collect()
}

/// The counters of bytes read and written, reads, writes, and opens.
fn counts(table: &Table) -> Vec<Vec<&str>> {
    let opens = ["OPENS", "POSIX_OPENS", "POSIX_FOPENS"]
        .into_iter()
        .filter_map(|name| transfers::column(table, name));
    transfers::names(table).into_iter().chain([opens.collect()]).collect()
}

pub(super) fn needs() -> Result<Vec<Selection>> {
    let select =
        |(_, table): (_, &Table)| table.select([times(table), counts(table).concat(), vec!["rank"]].concat());
    bottom_layers().into_iter().map(select).chain([JOBS.select(["nprocs"])]).collect()
}

#[derive(Debug, Default)]
pub(super) struct Darshan([Tallies; METRICS.len()]);

impl Mapper for Darshan {
    fn fold(&mut self, draft: &mut Draft, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let Some((layer, _)) = bottom_layers().into_iter().find(|(_, known)| *known == table) else {
            draft.threads.declared = columns.i64("nprocs")?.value(0).try_into().unwrap_or(0);
            return Ok(());
        };
        let nodes = OPERATIONS
            .map(|operation| draft.path([layer, &format!("{layer} {operation}")]).unwrap_or_default());
        let times = times(table).into_iter().map(|name| columns.f64(name)).collect::<Result<Vec<_>>>()?;
        let sums = Sums::new(&counts(table), rows)?;
        for (row, &rank) in columns.i32("rank")?.values().iter().enumerate() {
            let (thread, mut counts) = (draft.threads.number((rank >= 0).then_some(rank.into()), 0), [0; 5]);
            sums.add_row(row, &mut counts);
            let [read, written, reads, writes, opens] = counts.map(|count| count as f64);
            let rest = [[reads, read, 0.0], [writes, written, 0.0], [opens, 0.0, opens]];
            for ((node, times), rest) in nodes.into_iter().zip(&times).zip(rest) {
                let time = if times.is_valid(row) { times.value(row) } else { 0.0 };
                for (tallies, value) in
                    self.0.iter_mut().zip([time].into_iter().chain(rest)).filter(|(_, value)| *value > 0.0)
                {
                    tallies.add(node, thread, [value; 2]);
                }
            }
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.0.iter().map(|tallies| tallies.bytes).sum()
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<()> {
        for ((name, unit), tallies) in METRICS.into_iter().zip(self.0) {
            draft
                .metric(name, unit, None)
                .map_or(Ok(()), |metric| draft.put_all(metric, tallies, EXCLUSIVE))?;
        }
        Ok(())
    }
}
