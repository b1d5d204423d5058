//! Workers, samples, and the parts of a run that an analysis can look at.

use tracemill::profile::{Detail, Profile, Profiles, Side, View, ranks, table, top};
use tracemill_benches::tar::archive;

use crate::profile::{cube, lines, tau, tau_text};
use crate::*;

fn read(input: impl Into<Input>, view: &View, detail: Detail) -> tracemill::Result<Vec<Profile>> {
    Ok(Profiles::read_in(Scan::new([input]), view, detail)?.0)
}

fn paths(input: impl Into<Input>, view: View) -> Vec<String> {
    let mut found = lines(
        &table(&read(input, &view, Detail::Paths).unwrap(), false).unwrap(),
        "path exclusive_sum inclusive_sum",
    );
    found.sort();
    found
}

fn hot_spots(input: impl Into<Input>, view: View, columns: &str) -> Vec<String> {
    lines(
        &top(&read(input, &view, Detail::HotSpots(Side::Exclusive, 9)).unwrap(), Side::Exclusive, 9).unwrap(),
        columns,
    )
}

/// The timers of each thread of one rank.
fn threaded(threads: &[&[(&str, f64, f64)]]) -> Input {
    let files: Vec<_> = threads
        .iter()
        .enumerate()
        .map(|(thread, timers)| (format!("profile.0.0.{thread}"), tau_text(timers)))
        .collect();
    Input::bytes(
        "run.tar",
        archive(&files.iter().map(|(name, text)| (&**name, text.as_bytes())).collect::<Vec<_>>()),
    )
}

fn hybrid() -> Input {
    threaded(&[
        &[(".TAU application", 4., 10.), ("OpenMP_Work_Loop", 6., 6.)],
        &[(".TAU application", 8., 10.), ("OpenMP_Work_Loop", 2., 2.)],
        &[("poll", 10., 10.)],
    ])
}

#[test]
fn helpers_and_idle_workers_count_only_in_the_sums() {
    let columns = "region exclusive slowest slowest_percent worker_imbalance slowest_thread";
    assert_eq!(
        hot_spots(hybrid(), View::default(), columns),
        ["OpenMP_Work_Loop|8|6|60|1.5|0", ".TAU application|12|4|40|2|0", "poll|10|0|0||"]
    );
    assert_eq!(hot_spots(hybrid(), View::default().all_threads(), columns)[0], "poll|10|10|100|3|2");
    let threads = ranks(&read(hybrid(), &View::default(), Detail::Threads).unwrap()).unwrap();
    assert_eq!(
        lines(&threads, "thread duty total idle load"),
        ["0|main|10|0|1.6667", "1|worker|2|8|0.3333", "2|helper|10||"]
    );
}

#[test]
fn a_gpu_is_beside_its_host() {
    assert_eq!(hot_spots(cube(), View::default(), "region slowest slowest_rank gpu")[0], "f1|3|0|0.75");
}

#[test]
fn samples_divide_their_timer_and_never_exceed_it() {
    let sampled = |seconds: f64| {
        let timers = [
            ("main", 4., 6.),
            ("MPI_Recv()", 2., 2.),
            ("main => MPI_Recv()", 2., 2.),
            ("main => [CONTEXT] main", 0., 3. * seconds),
            ("[SAMPLE] f [{a.c} {1}]", 2. * seconds, 2. * seconds),
            (
                "main => [CONTEXT] main => [UNWIND] a.c.7 [@] g [{a.c} {7}] => [SAMPLE] f [{a.c} {1}]",
                2. * seconds,
                2. * seconds,
            ),
            ("main => [CONTEXT] main => [SAMPLE] g [{a.c} {8}]", seconds, seconds),
            ("main => MPI_Recv() => [CONTEXT] MPI_Recv() => [SAMPLE] poll", 2., 2.),
        ];
        tau("run", &timers)
    };
    assert_eq!(
        paths(sampled(1.), View::default()),
        ["main/MPI_Recv()|2|2", "main/g/f|2|2", "main/g|1|3", "main|1|6"]
    );
    assert_eq!(
        hot_spots(sampled(2.), View::default(), "region exclusive inclusive"),
        ["f|2.6667|2.6667", "MPI_Recv()|2|2", "g|1.3333|4", "main|0|6"]
    );
}

fn nested() -> Input {
    let timers = [
        ("main", 1., 20.),
        ("MPI_Init()", 9., 9.),
        ("solve", 4., 9.),
        ("io", 6., 6.),
        ("main => MPI_Init()", 9., 9.),
        ("main => io", 1., 1.),
        ("main => solve", 4., 9.),
        ("main => solve => io", 5., 5.),
    ];
    tau("run", &timers)
}

#[test]
fn a_view_takes_a_region_leaves_one_out_or_takes_some_ranks() {
    let view = View::default;
    assert_eq!(
        paths(nested(), view().focus("solve").unwrap()),
        ["main/solve/io|5|5", "main/solve|4|9", "main|0|9"]
    );
    assert_eq!(
        paths(nested(), view().without("MPI_Init").unwrap().without("io").unwrap()),
        ["main/solve|4|4", "main|1|5"]
    );
    assert_eq!(
        hot_spots(nested(), view().focus("solve").unwrap().without("io").unwrap(), "region inclusive"),
        ["solve|4"]
    );
    assert_eq!(paths(cube(), view().without("f1").unwrap().ranks("1-2".parse().unwrap())), ["f0|2|2"]);
    assert_eq!(paths(cube(), view().focus("f1").unwrap()), ["f0/f1/f1|2|2", "f0/f1|8|10", "f0|0|10"]);

    let timers = || Input::from(sample("h3lpr/nested_time.csv"));
    let total = |view: View| read(timers(), &view, Detail::Paths).unwrap()[0].chosen().unwrap().whole();
    let profiles = read(timers(), &view(), Detail::Paths).unwrap();
    let inner = profiles[0].region(1);
    assert!(
        (total(view().focus(inner).unwrap()) + total(view().without(inner).unwrap()) - total(view())).abs()
            < 1e-9
    );
}

#[test]
fn a_view_that_cannot_be_had_is_refused_with_the_reason() {
    let refusal = |input: Input, view: View| read(input, &view, Detail::Paths).unwrap_err().to_string();
    assert!(refusal(nested(), View::default().without("slove").unwrap()).contains("did you mean `solve`"));
    assert!(refusal(nested(), View::default().ranks("7".parse().unwrap())).contains("none of these ranks"));
    let flat = tau("run", &[("main", 1., 9.), ("solve", 3., 8.), ("io", 5., 5.)]);
    assert!(refusal(flat, View::default().focus("solve").unwrap()).contains("TAU_CALLPATH"));
    let unknown = refusal(cube(), View::of_metric(Some("mpi")));
    assert!(unknown.contains("The inputs have: time.") && unknown.contains("--remap"), "{unknown}");
}

#[test]
fn hot_spots_divide_by_caller() {
    let profiles = read(nested(), &View::default(), Detail::Callers(Side::Exclusive, 4)).unwrap();
    let rows = lines(&top(&profiles, Side::Exclusive, 3).unwrap(), "region caller exclusive");
    assert_eq!(rows, ["MPI_Init()|main|9", "io|solve|5", "solve|main|4"]);
}
