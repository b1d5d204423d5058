//! Tells a copy that is cut, or lacks some of its files, from another source.

use std::collections::{HashMap, HashSet};

use tracemill_core::Result;

use super::plan::{Plan, Reason};
use super::survey::Survey;
use crate::dataset::format::journal::Content;
use crate::dataset::read::index::Slot;

/// A short start can be common to very many sources.
const MOST_SUSPECTS: usize = 16;

fn are_at_odds(a: Option<i64>, b: Option<i64>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a != b)
}

fn are_among(some: &[i64], all: &[i64]) -> bool {
    let all: HashSet<_> = all.iter().collect();
    !some.is_empty() && some.iter().all(|mark| all.contains(mark))
}

impl Content {
    pub(super) fn is_of_another_job_than(&self, other: &Self) -> bool {
        are_at_odds(self.job, other.job)
    }

    pub(super) fn has_marks(&self) -> bool {
        !self.files.is_empty()
    }

    /// Under whatever names.
    pub(super) fn has_the_files_of(&self, other: &Self) -> bool {
        are_among(&other.files, &self.files)
    }

    /// Whether it is the same run with fewer files, of which a few may be new.
    pub(super) fn has_lost_files_of(&self, other: &Self) -> bool {
        let others: HashSet<_> = other.files.iter().collect();
        let shared = self.files.iter().filter(|file| others.contains(file)).count();
        self.files.len() < other.files.len()
            && 2 * shared > self.files.len()
            && self.files.iter().take(2).any(|large| others.contains(large))
    }

    pub(super) fn is_part_of(&self, whole: &Self) -> bool {
        if !whole.has_rows || self.is_of_another_job_than(whole) || are_at_odds(self.kind, whole.kind) {
            return false;
        }
        if !self.has_marks() || !whole.has_marks() {
            return self.is_damaged && !whole.is_damaged && self.job.is_some() && self.job == whole.job;
        }
        // Damage to a compression's last bytes costs no content.
        let is_smaller = (self.bytes, self.is_unpacked_whole) < (whole.bytes, whole.is_unpacked_whole);
        is_smaller
            && (are_among(&self.files, &whole.files)
                || self.may_be_cut && are_among(&self.blocks, &whole.blocks))
    }
}

/// For each source that may be a part, those that may be its whole.
fn suspects(survey: &Survey) -> Result<HashMap<Slot, Vec<Slot>>> {
    let mut probes = Vec::new();
    survey.for_each_content(|slot, content| {
        if survey.index.held(slot).is_some() {
            probes.extend(content.probes(survey.index.has_runs).map(|probe| (probe, slot, content.bytes)));
        }
    })?;
    probes.sort_unstable();
    let mut suspects = HashMap::<_, Vec<_>>::new();
    survey.for_each_content(|whole, content| {
        for clue in content.clues().filter(|_| content.has_rows) {
            let rest = &probes[probes.partition_point(|&(probe, ..)| probe < clue)..];
            for &(_, part, bytes) in rest.iter().take_while(|(probe, ..)| *probe == clue) {
                let can_hold_it = part != whole && (bytes <= content.bytes || !content.has_marks());
                if can_hold_it && (survey.is_in_scope(part) || survey.is_in_scope(whole)) {
                    let wholes = suspects.entry(part).or_default();
                    wholes.extend((wholes.len() < MOST_SUSPECTS).then_some(whole));
                }
            }
        }
    })?;
    Ok(suspects)
}

pub(super) fn drop_lesser_copies(survey: &Survey, plan: &mut Plan) -> Result<()> {
    if survey.index.probes.is_empty() && !survey.index.has_runs {
        return Ok(());
    }
    let mut suspects: Vec<_> = suspects(survey)?.into_iter().collect();
    suspects.sort_unstable();
    let contents = survey.contents(
        &suspects.iter().flat_map(|(part, wholes)| wholes.iter().chain([part])).copied().collect(),
    )?;
    let rows = |slot| survey.index.held(slot).map_or(u64::MAX, |held| held.rows);
    for (part, wholes) in suspects {
        // A larger source can have a file's bytes and fail to read them.
        let is_whole =
            |whole: &Slot| contents[&part].is_part_of(&contents[whole]) && rows(part) <= rows(*whole);
        if let Some(whole) = wholes.into_iter().find(is_whole) {
            plan.merge(&survey.index, part, whole, Reason::Lesser);
        }
    }
    Ok(())
}
