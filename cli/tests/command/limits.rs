//! Inputs that ask for too much, under the operating system's caps on memory and time.

use std::io::Write;

use tracemill_benches::cube::{anchor, metric};
use tracemill_benches::darshan::{DXT_POSIX, deflate, dxt_log, dxt_record, log, with_names};
use tracemill_benches::gzip;
use tracemill_benches::tar::{archive, header};

use crate::*;

const MIB: usize = 1 << 20;
const GIGABYTE: u64 = 1 << 30;
/// A gigabyte of address space, and a minute of CPU time for a build without optimisation.
const CAPS: &[&str] = &["-v 1048576", "-t 60"];

/// Checks that the input is refused in these words, and that the log after it is still read.
#[track_caller]
fn assert_refused(input: &str, words: &str) -> String {
    let (out, error) =
        finish(&mut limited(CAPS, &["info", input, LOG, "--threads", "2", "--mmap", "never"]), 3);
    assert!(error.contains(words), "{error:.2000}");
    assert!(out.lines().any(|line| line.starts_with("ok") && line.contains("id1005")), "{out}");
    error
}

#[track_caller]
fn assert_file_refused(name: &str, content: impl AsRef<[u8]>, words: &str) -> String {
    assert_refused(&Scratch::new().put(name, content), words)
}

fn cubex(anchor: &str) -> Vec<u8> {
    archive(&[("anchor.xml", anchor.as_bytes())])
}

#[test]
fn decompression_bombs() {
    let zeros = zstd::encode_all(&vec![0; 64 * MIB][..], 1).unwrap().repeat(2000);
    let start = |bytes: &[u8]| [&zstd::encode_all(bytes, 1).unwrap()[..], &zeros].concat();
    assert_file_refused("a.darshan.zst", start(&dxt_log(1, 1)), "`expansion`");
    assert_file_refused("a.tar.zst", start(&header("huge.txt", (1 << 33) - 1)), "`expansion`");

    let layer = |inner: Vec<u8>| gzip(&archive(&[("inner.tar.gz", &inner[..]); 64]));
    let bomb = (0..2).fold(gzip(&archive(&[("zeros", &vec![0; 16 * MIB])])), |inner, _| layer(inner));
    assert_file_refused("layers.tar.gz", bomb, "`expansion`");
}

#[test]
fn archives_nested_without_end() {
    let nested = (0..200).fold(dxt_log(1, 1), |inner, _| archive(&[("inner", &inner)]));
    assert_file_refused("a.tar", nested, "`nesting`");
}

#[test]
fn huge_counts_in_tiny_files() {
    const WRITE_COUNT_OFFSET: usize = 88;
    for count in [1_u64 << 63, (1 << 63) - 1] {
        let mut record = dxt_record(0, 1, 1);
        record[WRITE_COUNT_OFFSET..][..8].copy_from_slice(&count.to_le_bytes());
        assert_file_refused("a.darshan", log(1, &[(DXT_POSIX, deflate(&record))]), "DXT_POSIX");
        let profile = format!(
            "{count} templated_functions\n# Name Calls Subrs Excl Incl ProfileCalls\n\"main\" 1 0 1 1 0\n"
        );
        assert_file_refused("profile.0.0.0", profile, "profile.0.0.0");
    }
}

#[test]
fn call_trees_a_million_deep() {
    let time = metric(0, "time", "EXCLUSIVE", "DOUBLE", "");
    assert_file_refused("a.cubex", cubex(&anchor(&time, &Vec::from_iter(0..1_000_000), 1)), "`depth`");
    let timers: String = (1..1_000_000).map(|level| timer_row("t", level, 1.0)).collect();
    assert_file_refused("deep_time.csv", timers, "`depth`");
}

#[test]
fn lines_and_names_of_a_gigabyte() {
    let scratch = Scratch::new();
    for (name, start) in [
        ("000", "0 -1000 1 1 1 1 1 5 6\n0 -1000 1 1 1 1 1 7 8\n0 "),
        ("profile.0.0.0", "1 templated_functions\n# Name Calls Subrs Excl Incl ProfileCalls\n\"main"),
        ("tauprofile.xml", "<profile_xml>\n<definitions thread=\"*\">\n<event id=\"0\"><name>"),
        ("a.cube", "<?xml version=\"1.0\"?>\n<cube version=\"3.0\">\n<attr key=\""),
        ("a_time.csv", &(timer_row("t", 1, 1.0) + "name")),
    ] {
        // The rest of the line is a hole in the file, which takes no room.
        let mut file = fs::File::create(scratch.at(name)).unwrap();
        file.write_all(start.as_bytes()).and_then(|()| file.set_len(GIGABYTE)).unwrap();
        assert_refused(&scratch.at(name), "`record-bytes`");
    }
    assert_file_refused(
        "a.darshan",
        with_names(1, &deflate(&vec![b'a'; MIB]).repeat(1024), &[(DXT_POSIX, deflate(&dxt_record(0, 1, 1)))]),
        "`record-bytes`",
    );
}

#[test]
fn a_cube_of_a_trillion_cells() {
    const SIDE: usize = 1_000_000;
    let cnodes: String = (1..SIDE).map(|id| format!("<cnode id=\"{id}\" calleeId=\"0\"/>")).collect();
    let locations: String = (1..SIDE).map(|id| format!("<location Id=\"{id}\"/>")).collect();
    let anchor = anchor(&metric(0, "time", "EXCLUSIVE", "DOUBLE", ""), &[0], 1)
        .replace("</program>", &(cnodes + "</program>"))
        .replace("</locationgroup>", &(locations + "</locationgroup>"));
    assert_file_refused("a.cubex", cubex(&anchor), "`cells`");
}

#[test]
fn a_derived_metric_that_loops_without_end() {
    let program = "<cubepl>1</cubepl><cubeplinit>{ while (1) { ${a} = 1; }; return 0; }</cubeplinit>";
    assert_file_refused(
        "a.cubex",
        cubex(&anchor(&metric(0, "x", "POSTDERIVED", "DOUBLE", program), &[0], 1)),
        "`steps`",
    );
}

#[test]
fn a_million_diagnostics() {
    let trace =
        "0 -1000 1 1 1 1 1 5 6\n".repeat(500) + &"0 -1000 1 1 1 1 1 5 6\nnonsense\n".repeat(1_000_000);
    let (scratch, arguments) =
        (Scratch::new(), ["cat", "diagnostics", "--columns", "message", "--as", "csv"]);
    let (out, error) = finish(limited(CAPS, &arguments).arg(scratch.put("000", trace)), 3);
    assert_eq!(out.lines().skip(101).collect::<Vec<_>>(), ["999900 more are over the limit `diagnostics`"]);
    assert!(error.lines().count() < 110);
}
