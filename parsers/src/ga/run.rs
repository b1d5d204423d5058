//! Opens a source: which of its files are arrays and processes, and which are missing.

use tracemill_core::{Cause, Damage, Next, Rows, Source, without_bom};

use super::file_names::{MERGED_NAME, handle_of, is_in_run, process_of};
use super::grammar::{self, PREFIX_BYTES};
use super::process::ProcessFile;
use super::process::is_trace;
use super::{array, merged};
use crate::ranks;

pub(super) fn open(source: &Source, out: &mut Rows) -> Next {
    let first = source.file();
    if !source.is_run() && !is_in_run(first.name()) {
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
