//! OTF2: the sums that the parser has made of each location's calls. The call paths come after them.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use foldhash::HashMap;
use tracemill_aggregators::otf2::value_at;
use tracemill_core::{Columns, Result, Selection, Table, select};
use tracemill_parsers::otf2::tables::{callpaths, locations, profile, regions};
use tracemill_parsers::otf2::{CALLPATHS, LOCATIONS, PROFILE, REGIONS};

use super::{Mapper, apex};
use crate::draft::tally::{EXCLUSIVE, Tallies, Tally};
use crate::draft::{Draft, Zone};
use crate::model::class::Traits;
use crate::model::{COUNT, Duty, SECONDS, TIME, VISITS};

pub(super) fn needs() -> Result<Vec<Selection>> {
    Ok(vec![
        select!(LOCATIONS, locations::{location_id, rank, thread, r#type, node})?,
        select!(REGIONS, regions::{region_id, region, paradigm, role, file})?,
        select!(PROFILE, profile::{location_id, path_id, metric, unit, exclusive})?,
        select!(CALLPATHS, callpaths::{path_id, parent_id, region, region_id})?,
    ])
}

/// A call path of the trace. Its position is its key in the tallies.
#[derive(Clone, Copy, Debug, Default)]
struct Path {
    parent: Option<usize>,
    region: u32,
    traits: Traits,
}

#[derive(Debug, Default)]
pub(super) struct Otf2 {
    threads: HashMap<u64, usize>,
    traits: HashMap<i64, Traits>,
    positions: HashMap<i64, usize>,
    paths: Vec<Path>,
    /// Positions, of which a caller's comes before its callees'.
    order: Vec<usize>,
    /// The draft's number for each metric that has been met.
    metrics: HashMap<String, Option<usize>>,
    /// By metric and then path.
    values: BTreeMap<usize, Tallies>,
}

impl Otf2 {
    fn position(&mut self, id: i64) -> usize {
        *self.positions.entry(id).or_insert_with(|| {
            self.paths.push(Path::default());
            self.paths.len() - 1
        })
    }

    fn add_locations(&mut self, draft: &mut Draft, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ids, ranks) = (columns.get(locations::location_id)?, columns.get(locations::rank)?);
        let (kinds, hosts) = (columns.get(locations::r#type)?, columns.get(locations::node)?);
        draft.threads.are_told_apart = true;
        for (row, &thread) in columns.get(locations::thread)?.values().iter().enumerate() {
            let duty = match kinds.value(row) {
                "cpu thread" if thread == 0 => Duty::Main,
                "cpu thread" => draft.duty_of_others(),
                "accelerator stream" => Duty::Gpu,
                _ => continue,
            };
            let (id, rank) = (ids.value(row), value_at(ranks, row).map(i64::from));
            let Some(number) = draft.threads.number(rank, id.cast_signed(), thread, duty) else { continue };
            hosts.get(row).into_iter().for_each(|host| draft.set_host(number, host));
            self.threads.insert(id, number);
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

    fn metric(&mut self, draft: &mut Draft, name: &str, unit: &str) -> Option<usize> {
        if let Some(&known) = self.metrics.get(name) {
            return known;
        }
        let unit = if matches!(unit, "#" | "") { COUNT } else { unit };
        if unit == SECONDS && name != TIME {
            draft.profile.notes.push(format!("it has samples too, which `--metric '{name}'` shows"));
        }
        *self.metrics.entry(name.to_owned()).or_insert(draft.metric(name, unit, None))
    }

    fn add_values(&mut self, draft: &mut Draft, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (locations, paths) = (columns.get(profile::location_id)?, columns.get(profile::path_id)?);
        let (metrics, units) = (columns.get(profile::metric)?, columns.get(profile::unit)?);
        for (row, &value) in columns.get(profile::exclusive)?.values().iter().enumerate() {
            let Some(&thread) = self.threads.get(&locations.value(row)) else { continue };
            let Some(metric) = self.metric(draft, metrics.value(row), units.value(row)) else { continue };
            let path = self.position(paths.value(row));
            let values = self.values.entry(metric).or_default();
            values.add(path, thread, [value; 2]);
            draft.request.check(values.bytes)?;
        }
        Ok(())
    }

    fn add_call_paths(&mut self, draft: &mut Draft, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (parents, regions) = (columns.get(callpaths::parent_id)?, columns.get(callpaths::region_id)?);
        let names = columns.get(callpaths::region)?;
        for (row, &id) in columns.get(callpaths::path_id)?.values().iter().enumerate() {
            let traits = value_at(regions, row)
                .and_then(|region| self.traits.get(&region).copied())
                .unwrap_or_default();
            let (position, region) = (self.position(id), draft.name(names.value(row)));
            let parent = value_at(parents, row).map(|parent| self.position(parent));
            draft.set_traits(region, traits);
            self.paths[position] = Path { parent, region, traits };
            self.order.push(position);
        }
        Ok(())
    }

    /// Each path's values in the first metric, which tell who entered it.
    fn entered(&self) -> impl Iterator<Item = (usize, &Tally)> {
        self.values
            .values()
            .take(1)
            .flat_map(|values| &values.by_key)
            .map(|(&position, tally)| (position, tally))
    }

    fn assign_duties(&self, draft: &mut Draft) {
        for (_, tally) in self.entered().filter(|(position, _)| self.paths[*position].traits.is_openmp) {
            draft.threads.promote(tally, Duty::Worker);
        }
        // APEX gives the first thread no call while it waits for its pool.
        let is_on_a_worker = |tally: &Tally| {
            draft
                .threads
                .duties
                .iter()
                .zip(&tally.0)
                .any(|(duty, values)| duty.works() && *values != [0.0; 2])
        };
        if !self.entered().any(|(_, tally)| is_on_a_worker(tally)) {
            let mut all = Tally::default();
            self.entered().for_each(|(_, tally)| all.add_all(tally, |values| values));
            return draft.threads.hand_over_to(&all);
        }
        apex::find_pool(
            draft,
            &Vec::from_iter(self.entered().map(|(position, tally)| (self.paths[position].region, tally))),
        );
    }

    /// An OpenMP worker's calls begin at the parallel region. They are filed under the main thread's way there, as a
    /// profile has them; if there are several, then under as much as those have in common.
    ///
    /// Returns each path's node, and for such a root of several ways, the nodes of those.
    fn place(&self, draft: &mut Draft) -> (Vec<usize>, Vec<(usize, Vec<usize>)>) {
        let mut is_of_workers = vec![false; self.paths.len()];
        for &position in &self.order {
            let path = self.paths[position];
            is_of_workers[position] =
                path.parent.map_or(path.traits.is_openmp, |parent| is_of_workers[parent]);
        }
        let (of_workers, of_others): (Vec<usize>, Vec<usize>) =
            self.order.iter().partition(|&&position| is_of_workers[position]);
        let (mut nodes, mut ways, mut uncertain) =
            (vec![0; self.paths.len()], HashMap::<u32, Vec<usize>>::default(), Vec::new());
        for position in of_others.into_iter().chain(of_workers) {
            let Path { parent, region, traits } = self.paths[position];
            let own_ways = ways.get(&region).filter(|_| parent.is_none() && is_of_workers[position]);
            let parent = parent.map(|parent| nodes[parent]).or_else(|| common_caller(draft, own_ways?));
            nodes[position] = draft.node(parent, region);
            match own_ways {
                Some(own_ways) => {
                    uncertain.extend((own_ways.len() > 1).then(|| (nodes[position], own_ways.clone())))
                }
                None if traits.is_openmp && parent.is_some() => {
                    ways.entry(region).or_default().push(nodes[position])
                }
                None => {}
            }
        }
        (nodes, uncertain)
    }
}

/// The innermost node that calls all of these.
fn common_caller(draft: &Draft, callees: &[usize]) -> Option<usize> {
    let nodes = &draft.profile.nodes;
    let meet = |a: Option<usize>, b: Option<usize>| {
        let (mut a, mut b) = (a?, b?);
        while a != b {
            // A caller has a lower number than its callees.
            (a, b) = (a.min(b), nodes[a.max(b)].parent?);
        }
        Some(a)
    };
    callees.iter().map(|&callee| nodes[callee].parent).reduce(meet)?
}

impl Mapper for Otf2 {
    fn fold(&mut self, draft: &mut Draft, table: &Table, rows: &RecordBatch) -> Result<()> {
        if *table == *LOCATIONS {
            // So that they come first, whichever location is read first.
            self.metric(draft, TIME, SECONDS);
            self.metric(draft, VISITS, COUNT);
            self.add_locations(draft, rows)
        } else if *table == *REGIONS {
            self.add_regions(rows)
        } else if *table == *PROFILE {
            self.add_values(draft, rows)
        } else {
            self.add_call_paths(draft, rows)
        }
    }

    fn memory(&self) -> usize {
        self.values.values().map(|values| values.bytes).sum::<usize>() + 4 * size_of_val(&*self.paths)
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<()> {
        // Past a limit, a trace can have values without paths.
        if self.order.len() < self.paths.len() || self.values.is_empty() {
            draft.profile.refusal = Some("it has no calls".to_owned());
            return Ok(());
        }
        self.assign_duties(draft);
        let (nodes, uncertain) = self.place(draft);
        let zones: Vec<Zone> = draft.zones();
        if let Some((node, _)) =
            uncertain.iter().find(|(node, ways)| ways.iter().any(|&way| zones[way] != zones[*node]))
        {
            let region = draft.profile.region(*node);
            draft.profile.refusal = Some(format!(
                "its OpenMP workers do not record by which of several ways `{region}` was reached"
            ));
        }
        for (metric, values) in self.values {
            let mut paths = Tallies::default();
            for (position, tally) in values.by_key {
                paths.change(nodes[position], |sum| sum.add_all(&tally, |values| values));
            }
            draft.put_all(metric, paths, EXCLUSIVE)?;
        }
        Ok(())
    }
}
