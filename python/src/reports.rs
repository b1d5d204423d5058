//! A scan's report as the package's dataclasses.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tracemill::{Diagnostic, Report, SourceInfo};

pub(crate) fn report_object<'py>(py: Python<'py>, report: &Report) -> PyResult<Bound<'py, PyAny>> {
    let classes = py.import("tracemill._report")?;
    let diagnostic = |problem: &Diagnostic| {
        let Diagnostic { severity, code, part, offset, line, message, .. } = problem;
        classes.call_method1("Diagnostic", (severity.name(), code, part, offset, line, message))
    };
    let source = |source: &SourceInfo| {
        let diagnostics =
            PyTuple::new(py, source.diagnostics.iter().map(diagnostic).collect::<PyResult<Vec<_>>>()?)?;
        classes.call_method1("DamagedSource", (source.location(), source.status.name(), diagnostics))
    };
    let damaged = PyTuple::new(py, report.damaged.iter().map(source).collect::<PyResult<Vec<_>>>()?)?;
    let Report { ok, partial, failed, skipped, unchanged, deferred, bytes, rows, reached_again, .. } = report;
    classes.call_method1(
        "Report",
        (ok, partial, failed, skipped, unchanged, deferred, bytes, rows, damaged, reached_again),
    )
}
