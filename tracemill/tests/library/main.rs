//! The library end to end, on the samples and on generated inputs.

mod aggregators;
mod anonymize;
mod archives;
mod containers;
mod cube;
mod darshan;
mod dataset;
mod diagnosis;
mod engine;
mod extending;
mod ga;
mod gate;
mod gate_rates;
mod grouping;
mod h3lpr;
mod incremental;
mod io_rules;
mod kept_datasets;
mod layout;
mod maintenance;
mod otf2;
mod otf2_analyses;
mod partitions;
mod printer;
mod profile;
mod round_trips;
mod streaming;
mod tau;
mod views;

use std::path::{Path, PathBuf};

use tracemill::testing::Snapshot;
use tracemill::{Input, Scan};
use tracemill_benches::darshan::{dxt_log, with_job};
use tracemill_benches::gzip;

const LOG: &str = "darshan/runtime/demo_simulate_id1002-10181_12-25-51309-15295503808987561082_1.darshan";
const OTHER_LOG: &str =
    "darshan/runtime/demo_simulate_id1003-10189_12-25-51309-7289093167348506181_1.darshan";

/// A log that no other job's equals.
fn log_of(id: u64) -> Vec<u8> {
    with_job(&dxt_log(1, id % 5), |job| job.id = id)
}

fn sample(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../samples").join(path)
}

fn sample_bytes(path: &str) -> Vec<u8> {
    std::fs::read(sample(path)).unwrap()
}

fn snapshot(input: impl Into<Input>) -> Snapshot {
    Snapshot::of(Scan::new([input])).unwrap()
}

fn snapshot_of_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Snapshot {
    snapshot(Input::bytes(name, bytes.into()))
}

fn column(snapshot: &Snapshot, table: &str, column: &str) -> Vec<String> {
    snapshot.rows(table).into_iter().map(|row| row[column].clone()).collect()
}

/// The status of the one source, and each of its diagnostics as `code: text`.
fn verdict(snapshot: &Snapshot) -> (String, Vec<String>) {
    let describe = |row: std::collections::BTreeMap<String, String>| {
        let place = ["part", "line", "offset"].map(|column| row[column].clone()).join("@");
        format!("{}: {place}: {}", row["code"], row["message"])
    };
    (
        column(snapshot, "sources", "status").concat(),
        snapshot.rows("diagnostics").into_iter().map(describe).collect(),
    )
}

/// Checks the status, and that some diagnostic contains `words`.
#[track_caller]
fn assert_verdict(snapshot: &Snapshot, status: &str, words: &str) {
    let verdict = verdict(snapshot);
    assert!(verdict.0 == status && verdict.1.iter().any(|problem| problem.contains(words)), "{verdict:#?}");
}

/// Checks that a text sample gives the same rows after Windows or an editor has saved it.
#[track_caller]
fn assert_saved_forms_agree(path: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let original = sample(path);
    let read = |save: &dyn Fn(String) -> String| {
        for file in tracemill_benches::files_under(&original) {
            let copy = scratch.path().join(file.strip_prefix(original.parent().unwrap()).unwrap());
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            std::fs::write(copy, save(std::fs::read_to_string(&file).unwrap())).unwrap();
        }
        let mut rows = snapshot(scratch.path());
        // Without its final newline, a file can earn a warning that it may have been cut.
        rows.tables.remove("diagnostics");
        rows
    };
    let clean = read(&|text| text);
    assert!(clean.report.ok > 0 && !clean.report.has_damage(), "{path}");
    clean.assert_same_rows(&read(&|text| text.replace('\n', "\r\n")), "CRLF");
    clean.assert_same_rows(&read(&|text| format!("\u{feff}{text}")), "a byte-order mark");
    clean.assert_same_rows(&read(&|text| text + "\n \r\n\n"), "trailing blank lines");
    clean.assert_same_rows(
        &read(&|text| text.strip_suffix('\n').unwrap_or(&text).to_owned()),
        "no final newline",
    );
}
