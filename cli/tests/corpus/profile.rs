//! The shared profile, against `cube_stat` and `pprof`.

use std::collections::BTreeMap;
use std::path::Path;

use crate::{Corpus, Row, Test, tracemill};

pub(crate) const TESTS: &[Test] = &[
    ("top_agrees_with_cube_stat", top_agrees_with_cube_stat),
    ("top_agrees_with_pprof", top_agrees_with_pprof),
    ("the_paths_of_every_profile_add_up_to_its_regions", paths_add_up),
    ("one_rank_of_eight_prints_the_results", one_rank_prints),
    ("scaling_runs_on_real_studies", scaling),
];

pub(crate) fn table(words: &str, input: &Path) -> Vec<Row> {
    let text = tracemill(&format!("{words} --as csv --raw-csv"), &[input]);
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

pub(crate) fn number(text: &str) -> f64 {
    text.parse().unwrap_or(0.0)
}

/// Calls, and the exclusive and inclusive seconds, by region.
type Regions = BTreeMap<String, Vec<[f64; 3]>>;

/// Regions of one name are one here, and their inclusive times do not add up if they call each other.
#[track_caller]
fn assert_top(input: &Path, theirs: &Regions, is_near: impl Fn(f64, f64) -> bool) {
    let ours: BTreeMap<_, _> =
        table("top -n 999999", input).into_iter().map(|row| (row["region"].clone(), row)).collect();
    assert!(!theirs.is_empty());
    for (region, rows) in theirs {
        for (position, column) in ["calls", "exclusive", "inclusive"]
            .into_iter()
            .enumerate()
            .take(if rows.len() == 1 { 3 } else { 2 })
        {
            let (ours, theirs) = (
                ours.get(region).map_or(0.0, |row| number(&row[column])),
                rows.iter().map(|row| row[position]).sum(),
            );
            assert!(
                is_near(ours, theirs),
                "{}: {column} of {region} is {ours}, not {theirs}",
                input.display()
            );
        }
    }
}

fn top_agrees_with_cube_stat(corpus: &Corpus) {
    let cases = corpus.expected_rows("cube/cube_stat/index.tsv");
    // The reference shows iterations where a file has clusters.
    for case in
        cases.iter().filter(|case| case["arguments"] == "-t inf" && !case["file"].contains("clustered"))
    {
        let mut theirs = Regions::new();
        for line in corpus.expected(&format!("cube/cube_stat/{}", case["output"])).lines().skip(1) {
            if let [inclusive, exclusive, calls, name] = line.rsplitn(4, ',').collect::<Vec<_>>()[..] {
                theirs
                    .entry(name[1..name.len() - 1].to_owned())
                    .or_default()
                    .push([calls, exclusive, inclusive].map(number));
            }
        }
        assert_top(&corpus.input("cube").join(&case["file"]), &theirs, |a, b| {
            (a - b).abs() <= 1e-5 * b.abs() + 1e-9
        });
    }
}

/// Milliseconds, or `h:mm:ss.mmm` or its end.
fn pprof_seconds(text: &str) -> f64 {
    let parts = text.split(':').map(|part| number(&part.replace(',', "")));
    if text.contains(':') {
        parts.fold(0.0, |above, part| 60.0 * above + part)
    } else {
        parts.sum::<f64>() / 1e3
    }
}

fn top_agrees_with_pprof(corpus: &Corpus) {
    for folder in [
        "d2q9",
        "gen/text2m/MULTI__TIME",
        "hatchet/cpi",
        "kcomputer/npb-mz-omp",
        "tau2/powercap-lu",
        "tau2/xmain",
    ] {
        let (report, mut theirs) =
            (corpus.expected(&format!("tau/pprof/{}.txt", folder.replace('/', "-"))), Regions::new());
        for line in
            report.lines().skip(7).take_while(|line| !line.is_empty()).filter(|line| !line.contains(" => "))
        {
            let words: Vec<_> = line.split_whitespace().collect();
            let name = words[6..].join(" ");
            let values = [number(words[3]), pprof_seconds(words[1]), pprof_seconds(words[2])];
            // Neither a mark nor the language belongs to a function's name.
            let function = name.trim_end_matches(" [THROTTLED]").trim_end_matches(" C");
            theirs.entry(function.to_owned()).or_default().push(values);
        }
        assert_top(&corpus.input("tau").join(folder), &theirs, |a, b| {
            (a - b).abs() <= 1e-5 * b.abs() + 1.1e-3
        });
    }
}

fn paths_add_up(corpus: &Corpus) {
    for format in ["cube", "tau", "ga"] {
        let input = corpus.input(format);
        let sum = |rows: Vec<Row>, column: &str| {
            rows.iter().map(|row| number(&row[column])).filter(|value| value.is_finite()).sum::<f64>()
        };
        for metric in ["time", "visits"] {
            let paths = sum(table(&format!("profile -m {metric}"), &input), "exclusive_sum");
            let regions = sum(table(&format!("top -n 999999 -m {metric}"), &input), "exclusive");
            assert!(
                paths > 0.0 && (paths / regions - 1.0).abs() < 1e-10,
                "{format} {metric}: {paths} and {regions}"
            );
        }
    }
}

fn one_rank_prints(corpus: &Corpus) {
    let rows = table("profile --metric time", &corpus.input("cube/kcomputer/profile.cubex"));
    let row = rows.iter().find(|row| row["region"] == "print_results_").unwrap();
    assert!((number(&row["inclusive_max"]) / number(&row["inclusive_mean"]) - 8.0).abs() < 1e-9);
}

fn scaling(corpus: &Corpus) {
    let points = |words: &str, input, columns: &[&str]| -> Vec<String> {
        let rows =
            table(words, &corpus.input(input)).into_iter().filter(|row| row["region"] == "(whole run)");
        rows.map(|row| columns.iter().map(|&column| row[column].as_str()).collect::<Vec<_>>().join(" "))
            .collect()
    };
    let lulesh =
        points(r"scaling --weak --param size(?<size>\d+)", "cube/extrap/lulesh", &["size", "ranks", "runs"]);
    assert_eq!((lulesh.len(), &*lulesh[0], &*lulesh[14]), (15, "25 27.0 1", "45 343.0 1"));
    let apex = points(r"scaling --by threads --param (?<threads>\d+)\.xml", "tau/apex", &["threads"]);
    assert_eq!(apex, ["1.0", "2.0", "4.0", "8.0", "16.0", "32.0"]);
}
