//! TAU profiles, in XML (merged files and snapshots) and in text (`profile.*` and `MULTI__*`).

mod blocks;
mod document;
mod dumps;
mod grammar;
mod ids;
mod leftovers;
mod names;
mod provenance;
mod records;
mod rows;
mod run;
pub mod tables;
mod text;
mod xml;

use tracemill_core::arrow_array::RecordBatch;
use tracemill_core::{Claim, Format, Provenance, Result, Source, Table, Unit, unit};

use crate::foreign;
pub use names::function_of;
pub use tables::{COUNTER_SNAPSHOTS, COUNTERS, DERIVED, METADATA, THREADS, TIMER_SNAPSHOTS, TIMERS};

/// The TAU format.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Tau;

impl Format for Tau {
    fn name(&self) -> &str {
        "tau"
    }

    fn tables(&self) -> &[Table] {
        &tables::ALL
    }

    fn detect(&self, name: &str, prefix: &[u8]) -> Option<Claim> {
        if name == blocks::KEY_FILE {
            None
        } else if grammar::is_xml(prefix) || grammar::is_text(prefix) {
            Some(Claim::Content)
        } else {
            let is_named_so = name.ends_with("tauprofile.xml") || run::RunFile::parse(name).is_some();
            let may_be_ours = |text: &[u8]| text[0] == b'<' || text[0].is_ascii_digit();
            (is_named_so && !foreign::is_plainly_other(prefix, may_be_ours)).then_some(Claim::Name)
        }
    }

    fn explain(&self, name: &str, _: &[u8]) -> Option<String> {
        let (stem, suffix) = name.rsplit_once('.')?;
        let advice = match suffix {
            "ppk" => {
                "a profile that ParaProf has packed; `paraprof --dump` unpacks it into `profile.*` files"
            }
            "trc" | "edf" if stem.starts_with("tau") || stem.starts_with("events.") => {
                "part of a TAU trace, and only TAU's profiles are read; make one with `trace2profile`, or run with TAU_PROFILE=1"
            }
            _ => return None,
        };
        Some(advice.into())
    }

    fn in_run(&self, name: &str) -> bool {
        run::is_metric_folder(name) || run::RunFile::parse(name).is_some()
    }

    fn has_neighbours(&self, name: &str) -> bool {
        name == blocks::KEY_FILE || self.neighbour_of(name).is_some()
    }

    fn neighbour_of(&self, name: &str) -> Option<String> {
        name.ends_with("tauprofile.xml").then(|| blocks::KEY_FILE.to_owned())
    }

    fn provenance_table(&self) -> Option<&Table> {
        Some(&METADATA)
    }

    fn recall_provenance(&self, rows: &RecordBatch, row: usize, provenance: &mut Provenance) -> Result<()> {
        provenance::recall(rows, row, provenance)
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        unit(move |out| run::open(&source, out))
    }
}
