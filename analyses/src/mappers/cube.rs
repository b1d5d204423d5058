//! Cube: the call tree as it is, a metric at a time.

use arrow_array::{Array, RecordBatch};
use foldhash::HashMap;
use tracemill_core::{Columns, Result, Selection, Table, select};
use tracemill_parsers::cube::{CALLPATHS, LOCATIONS, METRICS, VALUES};

use super::Mapper;
use crate::draft::{Draft, Regions};
use crate::model::{COUNT, SECONDS};
use crate::tally::{Tallies, Tally};
use tracemill_parsers::cube::tables::{callpaths, locations, metrics, values};

pub(super) fn needs() -> Result<Vec<Selection>> {
    Ok(vec![
        select!(METRICS, metrics::{metric, parent, unit, additive, available, ghost})?,
        select!(LOCATIONS, locations::{location_id, rank, r#type})?,
        select!(CALLPATHS, callpaths::{cnode_id, parent_id, region})?,
        VALUES.all(),
    ])
}

#[derive(Debug, Default)]
pub(super) struct Cube {
    metrics: HashMap<String, usize>,
    threads: HashMap<i32, usize>,
    /// So many locations have their threads' numbers as ids, as nearly always all do.
    in_order: usize,
    nodes: HashMap<i32, usize>,
    /// How many cnodes each node stands for.
    cnodes: Vec<usize>,
    /// The metric and node of the latest rows, and their values.
    open: Option<(usize, usize)>,
    tally: Tally,
    /// The nodes of several cnodes, which are complete only at the end of the metric.
    merged: Tallies,
    regions: Regions,
}

impl Cube {
    fn move_to(&mut self, draft: &mut Draft, next: Option<(usize, usize)>) {
        if next == self.open {
            return;
        }
        let Some((metric, node)) = std::mem::replace(&mut self.open, next) else { return };
        if self.cnodes[node] > 1 {
            self.merged.change(node, |sum| sum.add_all(&self.tally, |values| values));
        } else {
            draft.put(metric, node, &self.tally, &mut self.regions);
        }
        self.tally.0.clear();
        if next.is_none_or(|(next, _)| next != metric) {
            for (node, tally) in std::mem::take(&mut self.merged).by_key {
                draft.put(metric, node, &tally, &mut self.regions);
            }
            draft.put_regions(metric, std::mem::take(&mut self.regions));
        }
    }

    #[inline]
    fn thread_of(&self, location: i32) -> Option<usize> {
        usize::try_from(location)
            .ok()
            .filter(|&id| id < self.in_order)
            .or_else(|| self.threads.get(&location).copied())
    }

    /// The first thread, if these locations are consecutive threads, as those of a dense profile are.
    fn first_of_consecutive(&self, locations: &[i32]) -> Option<usize> {
        let first =
            usize::try_from(locations[0]).ok().filter(|first| first + locations.len() <= self.in_order)?;
        // Without an early exit, this is vector code.
        let gaps =
            locations.iter().zip(locations[0]..).fold(0, |gaps, (id, expected)| gaps | (id ^ expected));
        (gaps == 0).then_some(first)
    }

    fn add_values(&mut self, draft: &mut Draft, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (metrics, cnodes, locations) =
            (columns.get(values::metric)?, columns.get(values::cnode_id)?, columns.get(values::location_id)?);
        let (inclusive, exclusive) = (columns.get(values::inclusive)?, columns.get(values::exclusive)?);
        let mut start = 0;
        while start < rows.num_rows() {
            // The rows of one metric and call path come together.
            let (metric, cnode) = (metrics.number(start), cnodes.value(start));
            let mut end =
                start + cnodes.values()[start..].iter().take_while(|&&other| other == cnode).count();
            if metrics.number(end - 1) != metric {
                end = start + (start..end).take_while(|&row| metrics.number(row) == metric).count();
            }
            let cell = self.metrics.get(metrics.value(start)).copied().zip(self.nodes.get(&cnode).copied());
            let ids = &locations.values()[start..end];
            let (inclusive, exclusive) = (&inclusive.values()[start..end], &exclusive.values()[start..end]);
            if let Some(first) = cell.and_then(|_| self.first_of_consecutive(ids)) {
                self.move_to(draft, cell);
                self.tally.add_consecutive(first, inclusive, exclusive);
            } else if cell.is_some() {
                for (row, &id) in ids.iter().enumerate() {
                    let Some(thread) = self.thread_of(id) else { continue };
                    self.move_to(draft, cell);
                    self.tally.add(thread, [inclusive[row], exclusive[row]]);
                }
            }
            start = end;
        }
        Ok(())
    }
}

impl Mapper for Cube {
    fn fold(&mut self, draft: &mut Draft, table: &Table, rows: &RecordBatch) -> Result<()> {
        let (columns, each) = (Columns::new(rows), 0..rows.num_rows());
        if *table == *METRICS {
            let (names, parents, units) =
                (columns.get(metrics::metric)?, columns.get(metrics::parent)?, columns.get(metrics::unit)?);
            let (additive, available, ghost) = (
                columns.get(metrics::additive)?,
                columns.get(metrics::available)?,
                columns.get(metrics::ghost)?,
            );
            for row in each.filter(|&row| additive.value(row) && available.value(row) && !ghost.value(row)) {
                let unit = match units.value(row) {
                    "sec" => SECONDS,
                    "occ" | "#" | "" => COUNT,
                    other => other,
                };
                let number = draft.metric(names.value(row), unit, parents.get(row));
                self.metrics.extend(number.map(|number| (names.value(row).to_owned(), number)));
            }
        } else if *table == *LOCATIONS {
            let (ids, ranks, kinds) = (
                columns.get(locations::location_id)?,
                columns.get(locations::rank)?,
                columns.get(locations::r#type)?,
            );
            draft.threads.are_told_apart = true;
            for (row, rank) in each.zip(ranks) {
                self.threads
                    .insert(ids.value(row), draft.threads.number(rank.map(i64::from), ids.value(row).into()));
                self.in_order +=
                    usize::from(self.threads.get(&(self.in_order as i32)) == Some(&self.in_order));
                *draft.profile.threads.get_or_insert(0) +=
                    u64::from(kinds.get(row).is_none_or(|kind| kind == "thread"));
            }
        } else if *table == *CALLPATHS {
            let (ids, parents, regions) = (
                columns.get(callpaths::cnode_id)?,
                columns.get(callpaths::parent_id)?,
                columns.get(callpaths::region)?,
            );
            for row in each {
                let parent = self.nodes.get(&parents.value(row)).copied().filter(|_| parents.is_valid(row));
                let region = draft.name(regions.value(row));
                let node = draft.node(parent, region);
                self.nodes.insert(ids.value(row), node);
                self.cnodes.resize(draft.profile.nodes.len(), 0);
                self.cnodes[node] += 1;
            }
        } else {
            self.add_values(draft, rows)?;
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.merged.bytes + self.regions.tallies.bytes
    }

    fn finish(mut self: Box<Self>, draft: &mut Draft) -> Result<()> {
        self.move_to(draft, None);
        Ok(())
    }
}
