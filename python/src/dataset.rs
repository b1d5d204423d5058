//! Writing a dataset, and its upkeep.

use std::path::PathBuf;

use pyo3::prelude::*;
use tracemill::{Dataset, Fault, Removal, Result, Shard};

use crate::errors::to_python;
use crate::reports::report_object;
use crate::request::Request;

/// A dataset's options, from the attributes of a Python object.
#[derive(FromPyObject)]
pub(crate) struct Target {
    output: PathBuf,
    tables: Option<Vec<String>>,
    partition_by: Vec<String>,
    identity: Option<String>,
    public_mounts: Vec<String>,
    anonymize_key: Option<Vec<u8>>,
    readmit: bool,
    shard: Option<(u32, u32)>,
}

fn open(folder: PathBuf, key: Option<Vec<u8>>) -> Result<Dataset> {
    key.iter().try_fold(Dataset::open(folder)?, |dataset, key| dataset.anonymize(key))
}

/// One of the package's dataclasses, from its fields in order.
fn outcome<'py>(
    py: Python<'py>,
    class: &str,
    fields: impl pyo3::call::PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    py.import("tracemill._dataset")?.call_method1(class, fields)
}

#[pyfunction]
pub(crate) fn convert(py: Python<'_>, request: Request, target: Target) -> PyResult<Bound<'_, PyAny>> {
    let report = request.run(py, |mut scan| {
        let mut dataset = open(target.output, target.anonymize_key)?
            .partition_by(target.partition_by)
            .public_mounts(target.public_mounts);
        if let Some(identity) = target.identity {
            dataset = dataset.identity(identity.parse()?);
        }
        if let Some(names) = target.tables {
            dataset = dataset.tables(names.iter().map(|name| scan.table(name)).collect::<Result<Vec<_>>>()?);
        }
        if target.readmit {
            dataset = dataset.readmit();
        }
        if let Some((index, count)) = target.shard {
            scan = scan.shard(Shard::new(index, count)?);
        }
        scan.write(dataset)
    })?;
    report_object(py, &report)
}

#[pyfunction]
pub(crate) fn compact(
    py: Python<'_>,
    request: Request,
    folder: PathBuf,
    key: Option<Vec<u8>>,
) -> PyResult<Bound<'_, PyAny>> {
    let done = request.run(py, |scan| open(folder, key)?.compact(scan))?;
    outcome(
        py,
        "Compaction",
        (done.segments_before, done.segments_after, done.upgraded_tables, done.repeats_dropped),
    )
}

#[pyfunction]
pub(crate) fn verify(py: Python<'_>, folder: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    let found = py.detach(|| Dataset::open(folder)?.verify()).map_err(to_python)?;
    let fault = |Fault { path, problem, .. }| outcome(py, "Fault", (path, problem));
    let faults = found.faults.into_iter().map(fault).collect::<PyResult<Vec<_>>>()?;
    outcome(
        py,
        "Verification",
        (found.sources, found.files, faults, found.unfinished_commits, found.is_unsettled),
    )
}

#[pyfunction]
pub(crate) fn repair(
    py: Python<'_>,
    request: Request,
    folder: PathBuf,
    key: Option<Vec<u8>>,
) -> PyResult<Bound<'_, PyAny>> {
    let done = request.run(py, |scan| open(folder, key)?.repair(scan))?;
    let fields = (
        done.records_restored,
        done.set_aside,
        done.segments_dropped,
        done.copies_dropped,
        done.sources_to_read_again,
        done.has_lost_journal,
    );
    outcome(py, "Repair", fields)
}

#[pyfunction]
pub(crate) fn remove(
    py: Python<'_>,
    request: Request,
    folder: PathBuf,
    key: Option<Vec<u8>>,
    dry_run: bool,
) -> PyResult<Bound<'_, PyAny>> {
    let removal = request.run(py, |scan| {
        let (dataset, criteria) = (open(folder, key)?, request.criteria()?);
        if dry_run { dataset.preview_removal(&criteria, scan) } else { dataset.remove(&criteria, scan) }
    })?;
    let Removal { sources, rows, others, ref locations, .. } = removal;
    outcome(py, "Removal", (sources, rows, others, locations, removal.warnings()))
}
