//! The Darshan tables.

use std::sync::LazyLock;

use tracemill_core::Kind::{Boolean, Float64, Int32, Int64, Int64List, Label, Text, Timestamp, UInt64};
use tracemill_core::{Column, Encoding, Table};

use super::Module;
use super::counters::{Counter, legacy_counters};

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

/// `darshan_jobs`
pub static JOBS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "darshan_jobs",
        "One row per log. A job can leave many logs, so do not count rows as jobs, nor sum their run times as a job's.",
        [
            Column::new("uid", Int64, "The user's number.").sensitive(),
            Column::new("user", Label, "The user's name: a guess from the file name, often null.").nullable(),
            Column::new("job_id", Int64, "The scheduler's job id, or else a process id. Not unique.")
                .nullable(),
            Column::new("nprocs", Int64, "Processes."),
            Column::new("start_time", Timestamp, "When the job began."),
            Column::new("end_time", Timestamp, "When it ended; null if it was killed.").nullable(),
            Column::new(
                "run_time_s",
                Float64,
                "Its length. Before format 3.41: the difference of whole seconds, plus 1.",
            )
            .nullable()
            .summable(),
            Column::new("exe", Text, "The command line."),
            Column::new("start_fraction_ns", Int64, "The nanoseconds within the second of `start_time`.")
                .nullable(),
            Column::new("end_fraction_ns", Int64, "The nanoseconds within the second of `end_time`.")
                .nullable(),
            Column::new("compression", Label, "Of the regions: `zlib`, `bzip2` or `none`.")
                .public()
                .nullable(),
            Column::new("job_bytes", Int64, "The stored size of the job region.").nullable().summable(),
            Column::new("name_bytes", Int64, "The stored size of the name region.").nullable().summable(),
        ],
    )
});

/// `darshan_metadata`
pub static METADATA: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "darshan_metadata",
        "One row per metadata entry of a log. Nothing here is to be summed.",
        [
            Column::new("key", Label, "Such as `lib_ver`, or `h` for MPI-IO hints."),
            Column::new("value", Label, "What follows the first `=`.").nullable(),
        ],
    )
});

/// `darshan_mounts`
pub static MOUNTS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "darshan_mounts",
        "One row per entry of a log's mount table, in stored order. Nothing here is to be summed.",
        [
            Column::new("mount_point", Label, "Where the file system is mounted.").public(),
            Column::new("fs_type", Label, "Its type.").public(),
            Column::new("device", Int64, "Its device number, in formats 1 and 2.").nullable(),
        ],
    )
});

/// `darshan_modules`
pub static MODULES: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "darshan_modules",
        "One row per module that has data or the partial flag in a log. Sums over an incomplete module are too low.",
        [
            Column::new("module", Label, "Darshan's name for it, or `SLOT_n` if it is unknown.").public(),
            Column::new("version", Int64, "The version of its record."),
            Column::new("stored_bytes", Int64, "The stored size of its region.").summable(),
            Column::new(
                "incomplete",
                Boolean,
                "Darshan ran out of room and left records out. This is not damage.",
            ),
        ],
    )
});

fn rank() -> Column {
    Column::new("rank", Int32, "The MPI rank, or -1 for a record shared by all ranks.")
        .encoded(Encoding::Delta)
}

fn base() -> [Column; 2] {
    let description = "A hash of the name: the same for one file in every module and log.";
    [Column::new("record_id", UInt64, description).sensitive().identifier().encoded(Encoding::Delta), rank()]
}

fn file_name() -> Column {
    Column::new("file_name", Label, "The record's name: usually a path.")
        .public_values(&["<STDIN>", "<STDOUT>", "<STDERR>"])
        .nullable()
}

fn file() -> impl Iterator<Item = Column> {
    base().into_iter().chain([
        file_name(),
        Column::new("mount_point", Label, "The longest mount point above the file.").public().nullable(),
        Column::new("fs_type", Label, "The type of that file system.").public().nullable(),
    ])
}

fn counter_columns(counters: &[Counter]) -> impl Iterator<Item = Column> {
    let suspect =
        Column::new("suspect", Boolean, "The record has negative bytes or times. Leave it out of sums.");
    file().chain(counters.iter().map(Counter::column)).chain([suspect])
}

macro_rules! counter_tables {
    ($($table:ident, $module:ident, $name:literal, $subject:literal;)*) => {$(
        #[doc = concat!("`", $name, "`")]
        pub static $table: LazyLock<Table> = LazyLock::new(|| {
            let description = format!("One row per record of {}. {LAYERS_OVERLAP}", $subject);
            Table::new($name, &description, counter_columns(Module::$module.counters()))
        });
    )*};
}

counter_tables! {
    POSIX, Posix, "darshan_posix", "a file's POSIX calls";
    MPIIO, MpiIo, "darshan_mpiio", "a file's MPI-IO calls";
    STDIO, Stdio, "darshan_stdio", "a file's C stream calls";
    H5F, H5f, "darshan_h5f", "an HDF5 file";
    H5D, H5d, "darshan_h5d", "an HDF5 dataset, named `FILE:/dataset`";
    PNETCDF_FILE, PnetcdfFile, "darshan_pnetcdf_file", "a PnetCDF file";
    PNETCDF_VAR, PnetcdfVar, "darshan_pnetcdf_var", "a PnetCDF variable";
    DFS, Dfs, "darshan_dfs", "a file of the DAOS file system";
    DAOS, Daos, "darshan_daos", "a DAOS object";
}

/// `darshan_legacy`
pub static LEGACY: LazyLock<Table> = LazyLock::new(|| {
    let description = "One row per record of a log of format 1 or 2, whose `file_name` is only the end of the path. \
        A file has a row per rank, or one with rank -1 for all of them, so do not count rows as files. \
        POSIX repeats MPI-IO, so do not sum the calls or times of both.";
    Table::new("darshan_legacy", description, counter_columns(legacy_counters()))
});

/// `darshan_bgq`
pub static BGQ: LazyLock<Table> = LazyLock::new(|| {
    let description = "One row per record of a job's Blue Gene/Q partition. Nothing here is to be summed.";
    Table::new("darshan_bgq", description, counter_columns(Module::Bgq.counters()))
});

/// `darshan_mdhim`
pub static MDHIM: LazyLock<Table> = LazyLock::new(|| {
    let per_server = Column::new("server_counts", Int64List, "Operations on each server.");
    let description = format!("One row per record of an MDHIM key-value store. {LAYERS_OVERLAP}");
    Table::new("darshan_mdhim", &description, counter_columns(Module::Mdhim.counters()).chain([per_server]))
});

fn dxt_record() -> [Column; 2] {
    [
        Column::new("record", Int64, "The DXT record's ordinal in its log, from 0.").encoded(Encoding::Delta),
        Column::new("module", Label, "`POSIX` or `MPI-IO`.").public(),
    ]
}

fn host() -> Column {
    Column::new("host", Label, "The node that the rank ran on.")
}

/// `darshan_dxt_records`
pub static DXT_RECORDS: LazyLock<Table> = LazyLock::new(|| {
    let rest = [
        host(),
        Column::new("shared", Boolean, "Darshan's flag for a record that all ranks share."),
        Column::new("write_count", Int64, "The writes that the record declares.").summable(),
        Column::new("read_count", Int64, "The reads that the record declares.").summable(),
    ];
    Table::new(
        "darshan_dxt_records",
        "One row per trace of one rank's accesses to one file. POSIX repeats MPI-IO, so do not sum across modules.",
        dxt_record().into_iter().chain(file()).chain(rest),
    )
});

/// `darshan_dxt`
pub static DXT: LazyLock<Table> = LazyLock::new(|| {
    let rest = [
        file_name(),
        host(),
        Column::new("op", Label, "`write` or `read`.").public(),
        Column::new("offset", Int64, "The first byte; null where Darshan did not record it.")
            .nullable()
            .encoded(Encoding::Delta),
        Column::new("length", Int64, "Bytes moved.").nullable().summable().encoded(Encoding::Delta),
        Column::new("start_s", Float64, "Seconds into the job when it began."),
        Column::new("end_s", Float64, "Seconds into the job when it ended."),
        Column::new("thread_id", UInt64, "The thread, where Darshan recorded it.")
            .nullable()
            .identifier()
            .encoded(Encoding::Delta),
    ];
    Table::new(
        "darshan_dxt",
        "One row per traced access: a record's writes, then its reads. POSIX repeats MPI-IO, so do not sum across modules.",
        dxt_record().into_iter().chain(base()).chain(rest),
    )
});

/// `darshan_heatmap`
pub static HEATMAP: LazyLock<Table> = LazyLock::new(|| {
    let rest = [
        Column::new("module", Label, "The layer, such as `POSIX`: the record's name without `heatmap:`.")
            .public_values(&["POSIX", "MPIIO", "STDIO", "DFS", "DAOS"])
            .nullable(),
        Column::new("bin_width_s", Float64, "The time that a bin covers."),
        Column::new("write_bytes", Int64List, "Bytes written in each bin, from the start of the job."),
        Column::new("read_bytes", Int64List, "Bytes read in each bin."),
        Column::new(
            "suspect",
            Boolean,
            "A bin or the width is negative. Leave the row out of sums. Null if release 0.1 converted it.",
        )
        .nullable(),
    ];
    Table::new(
        "darshan_heatmap",
        "One row per rank and layer: its I/O over time. Do not sum across layers, nor bins of different widths.",
        base().into_iter().chain(rest),
    )
});

/// `darshan_lustre`
pub static LUSTRE: LazyLock<Table> = LazyLock::new(|| {
    let number = |name, description| Column::new(name, Int64, description).nullable();
    let rest = [
        Column::new("component", Int32, "Its place in the layout, from 1; null for a layout with none.")
            .nullable(),
        number("LUSTRE_COMP_STRIPE_SIZE", "Bytes per stripe."),
        number("LUSTRE_COMP_STRIPE_COUNT", "Storage targets that it is striped over."),
        number(
            "LUSTRE_COMP_STRIPE_PATTERN",
            "0 is raid0, 2 on the metadata target, 4 overstriped, 8 foreign.",
        ),
        number("LUSTRE_COMP_FLAGS", "Lustre's flag bits for the component."),
        number("LUSTRE_COMP_EXT_START", "The first byte that it covers."),
        number("LUSTRE_COMP_EXT_END", "The byte after the last; null for the end of the file."),
        number("LUSTRE_COMP_MIRROR_ID", "The mirror that it belongs to."),
        Column::new("pool", Label, "The pool of its targets.").nullable(),
        Column::new("ost_ids", Int64List, "Its storage targets, in stripe order.")
            .encoded(Encoding::Dictionary),
        number("LUSTRE_OSTS", "Storage targets of the file system. Only version 1 has it."),
        number("LUSTRE_MDTS", "Metadata targets of the file system. Only version 1 has it."),
        number("LUSTRE_STRIPE_OFFSET", "The first target that was asked for. Only version 1 has it."),
    ];
    Table::new(
        "darshan_lustre",
        "One row per component of a file's Lustre layout. Ranks repeat a file's layout, so nothing here is to be summed.",
        file().chain(rest),
    )
});

/// `darshan_apmpi_ranks`
pub static APMPI_RANKS: LazyLock<Table> = LazyLock::new(|| {
    let seconds = |name, description| Column::new(name, Float64, description);
    let rest = [
        host(),
        seconds("MPI_TOTAL_COMM_TIME", "Seconds in MPI calls.").summable(),
        seconds("MPI_TOTAL_COMM_SYNC_TIME", "Seconds waiting for other ranks in collectives, if measured.")
            .nullable()
            .summable(),
        Column::new("ops", Int32, "Its rows in `darshan_apmpi`, which are in the same order."),
        Column::new("header_id", UInt64, "The id of the job's APMPI header record.").identifier(),
        Column::new("header_rank", Int32, "The rank of that record."),
        seconds("MPI_TOTAL_COMM_TIME_VARIANCE", "The variance of the ranks' MPI time, repeated in each row."),
        seconds("MPI_TOTAL_COMM_SYNC_TIME_VARIANCE", "The same for their waiting time, if measured.")
            .nullable(),
    ];
    Table::new(
        "darshan_apmpi_ranks",
        "One row per rank: its MPI time in total. `darshan_apmpi` divides the same time, so do not sum both.",
        base().into_iter().chain(rest),
    )
});

/// APMPI's ranges of message sizes.
const APMPI_BINS: [&str; 6] = ["0_256", "256_1K", "1K_8K", "8K_256K", "256K_1M", "1M_PLUS"];

/// `darshan_apmpi`
pub static APMPI: LazyLock<Table> = LazyLock::new(|| {
    let count = |name: &str, description: &str| Column::new(name, Int64, description).summable();
    let head = [
        rank(),
        Column::new("op", Label, "The operation, such as `MPI_ALLREDUCE`.").public(),
        count("CALL_COUNT", "Calls."),
        count("TOTAL_BYTES", "Bytes moved; null for an operation that moves none.").nullable(),
    ];
    let bins = APMPI_BINS.map(|bin| {
        count(&format!("MSG_SIZE_AGG_{bin}"), "Calls with a size in this range of bytes.").nullable()
    });
    let times = [
        Column::new("TOTAL_TIME", Float64, "Seconds in all calls.").summable(),
        Column::new("MIN_TIME", Float64, "Seconds of the shortest call."),
        Column::new("MAX_TIME", Float64, "Seconds of the longest call."),
        Column::new("TOTAL_SYNC_TIME", Float64, "Seconds waiting for other ranks, if measured.")
            .nullable()
            .summable(),
    ];
    Table::new(
        "darshan_apmpi",
        "One row per rank and MPI operation that it called. Sender and receiver both count a message, so do not sum bytes across operations.",
        head.into_iter().chain(bins).chain(times),
    )
});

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
    let of_job = |name, what| Column::new(name, Int64, format!("{what}, repeated in each row."));
    let job = [
        Column::new("header_id", UInt64, "The id of the job's APXC header record.").identifier(),
        Column::new("header_rank", Int32, "The rank of that record."),
        of_job("APXC_GROUPS", "The groups that the job spans"),
        of_job("APXC_CHASSIS_COUNT", "The chassis that the job spans"),
        of_job("APXC_BLADES", "The blades that the job spans"),
        of_job("APXC_MEMORY_MODE", "Unknown, flat, equal, split or cache, from 0; bit 31 if nodes differ"),
        of_job(
            "APXC_CLUSTER_MODE",
            "Unknown, all-to-all, quad, hemi, SNC4 or SNC2, from 0; bit 31 if nodes differ",
        ),
        Column::new("APXC_APPLICATION_ID", UInt64, "The launcher's id for the run.").identifier(),
    ];
    let place = ["GROUP", "CHASSIS", "BLADE", "NODE"].map(|part| {
        Column::new(format!("APXC_{part}"), Int64, format!("The router's {}.", part.to_lowercase()))
    });
    let counters = apxc_counter_names().map(|name| {
        let description = if name.contains("FLIT") {
            "Flits that the tile received."
        } else {
            "Cycles that the tile stalled."
        };
        Column::new(name, UInt64, description).summable()
    });
    Table::new(
        "darshan_apxc",
        "One row per Aries router of a Cray XC job. Routers carry other jobs' traffic too, so do not sum across logs.",
        base().into_iter().chain(job).chain(place).chain(counters),
    )
});
