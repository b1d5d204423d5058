//! The unit that feeds one module's region to its decoder, and reads on after damage.

use std::sync::Arc;

use tracemill_core::{Cursor, Damage, Next, Rows, Unit};

use super::Module;
use super::decode::{self, Decoder};
use super::log::Log;
use super::records::{Base, Extent};
use super::stale::{Front, Streams};

/// A region that inflates to less than this has its layout checked before it gives any row.
const CHECKED_BYTES: usize = 1 << 20;

pub(super) struct Region {
    log: Arc<Log>,
    pub(super) module: Module,
    pub(super) extent: Extent,
    pub(super) decoder: Box<dyn Decoder>,
    /// Opened by the first run.
    cursor: Option<Cursor>,
    follows_gap: bool,
    has_stale_tail: bool,
    /// Whether the layout is still to be checked.
    needs_check: bool,
    /// The second DXT region waits for the first, since it continues the numbering of records.
    pub(super) successor: Option<Box<Self>>,
}

impl Region {
    pub(super) fn whole(log: &Arc<Log>, module: Module, extent: Extent, decoder: Box<dyn Decoder>) -> Self {
        Self {
            log: log.clone(),
            module,
            extent,
            decoder,
            cursor: None,
            follows_gap: false,
            has_stale_tail: false,
            needs_check: true,
            successor: None,
        }
    }

    /// Part of a region that is too long to have its layout checked.
    pub(super) fn piece(log: &Arc<Log>, module: Module, extent: Extent, decoder: Box<dyn Decoder>) -> Self {
        Self { needs_check: false, ..Self::whole(log, module, extent, decoder) }
    }

    /// Where streams may end with stale bytes.
    fn streams(&self) -> Option<Streams<'_>> {
        (self.log.is_compressed() && self.decoder.may_have_stale_tails())
            .then(|| Streams { log: &self.log, decoder: &*self.decoder })
    }

    fn open(&self) -> Cursor {
        let cursor = self.log.cursor(self.extent);
        if self.streams().is_some() { cursor.with_stream_starts() } else { cursor }
    }

    /// Returns whether the region has more.
    fn read(&mut self, cursor: &mut Cursor, out: &mut Rows) -> Result<bool, Damage> {
        loop {
            // Streams end on record boundaries in practice, but the format does not promise it.
            if self.follows_gap && cursor.peek(Base::BYTES).len() >= Base::BYTES {
                if !self.log.starts_named_record(cursor.window()) {
                    return Err(Damage::malformed(
                        "a record at the start of the stream after the damage",
                        "none",
                    ));
                }
                self.follows_gap = false;
            }
            let sound = match self.streams().map(|streams| streams.front(cursor)) {
                None => cursor.window().len(),
                Some(Front::Records(bytes)) => bytes,
                Some(Front::Stale(bytes)) => {
                    if !std::mem::replace(&mut self.has_stale_tail, true) {
                        let found = "stale bytes at the end of a stream, as Darshan 3.4.4 leaves them; all such are left out";
                        out.report(self.locate(Damage::malformed("a record", found), cursor));
                    }
                    cursor.consume(bytes);
                    continue;
                }
            };
            let used = self.decoder.decode(&cursor.window()[..sound], &self.log, out)?;
            cursor.consume(used);
            if used > 0 {
                if out.is_full() {
                    return Ok(true);
                }
                continue;
            }
            match cursor.fill() {
                Ok(true) => {}
                Ok(false) if cursor.window().is_empty() && !self.decoder.abandon_record() => {
                    return Ok(false);
                }
                Ok(false) => return Err(Damage::malformed("the rest of a record", "the end of the region")),
                Err(damage) => {
                    out.report(damage.in_part(self.module.name()));
                    cursor.consume(cursor.window().len());
                    self.decoder.abandon_record();
                    self.follows_gap = true;
                }
            }
        }
    }

    /// Records must fill the region. If they do not, the layout is another and every value is wrong,
    /// unless the remainder visibly starts a record or is a stale tail.
    fn check_layout(&mut self, cursor: &mut Cursor) -> Result<(), Damage> {
        let total = cursor.peek(CHECKED_BYTES).len();
        self.decoder.adapt(&cursor.window()[..total.min(CHECKED_BYTES)], self.log.order);
        if total >= CHECKED_BYTES || !cursor.is_complete() {
            return Ok(());
        }
        let mut rest = cursor.window();
        while let Some(after) = self.decoder.skip_record(rest, self.log.order) {
            // Inflated bytes have passed a checksum, so nonsense in them is not decay.
            if self.log.is_compressed()
                && decode::check_base(Base::of(rest, self.log.order), &self.log).is_err()
            {
                break;
            }
            rest = after;
        }
        let has_stale_tails = || self.streams().is_some_and(|streams| streams.start_with_records(cursor));
        if rest.is_empty() || self.log.starts_named_record(rest) || has_stale_tails() {
            return Ok(());
        }
        Err(Damage::malformed(
            "whole records of this module and version",
            format_args!("{total} bytes of another layout"),
        ))
    }

    /// Damage inside compressed data has no offset in the file, so the part gives its inflated one.
    fn locate(&self, damage: Damage, cursor: &Cursor) -> Damage {
        match cursor.position() {
            position if !self.log.is_compressed() => damage.in_part(self.module.name()).at(position),
            0 => damage.in_part(self.module.name()).at(self.extent.offset),
            position => damage
                .in_part(format!("{} (inflated byte {position})", self.module.name()))
                .at(self.extent.offset),
        }
    }
}

impl Unit for Region {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        let needs_check = std::mem::take(&mut self.needs_check);
        let mut cursor = self.cursor.take().unwrap_or_else(|| self.open());
        let checked = if needs_check { self.check_layout(&mut cursor) } else { Ok(()) };
        match checked.and_then(|()| self.read(&mut cursor, out)) {
            Ok(true) => {
                self.cursor = Some(cursor);
                return Ok(vec![self]);
            }
            Ok(false) => {}
            Err(damage) => out.report(self.locate(damage, &cursor)),
        }
        Ok(self.successor.into_iter().map(|region| region as Box<dyn Unit>).collect())
    }
}
