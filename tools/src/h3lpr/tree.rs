//! H3LPR's printed tree.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use tracemill_aggregators::h3lpr::summary;
use tracemill_core::{Columns, Error, Result};

use crate::printf::fixed;
use tracemill_parsers::h3lpr::tables::timers;
use tracemill_sinks::printable;

const NAME_BYTES: usize = 60;
const RULE_CHARACTERS: usize = 147;
const RED: &str = "\x1b[0;31m";
const ORANGE: &str = "\x1b[0;33m";
const PURPLE: &str = "\x1b[0;35m";
const PLAIN: &str = "\x1b[0m";

/// H3LPR's own table of the 0.95 quantile of Student's t, between whose points it interpolates.
fn t_quantile(degrees: f64) -> f64 {
    const POINTS: [(f64, f64); 14] = [
        (0.0, 0.0),
        (1.0, 6.314),
        (2.0, 2.920),
        (3.0, 2.353),
        (4.0, 2.132),
        (5.0, 2.015),
        (7.0, 1.895),
        (10.0, 1.812),
        (15.0, 1.753),
        (20.0, 1.725),
        (30.0, 1.697),
        (50.0, 1.676),
        (100.0, 1.660),
        (1000.0, 1.645),
    ];
    let between = POINTS.windows(2).find(|pair| degrees < pair[1].0);
    between.map_or(POINTS[POINTS.len() - 1].1, |pair| {
        pair[0].1 + (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0) * (degrees - pair[0].0)
    })
}

#[derive(Clone, Debug)]
struct Timer {
    name: String,
    level: usize,
    mean: f64,
    percent: f64,
    per_call: f64,
    stddev: Option<f64>,
    calls: Option<i64>,
    /// What the hot path follows.
    heat: f64,
}

/// A profile as H3LPR prints it.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    timers: Vec<Timer>,
    ranks: Option<u64>,
    /// Whether the heat is rank 0's time, as in H3LPR, rather than the mean.
    is_exact: bool,
}

impl Tree {
    /// Adds rows of `h3lpr_timers`, or the result of the reduction.
    pub fn extend(&mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        self.is_exact = rows.column_by_name(summary::first_rank_s.name()).is_some();
        if self.is_exact {
            self.ranks = columns.get(summary::ranks)?.iter().next().flatten().map(i64::cast_unsigned);
        }
        let heats = columns.get(if self.is_exact { summary::first_rank_s } else { timers::inclusive_s })?;
        let calls = columns
            .get(timers::max_calls)?
            .iter()
            .zip(columns.get(timers::mean_calls)?)
            .map(|(most, mean)| most.or(mean));
        for (row, (((level, stddev), calls), heat)) in columns
            .get(timers::level)?
            .iter()
            .zip(columns.get(timers::stddev_s)?)
            .zip(calls)
            .zip(heats)
            .enumerate()
        {
            let (mean, percent, per_call) = (
                columns.get(timers::mean_s)?.value(row),
                columns.get(timers::percent)?.value(row),
                columns.get(timers::per_call_s)?.value(row),
            );
            let (name, level) = (
                printable(columns.get(timers::name)?.value(row)).into_owned(),
                level.unwrap_or(1).max(1) as usize,
            );
            self.timers.push(Timer {
                name,
                level,
                mean,
                percent,
                per_call,
                stddev,
                calls,
                heat: heat.unwrap_or(mean),
            });
        }
        Ok(())
    }

    /// Whether there are no timers.
    pub fn is_empty(&self) -> bool {
        self.timers.is_empty()
    }

    /// Each timer's colour: red on the hot path, and orange for the hottest child of any other timer.
    fn colours(&self) -> Vec<&'static str> {
        let (mut parents, mut hottest, mut path) =
            (Vec::new(), vec![None::<usize>; self.timers.len() + 1], Vec::new());
        for (index, timer) in self.timers.iter().enumerate() {
            path.truncate(timer.level - 1);
            let parent = path.last().copied().unwrap_or(self.timers.len());
            if timer.heat > hottest[parent].map_or(f64::MIN_POSITIVE, |rival| self.timers[rival].heat) {
                hottest[parent] = Some(index);
            }
            parents.push(parent);
            path.push(index);
        }
        let mut colours = vec![RED; self.timers.len() + 1];
        for (index, parent) in parents.into_iter().enumerate() {
            colours[index] = if hottest[parent] != Some(index) {
                PLAIN
            } else if colours[parent] == RED {
                RED
            } else {
                ORANGE
            };
        }
        colours
    }

    /// Rank 0's total, which a CSV holds only through its percentages.
    fn total(&self) -> f64 {
        match self
            .timers
            .iter()
            .max_by(|a, b| a.percent.total_cmp(&b.percent))
            .filter(|largest| largest.percent > 0.0)
        {
            Some(largest) if !self.is_exact => largest.mean / largest.percent * 100.0,
            _ => self.timers.iter().filter(|timer| timer.level == 1).fold(0.0, |sum, timer| sum + timer.heat),
        }
    }

    /// Prints the timers that started. `ranks` gives the 90% interval where the rows do not tell their number.
    pub fn print(
        &self,
        title: &str,
        ranks: Option<u64>,
        is_coloured: bool,
        mut out: impl Write,
    ) -> Result<()> {
        let (rule, ranks) = ("=".repeat(RULE_CHARACTERS), self.ranks.or(ranks));
        let paint = |code: &'static str| if is_coloured { code } else { "" };
        let interval = |timer: &Timer| match (timer.stddev?, ranks) {
            (0.0, _) => Some(0.0),
            (stddev, ranks) => {
                ranks.map(|ranks| stddev / (ranks as f64).sqrt() * t_quantile(ranks as f64 - 1.0))
            }
        };
        let mut write = || -> io::Result<()> {
            writeln!(
                out,
                "{rule}\n        PROFILER {} --> total time = {}{:.4}{} [s] \n",
                printable(title),
                paint(ORANGE),
                self.total(),
                paint("\x1b[m")
            )?;
            for (timer, colour) in
                self.timers.iter().zip(self.colours()).filter(|(timer, _)| timer.calls != Some(0))
            {
                let indent = paint(PURPLE).to_owned()
                    + &"|   ".repeat(timer.level.saturating_sub(2))
                    + if timer.level > 1 { "|-> " } else { "" };
                let mut name = format!("{indent}{}{}", paint(PLAIN), timer.name);
                name.truncate((0..=NAME_BYTES).rev().find(|&end| name.is_char_boundary(end)).unwrap_or(0));
                let percent = if timer.percent.is_finite() {
                    format!("{:09.6}", timer.percent)
                } else {
                    format!("{:>9}", fixed(timer.percent, 6))
                };
                let (plain, of_mean) = (paint(PLAIN), paint(if colour == RED { RED } else { PLAIN }));
                write!(
                    out,
                    "{name}{} {indent}{}{percent}{plain} % -> {of_mean}{:07.4}{plain} [s] ",
                    " ".repeat(NAME_BYTES - name.len()),
                    paint(colour),
                    timer.mean
                )?;
                let interval =
                    interval(timer).map_or(format!("{:>7}", "?"), |interval| format!("{interval:07.4}"));
                writeln!(
                    out,
                    "+- {interval} [s] \t\t\t({:.4} [s/call], {} calls)",
                    timer.per_call,
                    timer.calls.unwrap_or(0)
                )?;
            }
            writeln!(
                out,
                "{rule}\nTimes are means over the ranks, with their 90% interval. Percentages are of rank 0's total."
            )?;
            if ranks.is_none()
                && self.timers.iter().any(|timer| timer.stddev.is_some() && interval(timer).is_none())
            {
                writeln!(out, "The file does not say how many ranks ran: pass --ranks for the intervals.")?;
            }
            if is_coloured {
                writeln!(
                    out,
                    "{RED}Red{PLAIN} follows the most expensive child from the top. {ORANGE}Orange{PLAIN} is the most expensive elsewhere."
                )?;
            }
            writeln!(out, "{rule}").and_then(|()| out.flush())
        };
        write().map_err(Error::Output)
    }
}
