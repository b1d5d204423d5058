//! Hive folders, named by the parameters or the date of a source.

use std::fmt::Write;

use chrono::{DateTime, Datelike};
use tracemill_core::{Error, Result, Run, SOURCES, SourceInfo, Table};
use xxhash_rust::xxh3::xxh3_64;

use super::anonymize::Key;
use super::layout::{LATER_COLUMNS, Layout};
use super::manifest::is_plain_name;
use super::options::Options;
use super::schemas::tables_of;

/// pandas cannot read a table that has Hive's folder for null, and a word would turn numbers into text.
const NO_VALUE: &str = "-1";
/// With the name and a hash, this stays below the 255 bytes that file systems allow.
const LONGEST_VALUE: usize = 160;
const LONGEST_NAME: usize = 64;
/// Without a group of that name, each comes from the source's date.
const DATE_PARTS: [&str; 3] = ["year", "month", "day"];

/// The folders below each table's.
pub(crate) type Partition = Vec<String>;

pub(crate) fn check_names(layout: &Layout, options: &Options, run: &Run) -> Result<()> {
    for (position, name) in options.partition_by.iter().enumerate() {
        if !run.param_names().chain(DATE_PARTS).any(|known| known == name) {
            return Err(match run.param_names().next() {
                Some(_) => Error::unknown("group of `--param`", name, run.param_names()),
                None => layout
                    .refuse(format!("partitioning by `{name}` needs a `--param` with a group of that name; only `year`, `month` and `day` need none")),
            });
        }
        // SQL engines ignore case.
        let is_like = |other: &str| other.eq_ignore_ascii_case(name);
        let has_prefix = |table: &Table| *table == *SOURCES && LATER_COLUMNS.into_iter().any(is_like);
        let mut tables = tables_of(run).filter(|table| options.keeps(table) && !has_prefix(table));
        let clash = tables.find(|table| table.columns().iter().any(|column| is_like(column.name())));
        let fault = match clash {
            Some(table) => format!("is named like a column of `{}`", table.name()),
            None if options.partition_by[..position].iter().any(|other| is_like(other)) => {
                "is named twice".to_owned()
            }
            None if !is_plain_name(name) || name.len() > LONGEST_NAME => "cannot name a folder".to_owned(),
            None => continue,
        };
        return Err(layout.refuse(format!("the partition `{name}` {fault}; give the group another name")));
    }
    Ok(())
}

/// Names the partition of each source.
pub(crate) struct Partitioner {
    /// Each name, and whether it is a group of the parameters.
    names: Vec<(String, bool)>,
    key: Option<Key>,
}

impl Partitioner {
    pub(crate) fn new(names: &[String], run: &Run, key: Option<Key>) -> Self {
        let with_origin = |name: &String| (name.clone(), run.param_names().any(|group| group == name));
        Self { names: names.iter().map(with_origin).collect(), key }
    }

    pub(crate) fn of(&self, source: &SourceInfo) -> Partition {
        let folder = |(name, is_group): &(String, bool)| {
            let value = if *is_group { source.params.get(name).cloned() } else { date_part(name, source) };
            match (value.filter(|value| !value.is_empty()), &self.key) {
                (None, _) => format!("{name}={NO_VALUE}"),
                (Some(value), Some(key)) if !is_date(name, &value) => format!("{name}={}", key.text(&value)),
                (Some(value), _) => format!("{name}={}", escaped(&value)),
            }
        };
        self.names.iter().map(folder).collect()
    }
}

pub(crate) fn without_values(names: &[String]) -> Partition {
    names.iter().map(|name| format!("{name}={NO_VALUE}")).collect()
}

fn date_part(name: &str, source: &SourceInfo) -> Option<String> {
    let date = DateTime::from_timestamp_micros(source.date()?)?;
    let values = [i64::from(date.year()), date.month().into(), date.day().into()];
    DATE_PARTS.iter().position(|part| *part == name).map(|part| values[part].to_string())
}

const MOST_DATE_DIGITS: usize = 4;

/// Times are public, so a date names nobody.
fn is_date(name: &str, value: &str) -> bool {
    DATE_PARTS.contains(&name)
        && value.len() <= MOST_DATE_DIGITS
        && value.bytes().all(|byte| byte.is_ascii_digit())
}

/// Format version 1 hashed dates too. They have so few values that the key undoes that.
pub(crate) fn with_clear_dates(partition: &[String], key: &Key) -> Partition {
    let clear = |folder: &String| {
        let (name, hash) = folder.split_once('=').filter(|(name, _)| DATE_PARTS.contains(name))?;
        let mut values = (1..=MOST_DATE_DIGITS)
            .flat_map(|width| (0..10_u32.pow(width as u32)).map(move |value| format!("{value:0width$}")));
        values.find(|value| key.text(value) == hash).map(|value| format!("{name}={value}"))
    };
    partition.iter().map(|folder| clear(folder).unwrap_or_else(|| folder.clone())).collect()
}

/// Percent-encoded, as readers expect, so that no value steers a path or a glob.
fn escaped(value: &str) -> String {
    let mut text = String::new();
    for character in value.chars() {
        if text.len() > LONGEST_VALUE {
            return format!("{text}-{:016x}", xxh3_64(value.as_bytes()));
        }
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '-' | '_' | '.' => text.push(character),
            _ => character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| _ = write!(text, "%{byte:02X}")),
        }
    }
    text
}
