//! What of a source an analysis looks at.

use std::ops::RangeInclusive;

use regex::RegexSet;
use tracemill_core::{Error, Result};

/// Names of regions. `*` stands for any text, and an argument list such as `()` may be left off.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    pub(crate) given: Vec<String>,
    set: RegexSet,
}

impl Patterns {
    fn add(&mut self, pattern: &str) -> Result<()> {
        self.given.push(pattern.to_owned());
        let expression = |pattern: &String| {
            let name = pattern.split('*').map(regex::escape).collect::<Vec<_>>().join(".*");
            // A declaration may also have a type in front, as `int main(int, char **)` does.
            format!(r"(?s)^(?:{name}|(?:[\w:<>*&]+ )*{name}\(.*)$")
        };
        self.set = RegexSet::new(self.given.iter().map(expression))
            .map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    /// The given patterns that match.
    pub(crate) fn matching(&self, name: &str) -> impl Iterator<Item = &String> {
        self.set.matches(name).into_iter().map(|position| &self.given[position])
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        !self.is_empty() && self.set.is_match(name)
    }
}

/// A choice of ranks, such as `0-3,8`. The default takes all.
#[derive(Clone, Debug, Default)]
pub struct Ranks(Vec<RangeInclusive<i64>>);

impl Ranks {
    /// Whether every rank is taken.
    pub fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that are, in order; none for all.
    pub fn ranges(&self) -> &[RangeInclusive<i64>] {
        &self.0
    }

    /// Whether this one is.
    pub fn has(&self, rank: i64) -> bool {
        self.is_all() || self.0.iter().any(|range| range.contains(&rank))
    }

    /// How many of so many ranks are.
    pub(crate) fn count_below(&self, ranks: u64) -> u64 {
        let within = |range: &RangeInclusive<i64>| {
            (range.end().unsigned_abs().saturating_add(1))
                .min(ranks)
                .saturating_sub(range.start().unsigned_abs())
        };
        if self.is_all() { ranks } else { self.0.iter().map(within).sum() }
    }
}

impl std::str::FromStr for Ranks {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let [first, last] = [first, last].map(|rank| rank.trim().parse::<u32>().ok().map(i64::from));
            Some(first?..=last?).filter(|range| !range.is_empty())
        };
        let mut ranges = (text.split(',').map(range).collect::<Option<Vec<_>>>())
            .ok_or_else(|| Error::Invalid(format!("`{text}` is no list of ranks; write one as 0-3,8")))?;
        ranges.sort_by_key(|range| *range.start());
        ranges.dedup_by(|next, joined| {
            let overlaps = next.start() <= joined.end();
            if overlaps {
                *joined = *joined.start()..=*joined.end().max(next.end());
            }
            overlaps
        });
        Ok(Self(ranges))
    }
}

/// What of each source an analysis looks at. The default is all of its time.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub(crate) metric: Option<String>,
    pub(crate) focus: Patterns,
    pub(crate) without: Patterns,
    pub(crate) ranks: Ranks,
    pub(crate) has_all_threads: bool,
}

impl View {
    /// `time` is any source's wall clock, whatever its own name for it. Without a metric, analyses show the time, or
    /// else a source's first metric.
    pub fn of_metric(metric: Option<&str>) -> Self {
        Self { metric: metric.map(str::to_owned), ..Self::default() }
    }

    /// Counts only what happens in this region, and in others so named. `*` stands for any text.
    pub fn focus(mut self, region: &str) -> Result<Self> {
        self.focus.add(region).map(|()| self)
    }

    /// Leaves out this region, with all that it calls.
    pub fn without(mut self, region: &str) -> Result<Self> {
        self.without.add(region).map(|()| self)
    }

    /// Counts only these ranks.
    #[must_use]
    pub fn ranks(self, ranks: Ranks) -> Self {
        Self { ranks, ..self }
    }

    /// Takes every CPU thread for a worker, as a program on pthreads needs.
    #[must_use]
    pub fn all_threads(self) -> Self {
        Self { has_all_threads: true, ..self }
    }

    /// Whether it leaves out some call paths.
    pub(crate) fn narrows(&self) -> bool {
        !self.focus.is_empty() || !self.without.is_empty()
    }

    /// What it leaves out, for a heading.
    pub(crate) fn describe(&self) -> Option<String> {
        let of = |word: &str, patterns: &Patterns| {
            (!patterns.is_empty()).then(|| format!("{word} {}", patterns.given.join(", ")))
        };
        let ranks = (!self.ranks.is_all()).then(|| "on some ranks".to_owned());
        let parts: Vec<_> =
            [of("within", &self.focus), of("without", &self.without), ranks].into_iter().flatten().collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_is_named_with_or_without_its_arguments() {
        let view =
            View::default().focus("MPI_Init").unwrap().focus("main").unwrap().focus("solve_*").unwrap();
        for name in ["MPI_Init", "MPI_Init()", "int main(int, char **)", "solve_x"] {
            assert!(view.focus.matches(name), "{name}");
        }
        for name in ["MPI_Init_thread", "domain()", "OpenMP_Work_Loop main", "resolve_x"] {
            assert!(!view.focus.matches(name), "{name}");
        }
    }

    #[test]
    fn ranks_that_are_named_twice_count_once() {
        assert_eq!("8,0-3,2-5,100".parse::<Ranks>().unwrap().count_below(9), 7);
        assert!("3-1".parse::<Ranks>().is_err() && "-1".parse::<Ranks>().is_err());
    }
}
