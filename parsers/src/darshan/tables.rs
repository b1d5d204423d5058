//! The Darshan tables.

use std::sync::LazyLock;

use tracemill_core::{Column, Encoding, Kind, Table, columns, table};

use super::catalog;
use super::counters::Counter;

const LAYERS_OVERLAP: &str = "A file has a row per rank, or one with rank -1 for all of them, so do not count rows as files. \
    Layers repeat each other's I/O, so do not sum bytes or times across modules.";

pub(super) static ALL: LazyLock<Vec<Table>> = LazyLock::new(|| {
    [
        &JOBS,
        &METADATA,
        &MOUNTS,
        &MODULES,
        &POSIX,
        &MPIIO,
        &H5F,
        &H5D,
        &PNETCDF_FILE,
        &PNETCDF_VAR,
        &BGQ,
        &LUSTRE,
        &STDIO,
        &DXT_RECORDS,
        &DXT,
        &MDHIM,
        &APXC,
        &APMPI_RANKS,
        &APMPI,
        &HEATMAP,
        &DFS,
        &DAOS,
        &LEGACY,
    ]
    .map(|table| Table::clone(table))
    .into()
});

table! {
    /// One row per log. A job can leave many logs, so do not count rows as jobs, nor sum their run times as a
    /// job's.
    pub static JOBS in jobs = "darshan_jobs" {
        /// The user's number.
        uid: Int64, sensitive;
        /// The user's name: a guess from the file name, often null.
        user: Label, nullable;
        /// The scheduler's job id, or else a process id. Not unique.
        job_id: Int64, nullable;
        /// Processes.
        nprocs: Int64;
        /// When the job began.
        start_time: Timestamp;
        /// When it ended; null if it was killed.
        end_time: Timestamp, nullable;
        /// Its length. Before format 3.41: the difference of whole seconds, plus 1.
        run_time_s: Float64, nullable, summable;
        /// The command line.
        exe: Text;
        /// The nanoseconds within the second of `start_time`.
        start_fraction_ns: Int64, nullable;
        /// The nanoseconds within the second of `end_time`.
        end_fraction_ns: Int64, nullable;
        /// Of the regions: `zlib`, `bzip2` or `none`.
        compression: Label, nullable, public;
        /// The stored size of the job region.
        job_bytes: Int64, nullable, summable;
        /// The stored size of the name region.
        name_bytes: Int64, nullable, summable;
    }
}

table! {
    /// One row per metadata entry of a log. Nothing here is to be summed.
    pub static METADATA in metadata = "darshan_metadata" {
        /// Such as `lib_ver`, or `h` for MPI-IO hints.
        key: Label;
        /// What follows the first `=`.
        value: Label, nullable;
    }
}

table! {
    /// One row per entry of a log's mount table, in stored order. Nothing here is to be summed.
    pub static MOUNTS in mounts = "darshan_mounts" {
        /// Where the file system is mounted.
        mount_point: Label, mount_point;
        /// Its type.
        fs_type: Label, public;
        /// Its device number, in formats 1 and 2.
        device: Int64, nullable;
    }
}

table! {
    /// One row per module that has data or the partial flag in a log. Sums over an incomplete module are too
    /// low.
    pub static MODULES in modules = "darshan_modules" {
        /// Darshan's name for it, or `SLOT_n` if it is unknown.
        module: Label, public;
        /// The version of its record.
        version: Int64;
        /// The stored size of its region.
        stored_bytes: Int64, summable;
        /// Darshan ran out of room and left records out. This is not damage.
        incomplete: Boolean;
    }
}

columns! {
    /// What every record starts with.
    pub mod base {
        /// A hash of the name: the same for one file in every module and log.
        record_id: UInt64, identifier, sensitive, encoded(Encoding::Delta);
        /// The MPI rank, or -1 for a record shared by all ranks.
        rank: Int32, encoded(Encoding::Delta);
    }
}

columns! {
    /// What a record's id names.
    pub mod file {
        /// The record's name: usually a path.
        file_name: Label, nullable, public_values(&["<STDIN>", "<STDOUT>", "<STDERR>"]);
        /// The longest mount point above the file.
        mount_point: Label, nullable, mount_point;
        /// The type of that file system.
        fs_type: Label, nullable, public;
    }
}

columns! {
    /// What follows the counters.
    pub mod verdict {
        /// The record has negative bytes or times. Leave it out of sums.
        suspect: Boolean;
    }
}

columns! {
    /// What follows that in a record of MDHIM.
    pub mod servers {
        /// Operations on each server.
        server_counts: Int64List;
    }
}

/// The counters come from the catalogue, and are written and read by their places in it.
fn counter_columns(counters: &[Counter]) -> impl Iterator<Item = Column> + use<> {
    let counters = counters.iter().map(Counter::column).collect();
    [base::columns(), file::columns(), counters, verdict::columns()].into_iter().flatten()
}

macro_rules! counter_tables {
    ($($table:ident, $module:ident, $name:literal, $subject:literal;)*) => {$(
        #[doc = concat!("`", $name, "`")]
        pub static $table: LazyLock<Table> = LazyLock::new(|| {
            let description = format!("One row per record of {}. {LAYERS_OVERLAP}", $subject);
            Table::new($name, &description, counter_columns(&catalog::$module()))
        });
    )*};
}

counter_tables! {
    POSIX, posix, "darshan_posix", "a file's POSIX calls";
    MPIIO, mpiio, "darshan_mpiio", "a file's MPI-IO calls";
    STDIO, stdio, "darshan_stdio", "a file's C stream calls";
    H5F, h5f, "darshan_h5f", "an HDF5 file";
    H5D, h5d, "darshan_h5d", "an HDF5 dataset, named `FILE:/dataset`";
    PNETCDF_FILE, pnetcdf_file, "darshan_pnetcdf_file", "a PnetCDF file";
    PNETCDF_VAR, pnetcdf_var, "darshan_pnetcdf_var", "a PnetCDF variable";
    DFS, dfs, "darshan_dfs", "a file of the DAOS file system";
    DAOS, daos, "darshan_daos", "a DAOS object";
}

/// `darshan_legacy`
pub static LEGACY: LazyLock<Table> = LazyLock::new(|| {
    let description = "One row per record of a log of format 1 or 2, whose `file_name` is only the end of the path. \
        A file has a row per rank, or one with rank -1 for all of them, so do not count rows as files. \
        POSIX repeats MPI-IO, so do not sum the calls or times of both.";
    Table::new("darshan_legacy", description, counter_columns(&catalog::legacy()))
});

/// `darshan_bgq`
pub static BGQ: LazyLock<Table> = LazyLock::new(|| {
    let description = "One row per record of a job's Blue Gene/Q partition. Nothing here is to be summed.";
    Table::new("darshan_bgq", description, counter_columns(&catalog::bgq()))
});

/// `darshan_mdhim`
pub static MDHIM: LazyLock<Table> = LazyLock::new(|| {
    let description = format!("One row per record of an MDHIM key-value store. {LAYERS_OVERLAP}");
    Table::new("darshan_mdhim", &description, counter_columns(&catalog::mdhim()).chain(servers::columns()))
});

columns! {
    /// The DXT record that a row belongs to.
    pub mod trace {
        /// The DXT record's ordinal in its log, from 0.
        record: Int64, encoded(Encoding::Delta);
        /// `POSIX` or `MPI-IO`.
        module: Label, public;
    }
}

table! {
    /// One row per trace of one rank's accesses to one file. POSIX repeats MPI-IO, so do not sum across
    /// modules.
    pub static DXT_RECORDS in dxt_records = "darshan_dxt_records" with trace, base, file {
        /// The node that the rank ran on.
        host: Label;
        /// Darshan's flag for a record that all ranks share.
        shared: Boolean;
        /// The writes that the record declares.
        write_count: Int64, summable;
        /// The reads that the record declares.
        read_count: Int64, summable;
    }
}

table! {
    /// One row per traced access: a record's writes, then its reads. POSIX repeats MPI-IO, so do not sum
    /// across modules.
    pub static DXT in dxt = "darshan_dxt" with trace, base {
        /// The record's name: usually a path.
        file_name: Label, nullable, public_values(&["<STDIN>", "<STDOUT>", "<STDERR>"]);
        /// The node that the rank ran on.
        host: Label;
        /// `write` or `read`.
        op: Label, public;
        /// The first byte; null where Darshan did not record it.
        offset: Int64, nullable, encoded(Encoding::Delta);
        /// Bytes moved.
        length: Int64, nullable, summable, encoded(Encoding::Delta);
        /// Seconds into the job when it began.
        start_s: Float64;
        /// Seconds into the job when it ended.
        end_s: Float64;
        /// The thread, where Darshan recorded it.
        thread_id: UInt64, nullable, identifier, encoded(Encoding::Delta);
    }
}

table! {
    /// One row per rank and layer: its I/O over time. Do not sum across layers, nor bins of different widths.
    pub static HEATMAP in heatmap = "darshan_heatmap" with base {
        /// The layer, such as `POSIX`: the record's name without `heatmap:`.
        module: Label, nullable, public_values(&["POSIX", "MPIIO", "STDIO", "DFS", "DAOS"]);
        /// The time that a bin covers.
        bin_width_s: Float64;
        /// Bytes written in each bin, from the start of the job.
        write_bytes: Int64List;
        /// Bytes read in each bin.
        read_bytes: Int64List;
        /// A bin or the width is negative. Leave the row out of sums. Null if release 0.1 converted it.
        suspect: Boolean, nullable;
    }
}

table! {
    /// One row per component of a file's Lustre layout. Ranks repeat a file's layout, so nothing here is to
    /// be summed.
    pub static LUSTRE in lustre = "darshan_lustre" with base, file {
        /// Its place in the layout, from 1; null for a layout with none.
        component: Int32, nullable;
        /// Bytes per stripe.
        LUSTRE_COMP_STRIPE_SIZE: Int64, nullable;
        /// Storage targets that it is striped over.
        LUSTRE_COMP_STRIPE_COUNT: Int64, nullable;
        /// 0 is raid0, 2 on the metadata target, 4 overstriped, 8 foreign.
        LUSTRE_COMP_STRIPE_PATTERN: Int64, nullable;
        /// Lustre's flag bits for the component.
        LUSTRE_COMP_FLAGS: Int64, nullable;
        /// The first byte that it covers.
        LUSTRE_COMP_EXT_START: Int64, nullable;
        /// The byte after the last; null for the end of the file.
        LUSTRE_COMP_EXT_END: Int64, nullable;
        /// The mirror that it belongs to.
        LUSTRE_COMP_MIRROR_ID: Int64, nullable;
        /// The pool of its targets.
        pool: Label, nullable;
        /// Its storage targets, in stripe order.
        ost_ids: Int64List, encoded(Encoding::Dictionary);
        /// Storage targets of the file system. Only version 1 has it.
        LUSTRE_OSTS: Int64, nullable;
        /// Metadata targets of the file system. Only version 1 has it.
        LUSTRE_MDTS: Int64, nullable;
        /// The first target that was asked for. Only version 1 has it.
        LUSTRE_STRIPE_OFFSET: Int64, nullable;
    }
}

table! {
    /// One row per rank: its MPI time in total. `darshan_apmpi` divides the same time, so do not sum both.
    pub static APMPI_RANKS in apmpi_ranks = "darshan_apmpi_ranks" with base {
        /// The node that the rank ran on.
        host: Label;
        /// Seconds in MPI calls.
        MPI_TOTAL_COMM_TIME: Float64, summable;
        /// Seconds waiting for other ranks in collectives, if measured.
        MPI_TOTAL_COMM_SYNC_TIME: Float64, nullable, summable;
        /// Its rows in `darshan_apmpi`, which are in the same order.
        ops: Int32;
        /// The id of the job's APMPI header record.
        header_id: UInt64, identifier;
        /// The rank of that record.
        header_rank: Int32;
        /// The variance of the ranks' MPI time, repeated in each row.
        MPI_TOTAL_COMM_TIME_VARIANCE: Float64;
        /// The same for their waiting time, if measured.
        MPI_TOTAL_COMM_SYNC_TIME_VARIANCE: Float64, nullable;
    }
}

table! {
    /// One row per rank and MPI operation that it called. Sender and receiver both count a message, so do not
    /// sum bytes across operations.
    pub static APMPI in apmpi = "darshan_apmpi" {
        /// The MPI rank, or -1 for a record shared by all ranks.
        rank: Int32, encoded(Encoding::Delta);
        /// The operation, such as `MPI_ALLREDUCE`.
        op: Label, public;
        /// Calls.
        CALL_COUNT: Int64, summable;
        /// Bytes moved; null for an operation that moves none.
        TOTAL_BYTES: Int64, nullable, summable;
        /// Calls with a size in this range of bytes.
        MSG_SIZE_AGG_0_256: Int64, nullable, summable;
        /// Calls with a size in this range of bytes.
        MSG_SIZE_AGG_256_1K: Int64, nullable, summable;
        /// Calls with a size in this range of bytes.
        MSG_SIZE_AGG_1K_8K: Int64, nullable, summable;
        /// Calls with a size in this range of bytes.
        MSG_SIZE_AGG_8K_256K: Int64, nullable, summable;
        /// Calls with a size in this range of bytes.
        MSG_SIZE_AGG_256K_1M: Int64, nullable, summable;
        /// Calls with a size in this range of bytes.
        MSG_SIZE_AGG_1M_PLUS: Int64, nullable, summable;
        /// Seconds in all calls.
        TOTAL_TIME: Float64, summable;
        /// Seconds of the shortest call.
        MIN_TIME: Float64;
        /// Seconds of the longest call.
        MAX_TIME: Float64;
        /// Seconds waiting for other ranks, if measured.
        TOTAL_SYNC_TIME: Float64, nullable, summable;
    }
}

columns! {
    /// What precedes the counters of an Aries router.
    pub mod router with base {
        /// The id of the job's APXC header record.
        header_id: UInt64, identifier;
        /// The rank of that record.
        header_rank: Int32;
        /// The groups that the job spans, repeated in each row.
        APXC_GROUPS: Int64;
        /// The chassis that the job spans, repeated in each row.
        APXC_CHASSIS_COUNT: Int64;
        /// The blades that the job spans, repeated in each row.
        APXC_BLADES: Int64;
        /// Unknown, flat, equal, split or cache, from 0; bit 31 if nodes differ, repeated in each row.
        APXC_MEMORY_MODE: Int64;
        /// Unknown, all-to-all, quad, hemi, SNC4 or SNC2, from 0; bit 31 if nodes differ, repeated in each
        /// row.
        APXC_CLUSTER_MODE: Int64;
        /// The launcher's id for the run.
        APXC_APPLICATION_ID: UInt64, identifier;
        /// The router's group.
        APXC_GROUP: Int64;
        /// The router's chassis.
        APXC_CHASSIS: Int64;
        /// The router's blade.
        APXC_BLADE: Int64;
        /// The router's node.
        APXC_NODE: Int64;
    }
}

fn apxc_counter_names() -> impl Iterator<Item = String> {
    let network_tiles = (0..5).flat_map(|row| (0..8).map(move |column| format!("{row}_{column}")));
    let network = network_tiles.flat_map(|tile| {
        let counters =
            (0..8).map(|channel| format!("INCOMING_FLIT_VC{channel}")).chain(["ROWBUS_STALL_CNT".to_owned()]);
        counters.map(move |counter| format!("APXC_AR_RTR_{tile}_INQ_PRF_{counter}"))
    });
    let processor = (0..8).flat_map(|column| {
        ["INCOMING_FLIT_VC0", "INCOMING_FLIT_VC4", "REQ_ROWBUS_STALL_CNT", "RSP_ROWBUS_STALL_CNT"]
            .map(|counter| format!("APXC_AR_RTR_PT_5_{column}_INQ_PRF_{counter}"))
    });
    network.chain(processor)
}

/// `darshan_apxc`
pub static APXC: LazyLock<Table> = LazyLock::new(|| {
    let counters = apxc_counter_names().map(|name| {
        let description = if name.contains("FLIT") {
            "Flits that the tile received."
        } else {
            "Cycles that the tile stalled."
        };
        Column::new(name, Kind::UInt64, description).summable()
    });
    Table::new(
        "darshan_apxc",
        "One row per Aries router of a Cray XC job. Routers carry other jobs' traffic too, so do not sum across logs.",
        router::columns().into_iter().chain(counters),
    )
});
