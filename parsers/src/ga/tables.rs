//! The Global Arrays tables.

use std::sync::LazyLock;

use tracemill_core::{Encoding, Table, table};

pub(super) static ALL: LazyLock<Vec<Table>> =
    LazyLock::new(|| [&ARRAYS, &PROCESSES, &EVENTS].map(|table| Table::clone(table)).into());

table! {
    /// One row per access. A merged file repeats part of the process files that it was made from, so do not
    /// sum both.
    pub static EVENTS in events = "ga_events" {
        /// The process's number.
        process: Int32, encoded(Encoding::Delta);
        /// Its place among the process's accesses in the file, from 0.
        seq: Int64, encoded(Encoding::Delta);
        /// The array. The first that is created has -1000, and a handle can be reused.
        handle: Int32, encoded(Encoding::Dictionary);
        /// The patch's first index in the first Fortran dimension, from 1.
        ilo: Int32, encoded(Encoding::Dictionary);
        /// Its last index there.
        ihi: Int32, encoded(Encoding::Dictionary);
        /// Its first index in the second dimension.
        jlo: Int32, encoded(Encoding::Dictionary);
        /// Its last index there.
        jhi: Int32, encoded(Encoding::Dictionary);
        /// The event code.
        op: Int32, encoded(Encoding::Dictionary);
        /// Such as `get`; null for an application's own code.
        op_name: Label, nullable, public;
        /// When it began, from the process's `clock_base_us`; not above 0 for the first.
        start_us: Int64, encoded(Encoding::Delta);
        /// How long it took.
        duration_us: Int64, summable, encoded(Encoding::Delta);
    }
}

table! {
    /// One row per process. Nothing here is to be summed.
    pub static PROCESSES in processes = "ga_processes" {
        /// The process's number.
        process: Int32, encoded(Encoding::Delta);
        /// The end of its first access, on its own clock; null if it made none, and in a merged file.
        clock_base_us: Int64, nullable;
    }
}

table! {
    /// One row per array that process 0 accessed. Nothing here is to be summed.
    pub static ARRAYS in arrays = "ga_arrays" {
        /// As in `ga_events`; null for a merged file without events.
        handle: Int32, nullable;
        /// The processes of the run; null in a merged file.
        processes: Int64, nullable;
        /// Its length in the first Fortran dimension.
        i_extent: Int64;
        /// Its length in the second.
        j_extent: Int64;
        /// As stored: the number of block boundaries in j and in i, and then those boundaries. Unreliable for
        /// tiny arrays.
        layout: Int64List;
    }
}
