//! Hive folders, named by the parameters of a source.

use std::fmt::Write;

use tracemill_core::{Error, Result, Run, SourceInfo};
use xxhash_rust::xxh3::xxh3_64;

use super::anonymize::Key;
use super::layout::Layout;
use super::manifest::is_plain_name;
use super::options::Options;
use super::schemas::tables_of;

/// pandas cannot read a table that has Hive's folder for null, and a word would turn numbers into text.
const NO_VALUE: &str = "-1";
/// With the name and a hash, this stays below the 255 bytes that file systems allow.
const LONGEST_VALUE: usize = 160;
const LONGEST_NAME: usize = 64;

/// The folders below each table's.
pub(crate) type Partition = Vec<String>;

pub(crate) fn check_names(layout: &Layout, options: &Options, run: &Run) -> Result<()> {
    for (position, name) in options.partition_by.iter().enumerate() {
        if !run.param_names().any(|known| known == name) {
            return Err(match run.param_names().next() {
                Some(_) => Error::unknown("group of `--param`", name, run.param_names()),
                None => layout
                    .refuse(format!("partitioning by `{name}` needs a `--param` with a group of that name")),
            });
        }
        // SQL engines ignore case.
        let is_like = |other: &str| other.eq_ignore_ascii_case(name);
        let mut tables = tables_of(run).filter(|table| options.keeps(table));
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

pub(crate) fn of(source: &SourceInfo, names: &[String], key: Option<&Key>) -> Partition {
    let folder = |name: &String| match (source.params.get(name).filter(|value| !value.is_empty()), key) {
        (None, _) => format!("{name}={NO_VALUE}"),
        (Some(value), Some(key)) => format!("{name}={}", key.text(value)),
        (Some(value), None) => format!("{name}={}", escaped(value)),
    };
    names.iter().map(folder).collect()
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
