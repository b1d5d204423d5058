//! What is known about a source, and the two tables that hold it.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use arrow_array::{Array, RecordBatch};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::tables::{DIAGNOSTICS, SOURCES, diagnostics, params, sources};
use super::{Fill, Marks, Provenance, Rows, TableBuilder};
use crate::io::{Environment, Watched, is_read_at_once};
use crate::schema::{Columns, Diagnostic, Error, Result, Severity, Table};

impl Table {
    /// `sources`, `diagnostics` and `params`, which the engine fills for every format.
    #[doc(hidden)]
    pub fn of_engine() -> [&'static Self; 3] {
        [&SOURCES, &DIAGNOSTICS, &super::PARAMS]
    }

    /// Whether one of those has this name.
    #[doc(hidden)]
    pub fn is_of_engine(name: &str) -> bool {
        Self::of_engine().iter().any(|own| own.name() == name)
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
    /// The hash of its content, if a scan has needed it.
    pub content_hash: Option<u128>,
    /// Who ran what and when.
    pub provenance: Provenance,
    /// The id that its path gives it, which [`id`](Self::id) is unless the sink has chosen another.
    #[doc(hidden)]
    pub path_id: i64,
    /// A hash of the names, sizes and times of a run's files; 0 for a single file.
    #[doc(hidden)]
    pub listing: i64,
    /// They come with the hash.
    #[doc(hidden)]
    pub marks: Option<Arc<Marks>>,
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
        Self { id, path_id: id, fingerprint: id, ..self }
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

    /// Counts a file of a run into [`listing`](Self::listing), once its size and time have been added.
    pub(crate) fn add_name(&mut self, name: &str, modified: Option<i64>) {
        let state = [self.listing, self.bytes.unwrap_or(0).cast_signed(), modified.unwrap_or(0)];
        let seed = xxh3_64_with_seed(state.map(i64::to_le_bytes).as_flattened(), 0);
        self.listing = xxh3_64_with_seed(name.as_bytes(), seed).cast_signed();
    }

    /// When the run began or, if its format does not say, when its files last changed.
    pub fn date(&self) -> Option<i64> {
        self.provenance.started.or(self.modified)
    }

    /// The id of the file or folder at its path, which for a member is the outermost archive.
    #[doc(hidden)]
    pub fn file_id(&self) -> i64 {
        Self::new(self.path.as_ref()).id
    }

    /// The last part of its path or member.
    #[doc(hidden)]
    pub fn base_name(&self) -> &str {
        self.member.as_ref().unwrap_or(&self.path).rsplit('/').next().unwrap_or_default()
    }

    /// The path, followed by the member if there is one.
    pub fn location(&self) -> String {
        self.member.as_ref().map_or_else(|| self.path.clone(), |member| format!("{}/{member}", self.path))
    }

    fn write_row(&self, row: &mut super::Append<'_>) {
        let Provenance { started, user, uid, job, program } = &self.provenance;
        let content_hash = self.content_hash.map(|hash| format!("{hash:032x}"));
        let values = sources::Values {
            path: self.path.as_str(),
            member: self.member.as_deref(),
            format: self.format.as_deref(),
            format_version: self.format_version.as_deref(),
            bytes: signed(self.bytes),
            modified: self.modified,
            ranks: signed(self.ranks),
            rows: signed(Some(self.rows)),
            status: self.status.name(),
            fingerprint: self.fingerprint,
            content_hash: content_hash.as_deref(),
            started: *started,
            user: user.as_deref(),
            uid: *uid,
            job: *job,
            program: program.as_deref(),
        };
        values.fill(row);
    }

    pub(crate) fn append_to(&self, out: &mut Rows) {
        self.write_row(&mut out.row(&SOURCES));
        for (name, value) in &self.params {
            let number = value.parse::<f64>().ok().filter(|number| number.is_finite());
            params::row(out, params::Values { name: name.as_str(), value: value.as_str(), number });
        }
        self.diagnostics.iter().for_each(|diagnostic| diagnostics::row(out, diagnostic.values()));
    }

    /// The rows of [`SOURCES`] and of [`DIAGNOSTICS`].
    #[doc(hidden)]
    pub fn to_batches(sources: &[Self]) -> Result<[RecordBatch; 2]> {
        let (mut rows, mut problems) = (TableBuilder::new(&SOURCES), TableBuilder::new(&DIAGNOSTICS));
        for source in sources {
            source.write_row(rows.row().put(source.id));
            source
                .diagnostics
                .iter()
                .for_each(|diagnostic| diagnostic.values().fill(problems.row().put(source.id)));
        }
        Ok([rows.finish()?, problems.finish()?])
    }

    /// Reads rows of [`SOURCES`] back. Their diagnostics and parameters are left empty.
    #[doc(hidden)]
    pub fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>> {
        let columns = Columns::new(batch);
        let (id, rows) = (columns.i64("source_id")?, columns.get(sources::rows)?);
        let fingerprint = columns.get(sources::fingerprint)?;
        let (path, member) = (columns.get(sources::path)?, columns.get(sources::member)?);
        let (format, version) = (columns.get(sources::format)?, columns.get(sources::format_version)?);
        let (bytes, ranks) = (columns.get(sources::bytes)?, columns.get(sources::ranks)?);
        let (modified, status) = (columns.get(sources::modified)?, columns.get(sources::status)?);
        let (hash, started) = (columns.get(sources::content_hash)?, columns.get(sources::started)?);
        let (user, uid) = (columns.get(sources::user)?, columns.get(sources::uid)?);
        let (job, program) = (columns.get(sources::job)?, columns.get(sources::program)?);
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
                content_hash: hash.get(row).and_then(|digits| u128::from_str_radix(digits, 16).ok()),
                provenance: Provenance {
                    started: started.is_valid(row).then(|| started.value(row)),
                    user: user.get(row).map(str::to_owned),
                    uid: uid.is_valid(row).then(|| uid.value(row)),
                    job: job.is_valid(row).then(|| job.value(row)),
                    program: program.get(row).map(str::to_owned),
                },
                path_id: id.value(row),
                ..Self::default()
            })
        });
        sources.collect()
    }
}

fn signed(value: Option<u64>) -> Option<i64> {
    value.map(|value| i64::try_from(value).unwrap_or(i64::MAX))
}

impl Diagnostic {
    fn values(&self) -> impl Fill<diagnostics::Shape> {
        diagnostics::Values {
            severity: self.severity.name(),
            code: self.code.as_str(),
            part: self.part.as_deref(),
            offset: signed(self.offset),
            line: signed(self.line),
            message: self.message.as_str(),
        }
    }

    /// Reads rows of [`DIAGNOSTICS`] back.
    #[doc(hidden)]
    pub fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>> {
        let columns = Columns::new(batch);
        let (severity, code) = (columns.get(diagnostics::severity)?, columns.get(diagnostics::code)?);
        let (part, message) = (columns.get(diagnostics::part)?, columns.get(diagnostics::message)?);
        let places =
            columns.get(diagnostics::offset)?.iter().zip(columns.get(diagnostics::line)?).enumerate();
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

pub(crate) fn microseconds(time: SystemTime) -> Option<i64> {
    time.duration_since(UNIX_EPOCH).ok()?.as_micros().try_into().ok()
}
