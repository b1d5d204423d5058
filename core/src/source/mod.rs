//! A source as its format sees it: named files, readable at any offset.

mod folder;
mod listing;

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::io::{Data, Environment, Layers, Lease, Purpose};
use crate::rows::{Rows, SourceInfo, microseconds};
use crate::schema::Damage;
pub(crate) use folder::{Folder, HeldFolder, Member, stored_names};
pub use listing::{Group, Listing};
pub(crate) use listing::{Grouping, Members};

/// One run of a program: a file, or the files that a format has [grouped](crate::Format::group).
#[derive(Clone, Debug)]
pub struct Source {
    environment: Arc<Environment>,
    /// Never empty.
    files: Arc<[SourceFile]>,
    is_run: bool,
    was_named: bool,
    folder: Option<Folder>,
}

impl Source {
    pub(crate) fn single(
        environment: &Arc<Environment>,
        name: &str,
        data: Data,
        folder: Option<Folder>,
        was_named: bool,
    ) -> Self {
        let file =
            SourceFile { name: name.to_owned(), stored_bytes: data.len(), content: Content::Open(data) };
        Self { environment: environment.clone(), files: [file].into(), is_run: false, was_named, folder }
    }

    pub(crate) fn run(environment: &Arc<Environment>, files: Vec<SourceFile>) -> Self {
        Self {
            environment: environment.clone(),
            files: files.into(),
            is_run: true,
            was_named: false,
            folder: None,
        }
    }

    /// Whether this is a folder's run rather than a file alone.
    pub fn is_run(&self) -> bool {
        self.is_run
    }

    /// Whether this file was given as an input, rather than found in a folder.
    pub fn was_named(&self) -> bool {
        self.was_named
    }

    /// The file of a source that is not a run; otherwise the first.
    pub fn file(&self) -> &SourceFile {
        &self.files[0]
    }

    /// Every file, in order of name.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The file of this name in the same folder as a single file, compressed or not. In an archive,
    /// both must be named as [`Format::has_neighbours`](crate::Format::has_neighbours) says.
    pub fn beside(&self, name: &str) -> Option<SourceFile> {
        let folder = self.folder.as_ref()?;
        stored_names(Path::new(name).file_name()?.to_str()?)
            .filter_map(|stored_name| folder.file(&self.environment, &stored_name, name))
            .find(|file| !matches!(file.content, Content::OnDisk { metadata: None, .. }))
    }

    /// Counts memory that outlives one call of a unit, such as a table of names, against the budget.
    pub fn lease(&self, bytes: usize) -> Lease {
        self.environment.budget.lease(bytes)
    }
}

#[derive(Clone, Debug)]
enum Content {
    Open(Data),
    /// Without metadata if it is no readable file.
    OnDisk {
        path: PathBuf,
        metadata: Option<Box<Metadata>>,
        environment: Arc<Environment>,
    },
    Archived {
        data: Data,
        depth: u64,
        modified: Option<i64>,
    },
}

/// A file of a [`Source`].
#[derive(Clone, Debug)]
pub struct SourceFile {
    name: String,
    stored_bytes: u64,
    content: Content,
}

impl SourceFile {
    pub(crate) fn on_disk(environment: &Arc<Environment>, name: &str, path: PathBuf) -> Self {
        let metadata = path.metadata().ok().filter(Metadata::is_file).map(Box::new);
        let stored_bytes = metadata.as_ref().map_or(0, |metadata| metadata.len());
        Self {
            name: name.to_owned(),
            stored_bytes,
            content: Content::OnDisk { path, metadata, environment: environment.clone() },
        }
    }

    pub(crate) fn archived(name: &str, Member { info, data, depth }: &Member) -> Self {
        let content = Content::Archived { data: data.clone(), depth: *depth, modified: info.modified };
        Self { name: name.to_owned(), stored_bytes: data.len(), content }
    }

    /// Counts this file into the size and time of its run.
    pub(crate) fn count_into(&self, run: &mut SourceInfo) {
        let modified = match &self.content {
            Content::OnDisk { path, metadata: Some(metadata), environment } => {
                run.add_file_on_disk(environment, path, metadata);
                metadata.modified().ok().and_then(microseconds)
            }
            Content::Archived { modified, .. } => {
                run.add_file(self.stored_bytes, *modified);
                *modified
            }
            _ => None,
        };
        run.add_name(&self.name, modified);
    }

    /// The content, if it has been opened already.
    pub(crate) fn opened(&self) -> Option<&Data> {
        if let Content::Open(data) = &self.content { Some(data) } else { None }
    }

    /// The file with all its compression opened.
    pub(crate) fn layers(&self, purpose: Purpose) -> Result<Layers, Damage> {
        let layers = match &self.content {
            Content::Open(data) => Layers::from_data(data.clone(), 0),
            Content::Archived { data, depth, .. } => Layers::from_data(data.clone(), *depth),
            Content::OnDisk { path, environment, .. } => Layers::open(environment, path, purpose),
        };
        layers?.peel_all()
    }

    /// The name within the source's folder, without a suffix such as `.gz`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size before opening, which is enough to divide work by.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    /// Up to `bytes` from the start of the content, for a look that reports no damage.
    pub fn head(&self, bytes: usize) -> Vec<u8> {
        self.layers(Purpose::Look).map(|layers| layers.into_head(bytes)).unwrap_or_default()
    }

    /// The content, with any compression around it undone. Damage to that compression goes to `out`.
    pub fn open(&self, out: &mut Rows) -> Result<Data, Damage> {
        if let Some(data) = self.opened() {
            return Ok(data.clone());
        }
        let in_file = |damage: Damage| damage.in_part(&self.name);
        let (data, damage) = self.layers(Purpose::Parse).and_then(Layers::into_data).map_err(in_file)?;
        damage.into_iter().for_each(|damage| out.report(in_file(damage)));
        Ok(data)
    }
}
