//! The native half of the Python package. It translates arguments and results, and has no logic of its own.
#![cfg(feature = "extension")]

mod errors;
mod reports;
mod request;
mod stream;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;
    use pyo3::types::PyCapsule;
    use tracemill::arrow_array::RecordBatch;
    use tracemill::darshan::{Files, Filter, Jobs};
    use tracemill::profile::Profiles;
    use tracemill::{BuiltIn, Dataset, Report, Result, Scan, Selection, Shard, Table, ga};

    use crate::errors::to_python;
    use crate::reports::report_object;
    use crate::request::Request;
    #[pymodule_export]
    use crate::stream::Rows;
    use crate::stream::{ScanReader, schema_capsule, stream_capsule};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    type Summary<'py> = PyResult<(Rows, Bound<'py, PyAny>)>;

    fn selection(table: &str, columns: Option<Vec<String>>) -> PyResult<Selection> {
        let select = |table: Table| columns.map_or_else(|| Ok(table.all()), |columns| table.select(columns));
        BuiltIn::table(table).and_then(select).map_err(to_python)
    }

    #[pyfunction]
    fn schema<'py>(
        py: Python<'py>,
        table: &str,
        columns: Option<Vec<String>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        schema_capsule(py, &selection(table, columns)?.schema())
    }

    #[pyfunction]
    fn stream<'py>(
        py: Python<'py>,
        request: Request,
        table: &str,
        columns: Option<Vec<String>>,
        on_end: Py<PyAny>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let (selection, (scan, interruption)) = (selection(table, columns)?, request.into_scan()?);
        let reader = py.detach(|| scan.read(selection)).map_err(to_python)?;
        stream_capsule(py, ScanReader::new(reader, interruption, on_end))
    }

    /// A dataset's options, from the attributes of a Python object.
    #[derive(FromPyObject)]
    struct Target {
        output: PathBuf,
        tables: Option<Vec<String>>,
        partition_by: Vec<String>,
        identity: Option<String>,
        public_mounts: Vec<String>,
        anonymize_key: Option<Vec<u8>>,
        shard: Option<(u32, u32)>,
    }

    #[pyfunction]
    fn convert(py: Python<'_>, request: Request, target: Target) -> PyResult<Bound<'_, PyAny>> {
        let report = request.run(py, |mut scan| {
            let mut dataset = Dataset::open(target.output)?
                .partition_by(target.partition_by)
                .public_mounts(target.public_mounts);
            if let Some(identity) = target.identity {
                dataset = dataset.identity(identity.parse()?);
            }
            if let Some(names) = target.tables {
                dataset =
                    dataset.tables(names.iter().map(|name| scan.table(name)).collect::<Result<Vec<_>>>()?);
            }
            if let Some(key) = target.anonymize_key {
                dataset = dataset.anonymize(&key)?;
            }
            if let Some((index, count)) = target.shard {
                scan = scan.shard(Shard::new(index, count)?);
            }
            scan.write(dataset)
        })?;
        report_object(py, &report)
    }

    #[pyfunction]
    fn tables(name: Option<&str>) -> PyResult<Rows> {
        let rows = match name {
            Some(name) => BuiltIn::table(name).and_then(|table| table.describe()),
            None => Table::list(&BuiltIn::tables()),
        };
        rows.map(Rows).map_err(to_python)
    }

    fn summarise(
        py: Python<'_>,
        request: Request,
        job: impl FnOnce(Scan) -> Result<(RecordBatch, Report)> + Send,
    ) -> Summary<'_> {
        let (rows, report) = request.run(py, job)?;
        Ok((Rows(rows), report_object(py, &report)?))
    }

    /// Modules, and patterns of the names to take and to leave.
    #[derive(FromPyObject)]
    struct Choice(Vec<String>, Vec<String>, Vec<String>);

    impl Choice {
        fn filter(&self) -> Result<Filter> {
            let modules = self.0.iter().map(|name| name.parse()).collect::<Result<Vec<_>>>()?;
            Filter::default().modules(modules).include_names(&self.1)?.exclude_names(&self.2)
        }
    }

    #[pyfunction]
    fn darshan_jobs(py: Python<'_>, request: Request, choice: Choice, limit: Option<usize>) -> Summary<'_> {
        summarise(py, request, |scan| {
            scan.only_format("darshan")?.aggregate(Jobs::new(choice.filter()?, Default::default(), limit))
        })
    }

    #[pyfunction]
    fn darshan_files(py: Python<'_>, request: Request, choice: Choice, limit: Option<usize>) -> Summary<'_> {
        summarise(py, request, |scan| {
            scan.only_format("darshan")?.aggregate(Files::new(choice.filter()?, Default::default(), limit))
        })
    }

    #[pyfunction]
    fn ga_stats(py: Python<'_>, request: Request) -> Summary<'_> {
        summarise(py, request, |scan| scan.only_format("ga")?.aggregate(ga::Stats::default()))
    }

    #[pyfunction]
    fn profile(py: Python<'_>, request: Request, metric: Option<String>) -> Summary<'_> {
        summarise(py, request, |scan| {
            let (profiles, report) = Profiles::read(scan, metric.as_deref())?;
            Ok((tracemill::profile::table(&profiles, metric.is_none())?, report))
        })
    }

    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| tracemill_cli::run_with_arguments(arguments, |scan| scan))
    }
}
