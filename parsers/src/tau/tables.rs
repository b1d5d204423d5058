//! The TAU tables.

use std::sync::LazyLock;

use tracemill_core::{Encoding, Table, columns, table};

pub(super) static ALL: LazyLock<Vec<Table>> = LazyLock::new(|| {
    [&THREADS, &METADATA, &TIMER_SNAPSHOTS, &COUNTER_SNAPSHOTS, &TIMERS, &COUNTERS, &DERIVED]
        .map(|table| Table::clone(table))
        .into()
});

columns! {
    /// The thread that a row belongs to.
    pub mod owner {
        /// The MPI rank.
        node: Int32, encoded(Encoding::Delta);
        /// Nearly always 0.
        context: Int32, encoded(Encoding::Delta);
        /// The thread's number in its rank.
        thread: Int32, encoded(Encoding::Delta);
    }
}

columns! {
    /// A snapshot before the last.
    pub mod earlier {
        /// Its place among the thread's snapshots, from 0.
        snapshot: Int32;
        /// The snapshot's name.
        snapshot_name: Label, nullable;
        /// When the snapshot was taken.
        timestamp: Timestamp, nullable;
    }
}

columns! {
    /// A timer in one metric.
    pub mod timer {
        /// The name, trimmed and with runs of spaces collapsed.
        name: Label;
        /// The last frame, without markers and source location.
        function: Label;
        /// The source file of the last frame.
        file: Label, nullable;
        /// Its first line.
        line: Int64, nullable, encoded(Encoding::Dictionary);
        /// The frames before the last, which need not start at the root.
        parent: Label, nullable;
        /// `flat`, or a share of a flat row: `callpath`, `phase` (anywhere inside the phase in `parent`),
        /// `parameter`, `parameter_path`, `callsite`, `callsite_path`, `sample`, `sample_context`,
        /// `sample_path`, `unwind` or `summary`.
        kind: Label, public;
        /// Its groups, joined by a vertical bar.
        groups: Label, nullable;
        /// Such as `TIME`.
        metric: Label, public;
        /// `us` for a clock, otherwise `count`, unless the file states one.
        unit: Label, public;
        /// Calls, or samples. Every metric repeats them.
        calls: Float64, summable;
        /// Calls that it made to other timers. Every metric repeats them.
        subcalls: Float64, summable;
        /// Without the timers that it called. It can be negative.
        exclusive: Float64, summable;
        /// With the timers that it called. Sum it over threads, never over timers.
        inclusive: Float64, summable;
    }
}

columns! {
    /// A counter.
    pub mod counter {
        /// The name, trimmed and with runs of spaces collapsed.
        name: Label;
        /// `flat`, or `context` for the share of a flat counter under one call path.
        kind: Label, public;
        /// How often it fired. The sum of its values is `count` times `mean`.
        count: Float64, summable;
        /// The least value.
        min: Float64;
        /// The greatest value.
        max: Float64;
        /// The mean value.
        mean: Float64;
        /// The sum of the squared values.
        sum_squares: Float64, summable;
    }
}

table! {
    /// One row per thread, timer and metric in the thread's last snapshot, with rows of one name combined.
    /// The `flat` rows of one metric add up to the run: do not sum across kinds or metrics.
    pub static TIMERS in timers = "tau_timers" with owner, timer {}
}

table! {
    /// One row per thread and counter that fired, in the thread's last snapshot, with rows of one name
    /// combined. Do not sum across names.
    pub static COUNTERS in counters = "tau_counters" with owner, counter {}
}

table! {
    /// As `tau_timers`, for the snapshots before the last. Each counts from the start of the run, so do not
    /// sum across snapshots.
    pub static TIMER_SNAPSHOTS in timer_snapshots = "tau_timer_snapshots" with owner, earlier, timer {}
}

table! {
    /// As `tau_counters`, for the snapshots before the last. Each counts from the start of the run, so do not
    /// sum across snapshots.
    pub static COUNTER_SNAPSHOTS in counter_snapshots = "tau_counter_snapshots" with owner, earlier, counter {}
}

table! {
    /// One row per thread, with its last snapshot. Nothing here is to be summed.
    pub static THREADS in threads = "tau_threads" with owner {
        /// Its snapshots, the last included; 0 in a summary file.
        snapshots: Int32;
        /// The snapshot's name.
        snapshot_name: Label, nullable;
        /// When the snapshot was taken.
        timestamp: Timestamp, nullable;
    }
}

table! {
    /// One row per attribute as stored. A thread inherits what it lacks from its rank's thread 0, and that
    /// from thread 0.0.0. Nothing here is to be summed.
    pub static METADATA in metadata = "tau_metadata" with owner {
        /// Such as `Hostname`. If it repeats in a thread, the last stands.
        key: Label;
        /// Its value.
        value: Label;
        /// The timer that was running, for an attribute that is tied to one.
        timer_context: Label, nullable;
        /// Which call of that timer it was.
        call_number: Int64, nullable;
        /// When such an attribute was set.
        recorded: Timestamp, nullable;
    }
}

table! {
    /// One row per statistic across threads that a merged file stores, by timer and metric or by counter.
    /// They restate `tau_timers` and `tau_counters`, so do not sum them with those. A summary file has
    /// nothing else.
    pub static DERIVED in derived = "tau_derived" {
        /// Such as `total`, `mean_all` or `max_no_null`.
        statistic: Label, public;
        /// `timer` or `counter`.
        entity: Label, public;
        /// The name, trimmed and with runs of spaces collapsed.
        name: Label;
        /// As in `tau_timers` or `tau_counters`.
        kind: Label, public;
        /// Such as `TIME`.
        metric: Label, nullable, public;
        /// `us` for a clock, otherwise `count`, unless the file states one.
        unit: Label, nullable, public;
        /// The statistic of this column over the threads; null for a minimum of nothing.
        calls: Float64, nullable;
        /// The statistic of this column over the threads; null for a minimum of nothing.
        subcalls: Float64, nullable;
        /// The statistic of this column over the threads; null for a minimum of nothing.
        exclusive: Float64, nullable;
        /// The statistic of this column over the threads; null for a minimum of nothing.
        inclusive: Float64, nullable;
        /// The statistic of this column over the threads; null for a minimum of nothing.
        count: Float64, nullable;
        /// The statistic of this column over the threads; null for a minimum of nothing.
        min: Float64, nullable;
        /// The statistic of this column over the threads; null for a minimum of nothing.
        max: Float64, nullable;
        /// The statistic of this column over the threads; null for a minimum of nothing.
        mean: Float64, nullable;
        /// The statistic of this column over the threads; null for a minimum of nothing.
        sum_squares: Float64, nullable;
    }
}
