//! Memory-mapped files, and the contract under which a caller allows them.
#![allow(unsafe_code)]

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use memmap2::{Mmap, UncheckedAdvice};

/// Below this size, reading is faster than mapping.
const LARGE_FILE_BYTES: u64 = 16 << 20;
/// A file that changed this recently may still be open for writing.
const SETTLING_TIME: Duration = Duration::from_secs(600);

/// Which input files are mapped into memory instead of read.
#[derive(Clone, Copy, Debug)]
pub struct Mapping(Rule);

#[derive(Clone, Copy, Debug)]
enum Rule {
    Never,
    Auto,
    Always,
}

impl Mapping {
    /// Reads every file.
    pub const fn never() -> Self {
        Self(Rule::Never)
    }

    /// Maps files of 16 MiB or more that have not changed for ten minutes.
    ///
    /// # Safety
    ///
    /// No input may shrink or be rewritten during the scan. Reading a page that has been cut off
    /// kills the process with `SIGBUS`, and bytes that change under a parser are undefined behaviour.
    pub const unsafe fn auto() -> Self {
        Self(Rule::Auto)
    }

    /// Maps every file that is not empty.
    ///
    /// # Safety
    ///
    /// As for [`Mapping::auto`].
    pub const unsafe fn always() -> Self {
        Self(Rule::Always)
    }

    /// Maps the file if the rule says so and the file system can.
    pub(super) fn map(self, file: &File, metadata: &Metadata) -> Option<Map> {
        let is_settled =
            || metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > SETTLING_TIME));
        let wanted = match self.0 {
            Rule::Never => false,
            Rule::Auto => metadata.len() >= LARGE_FILE_BYTES && is_settled(),
            Rule::Always => metadata.len() > 0,
        };
        // SAFETY: only the unsafe constructors give a rule that maps, and their callers promise
        // that the file does not change.
        let map = wanted.then(|| unsafe { Mmap::map(file) })?.ok()?;
        (map.len() as u64 == metadata.len()).then(|| Map(Arc::new(map)))
    }
}

#[derive(Debug)]
pub(super) struct Map(Arc<Mmap>);

impl Map {
    /// The bytes in `range`. Their pages leave the process's memory when the last clone is dropped.
    pub(super) fn window(&self, range: Range<usize>) -> Bytes {
        Bytes::from_owner(Window { map: self.0.clone(), range })
    }
}

struct Window {
    map: Arc<Mmap>,
    range: Range<usize>,
}

impl AsRef<[u8]> for Window {
    fn as_ref(&self) -> &[u8] {
        &self.map[self.range.clone()]
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // One fault may map the whole huge page around the byte that was touched.
        const HUGE_PAGE: usize = 2 << 20;
        let start = self.range.start / HUGE_PAGE * HUGE_PAGE;
        let end = self.range.end.next_multiple_of(HUGE_PAGE).min(self.map.len());
        // SAFETY: the map is read-only and backed by an unchanging file, so a released page that
        // another window still shows is read back with the same content.
        let released: io::Result<()> =
            unsafe { self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, start, end - start) };
        // The advice only saves memory.
        drop(released);
    }
}
