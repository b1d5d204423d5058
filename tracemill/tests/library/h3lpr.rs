use tracemill::testing::Harness;
use tracemill_benches::files_under;

use crate::*;

fn timer(profile: &Snapshot, path: &str, columns: &[&str]) -> String {
    let row = profile
        .rows("h3lpr_timers")
        .into_iter()
        .find(|row| row["path"] == path)
        .unwrap_or_else(|| panic!("{path}"));
    columns.iter().map(|&column| row[column].as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn samples_pass_the_harness() {
    // Nothing marks the end of the file, so only a cut inside a row's fields shows.
    let ends_a_row_or_a_name = |kept: &[u8]| kept.last().is_none_or(|&last| last != b';' && last != b'.');
    let inputs = files_under(&sample("h3lpr")).filter(|path| !path.starts_with(sample("h3lpr/flups")));
    for input in inputs.chain([sample("h3lpr/flups")]) {
        let harness = Harness::new(&input).invisible_cuts(ends_a_row_or_a_name);
        let whole = harness.check_strategies();
        assert_eq!(whole.report.ok, 1);
        assert_saved_forms_agree(input.to_str().unwrap());
        // A lost row can change the levels that are inferred for bare names.
        if !input.ends_with("layout6_time.csv") && input.is_file() {
            harness.check_cuts(&whole);
        }
    }
}

#[test]
fn a_ghost_has_its_childrens_time() {
    let profile = snapshot(sample("h3lpr/imbalance_time.csv"));
    assert_eq!(
        timer(&profile, "ghost/ghost2", &["started", "mean_s", "inclusive_s", "self_s", "parent_id"]),
        "false 0.0 0.01909909 0.0 1"
    );
    assert_eq!(
        timer(&profile, "last_only", &["started", "mean_calls", "max_calls", "stddev_s"]),
        "true 0 1 0.06712692"
    );
    assert!(timer(&profile, "half_ghost", &["self_s"]).starts_with("-0.003065"));
}

#[test]
fn every_layout_gives_the_same_tree() {
    let paths = |name| column(&snapshot(sample(name)), "h3lpr_timers", "path");
    assert_eq!(paths("h3lpr/layout6_time.csv"), paths("h3lpr/imbalance_time.csv"));
    assert_eq!(paths("h3lpr/layout10_time.csv"), paths("h3lpr/imbalance_time.csv"));
    assert_eq!(paths("h3lpr/hidden_time.csv"), ["root", "root/orphan", "solve", "solve/step"]);
    assert!(
        [r"outer timer/", r"outer timer/x;1;2.5", r"outer timer/send\/recv"]
            .iter()
            .all(|&path| paths("h3lpr/odd names_time.csv").contains(&path.into()))
    );

    let five = snapshot_of_bytes("a", "never\nsolve;0.500000;50.000000;0.250000;2\n");
    assert_eq!(
        (column(&five, "h3lpr_timers", "started"), column(&five, "h3lpr_timers", "level").concat()),
        (vec!["false".into(), "true".into()], String::new())
    );
}

#[test]
fn flups_rows_join_their_tree() {
    let profile = snapshot(sample("h3lpr/flups"));
    assert_eq!(
        timer(&profile, "solve/reorder/mem2buf", &["mean_s", "mean_calls", "mb_per_s"]),
        "0.002946 5 1779.63"
    );
    assert_eq!(timer(&profile, "green", &["started", "inclusive_s"]), "false 0.002115");
    assert_verdict(
        &snapshot_of_bytes("poisson_time.csv", sample_bytes("h3lpr/flups/poisson_time.csv")),
        "ok",
        "`poisson_parent.csv` is not beside it",
    );
}

#[test]
fn a_guessed_parent_is_called_a_guess() {
    let row = |name, level| format!("{name};{level};0.500000;50.000000;0.250000;2\n");
    assert_verdict(
        &snapshot_of_bytes("a", row("a", 1) + "ghost\n" + &row("x", 2)),
        "ok",
        "the parent of `x` is a guess",
    );
    assert_eq!(verdict(&snapshot(sample("h3lpr/layout6_time.csv"))).1, [""; 0]);
}

#[test]
fn the_children_of_a_bad_row_get_no_wrong_parent() {
    let text = String::from_utf8(sample_bytes("h3lpr/imbalance_time.csv")).unwrap();
    let profile = snapshot_of_bytes("a", text.replace("half_ghost;1;0.00121070", "half_ghost;1;oops"));
    assert_verdict(&profile, "partial", "@7@");
    let orphan = profile.rows("h3lpr_timers").into_iter().find(|row| row["name"] == "x").unwrap();
    assert_eq!(
        [
            &orphan["parent_id"],
            &orphan["path"],
            &timer(&profile, "ghost", &["inclusive_s"]),
            &timer(&profile, "repeat", &["level"])
        ],
        ["", "", "", "1"]
    );
}

#[test]
fn unrelated_files_are_skipped() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("wall_time.csv", "job;seconds\na;1.5\n"),
        ("pom.xml", "<?xml version=\"1.0\"?>\n<project/>"),
        ("main.c", "int main() { return 0; }\n"),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(Snapshot::of(Scan::new([folder.path(), &sample(LOG)])).unwrap().report.skipped, 3);
}

#[test]
fn a_row_is_not_taken_for_part_of_a_name() {
    let text = String::from_utf8(sample_bytes("h3lpr/nested_time.csv")).unwrap();
    for joint in ["", "\0\0"] {
        assert_verdict(
            &snapshot_of_bytes("a", text.replacen("\nsolve", &format!("{joint}solve"), 1)),
            "partial",
            "@2@",
        );
    }
}
