//! Time in MPI, in OpenMP and in files.

use super::case::{Case, RunRule};
use crate::diagnose::rule::{Raised, thresholds};
use crate::model::{Class, Thread};
use crate::show::words::seconds;

/// The least, the mean and the most.
fn spread(values: impl Iterator<Item = f64>) -> Option<[f64; 3]> {
    let values = Vec::from_iter(values);
    let (least, most) = (values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?);
    Some([least, values.iter().sum::<f64>() / values.len() as f64, most])
}

thresholds! {
    /// Even the busiest rank spends much time in MPI.
    ///
    /// The bound is the least of any rank. What the others have beyond it, they spend waiting for that one.
    MpiTime = "mpi-time" {}
}

impl RunRule for MpiTime {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let [least, mean, _] =
            spread(case.main_threads().map(|thread| thread.in_class(Class::Mpi) - thread.start_up))?;
        let calls =
            case.regions(&[Class::Mpi]).filter(|region| !case.profile.traits_of(region.key).is_start_up);
        Some(Raised {
            bound: least,
            evidence: format!(
                "Without start-up, every rank spends at least {} in MPI, and the mean one {}. Either the transfers take that long, or a different rank is late in each step.",
                seconds(least),
                seconds(mean),
            ),
            remedy: match case.profile.trace {
                Some(_) => {
                    "Remove the waits first. For the rest, send fewer and larger messages, or overlap them with computation."
                }
                None => {
                    "Record a trace, in which `tracemill otf2 waits` tells the two apart. Fewer and larger messages help with both."
                }
            },
            ..case.naming(calls, |region| region.own.mean)
        })
    }
}

thresholds! {
    /// Even the busiest thread spends much time in OpenMP's barriers and locks.
    OpenMpTime = "openmp-time" {}
}

impl RunRule for OpenMpTime {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let [least, mean, _] = spread(case.profile.working().map(|thread| thread.in_class(Class::OpenMp)))?;
        Some(Raised {
            bound: least,
            evidence: format!(
                "Every worker spends at least {} there, and the mean one {}.",
                seconds(least),
                seconds(mean)
            ),
            remedy: "Join small parallel regions, drop barriers with `nowait` where that is safe, and take locks less often.",
            ..case.naming(case.regions(&[Class::OpenMp]), |region| region.own.mean)
        })
    }
}

thresholds! {
    /// Reading and writing files takes much of the run.
    FileIo = "file-io" {}
}

impl RunRule for FileIo {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let in_files = |thread: &Thread| thread.in_class(Class::Io) + thread.in_class(Class::MpiIo);
        let [_, mean, most] = spread(case.main_threads().map(in_files))?;
        Some(Raised {
            bound: most,
            evidence: format!(
                "A rank spends up to {} in I/O calls, and the mean one {}.",
                seconds(most),
                seconds(mean)
            ),
            remedy: "Run it under Darshan, and diagnose that log, which has the files and the sizes of the accesses.",
            ..case.naming(case.regions(&[Class::Io, Class::MpiIo]), |region| region.own.max)
        })
    }
}

thresholds! {
    /// Starting and ending MPI distorts the other figures.
    StartUp = "start-up" {
        /// The part of the main threads' time that is in `MPI_Init` and `MPI_Finalize`.
        time_share = 0.05,
    }
}

impl RunRule for StartUp {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let [_, mean, _] = spread(case.main_threads().map(|thread| thread.start_up))?;
        let [_, total, _] = spread(case.main_threads().map(Thread::total))?;
        let calls =
            case.regions(&[Class::Mpi]).filter(|region| case.profile.traits_of(region.key).is_start_up);
        (mean > self.time_share * total).then(|| Raised {
            bound: mean,
            evidence: format!("The mean rank spends {} of its {} in `MPI_Init` and `MPI_Finalize`.", seconds(mean), seconds(total)),
            remedy: "Measure a longer run, or look at the main loop alone, with `--focus REGION` or `--without 'MPI_Init*'`.",
            ..case.naming(calls, |region| region.own.mean)
        })
    }
}
