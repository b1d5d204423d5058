use std::fs;

use tracemill::testing::Harness;
use tracemill::{Columns, ga};

use crate::*;

const TRACE: &str =
    "2 -1000 1 1 1 1 1 1000 1010\n2 -999 3 4 5 6 999 1020 1050\n2 -999 7 8 9 10 5 1060 1061\n";

fn events(trace: &Snapshot) -> Vec<String> {
    let columns = ["process", "seq", "handle", "ilo", "jhi", "op_name", "start_us", "duration_us"];
    trace.rows("ga_events").iter().map(|row| columns.map(|column| row[column].as_str()).join(" ")).collect()
}

#[test]
fn samples_pass_the_harness() {
    let at_a_line_end = |kept: &[u8]| {
        let fields: Vec<_> =
            kept.rsplit(|&byte| byte == b'\n').next().unwrap().split(|&byte| byte == b' ').collect();
        matches!(fields[..], [[]]) || fields.len() == 9 && fields[7].len() == fields[8].len()
    };
    let in_a_distribution =
        |kept: &[u8]| kept.len() < 40 && kept.iter().filter(|&&byte| byte == b'\n').count() >= 2;
    for run in ["ga/sparse", "ga/long-clock"] {
        let harness = Harness::new(sample(run))
            .invisible_cuts(move |kept| at_a_line_end(kept) || in_a_distribution(kept));
        assert_eq!(harness.summary_table("ga_processes").check().report.ok, 1);
    }
    Harness::new(sample("ga/merged/adjust.ed")).check();
    ["ga/sparse", "ga/merged"].into_iter().for_each(assert_saved_forms_agree);
}

#[test]
fn times_count_from_the_end_of_the_first_access() {
    let expected = ["2 0 -1000 1 1 get -10 10", "2 1 -999 3 6  10 30", "2 2 -999 7 10 accumulate 50 1"];
    assert_eq!(events(&snapshot_of_bytes("renamed.txt", TRACE)), expected);
    assert_eq!(events(&snapshot_of_bytes("002", format!("\n{}", TRACE.replace('\n', "\n\n")))), expected);
    assert_eq!(ga::events(TRACE.as_bytes()).map(|event| event.unwrap().op).collect::<Vec<_>>(), [1, 999, 5]);
}

#[test]
fn a_run_has_every_process_and_its_arrays() {
    let run = snapshot(sample("ga/sparse"));
    assert_eq!(
        column(&run, "ga_processes", "clock_base_us").iter().map(String::is_empty).collect::<Vec<_>>(),
        [false, false, true, false, false]
    );
    assert_eq!(
        (column(&run, "ga_arrays", "handle"), column(&run, "sources", "ranks")),
        (vec!["-1000".into(), "-999".into()], vec!["5".into()])
    );
    assert_eq!(verdict(&snapshot(sample("ga/sparse/004"))), ("ok".into(), vec![]));
}

#[test]
fn a_bad_line_is_named_and_the_rest_is_kept() {
    let trace = snapshot_of_bytes("002", TRACE.replace(" 5 6 ", " 5 six "));
    assert_verdict(&trace, "partial", "002@2@28: expected an integer for field 6 (jhi), found `six 999");
    assert_eq!(column(&trace, "ga_events", "seq"), ["0", "2"]);
}

#[test]
fn a_last_number_without_a_newline_is_judged_by_its_start() {
    let whole = snapshot_of_bytes("002", TRACE.trim_end());
    assert_verdict(&whole, "ok", "ambiguous: 002@3@");
    let cut = snapshot_of_bytes("002", &TRACE[..TRACE.len() - 2]);
    assert_verdict(&cut, "partial", "truncated: 002@3@");
    assert_eq!((events(&whole).len(), events(&cut).len()), (3, 2));
}

#[test]
fn a_missing_process_is_damage_and_a_merged_file_is_not_counted_twice() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["sparse/000", "sparse/001", "sparse/003", "sparse/distrib.-999", "merged/adjust.ed"] {
        fs::write(folder.path().join(name.split_once('/').unwrap().1), sample_bytes(&format!("ga/{name}")))
            .unwrap();
    }
    let run = snapshot(folder.path());
    assert_verdict(&run, "partialok", "missing for 2 of the ranks: 2, 4");
    assert_eq!(column(&run, "sources", "rows")[1], "0");
    assert!(snapshot(folder.path().join("adjust.ed")).report.rows["ga_events"] > 0);
}

#[test]
fn numbered_files_of_other_kinds_are_not_a_run() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("000"), "notes\n").unwrap();
    fs::write(folder.path().join("001"), sample_bytes(LOG)).unwrap();
    fs::write(folder.path().join("matrix.txt"), "1 2 3 4 5 6 7 8 9\n").unwrap();
    assert_eq!(column(&snapshot(folder.path()), "sources", "format"), ["", "darshan", ""]);
}

#[test]
fn one_large_file_is_parsed_in_pieces_that_keep_their_order() {
    let mut text = Vec::new();
    tracemill_benches::text::ga_process(7, 50_000, &mut text).unwrap();
    let reader = Scan::new([Input::bytes("007", text)])
        .window_bytes(100_000)
        .threads(4)
        .read(ga::EVENTS.all())
        .unwrap();
    let batches: Vec<_> =
        reader.map(|batch| Columns::new(&batch.unwrap()).i64("seq").unwrap().values().to_vec()).collect();
    assert!(batches.len() > 5 && batches.concat().into_iter().eq(0..50_000));
}

#[test]
fn a_file_holds_one_process_and_strangers_do_not_join_the_run() {
    assert_verdict(
        &snapshot_of_bytes("joined", TRACE.repeat(2) + &TRACE.replace("2 -", "3 -")),
        "partial",
        "expected process 2 as in the first line",
    );
    let folder = tempfile::tempdir().unwrap();
    let first = TRACE.replace("2 -", "0 -");
    for (name, text) in [("000", first.as_str()), ("001", &first), ("2024", "notes")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let run = snapshot(folder.path());
    assert_verdict(&run, "partial", "expected the trace of process 1, found that of 0");
    assert_eq!((column(&run, "sources", "ranks"), events(&run).len()), (vec!["2".into()], 3));
}

#[test]
fn each_bound_of_a_patch_can_be_read_alone() {
    for (name, value) in [("ilo", 3), ("ihi", 4), ("jlo", 5), ("jhi", 6)] {
        let trace = Input::bytes("2", "2 -999 3 4 5 6 1 1020 1050\n".repeat(9));
        let batch =
            Scan::new([trace]).read(ga::EVENTS.select([name]).unwrap()).unwrap().next().unwrap().unwrap();
        assert_eq!(Columns::new(&batch).i32(name).unwrap().values(), &[value; 9]);
    }
}

#[test]
fn stats_keep_apart_groups_that_take_turns() {
    // Handles 16 apart take the same place among the groups that are at hand.
    let access = |handle, start, end| format!("0 {handle} 1 1 1 1 1 {start} {end}\n");
    let trace = [(-1000, 0, 5), (-984, 10, 30), (-1000, 40, 42), (-984, 50, 57), (-1000, 60, 69)]
        .map(|(handle, start, end)| access(handle, start, end));
    let (stats, _) =
        Scan::new([Input::bytes("000", trace.concat())]).aggregate(ga::Stats::default()).unwrap();
    let figures = ["events", "total_us", "min_us", "max_us"]
        .map(|name| Columns::new(&stats).i64(name).unwrap().values().to_vec());
    assert_eq!(figures, [[3, 2], [16, 27], [2, 7], [9, 20]]);
}
