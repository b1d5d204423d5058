//! Decides which source a path stands for, where it has had several.

use std::collections::{BTreeMap, HashMap, HashSet};

use tracemill_core::Result;

use super::meeting::Meeting;
use super::plan::{Plan, Reason};
use super::survey::Survey;
use crate::dataset::format::journal::Content;
use crate::dataset::read::index::{Index, Seen, Slot};

/// The sources that have lost a path, and why.
pub(super) type Losers = BTreeMap<Slot, Reason>;

/// What a newcomer at a path means for the source that was there.
#[derive(PartialEq)]
enum Effect {
    Replaces,
    /// It is an empty, cut or unreadable version of it.
    None,
    /// It is the start of another run, which will replace the source once it is whole.
    Waits,
}

struct Judge<'a> {
    index: &'a Index,
    contents: HashMap<Slot, Content>,
}

impl Judge<'_> {
    fn effect(&self, new: Slot, old: Slot, plan: &Plan) -> Effect {
        let Some(old_held) = self.index.held(old).filter(|held| held.has_content()) else {
            return Effect::Replaces;
        };
        let (Some(new_content), Some(old_content)) = (self.contents.get(&new), self.contents.get(&old))
        else {
            return Effect::None;
        };
        let new_held = self.index.held(new);
        let has_content = new_held.map_or(new_content.has_rows, |held| held.has_content());
        if !has_content || plan.heirs.contains_key(&new) || new_content.is_part_of(old_content) {
            return Effect::None;
        }
        let has_fewer_rows = new_held.is_some_and(|held| held.rows < old_held.rows);
        if has_fewer_rows && new_content.has_lost_files_of(old_content) {
            return Effect::None;
        }
        let has_lost_nothing = new_content.has_the_files_of(old_content) && !has_fewer_rows;
        if new_content.is_damaged && !has_lost_nothing {
            return match (
                new_content.is_of_another_job_than(old_content),
                old_content.is_damaged && !has_fewer_rows,
            ) {
                (_, true) => Effect::Replaces,
                (true, false) => Effect::Waits,
                (false, false) => Effect::None,
            };
        }
        let is_newer = new_held.is_some_and(|held| held.modified > old_held.modified);
        let has_lost_files = !old_content.has_marks() && new_content.is_run && has_fewer_rows && !is_newer;
        if has_lost_files { Effect::None } else { Effect::Replaces }
    }

    /// `history` is the sightings of one path, from the first to the last.
    fn follow(&self, history: &[Seen], plan: &mut Plan, losers: &mut Losers) {
        let mut standing: Vec<(u32, Slot)> = Vec::new();
        for next in history {
            let mut slot = plan.last_heir(next.slot);
            // Only the last can be a start that waits, so the first is the best that the path has had.
            let is_lesser =
                |&(_, old): &(u32, Slot)| old != slot && self.effect(next.slot, old, plan) == Effect::None;
            if !standing.iter().any(|&(_, old)| old == slot)
                && let Some(&(_, old)) = standing.iter().find(|old| is_lesser(old))
            {
                plan.redirected.insert(next.position, old);
                losers.entry(slot).or_insert(Reason::Lesser);
                slot = old;
            }
            for (position, old) in std::mem::take(&mut standing) {
                if old != slot && self.effect(slot, old, plan) != Effect::Replaces {
                    standing.push((position, old));
                    continue;
                }
                plan.forgotten.insert(position);
                if old != slot {
                    losers.insert(old, Reason::Replaced);
                }
            }
            standing.push((next.position, slot));
        }
    }
}

pub(super) fn follow(survey: &Survey, meeting: Option<&Meeting>, plan: &mut Plan) -> Result<Losers> {
    let index = &survey.index;
    let histories =
        || index.sightings.chunk_by(|a, b| a.path_id == b.path_id).filter(|history| history.len() > 1);
    let contested = histories().filter(|history| history.iter().any(|seen| seen.slot != history[0].slot));
    let slots: HashSet<_> =
        contested.flatten().flat_map(|seen| [seen.slot, plan.last_heir(seen.slot)]).collect();
    let (judge, mut losers) = (Judge { index, contents: survey.contents(&slots)? }, Losers::new());
    for history in histories() {
        // A run that was killed can have left a later sighting than the one that holds now.
        let mut history = history.to_vec();
        history.sort_by_key(|seen| meeting.is_some_and(|meeting| meeting.has_met(seen.position)));
        judge.follow(&history, plan, &mut losers);
    }
    Ok(losers)
}
