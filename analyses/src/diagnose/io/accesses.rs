//! The size, order and alignment of reads and writes.

use super::picked::{Case, IoRule, KIB, MIB, Picked};
use crate::diagnose::rule::{Raised, thresholds};
use crate::job::File;
use crate::job::cost::{READS, WRITES};
use crate::job::layer::Layer::{MpiIo, Posix, Stdio};
use crate::job::layer::{Counters, READ, WRITE};
use crate::show::words::{bytes, number, percent};

/// An open resets the position, so the access after it is neither sequential nor backward.
fn backward(counters: &Counters, direction: usize) -> f64 {
    counters.calls[direction] - counters.sequential[direction] - counters.opens
}

fn jumps(counters: &Counters, direction: usize) -> f64 {
    counters.sequential[direction] - counters.consecutive[direction] - counters.opens
}

fn extent_read(counters: &Counters) -> f64 {
    counters.last_byte_read + 1.0
}

thresholds! {
    /// Small accesses go to random places.
    ///
    /// About half of such calls go backward. A file that is read over and over is left to `repeated-reads`.
    RandomAccess = "random-access" {
        /// Of a file, in one direction.
        least_calls = 100.0,
        /// Their mean size is below this.
        mean_bytes = MIB,
        /// The part of them that go backward.
        backward_share = 0.25,
        /// How often each byte of the file may be read.
        most_rereads = 2.0,
        /// Backward calls, over all such files.
        least_in_all = 1000.0,
    }
}

impl IoRule for RandomAccess {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let is_random = |file: &File, direction| {
            let counters = &file.counters;
            case.is_own(file, direction)
                && counters.calls[direction] >= self.least_calls
                && counters.mean_size(direction) < self.mean_bytes
                && backward(counters, direction) >= self.backward_share * counters.calls[direction]
                && (direction == WRITE || counters.bytes[READ] < self.most_rereads * extent_read(counters))
        };
        let picked = Picked::by_direction(case.job.in_layers(&[Posix]), is_random)?;
        let backward =
            Some(picked.sum_of_directions(backward)).filter(|&calls| calls >= self.least_in_all)?;
        let (share, calls, size) =
            (percent(backward / picked.calls()), number(picked.calls()), bytes(picked.mean_size()));
        let evidence = format!(
            "{share} of {calls} {} go backward in the file. Their mean size is {size}.",
            picked.directions()
        );
        Some(picked.raise(
            case.job,
            evidence,
            "Sort the accesses by offset, or move the whole range at once.",
        ))
    }
}

thresholds! {
    /// Small accesses leave gaps between them.
    StridedAccess = "strided-access" {
        /// Of a file, in one direction.
        least_calls = 100.0,
        /// Their mean size is at most this.
        mean_bytes = 100.0 * KIB,
        /// The part of them that jump ahead.
        jump_share = 0.75,
        /// Jumps, over all such files.
        least_in_all = 1000.0,
    }
}

impl IoRule for StridedAccess {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let is_strided = |file: &File, direction| {
            let counters = &file.counters;
            case.is_own(file, direction)
                && counters.calls[direction] >= self.least_calls
                && counters.mean_size(direction) <= self.mean_bytes
                && jumps(counters, direction) >= self.jump_share * counters.calls[direction]
        };
        let picked = Picked::by_direction(case.job.in_layers(&[Posix]), is_strided)?;
        let jumps = Some(picked.sum_of_directions(jumps)).filter(|&calls| calls >= self.least_in_all)?;
        let busiest = picked.with_most(Counters::all_calls);
        let evidence = format!(
            "{} of {} {} jump ahead. In the busiest file, the commonest size is {} and the commonest gap {}.",
            percent(jumps / picked.calls()),
            number(picked.calls()),
            picked.directions(),
            bytes(busiest.commonest_size[0]),
            bytes(busiest.commonest_stride[0]),
        );
        let remedy = "Give each rank one contiguous range: change the layout or the chunks, or let collective I/O gather the pieces.";
        Some(picked.raise(case.job, evidence, remedy))
    }
}

/// `least_calls` are those of a file, and `least_in_all` those of all.
fn small(
    case: &Case<'_>,
    wanted: usize,
    [least_calls, mean_bytes, least_in_all]: [f64; 3],
    remedy: &'static str,
) -> Option<Raised> {
    let is_small = |file: &File, direction| {
        direction == wanted
            && case.is_own(file, direction)
            && file.counters.calls[direction] >= least_calls
            && file.counters.mean_size(direction) <= mean_bytes
    };
    let picked = Picked::by_direction(case.job.in_layers(&[Posix]), is_small)
        .filter(|picked| picked.calls() >= least_in_all)?;
    let evidence = format!(
        "{} {} have a mean size of {}. The commonest access of the busiest file is {}.",
        number(picked.calls()),
        picked.directions(),
        bytes(picked.mean_size()),
        bytes(picked.with_most(|counters| counters.calls[wanted]).commonest_size[0]),
    );
    Some(picked.raise(case.job, evidence, remedy))
}

thresholds! {
    /// The data is written in small pieces.
    SmallWrites = "small-writes" {
        /// Of a file.
        least_calls = 100.0,
        /// Their mean size is at most this.
        mean_bytes = 100.0 * KIB,
        /// Writes, over all such files.
        least_in_all = 1000.0,
    }
}

impl IoRule for SmallWrites {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        small(
            case,
            WRITE,
            [self.least_calls, self.mean_bytes, self.least_in_all],
            "Buffer the data, and write 1 MiB or more at a time.",
        )
    }
}

thresholds! {
    /// The data is read in small pieces.
    SmallReads = "small-reads" {
        /// Of a file.
        least_calls = 100.0,
        /// Their mean size is at most this.
        mean_bytes = 100.0 * KIB,
        /// Reads, over all such files.
        least_in_all = 1000.0,
    }
}

impl IoRule for SmallReads {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let remedy = "Fetch 1 MiB or more in each call, and hand out the pieces from memory.";
        small(case, READ, [self.least_calls, self.mean_bytes, self.least_in_all], remedy)
    }
}

thresholds! {
    /// Files are synced or flushed after little data.
    ///
    /// Darshan counts that time as writing.
    FrequentSync = "frequent-sync" {
        /// Of a file, for each of its ranks.
        syncs_per_rank = 10.0,
        /// At most so much is written for each.
        bytes_per_sync = MIB,
        /// Syncs, over all such files.
        least_in_all = 100.0,
    }
}

impl IoRule for FrequentSync {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let is_synced_often = |file: &&File| {
            let Counters { syncs, bytes, .. } = file.counters;
            syncs >= self.syncs_per_rank * file.ranks && bytes[WRITE] <= self.bytes_per_sync * syncs
        };
        let picked = Picked::all(case.job.in_layers(&[Posix, Stdio]).filter(is_synced_often), WRITES)?;
        let syncs =
            Some(picked.sum(|counters| counters.syncs)).filter(|&syncs| syncs >= self.least_in_all)?;
        let each = bytes(picked.sum(|counters| counters.bytes[WRITE]) / syncs);
        let evidence = format!("There are {} syncs or flushes, one for every {each} written.", number(syncs));
        Some(picked.raise(
            case.job,
            evidence,
            "Sync or flush when a checkpoint is complete, and not after every write.",
        ))
    }
}

thresholds! {
    /// Ranks write across the boundaries of a shared file's stripes or blocks.
    ///
    /// Small writes are nearly always off, and huge ones hardly suffer. Darshan counts reads and writes together, so
    /// every read is taken to be off.
    MisalignedWrites = "misaligned-writes" {
        /// Of a file.
        least_writers = 2.0,
        /// Its alignment is at least this.
        least_alignment = 64.0 * KIB,
        /// The mean write is above this.
        mean_bytes = 100.0 * KIB,
        /// It is at most so many times the alignment.
        most_alignments = 16.0,
        /// The part of the writes that are off.
        off_share = 0.5,
        /// Such writes, over all files.
        least_in_all = 100.0,
    }
}

impl IoRule for MisalignedWrites {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let off = |counters: &Counters| counters.not_aligned - counters.calls[READ];
        let is_misaligned = |file: &&File| {
            let (counters, mean) = (&file.counters, file.counters.mean_size(WRITE));
            file.writers >= self.least_writers
                && counters.alignment >= self.least_alignment
                && mean > self.mean_bytes
                && mean <= self.most_alignments * counters.alignment
                && off(counters) >= self.off_share * counters.calls[WRITE]
        };
        let picked = Picked::all(case.job.in_layers(&[Posix]).filter(is_misaligned), WRITES)?;
        let count = Some(picked.sum(off)).filter(|&count| count >= self.least_in_all)?;
        let evidence = format!(
            "At least {} of {} writes do not start at a multiple of {}. Their mean size is {}.",
            percent(count / picked.calls()),
            number(picked.calls()),
            bytes(picked.with_most(off).alignment),
            bytes(picked.mean_size()),
        );
        Some(picked.raise(
            case.job,
            evidence,
            "Let each rank's range begin at a stripe or a block. In HDF5, `H5Pset_alignment` does that.",
        ))
    }
}

thresholds! {
    /// The same data is read several times.
    RepeatedReads = "repeated-reads" {
        /// The bytes read of a file, over its extent.
        least_times = 2.0,
        /// The bytes read by collective MPI-IO, over those that POSIX fetched for it.
        least_times_in_mpiio = 1.25,
    }
}

impl IoRule for RepeatedReads {
    fn apply(&self, case: &Case<'_>) -> Option<Raised> {
        let needed = |file: &File| match file.layer {
            MpiIo => case.job.as_seen_by(Posix, file).map_or(f64::NAN, |below| below.counters.bytes[READ]),
            _ => extent_read(&file.counters),
        };
        let is_reread = |file: &&File| {
            let Counters { bytes, collective, .. } = file.counters;
            match file.layer {
                MpiIo => {
                    case.has_all_of_posix
                        && collective[READ] + collective[WRITE] > 0.0
                        && needed(file) > 0.0
                        && bytes[READ] >= self.least_times_in_mpiio * needed(file)
                }
                _ => {
                    case.is_own(file, READ)
                        && bytes[READ] > 0.0
                        && bytes[READ] >= self.least_times * needed(file)
                }
            }
        };
        let picked = Picked::all(case.job.in_layers(&[Posix, Stdio, MpiIo]).filter(is_reread), READS)?;
        let (read, extent) = (
            picked.sum(|counters| counters.bytes[READ]),
            picked.0.iter().map(|(file, _)| needed(file)).sum::<f64>(),
        );
        let evidence = format!(
            "{} are read from {} of data, which is {:.1} times over.",
            bytes(read),
            bytes(extent),
            read / extent
        );
        Some(picked.raise(
            case.job,
            evidence,
            "Read it once, and keep it in memory or broadcast it to the other ranks.",
        ))
    }
}
