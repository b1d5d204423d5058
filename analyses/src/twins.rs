//! A folder of Score-P can hold one run twice, as a profile and as a trace. It counts once.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use tracemill_core::SourceInfo;

use crate::Profile;

/// Score-P's names for them, before the suffix of any compression.
const NAMES: [(&str, &str); 2] = [("cube", "profile.cubex"), ("otf2", "traces.otf2")];

/// A hash of its folder, and whether it is the trace.
fn key(source: &SourceInfo) -> Option<(u64, bool)> {
    let name = source.base_name();
    let is_called =
        |usual: &str| name.strip_prefix(usual).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let (format, _) = NAMES
        .into_iter()
        .find(|&(format, usual)| source.format.as_deref() == Some(format) && is_called(usual))?;
    Some((FixedState::default().hash_one(source.location().strip_suffix(name)?), format == "otf2"))
}

/// The better one has the higher figures. A profile has every metric, and is whole even where tracing was switched off.
fn merit(profile: &Profile) -> [bool; 3] {
    [
        profile.chosen().is_some(),
        !profile.source.status.is_damaged(),
        profile.source.format.as_deref() == Some("cube"),
    ]
}

/// What a source is to those before it.
pub(crate) enum Relation {
    New,
    /// The twin of the one at this position of those that are still held.
    Twin(usize),
    /// The twin of one that has been handed on.
    TooLate,
}

/// Remembers the sources that may yet get a twin.
#[derive(Debug, Default)]
pub(crate) struct Twins(HashSet<(u64, bool)>);

impl Twins {
    pub(crate) fn relate<'a>(
        &mut self,
        source: &SourceInfo,
        held: impl DoubleEndedIterator<Item = &'a SourceInfo> + ExactSizeIterator,
    ) -> Relation {
        let Some((folder, is_trace)) = key(source) else { return Relation::New };
        if !self.0.remove(&(folder, !is_trace)) {
            self.0.insert((folder, is_trace));
            return Relation::New;
        }
        { held }
            .rposition(|other| key(other) == Some((folder, !is_trace)))
            .map_or(Relation::TooLate, Relation::Twin)
    }

    /// Gives `profile` back, unless it is a twin. The better of the two then stands in `held`.
    pub(crate) fn admit(&mut self, profile: Profile, held: &mut [Profile]) -> Option<Profile> {
        match self.relate(&profile.source, held.iter().map(|profile| &profile.source)) {
            Relation::New => return Some(profile),
            Relation::Twin(position) => held[position].join_twin(profile),
            Relation::TooLate => {}
        }
        None
    }
}

impl Profile {
    pub(crate) fn join_twin(&mut self, mut other: Self) {
        if merit(&other) > merit(self) {
            std::mem::swap(self, &mut other);
        }
        if other.source.status.is_damaged() && other.source.format.as_deref() == Some("otf2") {
            self.notes.push("the trace beside it is damaged, so its waits are left out".to_owned());
        }
        self.trace = self.trace.take().or(other.trace);
        self.twin = Some(other.source.base_name().to_owned());
    }
}
