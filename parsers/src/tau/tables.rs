//! The TAU tables.

use std::sync::LazyLock;

use tracemill_core::Kind::{Float64, Int32, Int64, Label, Timestamp};
use tracemill_core::{Column, Encoding, Table};

pub(super) static ALL: LazyLock<Vec<Table>> = LazyLock::new(|| {
    [&THREADS, &METADATA, &TIMER_SNAPSHOTS, &COUNTER_SNAPSHOTS, &TIMERS, &COUNTERS, &DERIVED]
        .map(|table| Table::clone(table))
        .into()
});

fn thread() -> impl Iterator<Item = Column> {
    let parts = [
        ("node", "The MPI rank."),
        ("context", "Nearly always 0."),
        ("thread", "The thread's number in its rank."),
    ];
    parts
        .into_iter()
        .map(|(name, description)| Column::new(name, Int32, description).encoded(Encoding::Delta))
}

fn snapshot_label() -> [Column; 2] {
    [
        Column::new("snapshot_name", Label, "The snapshot's name.").nullable(),
        Column::new("timestamp", Timestamp, "When the snapshot was taken.").nullable(),
    ]
}

fn snapshot() -> impl Iterator<Item = Column> {
    thread()
        .chain([Column::new("snapshot", Int32, "Its place among the thread's snapshots, from 0.")])
        .chain(snapshot_label())
}

fn name() -> Column {
    Column::new("name", Label, "The name, trimmed and with runs of spaces collapsed.")
}

fn metric() -> [Column; 2] {
    [
        Column::new("metric", Label, "Such as `TIME`.").public(),
        Column::new("unit", Label, "`us` for a clock, otherwise `count`, unless the file states one.")
            .public(),
    ]
}

fn timer_values() -> [Column; 4] {
    [
        Column::new("calls", Float64, "Calls, or samples. Every metric repeats them.").summable(),
        Column::new("subcalls", Float64, "Calls that it made to other timers. Every metric repeats them.")
            .summable(),
        Column::new("exclusive", Float64, "Without the timers that it called. It can be negative.")
            .summable(),
        Column::new(
            "inclusive",
            Float64,
            "With the timers that it called. Sum it over threads, never over timers.",
        )
        .summable(),
    ]
}

fn timer() -> impl Iterator<Item = Column> {
    let identity = [
        name(),
        Column::new("function", Label, "The last frame, without markers and source location."),
        Column::new("file", Label, "The source file of the last frame.").nullable(),
        Column::new("line", Int64, "Its first line.").nullable().encoded(Encoding::Dictionary),
        Column::new("parent", Label, "The frames before the last, which need not start at the root.")
            .nullable(),
        Column::new(
            "kind",
            Label,
            "`flat`, or a share of a flat row: `callpath`, `phase` (anywhere inside the phase in `parent`), `parameter`, \
             `parameter_path`, `callsite`, `callsite_path`, `sample`, `sample_context`, `sample_path`, `unwind` or `summary`.",
        ).public(),
        Column::new("groups", Label, "Its groups, joined by a vertical bar.").nullable(),
    ];
    identity.into_iter().chain(metric()).chain(timer_values())
}

fn counter_values() -> [Column; 5] {
    [
        Column::new("count", Float64, "How often it fired. The sum of its values is `count` times `mean`.")
            .summable(),
        Column::new("min", Float64, "The least value."),
        Column::new("max", Float64, "The greatest value."),
        Column::new("mean", Float64, "The mean value."),
        Column::new("sum_squares", Float64, "The sum of the squared values.").summable(),
    ]
}

fn counter() -> impl Iterator<Item = Column> {
    let kind = Column::new(
        "kind",
        Label,
        "`flat`, or `context` for the share of a flat counter under one call path.",
    )
    .public();
    [name(), kind].into_iter().chain(counter_values())
}

/// `tau_timers`
pub static TIMERS: LazyLock<Table> = LazyLock::new(|| {
    let description = "One row per thread, timer and metric in the thread's last snapshot, with rows of one name combined. \
        The `flat` rows of one metric add up to the run: do not sum across kinds or metrics.";
    Table::new("tau_timers", description, thread().chain(timer()))
});

/// `tau_counters`
pub static COUNTERS: LazyLock<Table> = LazyLock::new(|| {
    let description = "One row per thread and counter that fired, in the thread's last snapshot, with rows of one name combined. \
        Do not sum across names.";
    Table::new("tau_counters", description, thread().chain(counter()))
});

/// `tau_timer_snapshots`
pub static TIMER_SNAPSHOTS: LazyLock<Table> = LazyLock::new(|| {
    let description = "As `tau_timers`, for the snapshots before the last. Each counts from the start of the run, so do not sum across snapshots.";
    Table::new("tau_timer_snapshots", description, snapshot().chain(timer()))
});

/// `tau_counter_snapshots`
pub static COUNTER_SNAPSHOTS: LazyLock<Table> = LazyLock::new(|| {
    let description = "As `tau_counters`, for the snapshots before the last. Each counts from the start of the run, so do not sum across snapshots.";
    Table::new("tau_counter_snapshots", description, snapshot().chain(counter()))
});

/// `tau_threads`
pub static THREADS: LazyLock<Table> = LazyLock::new(|| {
    let count = Column::new("snapshots", Int32, "Its snapshots, the last included; 0 in a summary file.");
    let description = "One row per thread, with its last snapshot. Nothing here is to be summed.";
    Table::new("tau_threads", description, thread().chain([count]).chain(snapshot_label()))
});

/// `tau_metadata`
pub static METADATA: LazyLock<Table> = LazyLock::new(|| {
    let attribute = [
        Column::new("key", Label, "Such as `Hostname`. If it repeats in a thread, the last stands."),
        Column::new("value", Label, "Its value."),
        Column::new(
            "timer_context",
            Label,
            "The timer that was running, for an attribute that is tied to one.",
        )
        .nullable(),
        Column::new("call_number", Int64, "Which call of that timer it was.").nullable(),
        Column::new("recorded", Timestamp, "When such an attribute was set.").nullable(),
    ];
    let description = "One row per attribute as stored. A thread inherits what it lacks from its rank's thread 0, and that from \
        thread 0.0.0. Nothing here is to be summed.";
    Table::new("tau_metadata", description, thread().chain(attribute))
});

/// `tau_derived`
pub static DERIVED: LazyLock<Table> = LazyLock::new(|| {
    let head = [
        Column::new("statistic", Label, "Such as `total`, `mean_all` or `max_no_null`.").public(),
        Column::new("entity", Label, "`timer` or `counter`.").public(),
        name(),
        Column::new("kind", Label, "As in `tau_timers` or `tau_counters`.").public(),
    ];
    let values = timer_values().into_iter().chain(counter_values()).map(|column| {
        Column::new(
            column.name(),
            Float64,
            "The statistic of this column over the threads; null for a minimum of nothing.",
        )
    });
    Table::new(
        "tau_derived",
        "One row per statistic across threads that a merged file stores, by timer and metric or by counter. \
         They restate `tau_timers` and `tau_counters`, so do not sum them with those. A summary file has nothing else.",
        head.into_iter().chain(metric().into_iter().chain(values).map(Column::nullable)),
    )
});
