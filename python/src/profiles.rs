//! The analyses of any format's call paths.

use pyo3::prelude::*;
use tracemill::arrow_array::RecordBatch;
use tracemill::profile::{
    Coverage, Detail, Diff, Gate, Profile, Profiles, Scaling, Side, write_comparison, write_ranks, write_top,
};
use tracemill::{Report, Result};

use crate::answer::{Answer, MOST_SHOWN};
use crate::errors::to_python;
use crate::request::Request;

fn side(is_inclusive: bool) -> Side {
    if is_inclusive { Side::Inclusive } else { Side::Exclusive }
}

/// The `rows` of all profiles, and the text that `write` makes of the first few.
fn of_each(
    py: Python<'_>,
    request: &Request,
    metric: Option<&str>,
    detail: Detail,
    rows: impl Fn(&[Profile]) -> Result<RecordBatch> + Sync,
    write: impl Fn(&[Profile], &mut Vec<u8>) -> Result<()> + Sync,
) -> PyResult<Answer> {
    request.run(py, |scan| {
        let (mut batches, mut text) = (Vec::new(), Vec::new());
        let (coverage, report) = Profiles::stream(scan, &request.view(metric)?, detail, |group| {
            if batches.is_empty() {
                write(&group.profiles[..group.profiles.len().min(MOST_SHOWN)], &mut text)?;
            }
            rows(group.profiles).map(|rows| batches.push(rows))
        })?;
        Ok(Answer { batches, report, text, warnings: coverage.warnings() })
    })
}

#[pyfunction]
pub(crate) fn profile(py: Python<'_>, request: Request, metric: Option<&str>) -> PyResult<Answer> {
    let rows = |profiles: &[Profile]| tracemill::profile::table(profiles, metric.is_none());
    of_each(py, &request, metric, Detail::Everything, rows, |_, _| Ok(()))
}

#[pyfunction]
pub(crate) fn top(
    py: Python<'_>,
    request: Request,
    metric: Option<&str>,
    limit: usize,
    inclusive: bool,
    callers: bool,
) -> PyResult<Answer> {
    let side = side(inclusive);
    let detail = if callers { Detail::Callers } else { Detail::HotSpots }(side, limit);
    let rows = |profiles: &[Profile]| tracemill::profile::top(profiles, side, limit);
    of_each(py, &request, metric, detail, rows, |profiles, out| write_top(profiles, side, limit, out))
}

#[pyfunction]
pub(crate) fn ranks(py: Python<'_>, request: Request, metric: Option<&str>) -> PyResult<Answer> {
    of_each(py, &request, metric, Detail::Threads, tracemill::profile::ranks, |profiles, out| {
        write_ranks(profiles, MOST_SHOWN, out)
    })
}

/// What runs are set against: the name of the axis, that of the repetitions, and whether the work grows.
#[derive(FromPyObject)]
pub(crate) struct Axis(String, Option<String>, bool);

impl Axis {
    pub(crate) fn scaling(self, side: Side) -> Scaling {
        let mut scaling = Scaling::default();
        (scaling.by, scaling.repeat, scaling.is_weak, scaling.side) = (self.0, self.1, self.2, side);
        scaling
    }
}

#[pyfunction]
pub(crate) fn scaling(
    py: Python<'_>,
    request: Request,
    metric: Option<&str>,
    axis: Axis,
    exclusive: bool,
    min_share: f64,
) -> PyResult<Answer> {
    let mut scaling = axis.scaling(side(!exclusive));
    scaling.min_share = min_share;
    request.run(py, |scan| {
        let (profiles, report) = Profiles::read_in(scan, &request.view(metric)?, Detail::Regions)?;
        let (study, mut warnings) = (scaling.study(&profiles)?, Coverage::of(&profiles).warnings());
        if study.has_repetitions() && scaling.repeat.is_none() {
            warnings.push(
                "runs at one point are taken as repetitions; if they differ otherwise, name that in `param`"
                    .into(),
            );
        }
        Ok(Answer { warnings, ..Answer::of((study.table()?, report)) })
    })
}

/// The runs before a change and after it.
struct Sides {
    baseline: Vec<Profile>,
    candidate: Vec<Profile>,
    /// That of a side with damage, if there is one.
    report: Report,
}

impl Sides {
    fn read(py: Python<'_>, requests: &[Request; 2], metric: Option<&str>) -> PyResult<Self> {
        let view = requests[0].view(metric).map_err(to_python)?;
        let read =
            |request: &Request| request.run(py, |scan| Profiles::read_side(scan, &view, Detail::Paths));
        let ((baseline, of_baseline), (candidate, of_candidate)) = (read(&requests[0])?, read(&requests[1])?);
        view.check_regions(baseline.iter().chain(&candidate)).map_err(to_python)?;
        Ok(Self {
            baseline,
            candidate,
            report: if of_baseline.has_damage() { of_baseline } else { of_candidate },
        })
    }

    fn answer(self, rows: RecordBatch) -> Answer {
        let warnings = [&self.baseline, &self.candidate].map(|side| Coverage::of(side).warnings()).concat();
        Answer { warnings, ..Answer::of((rows, self.report)) }
    }
}

#[pyfunction]
pub(crate) fn diff(
    py: Python<'_>,
    requests: [Request; 2],
    metric: Option<&str>,
    inclusive: bool,
    regions: bool,
) -> PyResult<Answer> {
    let (sides, mut diff) = (Sides::read(py, &requests, metric)?, Diff::default());
    (diff.side, diff.by_region) = (side(inclusive), regions);
    let rows = py.detach(|| diff.table(&sides.baseline, &sides.candidate)).map_err(to_python)?;
    Ok(sides.answer(rows))
}

/// Also returns the verdict, its reasons and the totals.
#[pyfunction]
pub(crate) fn compare(
    py: Python<'_>,
    requests: [Request; 2],
    metric: Option<&str>,
    limits: (f64, f64, f64),
    total_only: bool,
) -> PyResult<(Answer, &'static str, String, Option<[f64; 2]>)> {
    let (sides, mut gate) = (Sides::read(py, &requests, metric)?, Gate::default());
    ((gate.threshold, gate.min_share, gate.min_change), gate.is_total_only) = (limits, total_only);
    let comparison = py.detach(|| gate.compare(&sides.baseline, &sides.candidate));
    let answer = comparison
        .changes()
        .and_then(|rows| sides.answer(rows).written(|_, out| write_comparison(&comparison, out)));
    Ok((answer.map_err(to_python)?, comparison.verdict.name(), comparison.summary, comparison.totals))
}
