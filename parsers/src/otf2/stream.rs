//! One location's event file, a chunk at a time.

use bytes::Bytes;
use tracemill_core::{Damage, Data, Lease, Rows, Source, SourceFile};

use super::grammar::Position;

pub(super) struct Stream {
    file: SourceFile,
    /// Closed while many locations wait.
    data: Option<Data>,
    chunk_bytes: u64,
    /// Of the open chunk, or else of the next.
    start: u64,
    pub(super) chunk: Bytes,
    pub(super) position: Option<Position>,
    pub(super) is_last_chunk: bool,
    _lease: Option<Lease>,
}

impl Stream {
    pub(super) fn new(file: SourceFile, chunk_bytes: u64) -> Self {
        Self {
            file,
            data: None,
            chunk_bytes,
            start: 0,
            chunk: Bytes::new(),
            position: None,
            is_last_chunk: false,
            _lease: None,
        }
    }

    pub(super) fn name(&self) -> &str {
        self.file.name()
    }

    pub(super) fn locate(&self, damage: Damage) -> Damage {
        damage
            .in_part(self.file.name())
            .at(self.start + self.position.map_or(0, |position| position.offset as u64))
    }

    pub(super) fn open_chunk(&mut self, source: &Source, out: &mut Rows) -> Result<Position, Damage> {
        // A file that cannot be read has no further chunk to try.
        self.is_last_chunk = true;
        let data = match &self.data {
            Some(data) => data,
            None => self.data.insert(self.file.open(out)?),
        };
        let end = data.len().min(self.start.saturating_add(self.chunk_bytes));
        self.chunk = data.read(self.start.min(end)..end)?;
        (self.is_last_chunk, self._lease) = (end == data.len(), Some(source.lease(self.chunk.len())));
        Ok(*self.position.insert(Position::start_of(&self.chunk)?))
    }

    /// Returns the bytes that it had.
    pub(super) fn close_chunk(&mut self) -> u64 {
        let bytes = std::mem::take(&mut self.chunk).len() as u64;
        (self.start, self.position, self._lease) = (self.start + bytes, None, None);
        bytes
    }

    /// A compressed file stays open, since it would be inflated again.
    pub(super) fn close_file(&mut self) {
        self.data.take_if(|data| data.len() == self.file.stored_bytes());
    }
}
