//! Compression around a whole file: opened layer by layer, and spooled for random access.

use std::fs::Metadata;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::data::Ending;
use super::inflate::Extent;
use super::{Codec, Cursor, Data};
use crate::engine::Context;
use crate::{Damage, Limit};

/// What formats are shown for detection.
const PREFIX_BYTES: usize = 4096;
/// A stream beyond this size goes to a temporary file.
const IN_MEMORY_BYTES: usize = 16 << 20;

pub(crate) fn strip_compression_suffix(name: &str) -> &str {
    [".gz", ".bz2", ".zst", ".xz"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

enum Innermost {
    Stored { data: Data, prefix: Bytes },
    Streamed(Cursor),
}

/// A file with some of its compression opened.
pub(crate) struct Layers {
    context: Arc<Context>,
    innermost: Innermost,
    opened: u64,
}

impl Layers {
    pub(crate) fn open(context: &Arc<Context>, path: &Path) -> Result<Self, Damage> {
        Self::open_sized(context, path, &path.metadata()?)
    }

    pub(crate) fn open_sized(
        context: &Arc<Context>,
        path: &Path,
        metadata: &Metadata,
    ) -> Result<Self, Damage> {
        let data = Data::open(context, path, metadata)?;
        let prefix = data.read(0..data.len().min(PREFIX_BYTES as u64))?;
        Ok(Self { context: context.clone(), innermost: Innermost::Stored { data, prefix }, opened: 0 })
    }

    pub(crate) fn from_bytes(context: &Arc<Context>, bytes: Bytes) -> Self {
        let prefix = bytes.slice(..bytes.len().min(PREFIX_BYTES));
        let data = Data::in_memory(context, bytes, None, Ending::Unknown);
        Self { context: context.clone(), innermost: Innermost::Stored { data, prefix }, opened: 0 }
    }

    pub(crate) fn from_reader(context: &Arc<Context>, reader: Box<dyn Read + Send>) -> Self {
        Self {
            context: context.clone(),
            innermost: Innermost::Streamed(Cursor::streamed(context, reader)),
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

    /// Opens one more layer of compression, and says whether there was one.
    pub(crate) fn peel(mut self) -> Result<(Self, bool), Damage> {
        let Some(codec) = Codec::detect(self.prefix()) else { return Ok((self, false)) };
        self.opened += 1;
        self.context.settings.limits.check(Limit::Nesting, self.opened)?;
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

    /// The damage that kept the prefix short, if any.
    pub(crate) fn into_damage(self) -> Option<Damage> {
        let Innermost::Streamed(mut cursor) = self.innermost else { return None };
        let is_short = cursor.window().len() < PREFIX_BYTES;
        cursor.take_damage().filter(|_| is_short).map(|damage| in_container(damage, self.opened))
    }

    /// The content as far as it can be read, and the damage that ended it early.
    pub(crate) fn into_data(self) -> Result<(Data, Option<Damage>), Damage> {
        let mut cursor = match self.innermost {
            Innermost::Stored { data, .. } => return Ok((data, None)),
            Innermost::Streamed(cursor) => cursor,
        };
        let mut spool = Spool::new(&self.context);
        let damage = loop {
            spool.write(cursor.window())?;
            cursor.consume(cursor.window().len());
            match cursor.fill() {
                Ok(true) if !self.context.is_cancelled() => {}
                Ok(_) => break None,
                Err(damage) if spool.len == 0 => return Err(in_container(damage, self.opened)),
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

/// Collects a stream in memory, and moves it to a temporary file if it grows large.
struct Spool {
    context: Arc<Context>,
    memory: Vec<u8>,
    file: Option<std::fs::File>,
    len: u64,
    lease: crate::Lease,
}

impl Spool {
    fn new(context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            memory: Vec::new(),
            file: None,
            len: 0,
            lease: context.budget.lease(0),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let folder = &self.context.settings.temp_dir;
        let explain =
            |error: io::Error| io::Error::other(format!("spooling to {}: {error}", folder.display()));
        self.len += bytes.len() as u64;
        if self.file.is_none() && self.memory.len() + bytes.len() > IN_MEMORY_BYTES {
            let file = self.file.insert(tempfile::tempfile_in(folder).map_err(explain)?);
            file.write_all(&std::mem::take(&mut self.memory)).map_err(explain)?;
        }
        match &mut self.file {
            Some(file) => file.write_all(bytes).map_err(explain)?,
            None => self.memory.extend_from_slice(bytes),
        }
        self.lease.resize(self.memory.capacity());
        Ok(())
    }

    fn finish(self, ending: Ending) -> Data {
        match self.file {
            Some(file) => Data::spooled(&self.context, file, self.len, ending),
            None => Data::in_memory(&self.context, self.memory.into(), Some(self.lease), ending),
        }
    }
}
