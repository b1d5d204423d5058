//! Collapsed stacks, the input of flame graphs.

use std::io::Write;

use crate::{Group, Profile};
use tracemill_core::{Error, Result};

use tracemill_sinks::printable;

/// Writes a line per call path, with its exclusive value as a whole number: microseconds for a time.
///
/// With several profiles, each lies under a frame that names its source.
pub fn write_folded(profiles: &[Profile], out: impl Write) -> Result<()> {
    write_folded_group(Group { profiles, is_whole: true }, out)
}

/// Like [`write_folded`], for some of the profiles.
pub fn write_folded_group(group: Group<'_>, mut out: impl Write) -> Result<()> {
    let shown: Vec<_> =
        group.profiles.iter().filter_map(|profile| Some((profile, profile.chosen()?))).collect();
    for &(profile, metric) in &shown {
        let source = (shown.len() > 1 || !group.is_whole).then(|| profile.source.location());
        for node in profile.pre_order() {
            let weight =
                (metric.at(node).own().amount() * if metric.is_time() { 1e6 } else { 1.0 }).round() as u64;
            if weight > 0 {
                let frames = source.as_deref().into_iter().chain(profile.frames(node));
                let frames: Vec<_> = frames
                    .map(|name| printable(if name.is_empty() { "?" } else { name }).replace(';', ","))
                    .collect();
                writeln!(out, "{} {weight}", frames.join(";")).map_err(Error::Output)?;
            }
        }
    }
    out.flush().map_err(Error::Output)
}
