//! Global Arrays traces: a file per process with their `distrib.*` files, and merged `adjust.ed` files.

mod array;
mod grammar;
mod merged;
mod process;
mod records;
mod run;
mod tables;
mod vector;

use tracemill_core::{Claim, Format, Source, Table, Unit, unit, without_bom};

use crate::foreign;
pub use grammar::events;
pub use records::{Event, op_name};
use run::open;
pub use tables::{ARRAYS, EVENTS, PROCESSES};

const FIRST_PROCESS: &str = "000";
const MERGED_NAME: &str = "adjust.ed";

/// The Global Arrays format.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Ga;

/// A process's file is named by its number, in three digits or more.
fn process_of(name: &str) -> Option<i32> {
    name.parse().ok().filter(|number| format!("{number:03}") == name && *number >= 0)
}

fn handle_of(name: &str) -> Option<i32> {
    name.strip_prefix("distrib.")?.parse().ok()
}

impl Format for Ga {
    fn name(&self) -> &str {
        "ga"
    }

    fn tables(&self) -> &[Table] {
        &tables::ALL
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
        process_of(name).is_some() || handle_of(name).is_some()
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
