//! The `cube`, `ga`, `tau` and `h3lpr` commands against the programs that they replace.

use std::collections::BTreeSet;
use std::fs::read_to_string;

use rayon::prelude::*;
use tracemill::Scan;
use tracemill::testing::Snapshot;
use tracemill_benches::files_under;

use crate::{Corpus, Row, Test, assert_same_lines, tracemill};

pub(crate) const TESTS: &[Test] = &[
    ("tools::cube_stat_prints_the_reference_text", cube_stat),
    ("tools::cube_study_writes_the_script_s_rows", study),
    ("tools::ga_adjust_prints_and_writes_what_adjust_does", adjust),
    ("tools::a_merged_tau_file_reads_back_to_the_same_rows", merge),
    ("tools::h3lpr_reduces_and_draws_as_the_library_does", h3lpr),
];

fn lines(text: &str) -> Vec<&str> {
    text.lines().collect()
}

/// Compares a line of `-%`, of which the reference estimates the quartiles and rounds the variance away.
fn assert_same_spread(ours: &str, theirs: &str, context: &str) {
    let [a, b] = [ours, theirs].map(|line| line.rsplitn(10, ',').collect::<Vec<_>>());
    let (max, min, variance, mean, count) = (0, 4, 5, 6, 8);
    assert_eq!((a[max], &a[mean..]), (b[max], &b[mean..]), "{context}");
    let number = |field: &str| field.parse::<f64>().unwrap_or(0.0);
    // Subtracting the children in another order leaves another remainder of an exclusive 0.
    assert!(a[min] == b[min] || (number(a[min]).abs() + number(b[min]).abs()) < 1e-12, "{context}: {ours}");
    assert!(number(a[count]) > 5.0 || a[..min] == b[..min], "{context}: {ours}");
    let allowed = 1e-4 * number(a[variance]) + 1e-12 * number(a[mean]).powi(2);
    assert!((number(a[variance]) - number(b[variance])).abs() <= allowed, "{context}: {ours}");
}

fn cube_stat(corpus: &Corpus) {
    let cases = corpus.expected_rows("cube/cube_stat/index.tsv");
    cases.par_iter().for_each(|case| {
        let (arguments, name) = (&case["arguments"], &case["output"]);
        let ours = tracemill(&format!("cube stat {arguments}"), &[&corpus.input("cube").join(&case["file"])]);
        let ours = ours.replace("\"\"x\"\"", "\"x\"");
        let theirs = corpus.expected(&format!("cube/cube_stat/{name}"));
        let (mut ours, theirs) = (lines(&ours), lines(&theirs));
        if name.contains("clustered") && arguments.contains(['t', 'r']) {
            // The reference shows iterations where the file has clusters.
            assert!(ours.iter().any(|line| line.contains("instance=1")), "{name}");
        } else if !arguments.contains("-%") {
            // The reference stops at the first region that was never visited.
            ours.retain(|line| !line.starts_with("\"KERNELS\",0,") || theirs.contains(line));
            assert_same_lines(&ours, &theirs, name);
        } else {
            assert_eq!((ours.len(), ours[0]), (theirs.len(), theirs[0]), "{name}");
            let end_of_count = ours[0].find("Count").unwrap() + "Count".len();
            for (ours, theirs) in ours.iter().zip(theirs).filter(|(ours, theirs)| *ours != theirs) {
                if arguments.contains("-p") {
                    assert_eq!(ours[..end_of_count], theirs[..end_of_count], "{name}");
                } else {
                    assert_same_spread(ours, theirs, name);
                }
            }
        }
    });
}

fn study(corpus: &Corpus) {
    for (case, calls) in
        [("gpu", &["gpu"][..]), ("gpu_then_8ranks_again", &["gpu", "gpu/8ranks"]), ("gaps", &["gaps"])]
    {
        let out = tempfile::tempdir().unwrap();
        for input in calls {
            tracemill("cube study -o", &[out.path(), &corpus.input("study").join(input)]);
        }
        for name in ["runout.csv", "scorep_summary.csv", "scorep_components.csv"] {
            // The script writes 0 for what is missing, keeps `cube_stat`'s header and last line as
            // components, and cuts names at a comma.
            let is_sound = |line: &&str| {
                !line.ends_with(&",0.0000".repeat(7))
                    && ![",other,Routine,", ",other,,", "check<double"]
                        .iter()
                        .any(|stray| line.contains(stray))
            };
            let ours = read_to_string(out.path().join(name)).unwrap().replace(",\n", ",0\n");
            let theirs = corpus.expected(&format!("study/{case}/{name}"));
            let mut ours: Vec<_> = ours.lines().filter(is_sound).collect();
            ours.sort_unstable();
            let theirs = Vec::from_iter(theirs.lines().filter(is_sound).collect::<BTreeSet<_>>());
            ours.dedup_by(|a, b| a == b && name == "scorep_components.csv");
            assert_same_lines(&ours, &theirs, &format!("{case}/{name}"));
        }
    }
}

fn adjust(corpus: &Corpus) {
    let mut checked = 0;
    for expected in
        files_under(&corpus.expected_path("ga")).filter(|path| path.extension().unwrap() == "stdout")
    {
        let folder = expected.parent().unwrap();
        let (tool, handle) = expected.file_stem().unwrap().to_str().unwrap().split_once('.').unwrap();
        let out = tempfile::tempdir().unwrap();
        let (input, merged) =
            (corpus.input("ga").join(folder.file_name().unwrap()), out.path().join("adjust.ed"));
        let printed = tracemill(&format!("ga adjust {handle} -o"), &[&merged, &input]);
        // Where there is a widened program's answer, `adjust` itself overflows or gives up.
        if tool == "widened" || !files_under(folder).any(|path| path.to_string_lossy().contains("widened")) {
            assert_eq!(printed, read_to_string(&expected).unwrap(), "{expected:?}");
            checked += 1;
        }
        if let Ok(theirs) = read_to_string(expected.with_extension("ed")) {
            assert_same_lines(&lines(&read_to_string(merged).unwrap()), &lines(&theirs), handle);
        }
    }
    assert!(checked > 10);
}

fn merge(corpus: &Corpus) {
    let values = |snapshot: &Snapshot, table| {
        let without_source = |mut row: Row| {
            row.remove("source_id");
            row
        };
        Vec::from_iter(snapshot.rows(table).into_iter().map(without_source).collect::<BTreeSet<_>>())
    };
    let runs = "gen/text2m gen/text-names gen/snap gen/snap-concat gen/phase gen2010/plain hatchet/cpi multi taucmdr/memory";
    for run in runs.split(' ') {
        let (input, out) = (corpus.input("tau").join(run), tempfile::tempdir().unwrap());
        let merged = out.path().join("tauprofile.xml");
        tracemill("tau merge -o", &[&merged, &input]);
        let [before, after] = [input, merged].map(|path| Snapshot::of(Scan::new([path])).unwrap());
        for table in ["tau_timers", "tau_counters"] {
            assert_same_lines(&values(&after, table), &values(&before, table), run);
        }
        let derived: BTreeSet<_> =
            after.rows("tau_derived").into_iter().map(|row| row["statistic"].clone()).collect();
        assert_eq!((derived.len(), after.report.ok), (7, 1), "{run}");
    }
}

fn h3lpr(corpus: &Corpus) {
    let timers = |text: &str| {
        text.lines().filter(|line| line.contains("[s/call]")).map(str::to_owned).collect::<Vec<_>>()
    };
    let cases: Vec<_> =
        files_under(&corpus.input("h3lpr")).filter(|path| path.ends_with("per_rank.csv")).collect();
    assert!(!cases.is_empty());
    for per_rank in cases {
        let case = per_rank.parent().unwrap().file_name().unwrap().to_str().unwrap();
        // Older layouts have other columns, and the library leaves out an idle timer named `root`.
        if !case.contains("layout") {
            let theirs =
                read_to_string(files_under(&per_rank.with_file_name("prof")).next().unwrap()).unwrap();
            let ours = tracemill("h3lpr reduce", &[&per_rank]);
            let ours: Vec<_> = ours.lines().filter(|line| !line.starts_with("root;1;0.00000000;")).collect();
            assert_same_lines(&ours, &lines(&theirs), case);
        }
        for (name, colour) in [("tree.txt", "never"), ("tree_color.txt", "always")] {
            if let Ok(theirs) = read_to_string(corpus.expected_path(&format!("h3lpr/{case}/{name}"))) {
                let ours = tracemill(&format!("h3lpr print --color {colour}"), &[&per_rank]);
                assert!(!timers(&ours).is_empty() || case.contains("zero"), "{case}");
                assert_same_lines(&timers(&ours), &timers(&theirs), case);
            }
        }
    }
}
