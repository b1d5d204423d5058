//! Traces against the OTF2 library's summaries, `otf2-print`'s text, and Score-P's own profiles.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tracemill::Scan;
use tracemill::profile::Profiles;
use tracemill::testing::Snapshot;

use crate::profile::{number, table};
use crate::{Corpus, Row, Test};

pub(crate) const TESTS: &[Test] = &[
    ("traces_agree_with_the_library", traces_agree),
    ("traces_agree_with_their_profiles", profiles_agree),
    ("late_senders_are_those_of_the_reference", late_senders_agree),
];

/// Where the reference is wrong: it has one stack to a location, and misplaces the event after a flush.
const OTHER_TIMES: [&str; 2] = ["gen/tasks/traces.otf2", "gen/clocks_flush/traces.otf2"];

/// Each trace's name among the expected files, and its input.
fn traces(corpus: &Corpus) -> Vec<(String, PathBuf)> {
    let root = corpus.expected_path("otf2");
    let of_summary = |path: PathBuf| {
        let name = path.strip_prefix(&root).ok()?.to_str()?.strip_suffix(".json")?.to_owned();
        let anchor = corpus.input("otf2").join(&name);
        let input =
            if anchor.exists() { anchor } else { corpus.input("otf2").join(Path::new(&name).iter().next()?) };
        Some((name, input))
    };
    tracemill_benches::files_under(&root).filter_map(of_summary).collect()
}

fn sum(rows: &[Row], column: &str) -> i64 {
    rows.iter().map(|row| row[column].parse::<i64>().unwrap_or(0)).sum()
}

fn check_summary(name: &str, trace: &Snapshot, expected: &Value) {
    let (streams, calls) = (trace.rows("otf2_streams"), trace.rows("otf2_calls"));
    let counts = json!([trace.rows("otf2_locations").len(), sum(&streams, "events"), calls.len()]);
    assert_eq!(counts, json!([expected["locations"], expected["events"], expected["visits"]]), "{name}");
    let mut pairs = BTreeMap::<_, [i64; 2]>::new();
    for send in trace.rows("otf2_messages").iter().filter(|row| row["direction"] == "send") {
        let [count, bytes] = pairs.entry(format!("{} {}", send["sender"], send["receiver"])).or_default();
        (*count, *bytes) = (*count + 1, *bytes + send["bytes"].parse::<i64>().unwrap());
    }
    assert_eq!(
        json!([pairs.values().map(|pair| pair[0]).sum::<i64>(), pairs.len()]),
        json!([expected["sends"]["count"], expected["sends"]["pairs"]]),
        "{name}"
    );
    for pair in expected["pairs"].as_array().unwrap() {
        assert_eq!(
            json!(pairs[&format!("{} {}", pair["sender"], pair["receiver"])]),
            json!([pair["count"], pair["bytes"]]),
            "{name}"
        );
    }
    if OTHER_TIMES.contains(&name) {
        return;
    }
    for (rule, count) in expected["stack_repairs"].as_object().unwrap() {
        assert_eq!(sum(&streams, rule), *count, "{name}: {rule}");
    }
    for region in expected["regions"].as_array().unwrap() {
        let own: Vec<_> = calls.iter().filter(|call| call["region"] == region["name"]).cloned().collect();
        assert_eq!(own.len(), region["visits"], "{name}: {region}");
        for (ours, theirs) in [("duration_ns", "inclusive_s"), ("exclusive_ns", "exclusive_s")] {
            // Each moment is rounded to a nanosecond.
            let error = (sum(&own, ours) as f64 - 1e9 * region[theirs].as_f64().unwrap()).abs();
            assert!(error <= 1.0 + (2.0 * calls.len() as f64).sqrt(), "{name}: {region} is {error} ns off");
        }
    }
}

/// A location, a time, the name of an event without case or underscores, and the text that its line must have.
type Event = (u64, i64, String, Vec<String>);

/// The events that our rows stand for. `*` is any that completes an operation.
fn events_of(trace: &Snapshot) -> Vec<Event> {
    let mut events = Vec::new();
    for table in ["calls", "messages", "collectives", "metrics", "io", "transfers", "samples", "events"] {
        for row in trace.rows(&format!("otf2_{table}")) {
            let time = |column: &str| row[column].parse::<i64>().ok();
            let shown = |label: &str, column: &str| {
                Vec::from_iter(
                    time(column).filter(|&value| value >= 0).map(|value| format!("{label}: {value}")),
                )
            };
            let mut add = |time: Option<i64>, name: &str, texts| {
                events.extend(
                    time.map(|time| (row["location_id"].parse().unwrap(), time, name.to_lowercase(), texts)),
                );
            };
            match table {
                "calls" => {
                    add(
                        time("start_ns"),
                        "enter",
                        vec![format!("\"{}", row["region"].lines().next().unwrap_or_default())],
                    );
                    add(
                        time("start_ns").zip(time("duration_ns")).map(|(start, duration)| start + duration),
                        "leave",
                        Vec::new(),
                    );
                }
                "messages" => {
                    let texts = [
                        shown("Tag", "tag"),
                        shown("Length", "bytes"),
                        vec![format!("<{}>", row["communicator"])],
                    ]
                    .concat();
                    let is_send = row["direction"] == "send";
                    add(
                        time(if is_send { "posted_ns" } else { "completed_ns" }),
                        if is_send { "send" } else { "recv" },
                        texts,
                    );
                    add(time(if is_send { "completed_ns" } else { "posted_ns" }), "*", Vec::new());
                }
                "collectives" => {
                    add(time("start_ns"), "*", Vec::new());
                    add(
                        time("end_ns"),
                        "collective",
                        [shown("Sent", "bytes_sent"), vec![row["operation"].to_uppercase()]].concat(),
                    );
                }
                "io" | "transfers" => {
                    let (name, texts) = match table {
                        "io" => ("operationbegin", shown("Request", "bytes_requested")),
                        _ => (
                            &*row["operation"],
                            if row["operation"] == "atomic" { Vec::new() } else { shown("Bytes", "bytes") },
                        ),
                    };
                    add(time("start_ns"), name, texts);
                    add(time("end_ns"), "*", Vec::new());
                }
                "metrics" => add(time("time_ns"), "metric", vec![format!("\"{}\"", row["metric"])]),
                "samples" => add(time("time_ns"), "sample", vec![format!("\"{}", row["region"])]),
                _ => add(
                    time("time_ns"),
                    &row["event"].replace("UnsignedInt", "uint").replace("StatusFlags", "flags"),
                    Vec::new(),
                ),
            }
        }
    }
    events
}

/// Every line of the text must be in some table, with its time and its main fields.
fn check_text(name: &str, trace: &Snapshot, expected: &Value, text: &str) {
    let (offset, rate) = (
        i128::from(expected["global_offset"].as_u64().unwrap()),
        i128::from(expected["ticks_per_second"].as_u64().unwrap()),
    );
    let mut ours = BTreeMap::<_, Vec<_>>::new();
    events_of(trace).into_iter().for_each(|(location, time, name, texts)| {
        ours.entry((time, location)).or_default().push((name, texts))
    });
    let mut checked = 0;
    for line in text
        .lines()
        .take_while(|line| !line.starts_with("=== Snapshots"))
        .filter(|line| line.starts_with(|first: char| first.is_ascii_uppercase()))
    {
        let words: Vec<_> = line.split_whitespace().take(3).collect();
        let [event, Ok(location), Ok(ticks)] =
            [0, 1, 2].map(|word| words.get(word).unwrap_or(&"").parse::<u64>())
        else {
            continue;
        };
        let (kind, time) = (
            words[0].replace('_', "").to_lowercase(),
            ((i128::from(ticks) - offset) * 1_000_000_000).div_euclid(rate) as i64,
        );
        let is_completion =
            ["complete", "request", "begin", "cancel", "unknown"].iter().any(|word| kind.contains(word));
        let stands_for = |(own, texts): &(String, Vec<String>)| {
            (kind.contains(own) || own == "*" && is_completion || kind == "unknown")
                && (kind == "unknown" || texts.iter().all(|text| line.contains(text)))
        };
        // An operation can end on another thread than it began on.
        let mut near = ours
            .range((time, 0)..=(time + 1, u64::MAX))
            .filter(|((_, own), _)| *own == location || is_completion);
        assert!(event.is_err() && near.any(|(_, rows)| rows.iter().any(stands_for)), "{name}: {line}");
        checked += 1;
    }
    assert!(checked >= expected["events"].as_u64().unwrap().min(5000), "{name}: {checked}");
}

fn traces_agree(corpus: &Corpus) {
    let (traces, mut texts) = (traces(corpus), 0);
    for (name, input) in &traces {
        let expected: Value = serde_json::from_str(&corpus.expected(&format!("otf2/{name}.json"))).unwrap();
        let trace = Snapshot::of(Scan::new([input]).only_format("otf2").unwrap()).unwrap();
        check_summary(name, &trace, &expected);
        let text = ["events", "events.head"]
            .map(|part| format!("otf2/{name}.{part}.txt.xz"))
            .into_iter()
            .find(|path| corpus.expected_path(path).exists());
        if let Some(text) = text.filter(|_| !OTHER_TIMES.contains(&&**name)) {
            check_text(name, &trace, &expected, &corpus.expected(&text));
            texts += 1;
        }
    }
    assert!(traces.len() > 40 && texts > 35, "{texts}");
}

fn profiles_agree(corpus: &Corpus) {
    let folders: BTreeSet<_> =
        traces(corpus).into_iter().filter_map(|(_, input)| Some(input.parent()?.to_owned())).collect();
    let folders: Vec<_> =
        folders.into_iter().filter(|folder| folder.join("profile.cubex").exists()).collect();
    assert_eq!(folders.len(), 9);
    for folder in folders {
        let [trace, profile] =
            ["traces.otf2", "profile.cubex"].map(|name| table("profile --metric time", &folder.join(name)));
        let by_region = |rows: &mut dyn Iterator<Item = &Row>| {
            let mut regions = BTreeMap::<_, [f64; 2]>::new();
            for row in rows {
                let [calls, time] = regions.entry(row["region"].clone()).or_default();
                (*calls, *time) = (*calls + number(&row["calls"]), *time + number(&row["exclusive_sum"]));
            }
            regions
        };
        // From version 2.1, a profile has a root that the trace has as ProgramBegin.
        let has_program = trace
            .iter()
            .all(|own| profile.iter().all(|row| row["path"] != own["path"] || row["depth"] == "0"));
        let is_program = |row: &Row| has_program && row["depth"] == "0";
        let (ours, theirs) =
            (by_region(&mut trace.iter()), by_region(&mut profile.iter().filter(|row| !is_program(row))));
        assert!(ours.len() > 2, "{}", folder.display());
        for (region, [calls, time]) in ours {
            assert!(
                theirs[&region][0] == calls && (theirs[&region][1] - time).abs() <= 1e-3 * time,
                "{}: {region}: {calls} {time} {:?}",
                folder.display(),
                theirs[&region]
            );
        }
        let (runs, _) = Profiles::read(
            Scan::new([&folder]).exclude("casita.*").unwrap().exclude("**/casita/*").unwrap(),
            None,
        )
        .unwrap();
        assert_eq!(runs.iter().map(|run| run.source.base_name()).collect::<Vec<_>>(), ["profile.cubex"]);
    }
}

fn late_senders_agree(corpus: &Corpus) {
    let waits = table("otf2 waits", &corpus.input("otf2/casita-late-sender"));
    let late: f64 =
        waits.iter().filter(|row| row["kind"] == "late sender").map(|row| number(&row["wait_s"])).sum();
    assert_eq!(format!("{late:.2}"), "30.02");
    for name in [
        "kth-sendrecv",
        "motiv-irecv",
        "motiv-communicators",
        "motiv-partdiff",
        "pipit-pingpong",
        "sst-ember",
    ] {
        assert!(
            table("otf2 waits", &corpus.input("otf2").join(name))
                .iter()
                .all(|row| !row["kind"].starts_with("unmatched")),
            "{name}"
        );
    }
}
