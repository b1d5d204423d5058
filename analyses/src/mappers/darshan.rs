//! Darshan: reads, writes and metadata under each bottom layer. The layers above repeat those.

use arrow_array::{Array, RecordBatch};
use tracemill_core::{Columns, Result, Selection, Table, select};
use tracemill_parsers::darshan::{JOBS, MODULES};

use super::Mapper;
use crate::draft::Draft;
use crate::draft::tally::{EXCLUSIVE, Tallies};
use crate::model::class::Traits;
use crate::model::{COUNT, Class, SECONDS, TIME, VISITS};
use tracemill_aggregators::darshan::bottom::{self, Bottom};
use tracemill_aggregators::darshan::transfers::{self, Sums};
use tracemill_parsers::darshan::tables::{base, jobs};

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
    let opens = ["OPENS", "POSIX_OPENS", "POSIX_FOPENS", "OBJ_OPENS", "ARRAY_OPENS", "KV_OPENS"]
        .into_iter()
        .filter_map(|name| transfers::column(table, name));
    transfers::names(table).into_iter().chain([opens.collect()]).collect()
}

pub(super) fn needs() -> Result<Vec<Selection>> {
    let mut needs = bottom::needs(|table| [times(table), counts(table).concat(), vec!["rank"]].concat())?;
    needs.push(select!(JOBS, jobs::{nprocs})?);
    Ok(needs)
}

#[derive(Debug, Default)]
pub(super) struct Darshan {
    metrics: [Tallies; METRICS.len()],
    bottom: Bottom,
    suspect_records: usize,
    lacks_shared_records: bool,
}

impl Mapper for Darshan {
    fn fold(&mut self, draft: &mut Draft, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        if *table == *MODULES {
            return self.bottom.add_modules(rows);
        }
        let Some((layer, _)) = bottom::layers().into_iter().find(|(_, known)| *known == table) else {
            draft.threads.declare_ranks(columns.get(jobs::nprocs)?.value(0).try_into().unwrap_or(0));
            return Ok(());
        };
        let own = self.bottom.own_rows(table, rows)?;
        self.suspect_records += own.suspect.len();
        if own.sound.is_empty() {
            return Ok(());
        }
        let nodes = OPERATIONS
            .map(|operation| draft.path([layer, &format!("{layer} {operation}")]).unwrap_or_default());
        let times = times(table).into_iter().map(|name| columns.f64(name)).collect::<Result<Vec<_>>>()?;
        let sums = Sums::new(&counts(table), rows)?;
        let ranks = columns.get(base::rank)?;
        for row in own.sound {
            let rank = ranks.value(row);
            let Some(thread) = draft.threads.of_rank((rank >= 0).then_some(rank.into())) else {
                self.lacks_shared_records |= rank < 0;
                continue;
            };
            let mut counts = [0; 5];
            sums.add_row(row, &mut counts);
            let [read, written, reads, writes, opens] = counts.map(|count| count as f64);
            let rest = [[reads, read, 0.0], [writes, written, 0.0], [opens, 0.0, opens]];
            for ((node, times), rest) in nodes.into_iter().zip(&times).zip(rest) {
                let time = if times.is_valid(row) { times.value(row) } else { 0.0 };
                for (tallies, value) in self
                    .metrics
                    .iter_mut()
                    .zip([time].into_iter().chain(rest))
                    .filter(|(_, value)| *value > 0.0)
                {
                    tallies.add(node, thread, [value; 2]);
                }
            }
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.metrics.iter().map(|tallies| tallies.bytes).sum()
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<()> {
        let reasons = [
            self.bottom.is_incomplete().then(|| "Darshan left records out".to_owned()),
            (self.suspect_records > 0)
                .then(|| format!("suspect records are left out: {}", self.suspect_records)),
            self.lacks_shared_records.then(|| "records that all ranks share are left out".to_owned()),
        ];
        for region in draft.profile.nodes.iter().map(|node| node.region).collect::<Vec<_>>() {
            draft.set_traits(region, Traits { class: Class::Io, ..Traits::default() });
        }
        draft.profile.too_low =
            reasons.into_iter().flatten().reduce(|first, second| format!("{first}; {second}"));
        for ((name, unit), tallies) in METRICS.into_iter().zip(self.metrics) {
            draft
                .metric(name, unit, None)
                .map_or(Ok(()), |metric| draft.put_all(metric, tallies, EXCLUSIVE))?;
        }
        Ok(())
    }
}
