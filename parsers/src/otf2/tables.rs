//! The OTF2 tables. Times are nanoseconds from the trace's start, after the correction of the clocks.

use std::sync::LazyLock;

use tracemill_core::{Encoding, Table, columns, table};

pub(super) static ALL: LazyLock<Vec<Table>> = LazyLock::new(|| {
    let of_definitions = [&TRACES, &LOCATIONS, &REGIONS, &COMMUNICATORS, &DEFINITIONS];
    of_definitions.into_iter().chain(OF_EVENTS).map(|table| Table::clone(table)).collect()
});

/// Those that need the events to be read.
pub(super) static OF_EVENTS: [&LazyLock<Table>; 12] = [
    &CALLS,
    &MESSAGES,
    &COLLECTIVES,
    &METRICS,
    &IO,
    &TRANSFERS,
    &SAMPLES,
    &EVENTS,
    &ATTRIBUTES,
    &PROFILE,
    &STREAMS,
    &CALLPATHS,
];

columns! {
    /// The location that recorded a row.
    pub mod place {
        /// As in `otf2_locations`.
        location_id: UInt64, identifier, encoded(Encoding::Delta);
        /// Its world rank.
        rank: Int32, nullable, encoded(Encoding::Delta);
    }
}

columns! {
    /// The call in which something happened.
    pub mod within {
        /// The innermost open call, as in `otf2_calls`.
        call_id: Int64, nullable, identifier, encoded(Encoding::Delta);
        /// Its call path, as in `otf2_callpaths`.
        path_id: Int64, nullable, identifier, sensitive, encoded(Encoding::Dictionary);
    }
}

table! {
    /// One row per trace. Nothing here is to be summed.
    pub static TRACES in traces = "otf2_traces" {
        /// What wrote it, such as `Score-P 8.4`.
        creator: Label, nullable;
        /// The machine's name.
        machine: Label, nullable;
        /// Its own description.
        description: Text, nullable;
        /// Its properties as `name=value`, joined by `, `.
        properties: Text, nullable;
        /// The rate of its clock.
        ticks_per_second: UInt64;
        /// The tick from which all times are counted.
        global_offset: UInt64;
        /// Its stated length. Events can lie outside it.
        length_ns: Int64, nullable;
        /// The time of its start.
        started: Timestamp, nullable;
        /// Its locations.
        locations: Int64;
    }
}

table! {
    /// One row per thread, GPU stream or source of metrics. Nothing here is to be summed.
    pub static LOCATIONS in locations = "otf2_locations" with place {
        /// Its place among those of its rank, with the CPU threads first. Without MPI, the processes are the ranks.
        thread: Int32, encoded(Encoding::Delta);
        /// `cpu thread`, `accelerator stream`, `metric` or `unknown`.
        r#type: Label, public;
        /// Its name.
        name: Label, nullable;
        /// The name of its process or device.
        group_name: Label, nullable;
        /// Its host.
        node: Label, nullable;
    }
}

table! {
    /// One row per region, entered or not. Names can repeat. Nothing here is to be summed.
    pub static REGIONS in regions = "otf2_regions" {
        /// Its id in the trace.
        region_id: Int64, encoded(Encoding::Delta);
        /// Its name.
        region: Label;
        /// The linker's name.
        canonical_name: Label, nullable;
        /// Such as `mpi`, `openmp` or `compiler`.
        paradigm: Label, public;
        /// Such as `function` or `implicit barrier`.
        role: Label, public;
        /// Its source file or module.
        file: Label, nullable;
        /// Its first line.
        begin_line: Int64, nullable;
        /// Its last line.
        end_line: Int64, nullable;
    }
}

table! {
    /// One row per communicator, which for OpenMP and pthreads is a team. Nothing here is to be summed.
    pub static COMMUNICATORS in communicators = "otf2_communicators" {
        /// Its id in the trace.
        communicator: Int64, encoded(Encoding::Delta);
        /// Its name.
        name: Label, nullable;
        /// `intra`, `inter` or `self`.
        kind: Label, public;
        /// Such as `mpi`.
        paradigm: Label, nullable, public;
        /// Its members, in both groups of an intercommunicator.
        size: Int64, nullable;
        /// The one that it was made from.
        parent: Int64, nullable;
    }
}

table! {
    /// One row per global definition that no other table has, apart from strings. Nothing here is to be summed.
    pub static DEFINITIONS in definitions = "otf2_definitions" {
        /// Such as `SystemTreeNode`.
        kind: Label, public;
        /// As `name=value`, joined by `, `, with strings in place of their ids. Cut beyond 4 KiB.
        fields: Text;
    }
}

table! {
    /// One row per call, written when it ends. A GPU's calls overlap its host's. Sum `exclusive_ns`, or `duration_ns`
    /// over the calls of one region that are not recursive.
    pub static CALLS in calls = "otf2_calls" with place {
        /// Unique in the trace, and rising on a location in the order of entering.
        call_id: Int64, identifier, encoded(Encoding::Delta);
        /// The call in which it began. For a task, the one in which it first ran.
        parent_id: Int64, nullable, identifier, encoded(Encoding::Delta);
        /// The name of its region.
        region: Label;
        /// As in `otf2_callpaths`.
        path_id: Int64, identifier, sensitive, encoded(Encoding::Dictionary);
        /// Its callers.
        depth: Int32, encoded(Encoding::Dictionary);
        /// When it was entered.
        start_ns: Int64, encoded(Encoding::Delta);
        /// Until it was left, without the time for which its task was switched out.
        duration_ns: Int64, summable, encoded(Encoding::Delta);
        /// Without the calls and tasks inside it.
        exclusive_ns: Int64, summable, encoded(Encoding::Delta);
        /// A caller has a region of the same name.
        is_recursive: Boolean;
        /// It had no Leave of its own, and was ended by another or by the end of its location.
        repaired: Boolean;
    }
}

table! {
    /// One row per end of a message. Both ends agree in `sender`, `receiver`, `communicator`, `tag` and `seq`. Sum only
    /// the sends, since the receives repeat them.
    pub static MESSAGES in messages = "otf2_messages" with place, within {
        /// `send` or `receive`.
        direction: Label, public;
        /// A world rank; null if the definitions do not tell it.
        sender: Int32, nullable, encoded(Encoding::Delta);
        /// The same.
        receiver: Int32, nullable, encoded(Encoding::Delta);
        /// As in `otf2_communicators`.
        communicator: Int64, encoded(Encoding::Delta);
        /// Its tag.
        tag: Int64;
        /// Its place from 0 among those with this direction, sender, receiver, communicator and tag, as they were posted.
        seq: Int64, encoded(Encoding::Delta);
        /// Its length. APEX records none that is right for a receive.
        bytes: Int64, nullable, summable;
        /// When it was sent, or when the receive was asked for.
        posted_ns: Int64, encoded(Encoding::Delta);
        /// When it had arrived, or when a request to send was completed; null if that never was.
        completed_ns: Int64, nullable, encoded(Encoding::Delta);
        /// When its call was entered. For a receive, that is the call in which it completed.
        call_start_ns: Int64, nullable, encoded(Encoding::Delta);
    }
}

table! {
    /// One row per participant of a collective operation, all of which agree in `communicator` and `seq`. The bytes are
    /// the writer's own reckoning, and no traffic on the wire: do not sum them.
    pub static COLLECTIVES in collectives = "otf2_collectives" with place, within {
        /// Such as `barrier` or `allreduce`.
        operation: Label, public;
        /// As in `otf2_communicators`.
        communicator: Int64, encoded(Encoding::Delta);
        /// Its place from 0 among those on the communicator, as they were begun.
        seq: Int64, encoded(Encoding::Delta);
        /// A world rank, if it has one.
        root: Int32, nullable;
        /// When it began.
        start_ns: Int64, encoded(Encoding::Delta);
        /// When it had ended.
        end_ns: Int64, encoded(Encoding::Delta);
        /// As recorded.
        bytes_sent: Int64, nullable;
        /// As recorded.
        bytes_received: Int64, nullable;
        /// False for one that was requested, and completed later.
        is_blocking: Boolean;
    }
}

table! {
    /// One row per value of a metric. Do not sum `value`; sum `increase` within one metric.
    pub static METRICS in metrics = "otf2_metrics" with place, within {
        /// When it was read.
        time_ns: Int64, encoded(Encoding::Delta);
        /// Its name.
        metric: Label;
        /// Its unit.
        unit: Label, nullable, public;
        /// `total`, `absolute` or `relative`.
        kind: Label, public;
        /// What it describes: `location`, `process`, `node` or `group`.
        scope: Label, public;
        /// The name of that, unless it is the recording location.
        scope_name: Label, nullable;
        /// In its unit.
        value: Float64;
        /// For a running total, since its previous value on this location. That was spent in the row's call.
        increase: Float64, nullable, summable;
    }
}

table! {
    /// One row per I/O operation. Layers repeat the same bytes, so sum within one.
    pub static IO in io = "otf2_io" with place, within {
        /// The file's path, or else the name of the handle.
        file: Label, nullable;
        /// Such as `POSIX` or `ISOC`.
        layer: Label, nullable, public;
        /// Its handle lies below one of another layer.
        is_below_another: Boolean;
        /// `read`, `write` or `flush`.
        operation: Label, public;
        /// In the file, where it is recorded.
        offset: Int64, nullable;
        /// What was asked for.
        bytes_requested: Int64, nullable, summable;
        /// What was moved; null if that is unknown, or it was cancelled.
        bytes: Int64, nullable, summable;
        /// When it began.
        start_ns: Int64, encoded(Encoding::Delta);
        /// When it had ended, or was cancelled; null if it never did.
        end_ns: Int64, nullable, encoded(Encoding::Delta);
        /// It was cancelled.
        cancelled: Boolean;
    }
}

table! {
    /// One row per one-sided transfer, or copy to or from a GPU. Their bytes can be summed.
    pub static TRANSFERS in transfers = "otf2_transfers" with place, within {
        /// `put`, `get` or `atomic`.
        operation: Label, public;
        /// The id of its window.
        window: Int64, nullable;
        /// The world rank at the other end.
        remote: Int32, nullable;
        /// In both directions, for an atomic one.
        bytes: Int64, nullable, summable;
        /// When it was issued.
        start_ns: Int64, encoded(Encoding::Delta);
        /// When it had completed; null if it never did.
        end_ns: Int64, nullable, encoded(Encoding::Delta);
    }
}

table! {
    /// One row per sample. They overlap the calls. Sum `weight` within one generator.
    pub static SAMPLES in samples = "otf2_samples" with place {
        /// When it was taken.
        time_ns: Int64, encoded(Encoding::Delta);
        /// The innermost region of its stack.
        region: Label;
        /// Its stack, as in `otf2_callpaths`.
        path_id: Int64, identifier, sensitive, encoded(Encoding::Dictionary);
        /// The innermost open call, as in `otf2_calls`.
        call_id: Int64, nullable, identifier, encoded(Encoding::Delta);
        /// What triggered it.
        generator: Label, nullable;
        /// The period of that.
        weight: Float64, nullable, summable;
        /// `s` or `count`.
        unit: Label, nullable, public;
        /// One more than the frames that are new since the previous sample or call.
        unwind_distance: Int64, nullable;
    }
}

table! {
    /// One row per event that no other table has. Nothing here is to be summed.
    pub static EVENTS in events = "otf2_events" with place, within {
        /// When it happened.
        time_ns: Int64, encoded(Encoding::Delta);
        /// Such as `ThreadFork`, or `Unknown` for a record of a newer version.
        event: Label, public;
        /// The number of its kind of record.
        record_type: Int32, encoded(Encoding::Dictionary);
        /// As `name=value`, joined by `, `, with global ids, and strings in place of theirs. Cut beyond 4 KiB.
        fields: Text;
    }
}

table! {
    /// One row per attribute of an event. Nothing here is to be summed.
    pub static ATTRIBUTES in attributes = "otf2_attributes" with place, within {
        /// The time of the event. The call of an Enter or a Leave is the one that it begins or ends.
        time_ns: Int64, encoded(Encoding::Delta);
        /// Such as `Enter`.
        event: Label, public;
        /// Its name.
        attribute: Label, nullable;
        /// Its value.
        value: Text;
    }
}

table! {
    /// One row per location, call path and metric: the other tables, added up. Sum within one metric.
    pub static PROFILE in profile = "otf2_profile" with place {
        /// As in `otf2_callpaths`.
        path_id: Int64, identifier, sensitive;
        /// `time`, `visits`, `bytes_sent`, a counter that is read at each call, or the generator of samples.
        metric: Label, public_values(&["time", "visits", "bytes_sent"]);
        /// `s`, `count`, `bytes`, or the counter's own.
        unit: Label, public;
        /// Without what the path calls.
        exclusive: Float64, summable;
    }
}

table! {
    /// One row per location whose events were read. The counts and `flush_ns` can be summed.
    pub static STREAMS in streams = "otf2_streams" with place {
        /// Its events.
        events: Int64, summable;
        /// The time of the first.
        first_ns: Int64, nullable;
        /// The time of the last.
        last_ns: Int64, nullable;
        /// What the measurement spent on writing its buffer. It is inside the calls.
        flush_ns: Int64, summable;
        /// The calls that were ended by a Leave of another name, as APEX's are.
        renamed: Int64, summable;
        /// The calls that were ended by the Leave of a caller.
        closed_by_outer_leave: Int64, summable;
        /// The Leaves of no open call. They are in `otf2_events`.
        leave_without_enter: Int64, summable;
        /// The calls that were still open at its end, or at damage.
        left_open: Int64, summable;
    }
}

table! {
    /// One row per call path of the trace, in pre-order. They come after its other rows. Nothing here is to be summed.
    pub static CALLPATHS in callpaths = "otf2_callpaths" {
        /// A hash of the names from the root, which is equal across traces.
        path_id: Int64, identifier, sensitive;
        /// That of its caller.
        parent_id: Int64, nullable, identifier, sensitive;
        /// Its callers.
        depth: Int32, encoded(Encoding::Delta);
        /// The name of its region.
        region: Label;
        /// A region of that name, as in `otf2_regions`.
        region_id: Int64, nullable;
        /// A caller has a region of the same name.
        is_recursive: Boolean;
        /// The regions from the root, joined by `/`, with `\` before a `/` or `\` in a name. Cut at the front beyond 4 KiB.
        path: Text;
    }
}
