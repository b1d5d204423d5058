//! Compression around a whole file: opened layer by layer, and spooled for random access.

use std::fs::Metadata;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::Environment;
use super::data::Ending;
use super::inflate::Extent;
use super::tar::Tar;
use super::zip::{Zip, is_zip};
use super::{Codec, Container, Cursor, Data, Spool};
use crate::schema::{Damage, Limit};

/// What formats are shown for detection.
pub(super) const PREFIX_BYTES: usize = 4096;

pub(crate) const COMPRESSION_SUFFIXES: [&str; 4] = [".gz", ".bz2", ".zst", ".xz"];

pub(crate) fn strip_compression_suffix(name: &str) -> &str {
    COMPRESSION_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

enum Innermost {
    Stored { data: Data, prefix: Bytes },
    Streamed(Cursor),
}

/// A file with some of its compression opened.
pub(crate) struct Layers {
    environment: Arc<Environment>,
    innermost: Innermost,
    opened: u64,
}

/// Why a file is opened. Only parsing counts as progress.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Look,
    Parse,
}

impl Layers {
    pub(crate) fn open(
        environment: &Arc<Environment>,
        path: &Path,
        purpose: Purpose,
    ) -> Result<Self, Damage> {
        let metadata = path.metadata()?;
        // Opening a pipe would block.
        if !metadata.is_file() {
            return Err(std::io::Error::other("it is not a regular file").into());
        }
        let data = Data::open(environment, path, &metadata)?;
        if purpose == Purpose::Look {
            data.uncount();
        }
        Self::from_data(data, 0)
    }

    pub(crate) fn open_sized(
        environment: &Arc<Environment>,
        path: &Path,
        metadata: &Metadata,
    ) -> Result<Self, Damage> {
        Self::from_data(Data::open(environment, path, metadata)?, 0)
    }

    /// `opened` counts the containers around the data.
    pub(crate) fn from_data(data: Data, opened: u64) -> Result<Self, Damage> {
        let prefix = data.read(0..data.len().min(PREFIX_BYTES as u64))?;
        Ok(Self {
            environment: data.environment().clone(),
            innermost: Innermost::Stored { data, prefix },
            opened,
        })
    }

    pub(crate) fn from_bytes(environment: &Arc<Environment>, bytes: Bytes) -> Self {
        let prefix = bytes.slice(..bytes.len().min(PREFIX_BYTES));
        let data = Data::in_memory(environment, bytes, None, Ending::Unknown);
        Self { environment: environment.clone(), innermost: Innermost::Stored { data, prefix }, opened: 0 }
    }

    pub(crate) fn from_reader(environment: &Arc<Environment>, reader: Box<dyn Read + Send>) -> Self {
        Self {
            environment: environment.clone(),
            innermost: Innermost::Streamed(Cursor::streamed(environment, reader)),
            opened: 0,
        }
    }

    pub(crate) fn prefix(&mut self) -> &[u8] {
        match &mut self.innermost {
            Innermost::Stored { prefix, .. } => prefix,
            Innermost::Streamed(cursor) => {
                let window = cursor.peek(PREFIX_BYTES);
                &window[..window.len().min(PREFIX_BYTES)]
            }
        }
    }

    pub(crate) fn into_head(self, bytes: usize) -> Vec<u8> {
        let mut cursor = match self.innermost {
            Innermost::Stored { data, .. } => data.cursor(0..data.len().min(bytes as u64)),
            Innermost::Streamed(cursor) => cursor,
        };
        let window = cursor.peek(bytes);
        window[..window.len().min(bytes)].to_vec()
    }

    /// Opens one more layer of compression, and says whether there was one.
    pub(crate) fn peel(mut self) -> Result<(Self, bool), Damage> {
        let Some(codec) = Codec::detect(self.prefix()) else { return Ok((self, false)) };
        self.opened += 1;
        self.environment.limits.check(Limit::Nesting, self.opened)?;
        let outer = match self.innermost {
            Innermost::Stored { data, .. } => data.cursor(0..data.len()),
            Innermost::Streamed(cursor) => cursor,
        };
        Ok((Self { innermost: Innermost::Streamed(outer.inflated(codec, Extent::File)), ..self }, true))
    }

    pub(crate) fn peel_all(self) -> Result<Self, Damage> {
        match self.peel()? {
            (inner, true) => inner.peel_all(),
            (innermost, false) => Ok(innermost),
        }
    }

    /// Whether this is no more than an end mark and padding, as tar writes them.
    pub(crate) fn is_all_zeros(&mut self) -> bool {
        const TAR_RECORD_BYTES: usize = 10240;
        let is_padding = |bytes: &[u8]| {
            (1..=TAR_RECORD_BYTES).contains(&bytes.len()) && bytes.iter().all(|&byte| byte == 0)
        };
        match &mut self.innermost {
            Innermost::Stored { data, .. } => {
                is_padding(data.cursor(0..data.len()).peek(TAR_RECORD_BYTES + 1))
            }
            Innermost::Streamed(cursor) => is_padding(cursor.peek(TAR_RECORD_BYTES + 1)),
        }
    }

    /// The content as an archive, and the containers around its members.
    pub(crate) fn into_container(mut self) -> Result<(Container, u64), Damage> {
        let depth = self.opened + 1;
        if is_zip(self.prefix()) {
            let (data, damage) = self.into_data()?;
            return Ok((Container::Zip(Box::new(Zip::new(data, damage))), depth));
        }
        let tar = match self.innermost {
            Innermost::Stored { data, .. } => Tar::new(data.cursor(0..data.len()), Some(data)),
            Innermost::Streamed(cursor) => Tar::new(cursor, None),
        };
        Ok((Container::Tar(Box::new(tar)), depth))
    }

    /// The damage that kept the prefix short, if any.
    pub(crate) fn into_damage(self) -> Option<Damage> {
        let Innermost::Streamed(mut cursor) = self.innermost else { return None };
        let is_short = cursor.window().len() < PREFIX_BYTES;
        cursor.take_damage().filter(|_| is_short).map(|damage| in_container(damage, self.opened))
    }

    /// The content as far as it can be read, and the damage that ended it early.
    pub(crate) fn into_data(self) -> Result<(Data, Option<Damage>), Damage> {
        let mut cursor = match self.innermost {
            Innermost::Stored { data, .. } => {
                let cut = data
                    .is_cut()
                    .then(|| Damage::truncated("the rest of this member of the archive").at(data.len()));
                return Ok((data, cut));
            }
            Innermost::Streamed(cursor) => cursor,
        };
        let mut spool = Spool::new(&self.environment);
        let damage = loop {
            spool.write(cursor.window())?;
            cursor.consume(cursor.window().len());
            match cursor.fill() {
                Ok(true) if !self.environment.is_cancelled() => {}
                Ok(_) => break None,
                Err(damage) if spool.len() == 0 => return Err(in_container(damage, self.opened)),
                Err(damage) => break Some(in_container(damage, self.opened)),
            }
        };
        let ending = match damage {
            Some(_) => Ending::Cut,
            None if self.opened > 0 => Ending::Verified,
            None => Ending::Unknown,
        };
        Ok((spool.finish(ending), damage))
    }
}

fn in_container(damage: Damage, opened: u64) -> Damage {
    if opened > 0 { damage.in_part("compression") } else { damage }
}
