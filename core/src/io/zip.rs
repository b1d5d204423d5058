//! Reads a zip's members in order of name or, if its directory is lost, as far as they can be followed.

use std::collections::VecDeque;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use chrono::NaiveDateTime;
use zip::read::{ZipFile, ZipFileEntry, read_zipfile_from_stream};
use zip::result::{ZipError, ZipResult};
use zip::{DateTime, ExtraField, ZipArchive};

use super::container::{Entry, EntryKind, Step};
use super::data::Ending;
use super::layers::PREFIX_BYTES;
use super::{Data, Spool};
use crate::schema::{Cause, Damage, Limit};

pub(super) const NAME: &str = "zip";

const MEMBER_MAGIC: &[u8] = b"PK\x03\x04";
const END_MAGIC: &[u8] = b"PK\x05\x06";
/// The end record, with the longest comment.
const MOST_END_BYTES: u64 = 22 + u16::MAX as u64;
/// The directory takes about this many times its stored size in memory.
const DIRECTORY_EXPANSION: u64 = 8;
const COPY_BYTES: usize = 64 << 10;
/// Zips that are one thing to their user, and hold no traces.
const DOCUMENT_SUFFIXES: [&str; 11] =
    [".docx", ".egg", ".jar", ".npz", ".odp", ".ods", ".odt", ".pptx", ".pt", ".whl", ".xlsx"];

pub(super) fn is_zip(prefix: &[u8]) -> bool {
    prefix.starts_with(MEMBER_MAGIC) || prefix.starts_with(END_MAGIC)
}

pub(super) fn is_named_like_document(name: &str) -> bool {
    DOCUMENT_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// Up to the end of the first member's name.
pub(super) fn first_header(prefix: &[u8]) -> &[u8] {
    const FIXED_BYTES: usize = 30;
    let name_bytes = match prefix.get(26..28) {
        Some(&[low, high]) => u16::from_le_bytes([low, high]).into(),
        _ => 0,
    };
    &prefix[..prefix.len().min(FIXED_BYTES + name_bytes)]
}

/// [`Data`] as the `zip` crate reads it.
struct Reader {
    data: Data,
    position: u64,
    /// The bytes that it may still give.
    allowance: u64,
}

impl Reader {
    fn buffered(data: &Data, position: u64, allowance: u64) -> BufReader<Self> {
        BufReader::new(Self { data: data.clone(), position, allowance })
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.position.min(self.data.len());
        let count = (self.data.len() - start).min(buffer.len() as u64);
        self.allowance = self.allowance.checked_sub(count).ok_or(io::ErrorKind::QuotaExceeded)?;
        let bytes = self.data.read(start..start + count).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position += count;
        Ok(bytes.len())
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.data.len().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

enum Members {
    /// By name, so that the files of a folder come together.
    Listed { directory: ZipArchive<BufReader<Reader>>, pending: std::vec::IntoIter<usize>, latest: usize },
    /// From one member's header to the next, by their offsets.
    Followed { latest: u64, next: u64 },
}

pub(crate) struct Zip {
    data: Data,
    members: Members,
    /// What opening it has shown.
    problems: VecDeque<Step>,
    inflated: u64,
}

fn damage_of(error: ZipError) -> Damage {
    match error {
        ZipError::Io(error) => match error.downcast::<Damage>() {
            Ok(unreadable) => unreadable,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Damage::truncated("the rest of the archive")
            }
            Err(error) => Cause::Corrupt(format!("it does not unpack ({error})")).into(),
        },
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            Cause::Unsupported(format!("{error}; unpack it with another program")).into()
        }
        other => Cause::Corrupt(other.to_string()).into(),
    }
}

fn read_directory(data: &Data) -> Result<ZipArchive<BufReader<Reader>>, Damage> {
    let lost = || Damage::truncated("the directory that ends a zip").at(data.len());
    // Without this the whole file would be searched.
    let tail = data.read(data.len().saturating_sub(MOST_END_BYTES)..data.len())?;
    memchr::memmem::rfind(&tail, END_MAGIC).ok_or_else(lost)?;

    let (limit, limits) = (Limit::DefinitionBytes, &data.environment().limits);
    match ZipArchive::new(Reader::buffered(data, 0, limits.get(limit) / DIRECTORY_EXPANSION)) {
        // It is that of a zip among the members.
        Ok(directory) if directory.offset() > 0 => Err(lost()),
        Ok(directory) => Ok(directory),
        Err(ZipError::Io(error)) if error.kind() == io::ErrorKind::QuotaExceeded => {
            Err(Cause::Limit { limit, max: limits.get(limit) }.into())
        }
        Err(error) => Err(damage_of(error)),
    }
}

/// In seconds since the Unix epoch.
fn exact_time(member: &ZipFile<'_, impl Read>) -> Option<u64> {
    member.extra_data_fields().find_map(|field| match field {
        ExtraField::ExtendedTimestamp(times) => times.mod_time().map(u64::from),
        _ => None,
    })
}

/// It has no zone, and is taken as UTC. Its earliest value stands for none.
fn usual_time(entry: &ZipFileEntry<'_>) -> Option<u64> {
    let time = entry.last_modified().filter(|time| *time != DateTime::default())?;
    Some(NaiveDateTime::try_from(time).ok()?.and_utc().timestamp().cast_unsigned())
}

fn step_of(entry: &ZipFileEntry<'_>, exact_time: Option<u64>) -> Step {
    if entry.is_dir() {
        return Step::Nothing;
    }
    // Some programs on Windows write its separator.
    let name = entry.name_raw().iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
    Step::Member(Entry {
        name,
        kind: if entry.is_symlink() { EntryKind::Link } else { EntryKind::File },
        size: entry.size(),
        modified_seconds: exact_time.or(usual_time(entry)).unwrap_or(0),
    })
}

impl Zip {
    /// `outer_damage` is that of the compression around it.
    pub(super) fn new(data: Data, outer_damage: Option<Damage>) -> Self {
        let mut problems: VecDeque<_> = outer_damage.into_iter().map(Step::Error).collect();
        let members = match read_directory(&data) {
            Ok(directory) => {
                if directory.has_duplicate_names() {
                    let remark =
                        "some names are in it more than once, and only the last member of each is read";
                    problems.push_back(Step::Error(Cause::Ambiguous(remark.into()).into()));
                }
                let mut by_name: Vec<_> = directory.file_names_raw().zip(0..).collect();
                by_name.sort_unstable();
                let pending = by_name.into_iter().map(|(_, index)| index).collect::<Vec<_>>().into_iter();
                Members::Listed { directory, pending, latest: 0 }
            }
            Err(damage) => {
                problems.push_back(Step::Error(damage));
                Members::Followed { latest: 0, next: 0 }
            }
        };
        Self { data, members, problems, inflated: 0 }
    }

    pub(super) fn position(&self) -> u64 {
        self.inflated
    }

    pub(super) fn stored_bytes(&self) -> u64 {
        self.data.len()
    }

    pub(super) fn step(&mut self) -> Result<Step, Damage> {
        if let Some(problem) = self.problems.pop_front() {
            return Ok(problem);
        }
        match &mut self.members {
            Members::Listed { directory, pending, latest } => {
                let Some(index) = pending.next() else { return Ok(Step::End) };
                *latest = index;
                let entry = || directory.by_index_data(index).map_err(damage_of);
                let mut reader = Reader::buffered(&self.data, 0, u64::MAX);
                let member = entry()?.with_reader(&mut reader, Default::default()).ok();
                Ok(step_of(&entry()?, member.as_ref().and_then(exact_time)))
            }
            Members::Followed { next, .. } if *next >= self.data.len() => Ok(Step::End),
            Members::Followed { latest, next } => {
                *latest = *next;
                let mut reader = Reader::buffered(&self.data, *latest, u64::MAX);
                let member =
                    read_zipfile_from_stream(&mut reader).map_err(|error| damage_of(error).at(*latest))?;
                // Dropping a member moves the reader to its end.
                let step = member.map_or(Step::End, |member| step_of(&member.entry(), exact_time(&member)));
                *next = reader.stream_position()?;
                Ok(step)
            }
        }
    }

    /// Gives `read` the latest member's content, which ends with an error unless its checksum passes.
    fn with_content<T>(&self, read: impl FnOnce(&mut dyn Read) -> T) -> ZipResult<T> {
        match &self.members {
            Members::Listed { directory, latest, .. } => {
                let mut reader = Reader::buffered(&self.data, 0, u64::MAX);
                Ok(read(&mut directory.by_index_data(*latest)?.with_reader(&mut reader, Default::default())?))
            }
            Members::Followed { latest, .. } => {
                let mut reader = Reader::buffered(&self.data, *latest, u64::MAX);
                Ok(read(&mut read_zipfile_from_stream(&mut reader)?.ok_or(ZipError::FileNotFound)?))
            }
        }
    }

    /// Damage is left for [`copy_content`](Self::copy_content) to report.
    pub(super) fn prefix(&self) -> Vec<u8> {
        let mut prefix = Vec::new();
        let _ = self.with_content(|content| content.take(PREFIX_BYTES as u64).read_to_end(&mut prefix));
        prefix
    }

    pub(super) fn copy_content(&mut self, spool: &mut Spool) -> Result<Ending, Damage> {
        let (environment, first) = (self.data.environment(), spool.len());
        let reaches_cut = matches!(self.members, Members::Followed { next, .. } if next >= self.data.len());
        let copy = |content: &mut dyn Read| {
            let mut buffer = vec![0; COPY_BYTES];
            while !environment.is_cancelled() {
                match content.read(&mut buffer) {
                    // The checksum shows that it is as it was packed, and not that it was whole then.
                    Ok(0) => return Ok(Ending::Unknown),
                    Ok(count) => spool.write(&buffer[..count])?,
                    Err(_) if reaches_cut => break,
                    Err(error) => return Err(damage_of(error.into())),
                }
                environment.limits.check_expansion(self.data.len(), self.inflated + spool.len() - first)?;
            }
            Ok(Ending::Cut)
        };
        let ending = self.with_content(copy).map_err(damage_of);
        self.inflated += spool.len() - first;
        ending?.map_err(|damage: Damage| damage.in_part(NAME))
    }
}
