//! Global Arrays: the operations under each array.

use arrow_array::RecordBatch;
use foldhash::HashMap;
use tracemill_core::{Columns, Result, Selection, Table, select};
use tracemill_parsers::ga::{EVENTS, PROCESSES, op_name};

use super::Mapper;
use crate::draft::Draft;
use crate::draft::tally::{EXCLUSIVE, Tallies};
use crate::model::class::Traits;
use crate::model::{COUNT, Class, SECONDS, TIME, VISITS};
use tracemill_parsers::ga::tables::{events, processes};

pub(super) fn needs() -> Result<Vec<Selection>> {
    Ok(vec![
        select!(PROCESSES, processes::{process})?,
        select!(EVENTS, events::{process, handle, op, duration_us})?,
    ])
}

/// Microseconds and events, by handle, operation and process.
#[derive(Debug, Default)]
pub(super) struct Ga(HashMap<[i32; 3], [f64; 2]>);

impl Mapper for Ga {
    fn fold(&mut self, draft: &mut Draft, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let processes = columns.get(events::process)?.values();
        if *table == *PROCESSES {
            processes.iter().for_each(|&process| _ = draft.threads.of_rank(Some(process.into())));
            return Ok(());
        }
        let (handles, ops) = (columns.get(events::handle)?.values(), columns.get(events::op)?.values());
        for (row, &duration) in columns.get(events::duration_us)?.values().iter().enumerate() {
            let [time, events] = self.0.entry([handles[row], ops[row], processes[row]]).or_default();
            (*time, *events) = (*time + duration as f64, *events + 1.0);
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.0.capacity() * size_of::<([i32; 3], [f64; 2])>()
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<()> {
        let (mut groups, [mut times, mut visits]) = (Vec::from_iter(self.0), <[Tallies; 2]>::default());
        groups.sort_by_key(|&(key, _)| key);
        for ([handle, op, process], [microseconds, events]) in groups {
            let operation = op_name(op).map_or_else(|| format!("event {op}"), str::to_owned);
            let node = draft.path([&*format!("array {handle}"), &operation]).unwrap_or_default();
            let Some(thread) = draft.threads.of_rank(Some(process.into())) else { continue };
            draft.set_traits(
                draft.profile.nodes[node].region,
                Traits { class: Class::OtherRuntime, ..Traits::default() },
            );
            times.add(node, thread, [microseconds / 1e6; 2]);
            visits.add(node, thread, [events; 2]);
            draft.request.check(times.bytes + visits.bytes)?;
        }
        for (name, unit, tallies) in [(TIME, SECONDS, times), (VISITS, COUNT, visits)] {
            draft
                .metric(name, unit, None)
                .map_or(Ok(()), |metric| draft.put_all(metric, tallies, EXCLUSIVE))?;
        }
        Ok(())
    }
}
