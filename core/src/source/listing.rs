//! A folder's entries as a format sees them, and the sources that it makes of them.

use std::collections::{BTreeSet, HashMap};

use crate::io::strip_compression_suffix;

/// The entries of a folder on disk, in a tar or in a zip, for [`Format::group`](crate::Format::group).
///
/// Names lack the suffix of a compression. A name that is not UTF-8 is left out, and so is a source of its own.
pub struct Listing<'a> {
    files: Vec<&'a str>,
    folders: Vec<&'a str>,
    list_folder: &'a dyn Fn(&str) -> Vec<String>,
}

impl<'a> Listing<'a> {
    /// Takes names as they are stored. `list_folder` gives those of a subfolder's files.
    pub(crate) fn new(
        files: impl Iterator<Item = &'a str>,
        folders: Vec<&'a str>,
        list_folder: &'a dyn Fn(&str) -> Vec<String>,
    ) -> Self {
        Self { files: files.map(strip_compression_suffix).collect(), folders, list_folder }
    }

    /// The files.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().copied()
    }

    /// The subfolders.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.folders.iter().copied()
    }

    /// The files of a subfolder, each as `folder/file`. It is listed only now.
    pub fn files_in(&self, folder: &str) -> Vec<String> {
        let names = if self.folders.contains(&folder) { (self.list_folder)(folder) } else { Vec::new() };
        names.iter().map(|name| format!("{folder}/{}", strip_compression_suffix(name))).collect()
    }
}

impl std::fmt::Debug for Listing<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Listing").field("files", &self.files).field("folders", &self.folders).finish()
    }
}

/// The entries of a [`Listing`] that make one source. Names that the listing lacks are ignored.
#[derive(Clone, Debug)]
pub struct Group {
    anchor: Option<String>,
    files: Vec<String>,
}

impl Group {
    /// A source that goes by the folder's path. A format can have one in each folder.
    pub fn of_folder(files: impl IntoIterator<Item = String>) -> Self {
        Self { anchor: None, files: files.into_iter().collect() }
    }

    /// A source that goes by the path of one file. Naming that file as an input gives the whole source.
    pub fn anchored(anchor: &str, others: impl IntoIterator<Item = String>) -> Self {
        Self {
            anchor: Some(anchor.to_owned()),
            files: others.into_iter().chain([anchor.to_owned()]).collect(),
        }
    }
}

/// A group's files, as they are stored.
#[derive(Debug, Default)]
pub(crate) struct Members {
    pub(crate) anchor: Option<String>,
    pub(crate) names: Vec<String>,
}

/// Shares out the entries of a folder among one format's groups. An entry goes to the first that wants it.
pub(crate) struct Grouping {
    owners: HashMap<String, usize>,
    anchors: Vec<Option<String>>,
    pub(crate) groups: Vec<Members>,
}

impl Grouping {
    pub(crate) fn new(groups: Vec<Group>) -> Self {
        let mut grouping = Self { owners: HashMap::new(), anchors: Vec::new(), groups: Vec::new() };
        for (number, Group { anchor, files }) in groups.into_iter().enumerate() {
            files.into_iter().for_each(|file| _ = grouping.owners.entry(file).or_insert(number));
            grouping.anchors.push(anchor);
            grouping.groups.push(Members::default());
        }
        grouping
    }

    /// Keeps only the group that has this anchor, if there is one.
    pub(crate) fn keep_anchored_at(&mut self, stored_name: &str) {
        let anchor = Some(strip_compression_suffix(stored_name));
        self.owners.retain(|_, &mut number| self.anchors[number].as_deref() == anchor);
    }

    /// Keeps only the groups that have files in these subfolders.
    pub(crate) fn keep_those_in(&mut self, folders: &BTreeSet<String>) {
        let is_there = |name: &str| name.split_once('/').is_some_and(|(folder, _)| folders.contains(folder));
        let kept: BTreeSet<_> =
            self.owners.iter().filter(|(name, _)| is_there(name)).map(|(_, &number)| number).collect();
        self.owners.retain(|_, number| kept.contains(number));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.owners.is_empty()
    }

    /// The subfolders that have some of the files.
    pub(crate) fn folders(&self) -> BTreeSet<String> {
        self.owners.keys().filter_map(|name| Some(name.split_once('/')?.0.to_owned())).collect()
    }

    /// The number of the group that wants an entry.
    pub(crate) fn owner(&self, stored_name: &str) -> Option<usize> {
        self.owners.get(strip_compression_suffix(stored_name)).copied()
    }

    pub(crate) fn add(&mut self, number: usize, stored_name: String) {
        let members = &mut self.groups[number];
        if self.anchors[number].as_deref() == Some(strip_compression_suffix(&stored_name)) {
            members.anchor.get_or_insert_with(|| stored_name.clone());
        }
        members.names.push(stored_name);
    }
}
