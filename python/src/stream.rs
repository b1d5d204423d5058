//! Arrow's PyCapsule interface.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tracemill::Reader;
use tracemill::arrow_array::ffi::FFI_ArrowSchema;
use tracemill::arrow_array::ffi_stream::FFI_ArrowArrayStream;
use tracemill::arrow_array::{RecordBatch, RecordBatchReader};
use tracemill::arrow_schema::{ArrowError, Schema, SchemaRef};

use crate::errors::to_python;
use crate::reports::report_object;
use crate::request::Interruption;

pub(crate) fn schema_capsule<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyCapsule>> {
    let schema = FFI_ArrowSchema::try_from(schema).map_err(|error| to_python(error.into()))?;
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}

pub(crate) fn stream_capsule(
    py: Python<'_>,
    reader: impl RecordBatchReader + Send + 'static,
) -> PyResult<Bound<'_, PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), c"arrow_array_stream")
}

/// A scan that another library pulls on, from any thread, with the GIL or without.
pub(crate) struct ScanReader {
    reader: Reader,
    interruption: Interruption,
    is_interrupted: bool,
    /// Called with the report.
    on_end: Option<Py<PyAny>>,
}

impl ScanReader {
    pub(crate) fn new(reader: Reader, interruption: Interruption, on_end: Py<PyAny>) -> Self {
        Self { reader, interruption, is_interrupted: false, on_end: Some(on_end) }
    }

    fn next_batch(&mut self, py: Python<'_>) -> PyResult<Option<Result<RecordBatch, ArrowError>>> {
        let next = py.detach(|| self.reader.next());
        if let Ok(exception) = self.interruption.try_recv() {
            return Err(exception);
        }
        if let Some(on_end) = self.on_end.take_if(|_| !matches!(next, Some(Ok(_)))) {
            on_end.call1(py, (report_object(py, self.reader.report())?,))?;
        }
        Ok(next)
    }
}

impl Iterator for ScanReader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let fail = |message: &str| Some(Err(ArrowError::ExternalError(message.into())));
        if self.is_interrupted {
            return fail("interrupted");
        }
        let next = Python::try_attach(|py| match self.next_batch(py) {
            Ok(next) => next,
            // Only text passes through a stream, so the signal is raised again. An empty batch lets a loop in
            // Python get to it, and a consumer that reads on gets an error.
            Err(exception) if exception.is_instance_of::<PyKeyboardInterrupt>(py) => {
                self.is_interrupted = true;
                let _ = py.import("_thread").and_then(|module| module.call_method0("interrupt_main"));
                Some(Ok(RecordBatch::new_empty(self.schema())))
            }
            Err(exception) => fail(&exception.to_string()),
        });
        next.unwrap_or_else(|| fail("Python is exiting"))
    }
}

impl RecordBatchReader for ScanReader {
    fn schema(&self) -> SchemaRef {
        self.reader.schema()
    }
}
