//! TAU, Global Arrays and H3LPR.

use std::collections::{BTreeMap, BTreeSet};

use tracemill::testing::{Harness, Snapshot};
use tracemill::{Input, Scan};
use tracemill_benches::files_under;

use crate::{Corpus, Row, Test};

pub(crate) const TESTS: &[Test] = &[
    ("tau::every_timer_and_counter_equals_the_reference", tau_values),
    ("tau::flat_timers_add_up_to_the_run", tau_flat_timers),
    ("tau::every_strategy_gives_the_same_rows", tau_strategies),
    ("ga::totals_and_merged_events_equal_the_reference", ga),
    ("h3lpr::trees_and_statistics_equal_the_ranks_own", h3lpr),
    ("a_mixed_folder_leaves_only_strangers_skipped", mixed_folder),
];

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} of {row:?}"))
}

fn integer(row: &Row, column: &str) -> i64 {
    row[column].parse().unwrap()
}

fn expected_names(corpus: &Corpus, folder: &str, suffix: &str) -> Vec<String> {
    let root = corpus.expected_path(folder);
    files_under(&root)
        .filter_map(|path| Some(path.strip_prefix(&root).ok()?.to_str()?.strip_suffix(suffix)?.to_owned()))
        .collect()
}

/// The values of the rows with each thread, name and metric.
fn keyed(
    rows: Vec<Row>,
    name_column: &str,
    columns: &[&str],
    blanks_non_ascii: bool,
) -> BTreeMap<String, Vec<Vec<f64>>> {
    let mut keyed: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in rows.iter().filter(|row| !row.contains_key("count") || number(row, "count") > 0.0) {
        let is_gap = |c: char| c == ' ' || blanks_non_ascii && !c.is_ascii();
        let name =
            row[name_column].split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        let key =
            format!("{}.{}.{} {name} {:?}", row["node"], row["context"], row["thread"], row.get("metric"));
        keyed.entry(key).or_default().push(columns.iter().map(|column| number(row, column)).collect());
    }
    keyed
}

fn tau_values(corpus: &Corpus) {
    let names = expected_names(corpus, "tau", ".timers.csv.xz");
    assert_eq!(names.len(), 50);
    // Of two rows with one name, the reference keeps the last. These are the rows that it so gets wrong.
    let combined_rows = BTreeMap::from([
        ("gen/names/tauprofile.xml", 4),
        ("gen2010/unified/tauprofile.xml", 6),
        ("hecatoncheir/snap", 10),
        ("tau2/metadata/tauprofile-weighted.xml", 2),
        ("tau2/metadata/tauprofile.xml", 2),
        ("tau2/sunburst/tauprofile.xml", 2),
    ]);
    for name in &names {
        let path = corpus.input("tau").join(name);
        // The reference did not read the key, and a stream has nothing beside it.
        let input = if name.contains("anon") {
            Input::bytes("anon", std::fs::read(path).unwrap())
        } else {
            path.into()
        };
        let ours = Snapshot::of(Scan::new([input])).unwrap();
        assert_eq!((ours.report.ok, &ours.report.damaged), (1, &vec![]), "{name}");
        let (mut combined, mut extra) = (0, 0);
        for (table, file, columns) in [
            ("tau_timers", "timers", &["calls", "subcalls", "exclusive", "inclusive"][..]),
            ("tau_counters", "atomic", &["count", "max", "min", "mean", "sum_squares"]),
        ] {
            let is_damaged =
                name.starts_with("gen/names") || name.starts_with("gen2010/") && name.ends_with(".xml");
            let mut ours = keyed(ours.rows(table), "name", columns, is_damaged);
            for (key, expected) in keyed(
                corpus.expected_rows(&format!("tau/{name}.{file}.csv.xz")),
                "event",
                columns,
                is_damaged,
            ) {
                let values = ours.remove(&key).unwrap_or_else(|| panic!("{name}: {key}"));
                let sum = |column: usize| expected.iter().map(|values| values[column]).sum();
                let expected: Vec<f64> = (0..columns.len()).map(sum).collect();
                assert_eq!(values.len(), 1, "{name}: {key}");
                if values[0]
                    .iter()
                    .zip(&expected)
                    .any(|(ours, theirs)| (ours - theirs).abs() > 1e-14 * theirs.abs())
                {
                    assert!(values[0][0] > expected[0], "{name}: {key}: {values:?} against {expected:?}");
                    combined += 1;
                }
            }
            extra += ours.len();
        }
        let lost_after_the_newline = if name == "gen/text-newline" { 7 } else { 0 };
        assert_eq!(
            (combined, extra),
            (combined_rows.get(name.as_str()).copied().unwrap_or(0), lost_after_the_newline),
            "{name}"
        );
    }
    let sunburst = corpus.snapshot("tau/tau2/sunburst").rows("tau_counters");
    let read = sunburst.iter().find(|row| row["node"] == "0" && row["name"] == "MPI-IO Bytes Read");
    assert_eq!(read.unwrap()["count"], "64.0");
}

fn tau_flat_timers(corpus: &Corpus) {
    for name in [
        "gen/callpath2m",
        "gen/phase",
        "gen/sampling",
        "gen/snap",
        "gen/text2m",
        "hatchet/lulesh16",
        "tau2/wrap",
        "tau2/sunburst",
    ] {
        let mut threads: BTreeMap<_, (f64, f64)> = BTreeMap::new();
        for row in corpus
            .snapshot(format!("tau/{name}"))
            .rows("tau_timers")
            .iter()
            .filter(|row| row["kind"] == "flat")
        {
            let (sum, root) =
                threads.entry(["node", "thread", "metric"].map(|column| row[column].clone())).or_default();
            (*sum, *root) = (*sum + number(row, "exclusive"), root.max(number(row, "inclusive")));
        }
        assert!(
            !threads.is_empty() && threads.values().all(|(sum, root)| (sum - root).abs() <= 1e-3 * root),
            "{name}: {threads:?}"
        );
    }
}

fn tau_strategies(corpus: &Corpus) {
    for name in [
        "tau2/sunburst/tauprofile.xml",
        "gen/snap-concat/merged.xml.gz",
        "hecatoncheir",
        "multi",
        "kcomputer/npb-mz",
    ] {
        assert!(!Harness::new(corpus.input("tau").join(name)).check_strategies().report.has_damage());
    }
}

fn ga(corpus: &Corpus) {
    for case in expected_names(corpus, "ga", "/totals.csv").iter().filter(|case| *case != "p2_wrapper") {
        let trace = corpus.snapshot(format!("ga/{case}"));
        assert_eq!((trace.report.ok, trace.rows("diagnostics")), (1, vec![]), "{case}");
        let mut events = trace.rows("ga_events");
        events.retain(|event| event["seq"] != "0");
        let key = |row: &Row| ["process", "handle", "op"].map(|column| integer(row, column));
        let mut ours = BTreeMap::new();
        for (key, duration) in events.iter().map(|event| (key(event), integer(event, "duration_us"))) {
            let [count, total, min, max] = *ours.entry(key).or_insert([0, 0, duration, duration]);
            ours.insert(key, [count + 1, total + duration, min.min(duration), max.max(duration)]);
        }
        let totals = corpus.expected_rows(&format!("ga/{case}/totals.csv"));
        assert_eq!(
            ours,
            totals
                .iter()
                .map(|row| (
                    key(row),
                    ["events", "total_us", "min_us", "max_us"].map(|column| integer(row, column))
                ))
                .collect(),
            "{case}"
        );

        for merged in expected_names(corpus, &format!("ga/{case}"), ".ed") {
            let handle = merged.split_once('.').unwrap().1;
            let from_merged =
                Snapshot::of(Scan::new([corpus.expected_path(&format!("ga/{case}/{merged}.ed"))])).unwrap();
            let facts = |rows: &[Row], columns: &[&str]| {
                let mut facts: Vec<Vec<_>> = rows
                    .iter()
                    .filter(|row| row["handle"] == handle)
                    .map(|row| columns.iter().map(|&column| row[column].clone()).collect())
                    .collect();
                facts.sort();
                facts
            };
            let columns = ["process", "ilo", "ihi", "jlo", "jhi", "op", "start_us", "duration_us"];
            assert_eq!(
                facts(&from_merged.rows("ga_events"), &columns),
                facts(&events, &columns),
                "{case} {merged}"
            );
            let columns = ["i_extent", "j_extent", "layout"];
            assert_eq!(
                facts(&from_merged.rows("ga_arrays"), &columns),
                facts(&trace.rows("ga_arrays"), &columns),
                "{case} {merged}"
            );
        }
    }
    let real = corpus.snapshot("ga/real_p64_merged").report;
    assert_eq!((real.ok, real.rows["ga_events"], real.rows["ga_processes"]), (1, 9399, 64));
}

fn h3lpr(corpus: &Corpus) {
    let cases = files_under(&corpus.input("h3lpr")).filter(|path| path.ends_with("per_rank.csv"));
    for per_rank in cases {
        let ours = corpus.snapshot(per_rank.with_file_name("prof"));
        assert_eq!(ours.report.ok, 1, "{per_rank:?}");
        let ranks: Vec<Row> =
            csv::Reader::from_path(&per_rank).unwrap().deserialize().map(Result::unwrap).collect();
        let paths: Vec<_> = ranks.iter().filter(|row| row["rank"] == "0").map(|row| &row["path"]).collect();
        let timers = ours.rows("h3lpr_timers");
        assert_eq!(timers.iter().map(|timer| &timer["path"]).collect::<Vec<_>>(), paths, "{per_rank:?}");
        for timer in &timers {
            let of_ranks = |column| {
                ranks
                    .iter()
                    .filter(|row| row["path"] == timer["path"])
                    .map(|row| number(row, column))
                    .collect::<Vec<_>>()
            };
            let (times, most_calls) = (of_ranks("time"), of_ranks("count").into_iter().fold(0.0, f64::max));
            assert!(
                (number(timer, "mean_s") - times.iter().sum::<f64>() / times.len() as f64).abs() < 1e-6,
                "{timer:?}"
            );
            assert_eq!(
                (number(timer, "max_calls"), timer["started"] == "true"),
                (most_calls, most_calls > 0.0),
                "{timer:?}"
            );
        }
        let top: f64 = timers
            .iter()
            .filter(|timer| timer["level"] == "1")
            .map(|timer| number(timer, "inclusive_s"))
            .sum();
        assert!((top - timers.iter().map(|timer| number(timer, "self_s")).sum::<f64>()).abs() < 1e-12);
    }
    for name in expected_names(corpus, "h3lpr/real_flups_tube", ".paths.csv") {
        let ours = corpus.snapshot(format!("h3lpr/real_flups_tube/prof/{name}.csv")).rows("h3lpr_timers");
        let expected = corpus.expected_rows(&format!("h3lpr/real_flups_tube/{name}.paths.csv"));
        let facts = |rows: &[Row], numbers: [&str; 3]| {
            rows.iter()
                .map(|row| (row["path"].clone(), numbers.map(|column| number(row, column))))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            facts(&ours, ["level", "mean_s", "max_calls"]),
            facts(&expected, ["level", "mean_time", "max_count"])
        );
    }
}

fn mixed_folder(corpus: &Corpus) {
    let (mut formats, mut skipped) = (BTreeMap::new(), BTreeSet::new());
    let folders = ["cube", "darshan", "ga", "h3lpr", "study", "tau"].map(|folder| corpus.input(folder));
    let mut reader = Scan::new(folders).read(tracemill::SOURCES.all()).unwrap();
    for source in
        reader.by_ref().flat_map(|batch| tracemill::SourceInfo::from_batch(&batch.unwrap()).unwrap())
    {
        match source.format {
            Some(format) => *formats.entry(format).or_insert(0) += 1,
            None => skipped.extend(source.path.rsplit('/').next().map(str::to_owned)),
        }
    }
    let counts = [("darshan", 211), ("ga", 7), ("h3lpr", 13), ("tau", 50)];
    assert_eq!(counts.map(|(format, _)| (format, formats[format])), counts);
    let strangers = [
        "0000000.trace",
        "0000001.trace",
        "FILES.tsv",
        "README.md",
        "SOURCES.md",
        "per_rank.csv",
        "poisson_parent.csv",
        "run.out",
        "tau_anonymized_key.xml",
    ];
    assert_eq!(skipped.iter().collect::<Vec<_>>(), strangers);
}
