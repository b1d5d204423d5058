//! The operations that take more than one event: messages, collectives, I/O and one-sided transfers.

use foldhash::HashMap;
use tracemill_core::{Each, Rows};

use super::catalog::{COLLECTIVES, IO_OPERATIONS, word};
use super::layout::Layout;
use super::posted::Posted;
use super::tables::{collectives, events, io, messages, place, transfers, within};
use super::trace::Trace;
use super::values::UNDEFINED;

/// Where and when an event happened.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub(super) location: u64,
    pub(super) rank: Option<i32>,
    pub(super) ns: i64,
    /// The id of its kind of record.
    pub(super) record: u8,
    /// The id, the path's id and the start of the innermost open call.
    pub(super) call: Option<[i64; 3]>,
}

impl Site {
    pub(super) fn place(&self) -> place::Values<u64, Option<i32>> {
        place::Values { location_id: self.location, rank: self.rank }
    }

    /// For an operation that was cancelled or never completed, and so has no row of its own.
    fn write_as_event(&self, out: &mut Rows) {
        let (event, record_type) =
            (Layout::of_event(self.record).map_or("Unknown", |layout| layout.name), i32::from(self.record));
        events::row(
            out,
            events::Values {
                place: self.place(),
                within: self.within(),
                time_ns: self.ns,
                event,
                record_type,
                fields: "",
            },
        );
    }

    pub(super) fn within(&self) -> within::Values<Option<i64>, Option<i64>> {
        within::Values { call_id: self.call.map(|[id, ..]| id), path_id: self.call.map(|[_, path, _]| path) }
    }
}

/// A count that is defined, and not absurd.
pub(super) fn defined(value: u64) -> Option<i64> {
    value.try_into().ok()
}

/// An id or a tag, which is -1 where it is not defined.
fn key(value: u64) -> i64 {
    value.cast_signed()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Channel {
    is_send: bool,
    peer: Option<i32>,
    communicator: u64,
    tag: u64,
}

#[derive(Clone, Copy, Debug)]
struct Message {
    site: Site,
    /// Unknown for a receive until it has completed, and gone if it is cancelled.
    channel: Option<Channel>,
    bytes: u64,
    posted: i64,
    completed: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
struct Collective {
    site: Site,
    /// With the fields of its end: operation, communicator, root, and the bytes sent and received.
    end: Option<(i64, [u64; 5])>,
    is_blocking: bool,
}

#[derive(Clone, Copy, Debug)]
struct Access {
    site: Site,
    /// The handle, the operation, and the bytes that were asked for.
    request: [u64; 3],
    offset: Option<i64>,
    /// With the bytes, unless it was cancelled.
    end: Option<(i64, Option<u64>)>,
}

#[derive(Clone, Copy, Debug)]
struct Transfer {
    site: Site,
    operation: &'static str,
    window: u64,
    remote: Option<i32>,
    bytes: u64,
    end: Option<i64>,
}

/// Keeps requests, the handles of matched probes, and a location's blocking collective apart.
const REQUEST: u64 = 0;
const PROBED: u64 = 1;
const BLOCKING: u64 = 2;
const ROOT_ITSELF: u64 = u32::MAX as u64 - 1;

/// Those of one process. Each method returns whether the event has found its place.
#[derive(Debug, Default)]
pub(super) struct Operations {
    sends: Posted<Message>,
    receives: Posted<Message>,
    collectives: Posted<Collective>,
    accesses: Posted<Access>,
    transfers: Posted<Transfer>,
    channels: HashMap<Channel, i64>,
    communicators: HashMap<u64, i64>,
    /// Those whose ranks the definitions do not tell.
    pub(super) unknown_peers: u64,
}

fn next<K: Eq + std::hash::Hash>(counts: &mut HashMap<K, i64>, key: K) -> i64 {
    let count = counts.entry(key).or_default();
    *count += 1;
    *count - 1
}

impl Operations {
    fn channel(
        &mut self,
        is_send: bool,
        [peer, communicator, tag]: [u64; 3],
        site: Site,
        trace: &Trace,
    ) -> Option<Channel> {
        let peer = trace.ranks.peer(communicator, peer, site.rank);
        self.unknown_peers += u64::from(peer.is_none());
        Some(Channel { is_send, peer, communicator, tag })
    }

    fn receive(
        &mut self,
        request: Option<(u64, u64)>,
        channel: Option<Channel>,
        bytes: u64,
        site: Site,
    ) -> bool {
        let arrived = |posted| Message { site, channel, bytes, posted, completed: Some(site.ns) };
        match request.and_then(|request| self.receives.complete(request)) {
            Some(message) => {
                *message = Message { channel: channel.or(message.channel), ..arrived(message.posted) }
            }
            None if channel.is_some() => {
                self.receives.post(arrived(site.call.map_or(site.ns, |[.., start]| start)), None)
            }
            None => return false,
        }
        true
    }

    pub(super) fn message(&mut self, name: &str, fields: [u64; 6], site: Site, trace: &Trace) -> bool {
        let [first, second, third, fourth, fifth, _] = fields;
        let posted = |channel, bytes, completed| Message { site, channel, bytes, posted: site.ns, completed };
        let mut channel = |is_send| self.channel(is_send, [first, second, third], site, trace);
        match name {
            "MpiSend" | "MpiIsend" => {
                let (channel, request) = (channel(true), (name == "MpiIsend").then_some((REQUEST, fifth)));
                self.sends.post(posted(channel, fourth, request.is_none().then_some(site.ns)), request);
            }
            "MpiRecv" | "MpiIrecv" => {
                let channel = channel(false);
                return self.receive((name == "MpiIrecv").then_some((REQUEST, fifth)), channel, fourth, site);
            }
            "MpiProbe" if fourth != UNDEFINED => {
                let channel = channel(false);
                self.receives.post(posted(channel, UNDEFINED, None), Some((PROBED, fourth)));
            }
            "MpiIsendComplete" => {
                return self
                    .sends
                    .complete((REQUEST, first))
                    .map(|message| message.completed = Some(site.ns))
                    .is_some();
            }
            "MpiIrecvRequest" => self.receives.post(posted(None, UNDEFINED, None), Some((REQUEST, first))),
            "MpiMrecv" => return self.receive(Some((PROBED, first)), None, second, site),
            "MpiImrecvRequest" => return self.receives.hand_over((PROBED, first), (REQUEST, second)),
            "MpiImrecv" => return self.receive(Some((REQUEST, first)), None, second, site),
            "MpiRequestCancelled" => {
                let cancelled = self
                    .sends
                    .complete((REQUEST, first))
                    .or_else(|| self.receives.complete((REQUEST, first)));
                cancelled.into_iter().for_each(|message| message.channel = None);
                return false;
            }
            _ => return false,
        }
        true
    }

    pub(super) fn collective(&mut self, name: &str, fields: [u64; 6], site: Site) -> bool {
        let [operation, communicator, root, sent, received, request] = fields;
        let is_blocking = name.starts_with("Mpi");
        if name.ends_with("Begin") || name.ends_with("Request") {
            let request = if is_blocking { (BLOCKING, site.location) } else { (REQUEST, fields[0]) };
            self.collectives.post(Collective { site, end: None, is_blocking }, Some(request));
            return true;
        }
        let end = Some((site.ns, [operation, communicator, root, sent, received]));
        match self.collectives.complete(if is_blocking {
            (BLOCKING, site.location)
        } else {
            (REQUEST, request)
        }) {
            Some(begun) => begun.end = end,
            None => self.collectives.post(Collective { site, end, is_blocking }, None),
        }
        true
    }

    pub(super) fn access(&mut self, name: &str, fields: [u64; 6], offset: Option<i64>, site: Site) -> bool {
        let (request, end) = match (name, fields) {
            ("IoOperationBegin", [handle, operation, _flags, bytes, number, _]) => {
                self.accesses.post(
                    Access { site, request: [handle, operation, bytes], offset, end: None },
                    Some((handle, number)),
                );
                return true;
            }
            ("IoOperationComplete", [handle, bytes, number, ..]) => ((handle, number), Some(bytes)),
            (_, [handle, number, ..]) => ((handle, number), None),
        };
        self.accesses.complete(request).map(|access| access.end = Some((site.ns, end))).is_some()
    }

    pub(super) fn transfer(&mut self, name: &str, fields: [u64; 6], site: Site, trace: &Trace) -> bool {
        let (operation, bytes, number) = match (name, fields) {
            ("RmaPut", [_, _, bytes, number, ..]) => ("put", bytes, number),
            ("RmaGet", [_, _, bytes, number, ..]) => ("get", bytes, number),
            ("RmaAtomic", [_, _, _kind, sent, received, number]) => {
                ("atomic", sent.saturating_add(received), number)
            }
            (_, [window, number, ..]) => {
                return self
                    .transfers
                    .complete((window, number))
                    .map(|transfer| transfer.end = Some(site.ns))
                    .is_some();
            }
        };
        let [window, remote, ..] = fields;
        let remote = trace
            .windows
            .get(&window)
            .and_then(|&communicator| trace.ranks.peer(communicator, remote, site.rank));
        self.transfers
            .post(Transfer { site, operation, window, remote, bytes, end: None }, Some((window, number)));
        true
    }

    pub(super) fn memory(&self) -> usize {
        const PER_CHANNEL: usize = 64;
        self.channels.len() * PER_CHANNEL
    }

    fn write_messages(&mut self, is_at_end: bool, out: &mut Rows) {
        for posted in [&mut self.sends, &mut self.receives] {
            let mut rows = Vec::new();
            while let Some(message) = posted.release(is_at_end) {
                // A probe alone receives nothing.
                match message.channel.filter(|channel| channel.is_send || message.completed.is_some()) {
                    Some(channel) => rows.push((message, channel, next(&mut self.channels, channel))),
                    None => message.site.write_as_event(out),
                }
            }
            let Some(is_send) = rows.first().map(|(_, channel, _)| channel.is_send) else { continue };
            let (sites, channels) = (
                || rows.iter().map(|(message, ..)| message.site),
                || rows.iter().map(|(_, channel, _)| channel),
            );
            let ranks =
                |is_own: bool| {
                    Each(rows.iter().map(
                        move |(message, channel, _)| if is_own { message.site.rank } else { channel.peer },
                    ))
                };
            let call = |part: usize| Each(sites().map(move |site| site.call.map(|call| call[part])));
            let values = messages::Values {
                place: place::Values {
                    location_id: Each(sites().map(|site| site.location)),
                    rank: ranks(true),
                },
                within: within::Values { call_id: call(0), path_id: call(1) },
                direction: if is_send { "send" } else { "receive" },
                sender: ranks(is_send),
                receiver: ranks(!is_send),
                communicator: Each(channels().map(|channel| key(channel.communicator))),
                tag: Each(channels().map(|channel| key(channel.tag))),
                seq: Each(rows.iter().map(|&(.., seq)| seq)),
                bytes: Each(rows.iter().map(|(message, ..)| defined(message.bytes))),
                posted_ns: Each(rows.iter().map(|(message, ..)| message.posted)),
                completed_ns: Each(rows.iter().map(|(message, ..)| message.completed)),
                call_start_ns: call(2),
            };
            messages::append(out, rows.len(), values);
        }
    }

    fn write_collectives(&mut self, is_at_end: bool, trace: &Trace, out: &mut Rows) {
        let mut rows = Vec::new();
        while let Some(begun) = self.collectives.release(is_at_end) {
            match begun.end {
                Some((end, fields)) => {
                    rows.push((begun, end, fields, next(&mut self.communicators, fields[1])))
                }
                None => begun.site.write_as_event(out),
            }
        }
        let (sites, field) = (
            || rows.iter().map(|(begun, ..)| begun.site),
            |field: usize| rows.iter().map(move |(_, _, fields, _)| fields[field]),
        );
        let root = |((site, communicator), root): ((Site, u64), u64)| {
            if root == ROOT_ITSELF { site.rank } else { trace.ranks.peer(communicator, root, site.rank) }
        };
        let call = |part: usize| Each(sites().map(move |site| site.call.map(|call| call[part])));
        let values = collectives::Values {
            place: place::Values {
                location_id: Each(sites().map(|site| site.location)),
                rank: Each(sites().map(|site| site.rank)),
            },
            within: within::Values { call_id: call(0), path_id: call(1) },
            operation: Each(
                field(0).map(|operation| *COLLECTIVES.get(operation as usize).unwrap_or(&"unknown")),
            ),
            communicator: Each(field(1).map(key)),
            seq: Each(rows.iter().map(|&(.., seq)| seq)),
            root: Each(sites().zip(field(1)).zip(field(2)).map(root)),
            start_ns: Each(sites().map(|site| site.ns)),
            end_ns: Each(rows.iter().map(|&(_, end, ..)| end)),
            bytes_sent: Each(field(3).map(defined)),
            bytes_received: Each(field(4).map(defined)),
            is_blocking: Each(rows.iter().map(|(begun, ..)| begun.is_blocking)),
        };
        collectives::append(out, rows.len(), values);
    }

    /// Writes those whose turn has come, or at the end all.
    pub(super) fn write(&mut self, is_at_end: bool, trace: &Trace, out: &mut Rows) {
        self.write_messages(is_at_end, out);
        self.write_collectives(is_at_end, trace, out);
        while let Some(Access { site, request: [handle, operation, requested], offset, end }) =
            self.accesses.release(is_at_end)
        {
            let handle = trace.handles.get(&handle);
            let row = io::Values {
                place: site.place(),
                within: site.within(),
                file: handle.and_then(|handle| Some(trace.text(handle.file?))),
                layer: handle.and_then(|handle| Some(trace.text(handle.layer?))),
                is_below_another: handle.is_some_and(|handle| handle.has_parent),
                operation: &*word(&IO_OPERATIONS, operation),
                offset,
                bytes_requested: defined(requested),
                bytes: end.and_then(|(_, bytes)| defined(bytes?)),
                start_ns: site.ns,
                end_ns: end.map(|(ns, _)| ns),
                cancelled: end.is_some_and(|(_, bytes)| bytes.is_none()),
            };
            io::row(out, row);
        }
        while let Some(Transfer { site, operation, window, remote, bytes, end }) =
            self.transfers.release(is_at_end)
        {
            let (place, within, window, bytes) =
                (site.place(), site.within(), defined(window), defined(bytes));
            transfers::row(
                out,
                transfers::Values {
                    place,
                    within,
                    operation,
                    window,
                    remote,
                    bytes,
                    start_ns: site.ns,
                    end_ns: end,
                },
            );
        }
    }
}
