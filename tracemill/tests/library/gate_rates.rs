//! A seeded simulation of the gate. The manual states its rates, and this keeps them true.

use fastrand::Rng;
use tracemill::profile::Verdict;
use tracemill_benches::tar::archive;

use crate::gate::compare;
use crate::profile::{tau, tau_text};
use crate::*;

const TRIALS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Nothing,
    /// By this fraction.
    Path(f64),
    /// The others are of hybrid runs, and cost a tenth of the elapsed time.
    HybridNothing,
    SerialCode,
    SlowRank,
    SlowThread,
}

fn noisy(random: &mut Rng, noise: f64) -> f64 {
    1.0 + noise * (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

fn serial_run(name: &str, random: &mut Rng, noise: f64, slowdown: f64) -> Input {
    let timer = |number| {
        let seconds =
            noisy(random, noise) * if number == 3 { 1.0 + slowdown } else { 1.0 } / f64::from(number);
        (format!("f{number}"), seconds, seconds)
    };
    tau(name, &(1..=200).map(timer).collect::<Vec<_>>())
}

fn hybrid_run(name: &str, random: &mut Rng, noise: f64, change: Change) -> Input {
    let work = |worker: usize| -> Vec<_> {
        let is_slow =
            change == Change::SlowRank && worker >= 4 || change == Change::SlowThread && worker == 5;
        let timer = |number| {
            (
                format!("OpenMP_Work_Loop f{number}"),
                noisy(random, noise) * if is_slow { 1.1 } else { 1.0 } / f64::from(number),
            )
        };
        (1..=20).map(timer).collect()
    };
    let mut workers: Vec<_> = (0..8).map(work).collect();
    let busy: Vec<f64> =
        workers.iter().map(|timers| timers.iter().map(|(_, seconds)| seconds).sum()).collect();
    let longest = busy.iter().copied().fold(0.0, f64::max);
    let mut files = Vec::new();
    for (worker, timers) in workers.iter_mut().enumerate() {
        timers.push(("OpenMP_Sync_Region_Barrier".to_owned(), longest - busy[worker]));
        timers.extend(
            (worker % 4 == 0)
                .then(|| ("main".to_owned(), if change == Change::SerialCode { 0.5 } else { 0.1 })),
        );
        let timers: Vec<_> = timers.iter().map(|(name, seconds)| (name, *seconds, *seconds)).collect();
        files.push((format!("profile.{}.0.{}", worker / 4, worker % 4), tau_text(&timers)));
    }
    Input::bytes(
        format!("{name}.tar"),
        archive(&files.iter().map(|(name, text)| (&**name, text.as_bytes())).collect::<Vec<_>>()),
    )
}

fn runs(random: &mut Rng, count: usize, noise: f64, change: Change) -> Vec<Input> {
    let run = |number| match (change, format!("run{number}")) {
        (Change::Nothing, name) => serial_run(&name, random, noise, 0.0),
        (Change::Path(slowdown), name) => serial_run(&name, random, noise, slowdown),
        (hybrid, name) => hybrid_run(&name, random, noise, hybrid),
    };
    (0..count).map(run).collect()
}

#[test]
fn the_rates_of_detection_and_false_alarm_are_as_documented() {
    use Change::*;
    use Verdict::{Inconclusive, Pass, Regression};
    let manual = std::fs::read_to_string("../docs/gate.md").unwrap_or_default();
    let mut faults = Vec::new();
    // Each with the verdict that at least 90% must get, if there is one.
    for ([before, after], noise, change, due) in [
        ([5, 5], 0.02, Nothing, Some(Pass)),
        ([5, 5], 0.02, Path(0.07), None),
        ([5, 5], 0.02, Path(0.1), Some(Regression)),
        ([5, 5], 0.1, Nothing, Some(Inconclusive)),
        ([5, 1], 0.03, Nothing, Some(Pass)),
        ([5, 1], 0.03, Path(0.25), Some(Regression)),
        ([1, 1], 0.03, Nothing, Some(Pass)),
        ([1, 1], 0.03, Path(0.5), Some(Regression)),
        ([1, 1], 0.03, HybridNothing, Some(Pass)),
        ([3, 3], 0.03, HybridNothing, Some(Pass)),
        ([1, 1], 0.03, SerialCode, Some(Regression)),
        ([1, 1], 0.03, SlowRank, Some(Regression)),
        ([1, 1], 0.03, SlowThread, None),
        ([3, 3], 0.03, SlowThread, Some(Regression)),
    ] {
        let (mut random, unchanged) =
            (Rng::with_seed(8), if matches!(change, Nothing | Path(_)) { Nothing } else { HybridNothing });
        let trial = |_| {
            compare(runs(&mut random, before, noise, unchanged), runs(&mut random, after, noise, change))
                .verdict
        };
        let verdicts: Vec<_> = (0..TRIALS).map(trial).collect();
        let rate = |wanted| {
            100.0 * verdicts.iter().filter(|&&verdict| verdict == wanted).count() as f64 / TRIALS as f64
        };
        let words = match change {
            Nothing => "none".to_owned(),
            Path(slowdown) => format!("a path, by {:.0}%", 100.0 * slowdown),
            HybridNothing => "hybrid: none".to_owned(),
            SerialCode => "hybrid: serial code, 10% of the run".to_owned(),
            SlowRank => "hybrid: one rank, by 10%".to_owned(),
            SlowThread => "hybrid: one thread, by 10%".to_owned(),
        };
        let [pass, inconclusive, regression] = [Pass, Inconclusive, Regression].map(rate);
        let row = format!(
            "| {before} and {after} | {:.0}% | {words} | {pass:.1}% | {inconclusive:.1}% | {regression:.1}% |",
            100.0 * noise
        );
        faults.extend(due.filter(|&due| rate(due) < 90.0).map(|due| format!("too rarely {due:?}: {row}")));
        faults.extend((!manual.contains(&row)).then_some(row));
    }
    assert!(faults.is_empty(), "these are wrong, or docs/gate.md lacks them:\n{}", faults.join("\n"));
}
