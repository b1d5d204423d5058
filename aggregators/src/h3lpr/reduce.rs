//! H3LPR's reduction over ranks, joined by path.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Columns, Error, Result, Selection, SourceInfo, Table, result_table};
use tracemill_parsers::h3lpr::{RANK_TIMERS, split_path};

use crate::spread::Spread;
use tracemill_parsers::h3lpr::tables::rank_timers;

result_table! {
    /// One row per timer, in pre-order. Do not sum across levels.
    pub static SUMMARY in summary = "h3lpr_summary" {
        /// As in `h3lpr_timers`.
        name: Label;
        /// As in `h3lpr_timers`.
        level: Int32;
        /// As in `h3lpr_timers`.
        mean_s: Float64;
        /// As in `h3lpr_timers`.
        percent: Float64;
        /// As in `h3lpr_timers`.
        per_call_s: Float64;
        /// As in `h3lpr_timers`.
        min_s: Float64;
        /// As in `h3lpr_timers`.
        max_s: Float64;
        /// As in `h3lpr_timers`.
        stddev_s: Float64;
        /// As in `h3lpr_timers`.
        mean_calls: Int64;
        /// As in `h3lpr_timers`.
        min_calls: Int64;
        /// As in `h3lpr_timers`.
        max_calls: Int64;
        /// Its time on the lowest rank, or there its children's if it is a ghost.
        first_rank_s: Float64;
        /// The ranks of the run.
        ranks: Int64;
    }
}

/// Reduces each rank's timers to H3LPR's statistics. Ranks may have different trees, and may come from
/// several files. A rank that lacks a timer counts as 0.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Reduce;

/// Each rank's seconds and calls, by the names on the path. That order is H3LPR's pre-order.
type Timers = BTreeMap<Vec<String>, BTreeMap<i32, (f64, i64)>>;

fn insert(timers: &mut Timers, path: Vec<String>, rank: i32, measured: (f64, i64)) -> Result<()> {
    let name = path.join("/");
    match timers.entry(path).or_default().insert(rank, measured) {
        Some(_) => Err(Error::Invalid(format!("rank {rank} has the timer `{name}` twice"))),
        None => Ok(()),
    }
}

impl Aggregator for Reduce {
    type Part = Timers;
    type Total = Timers;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok(vec![RANK_TIMERS.all()])
    }

    fn fold(&self, part: &mut Timers, _: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ranks, paths, times, calls) = (
            columns.get(rank_timers::rank)?,
            columns.get(rank_timers::path)?,
            columns.get(rank_timers::time_s)?,
            columns.get(rank_timers::calls)?,
        );
        (0..rows.num_rows()).try_for_each(|row| {
            insert(part, split_path(paths.value(row)), ranks.value(row), (times.value(row), calls.value(row)))
        })
    }

    fn merge(&self, total: &mut Timers, _: &SourceInfo, part: Timers) -> Result<()> {
        part.into_iter().try_for_each(|(path, ranks)| {
            ranks.into_iter().try_for_each(|(rank, measured)| insert(total, path.clone(), rank, measured))
        })
    }

    fn finish(&self, mut timers: Timers) -> Result<RecordBatch> {
        let ranks: BTreeSet<i32> = timers.values().flat_map(BTreeMap::keys).copied().collect();
        let Some(&first_rank) = ranks.first() else {
            return Err(Error::Invalid(
                "the inputs hold no timers of single ranks, as lines of `rank,path,time,count`".into(),
            ));
        };
        let ancestors: BTreeSet<_> =
            timers.keys().flat_map(|path| (1..path.len()).map(|len| path[..len].to_vec())).collect();
        for ghost in ancestors {
            timers.entry(ghost).or_default();
        }
        // Children follow their parent, so backwards each level's sum is complete when its parent comes.
        let (mut on_first_rank, mut below) =
            (Vec::new(), vec![0.0; timers.keys().map(Vec::len).max().unwrap_or(0) + 1]);
        for (path, measured) in timers.iter().rev() {
            let children = std::mem::take(&mut below[path.len()]);
            let time =
                measured.get(&first_rank).filter(|(_, calls)| *calls > 0).map_or(children, |&(time, _)| time);
            below[path.len() - 1] += time;
            on_first_rank.push(time);
        }
        let (mut result, count) = (summary::builder(), ranks.len() as i64);
        for ((path, measured), first) in timers.iter().zip(on_first_rank.into_iter().rev()) {
            let each = || ranks.iter().map(|rank| measured.get(rank).copied().unwrap_or_default());
            let (times, calls) = (|| each().map(|(time, _)| time), || each().map(|(_, calls)| calls));
            let (time, all_calls) = (times().sum::<f64>(), calls().fold(0, i64::saturating_add));
            let mean = time / count as f64;
            let (percent, per_call) =
                if all_calls > 0 { (mean / below[0] * 100.0, time / all_calls as f64) } else { (0.0, 0.0) };
            let row = summary::Values {
                name: path.last().map(String::as_str),
                level: path.len() as i32,
                mean_s: mean,
                percent,
                per_call_s: per_call,
                min_s: times().reduce(f64::min),
                max_s: times().reduce(f64::max),
                stddev_s: Spread::from_iter(times()).variance(1).unwrap_or(0.0).sqrt(),
                mean_calls: all_calls / count,
                min_calls: calls().min(),
                max_calls: calls().max(),
                first_rank_s: first,
                ranks: count,
            };
            summary::row(&mut result, row);
        }
        result.finish()
    }
}
