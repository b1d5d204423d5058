//! A CSV to which runs add their rows.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use tracemill_core::{Damage, Error, Result, without_bom};
use tracemill_parsers::delimited::{self, Layout};

use tracemill_sinks::is_formula;
use tracemill_sinks::printable;

const RANKS_WIDTH: usize = 8;
const LEAST_CELL_WIDTH: usize = 14;

/// One of the CSVs. Its first two columns are the ranks and a backend or scheme.
#[derive(Debug)]
pub(super) struct Sheet {
    pub(super) path: PathBuf,
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
}

/// A record as we would have written it, whatever a spreadsheet has made of it.
fn plain_row(layout: &Layout, header: &[String], record: &csv::ByteRecord) -> Result<Vec<String>, Damage> {
    let text = |field: &[u8]| String::from_utf8_lossy(field.trim_ascii()).into_owned();
    let cell = |(column, name): (usize, &String)| match layout.field(record, column) {
        ranks if column == 0 => delimited::count(ranks, "a number of ranks").map(|ranks| ranks.to_string()),
        time if name.ends_with("_s") && time.contains(&b',') => {
            delimited::number(time, "seconds").map(|_| text(time).replace(',', "."))
        }
        other => Ok(text(other)),
    };
    // The script does not quote a name that has commas.
    let surplus = record.iter().take(delimited::width(record)).skip(header.len());
    header.iter().enumerate().map(cell).chain(surplus.map(|field| Ok(text(field)))).collect()
}

fn rows_of(text: &[u8], header: &[String]) -> Result<Vec<Vec<String>>, Damage> {
    if text.contains(&0) {
        return Err(Damage::malformed("text in UTF-8", "UTF-16 or no text"));
    }
    let columns: Vec<_> = header.iter().map(String::as_str).collect();
    let Some(mut layout) = Layout::find(text, &columns).filter(|layout| layout.width == columns.len()) else {
        let expected = format!("the columns `{}`", columns.join(","));
        return Err(Damage::malformed(
            expected,
            "other columns; use the options that made it, or another folder",
        ));
    };
    let above = without_bom(&text[..layout.start]).trim_ascii();
    if !above.starts_with(b"sep=") && above.iter().any(u8::is_ascii_alphanumeric) {
        return Err(Damage::unexpected("nothing above the header, where it would be lost", above).on_line(1));
    }
    let mut rows = Vec::new();
    for record in layout.reader(text).into_byte_records() {
        let record = record.map_err(io::Error::from)?;
        if delimited::width(&record) > 0 && !layout.follow_header(&record, &columns) {
            let line = record.position().map_or(1, csv::Position::line);
            rows.push(plain_row(&layout, header, &record).map_err(|damage| damage.on_line(line))?);
        }
    }
    Ok(rows)
}

impl Sheet {
    pub(super) fn open(path: PathBuf, header: Vec<String>) -> Result<Self> {
        let text = if path.is_file() { std::fs::read(&path).map_err(Error::at(&path))? } else { Vec::new() };
        let rows = match without_bom(&text).trim_ascii() {
            [] => Vec::new(),
            _ => rows_of(&text, &header)
                .map_err(|damage| Error::Invalid(format!("{}: {damage}", path.display())))?,
        };
        Ok(Self { path, header, rows })
    }

    pub(super) fn forget(&mut self, ranks: &str) {
        self.rows.retain(|row| row[0] != ranks);
    }

    pub(super) fn text(&self) -> io::Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        let guarded = |cell: &String| {
            if is_formula(cell) && cell.parse::<f64>().is_err() { format!("'{cell}") } else { cell.clone() }
        };
        [&self.header]
            .into_iter()
            .chain(&self.rows)
            .try_for_each(|row| writer.write_record(row.iter().map(guarded)))?;
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    /// Of several rows for one key, as the script left them, the last counts.
    pub(super) fn cell(&self, ranks: &str, key: &str, column: &str) -> Option<&str> {
        let row =
            self.rows.iter().rfind(|row| row[0] == ranks && row.get(1).is_some_and(|name| name == key))?;
        row.get(self.header.iter().position(|name| name == column)?)
            .map(String::as_str)
            .filter(|cell| !cell.is_empty())
    }

    pub(super) fn print_pivot<'a>(
        &self,
        title: &str,
        keys: impl Iterator<Item = &'a String>,
        cell: impl Fn(&str, &str) -> Option<String>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let keys: Vec<_> = keys.filter(|&key| self.rows.iter().any(|row| row.get(1) == Some(key))).collect();
        let counts: BTreeSet<_> = self.rows.iter().map(|row| (row[0].parse::<u64>().ok(), &row[0])).collect();
        let mut lines =
            vec![("ranks", keys.iter().map(|key| printable(key).into_owned()).collect::<Vec<_>>())];
        for (_, ranks) in counts {
            let shown = |key: &&String| printable(&cell(ranks, key).unwrap_or("-".into())).into_owned();
            lines.push((ranks, keys.iter().map(shown).collect()));
        }
        let longest = lines.iter().flat_map(|(_, cells)| cells).map(|cell| cell.chars().count()).max();
        let width = LEAST_CELL_WIDTH.max(longest.unwrap_or(0) + 2);
        writeln!(out, "\n=== {} ===", printable(title))?;
        lines.into_iter().try_for_each(|(ranks, cells)| {
            let cells: String = cells.iter().map(|cell| format!("{cell:>width$}")).collect();
            writeln!(out, "{ranks:<RANKS_WIDTH$}{cells}")
        })
    }
}
