//! A scan from Python's arguments, which stops at Ctrl-C.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tracemill::cube::Cube;
use tracemill::{Input, Result, Scan};

use crate::errors::to_python;

/// Looking takes the GIL, which another thread may hold for milliseconds.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(FromPyObject)]
enum Given {
    Path(PathBuf),
    Content(String, PyBackedBytes),
}

#[derive(FromPyObject)]
pub(crate) struct Request {
    inputs: Vec<Given>,
    threads: Option<usize>,
    memory: Option<usize>,
    temp_dir: Option<PathBuf>,
    format: Option<String>,
    include: Vec<String>,
    exclude: Vec<String>,
    param: Vec<String>,
    metrics: Vec<String>,
    remap: bool,
    strict: bool,
    limits: BTreeMap<String, u64>,
}

/// Receives the exception of the signal handler that has stopped a scan.
pub(crate) type Interruption = mpsc::Receiver<PyErr>;

impl Request {
    fn configure(self) -> Result<Scan> {
        let mut scan = Scan::new(self.inputs.into_iter().map(|given| match given {
            Given::Path(path) => path.into(),
            Given::Content(name, bytes) => Input::bytes(name, bytes),
        }));
        let cube = Cube::default().remap(self.remap);
        scan = scan.with_format(if self.metrics.is_empty() { cube } else { cube.metrics(&self.metrics) });
        if let Some(threads) = self.threads {
            scan = scan.threads(threads);
        }
        if let Some(bytes) = self.memory {
            scan = scan.memory(bytes);
        }
        if let Some(folder) = self.temp_dir {
            scan = scan.temp_dir(folder);
        }
        if let Some(name) = &self.format {
            scan = scan.only_format(name)?;
        }
        for glob in &self.include {
            scan = scan.include(glob)?;
        }
        for glob in &self.exclude {
            scan = scan.exclude(glob)?;
        }
        for pattern in &self.param {
            scan = scan.param(pattern)?;
        }
        for (name, &value) in &self.limits {
            scan = scan.limit_named(name, value)?;
        }
        Ok(scan.strict(self.strict))
    }

    pub(crate) fn into_scan(self) -> PyResult<(Scan, Interruption)> {
        let (stop, (sender, interruption), mut looked) =
            (Arc::<AtomicBool>::default(), mpsc::channel(), Instant::now());
        let scan = self.configure().map_err(to_python)?.stop_when(stop.clone()).on_progress(move |_| {
            if looked.elapsed() >= SIGNAL_INTERVAL {
                looked = Instant::now();
                if let Some(Err(exception)) = Python::try_attach(|py| py.check_signals()) {
                    stop.store(sender.send(exception).is_ok(), Ordering::Relaxed);
                }
            }
        });
        Ok((scan, interruption))
    }

    /// Runs `job` without the GIL.
    pub(crate) fn run<T: Send>(
        self,
        py: Python<'_>,
        job: impl FnOnce(Scan) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (scan, interruption) = self.into_scan()?;
        let result = py.detach(|| job(scan));
        interruption.try_recv().map_or_else(|_| result.map_err(to_python), Err)
    }
}
