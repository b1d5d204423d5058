//! The regression gate.

use tracemill::profile::{Comparison, Detail, Diff, Gate, Profile, Profiles, Verdict, View};

use crate::profile::{lines, tau};
use crate::*;

fn read(inputs: Vec<Input>) -> Vec<Profile> {
    Profiles::read(Scan::new(inputs).threads(1), None).unwrap().0
}

pub(crate) fn compare(baseline: Vec<Input>, candidate: Vec<Input>) -> Comparison {
    Gate::default().compare(&read(baseline), &read(candidate))
}

pub(crate) fn findings(comparison: &Comparison) -> Vec<String> {
    lines(&comparison.changes().unwrap(), "finding path")
}

/// Its name, its own seconds, and a leaf that it calls.
type Callee<'a> = (&'a str, f64, Option<(&'a str, f64)>);

fn run(root: &str, callees: &[Callee<'_>]) -> Vec<Input> {
    let mut timers = Vec::new();
    for &(name, own, leaf) in callees {
        let total = own + leaf.map_or(0.0, |(_, seconds)| seconds);
        timers.extend([(name.to_owned(), own, total), (format!("{root} => {name}"), own, total)]);
        if let Some((leaf, seconds)) = leaf {
            timers.extend([
                (leaf.to_owned(), seconds, seconds),
                (format!("{root} => {name} => {leaf}"), seconds, seconds),
            ]);
        }
    }
    let total = callees.iter().map(|(_, own, leaf)| own + leaf.map_or(0.0, |(_, seconds)| seconds)).sum();
    timers.push((root.to_owned(), 0.0, total));
    vec![tau(root, &timers)]
}

#[test]
fn a_slower_path_fails_a_run_that_got_no_faster_and_is_a_note_in_one_that_did() {
    let with = |a, b| {
        run(
            "main",
            &[
                ("a [{a.c} {1,1}-{2,1}]", a, None),
                ("b", b, None),
                ("c", 50., None),
                ("d", 50., None),
                ("tiny", a / 100., None),
            ],
        )
    };
    let same = compare(with(50., 50.), with(54., 50.));
    assert_eq!((same.verdict, findings(&same)), (Verdict::Regression, vec!["worse|main/a".to_owned()]));
    let faster = compare(with(50., 50.), with(54., 40.));
    assert_eq!((faster.verdict, &findings(&faster)[0][..]), (Verdict::Pass, "note|main/a"));
    assert!(
        faster.summary.starts_with("Elapsed time went from 200 s to 195 s (-3.0%)."),
        "{}",
        faster.summary
    );

    let verdict = |change: fn(&mut Gate)| {
        let mut gate = Gate::default();
        change(&mut gate);
        gate.compare(&read(with(50., 50.)), &read(with(54., 50.))).verdict
    };
    assert_eq!(
        [verdict(|gate| gate.is_total_only = true), verdict(|gate| gate.min_change = 5.0)],
        [Verdict::Pass; 2]
    );
}

#[test]
fn paths_match_through_moved_lines_renaming_and_inlining() {
    let loops = |first, second| run("main", &[(first, 10., None), (second, 90., None)]);
    let moved = compare(loops("do @a.f:52", "do @a.f:53"), loops("do @a.f:53", "do @a.f:54"));
    assert_eq!((moved.verdict, findings(&moved)), (Verdict::Pass, vec![]));

    let renamed = |root, name, leaf| {
        run(root, &[(name, 10., Some(("kernel", leaf))), ("rest", 87., None), ("more", 1., None)])
    };
    let doubled = compare(renamed("app.v1", "solve", 2.), renamed("new", "iterate", 4.));
    assert_eq!(
        (doubled.verdict, &findings(&doubled)[..]),
        (Verdict::Regression, &["worse|new/iterate", "worse|new/iterate/kernel"].map(String::from)[..])
    );

    let wrapped = run("main", &[("wrapper", 0., Some(("kernel", 4.))), ("rest", 98., None)]);
    let inlined = compare(run("main", &[("kernel", 2., None), ("rest", 98., None)]), wrapped);
    assert_eq!(findings(&inlined), ["worse|main/wrapper/kernel"]);
}

#[test]
fn the_total_is_judged_whatever_cannot_be_matched() {
    let unlike = |seconds| vec![tau("y", &[("x", seconds, seconds), ("y", 1., 1.)])];
    let before = || vec![tau("x", &[("a", 5., 5.), ("b", 5., 5.)])];
    assert_eq!(
        [9., 12.].map(|seconds| compare(before(), unlike(seconds)).verdict),
        [Verdict::Pass, Verdict::Regression]
    );
    assert!(compare(before(), unlike(9.)).summary.contains("Only 0.0% of the run"));
}

#[test]
fn a_diff_lists_the_largest_change_first_across_formats() {
    let tau_run = run(".TAU application", &[("void f0(int)", 3., Some(("f1_", 1.)))]);
    let rows = Diff::default().table(&read(vec![crate::profile::cube()]), &read(tau_run)).unwrap();
    assert_eq!(
        lines(&rows, "path was baseline candidate"),
        [
            "(whole run)||4|4",
            ".TAU application/void f0(int)|f0|1|3",
            ".TAU application/void f0(int)/f1_|f1|2|1",
            "f0/f1/f1||1|"
        ]
    );
}

#[test]
fn a_noisy_path_that_looks_worse_keeps_the_gate_from_passing() {
    let side = |slowdown: f64| {
        let run = |halo: f64| {
            let steady = (0..30).map(|number| (format!("f{number}"), 1.0, 1.0));
            let halo = ("halo".to_owned(), halo + slowdown, halo + slowdown);
            tau(&halo.1.to_string(), &steady.chain([halo]).collect::<Vec<_>>())
        };
        [1.6, 1.8, 2.0, 2.2, 2.4].map(run).into()
    };
    let [same, slower] = [0.0, 0.5].map(|slowdown| compare(side(0.0), side(slowdown)));
    assert_eq!((same.verdict, slower.verdict), (Verdict::Pass, Verdict::Inconclusive));
    assert!(same.summary.contains("1 had too much noise"), "{}", same.summary);
    assert_eq!(findings(&slower), ["too noisy|halo"]);
}

#[test]
fn a_slowdown_spread_over_tiny_paths_shows_in_the_whole_run() {
    let run = |seconds: f64| {
        vec![tau("x", &(0..500).map(|number| (format!("f{number}"), seconds, seconds)).collect::<Vec<_>>())]
    };
    assert_eq!(findings(&compare(run(1.0), run(1.1))), ["worse|(whole run)"]);
}

#[test]
fn empty_damaged_or_incomparable_input_never_passes() {
    let good = || tau("x", &[("main", 1., 1.)]);
    for (other, words) in [
        (tau("y", &[("main", 0., 0.)]), "measured nothing"),
        (tau("y", &[("main", f64::NAN, 1.)]), "not numbers"),
        (Input::bytes("profile.0.0.0", ""), "is damaged"),
        (Input::bytes("y", sample_bytes("tau/merged/tauprofile.xml")[..40_000].to_vec()), "is damaged"),
        (sample("tau/text").into(), "on 2 ranks"),
        (sample("h3lpr/nested_time.csv").into(), "h3lpr"),
    ] {
        let comparison = compare(vec![good()], vec![other]);
        assert!(
            comparison.verdict == Verdict::Incomparable && comparison.summary.contains(words),
            "{comparison:?}"
        );
    }
    assert_eq!(Gate::default().compare(&[], &[]).verdict, Verdict::Incomparable);
}

#[test]
fn the_files_of_one_run_are_no_repetitions() {
    let files = || vec![sample("tau/text/profile.0.0.0").into(), sample("tau/text/profile.1.0.0").into()];
    let comparison = compare(files(), files());
    assert!(comparison.verdict == Verdict::Incomparable && comparison.summary.contains("name their folder"));
}

#[test]
fn what_is_left_out_of_a_flat_profile_does_not_fail_its_callers() {
    let run = |folder, start_up: f64| {
        let timers = [
            ("main", 1., 4. + start_up),
            ("set_up", 1., 1. + start_up),
            ("MPI_Init", start_up, start_up),
            ("solve", 2., 2.),
        ];
        let view = View::default().without("MPI_Init").unwrap();
        Profiles::read_in(Scan::new([tau(folder, &timers)]), &view, Detail::Paths).unwrap().0
    };
    let comparison = Gate::default().compare(&run("before", 0.5), &run("after", 9.0));
    assert_eq!((comparison.verdict, comparison.totals), (Verdict::Pass, Some([4.0; 2])));
    let paths = tracemill::profile::table(&run("after", 9.0), false).unwrap();
    assert!(lines(&paths, "region inclusive_max").contains(&"main|4".to_owned()));
}
