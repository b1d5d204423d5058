//! What is known about a source, and the two tables that hold it.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use arrow_array::RecordBatch;
use arrow_array::types::TimestampMicrosecondType;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Rows;
use crate::io::{Environment, Watched, is_read_at_once};
use crate::schema::{Column, Columns, Diagnostic, Error, Kind, Result, Severity, Table};

/// The `sources` table.
pub static SOURCES: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "sources",
        "One row per source, unrecognised file, or archive with problems of its own. `source_id` is a hash of the absolute path and the member.",
        [
            Column::new("path", Kind::Text, "The absolute path of the file or folder, or a stream's name."),
            Column::new("member", Kind::Text, "The path inside an archive.").nullable(),
            Column::new("format", Kind::Label, "The format that read it, or `tar` or `zip`.")
                .nullable()
                .public(),
            Column::new("format_version", Kind::Label, "The version or layout of the format.")
                .nullable()
                .public(),
            Column::new("bytes", Kind::Int64, "The stored size; for a folder, of the run's files.")
                .nullable()
                .summable(),
            Column::new("modified", Kind::Timestamp, "The latest change to its files.").nullable(),
            Column::new("ranks", Kind::Int64, "The processes of the run.").nullable(),
            Column::new("rows", Kind::Int64, "Its rows in the tables of its format that were read.")
                .summable(),
            Column::new(
                "status",
                Kind::Label,
                "`ok`, `partial` (damaged, some rows kept), `failed`, or `skipped` (no known format).",
            )
            .public(),
            Column::new(
                "fingerprint",
                Kind::Int64,
                "A hash of the base name and `bytes`, which a move or an archive leaves equal.",
            )
            .identifier()
            .sensitive(),
        ],
    )
});

/// The `diagnostics` table.
pub static DIAGNOSTICS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "diagnostics",
        "One row per problem with a source. Rows are capped per source, so do not sum them as a measure of damage.",
        [
            Column::new(
                "severity",
                Kind::Label,
                "`error` if rows are missing or suspect, otherwise `warning`.",
            )
            .public(),
            Column::new(
                "code",
                Kind::Label,
                "`truncated`, `malformed`, `corrupt`, `unsupported`, `missing`, `ambiguous`, `unrecognized`, \
                 `limit`, `io` or `panic`.",
            )
            .public(),
            Column::new("part", Kind::Text, "The region, member or file of the source.").nullable(),
            Column::new(
                "offset",
                Kind::Int64,
                "The byte in the file, after any compression around all of it is undone.",
            )
            .nullable(),
            Column::new("line", Kind::Int64, "The line in a text file, counted from 1.").nullable(),
            Column::new("message", Kind::Text, "The cause in words."),
        ],
    )
});

impl Table {
    /// `sources`, `diagnostics` and `params`, which the engine fills for every format.
    #[doc(hidden)]
    pub fn of_engine() -> [&'static Self; 3] {
        [&SOURCES, &DIAGNOSTICS, &super::PARAMS]
    }
}

/// How reading a source went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Read in full.
    #[default]
    Ok,
    /// Damaged, with some rows kept.
    Partial,
    /// Damaged or unreadable, with no rows.
    Failed,
    /// Of no known format.
    Skipped,
}

impl Status {
    const ALL: [Self; 4] = [Self::Ok, Self::Partial, Self::Failed, Self::Skipped];

    /// The value of the `status` column.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Partial => "partial",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        }
    }

    /// Whether the source is `partial` or `failed`.
    pub fn is_damaged(self) -> bool {
        matches!(self, Self::Partial | Self::Failed)
    }
}

/// A row of [`SOURCES`], with the source's [`DIAGNOSTICS`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SourceInfo {
    /// The `source_id` of its rows.
    pub id: i64,
    /// The absolute path of the file or folder, or the name of a stream.
    pub path: String,
    /// The path inside an archive.
    pub member: Option<String>,
    /// The name of the format that read it.
    pub format: Option<String>,
    /// The version or layout of the format.
    pub format_version: Option<String>,
    /// The stored size.
    pub bytes: Option<u64>,
    /// The latest change, in microseconds since the Unix epoch.
    pub modified: Option<i64>,
    /// The processes of the run.
    pub ranks: Option<u64>,
    /// Its rows in the tables that were read.
    pub rows: u64,
    /// How reading it went.
    pub status: Status,
    /// Its problems, in order.
    pub diagnostics: Vec<Diagnostic>,
    /// A hash of its base name and size.
    pub fingerprint: i64,
    /// The values of its rows in [`PARAMS`](crate::PARAMS), by name.
    pub params: BTreeMap<String, String>,
    pub(crate) watched: Watched,
    /// It is to be read even if its size and time are as before.
    pub(crate) is_distrusted: bool,
}

impl SourceInfo {
    pub(crate) fn new(path: &Path) -> Self {
        let id = xxh3_64_with_seed(path.as_os_str().as_encoded_bytes(), 0) as i64;
        Self { id, path: path.to_string_lossy().into_owned(), ..Self::default() }.qualified("")
    }

    /// With another id. This tells apart the runs of several formats in a folder, and members of one name.
    pub(crate) fn qualified(self, qualifier: impl AsRef<[u8]>) -> Self {
        let id = xxh3_64_with_seed(qualifier.as_ref(), self.id as u64) as i64;
        Self { id, fingerprint: id, ..self }
    }

    /// A member of this archive. A folder's name ends with `/`, and that of the top is empty.
    pub(crate) fn of_member(&self, name: &[u8]) -> Self {
        let text = String::from_utf8_lossy(name);
        let member = match (self.member.as_deref(), text.trim_end_matches('/')) {
            (outer, "") => outer.map(str::to_owned),
            (Some(outer), name) => Some(format!("{outer}/{name}")),
            (None, name) => Some(name.to_owned()),
        };
        Self { id: self.id, path: self.path.clone(), member, ..Self::default() }.qualified(name)
    }

    /// Counts one of the source's files into its size and modification time.
    pub(crate) fn add_file(&mut self, bytes: u64, modified: Option<i64>) {
        let bytes = self.bytes.unwrap_or(0).saturating_add(bytes).min(i64::MAX as u64);
        self.fingerprint = xxh3_64_with_seed(self.base_name().as_bytes(), bytes) as i64;
        (self.bytes, self.modified) = (Some(bytes), self.modified.max(modified));
    }

    pub(crate) fn add_file_on_disk(&mut self, environment: &Environment, path: &Path, metadata: &Metadata) {
        self.add_file(metadata.len(), metadata.modified().ok().and_then(microseconds));
        if !is_read_at_once(environment, metadata.len()) {
            self.watched.add(path, metadata.len());
        }
    }

    pub(crate) fn base_name(&self) -> &str {
        self.member.as_ref().unwrap_or(&self.path).rsplit('/').next().unwrap_or_default()
    }

    /// The path, followed by the member if there is one.
    pub fn location(&self) -> String {
        self.member.as_ref().map_or_else(|| self.path.clone(), |member| format!("{}/{member}", self.path))
    }

    pub(crate) fn append_to(&self, out: &mut Rows) {
        let signed = |value: Option<u64>| value.map(|value| i64::try_from(value).unwrap_or(i64::MAX));
        out.row(&SOURCES)
            .put(self.path.as_str())
            .put(self.member.as_deref())
            .put(self.format.as_deref())
            .put(self.format_version.as_deref())
            .put(signed(self.bytes))
            .put(self.modified)
            .put(signed(self.ranks))
            .put(signed(Some(self.rows)))
            .put(self.status.name())
            .put(self.fingerprint);
        super::params::append(self, out);
        for diagnostic in &self.diagnostics {
            out.row(&DIAGNOSTICS)
                .put(diagnostic.severity.name())
                .put(diagnostic.code.as_str())
                .put(diagnostic.part.as_deref())
                .put(signed(diagnostic.offset))
                .put(signed(diagnostic.line))
                .put(diagnostic.message.as_str());
        }
    }

    /// Reads rows of [`SOURCES`] back. Their diagnostics and parameters are left empty.
    #[doc(hidden)]
    pub fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>> {
        let columns = Columns::new(batch);
        let (id, rows) = (columns.i64("source_id")?, columns.i64("rows")?);
        let fingerprint = columns.i64("fingerprint")?;
        let (path, member) = (columns.text("path")?, columns.text("member")?);
        let (format, version) = (columns.text("format")?, columns.text("format_version")?);
        let (bytes, ranks) = (columns.i64("bytes")?, columns.i64("ranks")?);
        let (modified, status) =
            (columns.primitive::<TimestampMicrosecondType>("modified")?, columns.text("status")?);
        let numbers = bytes.iter().zip(ranks).zip(modified).enumerate();
        let sources = numbers.map(|(row, ((bytes, ranks), modified))| {
            let status = status.value(row);
            Ok(Self {
                id: id.value(row),
                path: path.value(row).to_owned(),
                member: member.get(row).map(str::to_owned),
                format: format.get(row).map(str::to_owned),
                format_version: version.get(row).map(str::to_owned),
                bytes: bytes.map(i64::cast_unsigned),
                modified,
                ranks: ranks.map(i64::cast_unsigned),
                rows: rows.value(row).cast_unsigned(),
                status: (Status::ALL.into_iter().find(|known| known.name() == status))
                    .ok_or_else(|| Error::unknown("status", status, []))?,
                fingerprint: fingerprint.value(row),
                ..Self::default()
            })
        });
        sources.collect()
    }
}

impl Diagnostic {
    /// Reads rows of [`DIAGNOSTICS`] back.
    #[doc(hidden)]
    pub fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>> {
        let columns = Columns::new(batch);
        let (severity, code) = (columns.text("severity")?, columns.text("code")?);
        let (part, message) = (columns.text("part")?, columns.text("message")?);
        let places = columns.i64("offset")?.iter().zip(columns.i64("line")?).enumerate();
        let diagnostics = places.map(|(row, (offset, line))| Self {
            severity: if severity.value(row) == Severity::Error.name() {
                Severity::Error
            } else {
                Severity::Warning
            },
            code: code.value(row).to_owned(),
            part: part.get(row).map(str::to_owned),
            offset: offset.map(i64::cast_unsigned),
            line: line.map(i64::cast_unsigned),
            message: message.value(row).to_owned(),
        });
        Ok(diagnostics.collect())
    }
}

fn microseconds(time: SystemTime) -> Option<i64> {
    time.duration_since(UNIX_EPOCH).ok()?.as_micros().try_into().ok()
}
