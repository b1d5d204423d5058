//! What a dataset knows a source by.

use serde::{Deserialize, Serialize};
use tracemill_core::{Error, SourceInfo};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// How a dataset recognises a source that it already holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Identity {
    /// By its absolute path and member, so that a copy is a further source.
    Path,
    /// By its content, but a file is not opened if its name is unique in its format, and it has been seen with that size.
    Name,
    /// By its content, wherever it is moved, copied, compressed or archived.
    #[default]
    Content,
}

impl Identity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Name => "name",
            Self::Content => "content",
        }
    }
}

/// Parses `content`, `path` or `name`.
impl std::str::FromStr for Identity {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = [Self::Content, Self::Path, Self::Name].into_iter().find(|known| known.name() == name);
        known.ok_or_else(|| {
            Error::Invalid(format!("the identity is `content`, `path` or `name`, not `{name}`"))
        })
    }
}

/// A dataset holds one source for each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SourceKey([u8; 16]);

impl SourceKey {
    /// What lies at a path that now has a sound archive or folder.
    pub(crate) const NOTHING: Self = Self([0; 16]);

    /// The hash of its content, unless it has none or the identity is the path.
    pub(crate) fn as_hash(self) -> u128 {
        u128::from_le_bytes(self.0)
    }

    pub(crate) const PREFIXES: usize = 1 << 16;

    /// It sorts as the key does.
    pub(crate) fn prefix(self) -> usize {
        u16::from_be_bytes([self.0[0], self.0[1]]).into()
    }

    /// An id that no path has.
    pub(crate) fn as_id(self) -> i64 {
        xxh3_64(&self.0).cast_signed()
    }

    /// `source` is as the dataset stores it. One without a hash is known by its place, size and time.
    pub(crate) fn of(source: &SourceInfo, identity: Identity) -> Self {
        let version = match source.content_hash {
            Some(hash) if identity != Identity::Path => return Self(hash.to_le_bytes()),
            Some(hash) => hash.to_le_bytes(),
            None => i128::from(stamp_of(source.bytes, source.modified)).to_le_bytes(),
        };
        let names = [Some(&source.path), source.member.as_ref(), source.format.as_ref()];
        let place = names.map(|name| name.map_or("", String::as_str)).join("\0");
        Self(xxh3_128(&[place.as_bytes(), &version].concat()).to_le_bytes())
    }
}

/// What changes when a file does.
pub(crate) fn stamp_of(bytes: Option<u64>, modified: Option<i64>) -> i64 {
    let words = [bytes.unwrap_or(u64::MAX).to_le_bytes(), modified.unwrap_or(i64::MIN).to_le_bytes()];
    xxh3_64(words.as_flattened()).cast_signed()
}
