//! Reading OTF2 traces.

use std::fs;

use fastrand::Rng;
use tracemill::Dataset;
use tracemill::testing::Harness;
use tracemill_benches::otf2::{CHUNK_BYTES, EVENTS_PER_STEP, Trace, event, ring};

use crate::*;

pub(crate) fn cells(trace: &Snapshot, table: &str, columns: &str) -> Vec<String> {
    trace
        .rows(table)
        .iter()
        .map(|row| columns.split(' ').map(|column| row[column].as_str()).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn samples_pass_the_harness() {
    for name in ["all_records", "big_endian", "clocks", "comm_groups", "future", "sampling", "stacks"] {
        assert_eq!(Harness::new(sample("otf2").join(name)).check_strategies().report.ok, 1, "{name}");
    }
    // A cut ends the open calls, and can shift the numbers of what was posted later.
    let changed = [
        "otf2_calls",
        "otf2_profile",
        "otf2_streams",
        "otf2_messages",
        "otf2_collectives",
        "otf2_events",
        "otf2_io",
    ];
    for name in ["comms", "metrics_io", "tasks"] {
        let harness =
            changed.into_iter().fold(Harness::new(sample("otf2").join(name)), Harness::summary_table);
        assert_eq!(harness.summary_table("otf2_callpaths").check().report.ok, 1, "{name}");
    }
}

#[test]
fn both_byte_orders_give_the_same_rows() {
    let [little, big] = ["all_records", "big_endian"].map(|name| snapshot(sample("otf2").join(name)));
    let columns = "location_id time_ns event fields";
    assert_eq!(cells(&little, "otf2_events", columns), cells(&big, "otf2_events", columns));
    assert!(column(&little, "otf2_events", "event").len() > 50);
    assert!(column(&snapshot(sample("otf2/future")), "otf2_events", "event").contains(&"Unknown".to_owned()));
}

#[test]
fn random_calls_read_back_as_they_were_written() {
    for seed in 0..24 {
        let (mut random, folder, mut expected) =
            (Rng::with_seed(seed), tempfile::tempdir().unwrap(), Vec::new());
        let trace = Trace {
            ranks: random.u64(1..4),
            threads: random.u64(1..4),
            regions: random.u64(1..300),
            length: 1 << 40,
            is_big_endian: random.bool(),
            has_local_definitions: random.bool(),
        };
        // Some fill several chunks.
        let most_events = if seed % 8 == 0 { 40_000 } else { 200 };
        let written = trace.write(folder.path(), |rank, thread, file| {
            // Each open call's region, start, and time in its callees.
            let (mut open, mut now, mut events) = (Vec::<[u64; 3]>::new(), 0, random.u32(..most_events));
            while events > 0 || !open.is_empty() {
                let bits = random.u32(..24);
                now += random.u64(..1 << bits);
                if events > 0 && (open.is_empty() || open.len() < 5 && random.bool()) {
                    open.push([random.u64(..trace.regions.min(3 + u64::from(events) % 300)), now, 0]);
                    file.event(
                        trace.local_time(rank, now),
                        event::ENTER,
                        &[trace.local_id(rank, open[open.len() - 1][0])],
                    )?;
                } else if let Some([region, start, inner]) = open.pop() {
                    file.event(trace.local_time(rank, now), event::LEAVE, &[trace.local_id(rank, region)])?;
                    open.last_mut().into_iter().for_each(|caller| caller[2] += now - start);
                    let (location, is_recursive) =
                        (thread << 32 | rank, open.iter().any(|caller| caller[0] == region));
                    expected.push(format!(
                        "{location} {rank} r{region} {} {start} {} {} {is_recursive}",
                        open.len(),
                        now - start,
                        now - start - inner
                    ));
                }
                events = events.saturating_sub(1);
            }
            Ok(())
        });
        written.unwrap();
        let read = Snapshot::of(
            Scan::new([folder.path()]).threads(random.usize(1..4)).batch_bytes(random.usize(1..1 << 20)),
        )
        .unwrap();
        assert_eq!(verdict(&read), ("ok".to_owned(), Vec::new()), "seed {seed}");
        let mut found = cells(
            &read,
            "otf2_calls",
            "location_id rank region depth start_ns duration_ns exclusive_ns is_recursive",
        );
        found.sort();
        expected.sort();
        assert!(found == expected, "seed {seed}");
    }
}

#[test]
fn long_locations_give_the_same_rows_on_any_threads_and_from_a_dataset() {
    let (folder, lake) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    ring(folder.path(), 2, 1, 100_000 / EVENTS_PER_STEP).unwrap();
    let alone = Snapshot::of(Scan::new([folder.path()]).threads(1)).unwrap();
    alone.assert_same_rows(
        &Snapshot::of(Scan::new([folder.path()]).threads(4).batch_bytes(50_000).memory(0)).unwrap(),
        "threads",
    );
    Scan::new([folder.path()]).write(Dataset::open(&lake).unwrap()).unwrap();
    alone.assert_same_rows(&snapshot(lake.path()), "the dataset");
}

#[test]
fn a_trace_is_one_source_however_it_is_named() {
    let files: Vec<_> = tracemill_benches::files_under(&sample("otf2/comms")).collect();
    let contents: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    let names = files.iter().map(|file| file.strip_prefix(sample("otf2")).unwrap().to_str().unwrap());
    let members: Vec<_> = names.zip(contents.iter().map(Vec::as_slice)).collect();
    let backwards: Vec<_> = members.iter().rev().copied().collect();
    let whole = snapshot(sample("otf2/comms"));
    for other in [
        snapshot(sample("otf2/comms/traces.otf2")),
        snapshot(sample("otf2/comms/traces")),
        Snapshot::of(Scan::new(
            ["traces", "traces.def", "traces.otf2"].map(|name| sample("otf2/comms").join(name)),
        ))
        .unwrap(),
        Snapshot::of(Scan::new(files.iter())).unwrap(),
        snapshot_of_bytes("a.tar", tracemill_benches::tar::archive(&members)),
        snapshot_of_bytes("a.tgz", gzip(&tracemill_benches::tar::archive(&backwards))),
        snapshot_of_bytes("a.zip", tracemill_benches::zip(&members, true)),
    ] {
        assert_eq!(verdict(&other), ("ok".to_owned(), Vec::new()));
        assert_eq!(
            cells(&other, "otf2_calls", "rank region start_ns"),
            cells(&whole, "otf2_calls", "rank region start_ns")
        );
    }
}

#[test]
fn a_task_has_a_stack_of_its_own_on_whichever_thread_it_runs() {
    let calls =
        cells(&snapshot(sample("otf2/tasks")), "otf2_calls", "region duration_ns exclusive_ns repaired");
    assert!(
        ["task A", "task B"].iter().all(|task| calls.contains(&format!("{task} 30000000 30000000 false"))),
        "{calls:?}"
    );
}

#[test]
fn repaired_calls_are_marked_and_counted() {
    let trace = snapshot(sample("otf2/stacks"));
    assert_verdict(&trace, "ok", "marked as repaired: 4; Leaves of no call: 3");
    assert_eq!(column(&trace, "otf2_calls", "repaired").iter().filter(|marked| *marked == "true").count(), 4);
}

#[test]
fn damage_keeps_the_other_locations_and_names_the_remedy() {
    let edited = |edit: fn(&str, &mut Vec<u8>) -> bool| {
        let mut files: Vec<_> = tracemill_benches::files_under(&sample("otf2/comms"))
            .map(|file| {
                (
                    file.strip_prefix(sample("otf2/comms")).unwrap().to_str().unwrap().to_owned(),
                    fs::read(file).unwrap(),
                )
            })
            .collect();
        files.retain_mut(|(name, content)| edit(name, content));
        snapshot_of_bytes(
            "a.tar",
            tracemill_benches::tar::archive(&Vec::from_iter(
                files.iter().map(|(name, content)| (name.as_str(), content.as_slice())),
            )),
        )
    };
    let in_sion = edited(|name, content| {
        const SUBSTRATE: usize = 28;
        if name == "traces.otf2" {
            content[SUBSTRATE] = 2;
        }
        !name.contains('/')
    });
    assert_verdict(&in_sion, "partial", "SCOREP_TRACING_USE_SION=false");
    let cut = edited(|name, content| {
        content.truncate(if name == "traces/10.evt" { 120 } else { usize::MAX });
        name != "traces/20.evt"
    });
    assert_verdict(&cut, "partial", "traces/10.evt@@115: cut short");
    assert_verdict(&cut, "partial", "traces/20.evt; copy that folder");

    let folder = tempfile::tempdir().unwrap();
    ring(folder.path(), 2, 1, 60_000 / EVENTS_PER_STEP).unwrap();
    let calls_of = |trace: &Snapshot, rank: &str| {
        column(trace, "otf2_calls", "rank").iter().filter(|own| *own == rank).count()
    };
    let (whole, events) = (calls_of(&snapshot(folder.path()), "0"), folder.path().join("traces/0.evt"));
    let mut bytes = fs::read(&events).unwrap();
    bytes[CHUNK_BYTES] = b'?';
    fs::write(&events, bytes).unwrap();
    let broken = snapshot(folder.path());
    assert_verdict(&broken, "partial", "traces/0.evt@@262144: expected the header of a chunk");
    assert!(calls_of(&broken, "1") == whole && (whole / 2..whole).contains(&calls_of(&broken, "0")));

    ["traces.otf2", "traces.def"]
        .into_iter()
        .for_each(|name| fs::remove_file(folder.path().join(name)).unwrap());
    assert_verdict(&snapshot(folder.path()), "failed", "the run did not finish");
}
