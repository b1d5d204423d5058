//! Damage to a dataset itself, and others who use it.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use crate::*;

const CONVERT: &str = "tracemill convert logs -o lake";
const FEBRUARY: &str = "$(ls lake/darshan_posix/*/month=2/* | head -1)";

/// Two months, each in two segments.
fn site() -> Scratch {
    let site = Scratch::new();
    for jobs in [0..2, 2..4, 4..6] {
        site.put_jobs(jobs);
        site.sh(&format!("{CONVERT} --partition-by year,month"), 0);
    }
    site
}

fn posix_rows(site: &Scratch, input: &str) -> String {
    site.sh(&format!("tracemill cat darshan_posix {input} --as csv | sort"), 0).0
}

#[track_caller]
fn assert_names_repair(site: &Scratch, line: &str, code: i32) {
    let (out, err) = site.sh(line, code);
    assert!(format!("{out}{err}").contains("tracemill repair"), "{line}: {out}{err}");
}

#[track_caller]
fn assert_is_mended(site: &Scratch, harm: &str) {
    site.sh(&format!("tracemill repair lake; tracemill verify lake; {CONVERT}; tracemill verify lake"), 0);
    assert!(posix_rows(site, "lake") == posix_rows(site, "logs"), "{harm}");
    assert_eq!(site.jobs("lake"), [0, 1, 2, 3, 4, 5], "{harm}");
}

#[test]
fn each_loss_is_noticed_and_mended() {
    for harm in [
        "rm $(ls lake/_tracemill/segments/* | head -1)",
        "rm $(ls lake/_tracemill/{segments,spares}/* | sed -n '1p;5p')",
        "rm -r lake/_tracemill/segments",
        "truncate -s 50 $(ls lake/_tracemill/segments/* | head -1)",
        "rm lake/_tracemill/dataset.json",
        &format!("rm {FEBRUARY}"),
        &format!("truncate -s 500 {FEBRUARY}"),
        "rm -r lake/darshan_posix/year=2023/month=1",
        "rm -r lake/*/year=2023/month=1",
        "rm -r lake/sources",
        "cp -a lake mirror; tracemill compact lake; cp -a lake/. mirror; rm -r lake; mv mirror lake",
    ] {
        let site = site();
        site.sh(harm, 0);
        assert_names_repair(&site, "tracemill verify lake", 1);
        for command in [CONVERT, "tracemill compact lake", "tracemill darshan io lake"] {
            assert_names_repair(&site, command, 2);
        }
        assert_is_mended(&site, harm);
    }
}

#[test]
fn a_flipped_bit_is_never_rewritten_under_a_new_checksum() {
    let site = site();
    let file = site.at(site.sh(&format!("echo {FEBRUARY}"), 0).0.trim());
    let mut bytes = fs::read(&file).unwrap();
    bytes[60] ^= 1;
    fs::write(file, bytes).unwrap();
    for command in ["tracemill compact lake", "tracemill verify lake"] {
        assert_names_repair(&site, command, if command.contains("verify") { 1 } else { 2 });
    }
    assert_is_mended(&site, "a flipped bit");
    assert_eq!(site.sh("find lake/_tracemill/aside -type f", 0).0.lines().count(), 1);
}

#[test]
fn a_repair_keeps_the_intact_tables_of_logs_that_are_gone() {
    let site = site();
    site.sh(&format!("rm -r logs {FEBRUARY}; tracemill repair lake; tracemill verify lake"), 0);
    let (jobs, said) = site.sh("tracemill cat darshan_jobs lake --as csv", 3);
    assert!(jobs.lines().count() == 7 && said.contains("darshan_posix were lost"), "{said}");
}

#[test]
fn a_damaged_journal_is_noticed_and_mended() {
    let site = site();
    site.sh("truncate -s 20 $(ls lake/_tracemill/journal/*/* | head -1)", 0);
    assert_names_repair(&site, CONVERT, 2);
    assert_is_mended(&site, "the journal");
}

#[test]
fn a_reader_survives_a_compaction_beside_it() {
    let site = site();
    let line = "tracemill cat darshan_dxt lake --as csv --threads 1 --memory 1M";
    let expected = site.sh(line, 0).0.lines().count();
    let mut reader = shell(&site, line).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(reader.stdout.take().unwrap()).lines();
    // It now waits for the full pipe.
    lines.next();
    site.sh("tracemill compact lake", 0);
    assert!(Path::new(&site.at("lake/_tracemill/retired")).exists(), "the reader has ended too early");
    assert_eq!(1 + lines.count(), expected);
    assert!(reader.wait().unwrap().success());
    site.sh(&format!("{CONVERT}; tracemill verify lake; test ! -e lake/_tracemill/retired"), 0);
}

#[test]
fn the_finder_does_no_harm() {
    let site = site();
    site.sh("mkdir new; for folder in new $(find lake -type d); do touch $folder/.DS_Store; done", 0);
    site.sh(&format!("tracemill verify lake; {CONVERT}; tracemill compact lake; tracemill verify lake"), 0);
    site.sh("tracemill convert lake -o new", 0);
    assert_eq!(site.jobs("new").len(), 6);
}

#[test]
fn a_group_can_write_to_a_dataset_in_its_setgid_folder() {
    let site = Scratch::new();
    site.put_jobs(0..2);
    site.sh(&format!("chmod 2775 .; umask 022; {CONVERT} --partition-by year,month"), 0);
    assert_eq!(site.sh("find lake '(' -type d -o -path '*/locks/*' ')' ! -perm -g+w", 0).0, "");

    // Only root can become a second user.
    let folder = fs::metadata(site.at(".")).unwrap();
    if folder.uid() == 0 {
        site.put_jobs(2..4);
        fs::copy(env!("CARGO_BIN_EXE_tracemill"), site.at("program")).unwrap();
        let as_other = |line, code| finish(shell(&site, line).uid(12_345).gid(folder.gid()), code).1;
        as_other("./program convert logs -o lake; ./program compact lake; ./program remove lake --job 0", 0);
        assert_eq!(site.jobs("lake"), [1, 2, 3]);
        site.sh("chmod -R g-w lake", 0);
        assert!(as_other("./program convert logs -o lake", 2).contains("chmod -R g+rwX"));
    }
}

#[test]
fn rows_outlast_the_file_of_their_sources() {
    let site = site();
    let before = posix_rows(&site, "lake");
    site.sh("mv logs away; rm -r lake/sources; tracemill repair lake; tracemill verify lake", 0);
    assert!(site.sh("tracemill cat darshan_posix lake --as csv | sort", 3).0 == before);
    assert!(site.sh("tracemill remove lake --job 0", 0).0.contains("alice_app_id0"));
    site.sh("tracemill convert away -o lake; tracemill verify lake", 0);
    assert_eq!(site.jobs("lake"), [1, 2, 3, 4, 5]);
}

#[test]
fn what_was_removed_stays_out_though_the_journal_is_lost() {
    let site = site();
    site.sh(&format!("tracemill remove lake --user bob; rm -r lake/_tracemill/journal; {CONVERT}"), 0);
    assert_eq!(site.jobs("lake"), [0, 2, 4]);
}
