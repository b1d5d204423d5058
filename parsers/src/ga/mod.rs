//! Global Arrays traces: a file per process with their `distrib.*` files, and merged `adjust.ed` files.

mod array;
mod file_names;
mod grammar;
mod merged;
mod process;
mod records;
mod run;
pub mod tables;
mod vector;

use tracemill_core::{Claim, Format, Source, Table, Unit, unit, without_bom};

use crate::foreign;
pub use grammar::events;
pub use records::{Event, op_name};
use run::open;
pub use tables::{ARRAYS, EVENTS, PROCESSES};

use file_names::{FIRST_PROCESS, MERGED_NAME, handle_of, process_of};

/// The Global Arrays format.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Ga;

impl Format for Ga {
    fn name(&self) -> &str {
        "ga"
    }

    fn tables(&self) -> &[Table] {
        &tables::ALL
    }

    fn may_hide_cuts(&self) -> bool {
        true
    }

    fn detect(&self, name: &str, prefix: &[u8]) -> Option<Claim> {
        let prefix = without_bom(prefix);
        let is_ours = match (process_of(name), handle_of(name)) {
            (Some(_), _) => matches!(events(prefix).next(), Some(Ok(_))),
            (_, Some(_)) => grammar::distribution(prefix).is_ok(),
            _ => grammar::is_process_file(prefix) || grammar::is_merged(prefix),
        };
        if is_ours {
            Some(Claim::Content)
        } else {
            let is_named_so = name == MERGED_NAME || handle_of(name).is_some();
            (is_named_so && !foreign::is_plainly_other(prefix, |text| text[0].is_ascii_digit()))
                .then_some(Claim::Name)
        }
    }

    fn in_run(&self, name: &str) -> bool {
        file_names::is_in_run(name)
    }

    fn has_neighbours(&self, name: &str) -> bool {
        name == MERGED_NAME
    }

    fn neighbour_of(&self, name: &str) -> Option<String> {
        (name == MERGED_NAME).then(|| FIRST_PROCESS.to_owned())
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        unit(move |out| open(&source, out))
    }
}
