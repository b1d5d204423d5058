//! Time by region or paradigm, in bins.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use foldhash::{HashMap, HashSet};
use tracemill_core::{
    Aggregator, Columns, Error, Quantity, Result, Selection, SourceInfo, Table, result_table, select,
};
use tracemill_parsers::otf2::tables::{calls, locations, traces};
use tracemill_parsers::otf2::{CALLS, LOCATIONS, TRACES};

use super::tree::Tree;
use super::written::Written;
use super::{seconds, value_at};
use crate::groups::{self, MOST_GROUPS};

result_table! {
    /// One row per trace, device, name and bin that has some time, from the heaviest name down. Sum within one device.
    pub static RESULT in timeline_rows = "otf2_timeline" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// `cpu` or `gpu`.
        device: Label;
        /// The region or the paradigm.
        name: Label;
        /// Counted from 0.
        bin: Int32;
        /// When the bin begins.
        start_s: Float64, shown_as(Quantity::Seconds);
        /// When it ends.
        end_s: Float64, shown_as(Quantity::Seconds);
        /// The exclusive time within it, over all threads or streams.
        time_s: Float64, summable, shown_as(Quantity::Seconds);
        /// That over the bin's length: how many of them were there, on average.
        threads: Float64, shown_as(Quantity::Ratio);
        /// The source's path and member.
        source: Label;
    }
}

/// Sums of nanoseconds over equal steps of time, for each of some keys.
#[derive(Debug)]
pub struct Bins<K> {
    /// When the first begins.
    pub start: i64,
    /// The length of each.
    pub width: i64,
    count: usize,
    /// By key, and then by bin.
    pub sums: HashMap<K, Vec<i64>>,
}

impl<K> Default for Bins<K> {
    fn default() -> Self {
        Self::new(0, 0, 1)
    }
}

impl<K> Bins<K> {
    /// `count` bins, which at first reach to `end`.
    pub fn new(start: i64, end: i64, count: usize) -> Self {
        let width = end.saturating_sub(start).max(1).cast_unsigned().div_ceil(count as u64).cast_signed();
        Self { start, width, count, sums: HashMap::default() }
    }
}

impl<K: Eq + std::hash::Hash> Bins<K> {
    /// Adds the time from `from` to `to`, as far as it lies after the start. The bins grow until it fits.
    #[inline]
    pub fn add(&mut self, key: K, from: i64, to: i64) {
        let [from, to] = [from, to].map(|time| time.saturating_sub(self.start).max(0));
        if to <= from {
            return;
        }
        while to > self.width.saturating_mul(self.count as i64) {
            self.width = self.width.saturating_mul(2);
            for sums in self.sums.values_mut() {
                *sums = sums
                    .chunks(2)
                    .map(|pair| pair.iter().fold(0, |sum, &time| time.wrapping_add(sum)))
                    .collect();
                sums.resize(self.count, 0);
            }
        }
        let sums = self.sums.entry(key).or_insert_with(|| vec![0; self.count]);
        let mut now = from;
        for (bin, sum) in sums.iter_mut().enumerate().skip((from / self.width) as usize) {
            let until = self.width.saturating_mul(bin as i64 + 1).min(to);
            *sum = sum.wrapping_add(until - now);
            now = until;
            if now == to {
                break;
            }
        }
    }
}

/// What each trace's threads were doing when.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timeline {
    /// Into how many steps the time is divided. If calls lie beyond the trace's stated length, the steps are longer.
    pub bins: usize,
    /// Whether to add up the regions of each paradigm, such as `mpi`.
    pub by_paradigm: bool,
    /// When the first step begins.
    pub start_ns: i64,
    /// When the last one ends, if not with the trace.
    pub end_ns: Option<i64>,
    /// The ranks to count; all if it is empty.
    pub ranks: Vec<std::ops::RangeInclusive<i64>>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { bins: 50, by_paradigm: false, start_ns: 0, end_ns: None, ranks: Vec::new() }
    }
}

/// One trace's.
#[derive(Debug, Default)]
pub struct Activity {
    streams: HashSet<u64>,
    /// The inclusive time, by path and by whether it was on a GPU.
    bins: Bins<(i64, bool)>,
    tree: Tree,
}

impl Timeline {
    fn add_calls(&self, activity: &mut Activity, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (locations, ranks) = (columns.get(calls::location_id)?, columns.get(calls::rank)?);
        let (starts, durations) = (columns.get(calls::start_ns)?, columns.get(calls::duration_ns)?);
        let is_chosen = |rank: i32| self.ranks.iter().any(|ranks| ranks.contains(&rank.into()));
        for (row, &path) in columns.get(calls::path_id)?.values().iter().enumerate() {
            if self.ranks.is_empty() || value_at(ranks, row).is_some_and(is_chosen) {
                let end = starts
                    .value(row)
                    .saturating_add(durations.value(row))
                    .min(self.end_ns.unwrap_or(i64::MAX));
                activity.bins.add(
                    (path, activity.streams.contains(&locations.value(row))),
                    starts.value(row),
                    end,
                );
            }
        }
        groups::check(activity.bins.sums.len() * self.bins, 4 * MOST_GROUPS)
    }

    /// The exclusive time by device and name: each path's time is its own name's, and not its caller's.
    fn by_name<'a>(&self, activity: &'a Activity) -> BTreeMap<(bool, &'a str), Vec<i64>> {
        let mut names = BTreeMap::new();
        for (&(id, is_on_gpu), inclusive) in &activity.bins.sums {
            let own = activity.tree.paths.get(&id);
            let caller = own.and_then(|own| activity.tree.paths.get(&own.parent?));
            for (path, sign) in [(own, 1), (caller, -1)] {
                let Some(path) = path else { continue };
                let name = if self.by_paradigm { &path.paradigm } else { &path.region };
                let sums = names.entry((is_on_gpu, name.as_str())).or_insert_with(|| vec![0_i64; self.bins]);
                for (sum, time) in sums.iter_mut().zip(inclusive) {
                    *sum = sum.wrapping_add(time.wrapping_mul(sign));
                }
            }
        }
        names
    }
}

impl Aggregator for Timeline {
    type Part = Activity;
    type Total = Written;

    fn needs(&self) -> Result<Vec<Selection>> {
        const MOST_BINS: usize = 100_000;
        if !(1..=MOST_BINS).contains(&self.bins) || self.end_ns.is_some_and(|end| end <= self.start_ns) {
            return Err(Error::Invalid(format!(
                "a timeline has 1 to {MOST_BINS} bins, and ends after it starts"
            )));
        }
        let own = [
            select!(TRACES, traces::{length_ns})?,
            select!(LOCATIONS, locations::{location_id, r#type})?,
            select!(CALLS, calls::{location_id, rank, path_id, start_ns, duration_ns})?,
        ];
        Ok(own.into_iter().chain(Tree::needs()?).collect())
    }

    fn fold(&self, activity: &mut Activity, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        if *table == *CALLS {
            return self.add_calls(activity, rows);
        } else if *table == *TRACES {
            let end = self.end_ns.or(columns.at(traces::length_ns, 0)?);
            activity.bins = Bins::new(self.start_ns, end.unwrap_or(0), self.bins);
        } else if *table == *LOCATIONS {
            let (ids, kinds) = (columns.get(locations::location_id)?, columns.get(locations::r#type)?);
            let on_gpus = (0..rows.num_rows()).filter(|&row| kinds.value(row) == "accelerator stream");
            activity.streams.extend(on_gpus.map(|row| ids.value(row)));
        }
        activity.tree.fold(table, rows)
    }

    fn merge(&self, total: &mut Written, source: &SourceInfo, activity: Activity) -> Result<()> {
        let mut names = Vec::from_iter(self.by_name(&activity));
        names.sort_by_cached_key(|((is_on_gpu, _), sums)| {
            (*is_on_gpu, -sums.iter().map(|&time| i128::from(time)).sum::<i128>())
        });
        let (location, &Bins { start, width, .. }) = (source.location(), &activity.bins);
        let edge = |bin: i32| seconds(start.saturating_add(width.saturating_mul(bin.into())));
        for ((is_on_gpu, name), sums) in names {
            for (time, bin) in sums.into_iter().zip(0..).filter(|&(time, _)| time != 0) {
                let row = timeline_rows::Values {
                    source_id: source.id,
                    device: if is_on_gpu { "gpu" } else { "cpu" },
                    name,
                    bin,
                    start_s: edge(bin),
                    end_s: edge(bin + 1),
                    time_s: seconds(time),
                    threads: time as f64 / width as f64,
                    source: location.as_str(),
                };
                timeline_rows::row(total.next_row(timeline_rows::builder)?, row);
            }
        }
        Ok(())
    }

    fn finish(&self, total: Written) -> Result<RecordBatch> {
        total.finish(timeline_rows::builder)
    }
}
