//! Summaries as a table.

use arrow_array::RecordBatch;
use tracemill_core::{Quantity, Result, result_table};

use super::Summary;
use crate::job::layer::Layer;
use crate::model::Class;

result_table! {
    /// One row per run. A profile or a trace has the efficiencies and the split of its time, and a Darshan log the columns
    /// from `io_time_s` on. Nothing here is to be summed.
    static SUMMARY in summary_rows = "summary" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// Its path and member.
        profile: Text;
        /// Its format.
        format: Label, nullable;
        /// The regions that the view is focused on.
        focus: Label, nullable;
        /// Processes.
        ranks: Int64, nullable;
        /// The threads that were meant to compute.
        workers: Int64, nullable;
        /// The elapsed time.
        runtime_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// The mean useful time over the largest; null for one worker.
        load_balance: Float64, nullable;
        /// The largest useful time over the run time.
        communication_efficiency: Float64, nullable;
        /// The product of the two.
        parallel_efficiency: Float64, nullable;
        /// MPI's factor of `load_balance`, if there are more workers than ranks.
        mpi_load_balance: Float64, nullable;
        /// MPI's factor of `communication_efficiency`, if there are more workers than ranks.
        mpi_communication_efficiency: Float64, nullable;
        /// MPI's factor of `parallel_efficiency`, if there are more workers than ranks.
        mpi_parallel_efficiency: Float64, nullable;
        /// The threads' factor of `load_balance`.
        openmp_load_balance: Float64, nullable;
        /// The threads' factor of `communication_efficiency`.
        openmp_communication_efficiency: Float64, nullable;
        /// The threads' factor of `parallel_efficiency`.
        openmp_parallel_efficiency: Float64, nullable;
        /// In the program's own regions, over all workers.
        /// The columns from here to `idle_s` add up to `workers` times `runtime_s`.
        computation_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// In file I/O outside MPI.
        io_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// In MPI, without its I/O.
        mpi_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// In `MPI_File_*`.
        mpi_io_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// Waiting and management in OpenMP.
        openmp_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// In calls of a GPU's runtime.
        gpu_api_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// In pthreads and SHMEM.
        other_runtime_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// What the workers' totals lack of the run time.
        idle_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// The measurement's own work.
        overhead_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// In kernels, over all GPU streams.
        gpu_kernel_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// In a series, the run with the fewest workers.
        reference: Text, nullable;
        /// `strong` or `weak`.
        scaling: Label, nullable;
        /// The useful time of the reference over this run's: in all if that is strong, and else of the mean worker.
        computation_scalability: Float64, nullable;
        /// That times the parallel efficiency.
        global_efficiency: Float64, nullable;
        /// The most that one rank can have spent in MPI-IO, POSIX and STDIO.
        io_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// That as a part of the run time.
        io_share: Float64, nullable, shown_as(Quantity::Fraction);
        /// In those layers, with what MPI-IO passes to POSIX counted once.
        bytes_read: Int64, nullable, shown_as(Quantity::Bytes);
        /// Likewise.
        bytes_written: Int64, nullable, shown_as(Quantity::Bytes);
        /// Both over the I/O time.
        bytes_per_s: Float64, nullable, shown_as(Quantity::BytesPerSecond);
        /// The most that one rank can have spent in reading.
        read_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// The same in writing and syncing.
        write_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// The same in opens, stats, seeks and closes.
        metadata_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// The same in this layer, which includes those below it; null if the job did not use it.
        hdf5_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// Likewise.
        pnetcdf_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// Likewise.
        mpiio_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// Likewise.
        posix_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// Likewise.
        stdio_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// Likewise.
        dfs_time_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// Why figures are missing, or what limits them.
        remarks: Text, nullable;
    }
}

/// A row for each run.
pub fn summary(runs: &[Summary]) -> Result<RecordBatch> {
    let mut rows = summary_rows::builder();
    for run in runs {
        let (breakdown, io, growth) = (run.breakdown, run.io.as_ref(), run.growth.as_ref());
        let [efficiency, mpi, openmp] =
            breakdown.map_or([None; 3], |all| [all.efficiency, all.mpi, all.openmp]);
        let in_class = |class| breakdown.map(|breakdown| breakdown.in_class(class));
        let in_layer = |layer| Some(io?.layers.iter().find(|used| used.layer == layer)?.seconds);
        let remarks =
            run.refusal.iter().chain(&run.remarks).cloned().reduce(|all, next| format!("{all}; {next}"));
        let row = summary_rows::Values {
            source_id: run.source.id,
            profile: &*run.source.location(),
            format: run.source.format.as_deref(),
            focus: run.focus.as_deref(),
            ranks: run.ranks.map(u64::cast_signed),
            workers: run.workers.map(u64::cast_signed),
            runtime_s: run.runtime_s,
            load_balance: efficiency.map(|factors| factors.load_balance),
            communication_efficiency: efficiency.map(|factors| factors.communication),
            parallel_efficiency: efficiency.map(|factors| factors.parallel),
            mpi_load_balance: mpi.map(|factors| factors.load_balance),
            mpi_communication_efficiency: mpi.map(|factors| factors.communication),
            mpi_parallel_efficiency: mpi.map(|factors| factors.parallel),
            openmp_load_balance: openmp.map(|factors| factors.load_balance),
            openmp_communication_efficiency: openmp.map(|factors| factors.communication),
            openmp_parallel_efficiency: openmp.map(|factors| factors.parallel),
            computation_s: in_class(Class::Computation),
            io_s: in_class(Class::Io),
            mpi_s: in_class(Class::Mpi),
            mpi_io_s: in_class(Class::MpiIo),
            openmp_s: in_class(Class::OpenMp),
            gpu_api_s: in_class(Class::GpuApi),
            other_runtime_s: in_class(Class::OtherRuntime),
            idle_s: breakdown.map(|breakdown| breakdown.idle_s),
            overhead_s: in_class(Class::Overhead),
            gpu_kernel_s: breakdown.map(|breakdown| breakdown.gpu_kernel_s),
            reference: growth.map(|growth| growth.reference.as_str()),
            scaling: growth.map(|growth| if growth.is_weak { "weak" } else { "strong" }),
            computation_scalability: growth.map(|growth| growth.computation_scalability),
            global_efficiency: growth.map(|growth| growth.global_efficiency),
            io_time_s: io.map(|io| io.seconds),
            io_share: io.zip(run.runtime_s).map(|(io, whole)| io.seconds / whole),
            bytes_read: io.map(|io| io.bytes_read as i64),
            bytes_written: io.map(|io| io.bytes_written as i64),
            bytes_per_s: io.and_then(|io| io.rate()),
            read_time_s: io.map(|io| io.read_s),
            write_time_s: io.map(|io| io.write_s),
            metadata_time_s: io.map(|io| io.metadata_s),
            hdf5_time_s: in_layer(Layer::Hdf5),
            pnetcdf_time_s: in_layer(Layer::PnetCdf),
            mpiio_time_s: in_layer(Layer::MpiIo),
            posix_time_s: in_layer(Layer::Posix),
            stdio_time_s: in_layer(Layer::Stdio),
            dfs_time_s: in_layer(Layer::Dfs),
            remarks: remarks.as_deref(),
        };
        summary_rows::row(&mut rows, row);
    }
    rows.finish()
}
