//! The native half of the Python package. It translates arguments and results, and has no logic of its own.
#![cfg(feature = "extension")]

mod answer;
mod dataset;
mod diagnosis;
mod errors;
mod formats;
mod profiles;
mod reports;
mod request;
mod stream;
mod tables;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::answer::Answer;
    #[pymodule_export]
    use crate::dataset::{compact, convert, remove, repair, verify};
    #[pymodule_export]
    use crate::diagnosis::{diagnose, report, summary};
    #[pymodule_export]
    use crate::formats::{
        cube_stat, darshan_files, darshan_io, darshan_jobs, darshan_reduce, ga_stats, otf2_matrix,
        otf2_timeline, otf2_waits, tau_metadata,
    };
    #[pymodule_export]
    use crate::profiles::{compare, diff, profile, ranks, scaling, top};
    #[pymodule_export]
    use crate::tables::{schema, stream, tables};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| tracemill_cli::run_with_arguments(arguments, |scan| scan))
    }
}
