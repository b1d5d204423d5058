//! Tells which runs are of one program.

use std::collections::HashSet;

use crate::model::{Class, Profile, Side};

/// Fewer regions of its own say too little about a program.
const LEAST_REGIONS: usize = 3;
const LEAST_OVERLAP: f64 = 0.5;
/// Any program has these.
const COMMON: [&str; 5] =
    ["main", "int main(int, char **)", "MAIN__", ".TAU application", "APEX MAIN THREAD"];

/// Executables are often built for one size, as `bt.B.16` is, and lines move.
fn without_digits(name: &str) -> String {
    name.replace(|character: char| character.is_ascii_digit(), "")
}

struct Program {
    format: Option<String>,
    name: Option<String>,
    regions: HashSet<String>,
}

impl Program {
    fn of(profile: &Profile) -> Self {
        let regions = profile.chosen().map(|metric| metric.hot_spots(Side::Inclusive)).unwrap_or_default();
        let is_own = |region: &u32| {
            let is_generic =
                COMMON.contains(&profile.name(*region)) || profile.name(*region).starts_with("OpenMP_");
            profile.class(*region) == Class::Computation && profile.is_whole_run() && !is_generic
        };
        let own: Vec<_> = regions
            .into_iter()
            .map(|(region, _)| region)
            .filter(is_own)
            .map(|region| profile.name(region))
            .collect();
        Self {
            format: profile.source.format.clone(),
            name: profile
                .source
                .provenance
                .program
                .clone()
                .or(own.first().map(|&outermost| outermost.to_owned())),
            regions: own.into_iter().map(without_digits).collect(),
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        let fewer = self.regions.len().min(other.regions.len());
        let overlaps =
            || self.regions.intersection(&other.regions).count() as f64 >= LEAST_OVERLAP * fewer as f64;
        let [name, other_name] = [self, other].map(|program| program.name.as_deref().map(without_digits));
        self.format == other.format && if fewer >= LEAST_REGIONS { overlaps() } else { name == other_name }
    }
}

/// A name for each run's program, which is the same for runs that have most of their functions in common.
pub(crate) fn programs<'a>(profiles: impl Iterator<Item = &'a Profile>) -> Vec<String> {
    let mut known: Vec<(Program, String)> = Vec::new();
    let name = |profile| {
        let program = Program::of(profile);
        if let Some((_, name)) = known.iter().find(|(other, _)| program.is_like(other)) {
            return name.clone();
        }
        let namesakes = known
            .iter()
            .filter(|(other, _)| other.name == program.name && other.format == program.format)
            .count();
        let mut name = program.name.clone().unwrap_or_else(|| "unnamed".to_owned());
        name.extend((namesakes > 0).then(|| format!(" ({})", namesakes + 1)));
        known.push((program, name.clone()));
        name
    };
    profiles.map(name).collect()
}
