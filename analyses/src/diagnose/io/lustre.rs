//! Lustre's stripes and storage targets.

use super::picked::{Case, GIB, IoRule, MIB, Picked};
use crate::diagnose::rule::{NAMED_PLACES, Raised, thresholds};
use crate::job::File;
use crate::job::cost::{DATA, median};
use crate::job::layer::Counters;
use crate::job::layer::Layer::{MpiIo, Posix};
use crate::job::storage::Target;
use crate::show::words::{bytes, counted};

thresholds! {
    /// A storage target is far slower than the others.
    ///
    /// Only a file with one stripe tells which target its time went to.
    SlowTarget = "slow-target" {
        /// Of a file that counts.
        least_bytes = 16.0 * MIB,
        /// The targets that such files must be on.
        least_targets = 8.0,
        /// The files on a slow one.
        least_files = 3.0,
        /// Its rate is at most this part of the median.
        rate_share = 0.25,
    }
}

impl IoRule for SlowTarget {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let mut targets = case.job.targets(self.least_bytes);
        let (count, usual) = (targets.len(), median(targets.iter().map(|target| target.rate))?);
        targets.retain(|target| {
            count as f64 >= self.least_targets
                && target.files.len() as f64 >= self.least_files
                && target.rate <= self.rate_share * usual
        });
        let picked = Picked::all(targets.iter().flat_map(|target| target.files.iter().copied()), DATA)?;
        let describe = |Target { id, files, rate }: &Target<'_>| {
            format!("Target {id} gives its {} {}/s each. ", counted(files.len() as u64, "file"), bytes(*rate))
        };
        let mut evidence: String = targets.iter().take(NAMED_PLACES).map(describe).collect();
        evidence.extend(
            (targets.len() > NAMED_PLACES)
                .then(|| format!("{} more are slow too. ", targets.len() - NAMED_PLACES)),
        );
        evidence += &format!("The median of {count} targets is {}/s.", bytes(usual));
        let remedy = "This is the site's to mend, so report the target. Until then, keep new files off it (`lfs setstripe -o`, or a pool).";
        Some(picked.raise(case.job, evidence, remedy))
    }
}

thresholds! {
    /// Many ranks share a large file that has one stripe.
    SingleStripe = "single-stripe" {
        /// Of a file, in POSIX or MPI-IO.
        least_ranks = 8.0,
        /// Read and written.
        least_bytes = GIB,
    }
}

impl IoRule for SingleStripe {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let job = case.job;
        let ranks =
            |file: &File| job.as_seen_by(MpiIo, file).map_or(file.ranks, |above| above.ranks.max(file.ranks));
        let is_narrow = |file: &&File| {
            file.counters.all_bytes() >= self.least_bytes
                && ranks(file) >= self.least_ranks
                && job.stripings.get(&file.id).is_some_and(|striping| striping.most_stripes == 1)
        };
        let picked = Picked::all(job.in_layers(&[Posix]).filter(is_narrow), DATA)?;
        let (largest, _) =
            picked.0.iter().max_by(|a, b| a.0.counters.all_bytes().total_cmp(&b.0.counters.all_bytes()))?;
        let evidence = format!(
            "{} go through files with one stripe. The largest has {}, who all use {}.",
            bytes(picked.sum(Counters::all_bytes)),
            counted(ranks(largest) as u64, "rank"),
            job.stripings[&largest.id]
                .first_target
                .map_or_else(|| "one target".to_owned(), |target| format!("target {target}")),
        );
        Some(picked.raise(
            job,
            evidence,
            "Give the folder more stripes with `lfs setstripe -c`, before the file is created.",
        ))
    }
}
