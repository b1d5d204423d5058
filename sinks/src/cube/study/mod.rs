//! A comparison of routines over a series of rank counts: three CSVs that accumulate, and tables of them.

mod plan;
mod sheet;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use tracemill_core::{Columns, Error, Result};
use tracemill_parsers::cube::run_out::{Backend, backends};

use crate::printf::general;
use plan::Scheme;
pub use plan::StudyPlan;
use sheet::Sheet;

const OTHER: &str = "other";
const LOG: &str = "run.out";
const PROFILE: &str = "scorep_profile/profile.cubex";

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
    /// The folders of `results` that each hold one rank count, with that count: itself, or those named `<N>ranks`.
    /// With each come the paths of its benchmark log and its profile.
    pub fn points(results: &Path) -> Result<Vec<(String, [PathBuf; 2])>> {
        let mut folders = vec![results.canonicalize().map_err(Error::at(results))?];
        if ![LOG, PROFILE].iter().any(|file| results.join(file).exists()) {
            folders = results
                .read_dir()
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
                .map_err(Error::at(results))?;
            folders.retain(|folder| folder.is_dir() && folder.to_string_lossy().ends_with("ranks"));
            folders.sort();
        }
        let digits = |folder: &Path| {
            folder
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .replace(|c: char| !c.is_ascii_digit(), "")
        };
        let points =
            folders.iter().map(|folder| (digits(folder), [LOG, PROFILE].map(|file| folder.join(file))));
        let points: Vec<_> = points.filter(|(ranks, _)| !ranks.is_empty()).collect();
        if points.is_empty() {
            Err(Error::Invalid(format!(
                "{} neither is nor holds a folder named like `8ranks`",
                results.display()
            )))
        } else {
            Ok(points)
        }
    }

    /// Reads the CSVs that are in `folder`. With `is_extended`, the summary also has the `other` bucket, the
    /// time without setup, and the mean and maximum per rank.
    pub fn open(folder: &Path, plan: StudyPlan, is_extended: bool) -> Result<Self> {
        std::fs::create_dir_all(folder).map_err(Error::at(folder))?;
        let sheet = |name, header: &str| {
            Sheet::open(folder.join(name), header.split(',').map(str::to_owned).collect())
        };
        let sums: String = plan.columns.iter().map(|column| format!(",{}_s", column.name)).collect();
        let extra = if is_extended { ",other_s,steady_s,rank_mean_s,rank_max_s" } else { "" };
        Ok(Self {
            runs: sheet("runout.csv", "ranks,backend,total_s,avg_s,setup_s")?,
            summary: sheet("scorep_summary.csv", &format!("ranks,scheme,incl_s{sums}{extra}"))?,
            components: sheet("scorep_components.csv", "ranks,scheme,bucket,component,time_s")?,
            plan,
            is_extended,
        })
    }

    /// Takes the benchmark's log of one rank count.
    pub fn add_log(&mut self, ranks: &str, path: &Path) -> Result<()> {
        let text = std::fs::read(path).map_err(Error::at(path))?;
        let backends =
            backends(&text).map_err(|damage| Error::Invalid(format!("{}: {damage}", path.display())))?;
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

    /// Takes what [`StudyPlan::aggregator`] made of the profile of one rank count.
    pub fn add_profile(&mut self, ranks: &str, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (routines, roles, regions, values) =
            (columns.text("routine")?, columns.text("role")?, columns.text("region")?, columns.f64("value")?);
        let (recursive, rank_means, rank_maxima) =
            (columns.bool("is_recursive")?, columns.f64("rank_mean")?, columns.f64("rank_max")?);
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
                    // A call of the routine itself has a block of its own, whose children are counted there.
                    "child" if region != routine => {
                        *buckets.entry(self.plan.bucket(region)).or_insert(0.0) += values.value(row);
                        let component = region.rsplit("::").next().unwrap_or(region);
                        self.components.rows.push(
                            [
                                ranks,
                                name,
                                self.plan.bucket(region),
                                component,
                                &plain_number(values.value(row)),
                            ]
                            .map(str::to_owned)
                            .into(),
                        );
                    }
                    _ => {}
                }
            }
            let Some([inclusive, rank_mean, rank_max]) = whole else { continue };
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
        Ok(())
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

    /// Saves the three CSVs, and prints their tables.
    pub fn finish(self, mut out: impl Write) -> Result<()> {
        let sheets = [&self.runs, &self.summary, &self.components];
        sheets.iter().try_for_each(|sheet| sheet.save())?;
        let mut print = || {
            writeln!(out, "Wrote: {}", sheets.map(|sheet| sheet.path.display().to_string()).join("  "))?;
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
            let extra = ["other", "steady", "rank_mean", "rank_max"].into_iter().filter(|_| self.is_extended);
            for name in self.plan.tables.iter().map(String::as_str).chain(extra) {
                let cell = |ranks: &str, key: &str| {
                    self.summary.cell(ranks, key, &format!("{name}_s")).map(str::to_owned)
                };
                self.summary.print_pivot(
                    &format!("profile: {name} seconds per scheme"),
                    schemes(),
                    cell,
                    &mut out,
                )?;
            }
            writeln!(
                out,
                "\nEach routine's children, with their buckets, are in {}",
                self.components.path.display()
            )?;
            out.flush()
        };
        print().map_err(Error::Output)
    }
}
