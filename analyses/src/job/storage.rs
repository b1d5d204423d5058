//! Where a job's files lie on Lustre.

use std::collections::BTreeMap;

use super::layer::{Layer, READ, WRITE};
use super::{File, Job};

/// A storage target, and the files that lie on it alone.
#[derive(Debug)]
pub(crate) struct Target<'a> {
    pub(crate) id: i64,
    pub(crate) files: Vec<&'a File>,
    /// Their bytes over their read and write time, which is what one rank gets.
    pub(crate) rate: f64,
}

impl Job {
    /// Those with files that moved at least `least_bytes`, from the slowest up.
    pub(crate) fn targets(&self, least_bytes: f64) -> Vec<Target<'_>> {
        let mut by_target = BTreeMap::<_, Vec<_>>::new();
        for file in self.in_layers(&[Layer::Posix]).filter(|file| file.counters.all_bytes() >= least_bytes) {
            if let Some(target) = self.stripings.get(&file.id).and_then(|striping| striping.only_target()) {
                by_target.entry(target).or_default().push(file);
            }
        }
        let with_rate = |(id, files): (i64, Vec<_>)| {
            let sum = |value: fn(&File) -> f64| files.iter().copied().map(value).sum::<f64>();
            let rate = sum(|file| file.counters.all_bytes())
                / sum(|file| file.counters.times[READ] + file.counters.times[WRITE]);
            rate.is_finite().then_some(Target { id, files, rate })
        };
        let mut targets: Vec<_> = by_target.into_iter().filter_map(with_rate).collect();
        targets.sort_by(|a, b| a.rate.total_cmp(&b.rate));
        targets
    }

    /// The files, and their bytes, by the most stripes that they have.
    pub(crate) fn by_stripes(&self) -> BTreeMap<i64, (u64, f64)> {
        let mut groups = BTreeMap::<_, (u64, f64)>::new();
        for file in self.in_layers(&[Layer::Posix]) {
            if let Some(striping) = self.stripings.get(&file.id).filter(|striping| striping.most_stripes > 0)
            {
                let (files, bytes) = groups.entry(striping.most_stripes).or_default();
                (*files, *bytes) = (*files + 1, *bytes + file.counters.all_bytes());
            }
        }
        groups
    }
}
