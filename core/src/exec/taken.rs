//! The sources that a scan has given so far, which a dataset among its inputs must not give again.

use std::collections::BTreeSet;
use std::path::Path;

use crate::discover::Met;
use crate::rows::SourceInfo;

#[derive(Clone, Default)]
pub(super) struct Taken {
    /// The ids of raw sources and of their archives, and the [`version`]s of stored ones.
    keys: BTreeSet<i64>,
    files: Met,
    contents: BTreeSet<u128>,
}

/// Two datasets may hold different runs that once had the same path.
fn version(source: &SourceInfo) -> i64 {
    let words = [source.id, source.bytes.unwrap_or(0).cast_signed(), source.modified.unwrap_or(0)];
    xxhash_rust::xxh3::xxh3_64(words.map(i64::to_le_bytes).as_flattened()).cast_signed()
}

impl Taken {
    pub(super) fn add(&mut self, source: &SourceInfo, is_stored: bool) {
        self.contents.extend(source.content_hash);
        if is_stored {
            self.keys.insert(version(source));
        } else {
            self.keys.extend([source.path_id, source.file_id()]);
        }
    }

    pub(super) fn absorb(&mut self, mut later: Self, files: Option<Met>) {
        self.keys.append(&mut later.keys);
        self.contents.append(&mut later.contents);
        if let Some(files) = files {
            self.files = files;
        }
    }

    pub(super) fn has(&self, stored: &SourceInfo) -> bool {
        // Where the same path was read, the ids tell exactly: an archive may have lost the member.
        let is_read_by_another_path =
            || !self.keys.contains(&stored.file_id()) && self.files.has_path(Path::new(&stored.path));
        stored.content_hash.is_some_and(|hash| self.contents.contains(&hash))
            || self.keys.contains(&stored.id)
            || self.keys.contains(&version(stored))
            || is_read_by_another_path()
    }
}
