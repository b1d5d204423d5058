//! TAU: regions from the flat rows, and paths from the chains that divide those. Samples, phases and
//! parameters divide the same time again, and are left out.

use std::collections::BTreeMap;

use arrow_array::{Array, Float64Array, RecordBatch};
use foldhash::HashMap;
use tracemill_core::{Columns, Result, Selection, Table, Texts, select};
use tracemill_parsers::tau::{DERIVED, THREADS, TIMERS, function_of};

use super::{Mapper, tau_chains};
use crate::draft::{Draft, Regions};
use crate::model::{COUNT, SECONDS, VISITS};
use crate::tally::{EXCLUSIVE, INCLUSIVE, Tallies, Tally};
use crate::{Figures, Stats};
use tracemill_parsers::tau::tables::{derived, owner, threads, timer, timers};

const ARROW: &str = " => ";
/// Text profiles keep 16 digits, so chains add up to their timer only this closely.
const ROUNDING: f64 = 1e-9;

pub(super) fn needs() -> Result<Vec<Selection>> {
    Ok(vec![
        select!(THREADS, threads::{node, context, thread, snapshots})?,
        select!(TIMERS, timers::{node, context, thread, name, kind, metric, unit, calls, exclusive, inclusive})?,
        select!(DERIVED, derived::{statistic, entity, name, kind, metric, unit, calls, exclusive, inclusive})?,
    ])
}

#[derive(Debug, Default)]
pub(super) struct Tau {
    /// A flat timer is a chain of one frame.
    chains: Vec<Vec<u32>>,
    by_frames: HashMap<Vec<u32>, usize>,
    by_name: HashMap<String, usize>,
    name_bytes: usize,
    /// Each metric's name and its number in the draft. The first one's rows give the calls.
    metrics: Vec<(String, Option<usize>)>,
    visits: Option<usize>,
    /// By metric and then chain.
    values: BTreeMap<usize, Tallies>,
    /// The stored statistics of the flat timers, by metric and name. They serve if there is nothing else.
    summary: BTreeMap<(usize, String), Figures>,
}

fn thread_numbers(draft: &mut Draft, rows: &RecordBatch) -> Result<Vec<usize>> {
    let columns = Columns::new(rows);
    let (nodes, contexts, threads) =
        (columns.get(owner::node)?, columns.get(owner::context)?, columns.get(owner::thread)?);
    let within =
        |row| i64::from(contexts.value(row)) << i32::BITS | i64::from(threads.value(row).cast_unsigned());
    draft.threads.are_told_apart = true;
    let mut latest = None;
    let mut number = |row| match (latest, (nodes.value(row), within(row))) {
        (Some((known, number)), thread) if known == thread => number,
        (_, thread) => latest.insert((thread, draft.threads.number(Some(thread.0.into()), thread.1))).1,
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
    fn chain(&mut self, frames: Vec<u32>) -> usize {
        *self.by_frames.entry(frames).or_insert_with_key(|frames| {
            self.chains.push(frames.clone());
            self.chains.len() - 1
        })
    }

    fn named(&mut self, draft: &mut Draft, name: &str) -> usize {
        if let Some(&chain) = self.by_name.get(name) {
            return chain;
        }
        let chain = self.chain(name.split(ARROW).map(|frame| draft.name(function_of(frame))).collect());
        self.name_bytes += 3 * name.len();
        *self.by_name.entry(name.to_owned()).or_insert(chain)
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
        let (mut counted_kinds, mut chains) = (Vec::new(), Vec::new());
        // For each metric of the batch, the rows of each chain.
        let mut sorted: Vec<(_, Measure, Vec<Vec<u32>>)> = Vec::new();
        for row in 0..rows.num_rows() {
            let is_counted = || matches!(timers.kinds.value(row), "flat" | "callpath");
            if !once_per_label(&mut counted_kinds, timers.kinds.number(row), is_counted) {
                continue;
            }
            let chain = once_per_label(&mut chains, timers.names.number(row), || {
                self.named(draft, timers.names.value(row))
            });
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
                let rows = || rows.iter().map(|&row| row as usize);
                if let Some(metric) = measure.metric {
                    self.values.entry(metric).or_default().change(chain, |tally| {
                        rows().for_each(|row| tally.add(threads[row], measure.scaled(timers.sides(row))))
                    });
                }
                if let Some(visits) = measure.visits {
                    self.values.entry(visits).or_default().change(chain, |tally| {
                        rows().for_each(|row| tally.add(threads[row], [timers.calls(row); 2]))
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
                let figures = self.summary.entry((metric, timers.names.value(row).to_owned())).or_default();
                (*field(&mut figures.inclusive), *field(&mut figures.exclusive)) = values.map(Some).into();
            }
        }
        Ok(())
    }

    /// Moves what a timer's chains account for out of its flat row. What is left ran without a caller.
    fn leave_remainders(&self, values: &mut Tallies) {
        let mut divided: BTreeMap<usize, Tally> = BTreeMap::new();
        for (&chain, tally) in &values.by_key {
            if let [callers @ .., last] = &self.chains[chain][..]
                && let Some(&flat) = self.by_frames.get(&[*last][..]).filter(|_| !callers.is_empty())
            {
                let once = |[inclusive, exclusive]: [f64; 2]| {
                    [if callers.contains(last) { 0.0 } else { inclusive }, exclusive]
                };
                divided.entry(flat).or_default().add_all(tally, once);
            }
        }
        for (flat, parts) in divided {
            let Some(whole) = values.by_key.get_mut(&flat) else { continue };
            for (whole, parts) in whole.0.iter_mut().zip(parts.0) {
                let left = [whole[INCLUSIVE] - parts[INCLUSIVE], whole[EXCLUSIVE] - parts[EXCLUSIVE]];
                let is_left = left[EXCLUSIVE].abs() > ROUNDING * whole[EXCLUSIVE].abs();
                *whole =
                    if is_left { [left[INCLUSIVE].max(left[EXCLUSIVE]), left[EXCLUSIVE]] } else { [0.0; 2] };
            }
            if whole.0.iter().all(|values| *values == [0.0; 2]) {
                values.by_key.remove(&flat);
            }
        }
    }

    fn put_timers(mut self, draft: &mut Draft) -> Result<()> {
        let mut metrics = std::mem::take(&mut self.values);
        for (&metric, values) in &mut metrics {
            let mut regions = Regions::default();
            for (&chain, tally) in values.by_key.iter().filter(|(chain, _)| self.chains[**chain].len() == 1) {
                regions.add(self.chains[chain][0], false, tally);
            }
            draft.put_regions(metric, regions);
            if draft.wants_paths() {
                self.leave_remainders(values);
            }
        }
        if !draft.wants_paths() {
            return Ok(());
        }
        let is_used = |chain: &usize| metrics.values().any(|values| values.by_key.contains_key(chain));
        let used: Vec<_> = (0..self.chains.len()).filter(is_used).collect();
        let nodes =
            tau_chains::place(draft, &used.iter().map(|&chain| &*self.chains[chain]).collect::<Vec<_>>());
        for (metric, values) in metrics {
            let (mut paths, mut stored) = (Tallies::default(), Tallies::default());
            for (tally, &node) in
                used.iter().zip(&nodes).filter_map(|(chain, node)| Some((values.by_key.get(chain)?, node)))
            {
                paths.change(node, |sum| sum.add_all(tally, |values| [values[EXCLUSIVE]; 2]));
                stored.change(node, |sum| sum.add_all(tally, |values| values));
            }
            // TAU stores no inclusive calls, nor any value for a frame that stands for unknown callers.
            draft.complete(&mut paths, EXCLUSIVE)?;
            if Some(metric) != self.visits {
                paths.by_key.extend(stored.by_key);
            }
            paths.by_key.iter().for_each(|(&node, tally)| draft.put_path(metric, node, tally));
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
        let nodes: Vec<_> =
            self.summary.keys().filter_map(|(_, name)| draft.path([function_of(name)])).collect();
        for (((metric, _), figures), node) in self.summary.into_iter().zip(nodes) {
            draft.add_reduced(metric, node, figures);
        }
        Ok(())
    }
}
