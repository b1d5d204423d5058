//! Turns one location's events into calls, operations and rows.

mod fields;
mod metrics;
mod samples;
mod sums;

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracemill_core::{Damage, Rows};

use self::sums::Counted;
use super::grammar::{ENTER, Event, LEAVE, Position};
use super::local::{Local, REGION};
use super::operations::{Operations, Site, defined};
use super::stacks::{Calls, Stack, Time};
use super::tables;
use super::trace::Trace;
use super::values::{UNDEFINED, compressed};

/// Which of the tables that take work anybody wants.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wants {
    pub(super) calls: bool,
    pub(super) operations: bool,
    events: bool,
    attributes: bool,
    metrics: bool,
    profile: bool,
}

impl Wants {
    pub(super) fn of(out: &Rows) -> Self {
        // `otf2_events` has what the operations leave over.
        let operations =
            [&tables::MESSAGES, &tables::COLLECTIVES, &tables::IO, &tables::TRANSFERS, &tables::EVENTS];
        Self {
            calls: out.wants(&tables::CALLS),
            operations: operations.into_iter().any(|table| out.wants(table)),
            events: out.wants(&tables::EVENTS),
            attributes: out.wants(&tables::ATTRIBUTES),
            metrics: out.wants(&tables::METRICS),
            profile: out.wants(&tables::PROFILE),
        }
    }
}

/// What a location's events act on.
pub(super) struct Context<'a> {
    pub(super) trace: &'a Trace,
    pub(super) calls: &'a mut Calls,
    pub(super) operations: &'a mut Operations,
    pub(super) wants: Wants,
    pub(super) may_rename: bool,
    pub(super) out: &'a mut Rows,
}

pub(super) struct Reader {
    location: u64,
    rank: Option<i32>,
    pub(super) local: Local,
    pub(super) stack: Stack,
    pub(super) now: Time,
    /// The kind of the latest event.
    record: u8,
    first_ns: Option<i64>,
    events: i64,
    pub(super) flush_ns: i64,
    /// The first event that lacked some fields, and was left out.
    pub(super) incomplete: Option<Damage>,
    /// The references to what is not defined.
    pub(super) dangling: u64,
    /// The latest value of each running total, by its metric and member.
    totals: HashMap<(u64, u64), u64>,
    /// By path.
    counts: BTreeMap<Counted, Vec<f64>>,
    /// The path of each calling context.
    contexts: HashMap<u64, u32>,
    text: String,
}

#[cold]
fn lacks_fields(event: &Event<'_>) -> Damage {
    Damage::malformed(format!("the fields of the event {}", event.name()), "fewer")
}

impl Reader {
    pub(super) fn new(position: u32, local: Local, trace: &Trace) -> Self {
        let location = &trace.locations[position as usize];
        Self {
            location: location.id,
            rank: location.rank,
            local,
            stack: Stack::of(position),
            now: Time::default(),
            record: 0,
            first_ns: None,
            events: 0,
            flush_ns: 0,
            incomplete: None,
            dangling: 0,
            totals: HashMap::default(),
            counts: BTreeMap::new(),
            contexts: HashMap::default(),
            text: String::new(),
        }
    }

    #[inline(always)]
    pub(super) fn time_of(&self, stored: u64, trace: &Trace) -> Time {
        let ticks = self.local.corrected(stored);
        Time { ticks, ns: trace.clock.nanoseconds(ticks) }
    }

    fn site(&self, calls: &Calls) -> Site {
        let call = self.stack.top().map(|call| [call.id, calls.paths.all[call.path as usize].id, call.start]);
        Site { location: self.location, rank: self.rank, ns: self.now.ns, record: self.record, call }
    }

    #[inline(always)]
    fn region(&mut self, id: u64, trace: &Trace) -> u32 {
        let number = trace.region_number(id);
        self.dangling += u64::from(number as usize + 1 == trace.regions.len());
        number
    }

    #[inline(always)]
    fn call(&mut self, event: &Event<'_>, is_enter: bool, region: u64, with: &mut Context<'_>) {
        let (region, has_attributes) =
            (self.region(region, with.trace), with.wants.attributes && !event.attributes.is_empty());
        if is_enter {
            self.stack.enter(region, self.now, with.calls, with.trace);
        }
        if has_attributes {
            self.write_attributes(event, with);
        }
        if !is_enter && !self.stack.leave(region, self.now, with.calls, with.may_rename) {
            self.write_event(event, with);
        }
    }

    /// Takes up to `most` events from `position` on, as long as they are plain and sound calls up to the time `until`.
    /// Returns their number.
    #[inline(never)]
    pub(super) fn take_plain_calls(
        &mut self,
        position: &mut Position,
        chunk: &[u8],
        most: u32,
        until: i64,
        with: &mut Context<'_>,
    ) -> u32 {
        if self.first_ns.is_none() || !self.stack.is_plain() {
            return 0;
        }
        let (trace, mut place, mut count) = (with.trace, *position, 0);
        let mut calls = self.stack.plain(with.calls, with.wants.calls);
        while count < most
            && let Some((call, next)) = place.plain_call(chunk)
        {
            let ticks = self.local.corrected(call.ticks);
            let now = Time { ticks, ns: trace.clock.nanoseconds(ticks) };
            let region = trace.region_number(self.local.global(REGION, call.region.into()));
            if now.ns > until || !calls.take(call.is_enter, region, now, trace) {
                break;
            }
            (place, count) = (next, count + 1);
        }
        if count > 0 {
            self.now = calls.finish();
        }
        (*position, self.events) = (place, self.events + i64::from(count));
        count
    }

    pub(super) fn take(
        &mut self,
        event: &Event<'_>,
        now: Time,
        with: &mut Context<'_>,
    ) -> Result<(), Damage> {
        (self.now, self.record) = (now, event.kind);
        self.first_ns.get_or_insert(now.ns);
        self.events += 1;
        if event.kind != ENTER && event.kind != LEAVE {
            return self.take_other(event, with);
        }
        let (_, region) = compressed(event.body, event.order, 4).map_err(|_| lacks_fields(event))?;
        self.call(event, event.kind == ENTER, self.local.global(REGION, region), with);
        Ok(())
    }

    fn take_other(&mut self, event: &Event<'_>, with: &mut Context<'_>) -> Result<(), Damage> {
        // Messages and collective operations, apart from the sends, whose bytes a profile has.
        if matches!(event.kind, 16..=23) && !with.wants.operations && !with.wants.attributes {
            return Ok(());
        }
        let (mut fields, mut count, name, trace) = ([UNDEFINED; 6], 0, event.name(), with.trace);
        let is_whole = event.fields(|field| {
            fields.get_mut(count).into_iter().for_each(|free| *free = self.local.mapped(field).value.bits());
            count += 1;
        });
        if !is_whole {
            // Its length was sound, so the next event is.
            self.incomplete.get_or_insert_with(|| lacks_fields(event));
            return Ok(());
        }
        if let "CallingContextEnter" | "CallingContextLeave" = name {
            let region = trace.contexts.get(&fields[0]).map_or(UNDEFINED, |[region, _]| *region);
            self.call(event, name == "CallingContextEnter", region, with);
            return Ok(());
        }
        if with.wants.attributes {
            self.write_attributes(event, with);
        }
        if let ("MpiSend" | "MpiIsend", Some(path)) = (name, self.stack.top().map(|call| call.path)) {
            self.count(Counted::BytesSent, path, defined(fields[3]).unwrap_or(0) as f64, with.wants);
        }
        if !self.is_placed(event, name, fields, with)? {
            self.write_event(event, with);
        }
        Ok(())
    }

    /// Whether a table other than `otf2_events` has the event.
    fn is_placed(
        &mut self,
        event: &Event<'_>,
        name: &str,
        fields: [u64; 6],
        with: &mut Context<'_>,
    ) -> Result<bool, Damage> {
        let (trace, [first, second, third, ..]) = (with.trace, fields);
        match name {
            "Metric" => return Ok(self.take_metric(event, first, with)),
            "CallingContextSample" => return self.take_sample([first, second, third], with).map(|()| true),
            "BufferFlush" => {
                let stop = self.time_of(first, trace).ns;
                self.flush_ns = self.flush_ns.saturating_add(stop.saturating_sub(self.now.ns).max(0));
            }
            "ThreadTaskSwitch" => {
                self.stack.switch((third != 0).then_some([first, second, third]), self.now, with.calls)
            }
            "OmpTaskSwitch" => {
                self.stack.switch((first != 0).then_some([UNDEFINED, UNDEFINED, first]), self.now, with.calls)
            }
            "ThreadTaskComplete" | "OmpTaskComplete" => self.stack.complete_task(self.now, with.calls),
            _ if !with.wants.operations => {}
            "MpiCollectiveBegin"
            | "MpiCollectiveEnd"
            | "NonBlockingCollectiveRequest"
            | "NonBlockingCollectiveComplete" => {
                return Ok(with.operations.collective(name, fields, self.site(with.calls)));
            }
            "IoOperationBegin" | "IoOperationComplete" | "IoOperationCancelled" => {
                let mut offset = None;
                self.for_each_attribute(event, trace, |attribute, value| {
                    offset = offset.or(defined(value.value.bits()).filter(|_| attribute == Some("Offset")));
                });
                return Ok(with.operations.access(name, fields, offset, self.site(with.calls)));
            }
            "RmaPut"
            | "RmaGet"
            | "RmaAtomic"
            | "RmaOpCompleteBlocking"
            | "RmaOpCompleteNonBlocking"
            | "RmaOpCompleteRemote" => {
                return Ok(with.operations.transfer(name, fields, self.site(with.calls), trace));
            }
            _ => return Ok(with.operations.message(name, fields, self.site(with.calls), trace)),
        }
        Ok(false)
    }
}
