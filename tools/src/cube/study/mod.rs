//! A comparison of routines over a series of rank counts: three CSVs that accumulate, and tables of them.

mod plan;
mod points;
mod sheet;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;

use arrow_array::{Array, RecordBatch};
use tracemill_aggregators::cube::routine_rows;
use tracemill_core::{Columns, Error, Result};
use tracemill_parsers::cube::run_out::{Backend, backends};

use crate::printf::general;
use plan::Scheme;
pub use plan::StudyPlan;
use points::Point;
use sheet::Sheet;
use tracemill_aggregators::cube::Routines;
use tracemill_core::Report;
use tracemill_sinks::printable;

const OTHER: &str = "other";
/// What `--extended` adds to the summary.
const EXTRA_COLUMNS: [&str; 4] = [OTHER, "steady", "rank_mean", "rank_max"];

fn plain_number(value: f64) -> String {
    if value.fract() == 0.0 { format!("{value:.0}") } else { general(value, false) }
}

/// The results of a study so far. Adding a rank count again replaces its rows.
#[derive(Debug)]
pub struct Study {
    plan: StudyPlan,
    is_extended: bool,
    runs: Sheet,
    summary: Sheet,
    components: Sheet,
}

impl Study {
    /// Reads the CSVs that are in `folder`. With `is_extended`, the summary also has the `other` bucket, the
    /// time without setup, and the mean and maximum per rank.
    pub fn open(folder: &Path, plan: StudyPlan, is_extended: bool) -> Result<Self> {
        let sheet = |name, header: &str| {
            Sheet::open(folder.join(name), header.split(',').map(str::to_owned).collect())
        };
        let sums = plan.columns.iter().map(|column| column.name.as_str());
        let times: String = sums
            .chain(EXTRA_COLUMNS.into_iter().filter(|_| is_extended))
            .map(|name| format!(",{name}_s"))
            .collect();
        Ok(Self {
            runs: sheet("runout.csv", "ranks,backend,total_s,avg_s,setup_s")?,
            summary: sheet("scorep_summary.csv", &format!("ranks,scheme,incl_s{times}"))?,
            components: sheet("scorep_components.csv", "ranks,scheme,bucket,component,time_s")?,
            plan,
            is_extended,
        })
    }

    /// Takes every folder named `<N>ranks` in `results`, or that folder alone, and returns how many files were damaged.
    ///
    /// `read` runs an aggregator over a profile, and is told whether it has read that profile before. `say` gets each
    /// warning and failure as a line.
    pub fn add_folder<E: From<Error> + std::fmt::Display>(
        &mut self,
        results: &Path,
        mut read: impl FnMut(&Path, Routines, bool) -> Result<(RecordBatch, Report), E>,
        mut say: impl FnMut(String),
    ) -> Result<u64, E> {
        let mut damaged = 0;
        for Point { ranks, log, profile } in Point::all_in(results)? {
            for file in [&log, &profile].into_iter().filter(|file| !file.exists()) {
                say(format!("warning: {} is missing; any earlier rows from it stay", file.display()));
            }
            if log.exists()
                && let Err(error) = self.add_log(ranks, &log)
            {
                say(format!("failed: {error}"));
                damaged += 1;
            }
            if !profile.exists() {
                continue;
            }
            let (rows, report) = read(&profile, self.plan.aggregator(), false)?;
            damaged += u64::from(report.has_damage());
            if report.failed > 0 {
                continue;
            }
            for absent in self.add_profile(ranks, &rows)? {
                // Asking for the routine alone gives the error that suggests near names.
                if let Err(error) = read(&profile, Routines::new(Vec::new(), vec![absent]), true) {
                    say(format!("warning: {}: {error}", profile.display()));
                }
            }
        }
        for backend in self.absent_backends() {
            say(format!("warning: no run.out has the backend `{backend}`"));
        }
        Ok(damaged)
    }

    /// Takes the benchmark's log of one rank count.
    pub fn add_log(&mut self, ranks: u64, path: &Path) -> Result<()> {
        let ranks = &ranks.to_string();
        let text = std::fs::read(path).map_err(Error::at(path))?;
        let backends =
            backends(&text).map_err(|damage| Error::Invalid(format!("{}: {damage}", path.display())))?;
        if backends.is_empty() {
            let cause =
                if text.contains(&0) { "it is not UTF-8 text" } else { "no line has `comm backend :`" };
            return Err(Error::Invalid(format!("{}: {cause}", path.display())));
        }
        self.runs.forget(ranks);
        for Backend { name, times, .. } in backends {
            self.runs.rows.push(
                [ranks.to_owned(), name]
                    .into_iter()
                    .chain(times.map(|time| time.map(plain_number).unwrap_or_default()))
                    .collect(),
            );
        }
        Ok(())
    }

    /// Takes what [`StudyPlan::aggregator`] made of the profile of one rank count. Returns the routines
    /// of the plan that it never calls.
    fn add_profile(&mut self, ranks: u64, rows: &RecordBatch) -> Result<Vec<String>> {
        let (ranks, mut absent) = (&*ranks.to_string(), Vec::new());
        let (columns, recursion) = (Columns::new(rows), Columns::new(rows).get(routine_rows::recursion)?);
        let (routines, roles, regions, values) = (
            columns.get(routine_rows::routine)?,
            columns.get(routine_rows::role)?,
            columns.get(routine_rows::region)?,
            columns.get(routine_rows::value)?,
        );
        let (recursive, rank_means, rank_maxima) = (
            columns.get(routine_rows::is_recursive)?,
            columns.get(routine_rows::rank_mean)?,
            columns.get(routine_rows::rank_max)?,
        );
        self.summary.forget(ranks);
        self.components.forget(ranks);
        for Scheme { name, routine } in &self.plan.schemes {
            let (mut buckets, mut whole) = (BTreeMap::new(), None);
            for row in (0..rows.num_rows()).filter(|&row| routines.value(row) == routine) {
                let region = regions.value(row);
                match roles.value(row) {
                    "inclusive" if !recursive.value(row) => {
                        let sums: &mut [f64; 3] = whole.get_or_insert_default();
                        sums.iter_mut()
                            .zip([values, rank_means, rank_maxima])
                            .for_each(|(sum, values)| *sum += values.value(row));
                    }
                    "child" => {
                        // Calls of the routine itself have blocks of their own, whose children are counted there.
                        let repeated = recursion.is_valid(row).then(|| recursion.value(row));
                        if repeated == Some(values.value(row)) {
                            continue;
                        }
                        let seconds = values.value(row) - repeated.unwrap_or(0.0);
                        *buckets.entry(self.plan.bucket(region)).or_insert(0.0) += seconds;
                        let component = region.rsplit("::").next().unwrap_or(region);
                        self.components.rows.push(
                            [ranks, name, self.plan.bucket(region), component, &plain_number(seconds)]
                                .map(str::to_owned)
                                .into(),
                        );
                    }
                    _ => {}
                }
            }
            let Some([inclusive, rank_mean, rank_max]) = whole else {
                absent.push(routine.clone());
                continue;
            };
            let bucket = |name: &str| buckets.get(name).copied().unwrap_or(0.0);
            let sums = self
                .plan
                .columns
                .iter()
                .map(|column| column.buckets.iter().fold(0.0, |sum, name| sum + bucket(name)));
            let extra = [
                bucket(OTHER),
                inclusive - self.plan.setup.as_deref().map_or(0.0, bucket),
                rank_mean,
                rank_max,
            ];
            let times =
                [inclusive].into_iter().chain(sums).chain(extra.into_iter().filter(|_| self.is_extended));
            let decimals = if self.is_extended { 9 } else { 4 };
            self.summary.rows.push(
                [ranks.to_owned(), name.clone()]
                    .into_iter()
                    .chain(times.map(|time| format!("{time:.decimals$}")))
                    .collect(),
            );
        }
        Ok(absent)
    }

    /// The backends that the plan names and no log has.
    fn absent_backends(&self) -> BTreeSet<&str> {
        let is_absent = |name: &&String| self.runs.rows.iter().all(|row| row.get(1) != Some(name));
        let named = self.plan.backends.iter().chain(&self.plan.baseline);
        named.filter(|_| !self.runs.rows.is_empty()).filter(is_absent).map(String::as_str).collect()
    }

    /// After how many iterations a backend has made up for its setup against the baseline.
    fn break_even(&self, ranks: &str, backend: &str, baseline: &str) -> Option<String> {
        let time = |backend, column| self.runs.cell(ranks, backend, column)?.parse::<f64>().ok();
        let gain = time(baseline, "avg_s")? - time(backend, "avg_s")?;
        let extra = time(backend, "setup_s").unwrap_or(0.0) - time(baseline, "setup_s").unwrap_or(0.0);
        Some(match (gain > 0.0, gain < 0.0) {
            (true, _) if extra > 0.0 => format!("{:.0}", extra / gain),
            (_, true) if extra < 0.0 => format!("<{:.0}", extra / gain),
            (is_faster, is_slower) if is_faster || !is_slower && extra < 0.0 => "always".to_owned(),
            _ => "never".to_owned(),
        })
    }

    fn sheets(&self) -> [&Sheet; 3] {
        [&self.runs, &self.summary, &self.components]
    }

    /// The three CSVs as they now are, each with its path.
    pub fn files(&self) -> Result<Vec<(&Path, Vec<u8>)>> {
        self.sheets()
            .into_iter()
            .map(|sheet| Ok((&*sheet.path, sheet.text().map_err(Error::Output)?)))
            .collect()
    }

    /// Prints the tables of the CSVs.
    pub fn print(&self, mut out: impl Write) -> Result<()> {
        let mut print = || {
            writeln!(
                out,
                "Wrote: {}",
                self.sheets().map(|sheet| printable(&sheet.path.to_string_lossy()).into_owned()).join("  ")
            )?;
            let (backends, schemes) =
                (|| self.plan.backends.iter(), || self.plan.schemes.iter().map(|scheme| &scheme.name));
            for (title, column) in
                [("run.out: seconds per iteration", "avg_s"), ("run.out: seconds of setup", "setup_s")]
            {
                self.runs.print_pivot(
                    title,
                    backends(),
                    |ranks, key| self.runs.cell(ranks, key, column).map(str::to_owned),
                    &mut out,
                )?;
            }
            if let Some(baseline) = &self.plan.baseline {
                let title = format!("break-even: iterations until a backend beats {baseline}");
                self.runs.print_pivot(
                    &title,
                    backends().filter(|&key| key != baseline),
                    |ranks, key| self.break_even(ranks, key, baseline),
                    &mut out,
                )?;
                if self.runs.rows.iter().any(|row| row.last().is_some_and(String::is_empty)) {
                    writeln!(
                        out,
                        "\n  Where run.out states no setup time, only the time per iteration is compared."
                    )?;
                }
            }
            let extra = EXTRA_COLUMNS.into_iter().filter(|_| self.is_extended);
            for name in self.plan.tables.iter().map(String::as_str).chain(extra) {
                let cell = |ranks: &str, key: &str| {
                    self.summary.cell(ranks, key, &format!("{name}_s")).map(str::to_owned)
                };
                let title = match name {
                    "rank_mean" => "profile: incl seconds per scheme, on the average rank".to_owned(),
                    "rank_max" => {
                        "profile: incl seconds per scheme, on the slowest rank of each call path".to_owned()
                    }
                    _ => format!("profile: {name} seconds per scheme, summed over all ranks"),
                };
                self.summary.print_pivot(&title, schemes(), cell, &mut out)?;
            }
            writeln!(
                out,
                "\nEach routine's children, with their buckets, are in {}",
                printable(&self.components.path.to_string_lossy())
            )?;
            out.flush()
        };
        print().map_err(Error::Output)
    }
}
