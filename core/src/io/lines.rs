//! Text, a line at a time, however it was saved.

use super::{Cursor, Data};
use crate::schema::{Cause, Damage};

pub(crate) const BARE_RETURN_ADVICE: &str =
    "its lines end with a carriage return alone; save it with LF or CRLF";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// `bytes` without a leading UTF-8 byte-order mark.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

/// Refuses a "line" that is really several, each ended by a CR alone, as some Mac programs save them.
pub fn check_line_ends(line: &[u8]) -> Result<(), Damage> {
    if line.trim_ascii_end().contains(&b'\r') && !line.contains(&b'\n') {
        return Err(Cause::Unsupported(BARE_RETURN_ADVICE.into()).into());
    }
    Ok(())
}

/// A line without its LF or CRLF.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Line<'a> {
    /// Its bytes.
    pub text: &'a [u8],
    /// False for a last line without a newline, which may have been cut.
    pub is_terminated: bool,
}

/// The lines of a file, from [`Data::lines`].
#[derive(Debug)]
pub struct Lines {
    cursor: Cursor,
    /// The stored length of the latest line, which stays in the window while it is borrowed.
    latest_bytes: usize,
    number: u64,
    is_cut: bool,
}

impl Lines {
    pub(super) fn new(data: &Data) -> Self {
        Self { cursor: data.cursor(0..data.len()), latest_bytes: 0, number: 0, is_cut: data.is_cut() }
    }

    /// The next line. One that the compression around the file shows to be cut is left out.
    pub fn next_line(&mut self) -> Result<Option<Line<'_>>, Damage> {
        self.cursor.consume(std::mem::take(&mut self.latest_bytes));
        let newline = loop {
            match memchr::memchr(b'\n', self.cursor.window()) {
                None if self.cursor.fill().map_err(|damage| damage.on_line(self.number + 1))? => {}
                None if self.cursor.window().is_empty() || self.is_cut => return Ok(None),
                newline => break newline,
            }
        };
        let window = self.cursor.window();
        self.latest_bytes = newline.map_or(window.len(), |newline| newline + 1);
        self.number += 1;
        let text = &window[..newline.unwrap_or(window.len())];
        if self.number == 1 && newline.is_none() {
            check_line_ends(text).map_err(|damage| self.locate(damage))?;
        }
        let text = if self.number == 1 { without_bom(text) } else { text };
        Ok(Some(Line { text: text.strip_suffix(b"\r").unwrap_or(text), is_terminated: newline.is_some() }))
    }

    /// Places the damage at the latest line.
    pub fn locate(&self, damage: Damage) -> Damage {
        damage.at(self.cursor.position()).on_line(self.number.max(1))
    }
}
