//! The waits that a trace shows, and who caused them.

use tracemill_aggregators::otf2::waits::Kind;

use super::case::{Case, RunRule};
use crate::diagnose::rule::{NAMED_PLACES, Raised, thresholds};
use crate::show::words::{percent, seconds};
use crate::waited::{ByRank, Place};

/// The bound is the most that one rank has lost.
fn waits(case: &Case<'_>, kind: Kind, remedy: &'static str) -> Option<Raised> {
    let places = Vec::from_iter(case.profile.trace.as_ref()?.waited.of_kind(kind));
    let total = |part: fn(&Place) -> &ByRank| ByRank::total(places.iter().copied().map(part));
    let (by_rank, by_cause) = (total(|place| &place.by_rank), total(|place| &place.by_cause));
    let ((rank, bound), (cause, caused)) = (by_rank.most(), by_cause.most());
    let describe = |place: &&Place| {
        format!(
            "{} (up to {}, mostly for rank {})",
            place.path,
            seconds(place.by_rank.most().1),
            place.by_cause.most().0
        )
    };
    Some(Raised {
        bound,
        evidence: format!(
            "Rank {rank} loses the most, {}, and all ranks together {}. Of that, {} is spent waiting for rank {cause}.",
            seconds(bound),
            seconds(by_rank.sum()),
            percent(caused / by_rank.sum()),
        ),
        places: places.len(),
        costliest: places.iter().take(NAMED_PLACES).map(describe).collect(),
        remedy,
    })
}

thresholds! {
    /// Ranks wait for messages that have not been sent yet.
    LateSender = "late-sender" {}
}

impl RunRule for LateSender {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        waits(
            case,
            Kind::LateSender,
            "Have the late rank send sooner or do less before it sends, or let the receiver work until the message is there.",
        )
    }
}

thresholds! {
    /// Ranks wait in collective operations for one that comes late.
    LateToCollective = "late-to-collective" {}
}

impl RunRule for LateToCollective {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        waits(
            case,
            Kind::Collective,
            "See what the late rank does before the operation (`otf2 timeline --ranks`), and share that work out.",
        )
    }
}
