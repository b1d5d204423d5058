//! The regression gate.

use fastrand::Rng;
use tracemill::profile::{Comparison, Gate, Profiles, Verdict};

use crate::profile::{lines, tau};
use crate::*;

const PATHS: usize = 200;
const SLOWED: &str = "f3";

fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// Runs of 200 paths with shares that fall as 1/n, so that 17 are above 1%. Each path has its own noise.
fn runs(random: &mut Rng, count: usize, noise: f64, slowdown: f64) -> Vec<Input> {
    let run = |run| {
        let timer = |number| {
            let name = format!("f{number}");
            let seconds = (1.0 + noise * normal(random)) * if name == SLOWED { 1.0 + slowdown } else { 1.0 }
                / number as f64;
            (name, seconds, seconds)
        };
        tau(&format!("run{run}"), &(1..=PATHS).map(timer).collect::<Vec<_>>())
    };
    (0..count).map(run).collect()
}

fn compare(baseline: Vec<Input>, candidate: Vec<Input>) -> Comparison {
    let read = |inputs| Profiles::read(Scan::new(inputs).threads(1), None).unwrap().0;
    Gate::default().compare(&read(baseline), &read(candidate))
}

fn findings(comparison: &Comparison) -> Vec<String> {
    lines(&comparison.changes().unwrap(), "finding path")
}

/// The manual states these rates, and this test keeps them true.
#[test]
fn the_rates_of_detection_and_false_alarm_are_as_documented() {
    const TRIALS: usize = 300;
    let manual = std::fs::read_to_string("../docs/analysis.md").unwrap_or_default();
    let mut missing = Vec::new();
    for (count, noise, slowdown) in
        [(5, 0.02, 0.0), (5, 0.02, 0.07), (5, 0.02, 0.1), (3, 0.02, 0.1), (5, 0.1, 0.0), (5, 0.1, 0.1)]
    {
        let (mut random, mut verdicts) = (Rng::with_seed(8), Vec::new());
        for _ in 0..TRIALS {
            let comparison =
                compare(runs(&mut random, count, noise, 0.0), runs(&mut random, count, noise, slowdown));
            let is_named = findings(&comparison).contains(&format!("worse|{SLOWED}"));
            verdicts.push((comparison.verdict, is_named));
        }
        let percent = |count: usize| 100.0 * count as f64 / TRIALS as f64;
        let rate = |wanted| percent(verdicts.iter().filter(|(verdict, _)| *verdict == wanted).count());
        let [pass, inconclusive, regression] =
            [Verdict::Pass, Verdict::Inconclusive, Verdict::Regression].map(rate);
        match (count, noise, slowdown) {
            (5, 0.02, 0.0) => assert!(pass > 97.0),
            (5, 0.02, 0.1) => {
                assert!(percent(verdicts.iter().filter(|(_, is_named)| *is_named).count()) > 97.0)
            }
            (_, 0.1, _) => assert!(pass == 0.0 && (slowdown > 0.0 || regression < 10.0)),
            _ => {}
        }
        let (noise, slowdown) = (100.0 * noise, 100.0 * slowdown);
        let row = format!(
            "| {count} | {noise:.0}% | {slowdown:.0}% | {pass:.1}% | {inconclusive:.1}% | {regression:.1}% |"
        );
        missing.extend((!manual.contains(&row)).then_some(row));
    }
    assert!(missing.is_empty(), "docs/analysis.md lacks:\n{}", missing.join("\n"));
}

#[test]
fn paths_match_without_their_source_locations_and_changes_are_named() {
    let before =
        [("a [{a.c} {1,1}-{2,1}]", 50., 50.), ("b", 40., 40.), ("old", 10., 10.), ("tiny", 0.1, 0.1)];
    let after = [("a [{a.c} {7,1}-{8,1}]", 54., 54.), ("b", 30., 30.), ("new", 10., 10.), ("tiny", 0.5, 0.5)];
    let comparison = compare(vec![tau("x", &before)], vec![tau("y", &after)]);
    assert_eq!((comparison.verdict, comparison.detectable), (Verdict::Regression, None));
    assert_eq!(
        findings(&comparison),
        ["worse|a", "appeared|new", "vanished|old", "better|b", "better|(whole run)"]
    );
    assert_eq!(compare(vec![tau("x", &before)], vec![tau("y", &before)]).verdict, Verdict::Pass);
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
        (tau("y", &[("other", 1., 1.)]), "other lacks"),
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
