//! Tar and zip behind one interface: members in turn, each with content that may be left unread.

use std::borrow::Cow;

use super::data::Ending;
use super::tar::{self, Tar};
use super::zip::{self, Zip};
use super::{Data, Spool, strip_compression_suffix};
use crate::schema::Damage;

/// The kinds of archive that the first release did not open. What it skipped deserves another look.
pub(crate) const LATER_CONTAINERS: [&str; 1] = [zip::NAME];

pub(crate) fn is_archive(name: &str, prefix: &[u8]) -> bool {
    tar::is_tar(prefix) || zip::is_zip(prefix) && !zip::is_named_like_document(name)
}

pub(crate) fn is_named_like_archive(name: &str) -> bool {
    let name = strip_compression_suffix(name);
    [".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst", ".zip"].iter().any(|suffix| name.ends_with(suffix))
}

/// The start of a file, without any members, or a text format would take the first of them for the whole.
pub(crate) fn without_members(prefix: &[u8]) -> Cow<'_, [u8]> {
    if tar::is_tar(prefix) {
        tar::headers_only(prefix).into()
    } else if zip::is_zip(prefix) {
        zip::first_header(prefix).into()
    } else {
        prefix.into()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EntryKind {
    File,
    Link,
    Sparse,
    /// The end of a file that began in an earlier volume.
    Continued,
}

pub(crate) struct Entry {
    pub(crate) name: Vec<u8>,
    pub(crate) kind: EntryKind,
    pub(crate) size: u64,
    /// 0 if it is not known.
    pub(crate) modified_seconds: u64,
}

pub(crate) enum Step {
    /// Its content comes next, and may be left unread.
    Member(Entry),
    /// Something that does not keep the rest from being read.
    Error(Damage),
    Warning(Damage),
    /// A folder, a device or padding.
    Nothing,
    End,
}

pub(crate) enum Container {
    Tar(Box<Tar>),
    Zip(Box<Zip>),
}

impl Container {
    /// The value of `sources.format` for the archive's own row.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Tar(_) => "tar",
            Self::Zip(_) => zip::NAME,
        }
    }

    /// The unpacked bytes that have been passed.
    pub(crate) fn position(&self) -> u64 {
        match self {
            Self::Tar(tar) => tar.position(),
            Self::Zip(zip) => zip.position(),
        }
    }

    /// The stored bytes behind those.
    pub(crate) fn stored_bytes(&self) -> u64 {
        match self {
            Self::Tar(tar) => tar.stored_bytes(),
            Self::Zip(zip) => zip.stored_bytes(),
        }
    }

    /// Moves on to the next entry. An error ends the archive.
    pub(crate) fn step(&mut self) -> Result<Step, Damage> {
        match self {
            Self::Tar(tar) => tar.step(),
            Self::Zip(zip) => zip.step(),
        }
    }

    /// The start of the latest member.
    pub(crate) fn prefix(&mut self) -> Cow<'_, [u8]> {
        match self {
            Self::Tar(tar) => tar.prefix().into(),
            Self::Zip(zip) => zip.prefix().into(),
        }
    }

    /// The latest member without a copy, where that is possible and pays.
    pub(crate) fn content_in_place(&self) -> Option<Data> {
        match self {
            Self::Tar(tar) => tar.content_in_place(),
            Self::Zip(_) => None,
        }
    }

    /// Appends the latest member to `spool`.
    pub(crate) fn copy_content(&mut self, spool: &mut Spool) -> Result<Ending, Damage> {
        match self {
            Self::Tar(tar) => tar.copy_content(spool),
            Self::Zip(zip) => zip.copy_content(spool),
        }
    }
}
