//! OTF2 traces: an anchor, the global definitions, and a folder with each location's events.

mod catalog;
mod crew;
mod definitions;
mod grammar;
mod lanes;
mod layout;
mod local;
mod open;
mod operations;
mod paths;
mod posted;
mod ranks;
mod reader;
mod shared;
mod stacks;
mod stream;
pub mod tables;
mod trace;
mod values;

use std::ops::RangeInclusive;

pub use grammar::{Event, events};
pub use layout::Field;
pub use tables::{
    ATTRIBUTES, CALLPATHS, CALLS, COLLECTIVES, COMMUNICATORS, DEFINITIONS, EVENTS, IO, LOCATIONS, MESSAGES,
    METRICS, PROFILE, REGIONS, SAMPLES, STREAMS, TRACES, TRANSFERS,
};
use tracemill_core::{Claim, Format, Group, Listing, Source, Table, Unit, unit};
pub use values::Value;

/// The OTF2 format.
#[derive(Clone, Debug, Default)]
pub struct Otf2 {
    ranks: Vec<RangeInclusive<i64>>,
    until_ns: Option<i64>,
}

impl Otf2 {
    /// Opens the event files of only these ranks.
    #[must_use]
    pub fn ranks(self, ranks: impl IntoIterator<Item = RangeInclusive<i64>>) -> Self {
        Self { ranks: ranks.into_iter().collect(), ..self }
    }

    /// Stops reading each location at this time. The calls that are open then end there, and are marked as repaired.
    #[must_use]
    pub fn until_ns(self, time: i64) -> Self {
        Self { until_ns: Some(time), ..self }
    }
}

/// The location and the extension in a name such as `12.evt`.
fn location_file(name: &str) -> Option<(u64, &'static str)> {
    let (id, extension) =
        name.split_once('.').filter(|(id, _)| id.bytes().all(|byte| byte.is_ascii_digit()))?;
    Some((id.parse().ok()?, ["evt", "def"].into_iter().find(|known| *known == extension)?))
}

impl Format for Otf2 {
    fn name(&self) -> &str {
        "otf2"
    }

    fn tables(&self) -> &[Table] {
        &tables::ALL
    }

    fn options(&self) -> String {
        let ranks = (!self.ranks.is_empty()).then(|| format!("ranks {:?}", self.ranks));
        ranks
            .into_iter()
            .chain(self.until_ns.map(|time| format!("until {time} ns")))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn detect(&self, name: &str, prefix: &[u8]) -> Option<Claim> {
        let is_chunk =
            grammar::Position::start_of(prefix).is_ok() && (name.ends_with(".evt") || name.ends_with(".def"));
        if is_chunk || grammar::magic(prefix).is_ok() {
            return Some(Claim::Content);
        }
        (name.ends_with(".otf2") && !crate::foreign::is_plainly_other(prefix, |_| false))
            .then_some(Claim::Name)
    }

    fn in_run(&self, name: &str) -> bool {
        match name.split_once('/') {
            Some((_, file)) => file.is_empty() || location_file(file).is_some(),
            None => name.ends_with(".otf2") || name.ends_with(".def") || location_file(name).is_some(),
        }
    }

    fn anchor_of(&self, name: &str) -> Option<String> {
        let stem = name.split_once('/').map_or(name.strip_suffix(".def"), |(folder, _)| Some(folder))?;
        self.in_run(name).then(|| format!("{stem}.otf2"))
    }

    fn group(&self, listing: &Listing<'_>) -> Vec<Group> {
        let traces = listing.files().filter_map(|name| Some((name, name.strip_suffix(".otf2")?))).map(
            |(anchor, stem)| {
                let of_locations = listing.files_in(stem).into_iter().filter(|name| self.in_run(name));
                Group::anchored(anchor, of_locations.chain([format!("{stem}.def")]))
            },
        );
        // A run that was killed leaves these alone.
        let orphans = listing
            .files()
            .filter(|name| name.ends_with(".evt") || name.ends_with(".def"))
            .filter(|name| location_file(name).is_some());
        traces.chain([Group::of_folder(orphans.map(str::to_owned))]).collect()
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        let format = self.clone();
        unit(move |out| open::open(&format, source, out))
    }
}
