//! Darshan I/O logs, of formats 1.21 to 3.41.

mod catalog;
mod counter;
mod counter_list;
pub mod counters;
mod decode;
mod grammar;
mod job;
mod legacy;
mod log;
mod modules;
mod mounts;
mod names;
mod open;
mod records;
mod region;
mod split;
mod stale;
pub mod tables;

use tracemill_core::arrow_array::RecordBatch;
use tracemill_core::{Claim, Format, Provenance, Result, Source, Table, Unit, unit, without_bom};

use crate::foreign;
pub use modules::Module;
pub use tables::{
    APMPI, APMPI_RANKS, APXC, BGQ, DAOS, DFS, DXT, DXT_RECORDS, H5D, H5F, HEATMAP, JOBS, LEGACY, LUSTRE,
    MDHIM, METADATA, MODULES, MOUNTS, MPIIO, PNETCDF_FILE, PNETCDF_VAR, POSIX, STDIO,
};

/// The Darshan format.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Darshan;

impl Format for Darshan {
    fn name(&self) -> &str {
        "darshan"
    }

    fn tables(&self) -> &[Table] {
        &tables::ALL
    }

    fn detect(&self, name: &str, prefix: &[u8]) -> Option<Claim> {
        if grammar::signature(prefix).is_ok() || grammar::legacy_format(prefix).is_some() {
            Some(Claim::Content)
        } else {
            let is_named_so = name.ends_with(".darshan") || name.ends_with(open::UNFINISHED_SUFFIX);
            // A log's version ends with a zero, so only one that is cut within that is all text.
            let may_be_ours = |text: &[u8]| text.len() <= "3.41".len() && text[0].is_ascii_digit();
            (is_named_so && !foreign::is_plainly_other(prefix, may_be_ours)).then_some(Claim::Name)
        }
    }

    fn explain(&self, _: &str, prefix: &[u8]) -> Option<String> {
        without_bom(prefix).trim_ascii_start().starts_with(b"# darshan log version:").then(|| {
            "the text that darshan-parser prints, which is not read; give the log that it was made from"
                .into()
        })
    }

    fn is_unique_name(&self, name: &str) -> bool {
        job::has_random_part(name)
    }

    fn provenance_table(&self) -> Option<&Table> {
        Some(&JOBS)
    }

    fn recall_provenance(&self, rows: &RecordBatch, row: usize, provenance: &mut Provenance) -> Result<()> {
        job::recall_provenance(rows, row).map(|recalled| *provenance = recalled)
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        unit(move |out| open::open(source, out))
    }
}
