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
        scan = self.threads.into_iter().fold(scan, Scan::threads);
        scan = self.memory.into_iter().fold(scan, Scan::memory);
        scan = self.temp_dir.into_iter().fold(scan, Scan::temp_dir);
        scan = self.format.iter().try_fold(scan, |scan, name| scan.only_format(name))?;
        scan = self.include.iter().try_fold(scan, |scan, glob| scan.include(glob))?;
        scan = self.exclude.iter().try_fold(scan, |scan, glob| scan.exclude(glob))?;
        scan = self.param.iter().try_fold(scan, |scan, pattern| scan.param(pattern))?;
        self.limits
            .iter()
            .try_fold(scan.strict(self.strict), |scan, (name, &value)| Ok(scan.limit(name.parse()?, value)))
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
