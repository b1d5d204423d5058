//! What a scan is given.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::schema::{Error, Result};

/// Refuses a path such as `s3://bucket`, which would otherwise name a local folder `s3:`.
pub fn refuse_url(path: &Path) -> Result<()> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    // Python's `pathlib` leaves one slash of the two.
    match path.to_string_lossy().split_once(":/") {
        Some((scheme, _)) if is_scheme(scheme) => Err(Error::Invalid(format!(
            "{} is a URL; give a path on a local or mounted file system",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// A file, a folder, a converted dataset, bytes or a stream. Paths convert into this.
pub struct Input(pub(crate) Given);

pub(crate) enum Given {
    Path(PathBuf),
    Bytes(String, Bytes),
    Stream(String, Box<dyn Read + Send>),
    List(String, Box<dyn BufRead + Send>),
}

impl Input {
    /// A file's content in memory. The name stands for its path.
    pub fn bytes(name: impl Into<String>, bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self(Given::Bytes(name.into(), Bytes::from_owner(bytes)))
    }

    /// A file's content as a stream, which is spooled to disk beyond 16 MiB. The name stands for its path.
    pub fn reader(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self(Given::Stream(name.into(), Box::new(reader)))
    }

    /// Paths, one per line, which are read as the scan reaches them. One that is not there is a failed
    /// source rather than an error. The name is for messages.
    pub fn list(name: impl Into<String>, lines: impl Read + Send + 'static) -> Self {
        Self(Given::List(name.into(), Box::new(BufReader::new(lines))))
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self(Given::Path(path.as_ref().to_owned()))
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Given::Path(path) => path.fmt(f),
            Given::Bytes(name, _) | Given::Stream(name, _) | Given::List(name, _) => name.fmt(f),
        }
    }
}
