//! Diagnoses of profiles and traces, a site's thresholds, and whole archives.

use tracemill::Dataset;
use tracemill::diagnose::{Diagnosis, Examiner, Grouping, Rules, findings, scorep_filter};
use tracemill::profile::{Page, Scaling, View};
use tracemill_benches::otf2::ring;

use crate::io_rules::small_writes;
use crate::otf2_analyses::{lines, write_late_ranks};
use crate::*;

fn diagnose(scan: Scan, view: View) -> Vec<Diagnosis> {
    let mut all = Vec::new();
    let keep = |some: &[Diagnosis]| {
        all.extend_from_slice(some);
        Ok(())
    };
    Examiner::default().view(view).diagnose(scan, keep).unwrap();
    all
}

fn bounds(diagnosis: &Diagnosis) -> Vec<String> {
    diagnosis.findings.iter().map(|finding| format!("{} {:.1}", finding.code, finding.bound_s)).collect()
}

/// A timer's name, its group, its calls and its seconds.
type Timer<'a> = (&'a str, &'a str, u64, f64);

/// A flat TAU run with these timers on each thread of each rank.
fn of_run(ranks: &[&[&[Timer<'_>]]]) -> Diagnosis {
    let folder = tempfile::tempdir().unwrap();
    for (rank, threads) in ranks.iter().enumerate() {
        for (thread, timers) in threads.iter().enumerate() {
            let line = |(name, group, calls, seconds): &Timer<'_>| {
                format!("\"{name}\" {calls} 0 {0} {0} 0 GROUP=\"{group}\"\n", seconds * 1e6)
            };
            let text = format!(
                "{} templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls\n{}0 aggregates\n",
                timers.len(),
                String::from_iter(timers.iter().map(line))
            );
            std::fs::write(folder.path().join(format!("profile.{rank}.0.{thread}")), text).unwrap();
        }
    }
    diagnose(Scan::new([folder.path()]), View::default()).remove(0)
}

fn work(seconds: f64) -> Timer<'static> {
    ("work", "TAU_USER", 1, seconds)
}

fn mpi(name: &str, seconds: f64) -> Timer<'_> {
    (name, "MPI", 1, seconds)
}

#[test]
fn waiting_for_the_busiest_rank_is_imbalance_and_not_mpi() {
    let uneven = of_run(&[&[&[work(60.0), mpi("MPI_Wait()", 40.0)]], &[&[work(100.0)]]]);
    assert_eq!(bounds(&uneven), ["load-imbalance 20.0"]);
    assert!(
        uneven.findings[0].evidence.contains("rank 1")
            && uneven.findings[0].costliest[0].starts_with("work (100 s on rank 1")
    );
    let rank: &[&[Timer<'_>]] = &[&[work(60.0), mpi("MPI_Wait()", 40.0)]];
    assert_eq!(bounds(&of_run(&[rank, rank])), ["mpi-time 40.0"]);
    let rank: &[&[Timer<'_>]] = &[&[work(99.5), mpi("MPI_Wait()", 0.5)]];
    assert!(of_run(&[rank, rank]).findings.is_empty());
}

#[test]
fn start_up_and_files_are_told_from_communication() {
    let run =
        |start| of_run(&[&[&[work(70.0 - start), mpi("MPI_Init()", start), mpi("MPI_File_write()", 30.0)]]]);
    assert_eq!(
        [bounds(&run(6.0)), bounds(&run(4.0))],
        [vec!["file-io 30.0", "start-up 6.0"], vec!["file-io 30.0"]]
    );
}

#[test]
fn serial_code_is_told_from_imbalance_and_from_barriers() {
    let (body, barrier) = (
        |seconds| ("loop body", "OpenMP", 1, seconds),
        |seconds| ("barrier enter/exit", "OpenMP", 1, seconds),
    );
    assert_eq!(bounds(&of_run(&[&[&[work(40.0), body(60.0)], &[body(60.0)]]])), ["serial-code 20.0"]);
    assert_eq!(bounds(&of_run(&[&[&[body(100.0)], &[body(60.0), barrier(40.0)]]])), ["load-imbalance 20.0"]);
    assert_eq!(
        bounds(&of_run(&[&[&[body(60.0), barrier(40.0)], &[body(60.0), barrier(40.0)]]])),
        ["openmp-time 40.0"]
    );
}

#[test]
fn the_measurements_own_cost_is_found_and_filtered() {
    let run = |seconds| of_run(&[&[&[work(50.0), ("int get(int)", "TAU_USER", 10_000_000, seconds)]]]);
    assert_eq!([bounds(&run(49.0)), bounds(&run(51.0))], [vec!["tiny-regions 2.0"], vec![]]);
    assert!(
        scorep_filter(run(49.0).tiny_regions.iter().map(String::as_str)).contains(r"EXCLUDE int\ get(int)")
    );
    let flushing =
        |seconds| bounds(&of_run(&[&[&[work(100.0), ("TAU_PROFILE_SNAPSHOT()", "TAU_IO", 1, seconds)]]]));
    assert_eq!([flushing(1.5), flushing(0.5)], [vec!["buffer-flush 1.5"], vec![]]);
}

#[test]
fn a_trace_names_who_was_waited_for_within_the_view() {
    let folder = tempfile::tempdir().unwrap();
    write_late_ranks(folder.path());
    let whole = diagnose(Scan::new([folder.path()]), View::default()).remove(0);
    assert_eq!(bounds(&whole)[..3], ["late-sender 6.0", "load-imbalance 4.3", "late-to-collective 5.0"]);
    assert!(
        whole.findings[0].evidence.ends_with("100.0% is spent waiting for rank 2.")
            && whole.notes[0].text.contains("1 clock error, 1 unmatched send")
    );
    let part = diagnose(Scan::new([folder.path()]), View::default().without("MPI_Recv").unwrap()).remove(0);
    assert!(
        part.findings.iter().all(|finding| finding.code != "late-sender")
            && bounds(&part).contains(&"late-to-collective 5.0".to_owned())
    );
}

#[test]
fn a_run_that_cannot_be_diagnosed_says_why() {
    let log = small_writes(1e3).bytes();
    let inputs = [
        Input::bytes("cut.darshan", log[..log.len() - 9].to_vec()),
        sample("tau/summary").into(),
        sample("ga/sparse").into(),
    ];
    let rows = lines(&findings(&diagnose(Scan::new(inputs), View::default())).unwrap(), "code evidence");
    assert!(
        rows.len() == 3
            && rows
                .iter()
                .zip(["damaged", "statistics", "only some calls"])
                .all(|(row, why)| row.starts_with("not-diagnosed") && row.contains(why)),
        "{rows:?}"
    );
}

#[test]
fn a_site_can_change_any_threshold_and_is_told_of_mistakes() {
    let codes = |text: &str| {
        Vec::from_iter(
            small_writes(999.0)
                .diagnose(Rules::from_toml(text).unwrap())
                .findings
                .iter()
                .map(|finding| finding.code),
        )
    };
    assert_eq!(
        [codes(&Rules::default().to_toml()), codes("\u{feff}[small-writes]\r\nleast_in_all = 999\r\n")],
        [vec![], vec!["small-writes"]]
    );
    assert!(codes("small-writes.least_in_all = 9\n[severity]\nhigh_seconds = 1e3\nmedium_seconds = 1e3\nlow_seconds = 1e3").is_empty());
    for (text, words) in [
        ("[small-write]", "did you mean `small-writes`"),
        ("[small-writes]\nleast_call = 1", "did you mean `least_calls`"),
        ("[severity]\nlow_share = 5", "from 0 to 1"),
        ("[severity]\n\nlow_share = '5%'", "line 3"),
    ] {
        assert!(Rules::from_toml(text).unwrap_err().to_string().contains(words), "{text}");
    }
}

#[test]
fn an_archive_counts_a_runs_largest_bound_and_a_dataset_gives_the_same() {
    let synced = small_writes(1e3).with(tracemill::darshan::Module::Posix, 1, 0, &[("FSYNCS", 1e3)]);
    let logs = [(7, &synced), (7, &small_writes(1e3)), (8, &small_writes(1e3)), (9, &small_writes(5.0))];
    let (folder, lake) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for (id, (uid, log)) in (0..).zip(logs) {
        std::fs::write(
            folder.path().join(if id == 1 {
                "ann_app_id1_1-1-0-1_1.darshan".to_owned()
            } else {
                format!("{id}.darshan")
            }),
            with_job(&log.bytes(), |job| (job.id, job.uid) = (id, uid)),
        )
        .unwrap();
    }
    std::fs::copy(folder.path().join("0.darshan"), folder.path().join("copy.darshan")).unwrap();
    Scan::new([folder.path()]).write(Dataset::open(&lake).unwrap()).unwrap();
    for scan in [
        |folder: &Path| Scan::new([folder]).threads(1),
        |folder: &Path| Scan::new([folder]).threads(3).batch_bytes(1),
    ] {
        for input in [folder.path(), lake.path()] {
            let ranked = |grouping: Grouping| {
                let (ranking, _) = Examiner::default().rank(scan(input), grouping).unwrap();
                lines(
                    &ranking.table().unwrap(),
                    &format!("{} core_hours runs_with_findings", grouping.name()),
                )
            };
            assert_eq!(ranked(Grouping::User), ["ann,0.5,2", "8,0.25,1", "9,0.0,0"]);
            assert_eq!(ranked(Grouping::Code), ["small-writes,0.75,3", "frequent-sync,0.25,1"]);
        }
    }
}

#[test]
fn a_report_leads_with_the_findings_and_does_not_grow_with_the_events() {
    let page = |scan: Scan| {
        let mut html = Vec::new();
        Page::read(scan, None).unwrap().write("", &Scaling::default(), &mut html).unwrap();
        String::from_utf8(html).unwrap()
    };
    let of_job = page(Scan::new([Input::bytes("a.darshan", small_writes(1e3).bytes())]));
    assert!(of_job.find("written in small pieces").unwrap() < of_job.find("<h3>Layers").unwrap());
    let of_trace = page(Scan::new([Input::bytes("dxt.darshan", dxt_log(2, 8))]));
    assert!(of_trace.contains("<b>1.00 MiB</b>written") && of_trace.contains("<svg"));
    let [short, long] = [1000, 4000].map(|steps| {
        let folder = tempfile::tempdir().unwrap();
        ring(folder.path(), 2, 1, steps).unwrap();
        page(Scan::new([folder.path()]))
    });
    assert!(
        ["<h3>Timeline", "class=\"matrix\"", "<h3>Waits"].iter().all(|part| long.contains(part))
            && long.len() < short.len() * 11 / 10
    );
}
