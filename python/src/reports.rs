//! A scan's report as the package's dataclasses.

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyTuple};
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
    let counts = [
        ("ok", report.ok),
        ("partial", report.partial),
        ("failed", report.failed),
        ("skipped", report.skipped),
        ("unchanged", report.unchanged),
        ("deferred", report.deferred),
        ("bytes", report.bytes),
        ("reached_again", report.reached_again),
        ("copies", report.copies),
        ("kept_out", report.kept_out),
        ("replaced", report.replaced),
        ("lesser", report.lesser),
    ];
    let fields = counts.into_py_dict(py)?;
    fields.set_item("rows", &report.rows)?;
    fields.set_item("damaged", damaged)?;
    classes.call_method("Report", (), Some(&fields))
}
