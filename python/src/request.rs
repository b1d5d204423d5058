//! A scan from Python's arguments, which stops at Ctrl-C.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tracemill::cube::Cube;
use tracemill::profile::{Ranks, View};
use tracemill::{Criteria, Input, Result, Scan};

use crate::errors::to_python;

/// Looking takes the GIL, which another thread may hold for milliseconds.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone)]
struct Shared(Arc<PyBackedBytes>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn shared(bytes: &Bound<'_, PyAny>) -> PyResult<Shared> {
    Ok(Shared(Arc::new(bytes.extract()?)))
}

#[derive(FromPyObject)]
enum Given {
    Path(PathBuf),
    Content(String, #[pyo3(from_py_with = shared)] Shared),
}

#[derive(FromPyObject)]
struct Selection {
    since: Option<String>,
    until: Option<String>,
    user: Vec<String>,
    job: Vec<i64>,
    program: Vec<String>,
    include: Vec<String>,
    exclude: Vec<String>,
}

/// The part of a profile or a trace that counts.
#[derive(FromPyObject)]
struct Extent {
    focus: Vec<String>,
    without: Vec<String>,
    ranks: Option<String>,
    all_threads: bool,
}

#[derive(FromPyObject)]
pub(crate) struct Request {
    inputs: Vec<Given>,
    threads: Option<usize>,
    memory: Option<usize>,
    temp_dir: Option<PathBuf>,
    format: Option<String>,
    selection: Selection,
    param: Vec<String>,
    metrics: Vec<String>,
    remap: bool,
    strict: bool,
    limits: BTreeMap<String, u64>,
    extent: Extent,
}

/// Receives the exception of the signal handler that has stopped a scan.
pub(crate) type Interruption = mpsc::Receiver<PyErr>;

impl Request {
    pub(crate) fn criteria(&self) -> Result<Criteria> {
        let Selection { since, until, user, job, program, include, exclude } = &self.selection;
        let mut criteria = user.iter().fold(Criteria::default(), Criteria::user);
        criteria = job.iter().copied().fold(criteria, Criteria::job);
        criteria = since.iter().try_fold(criteria, |criteria, date| criteria.since(date))?;
        criteria = until.iter().try_fold(criteria, |criteria, date| criteria.until(date))?;
        criteria = program.iter().try_fold(criteria, |criteria, glob| criteria.program(glob))?;
        criteria = include.iter().try_fold(criteria, |criteria, glob| criteria.include(glob))?;
        exclude.iter().try_fold(criteria, |criteria, glob| criteria.exclude(glob))
    }

    pub(crate) fn ranks(&self) -> Result<Ranks> {
        self.extent.ranks.as_deref().map_or_else(|| Ok(Ranks::default()), str::parse)
    }

    pub(crate) fn view(&self, metric: Option<&str>) -> Result<View> {
        let Extent { focus, without, all_threads, .. } = &self.extent;
        let mut view = View::of_metric(metric).ranks(self.ranks()?);
        view = focus.iter().try_fold(view, |view, region| view.focus(region))?;
        view = without.iter().try_fold(view, |view, region| view.without(region))?;
        Ok(if *all_threads { view.all_threads() } else { view })
    }

    pub(crate) fn temp_dir(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }

    fn configure(&self) -> Result<Scan> {
        let inputs = self.inputs.iter().map(|given| match given {
            Given::Path(path) => path.into(),
            Given::Content(name, bytes) => Input::bytes(name, bytes.clone()),
        });
        let mut scan = Scan::new(inputs).matching(self.criteria()?).temp_dir(self.temp_dir());
        let cube = Cube::default().remap(self.remap);
        scan = scan.with_format(if self.metrics.is_empty() { cube } else { cube.metrics(&self.metrics) });
        if let Some(threads) = self.threads {
            scan = scan.threads(threads);
        }
        if let Some(bytes) = self.memory {
            scan = scan.memory(bytes);
        }
        if let Some(name) = &self.format {
            scan = scan.only_format(name)?;
        }
        for pattern in &self.param {
            scan = scan.param(pattern)?;
        }
        for (name, &value) in &self.limits {
            scan = scan.limit_named(name, value)?;
        }
        Ok(scan.strict(self.strict))
    }

    pub(crate) fn to_scan(&self) -> PyResult<(Scan, Interruption)> {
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
        &self,
        py: Python<'_>,
        job: impl FnOnce(Scan) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (scan, interruption) = self.to_scan()?;
        let result = py.detach(|| job(scan));
        interruption.try_recv().map_or_else(|_| result.map_err(to_python), Err)
    }
}
