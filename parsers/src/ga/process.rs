//! A process's file: cut at newlines by one unit, and parsed by many.

use std::sync::LazyLock;

use bytes::{Buf, Bytes};
use tracemill_core::{
    Cause, Damage, Data, Dictionary, Lease, Limit, Next, Rows, Source, SourceFile, Unit, without_bom,
};

use super::records::{Event, OP_NAMES, op_index};
use super::tables::{events, processes};
use super::vector::{count_lines, usual_events};
use super::{EVENTS, grammar};
use crate::last_line;
use tracemill_core::Each;

/// Every column is gathered from a block of this many events while it is in the processor's cache.
const BLOCK_EVENTS: usize = 512;

/// Events that wait to be appended a column at a time.
#[derive(Default)]
pub(super) struct Block(Vec<(i64, Event)>);

impl Block {
    /// Appends the block if this event fills it.
    #[inline(always)]
    pub(super) fn push(&mut self, seq: i64, event: Event, clock_base: i64, out: &mut Rows) -> bool {
        self.0.push((seq, event));
        self.flush_if_full(clock_base, out)
    }

    /// Takes as many usual lines from the start of `text` as fit. Returns their number and the other text.
    #[inline(always)]
    fn take_usual<'a>(
        &mut self,
        text: &'a [u8],
        process: i32,
        wants_patch: bool,
        seq: i64,
    ) -> (usize, &'a [u8]) {
        let held = self.0.len();
        let rest =
            usual_events(text, process, wants_patch, seq..seq + (BLOCK_EVENTS - held) as i64, &mut self.0);
        (self.0.len() - held, rest)
    }

    #[inline(always)]
    fn flush_if_full(&mut self, clock_base: i64, out: &mut Rows) -> bool {
        let is_full = self.0.len() >= BLOCK_EVENTS;
        if is_full {
            self.flush(clock_base, out);
        }
        is_full
    }

    pub(super) fn flush(&mut self, clock_base: i64, out: &mut Rows) {
        static NAMES: LazyLock<Dictionary> = LazyLock::new(|| OP_NAMES.into_iter().collect());
        let (names, events) = (&*NAMES, || self.0.iter().map(|(_, event)| event));
        let patch = |bound: usize| Each(events().map(move |event| event.patch[bound]));
        let values = events::Values {
            process: Each(events().map(|event| event.process)),
            seq: Each(self.0.iter().map(|&(seq, _)| seq)),
            handle: Each(events().map(|event| event.handle)),
            ilo: patch(0),
            ihi: patch(1),
            jlo: patch(2),
            jhi: patch(3),
            op: Each(events().map(|event| event.op)),
            op_name: Each(events().map(|event| op_index(event.op).map(|index| names.entry(index)))),
            start_us: Each(events().map(|event| event.start.wrapping_sub(clock_base))),
            duration_us: Each(events().map(|event| event.end.wrapping_sub(event.start))),
        };
        events::append(out, self.0.len(), values);
        self.0.clear();
    }
}

/// A place in a file.
#[derive(Clone, Copy, Default)]
struct Position {
    offset: u64,
    lines: u64,
    /// The lines that are not blank.
    records: i64,
}

impl Position {
    /// Moves past whole lines.
    fn advance(&mut self, text: &[u8]) {
        let (lines, may_be_blank) = count_lines(text);
        let blank = if may_be_blank {
            text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.trim_ascii().is_empty()).count()
        } else {
            0
        };
        self.offset += text.len() as u64;
        self.lines += lines;
        self.records += lines as i64 - blank as i64;
    }
}

/// Hands out the next piece of a file. Only the counting of lines is serial.
pub(super) struct ProcessFile {
    source: Source,
    file: SourceFile,
    named_process: Option<i32>,
    data: Option<Data>,
    position: Position,
    /// The file's first event, which gives the process and its clock base.
    first: Option<Event>,
}

impl ProcessFile {
    pub(super) fn unit(source: &Source, file: &SourceFile, named_process: Option<i32>) -> Box<dyn Unit> {
        Box::new(Self {
            source: source.clone(),
            file: file.clone(),
            named_process,
            data: None,
            position: Position::default(),
            first: None,
        })
    }

    /// Whole lines from the current position on, or the unterminated rest.
    fn next_piece(&mut self, data: &Data, out: &Rows) -> Result<Bytes, Damage> {
        let mut len = data.piece_bytes().max(size_of::<char>() as u64);
        loop {
            let end = data.len().min(self.position.offset + len);
            let mut text = data.read(self.position.offset..end)?;
            match memchr::memrchr(b'\n', &text) {
                Some(newline) if end < data.len() || data.is_cut() => text.truncate(newline + 1),
                None if end < data.len() => {
                    out.limits().check(Limit::RecordBytes, len)?;
                    len *= 2;
                    continue;
                }
                None if data.is_cut() => text.clear(),
                _ => {}
            }
            if self.position.offset == 0 {
                self.position.offset = (text.len() - without_bom(&text).len()) as u64;
                text.advance(self.position.offset as usize);
            }
            return Ok(text);
        }
    }

    fn split(mut self: Box<Self>, out: &mut Rows) -> Next {
        let data = self.data.take().map_or_else(|| self.file.open(out), Ok)?;
        let mut text = self
            .next_piece(&data, out)
            .map_err(|damage| damage.at(self.position.offset).on_line(self.position.lines + 1))?;
        if self.first.is_none() {
            // Whatever precedes the first access is a piece of its own, wherever pieces end.
            let lines = text.split_inclusive(|&byte| byte == b'\n');
            let before = lines.take_while(|line| !grammar::events(line).any(|event| event.is_ok()));
            match before.map(<[u8]>::len).sum() {
                0 => {}
                bytes => text.truncate(bytes),
            }
        }
        let start = self.position;
        self.position.advance(&text);
        let has_more = !text.is_empty() && self.position.offset < data.len();
        if self.first.is_none() {
            let first = grammar::events(&text).find_map(Result::ok);
            self.first = first;
            if let Some((event, named)) = first
                .zip(self.named_process)
                .filter(|(event, named)| self.source.is_run() && event.process != *named)
            {
                return Err(data.locate(
                    Damage::malformed(
                        format!("the trace of process {named}"),
                        format_args!("that of {}", event.process),
                    ),
                    start.offset,
                ));
            }
            if first.is_some() && start.records > 0 {
                let doubt = Cause::Ambiguous(
                    "the first access is damaged, so times count from the end of a later one".into(),
                );
                out.warn(Damage::from(doubt).in_part(self.file.name()));
            }
            if let Some(process) =
                first.map(|event| event.process).or(self.named_process.filter(|_| !has_more))
            {
                processes::row(
                    out,
                    processes::Values { process, clock_base_us: first.map(|event| event.end) },
                );
            }
            if first.is_some() && !out.wants(&EVENTS) {
                return Ok(Vec::new());
            }
        }
        let (part, _lease) = (self.file.name().to_owned(), self.source.lease(text.len()));
        let mut units: Vec<Box<dyn Unit>> = vec![Box::new(Piece {
            text,
            position: start,
            first: self.first.unwrap_or_default(),
            part,
            _lease,
        })];
        if has_more {
            self.data = Some(data);
            units.push(self);
        }
        Ok(units)
    }
}

impl Unit for ProcessFile {
    fn run(self: Box<Self>, out: &mut Rows) -> Next {
        let part = self.file.name().to_owned();
        self.split(out).map_err(|damage| damage.in_part(part))
    }
}

struct Piece {
    text: Bytes,
    position: Position,
    first: Event,
    part: String,
    _lease: Lease,
}

impl Unit for Piece {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        let (mut rest, mut block) = (&self.text[..], Block::default());
        let Position { offset, mut lines, mut records } = self.position;
        let wants_patch = [events::ilo, events::ihi, events::jlo, events::jhi]
            .iter()
            .any(|key| out.wants_column(&EVENTS, key.name()));
        while !rest.is_empty() {
            let taken;
            (taken, rest) = block.take_usual(rest, self.first.process, wants_patch, records);
            (lines, records) = (lines + taken as u64, records + taken as i64);
            if block.flush_if_full(self.first.end, out) {
                if out.is_full() {
                    break;
                }
                continue;
            }
            lines += 1;
            let start = offset + (self.text.len() - rest.len()) as u64;
            let locate = |damage: Damage| damage.in_part(&self.part).at(start).on_line(lines);
            let event = match grammar::event(rest) {
                Ok((after, event))
                    if !after.is_empty() || rest.last().is_some_and(u8::is_ascii_whitespace) =>
                {
                    rest = after;
                    event
                }
                unusual => {
                    let line;
                    (line, rest) = grammar::split_line(rest);
                    match unusual {
                        Ok((_, event)) if !grammar::is_cut(&event, line) => {
                            out.warn(locate(last_line::may_be_cut()));
                            event
                        }
                        _ if line.trim_ascii().is_empty() => continue,
                        _ => {
                            let is_number_like = line.iter().all(|byte| b"0123456789- \t".contains(byte));
                            out.report(locate(if is_number_like {
                                grammar::cut_damage()
                            } else {
                                grammar::explain(line)
                            }));
                            records += 1;
                            continue;
                        }
                    }
                }
            };
            records += 1;
            if event.process != self.first.process {
                out.report(locate(Damage::malformed(
                    format!("process {} as in the first line", self.first.process),
                    event.process,
                )));
            } else if block.push(records - 1, event, self.first.end, out) && out.is_full() {
                break;
            }
        }
        block.flush(self.first.end, out);
        let used = self.text.len() - rest.len();
        self.position = Position { offset: offset + used as u64, lines, records };
        self.text.advance(used);
        Ok(if self.text.is_empty() { Vec::new() } else { vec![self] })
    }
}

/// Whether a file starts like that of a process.
pub(super) fn is_trace(file: &SourceFile, out: &mut Rows) -> bool {
    file.open(out).is_ok_and(|data| {
        grammar::events(data.cursor(0..data.len()).peek(grammar::PREFIX_BYTES))
            .take(2)
            .any(|event| event.is_ok())
    })
}
