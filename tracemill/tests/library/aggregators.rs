//! What every aggregator promises: the same bits however its input is cut, shared out or stored.

use tracemill::darshan::{FileOrder, Files, Filter, Io, IoKey, JobOrder, Jobs, Module, Reduce, Totals};
use tracemill::h3lpr::{PerRank, Recorder};
use tracemill::tools::cube::{Study, StudyPlan};
use tracemill::tools::ga::Adjust;
use tracemill::{Aggregator, Columns, Dataset, Input, Scan, cube, ga, h3lpr, tau};
use tracemill_benches::darshan::{POSIX, counter_record, deflate, log};

use tracemill::plugin::Format;
use tracemill::testing::Snapshot;

use crate::{sample, verdict};

const RUN_OUT: &str =
    "comm backend : P2P\ntotal time [s] : 5.0E-01\navg time [s] : 1.0E-02\nsetup time [s] : 2.0D-03\n";

/// Threads and batch sizes, from a row at a time up.
fn strategies() -> impl Iterator<Item = (usize, usize)> {
    (0..12).map(|step| (1 + step % 4, 3_usize.pow(step as u32)))
}

#[track_caller]
fn assert_independent<A: Aggregator>(folder: &str, aggregator: impl Fn() -> A) {
    let scan = || Scan::new([sample(folder)]);
    let (expected, _) = scan().threads(1).aggregate(aggregator()).unwrap();
    assert!(expected.num_rows() > 0);
    for (threads, bytes) in strategies() {
        let (result, _) = scan().threads(threads).batch_bytes(bytes).aggregate(aggregator()).unwrap();
        assert_eq!(result, expected, "{threads} threads, batches of {bytes} bytes");
    }
    let lake = tempfile::tempdir().unwrap();
    scan().write(Dataset::open(&lake).unwrap()).unwrap();
    assert_eq!(Scan::new([&lake]).aggregate(aggregator()).unwrap().0, expected, "from a dataset");
}

#[test]
fn darshan_results_are_independent() {
    assert_independent("darshan", Totals::default);
    for module in ["POSIX", "MPI-IO", "STDIO"] {
        assert_independent("darshan", || Reduce::new(module.parse::<Module>().unwrap()).unwrap());
    }
    assert_independent("darshan", || Jobs::new(Filter::default(), JobOrder::TotalBytes, None));
    assert_independent("darshan", || Files::new(Filter::default(), FileOrder::TotalBytes, Some(9)));
    assert_independent("darshan", || Io::new(IoKey::ALL.iter().copied(), Filter::default()));
}

#[test]
fn the_reduction_finds_the_spread_over_ranks() {
    // Every counter of a rank's record holds that rank, so its bytes are twice the rank.
    let records: Vec<_> = (0..4).flat_map(|rank| counter_record(rank, 704)).collect();
    let scan = Scan::new([Input::bytes("log", log(4, &[(POSIX, deflate(&records))]))]);
    let (result, _) = scan.aggregate(Reduce::new(Module::Posix).unwrap()).unwrap();
    let columns = Columns::new(&result);
    let names = ["BYTES_READ", "MODE", "MAX_BYTE_READ", "FASTEST_RANK", "SLOWEST_RANK", "SLOWEST_RANK_BYTES"];
    assert_eq!(names.map(|name| columns.i64(&format!("POSIX_{name}")).unwrap().value(0)), [6, 3, 3, 0, 3, 6]);
    assert_eq!(columns.f64("POSIX_F_VARIANCE_RANK_BYTES").unwrap().values(), &[5.0]);
}

#[test]
fn cube_results_are_independent() {
    assert_independent("cube", || cube::Routines::new(vec![], vec![]));
    assert_independent("cube/dense_compressed.cubex", || cube::Flat::new(vec![], None));
}

#[test]
fn ga_and_tau_results_are_independent() {
    assert_independent("ga", ga::Stats::default);
    assert_independent("tau", tau::EffectiveMetadata::default);
}

#[test]
fn recorded_ranks_with_different_trees_reduce_alike_however_they_are_read() {
    let record = |rank: u32| {
        let (mut timers, mut csv) = (Recorder::new(rank), Vec::new());
        timers.start("solve");
        for name in &["fft", "halo", "io"][rank as usize..] {
            timers.start(name);
            timers.stop(name).unwrap();
        }
        assert_eq!(timers.write(&mut csv).unwrap(), ["solve"]);
        csv
    };
    let files = [0, 1, 2].map(record);
    let reduce = |(threads, bytes)| {
        let inputs =
            files.iter().enumerate().map(|(rank, csv)| Input::bytes(format!("{rank}.csv"), csv.clone()));
        let scan = Scan::new(inputs).with_format(PerRank::default()).threads(threads).batch_bytes(bytes);
        scan.aggregate(h3lpr::Reduce::default()).unwrap().0
    };
    let expected = reduce((1, 1 << 20));
    assert_eq!(expected.num_rows(), 4);
    strategies().for_each(|strategy| assert_eq!(reduce(strategy), expected, "{strategy:?}"));
}

#[test]
fn timers_under_another_header_or_without_a_finite_time_are_damage() {
    let damage = |text: &'static str| {
        let scan =
            Scan::new([Input::bytes("ranks.csv", text.as_bytes().to_vec())]).with_format(PerRank::default());
        let format = PerRank::default();
        verdict(&Snapshot::of(scan.only_format(format.name()).unwrap()).unwrap()).1.concat()
    };
    assert!(damage("rank,path,calls,time\n0,a,1,2\n").contains("the columns `rank,path,time,count`"));
    assert!(damage("rank,path,time,count\n0,a,nan,2\n").contains("expected seconds"));
    assert!(damage("0,a,soon,2\n").contains("expected seconds"));
    assert_eq!(damage("\u{feff}rank,path,time,count\n,,,\n0,a,1,2\n"), "");
}

#[test]
fn a_benchmark_log_reads_alike_with_any_line_end() {
    let folder = tempfile::tempdir().unwrap();
    let [unix, others @ ..] = ["\n", "\r\n", "\r"].map(|end| {
        let log = folder.path().join("run.out");
        std::fs::write(&log, RUN_OUT.replace('\n', end)).unwrap();
        let plan = StudyPlan::parse(StudyPlan::DEFAULT).unwrap();
        let mut study = Study::open(folder.path(), plan, false).unwrap();
        study.add_log(2, &log).unwrap();
        String::from_utf8(study.files().unwrap().remove(0).1).unwrap()
    });
    assert_eq!(unix, "ranks,backend,total_s,avg_s,setup_s\n2,P2P,0.5,0.01,0.002\n");
    assert_eq!(others, [unix.clone(), unix]);
}

#[test]
fn a_group_by_past_its_limit_suggests_sql() {
    let files = Files::new(Filter::default(), FileOrder::TotalBytes, None).most_groups(2);
    let error = Scan::new([sample("darshan")]).aggregate(files).unwrap_err().to_string();
    assert!(error.contains("SQL"), "{error}");
}

#[test]
fn an_unknown_routine_or_metric_suggests_near_names() {
    for (metrics, routines, near) in
        [(vec!["tiem".into()], vec![], "time"), (vec![], vec!["mian".into()], "main")]
    {
        let scan = Scan::new([sample("cube/dense_compressed.cubex")]);
        let error = scan.aggregate(cube::Routines::new(metrics, routines)).unwrap_err().to_string();
        assert!(error.contains(near), "{error}");
    }
}

#[test]
fn adjust_writes_the_same_file_however_little_it_sorts_at_a_time() {
    let scratch = tempfile::tempdir().unwrap();
    let [whole, in_runs] = [1 << 20, 3].map(|events| {
        let mut file = Vec::new();
        let adjust = Adjust::new(-1000, &mut file, scratch.path(), std::io::sink()).sort_in_piles_of(events);
        Scan::new([sample("ga/sparse")]).write(adjust).unwrap();
        String::from_utf8(file).unwrap()
    });
    assert!(whole.lines().count() > 6 && whole == in_runs);
}
