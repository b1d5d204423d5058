//! H3LPR: its own statistics, which are of inclusive times and do not say how many ranks ran.

use arrow_array::{Array, RecordBatch};
use foldhash::HashMap;
use tracemill_core::{Columns, Result, Selection, Table};
use tracemill_parsers::h3lpr::TIMERS;

use super::Mapper;
use crate::draft::Draft;
use crate::model::{COUNT, SECONDS, TIME, VISITS};
use crate::{Figures, Stats};
use tracemill_parsers::h3lpr::tables::timers;

pub(super) fn needs() -> Vec<Selection> {
    vec![TIMERS.all()]
}

#[derive(Debug)]
struct Timer {
    node: usize,
    parent: Option<usize>,
    time: Figures,
    calls: Figures,
}

#[derive(Debug, Default)]
pub(super) struct H3lpr {
    timers: Vec<Timer>,
    positions: HashMap<i32, usize>,
}

impl Mapper for H3lpr {
    fn fold(&mut self, draft: &mut Draft, _: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ids, names, started) =
            (columns.get(timers::timer_id)?, columns.get(timers::name)?, columns.get(timers::started)?);
        for (row, parent) in columns.get(timers::parent_id)?.iter().enumerate() {
            let seconds =
                |name| columns.f64(name).map(|values| values.is_valid(row).then(|| values.value(row)));
            let calls =
                |name| columns.i64(name).map(|values| values.is_valid(row).then(|| values.value(row) as f64));
            let only = |mean| Stats { mean, ..Stats::default() };
            let measured = Stats {
                min: seconds("min_s")?,
                max: seconds("max_s")?,
                stddev: seconds("stddev_s")?,
                ..only(seconds("mean_s")?)
            };
            let inclusive = if started.value(row) { measured } else { only(seconds("inclusive_s")?) };
            let own = seconds("self_s")?;
            let calls =
                Stats { min: calls("min_calls")?, max: calls("max_calls")?, ..only(calls("mean_calls")?) };
            let parent = parent.and_then(|parent| self.positions.get(&parent).copied());
            let region = draft.name(names.value(row));
            self.positions.insert(ids.value(row), self.timers.len());
            self.timers.push(Timer {
                node: draft.node(parent.map(|parent| self.timers[parent].node), region),
                parent,
                time: Figures {
                    inclusive,
                    exclusive: if own == inclusive.mean { inclusive } else { only(own) },
                },
                calls: Figures { inclusive: calls, exclusive: calls },
            });
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        size_of_val(&*self.timers)
    }

    fn finish(mut self: Box<Self>, draft: &mut Draft) -> Result<()> {
        for position in (0..self.timers.len()).rev() {
            if let Timer { parent: Some(parent), calls, .. } = self.timers[position] {
                let above = &mut self.timers[parent].calls.inclusive;
                *above = above.plus(calls.inclusive);
            }
        }
        let (time, visits) = (draft.metric(TIME, SECONDS, None), draft.metric(VISITS, COUNT, None));
        let paths = |figures: fn(&Timer) -> Figures| {
            self.timers.iter().map(|timer| (timer.node, figures(timer))).collect()
        };
        time.into_iter().for_each(|time| draft.put_reduced(time, paths(|timer| timer.time)));
        visits.into_iter().for_each(|visits| draft.put_reduced(visits, paths(|timer| timer.calls)));
        Ok(())
    }
}
