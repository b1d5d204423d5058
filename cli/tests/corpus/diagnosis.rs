//! Summaries and findings against the reference's.

use std::collections::HashMap;

use crate::profile::{number, table};
use crate::{Corpus, Row, Test, tracemill};

pub(crate) const TESTS: &[Test] = &[
    ("findings_are_those_of_the_reference", findings_agree),
    ("efficiencies_are_those_of_the_reference", efficiencies_agree),
    ("tickets_get_their_answers", tickets_get_their_answers),
];

fn is_close(ours: &str, theirs: &str) -> bool {
    (number(ours) - number(theirs)).abs() <= 1e-5 * number(theirs)
}

fn faults_of(expected: &Row, rows: &[&Row], summary: &Row) -> Vec<&'static str> {
    let findings: Vec<_> = rows.iter().filter(|row| !row["severity"].is_empty()).collect();
    let has = |code: &str| rows.iter().any(|row| row["code"] == code);
    let (label, codes) = (expected["label"].as_str(), |column: &str| expected[column].split_whitespace());
    let is_like = |(row, theirs): (&&&Row, &str)| {
        let theirs: Vec<_> = theirs.split(':').collect();
        row["code"] == theirs[0] && row["severity"] == theirs[1] && is_close(&row["bound_s"], theirs[2])
    };
    let checks = [
        ("diagnosed", (label == "undiagnosed") == has("not-diagnosed")),
        ("healthy", label != "healthy" || findings.iter().all(|row| row["severity"] == "low")),
        (
            "first",
            expected["first"].is_empty()
                || codes("first").any(|code| findings.first().is_some_and(|row| row["code"] == code)),
        ),
        ("must", codes("must").all(has)),
        ("must_not", !codes("must_not").any(has)),
        (
            "io_time_s",
            expected["io_time_s"].is_empty() || is_close(&summary["io_time_s"], &expected["io_time_s"]),
        ),
        (
            "prototype",
            findings.len() == codes("prototype").count()
                && findings.iter().zip(codes("prototype")).all(is_like),
        ),
    ];
    checks.into_iter().filter(|(_, holds)| !holds).map(|(name, _)| name).collect()
}

fn findings_agree(corpus: &Corpus) {
    let (logs, mut faults) = (corpus.input("darshan"), Vec::new());
    let (rows, summaries) = (table("diagnose", &logs), table("summary", &logs));
    let (expected, mut by_log) = (corpus.expected_rows("findings/causes.tsv"), HashMap::<_, Vec<_>>::new());
    rows.iter().for_each(|row| by_log.entry(&row["source_id"]).or_default().push(row));
    for expected in &expected {
        let summary = summaries
            .iter()
            .find(|row| row["profile"].contains(&format!("darshan/{}", expected["log"])))
            .expect(&expected["log"]);
        let rows = by_log.remove(&summary["source_id"]).unwrap_or_default();
        let failed = faults_of(expected, &rows, summary);
        let found = Vec::from_iter(
            rows.iter().map(|row| format!("{}:{}:{:.9}", row["code"], row["severity"], row["bound_s"])),
        );
        faults
            .extend((!failed.is_empty()).then(|| {
                format!("{}: {failed:?}: {found:?} for {}", expected["log"], expected["prototype"])
            }));
    }
    assert!(expected.len() > 200 && faults.is_empty(), "{}", faults.join("\n"));
}

fn efficiencies_agree(corpus: &Corpus) {
    let series = [
        table(r"summary --scaling weak --param size(?<size>\d+)", &corpus.input("cube/extrap/lulesh")),
        table("summary --scaling strong --include mapflow_5m*", &corpus.input("cube/cupybe")),
    ];
    for expected in corpus.expected_rows("efficiency/values.tsv") {
        let (path, focus) = (&expected["profile"], &expected["focus"]);
        let ours = match (&*expected["reference"], &**focus) {
            ("", "") => table("summary", &corpus.input(path)).remove(0),
            ("", focus) => table(&format!("summary --focus {focus}"), &corpus.input(path)).remove(0),
            _ => series.iter().flatten().find(|row| row["profile"].ends_with(path)).unwrap().clone(),
        };
        for (column, theirs) in &expected {
            let tolerance = if column.ends_with("_s") {
                1e-8 * number(&expected["workers"]) * number(&expected["runtime_s"])
            } else {
                1e-8
            };
            let agrees = match theirs.parse::<f64>() {
                Ok(value) => (number(&ours[column]) - value).abs() <= tolerance,
                Err(_) => ours[column].ends_with(theirs) && ours[column].is_empty() == theirs.is_empty(),
            };
            assert!(agrees, "{path} {focus}: {column} is {}, not {theirs}", ours[column]);
        }
    }
    let points = table("scaling --include mapflow_5m*", &corpus.input("cube/cupybe"));
    for column in ["computation_scalability", "global_efficiency"] {
        assert!(is_close(&points[1][column], &series[1][1][column]), "{column}");
    }
}

fn tickets_get_their_answers(corpus: &Corpus) {
    let first = |path: &str| table("diagnose", &corpus.input(path)).remove(0);
    assert!(first("darshan/pydarshan/sample-badost.darshan")["evidence"].starts_with("Target 14 "));
    assert_eq!(first("darshan/pydarshan/example.darshan")["code"], "io-bound");
    assert_eq!(first("cube/lpt/mini_lpt_720.cubex")["code"], "file-io");
    // The profile stands for the run, and its trace adds the waits.
    let both = table("diagnose", &corpus.input("otf2/casita-late-sender"));
    assert!(
        both.iter().all(|row| row["source"].ends_with("profile.cubex"))
            && both.iter().any(|row| row["code"] == "late-sender")
    );
    let notes = table("diagnose", &corpus.input("darshan/examples/imbalanced-io.darshan"));
    assert!(notes.iter().any(|row| row["code"] == "partial-log" && row["evidence"].contains("312046190")));
    // A dataset has seen the damage in a module that no rule reads.
    let (odd, lake) = (corpus.input("darshan/odd"), tempfile::tempdir().unwrap());
    tracemill("convert -o", &[lake.path(), &odd]);
    let codes = |input| Vec::from_iter(table("diagnose", input).into_iter().map(|row| row["code"].clone()));
    assert_eq!(codes(lake.path()), codes(&odd));
    let page = tracemill("report -o -", &[&corpus.input("darshan/examples/imbalanced-io.darshan")]);
    // One row of the rank chart is painted, of 62.
    let by_rank = page.split("<svg").nth(2).and_then(|chart| chart.split("</svg>").next()).unwrap();
    assert!(by_rank.contains("rank 400") && (30..=100).contains(&by_rank.matches("<rect").count()));
}
