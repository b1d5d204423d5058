//! The counters of each module, in stored order.

use super::counter::Rule::{Any, Earliest, Last, Max, Sum};
use super::counter::{Counter, Storage};
use super::counter_list::List;

pub(super) fn posix() -> Vec<Counter> {
    List::new("POSIX_")
        .add(Sum, "OPENS", "Opens, including those by `fileno` and `dup`.")
        .calls("FILENOS DUPS")
        .since(4)
        .count("READS WRITES SEEKS STATS")
        .add(
            Sum,
            "MMAPS",
            "Calls of `mmap`. Some shared records hold minus the number of ranks for unmeasured.",
        )
        .add(Sum, "FOPENS FREADS FWRITES FSEEKS", "Number of {}. Only Darshan 3.0 counts stream calls here.")
        .until(1)
        .calls("FSYNCS FDSYNCS")
        .add(Sum, "RENAME_SOURCES RENAME_TARGETS", "Times that the file was among the {}.")
        .since(4)
        .add(Last, "RENAMED_FROM", "The `record_id` of the file that was renamed to this one; 0 if none.")
        .stored_as(Storage::Id)
        .since(4)
        .mode()
        .bytes("BYTES_READ BYTES_WRITTEN")
        .highest_offsets()
        .access_pattern()
        .sizes_of_slowest()
        .histograms("SIZE_{}", "a size")
        .common_strides()
        .common_accesses()
        .extreme_ranks()
        .times(3)
        .variances()
        .counters
}

pub(super) fn mpiio() -> Vec<Counter> {
    List::new("MPIIO_")
        .mpi_transfers()
        .add(Sum, "HINTS VIEWS", "Times that {} were set.")
        .mode()
        .bytes("BYTES_READ BYTES_WRITTEN")
        .switches()
        .sizes_of_slowest()
        .histograms("SIZE_{}_AGG", "a total size")
        .common_accesses()
        .extreme_ranks()
        .times(3)
        .variances()
        .counters
}

pub(super) fn stdio() -> Vec<Counter> {
    List::new("STDIO_")
        .add(Sum, "OPENS", "Opens, including those by `fdopen`.")
        .calls("FDOPENS")
        .since(2)
        .count("READS WRITES SEEKS FLUSHES")
        .bytes("BYTES_WRITTEN BYTES_READ")
        .highest_offsets()
        .extreme_ranks()
        .durations("META WRITE READ")
        .starts("OPEN CLOSE WRITE READ")
        .ends("OPEN CLOSE WRITE READ")
        .extreme_times()
        .variances()
        .counters
}

pub(super) fn h5f() -> Vec<Counter> {
    List::new("H5F_")
        .count("OPENS")
        .count("FLUSHES")
        .since(3)
        .add(Any, "USE_MPIIO", "1 if the file was accessed through MPI-IO.")
        .since(3)
        .starts("OPEN")
        .starts("CLOSE")
        .since(2)
        .ends("OPEN")
        .since(2)
        .ends("CLOSE")
        .durations("META")
        .since(3)
        .counters
}

pub(super) fn h5d() -> Vec<Counter> {
    List::new("H5D_")
        .file_id()
        .since(2)
        .count("OPENS READS WRITES FLUSHES")
        .bytes("BYTES_READ BYTES_WRITTEN")
        .switches()
        .count("REGULAR_HYPERSLAB_SELECTS IRREGULAR_HYPERSLAB_SELECTS POINT_SELECTS")
        .sizes_of_slowest()
        .histograms("SIZE_{}_AGG", "a total size")
        .common_shapes()
        .add(Last, "DATASPACE_NDIMS", "Dimensions of the dataset.")
        .add(Last, "DATASPACE_NPOINTS", "Elements of the dataset.")
        .add(Last, "DATATYPE_SIZE", "Bytes per element.")
        .per_operation(
            Last,
            "1 2 3 4 5",
            "CHUNK_SIZE_D{}",
            "Length of a chunk in dimension {}, from the fastest changing.",
        )
        .add(Any, "USE_MPIIO_COLLECTIVE", "1 if collective MPI-IO was used.")
        .add(Any, "USE_DEPRECATED", "1 if a deprecated call created or opened it.")
        .extreme_ranks()
        .times(0)
        .variances()
        .counters
}

pub(super) fn pnetcdf_file() -> Vec<Counter> {
    List::new("PNETCDF_FILE_")
        .calls("INDEP_OPENS COLL_OPENS")
        .until(2)
        .count("CREATES")
        .since(3)
        .add(Sum, "OPENS", "Opens. Up to version 2 this is the sum of the independent and collective ones.")
        .since(3)
        .calls("REDEFS INDEP_WAITS COLL_WAITS SYNCS")
        .since(3)
        .bytes("BYTES_READ BYTES_WRITTEN")
        .since(3)
        .count("WAIT_FAILURES")
        .since(3)
        .starts("OPEN")
        .starts("CLOSE")
        .since(2)
        .starts("WAIT")
        .since(3)
        .ends("OPEN")
        .since(2)
        .ends("CLOSE")
        .ends("WAIT")
        .since(3)
        .durations("META WAIT")
        .since(3)
        .counters
}

pub(super) fn pnetcdf_var() -> Vec<Counter> {
    List::new("PNETCDF_VAR_")
        .file_id()
        .calls("OPENS INDEP_READS INDEP_WRITES COLL_READS COLL_WRITES NB_READS NB_WRITES")
        .bytes("BYTES_READ BYTES_WRITTEN")
        .switches()
        .calls("PUT_VAR PUT_VAR1 PUT_VARA PUT_VARS PUT_VARM PUT_VARN PUT_VARD")
        .calls("GET_VAR GET_VAR1 GET_VARA GET_VARS GET_VARM GET_VARN GET_VARD")
        .calls("IPUT_VAR IPUT_VAR1 IPUT_VARA IPUT_VARS IPUT_VARM IPUT_VARN")
        .calls("IGET_VAR IGET_VAR1 IGET_VARA IGET_VARS IGET_VARM IGET_VARN")
        .calls("BPUT_VAR BPUT_VAR1 BPUT_VARA BPUT_VARS BPUT_VARM BPUT_VARN")
        .sizes_of_slowest()
        .histograms("SIZE_{}_AGG", "a total size")
        .common_shapes()
        .add(Last, "NDIMS", "Dimensions of the variable.")
        .add(Last, "NPOINTS", "Elements of the variable.")
        .add(Last, "DATATYPE_SIZE", "Bytes per element.")
        .add(Any, "IS_RECORD_VAR", "1 if it has an unlimited dimension.")
        .extreme_ranks()
        .times(0)
        .variances()
        .counters
}

pub(super) fn bgq() -> Vec<Counter> {
    List::new("BGQ_")
        .add(Last, "CSJOBID", "The control system's job id.")
        .add(Last, "NNODES", "Compute nodes.")
        .add(Last, "RANKSPERNODE", "Ranks per node.")
        .add(Last, "DDRPERNODE", "MiB of memory per node.")
        .add(Last, "INODES", "I/O nodes.")
        .per_operation(Last, "A B C D E", "{}NODES", "Extent of the torus in dimension {}.")
        .add(Last, "TORUSENABLED", "The dimensions that wrap around.")
        .add(Last, "F_TIMESTAMP", "Seconds into the job when this was recorded.")
        .counters
}

pub(super) fn dfs() -> Vec<Counter> {
    List::new("DFS_")
        .calls("OPENS GLOBAL_OPENS LOOKUPS DUPS READS READXS WRITES WRITEXS NB_READS NB_WRITES")
        .calls("GET_SIZES PUNCHES REMOVES STATS")
        .bytes("BYTES_READ BYTES_WRITTEN")
        .switches()
        .sizes_of_slowest()
        .histograms("SIZE_{}", "a size")
        .common_accesses()
        .add(Last, "CHUNK_SIZE", "Bytes per chunk.")
        .extreme_ranks()
        .times(0)
        .container()
        .counters
}

pub(super) fn daos() -> Vec<Counter> {
    List::new("DAOS_")
        .calls("OBJ_OPENS OBJ_FETCHES OBJ_UPDATES OBJ_PUNCHES OBJ_DKEY_PUNCHES OBJ_AKEY_PUNCHES")
        .calls("OBJ_DKEY_LISTS OBJ_AKEY_LISTS OBJ_RECX_LISTS")
        .calls("ARRAY_OPENS ARRAY_READS ARRAY_WRITES ARRAY_GET_SIZES ARRAY_SET_SIZES ARRAY_STATS")
        .calls("ARRAY_PUNCHES ARRAY_DESTROYS KV_OPENS KV_GETS KV_PUTS KV_REMOVES KV_LISTS KV_DESTROYS")
        .add(Sum, "NB_OPS", "Non-blocking operations.")
        .bytes("BYTES_READ BYTES_WRITTEN")
        .switches()
        .sizes_of_slowest()
        .histograms("SIZE_{}", "a size")
        .common_accesses()
        .add(Last, "OBJ_OTYPE", "The object's type.")
        .add(Last, "ARRAY_CELL_SIZE", "Bytes per cell of an array.")
        .add(Last, "ARRAY_CHUNK_SIZE", "Cells per chunk of an array.")
        .extreme_ranks()
        .times(0)
        .container()
        .key("oid_hi", Storage::Id, "The high half of the object's id.")
        .key("oid_lo", Storage::Id, "The low half of the object's id.")
        .counters
}

pub(super) fn mdhim() -> Vec<Counter> {
    List::new("MDHIM_")
        .count("PUTS GETS")
        .per_operation(Max, "PUT GET", "{}_MAX_SIZE", "Bytes of the largest {}.")
        .add(Last, "SERVERS", "Number of servers.")
        .per_operation(Earliest, "PUT GET", "F_{}_TIMESTAMP", "Seconds into the job of the first {}.")
        .per_operation(Max, "PUT GET", "F_{}_MAX_DURATION", "Seconds of the slowest {}.")
        .counters
}

/// Formats 1 and 2 have one record for all layers. Its versions are the log's, times 100.
pub(super) fn legacy() -> Vec<Counter> {
    const DATATYPES: &str = "NAMED DUP CONTIGUOUS VECTOR HVECTOR_INTEGER HVECTOR INDEXED HINDEXED_INTEGER HINDEXED \
        INDEXED_BLOCK STRUCT_INTEGER STRUCT SUBARRAY DARRAY F90_REAL F90_COMPLEX F90_INTEGER RESIZED";
    const EPOCH: &str = "Up to format 2.02 it is not relative to the start of the job.";
    List::new("CP_")
        .mpi_transfers()
        .calls("POSIX_READS POSIX_WRITES POSIX_OPENS POSIX_SEEKS POSIX_STATS POSIX_MMAPS")
        .calls("POSIX_FREADS POSIX_FWRITES POSIX_FOPENS POSIX_FSEEKS POSIX_FSYNCS POSIX_FDSYNCS")
        .calls("INDEP_NC_OPENS COLL_NC_OPENS HDF5_OPENS")
        .since(122)
        .per_operation(Sum, DATATYPES, "COMBINER_{}", "Uses of an MPI datatype of the kind \"{}\".")
        .add(Sum, "HINTS VIEWS", "Times that {} were set.")
        .mode()
        .bytes("BYTES_READ BYTES_WRITTEN")
        .highest_offsets()
        .access_pattern()
        .sizes_of_slowest()
        .since(122)
        .histograms("SIZE_{}", "a size")
        .histograms("SIZE_{}_AGG", "a total size through MPI-IO")
        .histograms("EXTENT_{}", "a datatype extent")
        .common_strides()
        .common_accesses()
        .add(Last, "DEVICE", "The number of the file's device.")
        .since(123)
        .add(Last, "SIZE_AT_OPEN", "The file's size when it was first opened.")
        .since(123)
        .extreme_ranks()
        .since(200)
        .per_operation(
            Earliest,
            "OPEN READ_START WRITE_START",
            "F_{}_TIMESTAMP",
            &format!("Seconds at the first {{}}. {EPOCH}"),
        )
        .per_operation(
            Max,
            "CLOSE READ_END WRITE_END",
            "F_{}_TIMESTAMP",
            &format!("Seconds at the last {{}}. {EPOCH}"),
        )
        .durations("POSIX_READ POSIX_WRITE POSIX_META MPI_META MPI_READ MPI_WRITE")
        .slowest_operations()
        .since(122)
        .extreme_times()
        .since(200)
        .variances()
        .since(200)
        .counters
}
