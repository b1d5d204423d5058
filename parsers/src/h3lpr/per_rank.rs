//! The timers of single ranks: an RFC 4180 file with the columns `rank,path,time,count`.

use tracemill_core::{Damage, Data, Limit, Rows};

use super::tables::rank_timers;
use crate::delimited::{self, Layout};

pub(super) const COLUMNS: [&str; 4] = ["rank", "path", "time", "count"];

pub(super) fn is_per_rank(prefix: &[u8]) -> bool {
    Layout::find(prefix, &COLUMNS).is_some()
}

/// The names on a path, in which `\` stands before a `/` or `\` that belongs to a name.
pub fn split_path(path: &str) -> Vec<String> {
    let (mut names, mut name, mut characters) = (Vec::new(), String::new(), path.chars());
    while let Some(character) = characters.next() {
        match character {
            '/' => names.push(std::mem::take(&mut name)),
            '\\' => name.extend(characters.next()),
            other => name.push(other),
        }
    }
    names.push(name);
    names
}

fn append_timer(layout: &Layout, record: &csv::ByteRecord, out: &mut Rows) -> Result<(), Damage> {
    if record.len() < layout.width || delimited::width(record) > layout.width {
        return Err(Damage::malformed(format!("{} fields, as in the header", layout.width), record.len()));
    }
    let [rank, path, time, count] = std::array::from_fn(|column| layout.field(record, column));
    let rank =
        i32::try_from(delimited::count(rank, "a rank")?).map_err(|_| Damage::unexpected("a rank", rank))?;
    let (time, calls) = (delimited::number(time, "seconds")?, delimited::count(count, "a count")?);
    out.limits().check(Limit::Depth, 1 + memchr::memchr_iter(b'/', path).count() as u64)?;
    out.set_ranks(rank as u64 + 1);
    rank_timers::row(out, rank_timers::Values { rank, path, time_s: time, calls });
    Ok(())
}

pub(super) fn read(data: &Data, out: &mut Rows) -> Result<(), Damage> {
    out.limits().check(Limit::DefinitionBytes, data.len())?;
    let text = data.read(0..data.len())?;
    let mut layout = Layout::find(&text, &COLUMNS).unwrap_or_else(|| Layout::plain(COLUMNS.len()));
    let (mut reader, mut record) = (layout.reader(&text), csv::ByteRecord::new());
    while reader.read_byte_record(&mut record).map_err(std::io::Error::from)? {
        if delimited::width(&record) == 0 || layout.follow_header(&record, &COLUMNS) {
            continue;
        }
        let offset = layout.start as u64 + record.position().map_or(0, csv::Position::byte);
        // Under another header, fields could be swapped.
        if record[0].trim_ascii().eq_ignore_ascii_case(b"rank") {
            let header = record.iter().collect::<Vec<_>>().join(&b',');
            return Err(
                data.locate(Damage::unexpected("the columns `rank,path,time,count`", &header), offset)
            );
        }
        append_timer(&layout, &record, out).unwrap_or_else(|damage| out.report(data.locate(damage, offset)));
    }
    if !text.last().is_some_and(u8::is_ascii_whitespace) {
        out.warn(data.locate(crate::last_line::may_be_cut(), data.len()));
    }
    Ok(())
}
