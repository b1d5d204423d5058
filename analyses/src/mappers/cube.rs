//! Cube: the call tree as it is, a metric at a time.

use std::collections::BTreeMap;

use arrow_array::{Array, RecordBatch};
use foldhash::HashMap;
use tracemill_core::{Columns, Result, Selection, Table, select};
use tracemill_parsers::cube::tables::{callpaths, locations, metrics, regions, values};
use tracemill_parsers::cube::{CALLPATHS, LOCATIONS, METRICS, REGIONS, VALUES};

use super::Mapper;
use crate::draft::tally::{EXCLUSIVE, Tallies, Tally};
use crate::draft::{Draft, Zone};
use crate::model::class::Traits;
use crate::model::{COUNT, Class, Duty, SECONDS, TIME};

/// A remapped profile has this inside its `time`.
const IDLE_THREADS: &str = "omp_idle_threads";

pub(super) fn needs() -> Result<Vec<Selection>> {
    Ok(vec![
        select!(METRICS, metrics::{metric, parent, unit, additive, available, ghost})?,
        select!(REGIONS, regions::{region_id, region, paradigm, role, file})?.where_stored(),
        select!(LOCATIONS, locations::{location_id, rank, thread, r#type, node})?,
        select!(CALLPATHS, callpaths::{cnode_id, parent_id, region_id, region})?,
        VALUES.all(),
    ])
}

/// Where the rows of one of Cube's metrics go.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Target {
    metric: Option<usize>,
    is_idleness: bool,
}

#[derive(Debug, Default)]
pub(super) struct Cube {
    metrics: HashMap<String, Target>,
    traits: HashMap<i32, Traits>,
    threads: HashMap<i32, usize>,
    /// So many locations have their threads' numbers as ids, as nearly always all do.
    in_order: usize,
    /// Whether some thread is not yet known to be a worker.
    has_helpers: bool,
    /// By cnode: its node, and the class of its own region.
    nodes: HashMap<i32, (usize, Class)>,
    /// How many cnodes each node stands for.
    cnodes: Vec<usize>,
    /// By node: whether it or a caller is an OpenMP region.
    is_parallel: Vec<bool>,
    /// The metric and node of the latest rows, and their values.
    open: Option<(Target, usize)>,
    tally: Tally,
    /// The nodes that are settled only at the end of the metric.
    waiting: Tallies,
    regions: Tallies,
    /// By region.
    idleness: Tallies,
    /// By metric and node: the values of cnodes whose region has a namesake of another class.
    misfits: BTreeMap<(usize, usize, Class), Tally>,
}

impl Cube {
    fn move_to(&mut self, draft: &mut Draft, next: Option<(Target, usize)>) {
        if next == self.open {
            return;
        }
        let Some((target, node)) = std::mem::replace(&mut self.open, next) else { return };
        if self.has_helpers && self.is_parallel[node] && !target.is_idleness {
            draft.threads.promote(&self.tally, Duty::Worker);
            self.has_helpers = draft.threads.duties.contains(&Duty::Helper);
        }
        // A helper may still turn out to be a worker.
        let must_wait = self.cnodes[node] > 1
            || target.is_idleness
            || draft.request.view.narrows()
            || self.has_helpers && draft.threads.is_on_a_helper(&self.tally);
        match target.metric.filter(|_| !must_wait) {
            Some(metric) => draft.put(metric, node, &self.tally, &mut self.regions),
            None => self.waiting.change(node, |sum| sum.add_all(&self.tally, |values| values)),
        }
        self.tally.0.clear();
        if next.is_none_or(|(next, _)| next != target) {
            self.end_metric(draft, target);
        }
    }

    fn end_metric(&mut self, draft: &mut Draft, target: Target) {
        let (waiting, mut regions) = (std::mem::take(&mut self.waiting), std::mem::take(&mut self.regions));
        if target.is_idleness {
            let zones = draft.zones();
            for (&node, tally) in waiting.by_key.iter().filter(|(node, _)| zones[**node] == Zone::Inside) {
                let region = draft.profile.nodes[node].region as usize;
                self.idleness.change(region, |sum| sum.add_all(tally, |values| [0.0, values[EXCLUSIVE]]));
            }
        }
        let Some(metric) = target.metric else { return };
        for (key, tally) in draft.put_paths(metric, waiting, |_| true).by_key {
            regions.change(key, |sum| sum.add_all(&tally, |values| values));
        }
        draft.put_regions(metric, &regions);
    }

    fn add_metrics(&mut self, draft: &mut Draft, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (names, parents, units) =
            (columns.get(metrics::metric)?, columns.get(metrics::parent)?, columns.get(metrics::unit)?);
        let (additive, available, ghost) =
            (columns.get(metrics::additive)?, columns.get(metrics::available)?, columns.get(metrics::ghost)?);
        for row in (0..rows.num_rows())
            .filter(|&row| additive.value(row) && available.value(row) && !ghost.value(row))
        {
            let unit = match units.value(row) {
                "sec" => SECONDS,
                "occ" | "#" | "" => COUNT,
                other => other,
            };
            let name = names.value(row);
            let is_idleness = name == IDLE_THREADS && draft.wants_threads();
            let target = Target { metric: draft.metric(name, unit, parents.get(row)), is_idleness };
            self.metrics.extend((target != Target::default()).then(|| (name.to_owned(), target)));
        }
        Ok(())
    }

    fn add_regions(&mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (names, files) = (columns.get(regions::region)?, columns.get(regions::file)?);
        let (paradigms, roles) = (columns.get(regions::paradigm)?, columns.get(regions::role)?);
        for (row, &id) in columns.get(regions::region_id)?.values().iter().enumerate() {
            self.traits.insert(
                id,
                Traits::of_region(names.value(row), paradigms.get(row), roles.get(row), files.get(row)),
            );
        }
        Ok(())
    }

    fn add_locations(&mut self, draft: &mut Draft, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ids, kinds, hosts) = (
            columns.get(locations::location_id)?,
            columns.get(locations::r#type)?,
            columns.get(locations::node)?,
        );
        draft.threads.are_told_apart = true;
        for (row, (rank, thread)) in
            columns.get(locations::rank)?.iter().zip(columns.get(locations::thread)?).enumerate()
        {
            let (id, thread) = (ids.value(row), thread.unwrap_or(0));
            let duty = match kinds.get(row) {
                None | Some("thread") if thread == 0 => Duty::Main,
                None | Some("thread") => draft.duty_of_others(),
                Some("metric") => Duty::Other,
                Some(_) => Duty::Gpu,
            };
            let Some(number) = draft.threads.number(rank.map(i64::from), id.into(), thread, duty) else {
                continue;
            };
            // Score-P names a node `node NAME`.
            hosts
                .get(row)
                .into_iter()
                .for_each(|host| draft.set_host(number, host.strip_prefix("node ").unwrap_or(host)));
            self.has_helpers |= duty == Duty::Helper;
            self.threads.insert(id, number);
            self.in_order += usize::from(self.threads.get(&(self.in_order as i32)) == Some(&self.in_order));
        }
        Ok(())
    }

    fn add_call_paths(&mut self, draft: &mut Draft, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ids, parents) = (columns.get(callpaths::cnode_id)?, columns.get(callpaths::parent_id)?);
        let (region_ids, names) = (columns.get(callpaths::region_id)?, columns.get(callpaths::region)?);
        for row in 0..rows.num_rows() {
            let parent =
                self.nodes.get(&parents.value(row)).map(|&(node, _)| node).filter(|_| parents.is_valid(row));
            let (name, traits) = (names.value(row), self.traits.get(&region_ids.value(row)).copied());
            let (region, traits) =
                (draft.name(name), traits.unwrap_or_else(|| Traits::of_region(name, None, None, None)));
            draft.set_traits(region, traits);
            let node = draft.node(parent, region);
            self.nodes.insert(ids.value(row), (node, traits.class));
            self.cnodes.resize(draft.profile.nodes.len(), 0);
            self.cnodes[node] += 1;
            self.is_parallel.resize(draft.profile.nodes.len(), false);
            self.is_parallel[node] =
                traits.is_openmp || parent.is_some_and(|parent| self.is_parallel[parent]);
        }
        Ok(())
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
            let (target, place) =
                (self.metrics.get(metrics.value(start)).copied(), self.nodes.get(&cnode).copied());
            let cell = target.zip(place.map(|(node, _)| node));
            let ids = &locations.values()[start..end];
            let (inclusive, exclusive) = (&inclusive.values()[start..end], &exclusive.values()[start..end]);
            if let Some((metric, (node, class))) = target.and_then(|target| target.metric).zip(place)
                && draft.wants_threads()
                && class != draft.profile.class(draft.profile.nodes[node].region)
            {
                let values: Vec<_> = ids
                    .iter()
                    .zip(exclusive)
                    .filter_map(|(&id, &own)| Some((self.thread_of(id)?, own)))
                    .collect();
                let tally = self.misfits.entry((metric, node, class)).or_default();
                values.into_iter().for_each(|(thread, own)| tally.add(thread, [0.0, own]));
            }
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
        if *table == *METRICS {
            self.add_metrics(draft, rows)
        } else if *table == *REGIONS {
            self.add_regions(rows)
        } else if *table == *LOCATIONS {
            self.add_locations(draft, rows)
        } else if *table == *CALLPATHS {
            self.add_call_paths(draft, rows)
        } else {
            self.add_values(draft, rows)
        }
    }

    fn memory(&self) -> usize {
        self.waiting.bytes + self.regions.bytes + self.idleness.bytes
    }

    fn finish(mut self: Box<Self>, draft: &mut Draft) -> Result<()> {
        self.move_to(draft, None);
        if let Some(time) = self.metrics.get(TIME).and_then(|target| target.metric) {
            draft.add_to_threads(time, &self.idleness, -1.0);
        }
        let zones = draft.zones();
        for ((metric, node, class), part) in
            self.misfits.into_iter().filter(|((_, node, _), _)| zones[*node] == Zone::Inside)
        {
            draft.reclass(metric, node, &part, class);
        }
        Ok(())
    }
}
