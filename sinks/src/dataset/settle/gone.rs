//! Drops the sources that no path stands for any more, and forgets the paths that content has moved away from.

use std::collections::{HashMap, HashSet};

use tracemill_core::{Result, Status};

use super::meeting::Meeting;
use super::paths::Losers;
use super::plan::{Plan, Reason};
use super::survey::Survey;
use crate::dataset::format::journal::Entry;
use crate::dataset::read::index::{Held, Slot};

/// The best that can be said of a source's paths.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Presence {
    NoPath,
    Gone,
    There,
    Met,
}

struct GonePath {
    archive: Option<i64>,
    is_among_inputs: bool,
}

impl Held {
    /// Whether it is only a note on a file, which goes with the file.
    pub(crate) fn is_a_note(&self) -> bool {
        !self.has_content() && self.status != Status::Ok
    }
}

/// Those of these sightings whose paths are gone.
fn look_for(survey: &Survey, meeting: &Meeting, positions: &HashSet<u32>) -> Result<HashMap<u32, GonePath>> {
    let mut gone = HashMap::new();
    if !positions.is_empty() {
        survey.layout.read_journal(|position, entry| {
            if let Entry::Sighting(sighting) = entry
                && positions.contains(&position)
                && meeting.is_gone(&sighting)
            {
                gone.insert(
                    position,
                    GonePath { archive: sighting.archive, is_among_inputs: meeting.covers(&sighting.place) },
                );
            }
            Ok(())
        })?;
    }
    Ok(gone)
}

/// Without a meeting, only sources that have lost a path are looked for.
pub(super) fn drop_what_is_gone(
    survey: &Survey,
    meeting: Option<&Meeting>,
    losers: &Losers,
    plan: &mut Plan,
) -> Result<()> {
    let (index, nothing_met) = (&survey.index, Meeting::default());
    let is_a_note = |slot| meeting.is_some() && index.held(slot).is_some_and(Held::is_a_note);
    let meeting = meeting.unwrap_or(&nothing_met);
    let (mut presence, mut notes_met) = (vec![Presence::NoPath; index.slots()], HashSet::new());
    for (seen, slot) in plan.sightings(index).filter(|(seen, _)| meeting.has_met(seen.position)) {
        presence[slot.0 as usize] = Presence::Met;
        notes_met.extend(seen.stamp.filter(|_| is_a_note(slot)));
    }
    let matters = |slot: Slot| {
        presence[slot.0 as usize] == Presence::Met || losers.contains_key(&slot) || is_a_note(slot)
    };
    let unmet: Vec<_> = plan
        .sightings(index)
        .filter(|&(seen, slot)| !meeting.has_met(seen.position) && matters(slot))
        .collect();
    let gone = look_for(survey, meeting, &unmet.iter().map(|(seen, _)| seen.position).collect())?;
    let unmet: Vec<_> = unmet.into_iter().map(|(seen, slot)| (*seen, slot)).collect();
    for (seen, slot) in &unmet {
        // Other inputs may be on a file system that this node lacks, so a skipped file must be missed here, or have moved here.
        let is_skipped = index.held(*slot).is_some_and(|held| held.status == Status::Skipped);
        let has_moved = seen.stamp.is_some_and(|stamp| notes_met.contains(&stamp));
        let is_gone =
            gone.get(&seen.position).is_some_and(|path| !is_skipped || path.is_among_inputs || has_moved);
        let best = &mut presence[slot.0 as usize];
        *best = if is_gone { Presence::Gone } else { Presence::There }.max(*best);
    }

    let lost_ones = losers.iter().map(|(&slot, &reason)| (slot, reason));
    let notes = unmet.iter().filter(|(_, slot)| is_a_note(*slot)).map(|&(_, slot)| (slot, Reason::Gone));
    for (slot, reason) in lost_ones.chain(notes) {
        // A file that is gone keeps its rows, though a copy of it lies over another.
        let is_needed = if reason == Reason::Lesser { Presence::Gone } else { Presence::There };
        if presence[slot.0 as usize] < is_needed {
            plan.drop_key(index, slot, reason);
        }
    }
    for (seen, slot) in unmet {
        let is_spare = presence[slot.0 as usize] == Presence::Met || plan.dropped.contains_key(&slot.0);
        if let Some(path) = gone.get(&seen.position).filter(|_| is_spare) {
            plan.forgotten.insert(seen.position);
            plan.lost_archives.extend(path.archive);
        }
    }
    Ok(())
}
