//! Summaries, findings and the report.

use std::path::PathBuf;

use pyo3::prelude::*;
use tracemill::arrow_array::RecordBatch;
use tracemill::diagnose::{
    Examiner, Grouping, Rules, findings, write_diagnoses, write_ranking, write_summaries,
};
use tracemill::profile::{Detail, Page, Profiles, Scaling, Side};
use tracemill::{Error, Result};

use crate::answer::{Answer, MOST_SHOWN};
use crate::profiles::Axis;
use crate::reports::report_object;
use crate::request::Request;

fn examiner(request: &Request, metric: Option<&str>, thresholds: Option<PathBuf>) -> Result<Examiner> {
    let rules = thresholds.as_deref().map(Rules::from_file).transpose()?.unwrap_or_default();
    Ok(Examiner::default().rules(rules).view(request.view(metric)?).temp_dir(request.temp_dir()))
}

/// Adds the `rows` of some runs to the answer, and the text of the very first ones.
fn add<Run>(
    answer: &mut Answer,
    runs: &[Run],
    rows: impl FnOnce(&[Run]) -> Result<RecordBatch>,
    write: impl FnOnce(&[Run], &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    if answer.batches.is_empty() {
        write(&runs[..runs.len().min(MOST_SHOWN)], &mut answer.text)?;
    }
    rows(runs).map(|rows| answer.batches.push(rows))
}

#[pyfunction]
pub(crate) fn summary(py: Python<'_>, request: Request, scaling: Option<&str>) -> PyResult<Answer> {
    request.run(py, |scan| {
        let mut answer = Answer::default();
        let mut take = |runs: &[_]| {
            add(&mut answer, runs, tracemill::diagnose::summary, |runs, out| write_summaries(runs, out))
        };
        let report = match scaling {
            None => examiner(&request, None, None)?.summarise(scan, take)?,
            Some(growth @ ("strong" | "weak")) => {
                let (profiles, report) = Profiles::read_in(scan, &request.view(None)?, Detail::Regions)?;
                let mut scaling = Scaling::default();
                scaling.is_weak = growth == "weak";
                take(&scaling.summaries(&profiles)?).map(|()| report)?
            }
            Some(other) => return Err(Error::unknown("kind of scaling", other, ["strong", "weak"])),
        };
        Ok(Answer { report, ..answer })
    })
}

#[pyfunction]
pub(crate) fn diagnose(
    py: Python<'_>,
    request: Request,
    by: Option<&str>,
    thresholds: Option<PathBuf>,
) -> PyResult<Answer> {
    request.run(py, |scan| {
        let examiner = examiner(&request, None, thresholds)?;
        let Some(grouping) = by.map(str::parse::<Grouping>).transpose()? else {
            let mut answer = Answer::default();
            let take = |runs: &[_]| add(&mut answer, runs, findings, |runs, out| write_diagnoses(runs, out));
            let report = examiner.diagnose(scan, take)?;
            return Ok(Answer { report, ..answer });
        };
        let (ranking, report) = examiner.rank(scan, grouping)?;
        Answer::of((ranking.table()?, report)).written(|_, out| write_ranking(&ranking, MOST_SHOWN, out))
    })
}

/// The page's HTML, and the report of its scan.
#[pyfunction]
pub(crate) fn report<'py>(
    py: Python<'py>,
    request: Request,
    metric: Option<&str>,
    title: &str,
    axis: Axis,
    thresholds: Option<PathBuf>,
) -> PyResult<(String, Bound<'py, PyAny>)> {
    let (html, page) = request.run(py, |scan| {
        let (page, mut html) = (Page::read_with(scan, &examiner(&request, metric, thresholds)?)?, Vec::new());
        page.write(title, &axis.scaling(Side::Exclusive), &mut html)?;
        Ok((String::from_utf8_lossy(&html).into_owned(), page))
    })?;
    Ok((html, report_object(py, page.report())?))
}
