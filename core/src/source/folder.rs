//! The place of a file, on disk or in an archive, as far as runs and neighbours need it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::SourceFile;
use crate::io::{COMPRESSION_SUFFIXES, Data, Environment};
use crate::rows::SourceInfo;

/// The names under which a file may be stored: its own, and then with each compression's suffix.
pub(crate) fn stored_names(name: &str) -> impl Iterator<Item = String> {
    [""].into_iter().chain(COMPRESSION_SUFFIXES).map(move |suffix| format!("{name}{suffix}"))
}

/// A file that has been taken out of an archive.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) info: SourceInfo,
    pub(crate) data: Data,
    /// The containers around it.
    pub(crate) depth: u64,
}

impl Member {
    /// A member that was cut gets the size that is there, so that it counts as changed once it is whole.
    pub(crate) fn new(mut info: SourceInfo, data: Data, depth: u64) -> Self {
        if info.bytes != Some(data.len()) {
            info.bytes = None;
            info.add_file(data.len(), None);
        }
        Self { info, data, depth }
    }
}

/// Those members of a folder in an archive that may need each other.
#[derive(Debug)]
pub(crate) struct HeldFolder {
    pub(crate) info: SourceInfo,
    pub(crate) members: BTreeMap<String, Member>,
}

#[derive(Clone, Debug)]
pub(crate) enum Folder {
    OnDisk(PathBuf),
    Held(Arc<HeldFolder>),
}

impl Folder {
    pub(crate) fn info(&self) -> SourceInfo {
        match self {
            Self::OnDisk(path) => SourceInfo::new(path),
            Self::Held(held) => held.info.clone(),
        }
    }

    /// That of one of its files, without a size or a time.
    pub(crate) fn info_of(&self, stored_name: &str) -> SourceInfo {
        match self {
            Self::OnDisk(path) => SourceInfo::new(&path.join(stored_name)),
            Self::Held(held) => {
                SourceInfo { bytes: None, modified: None, ..held.members[stored_name].info.clone() }
            }
        }
    }

    /// The entry `stored_name`, under the name that its format is to see. It may turn out to be unreadable.
    pub(crate) fn file(
        &self,
        environment: &Arc<Environment>,
        stored_name: &str,
        name: &str,
    ) -> Option<SourceFile> {
        match self {
            Self::OnDisk(path) => Some(SourceFile::on_disk(environment, name, path.join(stored_name))),
            Self::Held(held) => {
                held.members.get(stored_name).map(|member| SourceFile::archived(name, member))
            }
        }
    }
}
