//! The hash of a source's content.
//!
//! A file is cut into blocks, which double in size from 64 bytes to 1 MiB. Its hash is the sum of theirs, each
//! seeded with its offset, so that any number of threads can work on it. Datasets store the result: it must not change.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

use super::open::Ready;
use crate::io::{Data, Layers, Purpose};
use crate::rows::{Marks, SourceInfo};
use crate::source::SourceFile;

const FIRST_BLOCK_BYTES: u64 = 64;
const LARGEST_BLOCK_BYTES: u64 = 1 << 20;
/// One job takes about so many windows' worth.
const WINDOWS_PER_JOB: u64 = 4;

/// The files that a source's rows depend on.
pub(crate) struct Content {
    pub(crate) files: Vec<SourceFile>,
    /// Whether their names count, as they do within a run.
    pub(crate) is_run: bool,
    /// Whether the compression or archive around it is damaged.
    pub(crate) is_damaged: bool,
    pub(crate) may_hide_cuts: bool,
}

#[derive(Clone, Default)]
struct FileHash {
    bytes: u64,
    sum: u128,
    /// Each with the offset of its end.
    marks: Vec<(u64, i64)>,
    is_damaged: bool,
}

impl FileHash {
    /// `range` starts where a block does.
    fn of(data: &Data, range: Range<u64>) -> Self {
        let mut hash = Self::default();
        for window in range.clone().step_by(LARGEST_BLOCK_BYTES as usize) {
            let Ok(bytes) = data.read(window..range.end.min(window + LARGEST_BLOCK_BYTES)) else {
                return Self { is_damaged: true, ..hash };
            };
            let (mut rest, mut offset) = (&bytes[..], window);
            while !rest.is_empty() {
                let size = offset.clamp(FIRST_BLOCK_BYTES, LARGEST_BLOCK_BYTES).min(rest.len() as u64);
                let block;
                (block, rest) = rest.split_at(size as usize);
                let of_block = xxh3_128_with_seed(block, offset);
                offset += size;
                hash.sum = hash.sum.wrapping_add(of_block);
                if offset >= FIRST_BLOCK_BYTES && offset.is_power_of_two() {
                    hash.marks.push((offset, of_block as i64));
                }
            }
            hash.bytes += bytes.len() as u64;
        }
        hash
    }

    fn add(&mut self, part: Self) {
        self.bytes += part.bytes;
        self.sum = self.sum.wrapping_add(part.sum);
        self.marks.extend(part.marks);
        self.is_damaged |= part.is_damaged;
    }

    fn mark(&self) -> i64 {
        xxh3_64(&self.sum.to_le_bytes()).cast_signed()
    }
}

/// What can be read of a file, and whether that is not all. Its format will report the damage.
fn open(file: &SourceFile) -> (Option<Data>, bool) {
    if let Some(data) = file.opened() {
        return (Some(data.clone()), false);
    }
    match file.layers(Purpose::Look).and_then(Layers::into_data) {
        Ok((data, damage)) => (Some(data), damage.is_some()),
        Err(_) => (None, true),
    }
}

impl Content {
    pub(crate) fn is_small(&self, window_bytes: usize) -> bool {
        self.files.iter().map(SourceFile::stored_bytes).sum::<u64>() <= job_bytes(window_bytes)
    }

    pub(crate) fn hash_into(&self, source: &mut SourceInfo) {
        let hash = |file| {
            let (data, is_damaged) = open(file);
            let mut hash = data.map(|data| FileHash::of(&data, 0..data.len())).unwrap_or_default();
            hash.is_damaged |= is_damaged;
            hash
        };
        self.conclude(self.files.iter().map(hash).collect(), source);
    }

    /// A source without a byte has no content.
    fn conclude(&self, mut hashes: Vec<FileHash>, source: &mut SourceInfo) {
        let bytes = hashes.iter().map(|hash| hash.bytes).sum();
        if bytes == 0 {
            return;
        }
        let mut files: Vec<_> = self.files.iter().map(SourceFile::name).zip(&hashes).collect();
        if self.is_run {
            files.sort_by_key(|&(name, _)| name);
        }
        let is_damaged = self.is_damaged || hashes.iter().any(|hash| hash.is_damaged);
        let mut summary = vec![u8::from(is_damaged)];
        for (name, hash) in files {
            summary.extend(if self.is_run { name } else { "" }.bytes().chain([0]));
            summary.extend(hash.bytes.to_le_bytes().into_iter().chain(hash.sum.to_le_bytes()));
        }
        source.content_hash = Some(xxh3_128(&summary));

        hashes.sort_by_key(|hash| Reverse(hash.bytes));
        hashes.iter_mut().for_each(|hash| hash.marks.sort_unstable_by_key(|&(end, _)| Reverse(end)));
        source.marks = Some(Arc::new(Marks {
            bytes,
            files: hashes.iter().filter(|hash| hash.bytes > 0).map(FileHash::mark).collect(),
            blocks: hashes.iter().flat_map(|hash| &hash.marks).map(|&(_, mark)| mark).collect(),
            is_unpacked_whole: !is_damaged,
            may_hide_cuts: self.may_hide_cuts,
        }));
    }
}

fn job_bytes(window_bytes: usize) -> u64 {
    (window_bytes as u64).saturating_mul(WINDOWS_PER_JOB)
}

/// A large source that waits for its hash.
struct Waiting {
    content: Content,
    job_bytes: u64,
    progress: Mutex<Progress>,
}

struct Progress {
    ready: Option<Ready>,
    hashes: Vec<FileHash>,
    unfinished_jobs: usize,
}

impl Waiting {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

enum Share {
    Files(Range<usize>),
    Stretch { file: usize, data: Data, range: Range<u64> },
}

/// One job's share of the hashing of a large source.
pub(crate) struct Hashing {
    source: Arc<Waiting>,
    share: Share,
}

impl Hashing {
    pub(crate) fn divide(ready: Ready, content: Content, window_bytes: usize) -> Vec<Self> {
        let (job_bytes, mut shares) = (job_bytes(window_bytes), Vec::new());
        let (mut start, mut bytes) = (0, 0);
        for (index, file) in content.files.iter().enumerate() {
            bytes += file.stored_bytes();
            if bytes >= job_bytes || index + 1 == content.files.len() {
                shares.push(Share::Files(start..index + 1));
                (start, bytes) = (index + 1, 0);
            }
        }
        let hashes = vec![FileHash::default(); content.files.len()];
        let progress = Mutex::new(Progress { ready: Some(ready), hashes, unfinished_jobs: shares.len() });
        let source = Arc::new(Waiting { content, job_bytes, progress });
        shares.into_iter().map(|share| Self { source: source.clone(), share }).collect()
    }

    /// Returns further jobs. The last job of all returns the source, with its hash.
    pub(crate) fn run(self) -> (Vec<Self>, Option<Ready>) {
        let Self { source, share } = self;
        let stretch_bytes = source.job_bytes.next_multiple_of(LARGEST_BLOCK_BYTES);
        let (mut parts, mut further) = (Vec::new(), Vec::new());
        match share {
            Share::Stretch { file, data, range } => parts.push((file, FileHash::of(&data, range))),
            Share::Files(files) => {
                for file in files {
                    let (data, is_damaged) = open(&source.content.files[file]);
                    parts.push((file, FileHash { is_damaged, ..FileHash::default() }));
                    let Some(data) = data else { continue };
                    let from = |start: u64| start..data.len().min(start.saturating_add(stretch_bytes));
                    parts.push((file, FileHash::of(&data, from(0))));
                    let later = (stretch_bytes..data.len()).step_by(stretch_bytes as usize);
                    further.extend(later.map(|start| Share::Stretch {
                        file,
                        data: data.clone(),
                        range: from(start),
                    }));
                }
            }
        }
        let mut progress = source.progress();
        parts.into_iter().for_each(|(file, part)| progress.hashes[file].add(part));
        progress.unfinished_jobs = progress.unfinished_jobs - 1 + further.len();
        let mut ready = if progress.unfinished_jobs == 0 { progress.ready.take() } else { None };
        if let Some(ready) = &mut ready {
            source.content.conclude(std::mem::take(&mut progress.hashes), &mut ready.info);
        }
        (further.into_iter().map(|share| Self { source: source.clone(), share }).collect(), ready)
    }
}
