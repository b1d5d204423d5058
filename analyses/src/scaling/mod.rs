//! Regions against one parameter of the runs.

mod table;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tracemill_core::{Error, Result};

use crate::model::WHOLE_RUN;
use crate::model::stats::interval_factor;
use crate::programs::programs;
use crate::{Breakdown, Growth, Metric, Profile, Side, Stats, Summary};
use tracemill_aggregators::spread::Spread;

pub(crate) const RANKS: &str = "ranks";
pub(crate) const THREADS: &str = "threads";

/// The settings of a scaling study.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scaling {
    /// The axis: a parameter of the scan, or else `ranks`, or `threads` for the workers of all ranks.
    pub by: String,
    /// The parameter that only numbers repetitions.
    pub repeat: Option<String>,
    /// Whether the work grows with the axis, so that a constant time is ideal.
    pub is_weak: bool,
    /// The side of each region to follow.
    pub side: Side,
    /// Regions below this part of every run are left out.
    pub min_share: f64,
}

impl Default for Scaling {
    fn default() -> Self {
        Self { by: RANKS.to_owned(), repeat: None, is_weak: false, side: Side::Inclusive, min_share: 0.01 }
    }
}

/// The runs at one value of the axis.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Point {
    pub at: f64,
    pub runs: usize,
    pub value: f64,
    pub ci90: Option<f64>,
    pub speedup: Option<f64>,
    pub efficiency: Option<f64>,
    /// Of the whole run, where the workers vary: the parallel efficiency and the computation scalability.
    pub factors: Option<[f64; 2]>,
}

/// One region in one series.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Curve {
    /// The values of the study's other parameters.
    pub series: Vec<String>,
    pub region: String,
    pub unit: String,
    /// The best that every run can give: `slowest`, `mean` or `sum`.
    pub basis: &'static str,
    pub points: Vec<Point>,
}

/// The result of a [`Scaling`].
#[derive(Clone, Debug)]
pub struct Study {
    #[doc(hidden)]
    pub axis: String,
    /// What tells the series apart.
    #[doc(hidden)]
    pub parameters: Vec<String>,
    #[doc(hidden)]
    pub curves: Vec<Curve>,
}

/// A run, with its place on the axis and its other parameters.
struct Run<'a> {
    profile: &'a Profile,
    metric: &'a Metric,
    at: f64,
    others: BTreeMap<String, String>,
    /// The values of those that tell the series apart.
    series: Vec<String>,
}

impl Run<'_> {
    fn regions(&self, side: Side) -> impl Iterator<Item = (&str, Stats)> {
        let each = self.metric.hot_spots(side).into_iter();
        let mut total = self.metric.total;
        total
            .workers
            .iter_mut()
            .zip(self.metric.elapsed)
            .for_each(|(workers, elapsed)| workers.max = elapsed);
        [(WHOLE_RUN, total)]
            .into_iter()
            .chain(each.map(move |(region, figures)| (self.profile.name(region), *figures.side(side))))
    }

    fn is_heavy(&self, stats: &Stats, min_share: f64) -> bool {
        let part = self.metric.part(stats).max(stats.gpu / self.metric.whole());
        part >= min_share && (part > 0.0 || !self.metric.is_time())
    }
}

impl Metric {
    /// Threads and GPUs run side by side, so a run takes as long as the slowest. Counts add up within a rank.
    pub(crate) fn slowest(&self, stats: &Stats) -> Option<f64> {
        if self.is_time() {
            stats.slowest().map(|on_host| if stats.gpu > on_host { stats.gpu } else { on_host })
        } else {
            stats.max
        }
    }
}

impl Scaling {
    fn run_of<'a>(&self, profile: &'a Profile, metric: &'a Metric) -> Result<Run<'a>> {
        let refuse = |reason: String| Error::Invalid(format!("{}: {reason}", profile.source.location()));
        let mut others = profile.source.params.clone();
        if let Some(name) = self.repeat.as_ref().filter(|name| others.remove(*name).is_none()) {
            return Err(refuse(format!("no `--param` gives it `{name}`")));
        }
        let text = match (
            others.remove(&self.by),
            self.by.as_str(),
            profile.ranks,
            profile.threads.and(profile.workers),
        ) {
            (Some(text), ..) => text,
            (None, RANKS, Some(count), _) | (None, THREADS, _, Some(count)) => count.to_string(),
            (None, name, ..) => {
                return Err(refuse(format!("its `{name}` is unknown; take it from the path with `--param`")));
            }
        };
        let at = text.parse::<f64>().ok().filter(|at| at.is_finite() && *at > 0.0);
        let at =
            at.ok_or_else(|| refuse(format!("its `{}` is `{text}`, and not a number above 0", self.by)))?;
        Ok(Run { profile, metric, at, others, series: Vec::new() })
    }

    /// Runs at one point are repetitions only if they agree in format, metric, program, and the ranks and workers.
    fn separate(runs: &mut [Run<'_>]) {
        let mut tell_apart = |name: &str, value: fn(&Run<'_>) -> String| {
            if runs.iter().any(|run| value(run) != value(&runs[0])) {
                for run in &mut *runs {
                    let value = value(run);
                    run.others.entry(name.to_owned()).or_insert(value);
                }
            }
        };
        tell_apart("format", |run| run.profile.source.format.clone().unwrap_or_default());
        tell_apart("metric", |run| run.metric.name.clone());
        let names = programs(runs.iter().map(|run| run.profile));
        if names.iter().any(|name| *name != names[0]) {
            for (run, name) in runs.iter_mut().zip(names) {
                run.others.entry("program".to_owned()).or_insert(name);
            }
        }
        let mut tell_sizes_apart = |name: &str, size: fn(&Profile) -> u64| {
            let mut sizes = HashMap::new();
            if runs.iter().any(|run| {
                *sizes.entry((run.at.to_bits(), &run.others)).or_insert(size(run.profile))
                    != size(run.profile)
            }) {
                for run in &mut *runs {
                    run.others.entry(name.to_owned()).or_insert(size(run.profile).to_string());
                }
            }
        };
        tell_sizes_apart(RANKS, |profile| profile.ranks.unwrap_or(0));
        tell_sizes_apart("threads_per_rank", |profile| {
            profile.workers.unwrap_or(0).div_ceil(profile.ranks.unwrap_or(1))
        });
    }

    /// The runs in order, each with the values of the returned parameters, which tell the series apart.
    fn arrange<'a>(
        &self,
        profiles: impl Iterator<Item = &'a Profile>,
    ) -> Result<(Vec<String>, Vec<Run<'a>>)> {
        let mut runs = profiles
            .filter_map(|profile| Some(self.run_of(profile, profile.chosen()?)))
            .collect::<Result<Vec<_>>>()?;
        Self::separate(&mut runs);
        let repeats_axis = |name: &String| {
            runs.iter().all(|run| run.others.get(name).and_then(|text| text.parse().ok()) == Some(run.at))
        };
        let names: BTreeSet<_> = runs.iter().flat_map(|run| run.others.keys().cloned()).collect();
        let parameters: Vec<_> = names.into_iter().filter(|name| !repeats_axis(name)).collect();

        for run in &mut runs {
            run.series =
                parameters.iter().map(|name| run.others.get(name).cloned().unwrap_or_default()).collect();
        }
        // Shorter first puts whole numbers in order.
        let order =
            |run: &Run<'_>| run.series.iter().map(|text| (text.len(), text.clone())).collect::<Vec<_>>();
        runs.sort_by(|a, b| order(a).cmp(&order(b)).then(a.at.total_cmp(&b.at)));
        Ok((parameters, runs))
    }

    /// The summary of each profile, beside the run of its series that has the fewest workers. The axis is not used.
    pub fn summaries(&self, profiles: &[Profile]) -> Result<Vec<Summary>> {
        let by_workers = Self { by: THREADS.to_owned(), ..self.clone() };
        let (_, runs) = by_workers.arrange(
            profiles.iter().filter(|profile| profile.breakdown().is_ok() && profile.threads.is_some()),
        )?;
        let mut growths = HashMap::new();
        for series in runs.chunk_by(|a, b| a.series == b.series) {
            for run in series {
                let growth =
                    self.factors(&series[..1], std::slice::from_ref(run)).map(|[parallel, scalability]| {
                        Growth {
                            reference: series[0].profile.source.location(),
                            is_weak: self.is_weak,
                            computation_scalability: scalability,
                            global_efficiency: parallel * scalability,
                        }
                    });
                growths.insert(run.profile.source.id, growth);
            }
        }
        Ok(profiles
            .iter()
            .map(|profile| Summary {
                growth: growths.remove(&profile.source.id).flatten(),
                ..Summary::of(profile)
            })
            .collect())
    }

    /// The parallel efficiency of some repetitions, and their computation scalability beside those of the reference.
    fn factors(&self, reference: &[Run<'_>], runs: &[Run<'_>]) -> Option<[f64; 2]> {
        let mean = |runs: &[Run<'_>], figure: &dyn Fn(Breakdown) -> f64| {
            let sum: Option<f64> = runs.iter().map(|run| run.profile.breakdown().ok().map(figure)).sum();
            Some(sum? / runs.len() as f64).filter(|mean| mean.is_normal())
        };
        let work = |breakdown: Breakdown| breakdown.work(self.is_weak);
        Some([
            mean(runs, &|breakdown| breakdown.parallel_efficiency())?,
            mean(reference, &work)? / mean(runs, &work)?,
        ])
    }

    /// Sets the profiles against the axis, in the metric that they were read for.
    pub fn study(&self, profiles: &[Profile]) -> Result<Study> {
        // A damaged run would pass for a fast one.
        let (parameters, runs) =
            self.arrange(profiles.iter().filter(|profile| !profile.source.status.is_damaged()))?;
        let series = || runs.chunk_by(|a, b| a.series == b.series);
        if series().all(|runs| runs.iter().all(|run| run.at == runs[0].at)) {
            let among = if parameters.is_empty() {
                String::new()
            } else {
                format!(" that agree in `{}`", parameters.join("`, `"))
            };
            return Err(Error::Invalid(format!(
                "`{}` does not vary among the runs{among}; choose another axis with `--by`",
                self.by
            )));
        }
        let curves = series().flat_map(|runs| self.curves(runs)).collect();
        Ok(Study { axis: self.by.clone(), parameters, curves })
    }

    fn curves(&self, runs: &[Run<'_>]) -> Vec<Curve> {
        let by_name: Vec<HashMap<_, _>> = runs.iter().map(|run| run.regions(self.side).collect()).collect();
        let mut seen = BTreeSet::new();
        let heavy = runs.iter().flat_map(|run| {
            run.regions(self.side)
                .filter(|(name, stats)| *name == WHOLE_RUN || run.is_heavy(stats, self.min_share))
        });
        let curve = |region: &str| {
            let values = || runs.iter().zip(&by_name).map(|(run, regions)| (run, regions.get(region)));
            let all = |value: fn(&Run<'_>, &Stats) -> Option<f64>| -> Option<Vec<_>> {
                values()
                    .map(|(run, stats)| Some((run.at, stats.map_or(Some(0.0), |stats| value(run, stats))?)))
                    .collect()
            };
            let (basis, mut points) =
                match (all(|run, stats| run.metric.slowest(stats)), all(|_, stats| stats.mean)) {
                    (Some(values), _) => ("slowest", self.points(&values)),
                    (_, Some(values)) => ("mean", self.points(&values)),
                    // A sum over the ranks says nothing of how long a run took.
                    _ => {
                        let sums = self.points(&all(|_, stats| Some(stats.amount())).unwrap_or_default());
                        (
                            "sum",
                            sums.into_iter()
                                .map(|point| Point { speedup: None, efficiency: None, ..point })
                                .collect(),
                        )
                    }
                };
            let repetitions = || runs.chunk_by(|a, b| a.at == b.at);
            let has_more_workers = runs.iter().any(|run| run.profile.workers != runs[0].profile.workers);
            if let Some(reference) = repetitions()
                .min_by_key(|runs| runs[0].profile.workers)
                .filter(|_| region == WHOLE_RUN && has_more_workers)
            {
                points
                    .iter_mut()
                    .zip(repetitions())
                    .for_each(|(point, runs)| point.factors = self.factors(reference, runs));
            }
            let unit = runs[0].metric.unit.clone();
            Curve { series: runs[0].series.clone(), region: region.to_owned(), unit, basis, points }
        };
        heavy.filter(|(name, _)| seen.insert(*name)).map(|(name, _)| curve(name)).collect()
    }

    fn points(&self, values: &[(f64, f64)]) -> Vec<Point> {
        let mut base = None;
        let point = |repetitions: &[(f64, f64)]| {
            let (at, runs) = (repetitions[0].0, repetitions.len());
            let values = || repetitions.iter().map(|&(_, value)| value);
            let value = values().sum::<f64>() / runs as f64;
            let (first_at, first_value) = *base.get_or_insert((at, value));
            let (ratio, growth) =
                ((value > 0.0 && first_value > 0.0).then(|| first_value / value), at / first_at);
            let speedup = ratio.map(|ratio| if self.is_weak { ratio * growth } else { ratio });
            let ci90 = Spread::from_iter(values())
                .variance(1)
                .and_then(|variance| Some(variance.sqrt() * interval_factor(runs as u64)?));
            Point {
                at,
                runs,
                value,
                ci90,
                speedup,
                efficiency: speedup.map(|speedup| speedup / growth),
                factors: None,
            }
        };
        values.chunk_by(|a, b| a.0 == b.0).map(point).collect()
    }
}
