//! Opens, stats and seeks.

use foldhash::HashSet;

use super::picked::{Case, IoRule, Picked};
use crate::diagnose::rule::{Raised, thresholds};
use crate::job::File;
use crate::job::cost::METADATA;
use crate::job::layer::Layer::{Posix, Stdio};
use crate::job::layer::{Counters, META, READ, WRITE};
use crate::show::words::{bytes, number, seconds};

fn lookups(counters: &Counters) -> f64 {
    counters.opens + counters.stats
}

thresholds! {
    /// Seeks go to where the file already is.
    ///
    /// A seek is needed only before an access that is not consecutive.
    NeedlessSeeks = "needless-seeks" {
        /// A file's seeks for each open or stat, so that its metadata time is theirs.
        seeks_per_lookup = 10.0,
        /// The part of them that no access needs.
        spare_share = 0.5,
        /// Such seeks, over all files.
        least_in_all = 1000.0,
    }
}

impl IoRule for NeedlessSeeks {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let spare = |counters: &Counters| {
            counters.seeks - (counters.all_calls() - counters.consecutive[READ] - counters.consecutive[WRITE])
        };
        let seeks_much = |file: &&File| {
            let (counters, seeks) = (&file.counters, file.counters.seeks);
            seeks > 0.0
                && seeks >= self.seeks_per_lookup * lookups(counters)
                && spare(counters) >= self.spare_share * seeks
        };
        let picked = Picked::all(case.job.in_layers(&[Posix]).filter(seeks_much), METADATA)?;
        let spare = Some(picked.sum(spare)).filter(|&seeks| seeks >= self.least_in_all)?;
        let [seeks, calls] =
            [picked.sum(|counters| counters.seeks), picked.sum(Counters::all_calls)].map(number);
        let evidence = format!(
            "There are {seeks} seeks for {calls} reads and writes, and {} of them are not needed.",
            number(spare)
        );
        Some(picked.raise(
            case.job,
            evidence,
            "Leave those seeks out, or name the offset in `pread` and `pwrite`.",
        ))
    }
}

thresholds! {
    /// Files are opened or looked up again and again.
    RepeatedOpens = "repeated-opens" {
        /// A file's opens and stats, for each of its ranks.
        calls_per_rank = 100.0,
        /// Over all such files.
        least_in_all = 1000.0,
    }
}

impl IoRule for RepeatedOpens {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let is_reopened = |file: &&File| lookups(&file.counters) >= self.calls_per_rank * file.ranks;
        let picked = Picked::all(case.job.in_layers(&[Posix, Stdio]).filter(is_reopened), METADATA)
            .filter(|picked| picked.sum(lookups) >= self.least_in_all)?;
        let [opens, stats] =
            [picked.sum(|counters| counters.opens), picked.sum(|counters| counters.stats)].map(number);
        let each = (picked.sum(lookups) / picked.0.iter().map(|(file, _)| file.ranks).sum::<f64>()).round();
        let evidence = format!(
            "There are {opens} opens and {stats} stats, which is {} for each file and rank.",
            number(each)
        );
        Some(picked.raise(
            case.job,
            evidence,
            "Open each file once and hold on to it. Do not poll for files.",
        ))
    }
}

thresholds! {
    /// The job opens very many files.
    ManyFiles = "many-files" {
        /// With different names.
        least_files = 1000.0,
    }
}

impl IoRule for ManyFiles {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let picked = Picked::all(
            case.job.in_layers(&[Posix, Stdio]).filter(|file| file.counters.opens > 0.0),
            METADATA,
        )?;
        let files = Some(HashSet::from_iter(picked.0.iter().map(|(file, _)| file.id)).len() as f64)
            .filter(|&files| files >= self.least_files)?;
        let evidence = format!(
            "It opens {} files, and moves {} in each on average.",
            number(files),
            bytes(picked.sum(Counters::all_bytes) / files)
        );
        Some(picked.raise(case.job, evidence, "Pack the data into a few large files."))
    }
}

thresholds! {
    /// Files take longer to open, look up and close than to read and write.
    ///
    /// A collective open also waits for ranks that come late.
    SlowMetadata = "slow-metadata" {
        /// The part of a file's time that is metadata.
        time_share = 0.5,
    }
}

impl IoRule for SlowMetadata {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let is_slow = |file: &&File| {
            let times = file.counters.times;
            times[META] > 0.0 && times[META] >= self.time_share * times.iter().sum::<f64>()
        };
        let picked = Picked::all(case.job.top_files().filter(is_slow), METADATA)?;
        let counts = [
            picked.sum(|counters| counters.opens),
            picked.sum(|counters| counters.stats),
            picked.sum(|counters| counters.seeks),
        ];
        let each = seconds(picked.sum(|counters| counters.times[META]) / counts.iter().sum::<f64>().max(1.0));
        let [opens, stats, seeks] = counts.map(number);
        let evidence =
            format!("The {opens} opens, {stats} stats and {seeks} seeks take {each} each, with the closes.");
        Some(picked.raise(case.job, evidence, "Make fewer such calls, or leave them to one rank. In MPI-IO, check too whether some ranks come late."))
    }
}
