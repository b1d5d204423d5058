//! A result that is complete.

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tracemill::arrow_array::{RecordBatch, RecordBatchIterator};
use tracemill::arrow_schema::{Schema, SchemaRef};
use tracemill::{Printer, Report, Result, Style};

use crate::errors::to_python;
use crate::reports::report_object;
use crate::stream::{schema_capsule, stream_capsule};

/// How many rows, or runs, the text for people has.
pub(crate) const MOST_SHOWN: usize = 20;

#[pyclass(frozen)]
#[derive(Default)]
pub(crate) struct Answer {
    /// At least one.
    pub(crate) batches: Vec<RecordBatch>,
    pub(crate) report: Report,
    /// What the command prints for people. Without it, the first rows are shown.
    pub(crate) text: Vec<u8>,
    #[pyo3(get)]
    pub(crate) warnings: Vec<String>,
}

impl Answer {
    pub(crate) fn of((rows, report): (RecordBatch, Report)) -> Self {
        Self { batches: vec![rows], report, ..Self::default() }
    }

    /// With the text that `write` makes of its first batch.
    pub(crate) fn written(
        mut self,
        write: impl FnOnce(&RecordBatch, &mut Vec<u8>) -> Result<()>,
    ) -> Result<Self> {
        self.batches.first().map_or(Ok(()), |rows| write(rows, &mut self.text))?;
        Ok(self)
    }

    fn arrow_schema(&self) -> SchemaRef {
        self.batches.first().map_or_else(|| Schema::empty().into(), RecordBatch::schema)
    }
}

#[pymethods]
impl Answer {
    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        schema_capsule(py, &self.arrow_schema())
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream_capsule(
            py,
            RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.arrow_schema()),
        )
    }

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report_object(py, &self.report)
    }

    fn row_count(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn text(&self) -> PyResult<String> {
        let mut text = self.text.clone();
        if let Some(rows) = self.batches.first().filter(|_| text.is_empty()) {
            let shown = rows.slice(0, rows.num_rows().min(MOST_SHOWN));
            Printer::print(&shown, Style::Table, &mut text).map_err(to_python)?;
        }
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}
