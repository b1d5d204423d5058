//! The profile of each format, and what is made of it.

use std::collections::BTreeMap;

use tracemill::arrow_array::RecordBatch;
use tracemill::profile::{
    ChromeTrace, Page, Profile, Profiles, Scaling, Side, Tree, table, top, write_extrap, write_folded,
};
use tracemill::{Dataset, Limit, Printer, Style};
use tracemill_benches::cube::{anchor, index, metric};
use tracemill_benches::darshan::dxt_log;
use tracemill_benches::tar::archive;

use crate::*;

pub(crate) type Row = BTreeMap<String, String>;

pub(crate) fn rows(batch: &RecordBatch) -> Vec<Row> {
    let mut text = Vec::new();
    Printer::print(batch, Style::RawCsv, &mut text).unwrap();
    csv::Reader::from_reader(&text[..]).deserialize().map(Result::unwrap).collect()
}

/// The cells of these columns, with numbers cut to four decimals.
pub(crate) fn lines(batch: &RecordBatch, columns: &str) -> Vec<String> {
    let cell = |text: &String| {
        text.parse::<f64>().map_or(text.clone(), |number| ((number * 1e4).round() / 1e4).to_string())
    };
    rows(batch)
        .iter()
        .map(|row| columns.split(' ').map(|name| cell(&row[name])).collect::<Vec<_>>().join("|"))
        .collect()
}

fn read(input: impl Into<Input>, metric: &str) -> Vec<Profile> {
    Profiles::read(Scan::new([input]), Some(metric)).unwrap().0
}

fn paths(input: impl Into<Input>, metric: &str, columns: &str) -> Vec<String> {
    lines(&table(&read(input, metric), false).unwrap(), columns)
}

/// A TAU profile of timers, each with its exclusive and inclusive seconds.
pub(crate) fn tau<S: AsRef<str>>(folder: &str, timers: &[(S, f64, f64)]) -> Input {
    Input::bytes(format!("/{folder}/profile.0.0.0"), tau_text(timers))
}

/// A timer whose name starts with `OpenMP` is in that group.
pub(crate) fn tau_text<S: AsRef<str>>(timers: &[(S, f64, f64)]) -> String {
    let mut text = format!(
        "{} templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n",
        timers.len()
    );
    let callees: Vec<_> =
        timers.iter().filter_map(|(name, ..)| Some(name.as_ref().rsplit_once(" => ")?.1)).collect();
    for (name, own, total) in timers {
        let name = name.as_ref();
        let calls = callees.iter().filter(|&&callee| callee == name).count().max(1);
        let group = if name.starts_with("OpenMP") { "TAU_OPENMP" } else { "TAU_USER" };
        text += &format!("\"{name}\" {calls} 0 {} {} 0 GROUP=\"{group}\"\n", own * 1e6, total * 1e6);
    }
    text + "0 aggregates\n"
}

pub(crate) fn text(write: impl FnOnce(&mut Vec<u8>) -> tracemill::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// `f0` calls `f1` from two places, and one of those calls `f1` again. Rank 0 has a GPU stream, and rank 3 only enters `f0`.
pub(crate) fn cube() -> Input {
    let stream =
        r#"<location Id="4"><name>CUDA</name><rank>1</rank><type>gpu</type></location></locationgroup>"#;
    let anchor = anchor(&metric(0, "time", "EXCLUSIVE", "DOUBLE", ""), &[0, 1, 2, 1], 4)
        .replace("calleeId=\"2\"", "calleeId=\"1\"")
        .replace("calleeId=\"3\"", "calleeId=\"1\"")
        .replacen("</locationgroup>", stream, 1);
    let values = [[1., 1., 1., 1., 0.], [2., 0., 1., 0., 3.], [1., 1., 0., 0., 0.], [0., 2., 0., 0., 0.]];
    let data: Vec<_> = values.as_flattened().iter().flat_map(|value: &f64| value.to_le_bytes()).collect();
    let members = [
        ("0.data", &[b"CUBEX.DATA", &data[..]].concat()[..]),
        ("0.index", &index(&[0, 1, 2, 3])),
        ("anchor.xml", anchor.as_bytes()),
    ];
    Input::bytes("a.cubex", archive(&members))
}

#[test]
fn idle_ranks_count_as_zero_streams_fold_into_their_rank_and_siblings_merge() {
    let columns = "path ranks exclusive_sum exclusive_mean exclusive_min exclusive_max exclusive_stddev exclusive_ci90 \
        exclusive_imbalance exclusive_max_thread inclusive_sum is_recursive";
    // The ranks of `f0/f1` have 5, 2, 1 and 0, and Student's t for three degrees of freedom is 2.3534.
    let expected = [
        "f0|4|4|1|1|1|0|0|1|1|14|false",
        "f0/f1|4|8|2|0|5|2.1602|2.5419|2.5|3|10|false",
        "f0/f1/f1|4|2|0.5|0|1|0.5774|0.6794|2|1|2|true",
    ];
    assert_eq!(paths(cube(), "time", columns), expected);
    let hot = top(&read(cube(), "time"), Side::Exclusive, 9).unwrap();
    assert_eq!(lines(&hot, "region exclusive inclusive max"), ["f1|10|10|6", "f0|4|14|1"]);
}

#[test]
fn tau_chains_become_a_tree_that_counts_each_second_once() {
    let timers = [
        ("main [{a.c} {1,1}-{9,1}]", 1., 28.),
        ("a", 2., 8.),
        ("b", 3., 19.),
        ("shared", 7., 12.),
        ("leaf", 5., 5.),
        ("rec", 10., 10.),
        ("main [{a.c} {1,1}-{9,1}] => a", 2., 8.),
        ("main [{a.c} {1,1}-{9,1}] => b", 3., 19.),
        ("a => shared", 4., 6.),
        ("b => shared", 3., 6.),
        ("shared => leaf", 5., 5.),
        ("b => rec", 4., 10.),
        ("rec => rec", 6., 6.),
        ("[SAMPLE] leaf [{a.c} {3}]", 50., 50.),
        ("leaf [ <size> = <1> ]", 5., 5.),
    ];
    let mut found = paths(tau("run", &timers), "time", "path exclusive_sum inclusive_sum");
    found.sort();
    let expected = [
        "main/a/shared|4|6",
        "main/a|2|8",
        "main/b/rec/rec|6|6",
        "main/b/rec|4|10",
        "main/b/shared|3|6",
        "main/b|3|19",
        "main/…/shared/leaf|5|5",
        "main/…/shared|0|5",
        "main/…|0|5",
        "main|1|28",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_root_that_was_never_stopped_takes_nothing_from_the_run() {
    let hot =
        top(&read(tau("run", &[("root", -5., 0.), ("work", 5., 5.)]), "time"), Side::Exclusive, 9).unwrap();
    assert_eq!(lines(&hot, "region percent exclusive inclusive"), ["work|100|5|5", "root|0|0|5"]);
}

#[test]
fn calls_are_taken_once_however_many_metrics_repeat_them() {
    let calls =
        |path| lines(&top(&read(sample(path), "visits"), Side::Exclusive, 99).unwrap(), "region calls");
    assert_eq!(calls("tau/multi"), calls("tau/multi/MULTI__TIME"));
}

#[test]
fn what_a_format_cannot_supply_is_null() {
    let summary = &paths(sample("tau/summary"), "time", "path inclusive_sum inclusive_mean ranks")[..];
    let stored = snapshot(sample("tau/summary")).rows("tau_derived");
    let total =
        stored.iter().find(|row| row["statistic"] == "total" && row["name"] == ".TAU application").unwrap();
    let seconds = (total["inclusive"].parse::<f64>().unwrap() / 100.0).round() / 1e4;
    assert!(summary.contains(&format!(".TAU application|{seconds}||")), "{summary:?}");

    let timers = Input::bytes(
        "a_time.csv",
        "a;1;3.00000000;100.00000000;3.00000000;1;2.00000000;4.00000000;1.00000000;1;1\n\
         b;2;1.00000000;33.33333333;0.50000000;2;0.50000000;1.50000000;0.25000000;2;2\n",
    );
    let columns = "path calls calls_mean inclusive_sum inclusive_mean inclusive_max inclusive_ci90 exclusive_mean exclusive_max";
    assert_eq!(paths(timers, "time", columns), ["a||1||3|4||2|", "a/b||2||1|1.5||1|1.5"]);
}

#[test]
fn darshan_counts_each_byte_once_and_ga_each_event() {
    let total = |batch: &RecordBatch, column: &str| {
        rows(batch).iter().map(|row| row[column].parse::<f64>().unwrap()).sum::<f64>()
    };
    let own = |path, metric| total(&table(&read(sample(path), metric), false).unwrap(), "exclusive_sum");
    let io = Scan::new([sample("darshan")])
        .aggregate(tracemill::darshan::Io::new([], Default::default()))
        .unwrap()
        .0;
    assert_eq!(own("darshan", "bytes"), total(&io, "bytes_read") + total(&io, "bytes_written"));
    let stats = Scan::new([sample("ga/sparse")]).aggregate(tracemill::ga::Stats::default()).unwrap().0;
    assert_eq!(own("ga/sparse", "visits"), total(&stats, "events"));
    assert!((own("ga/sparse", "time") * 1e6 - total(&stats, "total_us")).abs() < 1e-3);
    assert!(paths(sample("ga/sparse"), "time", "ranks inclusive_min").iter().all(|line| line == "5|0"));
}

#[test]
fn a_dataset_gives_the_profile_of_its_inputs_at_any_batch_size() {
    let lake = tempfile::tempdir().unwrap();
    Scan::new([sample("")]).write(Dataset::open(&lake).unwrap()).unwrap();
    let profile = |scan: Scan| rows(&table(&Profiles::read(scan, None).unwrap().0, true).unwrap());
    let raw = profile(Scan::new([sample("")]).threads(1));
    assert!(
        raw == profile(Scan::new([&lake]))
            && raw == profile(Scan::new([sample("")]).threads(3).batch_bytes(300))
    );
    assert_eq!(raw.iter().map(|row| &row["format"]).collect::<std::collections::BTreeSet<_>>().len(), 6);
}

#[test]
fn an_unknown_metric_and_an_oversized_profile_are_refused() {
    let refusal = |scan: Scan, metric| Profiles::read(scan, metric).unwrap_err().to_string();
    assert!(refusal(Scan::new([cube()]), Some("tme")).contains("did you mean `time`"));
    assert!(refusal(Scan::new([cube()]).limit(Limit::ProfileBytes, 100), None).contains("`profile-bytes`"));
}

#[test]
fn the_tree_marks_the_hot_path_and_is_pruned() {
    let timers = [
        ("m", 1., 100.),
        ("a", 29., 29.),
        ("b", 69.5, 69.5),
        ("c", 0.5, 0.5),
        ("m => a", 29., 29.),
        ("m => b", 69.5, 69.5),
        ("m => c", 0.5, 0.5),
    ];
    let (profiles, mut tree) = (read(tau("run", &timers), "time"), Tree::default());
    let expected = "/run/profile.0.0.0
100 s elapsed; 1 rank
 share  inclusive  exclusive  calls  region
100.0%      100 s     1.00 s      1  * m
 69.5%     69.5 s     69.5 s      1  * ├─ b
 29.0%     29.0 s     29.0 s      1    ├─ a
                                       └─ (1 more)

";
    assert_eq!(text(|out| tree.write(&profiles, out)), expected);
    (tree.depth, tree.is_coloured) = (1, true);
    let pruned = text(|out| tree.write(&profiles, out));
    assert!(pruned.ends_with("* m\x1b[0m\n\n"), "{pruned}");
}

fn study_runs() -> Vec<Profile> {
    let run = |(name, seconds): (&str, f64)| tau(name, &[("main", seconds, seconds)]);
    let runs =
        [("p1_s5_r1", 9.), ("p1_s5_r2", 11.), ("p4_s5_r1", 4.), ("p1_s10_r1", 20.), ("p2_s10_r1", 25.)];
    Profiles::read(Scan::new(runs.map(run)).param(r"p(?<p>\d+)_s(?<size>\d+)_r(?<r>\d)").unwrap(), None)
        .unwrap()
        .0
}

#[test]
fn scaling_separates_series_and_averages_repetitions() {
    let (runs, mut scaling) = (study_runs(), Scaling::default());
    assert!(scaling.study(&runs).unwrap_err().to_string().contains("`ranks` does not vary"));
    (scaling.by, scaling.repeat) = ("p".to_owned(), Some("r".to_owned()));
    let of_main = |scaling: &Scaling| {
        let all = lines(
            &scaling.study(&runs).unwrap().table().unwrap(),
            "region size p runs value ci90 speedup efficiency",
        );
        all.iter().filter_map(|line| Some(line.strip_prefix("main|")?.to_owned())).collect::<Vec<_>>()
    };
    assert_eq!(
        of_main(&scaling),
        ["5|1|2|10|6.3138|1|1", "5|4|1|4||2.5|0.625", "10|1|1|20||1|1", "10|2|1|25||0.8|0.4"]
    );
    scaling.is_weak = true;
    assert_eq!(of_main(&scaling)[3], "10|2|1|25||1.6|0.8");
}

#[test]
fn exports_hold_whole_weights_numbers_and_every_event() {
    assert_eq!(
        text(|out| write_folded(&read(cube(), "time"), out)),
        "f0 4000000\nf0;f1 8000000\nf0;f1;f1 2000000\n"
    );
    let extrap = text(|out| write_extrap(&study_runs(), Some("r"), out));
    assert_eq!(
        extrap.lines().nth(2),
        Some(r#"{"callpath":"main","metric":"time","params":{"p":4.0,"size":5.0},"value":4.0}"#)
    );

    let inputs = || Scan::new([sample(LOG), sample("ga/sparse")]);
    let trace: serde_json::Value =
        serde_json::from_str(&text(|out| inputs().write(ChromeTrace::new(out)).map(drop))).unwrap();
    let events: Vec<_> =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    let rows = Snapshot::of(inputs()).unwrap().report.rows;
    assert_eq!(events.len() as u64, rows["darshan_dxt"] + rows["ga_events"]);
    assert!(
        events.iter().all(|event| event["ts"].as_f64() >= Some(0.0) && event["dur"].as_f64() >= Some(0.0))
    );
}

fn page(scan: Scan) -> String {
    text(|out| Page::read(scan, None)?.write("<b>", &Scaling::default(), out))
}

#[test]
fn hostile_names_stay_text_in_every_output() {
    let name = "</script><img src=x onerror='f()'>;=cmd()\x1b[2J|../";
    let input = || tau(name, &[(name, 1., 1.)]);
    let profiles = read(input(), "time");
    let html = page(Scan::new([input()]));
    assert!(
        !html.contains("<img")
            && !html.contains("<b></")
            && html.matches("</script>").count() == 1
            && html.contains("&lt;img")
    );
    let folded = text(|out| write_folded(&profiles, out));
    let verdict = text(|out| {
        tracemill::profile::write_comparison(
            &tracemill::profile::Gate::default()
                .compare(&profiles, &read(tau("b", &[(name, 2., 2.)]), "time")),
            out,
        )
    });
    assert!(!folded.contains(';') && verdict.contains(r"\<img") && verdict.contains(r"\|"), "{verdict}");
    for output in [html, folded, verdict, text(|out| Tree::default().write(&profiles, out))] {
        assert!(!output.contains('\x1b'));
    }
}

#[test]
fn the_page_does_not_grow_with_the_events() {
    let bytes = |segments| {
        let modules = [(
            tracemill_benches::darshan::POSIX,
            tracemill_benches::darshan::deflate(&tracemill_benches::darshan::counter_record(1, 704)),
        )];
        let with_counters = Input::bytes("b", tracemill_benches::darshan::log(2, &modules));
        page(Scan::new([Input::bytes("a", dxt_log(4, segments)), with_counters])).len()
    };
    assert!(bytes(100_000) < bytes(100) + 100_000);
}

#[test]
fn runs_that_measure_other_things_share_no_curve_or_model() {
    let read = |files: [(&str, &str); 2]| {
        let inputs = files.map(|(name, path)| Input::bytes(name, sample_bytes(path)));
        Profiles::read(Scan::new(inputs).param(r"p(?<ranks>\d)/").unwrap(), None).unwrap().0
    };
    let refusal =
        |profiles: &[Profile], repeat| write_extrap(profiles, repeat, Vec::new()).unwrap_err().to_string();
    let mixed = read([
        ("p1/profile.0.0.0", "tau/multi/MULTI__TIME/profile.0.0.0"),
        ("p2/profile.0.0.0", "tau/multi/MULTI__CPU_TIME/profile.0.0.0"),
    ]);
    assert!(Scaling::default().study(&mixed).unwrap_err().to_string().contains("agree in `metric`"));
    assert!(
        refusal(&mixed, None).contains("format and metric")
            && refusal(&mixed, Some("typo")).contains("`typo`")
    );

    let summaries = read(["p1/a.xml", "p2/a.xml"].map(|name| (name, "tau/summary/tauprofile.xml")));
    let curves =
        lines(&Scaling::default().study(&summaries).unwrap().table().unwrap(), "region basis speedup");
    assert_eq!(curves[..2], ["(whole run)|sum|"; 2]);
    assert!(refusal(&summaries, None).contains("no mean"));
}
