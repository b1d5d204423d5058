//! Bulk data that takes a way which is not made for it.

use super::picked::{Case, GIB, IoRule, MIB, Picked};
use crate::diagnose::rule::{Raised, thresholds};
use crate::job::cost::{DATA, EVERYTHING};
use crate::job::layer::Counters;
use crate::job::layer::Layer::Stdio;
use crate::show::words::{bytes, number};

thresholds! {
    /// Bulk data goes through C streams.
    BulkStdio = "bulk-stdio" {
        /// Of a file, read and written.
        least_bytes = MIB,
        /// Over all such files.
        least_in_all = 256.0 * MIB,
    }
}

impl IoRule for BulkStdio {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let picked = Picked::all(
            case.job.in_layers(&[Stdio]).filter(|file| file.counters.all_bytes() >= self.least_bytes),
            DATA,
        )?;
        let moved = Some(picked.sum(Counters::all_bytes)).filter(|&moved| moved >= self.least_in_all)?;
        let evidence =
            format!("{} calls such as `fwrite` and `fprintf` move {}.", number(picked.calls()), bytes(moved));
        Some(picked.raise(case.job, evidence, "Move it as large binary blocks, with POSIX, MPI-IO or HDF5."))
    }
}

thresholds! {
    /// A parallel job keeps its data on NFS.
    NfsData = "nfs-data" {
        /// Of the job.
        least_ranks = 2.0,
        /// Read and written there.
        least_in_all = GIB,
    }
}

impl IoRule for NfsData {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let job = Some(case.job).filter(|job| job.ranks >= self.least_ranks)?;
        let picked = Picked::all(job.top_files().filter(|file| job.nfs_mount(file).is_some()), EVERYTHING)?;
        let moved = Some(picked.sum(Counters::all_bytes)).filter(|&moved| moved >= self.least_in_all)?;
        let (largest, _) =
            picked.0.iter().max_by(|a, b| a.0.counters.all_bytes().total_cmp(&b.0.counters.all_bytes()))?;
        let evidence = format!("It moves {} on NFS, such as in {}.", bytes(moved), job.nfs_mount(largest)?);
        Some(picked.raise(job, evidence, "Run it with its data on the parallel file system."))
    }
}
