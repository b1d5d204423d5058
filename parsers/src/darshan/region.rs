//! The unit that feeds one module's region to its decoder, and reads on after damage.

use std::sync::Arc;

use tracemill_core::{Cursor, Damage, Next, Rows, Unit};

use super::Module;
use super::decode::{self, Decoder};
use super::log::Log;
use super::records::{Base, Extent, Slot};
use super::split::Remainder;

/// A region that inflates to less than this has its layout checked before it gives any row.
const CHECKED_BYTES: usize = 1 << 20;

pub(super) struct Region {
    log: Arc<Log>,
    module: Module,
    extent: Extent,
    decoder: Box<dyn Decoder>,
    /// Opened by the first run.
    cursor: Option<Cursor>,
    follows_gap: bool,
    /// Whether the layout is still to be checked.
    needs_check: bool,
    /// The second DXT region waits for the first, since it continues the numbering of records.
    successor: Option<Box<Self>>,
}

impl Region {
    fn whole(log: &Arc<Log>, module: Module, extent: Extent, decoder: Box<dyn Decoder>) -> Self {
        Self {
            log: log.clone(),
            module,
            extent,
            decoder,
            cursor: None,
            follows_gap: false,
            needs_check: true,
            successor: None,
        }
    }

    /// Part of a region that is too long to have its layout checked.
    pub(super) fn piece(log: &Arc<Log>, module: Module, extent: Extent, decoder: Box<dyn Decoder>) -> Self {
        Self { needs_check: false, ..Self::whole(log, module, extent, decoder) }
    }

    pub(super) fn units(log: &Arc<Log>, modules: &[(Module, Slot)]) -> Vec<Box<dyn Unit>> {
        let dxt_records = Arc::default();
        let region = |&(module, Slot { extent, version, .. }): &(Module, Slot)| {
            Box::new(Self::whole(log, module, extent, decode::decoder(module, version, &dxt_records)))
        };
        let in_turn = modules.chunk_by(|a, b| (a.0, b.0) == (Module::DxtPosix, Module::DxtMpiIo));
        let units = in_turn.map(|modules| -> Box<dyn Unit> {
            let mut first = region(&modules[0]);
            if let Some(second) = modules.get(1) {
                first.successor = Some(region(second));
                return first;
            }
            match Remainder::of(log, first.module, first.extent, &*first.decoder) {
                Some(long) => Box::new(long),
                None => first,
            }
        });
        units.collect()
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
            let used = self.decoder.decode(cursor.window(), &self.log, out)?;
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
    /// unless the remainder visibly starts a record.
    fn check_layout(&self, cursor: &mut Cursor) -> Result<(), Damage> {
        let total = cursor.peek(CHECKED_BYTES).len();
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
        if rest.is_empty() || self.log.starts_named_record(rest) {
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
        let mut cursor = self.cursor.take().unwrap_or_else(|| self.log.cursor(self.extent));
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
