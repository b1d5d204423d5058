//! The Global Arrays tables.

use std::sync::LazyLock;

use tracemill_core::Kind::{Int32, Int64, Int64List, Label};
use tracemill_core::{Column, Encoding, Table};

pub(super) static ALL: LazyLock<Vec<Table>> =
    LazyLock::new(|| [&ARRAYS, &PROCESSES, &EVENTS].map(|table| Table::clone(table)).into());

fn process() -> Column {
    Column::new("process", Int32, "The process's number.").encoded(Encoding::Delta)
}

fn code(name: &str, description: &str) -> Column {
    Column::new(name, Int32, description).encoded(Encoding::Dictionary)
}

/// `ga_events`
pub static EVENTS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "ga_events",
        "One row per access. A merged file repeats part of the process files that it was made from, so do not sum both.",
        [
            process(),
            Column::new("seq", Int64, "Its place among the process's accesses in the file, from 0.")
                .encoded(Encoding::Delta),
            code("handle", "The array. The first that is created has -1000, and a handle can be reused."),
            code("ilo", "The patch's first index in the first Fortran dimension, from 1."),
            code("ihi", "Its last index there."),
            code("jlo", "Its first index in the second dimension."),
            code("jhi", "Its last index there."),
            code("op", "The event code."),
            Column::new("op_name", Label, "Such as `get`; null for an application's own code.")
                .public()
                .nullable(),
            Column::new(
                "start_us",
                Int64,
                "When it began, from the process's `clock_base_us`; not above 0 for the first.",
            )
            .encoded(Encoding::Delta),
            Column::new("duration_us", Int64, "How long it took.").summable().encoded(Encoding::Delta),
        ],
    )
});

/// `ga_processes`
pub static PROCESSES: LazyLock<Table> = LazyLock::new(|| {
    let base = "The end of its first access, on its own clock; null if it made none, and in a merged file.";
    Table::new(
        "ga_processes",
        "One row per process. Nothing here is to be summed.",
        [process(), Column::new("clock_base_us", Int64, base).nullable()],
    )
});

/// `ga_arrays`
pub static ARRAYS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "ga_arrays",
        "One row per array that process 0 accessed. Nothing here is to be summed.",
        [
            Column::new("handle", Int32, "As in `ga_events`; null for a merged file without events.")
                .nullable(),
            Column::new("processes", Int64, "The processes of the run; null in a merged file.").nullable(),
            Column::new("i_extent", Int64, "Its length in the first Fortran dimension."),
            Column::new("j_extent", Int64, "Its length in the second."),
            Column::new(
                "layout",
                Int64List,
                "As stored: the number of block boundaries in j and in i, and then those boundaries. Unreliable for tiny arrays.",
            ),
        ],
    )
});
