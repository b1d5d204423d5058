//! CSVs with a header, as they are after a spreadsheet or an editor has saved them.

use tracemill_core::{Damage, without_bom};

const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];
/// The header may come after this many titles, comments and empty lines.
const MOST_LINES_ABOVE: usize = 20;

/// How a file is laid out, as its header shows.
#[derive(Debug)]
pub struct Layout {
    separator: u8,
    /// Whether a space follows each separator.
    is_padded: bool,
    /// Where the header starts.
    pub start: usize,
    /// For each column that was asked for, its place in a record.
    pub places: Vec<usize>,
    /// The fields of the header, without empty ones at its end.
    pub width: usize,
}

fn reader(separator: u8, text: &[u8]) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text)
}

/// The fields up to the last that is not blank.
pub fn width(record: &csv::ByteRecord) -> usize {
    record.len() - record.iter().rev().take_while(|field| field.trim_ascii().is_empty()).count()
}

/// Where each of `columns` is, in any case and order.
fn places(header: &csv::ByteRecord, columns: &[&str]) -> Option<Vec<usize>> {
    let is_named = |field: &[u8], column: &str| {
        unquoted(without_bom(field).trim_ascii()).eq_ignore_ascii_case(column.as_bytes())
    };
    columns.iter().map(|column| header.iter().position(|field| is_named(field, column))).collect()
}

fn unquoted(field: &[u8]) -> &[u8] {
    field.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(field)
}

impl Layout {
    /// That of a file without a header: commas, and the columns in their order.
    pub fn plain(columns: usize) -> Self {
        Self { separator: b',', is_padded: false, start: 0, places: (0..columns).collect(), width: columns }
    }

    /// Looks near the start of `text` for a header that has all of `columns`.
    pub fn find(text: &[u8], columns: &[&str]) -> Option<Self> {
        let mut start = 0;
        for line in text.split(|byte| matches!(byte, b'\r' | b'\n')).take(2 * MOST_LINES_ABOVE) {
            for separator in SEPARATORS {
                let Some(Ok(header)) = reader(separator, line).into_byte_records().next() else { continue };
                if let Some(places) = places(&header, columns) {
                    let is_padded = header.iter().skip(1).all(|field| field.starts_with(b" "));
                    return Some(Self { separator, is_padded, start, places, width: width(&header) });
                }
            }
            start += line.len() + 1;
        }
        None
    }

    /// Reads the header and what follows it. Positions count from [`start`](Self::start).
    pub fn reader<'a>(&self, text: &'a [u8]) -> csv::Reader<&'a [u8]> {
        reader(self.separator, &text[self.start..])
    }

    /// If the record is a header too, as in files that were joined, goes on by that one and returns `true`.
    pub fn follow_header(&mut self, record: &csv::ByteRecord, columns: &[&str]) -> bool {
        let Some(places) = places(record, columns) else { return false };
        (self.places, self.width) = (places, width(record));
        true
    }

    /// The field of one of the columns that were asked for.
    pub fn field<'a>(&self, record: &'a csv::ByteRecord, column: usize) -> &'a [u8] {
        let field = record.get(self.places[column]).unwrap_or_default();
        match field.strip_prefix(b" ").filter(|_| self.is_padded) {
            Some(field) => unquoted(field),
            None => field,
        }
    }
}

/// Takes a comma for the decimal mark where it cannot stand between thousands.
pub fn number(field: &[u8], what: &str) -> Result<f64, Damage> {
    let text = String::from_utf8_lossy(field.trim_ascii());
    if let Some((whole, fraction)) = text.split_once(',')
        && (1..=3).contains(&whole.trim_start_matches(['-', '0']).len())
        && fraction.len() == 3
    {
        let found = format!("`{text}`, whose comma may mark decimals or thousands; write a point or no mark");
        return Err(Damage::malformed(what, found));
    }
    let number = text.replacen(',', ".", 1).parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| match field.trim_ascii() {
        [] => Damage::malformed(what, "an empty field"),
        _ => Damage::unexpected(what, field),
    })
}

/// A whole number from 0 up, which may be written as `16.0`.
pub fn count(field: &[u8], what: &str) -> Result<i64, Damage> {
    const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
    let plain = str::from_utf8(field.trim_ascii()).ok().and_then(|text| text.parse().ok());
    if let Some(count @ 0..) = plain {
        return Ok(count);
    }
    match number(field, what)? {
        number @ 0.0..=LARGEST_EXACT if number.fract() == 0.0 => Ok(number as i64),
        _ => Err(Damage::unexpected(what, field)),
    }
}
