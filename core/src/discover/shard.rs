//! One of several runs that divide the same inputs between them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64;

use crate::schema::{Error, Result};

/// A stable share of the files, run folders and archives, chosen by a hash of their absolute paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Share `index` of `count`, counted from 0.
    pub fn new(index: u32, count: u32) -> Result<Self> {
        if index >= count {
            return Err(Error::Invalid(format!("there is no shard {index}/{count}: shards count from 0")));
        }
        Ok(Self { index, count })
    }

    /// The share of this task of a Slurm job array, of `srun`, or of `srun` inside an array.
    pub fn from_slurm() -> Result<Self> {
        super::slurm::Task::this_process().shard()
    }

    /// Which share it is, from 0.
    pub fn index(self) -> u32 {
        self.index
    }

    /// How many shares there are.
    pub fn count(self) -> u32 {
        self.count
    }

    pub(crate) fn takes(self, path: &Path) -> bool {
        xxh3_64(path.as_os_str().as_encoded_bytes()) % u64::from(self.count) == u64::from(self.index)
    }
}

/// Parses `I/N`.
impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) =
            numbers.ok_or_else(|| Error::Invalid(format!("expected a shard such as 0/4, found `{text}`")))?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
