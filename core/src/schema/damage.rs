//! What can be wrong with a source, as a typed error and as a row of `diagnostics`.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use super::Limit;

const EXCERPT_BYTES: usize = 40;

/// Why part of a source could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The data stops early. Holds what should have followed.
    #[error("cut short: expected {0}")]
    Truncated(String),
    /// The data breaks the format's grammar or rules.
    #[error("expected {expected}, found {found}")]
    Malformed {
        /// What the format calls for.
        expected: String,
        /// What stands there instead.
        found: String,
    },
    /// Compressed data does not inflate, or fails its checksum.
    #[error("{0}")]
    Corrupt(String),
    /// The data may be sound, but is of a version or kind that cannot be read.
    #[error("{0}")]
    Unsupported(String),
    /// A part that the source needs is absent.
    #[error("{0}")]
    Missing(String),
    /// The data can be read in more than one way.
    #[error("{0}")]
    Ambiguous(String),
    /// No format knows the content.
    #[error("{0}")]
    Unrecognized(String),
    /// The input is past a limit.
    #[error("over the limit `{}` of {max} ({})", limit.name(), limit.description())]
    Limit {
        /// Which limit.
        limit: Limit,
        /// Its value in this scan.
        max: u64,
    },
    /// The operating system refused to read it.
    #[error("cannot read: {0}")]
    Io(#[source] std::io::Error),
    /// The format's code panicked.
    #[error("the parser panicked: {0}")]
    Panic(String),
}

impl Cause {
    fn code(&self) -> &'static str {
        match self {
            Self::Truncated(_) => "truncated",
            Self::Malformed { .. } => "malformed",
            Self::Corrupt(_) => "corrupt",
            Self::Unsupported(_) => "unsupported",
            Self::Missing(_) => "missing",
            Self::Ambiguous(_) => "ambiguous",
            Self::Unrecognized(_) => "unrecognized",
            Self::Limit { .. } => "limit",
            Self::Io(_) => "io",
            Self::Panic(_) => "panic",
        }
    }
}

/// Where in a source a problem lies.
#[derive(Clone, Debug, Default, PartialEq)]
struct Place {
    part: Option<String>,
    offset: Option<u64>,
    line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!("line {line}"));
        let offset = self.offset.map(|offset| format!("byte {offset}"));
        let known: Vec<_> = [self.part.clone(), line, offset].into_iter().flatten().collect();
        if known.is_empty() { Ok(()) } else { write!(f, "{}: ", known.join(", ")) }
    }
}

/// A [`Cause`] and its place in a source. The engine adds the source's path and member.
///
/// The first value given for each part of the place stays, so inner code can be precise and outer
/// code can fill in the rest.
#[derive(Debug, thiserror::Error)]
#[error("{place}{cause}")]
pub struct Damage {
    place: Box<Place>,
    cause: Box<Cause>,
}

impl Damage {
    /// The data stops where `expected` should follow.
    pub fn truncated(expected: impl Into<String>) -> Self {
        Cause::Truncated(expected.into()).into()
    }

    /// The data has `found` where the format calls for `expected`.
    pub fn malformed(expected: impl Into<String>, found: impl fmt::Display) -> Self {
        Cause::Malformed { expected: expected.into(), found: found.to_string() }.into()
    }

    /// Like [`Damage::malformed`], quoting the start of the offending text.
    pub fn unexpected(expected: impl Into<String>, text: &[u8]) -> Self {
        let start = &text[..text.len().min(EXCERPT_BYTES)];
        match start.split(|byte| matches!(byte, b'\r' | b'\n')).next() {
            None | Some([]) => Self::malformed(expected, "the end of the line"),
            Some(line) => Self::malformed(expected, format_args!("`{}`", line.escape_ascii())),
        }
    }

    /// Names the region, member or file of the source.
    pub fn in_part(mut self, part: impl Into<String>) -> Self {
        self.place.part.get_or_insert_with(|| part.into());
        self
    }

    /// Gives the byte offset.
    pub fn at(mut self, offset: u64) -> Self {
        self.place.offset.get_or_insert(offset);
        self
    }

    /// Gives the line, counted from 1.
    pub fn on_line(mut self, line: u64) -> Self {
        self.place.line.get_or_insert(line);
        self
    }

    /// What is wrong.
    pub fn cause(&self) -> &Cause {
        &self.cause
    }

    /// The byte offset, if known.
    pub fn offset(&self) -> Option<u64> {
        self.place.offset
    }

    #[doc(hidden)]
    pub fn into_diagnostic(self, severity: Severity) -> Diagnostic {
        let Place { part, offset, line } = *self.place;
        let code = self.cause.code().to_owned();
        Diagnostic { severity, code, part, offset, line, message: self.cause.to_string() }
    }
}

impl From<Cause> for Damage {
    fn from(cause: Cause) -> Self {
        Self { place: Box::default(), cause: Box::new(cause) }
    }
}

impl From<std::io::Error> for Damage {
    fn from(error: std::io::Error) -> Self {
        Cause::Io(error).into()
    }
}

/// Runs a format's code, and turns its panic into damage.
pub(crate) fn guarded<T>(run: impl FnOnce() -> T) -> Result<T, Damage> {
    panic::catch_unwind(AssertUnwindSafe(run)).map_err(|payload| {
        let message =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Cause::Panic(message.unwrap_or("no message").to_owned()).into()
    })
}

/// Whether a problem cost data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing, but every row is there.
    Warning,
    /// Rows are missing or suspect: the source is `partial` or `failed`.
    Error,
}

impl Severity {
    /// The value of the `severity` column.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// A row of the `diagnostics` table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether data was lost.
    pub severity: Severity,
    /// The kind of [`Cause`], such as `truncated`.
    pub code: String,
    /// The region, member or file of the source.
    pub part: Option<String>,
    /// The byte offset.
    pub offset: Option<u64>,
    /// The line, in text.
    pub line: Option<u64>,
    /// The cause in words.
    pub message: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = Place { part: self.part.clone(), offset: self.offset, line: self.line };
        write!(f, "{place}{}", self.message)
    }
}
