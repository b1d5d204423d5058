//! Who ran what and when, from the metadata of a run's first thread.

use memchr::memmem;
use tracemill_core::arrow_array::RecordBatch;
use tracemill_core::{Columns, Provenance, Result};

use super::tables::metadata;
use crate::markup::unescape;

/// A thread's metadata and first timers lie within this.
pub(super) const HEAD_BYTES: usize = 64 << 10;
const STARTED: &str = "Starting Timestamp";
const USER: &str = "username";
const EXECUTABLE: &str = "Executable";
/// Up to the year 9999, beyond which common readers refuse a timestamp.
const MICROSECONDS: std::ops::Range<i64> = 1..253_402_300_800_000_000;

fn note(key: &str, value: &str, provenance: &mut Provenance) {
    match (key, value.trim()) {
        (_, "") => {}
        (STARTED, time) => provenance.started = time.parse().ok().filter(|time| MICROSECONDS.contains(time)),
        (USER, name) => provenance.user = Some(name.to_owned()),
        (EXECUTABLE, path) => provenance.set_executable(path),
        _ => {}
    }
}

/// From the start of a thread's file or blocks.
pub(super) fn of_head(head: &[u8]) -> Provenance {
    let mut provenance = Provenance::default();
    for key in [STARTED, USER, EXECUTABLE] {
        let name = format!("<name>{key}</name>");
        let after_name =
            memmem::find(head, name.as_bytes()).map(|at| head[at + name.len()..].trim_ascii_start());
        let Some(rest) = after_name.and_then(|rest| rest.strip_prefix(b"<value>")) else { continue };
        if let Some(end) = memmem::find(rest, b"</value>") {
            note(key, &String::from_utf8_lossy(&unescape(&rest[..end])), &mut provenance);
        }
    }
    provenance
}

/// From a row of `tau_metadata`.
pub(super) fn recall(rows: &RecordBatch, row: usize, provenance: &mut Provenance) -> Result<()> {
    let columns = Columns::new(rows);
    let key = columns.get(metadata::key)?.value(row);
    if [STARTED, USER, EXECUTABLE].contains(&key) {
        let thread = [
            columns.at(metadata::node, row)?,
            columns.at(metadata::context, row)?,
            columns.at(metadata::thread, row)?,
        ];
        if thread == [Some(0); 3] {
            note(key, columns.get(metadata::value)?.value(row), provenance);
        }
    }
    Ok(())
}
