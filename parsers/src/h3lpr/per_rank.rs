//! The timers of single ranks: an RFC 4180 file with the columns `rank,path,time,count`.

use tracemill_core::{Damage, Data, Limit, Rows, without_bom};

use super::RANK_TIMERS;

pub(super) const HEADER: &str = "rank,path,time,count";

pub(super) fn is_per_rank(prefix: &[u8]) -> bool {
    without_bom(prefix)
        .trim_ascii_start()
        .split(|&byte| byte == b'\n')
        .next()
        .is_some_and(|line| line.trim_ascii_end() == HEADER.as_bytes())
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

fn number<T: std::str::FromStr>(field: &[u8], what: &str) -> Result<T, Damage> {
    str::from_utf8(field.trim_ascii())
        .ok()
        .and_then(|text| text.parse().ok())
        .ok_or_else(|| Damage::unexpected(what, field))
}

fn append_timer(fields: &[&[u8]], out: &mut Rows) -> Result<(), Damage> {
    let &[rank, path, time, count] = fields else {
        return Err(Damage::malformed("four fields", fields.len()));
    };
    let rank = number::<u32>(rank, "a rank")?;
    let time = number::<f64>(time, "seconds")?;
    let calls = number::<u64>(count, "a count")?;
    if !time.is_finite() {
        return Err(Damage::malformed("seconds", time));
    }
    out.limits().check(Limit::Depth, 1 + memchr::memchr_iter(b'/', path).count() as u64)?;
    out.set_ranks(u64::from(rank) + 1);
    out.row(&RANK_TIMERS).put(rank.cast_signed()).put(path).put(time).put(calls.cast_signed());
    Ok(())
}

pub(super) fn read(data: &Data, out: &mut Rows) -> Result<(), Damage> {
    out.limits().check(Limit::DefinitionBytes, data.len())?;
    let text = data.read(0..data.len())?;
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&text[..]);
    let mut record = csv::ByteRecord::new();
    while reader.read_byte_record(&mut record).map_err(std::io::Error::from)? {
        let locate = |damage| data.locate(damage, record.position().map_or(0, csv::Position::byte));
        let fields: Vec<_> = record.iter().collect();
        match fields[..] {
            _ if fields.iter().all(|field| field.trim_ascii().is_empty()) => {}
            // Files of several ranks may have been joined end to end.
            [b"rank", b"path", b"time", b"count"] => {}
            // Under another header, fields could be swapped, or names padded.
            [b"rank", ..] => {
                return Err(locate(Damage::unexpected(
                    "the header `rank,path,time,count`",
                    &fields.join(&b','),
                )));
            }
            _ => append_timer(&fields, out).unwrap_or_else(|damage| out.report(locate(damage))),
        }
    }
    if !text.last().is_some_and(u8::is_ascii_whitespace) {
        out.warn(data.locate(crate::last_line::may_be_cut(), data.len()));
    }
    Ok(())
}
