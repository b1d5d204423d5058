use std::collections::BTreeMap;
use std::fs;

use tracemill::testing::Harness;
use tracemill::{Columns, tau};

use crate::*;

const DEFINITIONS: &str = "<metric id=\"0\"><name>TIME</name></metric><event id=\"0\"><name>main</name><group>G</group></event>\
    <event id=\"1\"><name> main </name></event><userevent id=\"0\"><name>n</name></userevent><userevent id=\"1\"><name>n</name></userevent>";

fn block(body: &str) -> String {
    format!("<profile_xml>\n{body}\n</profile_xml>\n")
}

fn shared() -> String {
    block(&format!("<definitions thread=\"*\">{DEFINITIONS}</definitions>"))
}

fn thread(node: u32, number: u32, attributes: &[(&str, &str)]) -> String {
    let attributes: String = attributes
        .iter()
        .map(|(key, value)| format!("<attribute><name>{key}</name><value>{value}</value></attribute>"))
        .collect();
    format!(
        "<thread id=\"{node}.{number}\" node=\"{node}\" context=\"0\" thread=\"{number}\"><metadata>{attributes}</metadata></thread>"
    )
}

fn profile(id: &str, timers: &str, counters: &str) -> String {
    format!(
        "<profile thread=\"{id}\"><interval_data metrics=\"0 \">\n{timers}\n</interval_data><atomic_data>\n{counters}\n</atomic_data></profile>"
    )
}

fn joined(snapshot: &Snapshot, table: &str, columns: &[&str]) -> Vec<String> {
    snapshot
        .rows(table)
        .iter()
        .map(|row| columns.iter().map(|&column| row[column].as_str()).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn xml_samples_pass_the_harness() {
    let between_blocks = |kept: &[u8]| {
        kept.rsplit(|&byte| byte == b'/')
            .next()
            .is_some_and(|end| end.starts_with(b"profile_xml>") && end.len() < 28)
    };
    for name in ["merged", "summary", "snapshots", "phases", "unified-2010", "anonymised"] {
        let harness = Harness::new(sample("tau").join(name))
            .invisible_cuts(between_blocks)
            .summary_table("tau_threads");
        let whole = harness.check_strategies();
        assert_eq!(whole.report.ok, 1, "{name}");
        // Cutting the key changes names, by design.
        if name != "anonymised" {
            harness.check_cuts(&whole);
        }
    }
}

#[test]
fn text_samples_pass_the_harness() {
    let before_counters_or_in_a_number = |kept: &[u8]| {
        kept.trim_ascii_end().ends_with(b"aggregates")
            || kept.last().is_some_and(|byte| b"0123456789.".contains(byte))
    };
    for name in ["text-newline", "multi"] {
        // Metadata comes from the first metric's file that can be read.
        let harness = Harness::new(sample("tau").join(name)).summary_table("tau_metadata");
        assert_eq!(harness.invisible_cuts(before_counters_or_in_a_number).check().report.ok, 1);
    }
}

#[test]
fn saved_forms_agree() {
    [
        "tau/text",
        "tau/text-newline",
        "tau/multi",
        "tau/merged",
        "tau/snapshots",
        "tau/non-unified",
        "tau/anonymised",
    ]
    .into_iter()
    .for_each(assert_saved_forms_agree);
}

#[test]
fn flat_timers_add_up_to_each_threads_run() {
    for name in ["callpaths", "phases", "sampled", "snapshots", "multi", "non-unified"] {
        let mut threads: BTreeMap<_, (f64, f64)> = BTreeMap::new();
        for row in
            snapshot(sample("tau").join(name)).rows("tau_timers").iter().filter(|row| row["kind"] == "flat")
        {
            let (sum, root) =
                threads.entry(["node", "thread", "metric"].map(|column| row[column].clone())).or_default();
            (*sum, *root) = (
                *sum + row["exclusive"].parse::<f64>().unwrap(),
                root.max(row["inclusive"].parse().unwrap()),
            );
        }
        assert!(
            !threads.is_empty() && threads.values().all(|(sum, root)| (sum - root).abs() <= 1e-3 * root),
            "{name}: {threads:?}"
        );
    }
    let phases = joined(&snapshot(sample("tau/phases")), "tau_timers", &["kind", "name"]);
    assert!(phases.contains(&"phase iteration 1 => rec()".into()));
}

#[test]
fn metric_folders_give_their_counters_once() {
    let [both, one] =
        ["tau/multi", "tau/multi/MULTI__TIME"].map(|folder| snapshot(sample(folder)).report.rows);
    assert_eq!(
        (both["tau_timers"], both["tau_counters"], both["tau_threads"]),
        (2 * one["tau_timers"], one["tau_counters"], 3)
    );
    assert_eq!(
        joined(&snapshot(sample("tau/multi/MULTI__TIME/profile.0.0.1")), "tau_threads", &["node", "thread"]),
        ["0 1"]
    );
}

#[test]
fn odd_names_are_read_whole() {
    let names = column(&snapshot(sample("tau/text")), "tau_timers", "name");
    assert!(
        ["say \"hi\" 'there'", "café α", "two spaces"].iter().all(|&name| names.contains(&name.into())),
        "{names:?}"
    );
    let newline = snapshot(sample("tau/text-newline"));
    assert_eq!(
        (column(&newline, "tau_timers", "name")[14].as_str(), newline.rows("tau_counters").len()),
        ("line one\nline two", 5)
    );
}

#[test]
fn a_key_beside_an_anonymised_file_restores_its_names() {
    assert_eq!(column(&snapshot(sample("tau/anonymised")), "tau_derived", "name")[0], ".TAU application");
    let alone = snapshot_of_bytes("a", sample_bytes("tau/anonymised/tauprofile.xml"));
    assert_verdict(&alone, "ok", "anonymised");
    assert_eq!(column(&alone, "tau_derived", "name")[0], "FUNCTION_0");
}

#[test]
fn a_summary_file_has_statistics_and_no_timers() {
    let summary = snapshot(sample("tau/summary"));
    assert_eq!(
        joined(&summary, "tau_derived", &["statistic", "name", "calls", "inclusive"])[0],
        "total .TAU application 10.0 1935131.0"
    );
    assert_eq!(
        (summary.rows("tau_timers"), column(&summary, "sources", "ranks")),
        (vec![], vec![String::new()])
    );
}

#[test]
fn rows_of_one_name_are_combined_and_idle_counters_dropped() {
    let data = |node, counters| {
        block(
            &(thread(node, 0, &[]) + &profile(&format!("{node}.0"), "0 1 2 3 4\n1 10 20 3E1 40.5", counters)),
        )
    };
    let file = snapshot_of_bytes(
        "a",
        shared()
            + &data(1, "0 0 0 0 0 0\n1 1 -5 -5 -5 25\n-1 1 1 1 1 1")
            + &data(0, "0 1 8 8 8 64\n1 3 6 2 4 56"),
    );
    assert_eq!(
        joined(&file, "tau_timers", &["node", "name", "calls", "subcalls", "exclusive", "inclusive", "unit"])
            [0],
        "1 main 11.0 22.0 33.0 44.5 us"
    );
    assert_eq!(
        joined(&file, "tau_counters", &["count", "min", "max", "mean", "sum_squares"]),
        ["1.0 -5.0 -5.0 -5.0 25.0", "4.0 2.0 8.0 5.0 120.0"]
    );
}

#[test]
fn interleaved_snapshots_leave_one_result_per_thread() {
    let snapshot_of = |number, calls| {
        block(&(thread(0, number, &[]) + &profile(&format!("0.{number}"), &format!("0 {calls} 0 1 1"), "")))
    };
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("a"),
        shared()
            + &snapshot_of(0, 1)
            + &snapshot_of(1, 2)
            + &snapshot_of(0, 3)
            + &block(&profile("0.1", "0 4 0 1 1", "")),
    )
    .unwrap();
    let file = Harness::new(folder.path().join("a")).check_strategies();
    assert_eq!(joined(&file, "tau_timers", &["thread", "calls"]), ["0 3.0", "1 4.0"]);
    assert_eq!(
        joined(&file, "tau_timer_snapshots", &["thread", "snapshot", "calls"]),
        ["0 0 1.0", "1 0 2.0"]
    );
}

#[test]
fn threads_inherit_metadata_from_their_rank_and_from_rank_0() {
    let nested = "<attribute><name>inner</name><value>1</value></attribute>";
    let threads = [
        thread(1, 0, &[("host", "b")]),
        thread(1, 1, &[("tid", "7"), ("tid", "8")]),
        thread(0, 0, &[("host", "a"), ("job", nested)]),
    ];
    let scan = Scan::new([Input::bytes("a", shared() + &threads.map(|thread| block(&thread)).concat())])
        .batch_bytes(1);
    let (rows, _) = scan.aggregate(tau::EffectiveMetadata::default()).unwrap();
    let (columns, last) = (Columns::new(&rows), rows.num_rows() - 3..rows.num_rows());
    let describe = |row| {
        (
            columns.text("key").unwrap().value(row),
            columns.text("value").unwrap().value(row),
            columns.bool("inherited").unwrap().value(row),
        )
    };
    assert_eq!(
        (rows.num_rows(), last.map(describe).collect()),
        (7, vec![("host", "b", true), ("job", nested, true), ("tid", "8", false)])
    );
    assert!(
        Scan::new([sample("tau/merged")]).aggregate(tau::EffectiveMetadata::default().most_rows(5)).is_err()
    );
}

#[test]
fn damage_names_the_line_and_spares_the_other_rows() {
    let bad_line = snapshot_of_bytes(
        "a",
        shared() + &block(&(thread(0, 0, &[]) + &profile("0.0", "1 1 x 3 4\n9 1 1 1 1\n0 1 2 3 4", ""))),
    );
    assert_verdict(&bad_line, "partial", "@6@");
    assert_verdict(
        &bad_line,
        "partial",
        "expected the id of a defined timer and 4 numbers, found `9 1 1 1 1`",
    );
    assert_eq!(joined(&bad_line, "tau_timers", &["calls", "inclusive"]), ["1.0 4.0"]);
    assert_verdict(
        &snapshot_of_bytes("a", shared() + &block(&thread(2, 0, &[]))),
        "partial",
        "missing for 2 of the ranks: 0-1",
    );
    assert_verdict(
        &snapshot_of_bytes("a", shared() + &shared().replace("main", "other")),
        "failed",
        "two runs",
    );

    let text = String::from_utf8(sample_bytes("tau/text-newline/profile.0.0.0")).unwrap();
    let bad_token = snapshot_of_bytes("profile.0.0.0", text.replace("\" 9 6 4585", "\" 9 six 4585"));
    assert_verdict(&bad_token, "partial", "profile.0.0.0@11@");
    assert_verdict(&bad_token, "partial", "found `9 six 4585 4585 0`");
    assert_eq!((bad_token.rows("tau_timers").len(), bad_token.rows("tau_counters").len()), (15, 5));
}

#[test]
fn old_text_layouts_are_read() {
    let text = "1 templated_functions\n# Name Calls Subrs Excl Incl SumExclSqr ProfileCalls\n\"main\" 1 2 3 4 9 0\n1 aggregates\nskipped\n";
    let file = snapshot_of_bytes("renamed", text);
    assert_eq!(joined(&file, "tau_timers", &["metric", "inclusive", "groups"]), ["Time 4.0 "]);
    assert_verdict(&file, "ok", "taken as 0.0.0");
}

#[test]
fn a_folder_is_one_run_and_its_gaps_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let copy = |from: &str, to: &str| fs::write(folder.path().join(to), sample_bytes(from)).unwrap();
    copy("tau/text/profile.0.0.0", "profile.0.0.0");
    copy("tau/text/profile.0.0.0", "dump.0.0.0");
    copy("tau/snapshots/snapshot.0.0.0", "snapshot.0.0.0");
    let run = snapshot(folder.path());
    assert_verdict(&run, "ok", "`dump.0.0.0` and its like");
    assert_eq!(
        run.rows("tau_timers").len(),
        snapshot(sample("tau/text/profile.0.0.0")).rows("tau_timers").len()
    );
    assert_eq!(
        run.report.rows["tau_timer_snapshots"],
        snapshot(sample("tau/snapshots/snapshot.0.0.0")).report.rows["tau_timer_snapshots"]
    );

    fs::write(folder.path().join("profile.10.0.0.gz"), gzip(&sample_bytes("tau/text/profile.1.0.0")))
        .unwrap();
    copy("tau/text/profile.1.0.0", "profile.2.0.0");
    let run = snapshot(folder.path());
    assert_verdict(&run, "partial", "missing for 8 of the ranks: 1, 3-9");
    assert_eq!(column(&run, "tau_threads", "node"), ["0", "2", "10"]);
}

#[test]
fn values_that_have_lost_their_tags_are_damage() {
    let whole = shared() + &block(&(thread(0, 0, &[]) + &profile("0.0", "0 1 2 3 4", "")));
    for damaged in [whole.replace("interval_data", "intervaldata"), whole.replace("<profile ", "\0\0\0")] {
        assert_verdict(&snapshot_of_bytes("a", damaged), "partial", "expected a tag");
    }
    let mut text = sample_bytes("tau/text/profile.0.0.0");
    text[63..127].fill(0);
    assert_verdict(&snapshot_of_bytes("profile.0.0.0", text), "partial", "found zeros");
}
