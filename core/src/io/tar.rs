//! Reads a tar's members in order, in steps that can be resumed on any thread, and reads on after damage.

use tar::{EntryType, Header, PaxExtensions};

use super::container::{Entry, EntryKind, Step};
use super::data::{Ending, SMALL_FILE_BYTES};
use super::layers::PREFIX_BYTES;
use super::{Cursor, Data, Spool};
use crate::schema::{Cause, Damage};

const BLOCK_BYTES: usize = 512;
const GNU_VOLUME_LABEL: u8 = b'V';
const GNU_CONTINUED_FILE: u8 = b'M';
/// Long names and pax records, which may hold extended attributes.
const MOST_EXTENSION_BYTES: u64 = 1 << 20;

/// The header at the start of `bytes`, if its checksum is right.
fn header(bytes: &[u8]) -> Option<&Header> {
    let header = Header::from_byte_slice(bytes.get(..BLOCK_BYTES)?);
    // Every file is tried as a tar, and the error for a bad number is slow to make.
    header.as_old().cksum.iter().find(|byte| byte.is_ascii_digit())?;
    let stated = header.cksum().ok()?;
    let mut recomputed = header.clone();
    recomputed.set_cksum();
    (recomputed.cksum().ok()? == stated).then_some(header)
}

pub(super) fn is_tar(prefix: &[u8]) -> bool {
    header(prefix).is_some()
}

/// The start of a tar with its members blanked, or a text format would take the first for the whole.
pub(super) fn headers_only(prefix: &[u8]) -> Vec<u8> {
    let mut headers = prefix.to_vec();
    headers.chunks_mut(BLOCK_BYTES).filter(|block| !is_tar(block)).for_each(|block| block.fill(0));
    headers
}

/// Some writers state the size of a link's target or of a folder, though nothing is stored.
fn has_content(kind: EntryType) -> bool {
    use EntryType::{Block, Char, Directory, Fifo, Link, Symlink};
    !matches!(kind, Link | Symlink | Char | Block | Directory | Fifo) && kind.as_byte() != GNU_VOLUME_LABEL
}

/// What extension entries say about the member that follows them.
#[derive(Default)]
struct Overrides {
    name: Option<Vec<u8>>,
    size: Option<u64>,
    is_sparse: bool,
}

impl Overrides {
    fn add_pax(&mut self, records: &[u8]) {
        for record in PaxExtensions::new(records).flatten() {
            match record.key_bytes() {
                b"path" if !self.is_sparse => self.name = Some(record.value_bytes().to_vec()),
                b"size" => self.size = record.value().ok().and_then(|size| size.parse().ok()),
                b"GNU.sparse.name" => {
                    (self.name, self.is_sparse) = (Some(record.value_bytes().to_vec()), true)
                }
                key => self.is_sparse |= key.starts_with(b"GNU.sparse."),
            }
        }
    }
}

/// What the latest block was.
#[derive(Clone, Copy, PartialEq)]
enum Latest {
    Entry,
    Zeros,
    Garbage,
}

pub(crate) struct Tar {
    cursor: Cursor,
    /// The whole tar, if it is not compressed. Large members are then read in place.
    stored: Option<Data>,
    /// Where the latest member's content ends.
    content_end: u64,
    latest: Latest,
    overrides: Overrides,
}

impl Tar {
    pub(super) fn new(cursor: Cursor, stored: Option<Data>) -> Self {
        Self { cursor, stored, content_end: 0, latest: Latest::Entry, overrides: Overrides::default() }
    }

    /// The bytes of the tar that have been passed.
    pub(super) fn position(&self) -> u64 {
        self.cursor.position()
    }

    /// The stored bytes behind those.
    pub(super) fn stored_bytes(&self) -> u64 {
        self.cursor.stored_bytes()
    }

    /// Moves on to the next block that is not content. An error ends the tar.
    pub(super) fn step(&mut self) -> Result<Step, Damage> {
        self.cursor
            .skip_to(self.content_end.checked_next_multiple_of(BLOCK_BYTES as u64).unwrap_or(u64::MAX))?;
        let (offset, window) = (self.position(), self.cursor.peek(BLOCK_BYTES));
        let Some(block) = window.get(..BLOCK_BYTES) else { return self.end() };
        let Some(header) = header(block).cloned() else {
            let kind = if block == [0; BLOCK_BYTES] { Latest::Zeros } else { Latest::Garbage };
            return Ok(self.pass_block(kind, offset));
        };
        if std::mem::replace(&mut self.latest, Latest::Entry) == Latest::Zeros {
            let reason = "members follow an end mark: archives were joined here, or members were zeroed";
            return Ok(Step::Warning(Damage::from(Cause::Ambiguous(reason.into())).at(offset)));
        }
        self.cursor.consume(BLOCK_BYTES);
        self.read_entry(&header).map_err(|damage| damage.at(offset))
    }

    /// The search for the next header goes on through garbage, which is reported once.
    fn pass_block(&mut self, kind: Latest, offset: u64) -> Step {
        self.content_end = offset + BLOCK_BYTES as u64;
        self.overrides = Overrides::default();
        if self.latest == Latest::Garbage {
            return Step::Nothing;
        }
        self.latest = kind;
        match kind {
            Latest::Garbage => {
                Step::Error(Damage::malformed("a tar header", "a block that is none").at(offset))
            }
            _ => Step::Nothing,
        }
    }

    fn end(&mut self) -> Result<Step, Damage> {
        self.cursor.fill()?;
        match self.latest {
            Latest::Entry => Err(Damage::truncated("the rest of the archive").at(self.position())),
            _ => Ok(Step::End),
        }
    }

    fn read_entry(&mut self, header: &Header) -> Result<Step, Damage> {
        let kind = header.entry_type();
        let stated = header.entry_size().map_err(|_| Damage::malformed("a member's size", "no number"));
        if kind.is_pax_local_extensions() || kind.is_gnu_longname() {
            return self.read_extension(kind, stated?).map(|()| Step::Nothing);
        }
        if kind.is_pax_global_extensions() || kind.is_gnu_longlink() {
            self.content_end = self.position().saturating_add(stated?);
            return Ok(Step::Nothing);
        }
        self.pass_sparse_map(header);
        let Overrides { name, size, is_sparse } = std::mem::take(&mut self.overrides);
        let name = name.unwrap_or_else(|| header.path_bytes().into_owned());
        let size = if has_content(kind) { size.map_or(stated, Ok)? } else { 0 };
        self.content_end = self.position().saturating_add(size);
        let kind = match kind {
            _ if is_sparse || kind.is_gnu_sparse() => EntryKind::Sparse,
            EntryType::Regular | EntryType::Continuous if !name.ends_with(b"/") => EntryKind::File,
            EntryType::Link | EntryType::Symlink => EntryKind::Link,
            _ if kind.as_byte() == GNU_CONTINUED_FILE => EntryKind::Continued,
            _ => return Ok(Step::Nothing),
        };
        Ok(Step::Member(Entry { name, kind, size, modified_seconds: header.mtime().unwrap_or(0) }))
    }

    fn read_extension(&mut self, kind: EntryType, size: u64) -> Result<(), Damage> {
        if size > MOST_EXTENSION_BYTES {
            return Err(Damage::malformed(
                "a name or attributes of at most 1 MiB",
                format_args!("{size} bytes"),
            ));
        }
        self.content_end = self.position() + size;
        let window = self.cursor.peek(size as usize);
        let content = &window[..window.len().min(size as usize)];
        if kind.is_gnu_longname() {
            self.overrides.name = content.split(|&byte| byte == 0).next().map(<[u8]>::to_vec);
        } else {
            self.overrides.add_pax(content);
        }
        Ok(())
    }

    /// GNU's old sparse format continues its header in further blocks.
    fn pass_sparse_map(&mut self, header: &Header) {
        const CONTINUES_OFFSET: usize = 504;
        let mut continues =
            header.entry_type().is_gnu_sparse() && header.as_gnu().is_some_and(|gnu| gnu.is_extended());
        while continues && let Some(block) = self.cursor.peek(BLOCK_BYTES).get(..BLOCK_BYTES) {
            continues = block[CONTINUES_OFFSET] == 1;
            self.cursor.consume(BLOCK_BYTES);
        }
    }

    fn content_left(&self) -> u64 {
        self.content_end.saturating_sub(self.position())
    }

    /// The start of the latest member.
    pub(super) fn prefix(&mut self) -> &[u8] {
        let wanted = self.content_left().min(PREFIX_BYTES as u64) as usize;
        let window = self.cursor.peek(wanted);
        &window[..window.len().min(wanted)]
    }

    /// The latest member without a copy, if it is large and the tar is not compressed.
    pub(super) fn content_in_place(&self) -> Option<Data> {
        let stored = self.stored.as_ref().filter(|_| self.content_left() > SMALL_FILE_BYTES)?;
        let ending = if self.content_end > stored.len() { Ending::Cut } else { Ending::Unknown };
        Some(stored.part(self.position()..self.content_end.min(stored.len()), ending))
    }

    /// Appends the latest member to `spool`. If the tar gives out first, the next step says why.
    pub(super) fn copy_content(&mut self, spool: &mut Spool) -> Result<Ending, Damage> {
        while self.content_left() > 0 {
            let left = usize::try_from(self.content_left()).unwrap_or(usize::MAX);
            let count = self.cursor.peek(1).len().min(left);
            if count == 0 || self.cursor.is_cancelled() {
                return Ok(Ending::Cut);
            }
            spool.write(&self.cursor.window()[..count])?;
            self.cursor.consume(count);
        }
        Ok(Ending::Unknown)
    }
}
