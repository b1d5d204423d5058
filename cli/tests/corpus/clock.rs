//! What people read of hybrid, GPU and sampled runs.

use std::collections::{BTreeMap, BTreeSet};

use tracemill::Scan;
use tracemill::profile::{Gate, Profiles, Verdict};

use crate::profile::{number, table};
use crate::{Corpus, Test, tracemill};

pub(crate) const TESTS: &[Test] = &[
    ("figures_for_people_follow_the_clock", figures_follow_the_clock),
    ("workers_and_their_time_are_those_of_the_reference", workers_agree),
    ("samples_show_the_hot_spots", samples_show_the_hot_spots),
    ("scaling_counts_workers_and_keeps_programs_apart", scaling_counts_workers),
    ("extrap_gets_every_axis_and_what_scaling_shows", extrap_gets_every_axis),
    ("no_events_overlap_on_a_track", no_events_overlap),
    ("other_worker_counts_are_incomparable_but_have_a_diff", other_counts_have_a_diff),
];

/// The lines below the columns' headings.
fn rows_of(text: &str) -> Vec<&str> {
    text.lines().skip_while(|line| !line.ends_with("  region")).skip(1).collect()
}

fn figures_follow_the_clock(corpus: &Corpus) {
    let show = |words, path| tracemill(words, &[&corpus.input(path)]);
    let hybrid = show("tree", "cube/kcomputer/profile.cubex");
    assert!(
        hybrid.contains("30.1 s elapsed; 8 ranks with 32 workers")
            && rows_of(&hybrid)[0].contains(" 30.1 s "),
        "{hybrid}"
    );

    let gpu = show("tree", "cube/extrap/cuda_callsites.cubex");
    assert!(
        gpu.contains("380 ms elapsed; 1 rank; GPU streams busy for 2.78 ms") && !gpu.contains("COMPUTE IDLE"),
        "{gpu}"
    );
    assert!(rows_of(&gpu)[1].ends_with("* ├─ main") && gpu.contains("CalcMinDtOneBlock"), "{gpu}");

    let with_helpers = show("top -n 999", "tau/hatchet/lulesh16");
    assert!(with_helpers.contains("32 helper threads left out") && !with_helpers.contains("progress_engine"));
    assert!(rows_of(&with_helpers)[0].ends_with("CalcHourglassControlForElems"));

    let threads = table("top -n 999 --inclusive", &corpus.input("tau/hatchet/p2z"));
    let work = threads.iter().find(|row| row["region"] == "OpenMP_Work_Loop main").unwrap();
    assert!(
        number(&work["worker_imbalance"]) > 1.1 && work["slowest_node"] == "orthus.nic.uoregon.edu",
        "{work:?}"
    );
}

fn workers_agree(corpus: &Corpus) {
    for expected in corpus.expected_rows("efficiency/values.tsv") {
        let focus = if expected["focus"].is_empty() {
            String::new()
        } else {
            format!(" --focus {}", expected["focus"])
        };
        let mut threads = table(&format!("ranks{focus}"), &corpus.input(&expected["profile"]));
        threads.retain(|row| ["main", "worker"].contains(&row["duty"].as_str()));
        assert_eq!(threads.len().to_string(), expected["workers"], "{}", expected["profile"]);
        let tolerance = 1e-8 * number(&expected["workers"]) * number(&expected["runtime_s"]);
        for class in ["computation", "io", "mpi", "mpi_io", "openmp", "gpu_api", "other_runtime", "idle"] {
            let (ours, theirs) = (
                threads.iter().map(|row| number(&row[class])).sum::<f64>(),
                number(&expected[&format!("{class}_s")]),
            );
            assert!(
                (ours - theirs).abs() <= tolerance,
                "{}{focus}: {class} is {ours}, not {theirs}",
                expected["profile"]
            );
        }
    }
}

fn samples_show_the_hot_spots(corpus: &Corpus) {
    let input = corpus.input("tau/taucmdr/mm-sample");
    let rows = table("top", &input);
    let found: Vec<_> =
        rows.iter().map(|row| format!("{} {:.2}", row["region"], number(&row["exclusive"]))).collect();
    assert_eq!(found, ["compute 0.75", "multiply 0.70", "compute_interchange 0.41", ".TAU application 0.00"]);
    assert!(tracemill("export --to folded", &[&input]).contains(".TAU application;compute 749992\n"));
    for run in ["hatchet/lulesh16", "hatchet/p2z", "kcomputer/npb-mz", "tau2/classbreakdown", "taucmdr/mpi"] {
        let input = corpus.input("tau").join(run);
        let flat = table("cat tau_timers", &input)
            .into_iter()
            .filter(|row| row["kind"] == "flat" && row["metric"] == "TIME");
        let measured: f64 = flat.map(|row| number(&row["exclusive"]) / 1e6).sum();
        let own: Vec<_> =
            table("profile -m time", &input).iter().map(|row| number(&row["exclusive_sum"])).collect();
        assert!(
            (own.iter().sum::<f64>() / measured - 1.0).abs() < 1e-9
                && own.iter().all(|&seconds| seconds > -1e-6),
            "{run}"
        );
    }
}

fn scaling_counts_workers(corpus: &Corpus) {
    let rows = table("scaling --by threads", &corpus.input("tau/apex"));
    let whole: Vec<_> = rows.iter().filter(|row| row["region"] == "(whole run)").collect();
    assert!(whole.iter().map(|row| number(&row["threads"])).eq([1., 2., 4., 8., 16., 32.]));
    assert!(whole.iter().all(|row| number(&row["efficiency"]) <= 1.0));

    let rows = table(
        "scaling --include mapflow_5m* --include cpi.cubex --include kripke.cubex",
        &corpus.input("cube"),
    );
    let mut ranks = BTreeMap::<_, Vec<_>>::new();
    for row in rows.iter().filter(|row| row["region"] == "(whole run)") {
        ranks.entry(&row["program"]).or_default().push(number(&row["ranks"]) as u32);
    }
    assert_eq!(BTreeSet::from_iter(ranks.into_values()), [vec![4], vec![8], vec![20, 40]].into());
}

fn extrap_gets_every_axis(corpus: &Corpus) {
    const MAIN: &str = "int main(int, char**)";
    let (input, size) = (corpus.input("cube/extrap/lulesh"), r"--param size(?<size>\d+)");
    let lines = tracemill(&format!("export --to extrap {size}"), &[&input]);
    let of_main = lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let of_main = of_main.filter(|line| line["callpath"].as_str().unwrap().rsplit("->").next() == Some(MAIN));
    let point = |line: serde_json::Value| {
        format!(
            "{} {} {:.6}",
            line["params"]["size"],
            line["params"]["ranks"],
            line["value"].as_f64().unwrap()
        )
    };
    let shown =
        table(&format!("scaling --weak {size}"), &input).into_iter().filter(|row| row["region"] == MAIN);
    let shown: BTreeSet<_> =
        shown.map(|row| format!("{}.0 {} {:.6}", row["size"], row["ranks"], number(&row["value"]))).collect();
    assert_eq!((of_main.map(point).collect::<BTreeSet<_>>(), 15), (shown.clone(), shown.len()));
}

fn no_events_overlap(corpus: &Corpus) {
    let trace = tracemill("export --to chrome", &[&corpus.input("darshan/pydarshan/dxt.darshan")]);
    let (trace, mut tracks): (serde_json::Value, BTreeMap<_, Vec<_>>) =
        (serde_json::from_str(&trace).unwrap(), BTreeMap::new());
    for event in trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X") {
        let [start, length] = ["ts", "dur"].map(|key| (event[key].as_f64().unwrap() * 1e3).round() as i64);
        tracks.entry(event["tid"].as_u64()).or_default().push([start, start + length]);
    }
    assert!((2..10).contains(&tracks.len()), "{}", tracks.len());
    for events in tracks.values_mut() {
        events.sort_unstable();
        assert!(events.windows(2).all(|pair| pair[0][1] <= pair[1][0]));
    }
}

fn other_counts_have_a_diff(corpus: &Corpus) {
    let [one, eight] = [1, 8].map(|threads| corpus.input(format!("tau/apex/tauprofile-{threads}.xml")));
    let read = |path| Profiles::read(Scan::new([path]), None).unwrap().0;
    let comparison = Gate::default().compare(&read(&one), &read(&eight));
    assert_eq!(comparison.verdict, Verdict::Incomparable);
    assert!(
        ["with 1 worker,", "with 8 workers", "from 35.5 s to 6.08 s"]
            .iter()
            .all(|words| comparison.summary.contains(words)),
        "{comparison:?}"
    );
    let changes = tracemill("diff --as csv --baseline", &[&one, "--candidate".as_ref(), &eight]);
    let paths: Vec<_> = changes.lines().skip(1).take(2).filter_map(|line| line.rsplit(',').next()).collect();
    assert_eq!(paths, ["(whole run)", "hpx::lcos::local::dataflow::execute"]);
}
