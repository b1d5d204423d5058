//! The checks that a format's author needs.

use std::process::Command;

use tracemill::testing::Harness;
use tracemill_collapsed::Collapsed;

const SAMPLE: &str = "tests/solver.folded";

#[test]
fn the_rows_survive_windows_threads_and_cuts() {
    let ends_a_line = |kept: &[u8]| kept.last().is_none_or(|&last| last == b'\n' || last.is_ascii_digit());
    let rows = Harness::new(SAMPLE)
        .configure(|scan| scan.with_format(Collapsed))
        .invisible_cuts(ends_a_line)
        .check();
    let third = &rows.rows("collapsed_stacks")[2];
    assert_eq!([&third["leaf"], &third["samples"]], ["fft<2, double>", "420"]);
}

#[test]
fn the_command_has_the_format_beside_the_others() {
    let arguments =
        ["cat", "sources", SAMPLE, "../samples/cube/small.cube", "--columns", "format", "--as", "csv"];
    let output = Command::new(env!("CARGO_BIN_EXE_tracemill-collapsed")).args(arguments).output().unwrap();
    assert_eq!(output.stdout, b"format\ncollapsed\ncube\n");
}

#[test]
fn the_stacks_map_onto_the_profile() {
    let stacks = "main 1\nmain;solve 5\nmain;solve;fft 7\n";
    let scan = tracemill::Scan::new([tracemill::Input::bytes("a.folded", stacks)]).with_format(Collapsed);
    let (profiles, mut folded) = (tracemill::profile::Profiles::read(scan, None).unwrap().0, Vec::new());
    tracemill::profile::write_folded(&profiles, &mut folded).unwrap();
    assert_eq!(folded, stacks.as_bytes());
}
