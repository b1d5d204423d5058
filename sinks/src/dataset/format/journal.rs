//! The journal: where each source was met, what it can be recognised by, and what was removed.
//!
//! A source's entries are written before its segment is committed. Entries about a source that the dataset lacks,
//! as after a kill, therefore mean nothing. These types are stored with postcard: add variants at the end, and change none.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tracemill_core::{Error, Result};

use super::disk::{self, damaged};
use super::identity::SourceKey;
use super::layout::Layout;

pub(crate) const ENTRIES_PER_FILE: usize = 16 << 10;
pub(crate) const SUFFIX: &str = "zst";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Entry {
    Sighting(Sighting),
    /// It also readmits a source that was removed.
    Content(Content),
    Removed(SourceKey),
}

/// What lay at a path. Of those with one path the last stands, and the others are yet to be settled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub(crate) path_id: i64,
    /// While it is the same, the path is not opened. `None` has it opened every time.
    pub(crate) stamp: Option<i64>,
    pub(crate) source: SourceKey,
    pub(crate) place: Place,
    /// For a member, the id of the outermost archive.
    pub(crate) archive: Option<i64>,
}

/// How to tell whether a path that a run has not met is still there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Place {
    Path(String),
    /// In an anonymised dataset: a hash of the inputs and criteria, with which a run would meet it again.
    Inputs(i64),
    Unknown,
}

/// What tells a source from its lesser copies. The marks are [`tracemill_core::Marks`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) key: SourceKey,
    /// Its `source_id` and that of its path, if an earlier source had the latter.
    pub(crate) stand_in_id: Option<[i64; 2]>,
    pub(crate) bytes: u64,
    pub(crate) files: Vec<i64>,
    pub(crate) blocks: Vec<i64>,
    pub(crate) is_unpacked_whole: bool,
    /// A hash of its job, start and ranks.
    pub(crate) job: Option<i64>,
    /// A hash of its format and version.
    pub(crate) kind: Option<i64>,
    pub(crate) has_rows: bool,
    pub(crate) is_damaged: bool,
    /// It is damaged, or its format has warned of a cut or cannot see one.
    pub(crate) may_be_cut: bool,
    pub(crate) is_run: bool,
    /// For a source without a hash: the signature of its rows.
    pub(crate) signature: Option<u64>,
}

impl Content {
    /// Any whole of which this is a part has one of these among its [`clues`](Self::clues).
    pub(crate) fn probes(&self, may_lack_files: bool) -> impl Iterator<Item = i64> {
        let file = self.files.first().filter(|_| may_lack_files || self.is_damaged);
        let block = self.blocks.first().filter(|_| self.may_be_cut);
        file.into_iter().chain(block).copied().chain(self.job.filter(|_| self.is_damaged))
    }

    pub(crate) fn clues(&self) -> impl Iterator<Item = i64> {
        self.files.iter().chain(&self.blocks).copied().chain(self.job)
    }
}

pub(crate) fn encode(entries: &[Entry]) -> std::io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(1)?;
    compressor.include_checksum(true)?;
    compressor.compress(&postcard::to_stdvec(entries).map_err(std::io::Error::other)?)
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<Entry>> {
    let stored = fs::read(path).map_err(Error::at(path))?;
    let plain = zstd::decode_all(&stored[..]).map_err(|error| damaged(path, error))?;
    postcard::from_bytes(&plain).map_err(|error| damaged(path, error))
}

impl Layout {
    /// Each rewriting of the journal begins a folder, of which only the last counts.
    pub(crate) fn journal_generations(&self) -> Result<Vec<(u64, PathBuf)>> {
        let numbered = |path: PathBuf| Some((path.file_name()?.to_str()?.parse().ok()?, path));
        let mut generations: Vec<_> =
            disk::entries(&self.internal("journal"))?.into_iter().filter_map(numbered).collect();
        generations.sort();
        Ok(generations)
    }

    pub(crate) fn journal_files(&self) -> Result<Vec<PathBuf>> {
        let Some((_, folder)) = self.journal_generations()?.pop() else { return Ok(Vec::new()) };
        let mut files = disk::entries(&folder)?;
        files
            .retain(|path| path.extension().is_some_and(|suffix| suffix == SUFFIX) && !disk::is_hidden(path));
        Ok(files)
    }

    /// Each run that changes anything adds a file.
    pub(crate) fn has_scattered_journal(&self, entries: u32) -> Result<bool> {
        const MOST_SMALL_FILES: usize = 64;
        Ok(self.journal_files()?.len() > entries as usize / ENTRIES_PER_FILE + MOST_SMALL_FILES)
    }

    /// A second record of what was removed, which nothing else could bring back. The journal overrules it.
    pub(crate) fn spare_removals_path(&self) -> PathBuf {
        self.internal("removed.spare.zst")
    }

    /// Gives `take` every entry in order, each with its position.
    pub(crate) fn read_journal(&self, mut take: impl FnMut(u32, Entry) -> Result<()>) -> Result<()> {
        let mut positions = 0..;
        let spare = Some(self.spare_removals_path()).filter(|spare| spare.exists());
        for path in spare.into_iter().chain(self.journal_files()?) {
            read_file(&path)?
                .into_iter()
                .zip(&mut positions)
                .try_for_each(|(entry, position)| take(position, entry))?;
        }
        Ok(())
    }
}
