//! Global Arrays traces: a file per process with their `distrib.*` files, and merged `adjust.ed` files.

mod array;
mod grammar;
mod merged;
mod process;
mod records;
mod tables;
mod vector;

use tracemill_core::{
    Cause, Claim, Damage, Format, Next, Rows, Source, SourceFile, Table, Unit, unit, without_bom,
};

use crate::ranks;
pub use grammar::events;
use process::ProcessFile;
pub use records::{Event, op_name};
pub use tables::{ARRAYS, EVENTS, PROCESSES};

const PREFIX_BYTES: usize = 4096;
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
            (name == MERGED_NAME || handle_of(name).is_some()).then_some(Claim::Name)
        }
    }

    fn in_run(&self, name: &str) -> bool {
        process_of(name).is_some() || handle_of(name).is_some()
    }

    fn has_neighbours(&self, name: &str) -> bool {
        name == MERGED_NAME
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        unit(move |out| open(&source, out))
    }
}

fn is_trace(file: &SourceFile, out: &mut Rows) -> bool {
    file.open(out).is_ok_and(|data| {
        events(data.cursor(0..data.len()).peek(PREFIX_BYTES)).take(2).any(|event| event.is_ok())
    })
}

fn open(source: &Source, out: &mut Rows) -> Next {
    let first = source.file();
    if !source.is_run() && !Ga.in_run(first.name()) {
        let data = first.open(out)?;
        if first.name() == MERGED_NAME
            || grammar::is_merged(without_bom(data.cursor(0..data.len()).peek(PREFIX_BYTES)))
        {
            out.set_version("merged");
            return merged::open(source, &data, out);
        }
    }
    out.set_version("per-process");
    let mut declared = 0;
    let mut arrays: Vec<_> =
        source.files().iter().filter_map(|file| Some((handle_of(file.name())?, file))).collect();
    arrays.sort_by_key(|&(handle, _)| handle);
    for (handle, file) in arrays {
        match array::read(file, handle, out) {
            Ok(processes) => declared = declared.max(processes),
            Err(damage) => out.report(damage.in_part(file.name())),
        }
    }
    let of_processes = source.files().iter().filter(|file| handle_of(file.name()).is_none());
    let mut files: Vec<_> = of_processes.map(|file| (process_of(file.name()), file)).collect();
    files.sort_by_key(|&(process, _)| process);
    // A stray file such as `2024` would otherwise make two thousand processes go missing.
    let plausible = declared.max(files.len() as i64);
    files.retain(|&(process, file)| {
        let belongs = !source.is_run()
            || process.is_none_or(|process| i64::from(process) < plausible)
            || file.stored_bytes() == 0
            || is_trace(file, out);
        if !belongs {
            out.warn(
                Damage::from(Cause::Unrecognized("it is named like a trace, but is none".into()))
                    .in_part(file.name()),
            );
        }
        belongs
    });
    if let Some(twice) = files.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        out.report(
            Damage::malformed("one file per process", "two, of which one is read").in_part(twice[0].1.name()),
        );
        files.dedup_by_key(|&mut (process, _)| process);
    }
    if source.is_run() {
        let present = || files.iter().filter_map(|&(process, _)| process);
        out.set_ranks(present().map(|process| i64::from(process) + 1).fold(declared, i64::max) as u64);
        // A trace is written at the end of a run, so a crash leaves `distrib.*` files alone.
        ranks::missing(present(), declared, "the trace file")
            .into_iter()
            .for_each(|damage| out.report(damage));
    }
    Ok(files.into_iter().map(|(process, file)| ProcessFile::unit(source, file, process)).collect())
}
