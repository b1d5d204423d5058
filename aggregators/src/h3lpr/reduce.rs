//! H3LPR's reduction over ranks, joined by path.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use arrow_array::RecordBatch;
use tracemill_core::{
    Aggregator, Column, Columns, Error, Kind, Result, Selection, SourceInfo, Table, TableBuilder,
};
use tracemill_parsers::h3lpr::{RANK_TIMERS, split_path};

use crate::spread::Spread;
use tracemill_parsers::h3lpr::tables::rank_timers;

/// The result of [`Reduce`].
pub static SUMMARY: LazyLock<Table> = LazyLock::new(|| {
    let as_in_timers = |kind| move |name| Column::new(name, kind, "As in `h3lpr_timers`.");
    let head = [as_in_timers(Kind::Label)("name"), as_in_timers(Kind::Int32)("level")];
    let times =
        ["mean_s", "percent", "per_call_s", "min_s", "max_s", "stddev_s"].map(as_in_timers(Kind::Float64));
    let calls = ["mean_calls", "min_calls", "max_calls"].map(as_in_timers(Kind::Int64));
    let run = [
        Column::new(
            "first_rank_s",
            Kind::Float64,
            "Its time on the lowest rank, or there its children's if it is a ghost.",
        ),
        Column::new("ranks", Kind::Int64, "The ranks of the run."),
    ];
    Table::summary(
        "h3lpr_summary",
        "One row per timer, in pre-order. Do not sum across levels.",
        head.into_iter().chain(times).chain(calls).chain(run),
    )
});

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
        let (mut result, count) = (TableBuilder::new(&SUMMARY), ranks.len() as i64);
        for ((path, measured), first) in timers.iter().zip(on_first_rank.into_iter().rev()) {
            let each = || ranks.iter().map(|rank| measured.get(rank).copied().unwrap_or_default());
            let (times, calls) = (|| each().map(|(time, _)| time), || each().map(|(_, calls)| calls));
            let (time, all_calls) = (times().sum::<f64>(), calls().fold(0, i64::saturating_add));
            let mean = time / count as f64;
            let (percent, per_call) =
                if all_calls > 0 { (mean / below[0] * 100.0, time / all_calls as f64) } else { (0.0, 0.0) };
            let mut row = result.row();
            row.put(path.last().map(String::as_str))
                .put(path.len() as i32)
                .put(mean)
                .put(percent)
                .put(per_call);
            row.put(times().reduce(f64::min))
                .put(times().reduce(f64::max))
                .put(Spread::from_iter(times()).variance(1).unwrap_or(0.0).sqrt());
            row.put(all_calls / count).put(calls().min()).put(calls().max()).put(first).put(count);
        }
        result.finish()
    }
}
