//! Errors that end a run. Trouble with one source is [`Damage`](crate::Damage), and does not.

use std::path::PathBuf;

use arrow_schema::ArrowError;

use super::Diagnostic;

const NEAR_ENOUGH: f64 = 0.75;
const MAX_SUGGESTIONS: usize = 3;

/// The result of a call that can end a run.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input that was named, or an output, cannot be used.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the operating system said.
        #[source]
        cause: std::io::Error,
    },
    /// Writing to a stream failed.
    #[error("cannot write the output: {0}")]
    Output(#[source] std::io::Error),
    /// A name that does not exist.
    #[error("no {what} is named `{name}`{}", suggest(near))]
    Unknown {
        /// What was looked for, such as `table`.
        what: String,
        /// The name that was given.
        name: String,
        /// Existing names that resemble it.
        near: Vec<String>,
    },
    /// The inputs hold nothing that any format recognises.
    #[error(
        "no source found: the inputs hold no file of a known format, or none of the format that this job reads"
    )]
    NoSource,
    /// The inputs have sources, and none meets the criteria.
    #[error("no source matches the selection")]
    NoMatch,
    /// A strict scan met damage.
    #[error("{location}: {diagnostic}")]
    Damaged {
        /// The source's path, and its member if it has one.
        location: String,
        /// The first problem.
        diagnostic: Box<Diagnostic>,
    },
    /// The scan was told to stop. What a dataset had read in full is committed.
    #[error("interrupted")]
    Interrupted,
    /// A dataset cannot be read or written as asked.
    #[error("{}: {reason}", path.display())]
    Dataset {
        /// The dataset, or the file in it.
        path: PathBuf,
        /// What is wrong, and the remedy.
        reason: String,
    },
    /// The request cannot be met as it stands.
    #[error("{0}")]
    Invalid(String),
    /// Arrow refused an operation.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

impl Error {
    /// An [`Error::Unknown`] that suggests the nearest of the `known` names.
    pub fn unknown<'a>(
        what: impl Into<String>,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let wanted = name.to_lowercase();
        let likeness = |candidate: &str| match candidate.to_lowercase() {
            candidate if candidate == wanted => 2.0,
            candidate if candidate.contains(&wanted) => 1.0,
            candidate => strsim::jaro(&candidate, &wanted),
        };
        let mut near: Vec<_> = known.into_iter().map(|candidate| (likeness(candidate), candidate)).collect();
        near.retain(|(likeness, _)| *likeness >= NEAR_ENOUGH);
        near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        near.dedup();
        let near = near.iter().take(MAX_SUGGESTIONS).map(|&(_, name)| name.to_owned()).collect();
        Self::Unknown { what: what.into(), name: name.to_owned(), near }
    }

    /// For `map_err`: wraps an I/O error with the path that it concerns.
    pub fn at(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

fn suggest(near: &[String]) -> String {
    if near.is_empty() { String::new() } else { format!("; did you mean `{}`?", near.join("`, `")) }
}
