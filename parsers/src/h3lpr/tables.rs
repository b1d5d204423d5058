//! The H3LPR table.

use tracemill_core::table;

table! {
    /// One row per timer, in pre-order, with statistics over the ranks. Times include the children's, so do
    /// not sum across levels; only `self_s` adds up to the run.
    pub static TIMERS in timers = "h3lpr_timers" {
        /// Its place in the profile, from 0.
        timer_id: Int32;
        /// The timer above it; null at the top, or if it is unknown.
        parent_id: Int32, nullable;
        /// Its name, which can repeat.
        name: Label;
        /// 1 at the top; null if the layout does not tell.
        level: Int32, nullable;
        /// The names from the top, joined by `/`, with `\` before a `/` or `\` in a name. Cut at the front
        /// beyond 4 KiB.
        path: Text, nullable;
        /// False for a ghost: a timer that was declared, and that no rank started.
        started: Boolean;
        /// The mean time. A rank that never started it counts as 0.
        mean_s: Float64;
        /// The least time of any rank.
        min_s: Float64, nullable;
        /// The most time of any rank.
        max_s: Float64, nullable;
        /// The sample standard deviation of the ranks' times.
        stddev_s: Float64, nullable;
        /// The mean as a share of rank 0's total, so it can pass 100 or be infinite.
        percent: Float64;
        /// The time per call, over all ranks.
        per_call_s: Float64;
        /// The mean number of calls, rounded down.
        mean_calls: Int64, nullable;
        /// The fewest calls of any rank.
        min_calls: Int64, nullable;
        /// The most calls of any rank.
        max_calls: Int64, nullable;
        /// `mean_s`, or for a ghost the sum over its children.
        inclusive_s: Float64, nullable;
        /// `inclusive_s` less its children's. Negative if some ranks ran the children without it.
        self_s: Float64, nullable, summable;
        /// The file gives it no level, or no row: its place follows from the rows around it.
        inferred: Boolean;
        /// The least time of any rank over the mean calls. Only flups 1 has it.
        min_per_call_s: Float64, nullable;
        /// The most time of any rank over the mean calls. Only flups 1 has it.
        max_per_call_s: Float64, nullable;
        /// Megabytes moved per second. Only flups 1 has it.
        mb_per_s: Float64, nullable;
    }
}

table! {
    /// One row per rank and timer, before the reduction. Times include the children's, so do not sum across
    /// levels.
    pub static RANK_TIMERS in rank_timers = "h3lpr_rank_timers" {
        /// The MPI rank.
        rank: Int32;
        /// As in `h3lpr_timers`, but never cut.
        path: Label;
        /// Its time on this rank; 0 for a ghost.
        time_s: Float64, summable;
        /// Its calls on this rank.
        calls: Int64, summable;
    }
}
