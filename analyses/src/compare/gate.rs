//! The regression gate.

use tracemill_sinks::quantity;

use super::align::{Pair, align};
use super::noise::{Noise, Repetitions, Subject};
use super::outcome::{Change, Comparison, Finding, Verdict};
use super::runs::{Runs, are_same_runs, check_alike, usable};
use super::samples::{Samples, percent_change};
use super::side::Tree;
use crate::model::{Basis, Class, Profile, Side, WHOLE_RUN};
use crate::show::words::{counted, percent};

/// A gate that can detect only this many times its threshold is too coarse. A lone run is allowed twice as much.
const COARSEST: f64 = 2.0;
/// Paths above this part of the run tell how noisy it is.
const LEAST_TELLING_SHARE: f64 = 0.001;
/// With less than this part of the run in matched paths, the verdict says so.
const LEAST_OVERLAP: f64 = 0.5;
/// Rounding must not count as a change where the threshold is 0.
const ROUNDING: f64 = 1e-9;

/// The settings of a comparison.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Gate {
    /// By what fraction the run or a path may be worse.
    pub threshold: f64,
    /// Paths below this part of the run are not tested.
    pub min_share: f64,
    /// A change of less than this does not count. It is in the metric's unit, which for a time is seconds.
    pub min_change: f64,
    /// Whether to test the whole run alone.
    pub is_total_only: bool,
}

impl Default for Gate {
    fn default() -> Self {
        Self { threshold: 0.05, min_share: 0.01, min_change: 0.0, is_total_only: false }
    }
}

/// What is to be tested of the call paths.
#[derive(Default)]
struct Tests {
    /// Each with whether no other has a part of its values.
    matched: Vec<(Change, bool)>,
    unmatched: Vec<Change>,
    /// The exclusive values of all but the smallest matched paths.
    own: Vec<Samples>,
    /// The part of the run that is in matched paths.
    overlap: f64,
}

fn change_of(pair: Option<&Pair<'_, '_>>, side: Side, samples: Samples, whole: &Samples) -> Change {
    let (path, was) = (
        pair.map_or_else(|| WHOLE_RUN.to_owned(), Pair::path),
        pair.and_then(Pair::former_name).map(str::to_owned),
    );
    let subject = match pair.and_then(|pair| pair.branches[0]).map(|branch| branch.class) {
        None => Subject::WholeRun,
        Some(Class::Mpi | Class::OpenMp | Class::OtherRuntime) => Subject::Waiting,
        Some(_) => Subject::Work,
    };
    Change {
        subject,
        finding: None,
        path,
        was,
        side,
        share: samples.share_of(whole),
        samples,
        detectable: None,
        looks_worse: false,
    }
}

fn weighted_median(mut weighted: Vec<(f64, f64)>) -> Option<f64> {
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut weight_left = weighted.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    weighted.into_iter().find_map(|(value, weight)| {
        weight_left -= weight;
        (weight_left <= 0.0).then_some(value)
    })
}

/// Such as `Elapsed time went from 30.1 s to 34.0 s (+13.0%).`
fn describe_totals(sides: &[Runs<'_>; 2], whole: &Samples) -> String {
    let (profile, metric) = sides[0][0];
    let what = match (whole.basis, profile.caption(metric)) {
        (Basis::Slowest, caption) if caption == "elapsed" => "Elapsed time".to_owned(),
        (Basis::Slowest, caption) => format!("The {caption}"),
        _ if metric.total.mean.is_some() => format!("The {} per rank", metric.name),
        _ => format!("The {} of all threads", metric.name),
    };
    let [before, after] = whole.means().map(|total| quantity(total, &metric.unit));
    format!("{what} went from {before} to {after} ({:+.1}%).", percent_change(whole.means()).unwrap_or(0.0))
}

/// A shell's `run/*` names each file of one TAU run, and its ranks would pass for repetitions.
fn check_whole_runs(runs: &Runs<'_>) -> Result<(), String> {
    let mut folders = std::collections::BTreeSet::new();
    for (profile, _) in runs.iter().filter(|(profile, _)| profile.source.format.as_deref() == Some("tau")) {
        let (name, location) = (profile.source.base_name(), profile.source.location());
        let is_of_one_thread = name
            .strip_prefix("profile.")
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
        let folder = location.strip_suffix(name).unwrap_or_default();
        if is_of_one_thread && !folders.insert(folder.to_owned()) {
            return Err(format!(
                "The files in {folder} are the ranks of one run, and no repetitions; name their folder."
            ));
        }
    }
    Ok(())
}

impl Gate {
    /// Compares runs in the metric that they were read for, in which more is worse.
    pub fn compare(&self, baseline: &[Profile], candidate: &[Profile]) -> Comparison {
        let incomparable = |summary, totals| Comparison {
            verdict: Verdict::Incomparable,
            summary,
            detectable: None,
            totals,
            unit: String::new(),
            changes: Vec::new(),
        };
        let sides = match (usable("baseline", baseline), usable("candidate", candidate)) {
            (Ok(baseline), Ok(candidate)) => [baseline, candidate],
            (Err(reason), _) | (_, Err(reason)) => return incomparable(reason, None),
        };
        let whole = Samples::of_whole_runs(&sides);
        let has_one_unit = sides.iter().flatten().all(|(_, metric)| metric.unit == sides[0][0].1.unit);
        match sides
            .iter()
            .try_for_each(check_whole_runs)
            .and_then(|()| check_alike(&sides))
            .and_then(|()| are_same_runs(&sides))
        {
            Err(reason) if has_one_unit => {
                incomparable(format!("{reason} {}", describe_totals(&sides, &whole)), Some(whole.means()))
            }
            Err(reason) => incomparable(reason, None),
            Ok(is_with_itself) => {
                let mut comparison = self.judge(&sides, whole);
                comparison.summary += if is_with_itself { " Both sides are the same runs." } else { "" };
                comparison
            }
        }
    }

    fn tests(&self, sides: &[Runs<'_>; 2], whole: &Samples) -> Tests {
        let (trees, mut tests, mut matched) =
            (sides.each_ref().map(Tree::of_paths), Tests::default(), [0.0; 2]);
        let is_loose = sides.iter().flatten().any(|(profile, _)| profile.has_loose_inclusives);
        let outer = if is_loose { Side::Exclusive } else { Side::Inclusive };
        for pair in align(&trees) {
            let [inclusive, exclusive] = [outer, Side::Exclusive].map(|side| Samples::of(&pair, side, sides));
            let is_heavy =
                |samples: &Samples| samples.share_of(whole) >= self.min_share && samples.means() != [0.0; 2];
            if let [None, _] | [_, None] = pair.branches {
                let (side, samples) =
                    if pair.is_wrapper { (Side::Exclusive, exclusive) } else { (outer, inclusive) };
                if is_heavy(&samples) && !pair.is_below_unmatched && samples.growth().abs() >= self.min_change
                {
                    let finding =
                        Some(if pair.branches[0].is_some() { Finding::Vanished } else { Finding::Appeared });
                    tests.unmatched.push(Change { finding, ..change_of(Some(&pair), side, samples, whole) });
                }
                continue;
            }
            matched = [0, 1].map(|side| matched[side] + exclusive.per_rank[side] / whole.per_rank[side]);
            tests.own.extend((exclusive.share_of(whole) >= LEAST_TELLING_SHARE).then(|| exclusive.clone()));
            let is_leaf = exclusive == inclusive;
            for (side, samples) in
                (!is_leaf).then_some((Side::Exclusive, exclusive)).into_iter().chain([(outer, inclusive)])
            {
                if is_heavy(&samples) {
                    tests.matched.push((
                        change_of(Some(&pair), side, samples, whole),
                        is_leaf || side == Side::Exclusive,
                    ));
                }
            }
        }
        Tests { overlap: matched[0].max(matched[1]), ..tests }
    }

    fn test(&self, change: &mut Change, noise: &Noise, least_growth: f64) {
        let (margins, size, growth) = (
            noise.margins(&change.samples, change.subject),
            change.samples.means()[0].abs(),
            change.samples.growth(),
        );
        let allowed = (self.threshold.max(ROUNDING) * size).max(self.min_change).max(least_growth);
        let least = allowed.max(margins.critical);
        let by_noise = ((self.threshold * size).max(margins.critical) + margins.power) / size;
        change.looks_worse = growth > allowed.max(margins.alone);
        change.detectable = Some(by_noise.max(least / size))
            .filter(|fraction| !fraction.is_nan() && noise.repetitions != Repetitions::None);
        let is_too_noisy = change.detectable.is_some()
            && self.is_coarse(by_noise, noise)
            && by_noise * size > self.min_change;
        change.finding = match growth {
            _ if growth > least => Some(Finding::Worse),
            _ if -growth > least => Some(Finding::Better),
            _ => is_too_noisy.then_some(Finding::TooNoisy),
        };
    }

    fn is_coarse(&self, detectable: f64, noise: &Noise) -> bool {
        let coarsest = if noise.repetitions == Repetitions::OnOneSide { 2.0 * COARSEST } else { COARSEST };
        detectable > coarsest * self.threshold.max(ROUNDING)
    }

    fn judge(&self, sides: &[Runs<'_>; 2], whole: Samples) -> Comparison {
        let Tests { mut matched, unmatched, own, overlap } =
            if self.is_total_only { Tests::default() } else { self.tests(sides, &whole) };
        let (noise, paths) = (Noise::of(&whole, &own, matched.len() + 1), matched.len());
        // Without repetitions a small path can double by chance, and a wait can even with them.
        for (change, _) in &mut matched {
            let is_erratic = noise.repetitions == Repetitions::None || change.subject == Subject::Waiting;
            self.test(change, &noise, if is_erratic { self.min_share * whole.means()[0] } else { 0.0 });
        }
        let mut total = change_of(None, Side::Inclusive, whole.clone(), &whole);
        self.test(&mut total, &noise, 0.0);
        let is_faster =
            -whole.growth() > noise.margins(&whole, Subject::WholeRun).alone.max(ROUNDING * whole.means()[0]);

        // Sums of many paths are far steadier than the paths, and would flatter the gate.
        let own_tests = || matched.iter().filter(|(_, is_own)| *is_own).map(|(change, _)| change);
        let detectable = weighted_median(
            own_tests().filter_map(|change| Some((change.detectable?, change.share))).collect(),
        )
        .or(total.detectable);
        let noisy_share: f64 = own_tests()
            .filter(|change| change.finding == Some(Finding::TooNoisy))
            .map(|change| change.share)
            .sum();
        let is_mostly_noise = noisy_share > own_tests().map(|change| change.share).sum::<f64>() / 2.0;
        let (is_total_worse, is_total_better) =
            (total.finding == Some(Finding::Worse), total.finding == Some(Finding::Better));
        let mut changes: Vec<_> = [total]
            .into_iter()
            .chain(matched.into_iter().map(|(change, _)| change))
            .chain(unmatched)
            .collect();
        changes.retain(|change| change.finding.is_some());
        for change in changes.iter_mut().filter(|change| is_faster && change.finding == Some(Finding::Worse))
        {
            change.finding = Some(Finding::Note);
        }
        changes.sort_by(|a, b| {
            a.finding.cmp(&b.finding).then(b.samples.growth().abs().total_cmp(&a.samples.growth().abs()))
        });

        // One noisy path decides only if it looks worse, or if what it could hide matters to the whole run.
        let is_doubtful = |change: &Change| {
            let could_hide_much =
                change.detectable.is_some_and(|fraction| self.is_coarse(fraction * change.share, &noise));
            change.finding == Some(Finding::TooNoisy) && (change.looks_worse || could_hide_much)
        };
        let is_in_doubt =
            is_mostly_noise && !is_total_better || !is_faster && changes.iter().any(is_doubtful);
        let (verdict, outcome) = self.conclude(&changes, is_total_worse, is_in_doubt);
        let [before, after] = sides.each_ref().map(|runs| runs.len() as u64);
        let mut summary = format!(
            "{} {outcome} Compared {} with {}, in the total and {}.",
            describe_totals(sides, &whole),
            counted(before, "baseline run"),
            counted(after, "candidate run"),
            counted(paths as u64, "path test"),
        );
        summary += &match detectable {
            Some(fraction) => {
                format!(" A change of {} could have been detected in a typical test.", percent(fraction))
            }
            None => " Without repetitions, noise in the total cannot be told from a change.".to_owned(),
        };
        if overlap < LEAST_OVERLAP && !self.is_total_only {
            summary +=
                &format!(" Only {} of the run is in call paths that both sides have.", percent(overlap));
        }
        Comparison {
            verdict,
            summary,
            detectable,
            totals: Some(whole.means()),
            unit: sides[0][0].1.unit.clone(),
            changes,
        }
    }

    fn conclude(&self, changes: &[Change], is_total_worse: bool, is_in_doubt: bool) -> (Verdict, String) {
        let count = |finding| changes.iter().filter(|change| change.finding == Some(finding)).count() as u64;
        let threshold = percent(self.threshold);
        match (count(Finding::Worse), count(Finding::Note), count(Finding::TooNoisy)) {
            _ if is_total_worse => (Verdict::Regression, format!("That is worse by more than {threshold}.")),
            (worse @ 1.., ..) => (
                Verdict::Regression,
                format!(
                    "It got no faster, and is worse by more than {threshold} in {}.",
                    counted(worse, "test")
                ),
            ),
            _ if is_in_doubt => (
                Verdict::Inconclusive,
                "The runs are too noisy to tell; add repetitions, or raise the threshold.".to_owned(),
            ),
            (_, notes @ 1.., _) => (
                Verdict::Pass,
                format!("It got faster, so what is worse in {} is only noted.", counted(notes, "test")),
            ),
            (_, _, 0) => (Verdict::Pass, format!("Nothing was found worse by more than {threshold}.")),
            (_, _, noisy) => (
                Verdict::Pass,
                format!(
                    "Nothing was found worse by more than {threshold}, but {noisy} had too much noise to tell."
                ),
            ),
        }
    }
}
