//! What is made of OTF2 traces.

use std::collections::HashMap;

use tracemill::arrow_array::RecordBatch;
use tracemill::otf2::{Matrix, Otf2, Timeline, Waits};
use tracemill::profile::{ChromeTrace, Detail, Profiles, View};
use tracemill::{Aggregator, Printer, Style};
use tracemill_benches::otf2::Field::{Byte, Number};
use tracemill_benches::otf2::{Trace, event, ring};

use crate::*;

pub(crate) fn lines(rows: &RecordBatch, columns: &str) -> Vec<String> {
    let positions: Vec<_> = columns.split(' ').map(|name| rows.schema().index_of(name).unwrap()).collect();
    let mut text = Vec::new();
    Printer::print(&rows.project(&positions).unwrap(), Style::RawCsv, &mut text).unwrap();
    String::from_utf8(text).unwrap().lines().skip(1).map(str::to_owned).collect()
}

fn result(input: &Path, aggregator: impl Aggregator, columns: &str) -> Vec<String> {
    lines(&Scan::new([input]).aggregate(aggregator).unwrap().0, columns)
}

#[test]
fn the_matrix_has_world_ranks_through_every_kind_of_communicator() {
    let pairs = [
        "3,0,1,1024",
        "0,2,2,768",
        "1,0,1,128",
        "1,2,1,64",
        "0,3,1,32",
        "2,3,1,16",
        "2,2,1,8",
        "1,3,1,4",
        "3,1,1,2",
        "0,1,1,1",
    ];
    assert_eq!(result(&sample("otf2/comms"), Matrix::default(), "sender receiver messages bytes"), pairs);
    let folder = tempfile::tempdir().unwrap();
    ring(folder.path(), 32, 1, 1).unwrap();
    let nodes = ["n0,n0,15", "n1,n1,15", "n0,n1,1", "n1,n0,1"];
    assert_eq!(result(folder.path(), Matrix::of_nodes(), "sender_node receiver_node messages"), nodes);
}

/// Times are in seconds. Rank 0 waits for two messages in one call, and rank 2 sends a third that nobody receives.
/// They all meet in a barrier, which by its clock rank 1 leaves before rank 2 has come.
pub(crate) fn write_late_ranks(folder: &Path) {
    const SECOND: u64 = 1_000_000_000;
    let trace = Trace { ranks: 3, regions: 1, length: 20 * SECOND, ..Trace::default() };
    let written = trace.write(folder, |rank, _, file| {
        let mut record = |time, kind, fields: &[_]| file.event(time * SECOND, kind, fields);
        let message = |peer, tag| [Number(peer), Number(0), Number(tag), Number(8)];
        let [main, send, receive, barrier] = [0, 1, 2, 3].map(|region| [Number(region)]);
        record(0, event::ENTER, &main)?;
        if rank == 0 {
            record(1, event::ENTER, &receive)?;
            [1, 2].into_iter().try_for_each(|peer| record(8, event::RECEIVE, &message(peer, 0)))?;
            record(8, event::LEAVE, &receive)?;
        } else {
            record(3 * rank + 1, event::ENTER, &send)?;
            (0..rank).try_for_each(|tag| record(3 * rank + 1, event::SEND, &message(0, tag)))?;
            record(3 * rank + 1, event::LEAVE, &send)?;
        }
        let (start, end) = [(10, 16), (12, 14), (15, 16)][rank as usize];
        record(start, event::ENTER, &barrier)?;
        record(start, event::COLLECTIVE_BEGIN, &[])?;
        record(end, event::COLLECTIVE_END, &[Byte(0), Number(0), Number(u64::MAX), Number(0), Number(0)])?;
        record(end, event::LEAVE, &barrier)?;
        record(20, event::LEAVE, &main)
    });
    written.unwrap();
}

#[test]
fn a_call_waits_once_for_its_latest_sender_and_doubts_are_counted() {
    let folder = tempfile::tempdir().unwrap();
    write_late_ranks(folder.path());
    let expected = [
        "late sender,6.0,1,0,2,r0/MPI_Recv",
        "collective,5.0,1,0,2,r0/MPI_Allreduce",
        "collective,2.0,1,1,2,r0/MPI_Allreduce",
        "clock error,0.0,1,1,2,r0/MPI_Allreduce",
        "unmatched send,0.0,1,2,0,r0/MPI_Send",
    ];
    assert_eq!(result(folder.path(), Waits::default(), "kind wait_s count rank waited_for path"), expected);
}

#[test]
fn waits_are_the_same_when_they_are_spilled() {
    let folder = tempfile::tempdir().unwrap();
    ring(folder.path(), 4, 1, 300).unwrap();
    let columns = "kind wait_s count rank waited_for";
    let in_memory = result(folder.path(), Waits::default(), columns);
    assert!(in_memory.len() == 16 && !in_memory.concat().contains("unmatched"), "{in_memory:?}");
    assert_eq!(result(folder.path(), Waits::default().sort_in_piles_of(1000), columns), in_memory);
    let nowhere = Waits::default().sort_in_piles_of(1000).temp_dir(folder.path().join("absent"));
    assert!(Scan::new([folder.path()]).aggregate(nowhere).unwrap_err().to_string().contains("absent"));
}

#[test]
fn a_timeline_divides_the_exclusive_time() {
    let (folder, mut timeline) = (tempfile::tempdir().unwrap(), Timeline::default());
    write_late_ranks(folder.path());
    (timeline.bins, timeline.by_paradigm) = (2, true);
    let whole = ["compiler,0.0,23.0", "compiler,10.0,21.0", "mpi,0.0,7.0", "mpi,10.0,9.0"];
    assert_eq!(result(folder.path(), timeline.clone(), "name start_s time_s"), whole);
    (timeline.start_ns, timeline.end_ns, timeline.ranks) = (7_000_000_000, Some(11_000_000_000), vec![0..=0]);
    let part = ["compiler,7.0,1.0", "compiler,9.0,1.0", "mpi,7.0,1.0", "mpi,9.0,1.0"];
    assert_eq!(result(folder.path(), timeline, "name start_s time_s"), part);
}

#[test]
fn a_slice_for_perfetto_has_whole_arrows_and_is_the_same_if_the_rest_is_not_read() {
    let folder = tempfile::tempdir().unwrap();
    ring(folder.path(), 4, 1, 10).unwrap();
    let export = |scan: Scan, least: i64| {
        let mut text = Vec::new();
        let trace = ChromeTrace::new(&mut text)
            .ranks("1-2".parse().unwrap())
            .between_ns(Some(200_000), Some(500_000));
        scan.write(trace.min_duration_ns(least)).unwrap();
        serde_json::from_slice::<HashMap<String, Vec<serde_json::Value>>>(&text)
            .unwrap()
            .remove("traceEvents")
            .unwrap()
    };
    let events = export(Scan::new([folder.path()]), 0);
    let count = |events: &[serde_json::Value], phase: &str| {
        events.iter().filter(|event| event["ph"] == phase).count()
    };
    assert_eq!(["X", "s", "f"].map(|phase| count(&events, phase)), [2 * 3 * 16, 3, 3]);
    assert!(
        events.iter().filter_map(|event| event["ts"].as_f64()).all(|time| (200.0..=500.0).contains(&time))
    );
    assert_eq!(
        export(Scan::new([folder.path()]).with_format(Otf2::default().ranks([1..=2]).until_ns(500_000)), 0),
        events
    );
    let long = export(Scan::new([folder.path()]), 20_000);
    assert!(
        (6..24).contains(&count(&long, "X"))
            && long.iter().filter_map(|event| event["dur"].as_f64()).all(|time| time >= 20.0)
    );
}

#[test]
fn a_folder_with_a_profile_and_a_trace_is_one_run() {
    let folder = tempfile::tempdir().unwrap();
    write_late_ranks(folder.path());
    let formats = |metric| {
        let (profiles, _) = Profiles::read(Scan::new([folder.path()]), metric).unwrap();
        let mut streamed = 0;
        let count = |group: tracemill::profile::Group<'_>| {
            streamed += group.profiles.len();
            Ok(())
        };
        let (coverage, _) =
            Profiles::stream(Scan::new([folder.path()]), &View::of_metric(metric), Detail::Chosen, count)
                .unwrap();
        assert_eq!((streamed, coverage.twins), (1, 1));
        profiles.into_iter().map(|profile| profile.source.format.unwrap()).collect::<Vec<_>>()
    };
    let profile = sample_bytes("cube/tasks.cubex");
    std::fs::write(folder.path().join("profile.cubex"), &profile).unwrap();
    assert_eq!(formats(None), ["cube"]);
    std::fs::write(folder.path().join("profile.cubex"), &profile[..700]).unwrap();
    assert_eq!(formats(None), ["otf2"]);
}

#[test]
fn workers_are_filed_under_the_main_threads_way_to_their_region() {
    let (profiles, _) = Profiles::read(Scan::new([sample("otf2/tasks")]), None).unwrap();
    let rows = tracemill::profile::table(&profiles, false).unwrap();
    assert_eq!(lines(&rows, "path calls workers")[..2], ["main,1.0,2", "main/parallel,2.0,2"]);
}
