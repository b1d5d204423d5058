//! The record of a segment, and the names that segments have.

use serde::{Deserialize, Serialize};
use tracemill_core::{Criteria, Shard};

use super::options::FORMAT_VERSION;

/// A segment ends with the first source past either of these.
pub(crate) const SEGMENT_BYTES: u64 = 512 << 20;
pub(crate) const SEGMENT_SOURCES: u64 = 250_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The format version that its files have.
    #[serde(default = "first_version")]
    pub(crate) version: u32,
    /// Sorts in the order of conversion.
    pub(crate) segment: String,
    /// Its folders below each table's, such as `year=2024`.
    pub(crate) partition: Vec<String>,
    pub(crate) files: Vec<TableFile>,
    /// The segments that this one was made from, and those that they were.
    pub(crate) replaces: Vec<String>,
    /// The formats that were looked for. With others, a skipped file deserves another look.
    pub(crate) formats: Vec<String>,
    /// Sources that are to be read again even if they have not changed.
    pub(crate) retry: Vec<i64>,
    /// Those of its sources. Not to be trusted in version 1.
    #[serde(default)]
    pub(crate) dates: Dates,
}

fn first_version() -> u32 {
    1
}

/// The earliest and the latest [date](tracemill_core::SourceInfo::date), if there is any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dates(pub(crate) Option<(i64, i64)>);

impl Dates {
    pub(crate) fn add(&mut self, date: Option<i64>) {
        if let Some(date) = date {
            self.0 = Some(self.0.map_or((date, date), |(first, last)| (first.min(date), last.max(date))));
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableFile {
    pub(crate) table: String,
    pub(crate) rows: u64,
    pub(crate) bytes: u64,
    /// XXH3-64 of the file.
    pub(crate) checksum: String,
}

/// Names from a plugin or a manifest become parts of paths.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// A name that sorts by time, and tells which shard made it.
pub(crate) fn new_name(shard: Option<Shard>) -> String {
    let owner = shard.map_or_else(String::new, |shard| format!("_{}_{}", shard.index(), shard.count()));
    format!("{}{owner}", uuid::Uuid::now_v7().simple())
}

pub(crate) fn owner_of(name: &str) -> Option<Shard> {
    name.split_once('_')?.1.replace('_', "/").parse().ok()
}

impl Manifest {
    pub(crate) fn new(segment: String, partition: Vec<String>, formats: Vec<String>) -> Self {
        let (files, replaces, retry, dates) = Default::default();
        Self { version: FORMAT_VERSION, segment, partition, files, replaces, formats, retry, dates }
    }

    pub(crate) fn is_of_version_1(&self) -> bool {
        self.version == 1
    }

    /// Whether its dates allow a source that meets the criteria.
    pub(crate) fn may_meet(&self, criteria: &Criteria) -> bool {
        self.is_of_version_1() || self.dates.0.is_none_or(|(first, last)| criteria.overlaps(first..=last))
    }

    pub(crate) fn file(&self, table: &str) -> Option<&TableFile> {
        self.files.iter().find(|file| file.table == table)
    }

    pub(crate) fn sources(&self) -> u64 {
        self.file(tracemill_core::SOURCES.name()).map_or(0, |file| file.rows)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }

    /// A name for a segment that replaces this one. It keeps its start, and so its place in the order.
    pub(crate) fn next_name(&self) -> String {
        format!("{}-{}", self.origin(), new_name(None))
    }

    /// The start of its name, which every rewriting keeps.
    pub(crate) fn origin(&self) -> &str {
        self.segment.split(['-', '_']).next().unwrap_or_default()
    }

    /// A name in it that could lead out of the dataset.
    pub(crate) fn unsafe_name(&self) -> Option<&String> {
        let names = self.files.iter().map(|file| &file.table).chain([&self.segment]).chain(&self.replaces);
        let is_folder = |folder: &String| {
            !folder.contains('/') && folder.split_once('=').is_some_and(|(name, _)| is_plain_name(name))
        };
        names
            .into_iter()
            .find(|name| !is_plain_name(name))
            .or(self.partition.iter().find(|folder| !is_folder(folder)))
    }
}
