//! TAU: regions from the flat rows, and paths from the chains that divide those. Samples divide a timer's own time.
//! Phases and parameters divide the same time again, and are left out.

mod duties;
mod samples;
mod settle;
mod tree;

use std::collections::BTreeMap;

use arrow_array::{Array, Float64Array, RecordBatch};
use foldhash::HashMap;
use tracemill_core::{Columns, Result, Selection, Table, Texts, select};
use tracemill_parsers::tau::tables::{derived, metadata, owner, threads, timer, timers};
use tracemill_parsers::tau::{DERIVED, METADATA, THREADS, TIMERS, function_of};

use self::samples::Stack;
use super::Mapper;
use crate::draft::Draft;
use crate::draft::tally::Tallies;
use crate::model::class::Traits;
use crate::model::{COUNT, Class, Duty, Figures, SECONDS, Stats, VISITS};

const ARROW: &str = " => ";
const HOST_KEYS: [&str; 2] = ["Hostname", "Node Name"];

pub(super) fn needs() -> Result<Vec<Selection>> {
    Ok(vec![
        select!(THREADS, threads::{node, context, thread, snapshots})?,
        select!(METADATA, metadata::{node, key, value})?.where_stored(),
        select!(TIMERS, timers::{node, context, thread, name, kind, groups, metric, unit, calls, exclusive, inclusive})?,
        select!(DERIVED, derived::{statistic, entity, name, kind, metric, unit, calls, exclusive, inclusive})?,
    ])
}

/// Some timers, each of which calls the next, and for samples what ran inside the last. A flat timer is a chain of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Chain {
    timers: Vec<u32>,
    sampled: Stack,
}

#[derive(Debug, Default)]
pub(super) struct Tau {
    chains: Vec<Chain>,
    by_frames: HashMap<Chain, usize>,
    /// `None` for the name of a sample's caller, which has no time of its own.
    by_name: HashMap<String, Option<usize>>,
    name_bytes: usize,
    /// By rank.
    hosts: HashMap<i32, String>,
    /// Each metric's name and its number in the draft. The first one's rows give the calls.
    metrics: Vec<(String, Option<usize>)>,
    visits: Option<usize>,
    /// By metric and then chain.
    values: BTreeMap<usize, Tallies>,
    /// The stored statistics of the flat timers, by metric and name. They serve if there is nothing else.
    summary: BTreeMap<usize, BTreeMap<String, Figures>>,
}

/// `None` for a thread that the view leaves out.
fn thread_numbers(draft: &mut Draft, rows: &RecordBatch) -> Result<Vec<Option<usize>>> {
    let columns = Columns::new(rows);
    let (nodes, contexts, threads) =
        (columns.get(owner::node)?, columns.get(owner::context)?, columns.get(owner::thread)?);
    draft.threads.are_told_apart = true;
    let mut latest = None;
    let mut number = |row| match (latest, [nodes.value(row), contexts.value(row), threads.value(row)]) {
        (Some((known, number)), owner) if known == owner => number,
        (_, owner @ [rank, context, thread]) => {
            let key = i64::from(context) << i32::BITS | i64::from(thread.cast_unsigned());
            let duty = if thread == 0 { Duty::Main } else { draft.duty_of_others() };
            latest.insert((owner, draft.threads.number(Some(rank.into()), key, thread, duty))).1
        }
    };
    Ok((0..rows.num_rows()).map(&mut number).collect())
}

/// What `make` gives for the label in a row, which is asked once for each label of a batch.
#[inline]
fn once_per_label<T: Copy>(known: &mut Vec<Option<T>>, label: Option<usize>, make: impl FnOnce() -> T) -> T {
    let place = label.map_or(0, |label| label + 1);
    if known.len() <= place {
        known.resize(place + 1, None);
    }
    *known[place].get_or_insert_with(make)
}

/// How the rows of one of TAU's metrics are read.
#[derive(Clone, Copy)]
struct Measure {
    /// The draft's numbers for it and, if its rows give them, for the calls.
    metric: Option<usize>,
    visits: Option<usize>,
    per_unit: f64,
}

impl Measure {
    #[inline]
    fn scaled(self, sides: [f64; 2]) -> [f64; 2] {
        sides.map(|side| side / self.per_unit)
    }
}

/// The columns that `tau_timers` and `tau_derived` share.
struct Timers<'a> {
    names: Texts<'a>,
    kinds: Texts<'a>,
    metrics: Texts<'a>,
    units: Texts<'a>,
    calls: &'a Float64Array,
    inclusive: &'a Float64Array,
    exclusive: &'a Float64Array,
}

#[inline]
fn or_zero(values: &Float64Array, row: usize) -> f64 {
    if values.is_valid(row) { values.value(row) } else { 0.0 }
}

impl<'a> Timers<'a> {
    fn of(rows: &'a RecordBatch) -> Result<Self> {
        let columns = Columns::new(rows);
        Ok(Self {
            names: columns.get(timer::name)?,
            kinds: columns.get(timer::kind)?,
            metrics: columns.get(timer::metric)?,
            units: columns.get(timer::unit)?,
            calls: columns.get(timer::calls)?,
            inclusive: columns.get(timer::inclusive)?,
            exclusive: columns.get(timer::exclusive)?,
        })
    }

    #[inline]
    fn calls(&self, row: usize) -> f64 {
        or_zero(self.calls, row)
    }

    #[inline]
    fn sides(&self, row: usize) -> [f64; 2] {
        let (inclusive, exclusive) = (or_zero(self.inclusive, row), or_zero(self.exclusive, row));
        // APEX never stops a thread's root, which so has no time of its own but has lost its callees'.
        if inclusive == 0.0 && exclusive < 0.0 { [-exclusive, 0.0] } else { [inclusive, exclusive] }
    }
}

impl Tau {
    fn chain(&mut self, chain: Chain) -> usize {
        *self.by_frames.entry(chain).or_insert_with_key(|chain| {
            self.chains.push(chain.clone());
            self.chains.len() - 1
        })
    }

    fn of_timers(&self, timers: &[u32]) -> Option<usize> {
        self.by_frames.get(&Chain { timers: timers.to_vec(), sampled: Stack::new() }).copied()
    }

    fn named(&mut self, draft: &mut Draft, name: &str, kind: &str, groups: &str) -> Option<usize> {
        if let Some(&chain) = self.by_name.get(name) {
            return chain;
        }
        self.name_bytes += 3 * name.len();
        let parts = if kind == "sample_path" {
            samples::split(draft, name)
        } else {
            Some((name.split(ARROW).collect(), Stack::new()))
        };
        let chain = parts.map(|(frames, sampled)| {
            let timers: Vec<_> = frames.into_iter().map(|frame| draft.name(function_of(frame))).collect();
            if kind == "flat" {
                let traits = Traits::of_timer(name, groups);
                draft.profile.has_throttled_mpi |=
                    traits.class == Class::Mpi && groups.contains("TAU_DISABLE");
                draft.set_traits(timers[0], traits);
            }
            self.chain(Chain { timers, sampled })
        });
        *self.by_name.entry(name.to_owned()).or_insert(chain)
    }

    fn add_hosts(&mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ranks, keys, values) =
            (columns.get(owner::node)?, columns.get(metadata::key)?, columns.get(metadata::value)?);
        for row in (0..rows.num_rows()).filter(|&row| HOST_KEYS.contains(&keys.value(row))) {
            self.hosts.entry(ranks.value(row)).or_insert_with(|| values.value(row).to_owned());
        }
        Ok(())
    }

    fn measure(&mut self, draft: &mut Draft, name: &str, unit: &str) -> Measure {
        let (unit, per_unit) = match unit {
            "us" => (SECONDS, 1e6),
            "ms" => (SECONDS, 1e3),
            other => (other, 1.0),
        };
        let position = self.metrics.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            self.metrics.push((name.to_owned(), draft.metric(name, unit, None)));
            self.visits = self.visits.or_else(|| draft.metric(VISITS, COUNT, None));
            self.metrics.len() - 1
        });
        Measure { metric: self.metrics[position].1, visits: self.visits.filter(|_| position == 0), per_unit }
    }

    /// Rows come by thread and are kept by chain. They are sorted by chain first, since adding them as they come
    /// would touch another part of memory each time.
    fn add_timers(&mut self, draft: &mut Draft, rows: &RecordBatch) -> Result<()> {
        let (timers, threads) = (Timers::of(rows)?, thread_numbers(draft, rows)?);
        let (groups, mut counted_kinds, mut chains) =
            (Columns::new(rows).get(timer::groups)?, Vec::new(), Vec::new());
        // For each metric of the batch, the rows of each chain.
        let mut sorted: Vec<(_, Measure, Vec<Vec<u32>>)> = Vec::new();
        for row in 0..rows.num_rows() {
            let is_counted = || matches!(timers.kinds.value(row), "flat" | "callpath" | "sample_path");
            if !once_per_label(&mut counted_kinds, timers.kinds.number(row), is_counted) {
                continue;
            }
            let named = || {
                self.named(
                    draft,
                    timers.names.value(row),
                    timers.kinds.value(row),
                    groups.get(row).unwrap_or_default(),
                )
            };
            let Some(chain) = once_per_label(&mut chains, timers.names.number(row), named) else { continue };
            let labels = (timers.metrics.number(row), timers.units.number(row));
            let position = sorted.iter().position(|(known, ..)| *known == labels).unwrap_or_else(|| {
                let measure = self.measure(draft, timers.metrics.value(row), timers.units.value(row));
                sorted.push((labels, measure, Vec::new()));
                sorted.len() - 1
            });
            let by_chain = &mut sorted[position].2;
            if by_chain.len() <= chain {
                by_chain.resize_with(self.chains.len(), Vec::new);
            }
            by_chain[chain].push(row as u32);
        }
        for (_, measure, by_chain) in sorted {
            for (chain, rows) in by_chain.iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
                let rows = || rows.iter().filter_map(|&row| Some((row as usize, threads[row as usize]?)));
                if let Some(metric) = measure.metric {
                    self.values.entry(metric).or_default().change(chain, |tally| {
                        rows().for_each(|(row, thread)| tally.add(thread, measure.scaled(timers.sides(row))))
                    });
                }
                if let Some(visits) = measure.visits.filter(|_| self.chains[chain].sampled.is_empty()) {
                    self.values.entry(visits).or_default().change(chain, |tally| {
                        rows().for_each(|(row, thread)| tally.add(thread, [timers.calls(row); 2]))
                    });
                }
                draft.request.check(self.memory())?;
            }
        }
        Ok(())
    }

    fn add_derived(&mut self, draft: &mut Draft, rows: &RecordBatch) -> Result<()> {
        let (columns, timers) = (Columns::new(rows), Timers::of(rows)?);
        let (statistics, entities) = (columns.get(derived::statistic)?, columns.get(derived::entity)?);
        for row in (0..rows.num_rows())
            .filter(|&row| entities.value(row) == "timer" && timers.kinds.value(row) == "flat")
        {
            let field: fn(&mut Stats) -> &mut Option<f64> = match statistics.value(row) {
                "total" => |stats| &mut stats.sum,
                "max_no_null" => |stats| &mut stats.max_thread,
                _ => continue,
            };
            let measure = self.measure(draft, timers.metrics.value(row), timers.units.value(row));
            let own = measure.metric.map(|metric| (metric, measure.scaled(timers.sides(row))));
            for (metric, values) in
                own.into_iter().chain(measure.visits.map(|visits| (visits, [timers.calls(row); 2])))
            {
                let figures = self
                    .summary
                    .entry(metric)
                    .or_default()
                    .entry(timers.names.value(row).to_owned())
                    .or_default();
                (*field(&mut figures.inclusive), *field(&mut figures.exclusive)) = values.map(Some).into();
            }
        }
        Ok(())
    }
}

impl Mapper for Tau {
    fn fold(&mut self, draft: &mut Draft, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        if *table == *THREADS {
            // A summary file declares one thread, for its metadata.
            let snapshots = columns.get(threads::snapshots)?;
            let mut measured = (0..rows.num_rows()).filter(|&row| snapshots.value(row) > 0);
            return measured.try_for_each(|row| thread_numbers(draft, &rows.slice(row, 1)).map(drop));
        }
        if *table == *TIMERS {
            self.add_timers(draft, rows)
        } else if *table == *METADATA {
            self.add_hosts(rows)
        } else if self.values.is_empty() {
            self.add_derived(draft, rows)
        } else {
            Ok(())
        }
    }

    fn memory(&self) -> usize {
        self.name_bytes + self.values.values().map(|values| values.bytes).sum::<usize>()
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<()> {
        if !self.values.is_empty() {
            return self.put_timers(draft);
        }
        for (metric, timers) in self.summary {
            let placed = |(name, figures): (String, _)| Some((draft.path([function_of(&name)])?, figures));
            let paths = timers.into_iter().filter_map(placed).collect();
            draft.put_reduced(metric, paths);
        }
        Ok(())
    }
}
