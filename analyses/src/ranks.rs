//! Each rank's and thread's share of a run.

use arrow_array::RecordBatch;
use tracemill_core::{Result, result_table};

use crate::model::{Class, Duty, Profile, Thread};

result_table! {
    /// One row per source and thread or GPU stream. The values from `computation` to `other_runtime` add up to
    /// `total`. Threads run side by side, so a sum over rows is no elapsed time.
    static RANKS in rank_rows = "ranks" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// Null for what belongs to no rank.
        rank: Int32, nullable;
        /// Its number in the rank.
        thread: Int32;
        /// Where it ran.
        node: Label, nullable;
        /// `main` or `worker` for one that works; otherwise `launcher`, `helper`, `gpu` or `other`.
        duty: Label;
        /// Without idleness and the measurement's own work.
        total: Float64;
        /// Its computation and plain I/O, over the mean of the workers.
        load: Float64, nullable;
        /// In the program's own regions.
        computation: Float64;
        /// In file I/O outside MPI.
        io: Float64;
        /// In MPI, without its I/O.
        mpi: Float64;
        /// In `MPI_File_*`.
        mpi_io: Float64;
        /// Waiting and management in OpenMP.
        openmp: Float64;
        /// In calls of a GPU's runtime.
        gpu_api: Float64;
        /// In pthreads, SHMEM and Global Arrays.
        other_runtime: Float64;
        /// For a worker's time, what it lacks of the slowest one's total.
        idle: Float64, nullable;
        /// Of the values.
        unit: Label;
        /// The source's path and member.
        source: Text;
    }
}

impl Profile {
    /// The threads that work.
    pub(crate) fn working(&self) -> impl Iterator<Item = &Thread> {
        self.each_thread.iter().filter(|thread| thread.duty.works())
    }

    pub(crate) fn mean_useful(&self) -> f64 {
        self.working().map(Thread::useful).sum::<f64>() / self.workers.unwrap_or(1) as f64
    }

    /// The largest total of a thread that is no helper.
    pub(crate) fn longest_total(&self) -> f64 {
        let counted =
            self.each_thread.iter().filter(|thread| thread.duty.works() || thread.duty == Duty::Launcher);
        counted.map(Thread::total).fold(0.0, f64::max)
    }
}

/// A row for each thread of profiles that were read with [`Detail::Threads`](crate::Detail::Threads).
pub fn ranks(profiles: &[Profile]) -> Result<RecordBatch> {
    let mut rows = rank_rows::builder();
    for (profile, metric) in profiles.iter().filter_map(|profile| Some((profile, profile.chosen()?))) {
        let (location, mean, longest) =
            (profile.source.location(), profile.mean_useful(), profile.longest_total());
        for thread in &profile.each_thread {
            let works = thread.duty.works();
            let row = rank_rows::Values {
                source_id: profile.source.id,
                rank: thread.who.rank,
                thread: thread.who.thread,
                node: profile.host(thread.who),
                duty: thread.duty.name(),
                total: thread.total(),
                load: (works && mean > 0.0).then(|| thread.useful() / mean),
                computation: thread.in_class(Class::Computation),
                io: thread.in_class(Class::Io),
                mpi: thread.in_class(Class::Mpi),
                mpi_io: thread.in_class(Class::MpiIo),
                openmp: thread.in_class(Class::OpenMp),
                gpu_api: thread.in_class(Class::GpuApi),
                other_runtime: thread.in_class(Class::OtherRuntime),
                idle: (works && metric.is_time() && profile.is_whole_run()).then(|| longest - thread.total()),
                unit: metric.unit.as_str(),
                source: location.as_str(),
            };
            rank_rows::row(&mut rows, row);
        }
    }
    rows.finish()
}
