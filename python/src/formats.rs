//! Each format's own analyses.

use pyo3::prelude::*;
use tracemill::darshan::{Files, Filter, Io, IoKey, Jobs, Reduce};
use tracemill::profile::{write_matrix, write_timeline, write_waits};
use tracemill::{Aggregator, Error, Result, cube, ga, otf2, tau};

use crate::answer::{Answer, MOST_SHOWN};
use crate::errors::to_python;
use crate::request::Request;

fn aggregate<A: Aggregator>(
    py: Python<'_>,
    request: &Request,
    format: &str,
    aggregator: impl FnOnce() -> Result<A> + Send,
) -> PyResult<Answer> {
    request.run(py, |scan| scan.only_format(format)?.aggregate(aggregator()?).map(Answer::of))
}

/// Whether `by` is the second of two words.
fn is_second(by: &str, words: [&str; 2]) -> Result<bool> {
    let position = words.iter().position(|word| *word == by);
    position.map(|position| position == 1).ok_or_else(|| Error::unknown("grouping", by, words))
}

/// Modules, and patterns of the names to take and to leave.
#[derive(FromPyObject)]
pub(crate) struct Choice(Vec<String>, Vec<String>, Vec<String>);

impl Choice {
    fn filter(&self) -> Result<Filter> {
        let modules = self.0.iter().map(|name| name.parse()).collect::<Result<Vec<_>>>()?;
        Filter::default().modules(modules).include_names(&self.1)?.exclude_names(&self.2)
    }
}

#[pyfunction]
pub(crate) fn darshan_jobs(
    py: Python<'_>,
    request: Request,
    choice: Choice,
    order_by: &str,
    limit: Option<usize>,
) -> PyResult<Answer> {
    aggregate(py, &request, "darshan", || Ok(Jobs::new(choice.filter()?, order_by.parse()?, limit)))
}

#[pyfunction]
pub(crate) fn darshan_files(
    py: Python<'_>,
    request: Request,
    choice: Choice,
    order_by: &str,
    limit: Option<usize>,
) -> PyResult<Answer> {
    aggregate(py, &request, "darshan", || Ok(Files::new(choice.filter()?, order_by.parse()?, limit)))
}

#[pyfunction]
pub(crate) fn darshan_io(
    py: Python<'_>,
    request: Request,
    choice: Choice,
    by: Vec<String>,
    order_by: Option<&str>,
    limit: Option<usize>,
) -> PyResult<Answer> {
    aggregate(py, &request, "darshan", || {
        let keys = by.iter().map(|key| key.parse()).collect::<Result<Vec<IoKey>>>()?;
        let io = Io::new(keys, choice.filter()?).limit(limit.unwrap_or(usize::MAX));
        order_by.iter().try_fold(io, |io, order| Ok(io.order_by(order.parse()?)))
    })
}

#[pyfunction]
pub(crate) fn darshan_reduce(py: Python<'_>, request: Request, module: &str) -> PyResult<Answer> {
    aggregate(py, &request, "darshan", || Ok(Reduce::new(module.parse()?)?.temp_dir(request.temp_dir())))
}

#[pyfunction]
pub(crate) fn cube_stat(
    py: Python<'_>,
    request: Request,
    metrics: Vec<String>,
    routines: Vec<String>,
    top: Option<usize>,
) -> PyResult<Answer> {
    match top {
        Some(_) => aggregate(py, &request, "cube", || Ok(cube::Flat::new(metrics, top))),
        None => aggregate(py, &request, "cube", || Ok(cube::Routines::new(metrics, routines))),
    }
}

#[pyfunction]
pub(crate) fn tau_metadata(py: Python<'_>, request: Request, keys: Vec<String>) -> PyResult<Answer> {
    let all = tau::EffectiveMetadata::default();
    aggregate(py, &request, "tau", || Ok(if keys.is_empty() { all } else { all.keys(keys) }))
}

#[pyfunction]
pub(crate) fn ga_stats(py: Python<'_>, request: Request) -> PyResult<Answer> {
    aggregate(py, &request, "ga", || Ok(ga::Stats::default()))
}

#[pyfunction]
pub(crate) fn otf2_matrix(py: Python<'_>, request: Request, by: &str) -> PyResult<Answer> {
    let matrix = || {
        Ok(if is_second(by, ["rank", "node"])? { otf2::Matrix::of_nodes() } else { otf2::Matrix::default() })
    };
    aggregate(py, &request, "otf2", matrix)?
        .written(|rows, out| write_matrix(rows, MOST_SHOWN, out))
        .map_err(to_python)
}

#[pyfunction]
pub(crate) fn otf2_timeline(
    py: Python<'_>,
    request: Request,
    by: &str,
    bins: Option<usize>,
    start_ns: i64,
    end_ns: Option<i64>,
) -> PyResult<Answer> {
    request.run(py, |scan| {
        let mut timeline = otf2::Timeline::default();
        timeline.bins = bins.unwrap_or(timeline.bins);
        timeline.by_paradigm = is_second(by, ["region", "paradigm"])?;
        (timeline.start_ns, timeline.end_ns) = (start_ns, end_ns);
        timeline.ranks = request.ranks()?.ranges().to_vec();
        let format = end_ns
            .into_iter()
            .fold(otf2::Otf2::default().ranks(timeline.ranks.clone()), otf2::Otf2::until_ns);
        let answer = Answer::of(scan.with_format(format).only_format("otf2")?.aggregate(timeline)?);
        answer.written(|rows, out| write_timeline(rows, MOST_SHOWN, out))
    })
}

#[pyfunction]
pub(crate) fn otf2_waits(py: Python<'_>, request: Request) -> PyResult<Answer> {
    let waits = || Ok(otf2::Waits::default().temp_dir(request.temp_dir()));
    aggregate(py, &request, "otf2", waits)?
        .written(|rows, out| write_waits(rows, MOST_SHOWN, out))
        .map_err(to_python)
}
