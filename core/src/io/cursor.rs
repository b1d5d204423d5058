//! A window that slides over stored, streamed or inflated bytes.

use std::collections::VecDeque;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::inflate::{Extent, FIRST_ROOM, Inflater};
use super::{Codec, Data};
use super::{Environment, Lease};
use crate::schema::{Damage, Limit};

/// Inflated bytes are parsed in pieces that stay in the processor's cache.
const INFLATED_WINDOW_BYTES: usize = 128 << 10;

enum Feed {
    /// Shown in place. `end` may lie beyond a file that was cut.
    Stored { data: Data, window: Bytes, end: u64 },
    /// Shown from `buffer[start..]`.
    Buffered { producer: Producer, buffer: Vec<u8>, start: usize },
}

enum Producer {
    Reader(Box<dyn Read + Send>),
    Inflater(Box<Inflater>),
}

/// Reads a range of a file in order, a window at a time.
///
/// A parser takes whole records from the [`window`](Self::window), [`consume`](Self::consume)s them,
/// and calls [`fill`](Self::fill) when the next is incomplete. Windows can end anywhere.
pub struct Cursor {
    environment: Arc<Environment>,
    feed: Feed,
    first_position: u64,
    position: u64,
    /// Damage that lies just past the window.
    pending: Option<Damage>,
    exhausted: bool,
    /// The positions at which compressed streams start, if they are asked for.
    stream_starts: Option<VecDeque<u64>>,
    lease: Lease,
}

impl Cursor {
    fn new(environment: &Arc<Environment>, feed: Feed, position: u64) -> Self {
        let lease = environment.budget.lease(0);
        Self {
            environment: environment.clone(),
            feed,
            first_position: position,
            position,
            pending: None,
            exhausted: false,
            stream_starts: None,
            lease,
        }
    }

    pub(super) fn stored(data: &Data, range: Range<u64>) -> Self {
        Self::new(
            data.environment(),
            Feed::Stored { data: data.clone(), window: Bytes::new(), end: range.end },
            range.start,
        )
    }

    pub(super) fn streamed(environment: &Arc<Environment>, reader: Box<dyn Read + Send>) -> Self {
        Self::buffered(environment, Producer::Reader(reader))
    }

    pub(super) fn inflated(self, codec: Codec, extent: Extent) -> Self {
        let environment = self.environment.clone();
        let inflater = Inflater::new(self, codec, extent, environment.limits);
        Self::buffered(&environment, Producer::Inflater(Box::new(inflater)))
    }

    fn buffered(environment: &Arc<Environment>, producer: Producer) -> Self {
        Self::new(environment, Feed::Buffered { producer, buffer: Vec::new(), start: 0 }, 0)
    }

    /// The bytes that have been fetched and not yet consumed.
    #[inline]
    pub fn window(&self) -> &[u8] {
        match &self.feed {
            Feed::Stored { window, .. } => window,
            Feed::Buffered { buffer, start, .. } => &buffer[*start..],
        }
    }

    /// Drops `count` bytes from the start of the window.
    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.position += count as u64;
        match &mut self.feed {
            Feed::Stored { window, .. } => window.advance(count),
            Feed::Buffered { start, .. } => *start += count,
        }
    }

    /// Where the window starts: an offset in the file, or in the inflated bytes.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Makes the window longer. Returns `false` at the end, and refuses a window that is already past
    /// [`Limit::RecordBytes`].
    ///
    /// An error marks a gap after the window. To read on from the next intact zlib stream, consume
    /// the window and call again; otherwise that call returns `false`.
    pub fn fill(&mut self) -> Result<bool, Damage> {
        let before = self.window().len();
        if let Err(damage) = self.environment.limits.check(Limit::RecordBytes, before as u64) {
            self.exhausted = true;
            return Err(damage.at(self.offset()));
        }
        self.fetch();
        if self.window().len() > before { Ok(true) } else { self.pending.take().map_or(Ok(false), Err) }
    }

    /// The window, lengthened to `count` bytes or more unless the end or damage comes first. The
    /// damage is left for [`fill`](Self::fill).
    pub fn peek(&mut self, count: usize) -> &[u8] {
        while self.window().len() < count && self.pending.is_none() && !self.exhausted {
            self.fetch();
        }
        self.window()
    }

    /// Keeps track of where each compressed stream starts, for [`stream_starts`](Self::stream_starts).
    pub fn with_stream_starts(self) -> Self {
        Self { stream_starts: Some(VecDeque::new()), ..self }
    }

    /// The offsets in the window, after its first byte, at which a compressed stream starts.
    pub fn stream_starts(&self) -> impl Iterator<Item = usize> {
        self.stream_starts.iter().flat_map(|starts| {
            let passed = starts.partition_point(|&start| start <= self.position);
            starts.range(passed..).map(|start| (start - self.position) as usize)
        })
    }

    /// Whether the window is known to reach an undamaged end.
    pub fn is_complete(&self) -> bool {
        self.exhausted && self.pending.is_none()
    }

    /// An offset in the file to report damage at: the window's, or the latest compressed stream's.
    pub fn offset(&self) -> u64 {
        match &self.feed {
            Feed::Buffered { producer: Producer::Inflater(inflater), .. } => inflater.stream_offset(),
            _ => self.position,
        }
    }

    pub(super) fn take_damage(&mut self) -> Option<Damage> {
        self.pending.take()
    }

    /// The stored bytes behind what has been consumed.
    pub(super) fn stored_bytes(&self) -> u64 {
        match &self.feed {
            Feed::Buffered { producer: Producer::Inflater(inflater), .. } => inflater.stored_bytes(),
            _ => self.position - self.first_position,
        }
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.environment.is_cancelled()
    }

    /// Moves forward to `position`, or to the end if that comes first. Stored bytes on the way are not read.
    pub(super) fn skip_to(&mut self, position: u64) -> Result<(), Damage> {
        loop {
            let count = position.saturating_sub(self.position).min(self.window().len() as u64);
            self.consume(count as usize);
            if self.position >= position || self.is_cancelled() {
                return Ok(());
            }
            if let (&Feed::Stored { end, .. }, None) = (&self.feed, &self.pending) {
                self.rewind(position.min(end));
                return Ok(());
            }
            if !self.fill()? {
                return Ok(());
            }
        }
    }

    /// Moves to `position`, if the bytes are stored.
    pub(super) fn rewind(&mut self, position: u64) -> bool {
        let Feed::Stored { window, .. } = &mut self.feed else { return false };
        *window = Bytes::new();
        (self.position, self.exhausted, self.pending) = (position, false, None);
        true
    }

    /// At least doubles the window, so that reparsing a long record stays linear.
    fn fetch(&mut self) {
        if self.pending.is_some() || self.exhausted {
            return;
        }
        let (held, step) = (self.window().len(), self.environment.window_bytes);
        let outcome = match &mut self.feed {
            Feed::Stored { data, window, end } => {
                let stop = self.position.saturating_add((held + held.max(step)) as u64).min(*end);
                let available = self.position.min(data.len())..stop.min(data.len());
                self.exhausted = stop == *end || stop > data.len();
                data.read(available).and_then(|bytes| {
                    *window = bytes;
                    self.lease.resize(window.len());
                    if stop > data.len() { Err(data.cut_before(*end)) } else { Ok(()) }
                })
            }
            Feed::Buffered { producer, buffer, start } => {
                buffer.drain(..std::mem::take(start));
                // Room for one more stream past the target, since growing would copy the buffer.
                buffer.reserve(INFLATED_WINDOW_BYTES + FIRST_ROOM);
                let (position, starts) = (self.position, &mut self.stream_starts);
                starts.iter_mut().for_each(|starts| starts.retain(|&start| start > position));
                let note_start =
                    |offset| starts.iter_mut().for_each(|starts| starts.push_back(position + offset as u64));
                let more =
                    producer.produce(buffer, held + held.max(step.min(INFLATED_WINDOW_BYTES)), note_start);
                self.lease.resize(buffer.capacity());
                more.map(|more| self.exhausted = !more)
            }
        };
        if let Err(damage) = outcome {
            self.exhausted |= !matches!(self.feed, Feed::Buffered { producer: Producer::Inflater(_), .. });
            self.pending = Some(damage);
        }
    }
}

impl Producer {
    /// Brings `buffer` to `target` bytes or more, and returns whether further ones may follow.
    fn produce(
        &mut self,
        buffer: &mut Vec<u8>,
        target: usize,
        mut note_start: impl FnMut(usize),
    ) -> Result<bool, Damage> {
        match self {
            Self::Reader(reader) => {
                reader.take((target - buffer.len()) as u64).read_to_end(buffer)?;
                Ok(buffer.len() == target)
            }
            Self::Inflater(inflater) => {
                while buffer.len() < target {
                    let before = buffer.len();
                    let more = inflater.advance(buffer);
                    if inflater.began_stream_with(buffer.len() - before) {
                        note_start(before);
                    }
                    if !more? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
        }
    }
}

impl std::fmt::Debug for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cursor").field("position", &self.position).finish_non_exhaustive()
    }
}
