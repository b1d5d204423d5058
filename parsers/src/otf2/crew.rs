//! Reads the locations of one process. Each runs on by itself until it comes to an event that concerns the others,
//! such as a message or a switch of tasks. Those are taken in the order of time.

use std::collections::BTreeMap;
use std::ops::Range;

use tracemill_core::{Cause, Damage, Each, Limit, Rows};

use super::grammar::{Event, Step};
use super::local::Local;
use super::operations::Operations;
use super::reader::{Context, Reader, Wants};
use super::shared::{Shared, Totals};
use super::stacks::{Call, Calls, Time};
use super::stream::Stream;
use super::tables::{calls, place};

/// Rows are written after so many events. It is fixed, so that their order is.
const EVENTS_PER_STEP: u32 = 4096;
/// Further locations that wait do so with their files closed.
const MOST_OPEN_FILES: usize = 4;

/// Messages, collectives, switches of tasks and I/O operations.
fn concerns_others(event: &Event<'_>) -> bool {
    matches!(event.kind, 14..=23 | 29 | 30 | 60 | 61 | 75 | 78 | 79 | 85 | 86 | 89..=92)
}

struct Member {
    position: u32,
    stream: Stream,
    reader: Reader,
}

/// Why a location has stopped.
enum Stop {
    StepIsOver,
    ChunkIsOver,
    /// It may go on when no other has anything to do before this time.
    Waits(i64),
    Ended,
}

pub(super) struct Crew {
    unopened: Range<u32>,
    running: Option<Member>,
    /// By the time of their next event, and their position.
    waiting: BTreeMap<(i64, u32), Member>,
    calls: Calls,
    operations: Operations,
    totals: Totals,
    events_left: u32,
    /// Of the chunks that it has finished.
    pub(super) bytes_read: u64,
}

impl Member {
    fn open(position: u32, shared: &Shared, out: &mut Rows) -> Option<Self> {
        let id = shared.trace.locations[position as usize].id;
        let stream = Stream::new(shared.file_of(id, "evt")?.clone(), shared.event_chunk_bytes);
        let local = shared.file_of(id, "def").map_or(Ok(Local::default()), |file| {
            Local::read(&file.open(out)?, shared.definition_chunk_bytes, out.limits())
                .map_err(|damage| damage.in_part(file.name()))
        });
        match local {
            Ok(local) => Some(Self { position, stream, reader: Reader::new(position, local, &shared.trace) }),
            // Its events would get other regions' names.
            Err(damage) => {
                out.report(damage);
                None
            }
        }
    }

    /// `others` is the earliest time and position at which another location has something to do.
    fn read_chunk(
        &mut self,
        others: Option<(i64, u32)>,
        events_left: &mut u32,
        until: i64,
        with: &mut Context<'_>,
    ) -> Result<Stop, Damage> {
        let Self { stream, reader, .. } = self;
        let Some(position) = &mut stream.position else { return Ok(Stop::ChunkIsOver) };
        let (chunk, is_last) = (&stream.chunk[..], stream.is_last_chunk);
        loop {
            *events_left -= reader.take_plain_calls(position, chunk, *events_left, until, with);
            if *events_left == 0 {
                return Ok(Stop::StepIsOver);
            }
            let mut next = *position;
            let event = match next.event(chunk, is_last)? {
                Step::Record(event) => event,
                Step::EndOfChunk if is_last => {
                    return Err(Damage::truncated(
                        "a further chunk; copy the trace again, unless its run was killed",
                    ));
                }
                Step::EndOfChunk => return Ok(Stop::ChunkIsOver),
                Step::EndOfFile => return Ok(Stop::Ended),
            };
            let now = reader.time_of(event.ticks, with.trace);
            if now.ns > until {
                reader.now = Time { ns: until, ticks: with.trace.clock.ticks(until) };
                return Ok(Stop::Ended);
            }
            if others.is_some_and(|others| others < (now.ns, self.position)) && concerns_others(&event) {
                return Ok(Stop::Waits(now.ns));
            }
            reader.take(&event, now, with)?;
            *position = next;
            *events_left -= 1;
        }
    }
}

impl Crew {
    pub(super) fn new(locations: Range<u32>) -> Self {
        Self {
            unopened: locations,
            running: None,
            waiting: BTreeMap::new(),
            calls: Calls::default(),
            operations: Operations::default(),
            totals: Totals::default(),
            events_left: EVENTS_PER_STEP,
            bytes_read: 0,
        }
    }

    fn write_calls(&mut self, shared: &Shared, wants: Wants, out: &mut Rows) {
        let (trace, Calls { paths, ended, .. }) = (&shared.trace, &mut self.calls);
        for calls in ended.chunk_by(|a, b| a.location == b.location).filter(|_| wants.calls) {
            let (location, path) =
                (&trace.locations[calls[0].location as usize], |call: &Call| &paths.all[call.path as usize]);
            let values = calls::Values {
                place: place::Values { location_id: location.id, rank: location.rank },
                call_id: Each(calls.iter().map(|call| call.id)),
                parent_id: Each(calls.iter().map(|call| call.parent)),
                region: Each(calls.iter().map(|call| trace.text(path(call).name))),
                path_id: Each(calls.iter().map(|call| path(call).id)),
                depth: Each(calls.iter().map(|call| path(call).depth)),
                start_ns: Each(calls.iter().map(|call| call.start)),
                duration_ns: Each(calls.iter().map(|call| call.duration)),
                exclusive_ns: Each(calls.iter().map(|call| call.exclusive)),
                is_recursive: Each(calls.iter().map(|call| path(call).is_recursive)),
                repaired: Each(calls.iter().map(|call| call.is_repaired)),
            };
            calls::append(out, calls.len(), values);
        }
        ended.clear();
    }

    fn next_member(&mut self, shared: &Shared, out: &mut Rows) -> Option<Member> {
        let opened = || self.unopened.find_map(|position| Member::open(position, shared, out));
        self.running.take().or_else(opened).or_else(|| self.waiting.pop_first().map(|(_, member)| member))
    }

    /// Reads a few thousand events at most. Returns whether there are more.
    pub(super) fn step(&mut self, shared: &Shared, wants: Wants, out: &mut Rows) -> bool {
        let Some(mut member) = self.next_member(shared, out) else {
            self.finish(shared, wants, out);
            return false;
        };
        let opened = member.stream.position.map_or_else(|| member.stream.open_chunk(&shared.source, out), Ok);
        let others = if self.unopened.is_empty() {
            self.waiting.first_key_value().map(|(&key, _)| key)
        } else {
            Some((i64::MIN, 0))
        };
        let mut with = Context {
            trace: &shared.trace,
            calls: &mut self.calls,
            operations: &mut self.operations,
            wants,
            may_rename: shared.may_rename,
            out,
        };
        let mut stop = opened
            .and_then(|_| member.read_chunk(others, &mut self.events_left, shared.until_ns, &mut with))
            .unwrap_or_else(|damage| {
                // The next chunk is a safe place to go on, but what is open there is unknown.
                let is_last = member.stream.is_last_chunk || matches!(damage.cause(), Cause::Limit { .. });
                with.out.report(member.stream.locate(damage));
                member.reader.stack.close(member.reader.now, with.calls);
                if is_last { Stop::Ended } else { Stop::ChunkIsOver }
            });
        let (limits, held) = (with.out.limits(), (with.calls.memory() + with.operations.memory()) as u64);
        if let Err(damage) = limits
            .check(Limit::Depth, member.reader.stack.depth() as u64)
            .and_then(|()| limits.check(Limit::DefinitionBytes, held))
        {
            with.out.report(member.stream.locate(damage));
            stop = Stop::Ended;
        }
        match stop {
            Stop::StepIsOver => self.running = Some(member),
            Stop::ChunkIsOver => {
                self.bytes_read += member.stream.close_chunk();
                self.running = Some(member);
            }
            Stop::Waits(time) => {
                if self.waiting.len() >= MOST_OPEN_FILES {
                    member.stream.close_file();
                }
                self.waiting.insert((time, member.position), member);
            }
            Stop::Ended => {
                member.reader.stack.close(member.reader.now, with.calls);
                member.reader.write_sums(&mut with);
                if let Some(damage) = member.reader.incomplete.take() {
                    with.out.report(damage.in_part(member.stream.name()));
                }
                self.totals.add_location(&member.reader);
            }
        }
        if self.events_left == 0 {
            self.events_left = EVENTS_PER_STEP;
            self.write_calls(shared, wants, out);
            self.operations.write(false, &shared.trace, out);
        }
        true
    }

    fn finish(&mut self, shared: &Shared, wants: Wants, out: &mut Rows) {
        self.totals.repaired += self.calls.abandon_tasks();
        self.totals.unknown_peers += self.operations.unknown_peers;
        self.write_calls(shared, wants, out);
        self.operations.write(true, &shared.trace, out);
        shared.add(&self.calls.paths, &self.totals);
    }
}
