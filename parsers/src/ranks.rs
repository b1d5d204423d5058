//! Finding the ranks that a run lacks.

use tracemill_core::{Cause, Damage};

const MOST_RANGES_NAMED: usize = 10;

/// The damage if `present` lacks any of the ranks from 0 up to its highest, or up to `count`.
pub(crate) fn missing(present: impl IntoIterator<Item = i32>, count: i64, what: &str) -> Option<Damage> {
    let mut present: Vec<_> = present.into_iter().map(i64::from).filter(|&rank| rank >= 0).collect();
    present.sort_unstable();
    let starts = [0].into_iter().chain(present.iter().map(|rank| rank + 1));
    let gaps = starts.zip(present.iter().copied().chain([count])).filter(|(start, end)| start < end);
    let total: i64 = gaps.clone().map(|(start, end)| end - start).sum();
    let name = |(start, end): (i64, i64)| {
        if end == start + 1 { start.to_string() } else { format!("{start}-{}", end - 1) }
    };
    let named: Vec<_> = gaps.map(name).take(MOST_RANGES_NAMED).collect();
    (total > 0).then(|| {
        Cause::Missing(format!("{what} is missing for {total} of the ranks: {}", named.join(", "))).into()
    })
}
