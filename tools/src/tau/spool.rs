//! Where rows wait until every name is known.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// A file that is written in any order of threads, and read back a thread at a time.
#[derive(Debug, Default)]
pub(super) struct Spool {
    file: Option<File>,
    pending: Vec<u8>,
    written: u64,
}

impl Spool {
    pub(super) fn push(&mut self, bytes: &[u8], places: &mut Vec<Range<u64>>) {
        let start = self.written + self.pending.len() as u64;
        self.pending.extend(bytes);
        match places.last_mut().filter(|last| last.end == start) {
            Some(last) => last.end += bytes.len() as u64,
            None => places.push(start..start + bytes.len() as u64),
        }
    }

    pub(super) fn flush(&mut self, folder: &std::path::Path) -> io::Result<()> {
        let file = self.file.take().map_or_else(|| tempfile::tempfile_in(folder), Ok)?;
        self.file.insert(file).write_all(&self.pending)?;
        self.written += self.pending.drain(..).len() as u64;
        Ok(())
    }

    pub(super) fn read(&self, places: &[Range<u64>]) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let Some(file) = &self.file else { return Ok(bytes) };
        for place in places {
            let start = bytes.len();
            bytes.resize(start + (place.end - place.start) as usize, 0);
            file.read_exact_at(&mut bytes[start..], place.start)?;
        }
        Ok(bytes)
    }
}
