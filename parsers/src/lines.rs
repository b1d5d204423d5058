//! Line numbers, which are counted only when there is damage to report.

use tracemill_core::{Cursor, Damage};

/// The line that holds `position`, in the text that `from_start` reads.
pub(crate) fn line_at(mut from_start: Cursor, position: u64) -> u64 {
    let mut line = 1;
    while from_start.position() < position && matches!(from_start.fill(), Ok(true)) {
        let counted = from_start.window().len().min((position - from_start.position()) as usize);
        line += memchr::memchr_iter(b'\n', &from_start.window()[..counted]).count() as u64;
        from_start.consume(counted);
    }
    line
}

/// Places the damage at `offset`, unless it has an offset already, and adds the line.
pub(crate) fn locate(damage: Damage, from_start: Cursor, offset: u64) -> Damage {
    let offset = damage.offset().unwrap_or(offset);
    damage.at(offset).on_line(line_at(from_start, offset))
}
