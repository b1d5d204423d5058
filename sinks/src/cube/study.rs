//! A comparison of routines over a series of rank counts: three CSVs that accumulate, and tables of them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use serde::Deserialize;
use tracemill_aggregators::cube::Routines;
use tracemill_core::{Columns, Error, Result};
use tracemill_parsers::cube::run_out::{Backend, backends};

use crate::printable;
use crate::printf::general;
use crate::replace::replace_file;
use crate::text::is_formula;

const OTHER: &str = "other";
const LOG: &str = "run.out";
const PROFILE: &str = "scorep_profile/profile.cubex";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Scheme {
    name: String,
    routine: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Bucket {
    name: String,
    contains: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sum {
    name: String,
    buckets: Vec<String>,
}

/// What a [`Study`] compares.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StudyPlan {
    #[serde(default)]
    backends: Vec<String>,
    baseline: Option<String>,
    setup: Option<String>,
    #[serde(default)]
    columns: Vec<Sum>,
    #[serde(default)]
    tables: Vec<String>,
    schemes: Vec<Scheme>,
    #[serde(default)]
    buckets: Vec<Bucket>,
}

impl StudyPlan {
    /// The plan of PSBLAS's study of halo exchanges, with comments on each setting.
    pub const DEFAULT: &str = include_str!("study.toml");

    /// Reads a plan from TOML.
    pub fn parse(text: &str) -> Result<Self> {
        let mut plan: Self = toml::from_str(text).map_err(|error| {
            Error::Invalid(format!("the plan is not valid: {}", error.to_string().replace('\n', " ")))
        })?;
        if plan.columns.is_empty() {
            plan.columns = plan
                .buckets
                .iter()
                .map(|bucket| Sum { name: bucket.name.clone(), buckets: vec![bucket.name.clone()] })
                .collect();
        }
        let known = || plan.buckets.iter().map(|bucket| bucket.name.as_str()).chain([OTHER]);
        match plan
            .columns
            .iter()
            .flat_map(|column| &column.buckets)
            .chain(&plan.setup)
            .find(|&name| !known().any(|known| known == name))
        {
            Some(unknown) => Err(Error::unknown("bucket", unknown, known())),
            None => Ok(plan),
        }
    }

    /// The aggregator whose result [`Study::add_profile`] takes.
    pub fn aggregator(&self) -> Routines {
        let routines: BTreeSet<_> = self.schemes.iter().map(|scheme| scheme.routine.clone()).collect();
        Routines::new(vec!["time".to_owned()], routines.into_iter().collect()).allow_absent()
    }

    fn bucket(&self, region: &str) -> &str {
        self.buckets
            .iter()
            .find(|bucket| bucket.contains.iter().any(|part| region.contains(part)))
            .map_or(OTHER, |bucket| &bucket.name)
    }
}

/// One of the CSVs. Its first two columns are the ranks and a backend or scheme.
#[derive(Debug)]
struct Sheet {
    path: PathBuf,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Sheet {
    fn open(path: PathBuf, header: Vec<String>) -> Result<Self> {
        let mut rows = Vec::new();
        if path.exists() {
            let read = || {
                csv::ReaderBuilder::new()
                    .has_headers(false)
                    .flexible(true)
                    .from_path(&path)?
                    .deserialize()
                    .collect::<csv::Result<Vec<Vec<String>>>>()
            };
            rows = read().map_err(io::Error::from).map_err(Error::at(&path))?;
            rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
        }
        if !rows.is_empty() && rows.remove(0) != header {
            return Err(Error::Invalid(format!(
                "{} has other columns; use the options that made it, or another folder",
                path.display()
            )));
        }
        Ok(Self { path, header, rows })
    }

    fn forget(&mut self, ranks: &str) {
        self.rows.retain(|row| row[0] != ranks);
    }

    fn save(&self) -> Result<()> {
        replace_file(&self.path, |out| {
            let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(out);
            let guarded = |cell: &String| {
                if is_formula(cell) && cell.parse::<f64>().is_err() {
                    format!("'{cell}")
                } else {
                    cell.clone()
                }
            };
            [&self.header]
                .into_iter()
                .chain(&self.rows)
                .try_for_each(|row| writer.write_record(row.iter().map(guarded)))?;
            writer.flush()
        })
    }

    /// Of several rows for one key, as the script left them, the last counts.
    fn cell(&self, ranks: &str, key: &str, column: &str) -> Option<&str> {
        let row =
            self.rows.iter().rfind(|row| row[0] == ranks && row.get(1).is_some_and(|name| name == key))?;
        row.get(self.header.iter().position(|name| name == column)?)
            .map(String::as_str)
            .filter(|cell| !cell.is_empty())
    }

    fn print_pivot<'a>(
        &self,
        title: &str,
        keys: impl Iterator<Item = &'a String>,
        cell: impl Fn(&str, &str) -> Option<String>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let keys: Vec<_> = keys.filter(|&key| self.rows.iter().any(|row| row.get(1) == Some(key))).collect();
        let line = |first: &str, cells: &mut dyn Iterator<Item = String>| {
            format!(
                "{:<8}{}",
                printable(first),
                cells.map(|cell| format!("{:>14}", printable(&cell))).collect::<String>()
            )
        };
        writeln!(
            out,
            "\n=== {} ===\n{}",
            printable(title),
            line("ranks", &mut keys.iter().map(|&key| key.clone()))
        )?;
        let counts: BTreeSet<_> = self.rows.iter().map(|row| (row[0].parse::<u64>().ok(), &row[0])).collect();
        counts.into_iter().try_for_each(|(_, ranks)| {
            writeln!(
                out,
                "{}",
                line(ranks, &mut keys.iter().map(|key| cell(ranks, key).unwrap_or("-".into())))
            )
        })
    }
}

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
