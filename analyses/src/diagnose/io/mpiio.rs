//! How MPI-IO is used, and what it makes of that.

use super::picked::{Case, IoRule, MIB, Picked};
use crate::diagnose::rule::{Raised, thresholds};
use crate::job::cost::{DATA, READS, bound};
use crate::job::layer::Layer::{MpiIo, Posix};
use crate::job::layer::{Counters, READ, WRITE};
use crate::job::{File, Job};
use crate::show::words::{bytes, number, seconds};

fn collective(counters: &Counters) -> f64 {
    counters.collective[READ] + counters.collective[WRITE]
}

thresholds! {
    /// Many ranks use one file through independent MPI-IO calls.
    IndependentMpiIo = "independent-mpiio" {
        /// Of a file. It must have as many independent calls in one direction.
        least_ranks = 8.0,
        /// The part of that direction's calls that are independent.
        independent_share = 0.8,
        /// Their mean size is below this.
        mean_bytes = 16.0 * MIB,
        /// Independent calls, over all such files.
        least_in_all = 100.0,
    }
}

impl IoRule for IndependentMpiIo {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let is_independent = |file: &File, direction: usize| {
            let independent = file.counters.independent[direction];
            file.ranks >= self.least_ranks
                && independent >= file.ranks
                && independent >= self.independent_share * file.counters.calls[direction]
                && file.counters.mean_size(direction) < self.mean_bytes
        };
        let picked = Picked::by_direction(case.job.in_layers(&[MpiIo]), is_independent)?;
        let independent = picked.sum_of_directions(|counters, direction| counters.independent[direction]);
        let evidence = format!(
            "{} {} are independent, and {} collective. Their mean size is {}.",
            number(independent),
            picked.directions(),
            number(picked.sum_of_directions(|counters, direction| counters.collective[direction])),
            bytes(picked.mean_size()),
        );
        let remedy = "Switch to the collective calls. In HDF5, ask for collective transfers and for collective metadata.";
        (independent >= self.least_in_all).then(|| picked.raise(case.job, evidence, remedy))
    }
}

thresholds! {
    /// MPI-IO reads the file in order to write around holes.
    ReadModifyWrite = "read-modify-write" {
        /// Of a file that both layers wrote, in POSIX.
        least_reads = 100.0,
        /// The reads that MPI-IO was not asked for, for each write in POSIX.
        reads_per_write = 0.25,
        /// The bytes read in POSIX, over those that MPI-IO was asked for.
        least_times = 2.0,
    }
}

impl ReadModifyWrite {
    fn files<'a>(&self, job: &'a Job) -> impl Iterator<Item = &'a File> {
        job.in_layers(&[Posix]).filter(move |file| {
            job.as_seen_by(MpiIo, file).is_some_and(|above| {
                let (below, above) = (&file.counters, &above.counters);
                below.calls[WRITE] > 0.0
                    && above.calls[WRITE] > 0.0
                    && below.calls[READ] >= self.least_reads
                    && below.calls[READ] - above.calls[READ] >= self.reads_per_write * below.calls[WRITE]
                    && (above.calls[READ] == 0.0 || below.bytes[READ] >= self.least_times * above.bytes[READ])
            })
        })
    }
}

impl IoRule for ReadModifyWrite {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let below = Picked::all(self.files(case.job), READS)?;
        let above =
            Picked::all(below.0.iter().filter_map(|(file, _)| case.job.as_seen_by(MpiIo, file)), READS)?;
        let [asked, made] = [&above, &below].map(|layer| {
            if layer.calls() == 0.0 {
                return "no reads".to_owned();
            }
            format!(
                "{} reads of {}",
                number(layer.calls()),
                bytes(layer.sum(|counters| counters.bytes[READ]))
            )
        });
        let remedy = "Write ranges that have no holes, or turn off data sieving for writes (the hint `romio_ds_write=disable`).";
        Some(below.raise(
            case.job,
            format!("The program asks MPI-IO for {asked}, yet MPI-IO makes {made} in POSIX, to fill the gaps between what it writes. A read past the file's end returns no bytes."),
            remedy,
        ))
    }

    fn excused_reads(&self, job: &Job) -> Vec<u64> {
        self.files(job).map(|file| file.id).collect()
    }
}

thresholds! {
    /// Collective calls take much longer than the file system needs.
    ///
    /// The bound is the difference. Counters cannot tell ranks that come late from the exchange between the ranks.
    CollectiveWait = "collective-wait" {
        /// Of a file.
        least_ranks = 2.0,
        /// The part of its calls that are collective.
        collective_share = 0.5,
        /// POSIX must have recorded this part of its bytes, or the log tells too little.
        recorded_share = 0.5,
        /// Its time in MPI-IO, over that in POSIX.
        least_times = 2.0,
    }
}

impl IoRule for CollectiveWait {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let below = |file: &File| case.job.as_seen_by(Posix, file);
        let waits = |file: &&File| {
            file.ranks >= self.least_ranks
                && collective(&file.counters) > 0.0
                && collective(&file.counters) >= self.collective_share * file.counters.all_calls()
                && below(file).is_some_and(|below| {
                    below.counters.all_bytes() >= self.recorded_share * file.counters.all_bytes()
                        && bound([(*file, DATA)]) >= self.least_times * bound([(below, DATA)])
                })
        };
        let picked = Picked::all(case.job.in_layers(&[MpiIo]).filter(waits), DATA)?;
        let (above, below) =
            (picked.bound(), bound(picked.0.iter().filter_map(|(file, _)| Some((below(file)?, DATA)))));
        let evidence = format!(
            "{} collective calls take a rank up to {}, and POSIX below them {}. Ranks come late to the calls, or the exchange among them is slow.",
            number(picked.sum(collective)),
            seconds(above.min(case.job.run_time.unwrap_or(above))),
            seconds(below),
        );
        let remedy = "Balance the work that comes before the calls. If it is balanced, tune the aggregators (`cb_nodes`, `cb_buffer_size`).";
        Some(Raised { bound: above - below, ..picked.raise(case.job, evidence, remedy) })
    }
}
