//! Puts a profile's metrics into the tree of its `remapping.spec`.

use foldhash::HashMap;

use super::records::Metric;

/// The specification's metrics, in which one without an expression stands for the profile's own of
/// that name. The profile's other metrics follow as roots.
pub(super) fn apply(own: Vec<Metric>, specified: Vec<Metric>) -> Vec<Metric> {
    let positions: HashMap<String, usize> = own.iter().map(|metric| metric.name.clone()).zip(0..).collect();
    let mut own: Vec<_> = own.into_iter().map(Some).collect();
    let remapped = specified.into_iter().map(|specified| {
        match positions.get(&specified.name).and_then(|&position| own[position].take()) {
            Some(own) if specified.expression.is_empty() => {
                Metric { parent: specified.parent, is_ghost: specified.is_ghost, ..own }
            }
            _ => Metric { id: None, ..specified },
        }
    });
    let mut metrics: Vec<_> = remapped.collect();
    metrics.extend(own.into_iter().flatten().map(|metric| Metric { parent: None, ..metric }));
    metrics
}
