//! The content of a file, readable at any offset.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use super::inflate::Extent;
use super::map::Map;
use super::{Codec, Cursor, Lines};
use super::{Environment, Lease};
use crate::schema::Damage;

/// A file up to this size is read whole, in one call.
pub(super) const SMALL_FILE_BYTES: u64 = 256 << 10;

pub(crate) fn is_read_at_once(environment: &Environment, bytes: u64) -> bool {
    bytes <= SMALL_FILE_BYTES.min(environment.window_bytes as u64)
}

/// What a file's container says about its end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Unknown,
    Verified,
    Cut,
}

#[derive(Debug)]
enum Storage {
    Memory {
        bytes: Bytes,
        _lease: Option<Lease>,
    },
    File(File, Option<Map>),
    /// A stretch of an archive.
    Part {
        whole: Data,
        start: u64,
    },
}

#[derive(Debug)]
struct Shared {
    environment: Arc<Environment>,
    storage: Storage,
    len: u64,
    ending: Ending,
    /// The bytes of an input file that the scan's progress does not count yet.
    uncounted: AtomicU64,
    /// The newlines up to the end of each stretch of the file, counted as far as damage has needed them.
    newlines: Mutex<Vec<u64>>,
}

impl Shared {
    fn count_progress(&self, bytes: u64) {
        let take = |left: u64| (left > 0).then(|| left.saturating_sub(bytes));
        if let Ok(left) = self.uncounted.fetch_update(Relaxed, Relaxed, take) {
            self.environment.bytes_done.fetch_add(left.min(bytes), Relaxed);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.count_progress(u64::MAX);
    }
}

/// The content of a file, whether mapped, on disk or in memory. Clones share it between units.
#[derive(Clone, Debug)]
pub struct Data(Arc<Shared>);

impl Data {
    fn new(
        environment: &Arc<Environment>,
        storage: Storage,
        len: u64,
        ending: Ending,
        uncounted: u64,
    ) -> Self {
        Self(Arc::new(Shared {
            environment: environment.clone(),
            storage,
            len,
            ending,
            uncounted: uncounted.into(),
            newlines: Mutex::default(),
        }))
    }

    pub(super) fn open(environment: &Arc<Environment>, path: &Path, metadata: &Metadata) -> io::Result<Self> {
        let (mut file, len) = (File::open(path)?, metadata.len());
        let storage = match environment.mapping.map(&file, metadata) {
            None if is_read_at_once(environment, len) => {
                let mut bytes = vec![0; len as usize];
                file.read_exact(&mut bytes).map_err(explain_early_end)?;
                Storage::Memory { bytes: bytes.into(), _lease: None }
            }
            map => Storage::File(file, map),
        };
        Ok(Self::new(environment, storage, len, Ending::Unknown, len))
    }

    /// Leaves it out of the scan's progress, since it will be opened again.
    pub(super) fn uncount(&self) {
        self.0.uncounted.store(0, Relaxed);
    }

    pub(super) fn in_memory(
        environment: &Arc<Environment>,
        bytes: Bytes,
        lease: Option<Lease>,
        ending: Ending,
    ) -> Self {
        let len = bytes.len() as u64;
        Self::new(environment, Storage::Memory { bytes, _lease: lease }, len, ending, 0)
    }

    pub(super) fn spooled(environment: &Arc<Environment>, file: File, len: u64, ending: Ending) -> Self {
        Self::new(environment, Storage::File(file, None), len, ending, 0)
    }

    pub(crate) fn part(&self, range: Range<u64>, ending: Ending) -> Self {
        let storage = Storage::Part { whole: self.clone(), start: range.start };
        Self::new(self.environment(), storage, range.end - range.start, ending, 0)
    }

    pub(super) fn environment(&self) -> &Arc<Environment> {
        &self.0.environment
    }

    /// The size in bytes.
    pub fn len(&self) -> u64 {
        self.0.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the compression or archive around the file showed that its end is missing.
    pub fn is_cut(&self) -> bool {
        self.0.ending == Ending::Cut
    }

    /// Whether the compression around the file showed that it ends where its writer ended it.
    pub fn was_inflated_whole(&self) -> bool {
        self.0.ending == Ending::Verified
    }

    /// The size at which a format should divide this file between units.
    pub fn piece_bytes(&self) -> u64 {
        (self.0.environment.window_bytes as u64).saturating_mul(2)
    }

    /// The bytes in `range`, without a copy where they are mapped or in memory. A range that passes
    /// the end is [`Cause::Truncated`](crate::Cause::Truncated).
    pub fn read(&self, range: Range<u64>) -> Result<Bytes, Damage> {
        if range.end > self.len() {
            return Err(self.cut_before(range.end));
        }
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        self.0.count_progress(range.end - range.start);
        let indexes = range.start as usize..range.end as usize;
        Ok(match &self.0.storage {
            Storage::Memory { bytes, .. } => bytes.slice(indexes),
            // Mapping and releasing pages costs more than copying a sliver of the file.
            Storage::File(_, Some(map))
                if range.end - range.start >= SMALL_FILE_BYTES.min(self.len() / 16) =>
            {
                map.window(indexes)
            }
            Storage::Part { whole, start } => whole.read(start + range.start..start + range.end)?,
            Storage::File(file, _) => {
                let mut bytes = vec![0; indexes.len()];
                let read = file.read_exact_at(&mut bytes, range.start);
                read.map_err(|error| Damage::from(explain_early_end(error)).at(range.start))?;
                bytes.into()
            }
        })
    }

    /// Reads `range` in order. If it passes the end, the bytes that exist come first, then the damage.
    pub fn cursor(&self, range: Range<u64>) -> Cursor {
        Cursor::stored(self, range)
    }

    /// Reads the compressed streams that fill `range`, as one sequence of inflated bytes.
    ///
    /// A stream of up to 1 MiB inflated shows nothing unless its checksum passes.
    pub fn inflate(&self, range: Range<u64>, codec: Codec) -> Cursor {
        self.cursor(range).inflated(codec, Extent::Region)
    }

    /// Reads the file as text.
    pub fn lines(&self) -> Lines {
        Lines::new(self)
    }

    /// The line that holds `offset`, counted from 1. The first call reads the file up to there.
    pub fn line_at(&self, offset: u64) -> u64 {
        const STRETCH: u64 = 64 << 10;
        let count =
            |range| self.read(range).map_or(0, |text| memchr::memchr_iter(b'\n', &text).count() as u64);
        let offset = offset.min(self.len());
        let mut newlines = self.0.newlines.lock().unwrap_or_else(PoisonError::into_inner);
        for stretch in newlines.len() as u64..offset / STRETCH {
            let before = newlines.last().copied().unwrap_or(0);
            newlines.push(before + count(stretch * STRETCH..(stretch + 1) * STRETCH));
        }
        let before = ((offset / STRETCH) as usize).checked_sub(1).map_or(0, |stretch| newlines[stretch]);
        1 + before + count(offset / STRETCH * STRETCH..offset)
    }

    /// Places the damage at `offset`, unless it has an offset already, and adds its line.
    pub fn locate(&self, damage: Damage, offset: u64) -> Damage {
        let offset = damage.offset().unwrap_or(offset);
        damage.at(offset).on_line(self.line_at(offset))
    }

    pub(super) fn cut_before(&self, end: u64) -> Damage {
        Damage::truncated(format!("data up to byte {end}")).at(self.len())
    }
}

fn explain_early_end(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("the file shrank while it was being read"),
        _ => error,
    }
}
