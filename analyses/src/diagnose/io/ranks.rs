//! Ranks that have more of the I/O than the others.

use std::collections::BTreeMap;

use super::picked::{Case, IoRule, MIB, Picked};
use crate::diagnose::rule::{Raised, thresholds};
use crate::job::cost::{DATA, EVERYTHING, median};
use crate::job::layer::Layer::{Posix, Stdio};
use crate::job::{File, Job, Record};
use crate::show::words::{bytes, percent, seconds};

#[derive(Clone, Copy, Debug, Default)]
struct Load {
    bytes: f64,
    seconds: f64,
}

fn by_rank(loads: impl Iterator<Item = (i32, Load)>) -> BTreeMap<i32, Load> {
    let mut sums = BTreeMap::<_, Load>::new();
    for (rank, load) in loads {
        let sum = sums.entry(rank).or_default();
        *sum = Load { bytes: sum.bytes + load.bytes.max(0.0), seconds: sum.seconds + load.seconds };
    }
    sums
}

/// Of a shared record, the log tells only what its slowest rank moved.
fn credited(record: &Record) -> (i32, Load) {
    let (rank, bytes) =
        record.rank.map_or((record.slowest.rank, record.slowest.bytes), |rank| (rank, record.bytes));
    (rank, Load { bytes, seconds: record.cost(DATA) })
}

thresholds! {
    /// One rank moves most of the data.
    OneRankIo = "one-rank-io" {
        /// Of the job.
        least_ranks = 4.0,
        /// Of the job, in POSIX and STDIO.
        least_bytes = 64.0 * MIB,
        /// The part of them that one rank has.
        bytes_share = 0.75,
    }
}

impl IoRule for OneRankIo {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let files = case.job.in_layers(&[Posix, Stdio]);
        let records = || files.clone().flat_map(|file| &file.records);
        let all: f64 = records().map(|record| record.bytes).sum();
        if case.job.ranks < self.least_ranks || all < self.least_bytes {
            return None;
        }
        let (rank, load) = by_rank(records().map(credited))
            .into_iter()
            .find(|(_, load)| load.bytes >= self.bytes_share * all)?;
        let is_its = |file: &&File| {
            file.records.iter().map(credited).any(|(own, load)| own == rank && load.bytes > 0.0)
        };
        let evidence = format!(
            "Rank {rank} moves {} of the {} of all {} ranks.",
            percent(load.bytes / all),
            bytes(all),
            case.job.ranks
        );
        let remedy =
            "Let more ranks do the I/O. With collective MPI-IO, that takes more stripes or more aggregators.";
        Some(Raised {
            bound: load.seconds,
            ..Picked::all(files.clone().filter(is_its), DATA)?.raise(case.job, evidence, remedy)
        })
    }
}

thresholds! {
    /// A rank is slow, although it has no more data than the others.
    ///
    /// The bound is what it takes beyond the typical rank.
    Straggler = "straggler" {
        /// To compare it with.
        least_ranks = 4.0,
        /// Of a rank that counts.
        least_bytes = MIB,
        /// Its time, over the typical one.
        least_times = 3.0,
        /// Its bytes, over the typical ones.
        most_bytes_times = 1.5,
        /// The part of a shared file's time that must be in reads and writes.
        data_share = 0.5,
    }
}

/// A slow rank beside the typical one, and the seconds at stake.
#[derive(Clone, Copy)]
struct Lag {
    rank: i32,
    slow: Load,
    typical: Load,
    excess: f64,
}

impl Straggler {
    fn lags(&self, slow: Load, typical: Load) -> bool {
        slow.seconds >= self.least_times * typical.seconds
            && slow.bytes <= self.most_bytes_times * typical.bytes
    }

    fn in_own_records(&self, job: &Job) -> Option<Lag> {
        let own =
            job.in_layers(&[Posix]).flat_map(|file| &file.records).filter(|record| record.rank.is_some());
        let mut loads = by_rank(own.map(credited));
        loads.retain(|_, load| load.bytes >= self.least_bytes);
        let typical = Load {
            bytes: median(loads.values().map(|load| load.bytes))?,
            seconds: median(loads.values().map(|load| load.seconds))?,
        };
        let lagging = loads
            .iter()
            .filter(|(_, load)| loads.len() as f64 >= self.least_ranks && self.lags(**load, typical));
        let (&rank, &slow) = lagging.max_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))?;
        Some(Lag { rank, slow, typical, excess: slow.seconds - typical.seconds })
    }

    fn in_shared(&self, record: &Record, ranks: f64) -> Option<Lag> {
        let slow = Load { bytes: record.slowest.bytes, seconds: record.slowest.time };
        let typical = Load { bytes: record.bytes / ranks, seconds: record.time(EVERYTHING) / ranks };
        let counts = record.rank.is_none()
            && ranks >= self.least_ranks
            && typical.bytes >= self.least_bytes
            && record.time(DATA) >= self.data_share * record.time(EVERYTHING);
        let excess = record.cost(DATA) - record.time(DATA) / ranks;
        (counts && self.lags(slow, typical)).then_some(Lag {
            rank: record.slowest.rank,
            slow,
            typical,
            excess,
        })
    }
}

impl IoRule for Straggler {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let (job, own) = (case.job, self.in_own_records(case.job).filter(|_| case.has_all_of_posix));
        let shared = |record: &Record| self.in_shared(record, job.ranks);
        let lags: Vec<_> =
            job.in_layers(&[Posix]).flat_map(|file| &file.records).filter_map(shared).chain(own).collect();
        let Lag { rank, slow, typical, .. } = lags.iter().max_by(|a, b| a.excess.total_cmp(&b.excess))?;
        let is_slowed = |record: &Record| {
            shared(record).is_some() || own.is_some_and(|own| record.rank == Some(own.rank))
        };
        let picked =
            Picked::all(job.in_layers(&[Posix]).filter(|file| file.records.iter().any(is_slowed)), DATA)?;
        let [slow, typical] =
            [slow, typical].map(|load| format!("{} for {}", seconds(load.seconds), bytes(load.bytes)));
        let evidence = format!("Rank {rank} takes {slow}, where a typical rank takes {typical}.");
        let raised =
            picked.raise(job, evidence, "Look at that rank's node, and at the storage targets of its files.");
        Some(Raised { bound: lags.iter().map(|lag| lag.excess).sum(), ..raised })
    }
}
