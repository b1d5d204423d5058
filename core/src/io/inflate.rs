//! Inflates streams that lie back to back, showing no byte of a short one before its checksum passes.

use super::decoder::{Decoder, Refusal};
use super::libdeflate::{self, Outcome, TINY_INPUT_BYTES};
use super::{Codec, Cursor};
use crate::schema::{Cause, Damage, Limit, Limits};

/// A stream that inflates to more than this is passed on before its end.
const VERIFIED_BYTES: u64 = 1 << 20;
/// The most that libdeflate may write for one stream. Longer ones take the streaming decoder.
const WHOLE_STREAM_BYTES: usize = 4 << 20;
/// What libdeflate is shown. It accepts a few invalid streams that zlib refuses, so the choice between
/// them must not depend on the size of windows.
const LOOKAHEAD_BYTES: usize = 512 << 10;
pub(super) const FIRST_ROOM: usize = 64 << 10;
/// Given 8 KiB of room, libdeflate builds larger tables, which a tiny input does not repay.
const TINY_ROOM: usize = (8 << 10) - 1;
const STEP_ROOM: usize = 128 << 10;
/// A search for the next intact stream gives up after reading the input this many times over.
const SEARCH_PASSES: u64 = 8;
const FREE_SEARCH_BYTES: u64 = 16 << 20;

/// Whether the input's extent is known from elsewhere, which decides what an early end means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    /// A region with a stated length: a stream that outruns it is corrupt.
    Region,
    /// A whole file: a stream that outruns it was cut, and zeros may pad the end.
    File,
}

enum State {
    Between,
    /// Inside a long stream, whose first bytes have been passed on.
    Long(Box<Decoder>),
    /// After a bad stream: looking for one that inflates.
    Searching,
    Ended,
}

enum Failure {
    /// The input gave out, or met a limit. What was inflated is a true prefix.
    Cut(Damage),
    Corrupt(String),
}

pub(super) struct Inflater {
    input: Cursor,
    codec: Codec,
    extent: Extent,
    limits: Limits,
    state: State,
    first_offset: u64,
    stream_offset: u64,
    stream_bytes: u64,
    inflated: u64,
    searched: u64,
    /// What libdeflate is offered. It grows with the streams, and is `None` once they are too long.
    room: Option<usize>,
}

impl Inflater {
    pub(super) fn new(input: Cursor, codec: Codec, extent: Extent, limits: Limits) -> Self {
        let first_offset = input.position();
        Self {
            input,
            codec,
            extent,
            limits,
            state: State::Between,
            first_offset,
            stream_offset: first_offset,
            stream_bytes: 0,
            inflated: 0,
            searched: 0,
            room: Some(FIRST_ROOM),
        }
    }

    /// Where the latest stream starts in the input.
    pub(super) fn stream_offset(&self) -> u64 {
        self.stream_offset
    }

    /// Whether the latest bytes were the first of their stream, given how many there were.
    pub(super) fn began_stream_with(&self, bytes: usize) -> bool {
        bytes > 0 && self.stream_bytes == bytes as u64
    }

    /// The stored bytes read so far, at the outermost layer.
    pub(super) fn stored_bytes(&self) -> u64 {
        self.input.stored_bytes()
    }

    /// Appends a short stream or a piece of a long one, and returns whether to call again.
    /// After an error, a further call resumes at the next intact stream, if there is one.
    pub(super) fn advance(&mut self, output: &mut Vec<u8>) -> Result<bool, Damage> {
        self.limits.check_expansion(self.stored_bytes(), self.inflated).map_err(|damage| {
            self.state = State::Ended;
            self.inflated = 0;
            damage.at(self.stream_offset)
        })?;
        match std::mem::replace(&mut self.state, State::Ended) {
            State::Ended => Ok(false),
            State::Between if !self.has_stream()? => Ok(false),
            State::Between => self.start_stream(output).map(|()| true).map_err(|failure| self.fail(failure)),
            State::Long(decoder) => {
                self.decode(decoder, output).map(|()| true).map_err(|failure| self.fail(failure))
            }
            State::Searching => Ok(self.search(output)),
        }
    }

    fn has_stream(&mut self) -> Result<bool, Damage> {
        loop {
            if self.extent == Extent::File {
                self.input.consume(self.input.window().iter().take_while(|&&byte| byte == 0).count());
            }
            if !self.input.window().is_empty() {
                return Ok(true);
            }
            if !self.input.fill()? {
                return Ok(false);
            }
        }
    }

    fn start_stream(&mut self, output: &mut Vec<u8>) -> Result<(), Failure> {
        self.stream_offset = self.input.position();
        self.stream_bytes = 0;
        let start = output.len();
        if self.inflate_whole(output) {
            self.stream_bytes = (output.len() - start) as u64;
            self.inflated += self.stream_bytes;
            self.state = State::Between;
            return Ok(());
        }
        let decoder = Decoder::new(self.codec, self.limits.get(Limit::WindowBytes))
            .map_err(|error| Failure::Cut(error.into()))?;
        self.decode(Box::new(decoder), output).inspect_err(|failure| {
            if matches!(failure, Failure::Corrupt(_)) && self.stream_bytes <= VERIFIED_BYTES {
                output.truncate(start);
            }
        })
    }

    fn inflate_whole(&mut self, output: &mut Vec<u8>) -> bool {
        let mut is_tiny = self.input.peek(LOOKAHEAD_BYTES).len() <= TINY_INPUT_BYTES;
        while let Some(room) = self.room {
            let offered = if is_tiny { TINY_ROOM } else { room };
            match libdeflate::inflate(self.codec, self.input.window(), output, offered) {
                Outcome::Inflated(read) => {
                    self.input.consume(read);
                    return true;
                }
                Outcome::NeedsRoom if is_tiny => is_tiny = false,
                Outcome::NeedsRoom => self.room = (room < WHOLE_STREAM_BYTES).then_some(room * 8),
                Outcome::Refused => break,
            }
        }
        false
    }

    /// Decodes to the end of the stream, or until it has proved long and given some more bytes.
    fn decode(&mut self, mut decoder: Box<Decoder>, output: &mut Vec<u8>) -> Result<(), Failure> {
        loop {
            output.reserve(STEP_ROOM);
            let start = output.len();
            let step = decoder.step(self.input.window(), output);
            let written = (output.len() - start) as u64;
            self.stream_bytes += written;
            self.inflated += written;
            self.input.consume(step.read);
            if step.stream_ended.map_err(|refusal| self.failure_of(refusal))? {
                self.state = State::Between;
                return Ok(());
            }
            if written > 0 && self.stream_bytes > VERIFIED_BYTES {
                self.state = State::Long(decoder);
                return Ok(());
            }
            if written == 0 && step.read == 0 && !self.input.fill().map_err(Failure::Cut)? {
                let expected = format!("the rest of a {} stream", self.codec.name());
                return Err(match self.extent {
                    Extent::File => Failure::Cut(Damage::truncated(expected).at(self.input.position())),
                    Extent::Region => Failure::Corrupt("it runs past the end of its region".to_owned()),
                });
            }
        }
    }

    fn failure_of(&self, refusal: Refusal) -> Failure {
        match refusal {
            Refusal::Corrupt(reason) => Failure::Corrupt(reason),
            Refusal::WindowTooLarge => {
                let (limit, max) = (Limit::WindowBytes, self.limits.get(Limit::WindowBytes));
                Failure::Cut(Damage::from(Cause::Limit { limit, max }).at(self.stream_offset))
            }
        }
    }

    fn fail(&mut self, failure: Failure) -> Damage {
        let reason = match failure {
            Failure::Cut(damage) => return damage,
            Failure::Corrupt(reason) => reason,
        };
        if self.codec == Codec::Zlib && self.input.rewind(self.stream_offset + 1) {
            self.state = State::Searching;
        }
        let rows = if self.stream_bytes > VERIFIED_BYTES {
            "the rows read from it are suspect"
        } else {
            "it gives no rows"
        };
        let message = format!("a {} stream does not inflate ({reason}); {rows}", self.codec.name());
        Damage::from(Cause::Corrupt(message)).at(self.stream_offset)
    }

    /// Tries the next thing that looks like a zlib header, and returns whether to go on.
    fn search(&mut self, output: &mut Vec<u8>) -> bool {
        loop {
            let window = self.input.window();
            let is_header = |pair: &[u8]| matches!(pair, [0x78, 0x01 | 0x5e | 0x9c | 0xda]);
            if let Some(header) = window.windows(2).position(is_header) {
                self.input.consume(header);
                break;
            }
            self.input.consume(window.len().saturating_sub(1));
            if !matches!(self.input.fill(), Ok(true)) {
                return false;
            }
        }
        let start = output.len();
        if self.start_stream(output).is_ok() {
            return true;
        }
        output.truncate(start);
        self.searched += self.input.position() - self.stream_offset;
        let allowed = SEARCH_PASSES * (self.stream_offset - self.first_offset) + FREE_SEARCH_BYTES;
        if self.searched <= allowed && self.input.rewind(self.stream_offset + 1) {
            self.state = State::Searching;
        }
        true
    }
}
