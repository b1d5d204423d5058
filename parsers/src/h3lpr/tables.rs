//! The H3LPR table.

use std::sync::LazyLock;

use tracemill_core::Kind::{Boolean, Float64, Int32, Int64, Label, Text};
use tracemill_core::{Column, Table};

/// `h3lpr_timers`
pub static TIMERS: LazyLock<Table> = LazyLock::new(|| {
    let optional = |name, kind, description| Column::new(name, kind, description).nullable();
    Table::new(
        "h3lpr_timers",
        "One row per timer, in pre-order, with statistics over the ranks. Times include the children's, so do not sum across levels; \
         only `self_s` adds up to the run.",
        [
            Column::new("timer_id", Int32, "Its place in the profile, from 0."),
            optional("parent_id", Int32, "The timer above it; null at the top, or if it is unknown."),
            Column::new("name", Label, "Its name, which can repeat."),
            optional("level", Int32, "1 at the top; null if the layout does not tell."),
            optional(
                "path",
                Text,
                "The names from the top, joined by `/`, with `\\` before a `/` or `\\` in a name. Cut at the front beyond 4 KiB.",
            ),
            Column::new(
                "started",
                Boolean,
                "False for a ghost: a timer that was declared, and that no rank started.",
            ),
            Column::new("mean_s", Float64, "The mean time. A rank that never started it counts as 0."),
            optional("min_s", Float64, "The least time of any rank."),
            optional("max_s", Float64, "The most time of any rank."),
            optional("stddev_s", Float64, "The sample standard deviation of the ranks' times."),
            Column::new(
                "percent",
                Float64,
                "The mean as a share of rank 0's total, so it can pass 100 or be infinite.",
            ),
            Column::new("per_call_s", Float64, "The time per call, over all ranks."),
            optional("mean_calls", Int64, "The mean number of calls, rounded down."),
            optional("min_calls", Int64, "The fewest calls of any rank."),
            optional("max_calls", Int64, "The most calls of any rank."),
            optional("inclusive_s", Float64, "`mean_s`, or for a ghost the sum over its children."),
            optional(
                "self_s",
                Float64,
                "`inclusive_s` less its children's. Negative if some ranks ran the children without it.",
            )
            .summable(),
            Column::new(
                "inferred",
                Boolean,
                "The file gives it no level, or no row: its place follows from the rows around it.",
            ),
            optional(
                "min_per_call_s",
                Float64,
                "The least time of any rank over the mean calls. Only flups 1 has it.",
            ),
            optional(
                "max_per_call_s",
                Float64,
                "The most time of any rank over the mean calls. Only flups 1 has it.",
            ),
            optional("mb_per_s", Float64, "Megabytes moved per second. Only flups 1 has it."),
        ],
    )
});

/// `h3lpr_rank_timers`
pub static RANK_TIMERS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "h3lpr_rank_timers",
        "One row per rank and timer, before the reduction. Times include the children's, so do not sum across levels.",
        [
            Column::new("rank", Int32, "The MPI rank."),
            Column::new("path", Label, "As in `h3lpr_timers`, but never cut."),
            Column::new("time_s", Float64, "Its time on this rank; 0 for a ghost.").summable(),
            Column::new("calls", Int64, "Its calls on this rank.").summable(),
        ],
    )
});
