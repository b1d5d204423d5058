//! The tables of the formats, as they are.

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tracemill::{BuiltIn, Report, Selection, Table};

use crate::answer::Answer;
use crate::errors::to_python;
use crate::request::Request;
use crate::stream::{ScanReader, schema_capsule, stream_capsule};

fn selection(table: &str, columns: Option<Vec<String>>) -> PyResult<Selection> {
    let select = |table: Table| columns.map_or_else(|| Ok(table.all()), |columns| table.select(columns));
    BuiltIn::table(table).and_then(select).map_err(to_python)
}

#[pyfunction]
pub(crate) fn schema<'py>(
    py: Python<'py>,
    table: &str,
    columns: Option<Vec<String>>,
) -> PyResult<Bound<'py, PyCapsule>> {
    schema_capsule(py, &selection(table, columns)?.schema())
}

#[pyfunction]
pub(crate) fn stream<'py>(
    py: Python<'py>,
    request: Request,
    table: &str,
    columns: Option<Vec<String>>,
    on_end: Py<PyAny>,
) -> PyResult<Bound<'py, PyCapsule>> {
    let (selection, (scan, interruption)) = (selection(table, columns)?, request.to_scan()?);
    let reader = py.detach(|| scan.read(selection)).map_err(to_python)?;
    stream_capsule(py, ScanReader::new(reader, interruption, on_end))
}

#[pyfunction]
pub(crate) fn tables(name: Option<&str>) -> PyResult<Answer> {
    let rows = match name {
        Some(name) => BuiltIn::table(name).and_then(|table| table.describe()),
        None => Table::list(&BuiltIn::tables()),
    };
    Ok(Answer::of((rows.map_err(to_python)?, Report::default())))
}
