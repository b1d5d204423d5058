//! A source as its format sees it: named files, readable at any offset.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::Context;
use crate::io::Layers;
use crate::{Damage, Data, Lease, Rows};

/// One run of a program: a file, or the files of a folder that a format's
/// [`in_run`](crate::Format::in_run) accepted.
#[derive(Clone, Debug)]
pub struct Source {
    context: Arc<Context>,
    /// Never empty.
    files: Arc<[SourceFile]>,
    is_run: bool,
    was_named: bool,
    folder: Option<PathBuf>,
}

impl Source {
    pub(crate) fn single(
        context: &Arc<Context>,
        name: &str,
        data: Data,
        folder: Option<&Path>,
        was_named: bool,
    ) -> Self {
        let file =
            SourceFile { name: name.to_owned(), stored_bytes: data.len(), content: Content::Open(data) };
        Self {
            context: context.clone(),
            files: [file].into(),
            is_run: false,
            was_named,
            folder: folder.map(Path::to_owned),
        }
    }

    pub(crate) fn run(context: &Arc<Context>, files: Vec<SourceFile>) -> Self {
        Self { context: context.clone(), files: files.into(), is_run: true, was_named: false, folder: None }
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

    /// The file of this name in the same folder as a single file, if there is one.
    pub fn beside(&self, name: &str) -> Option<SourceFile> {
        let path = self.folder.as_ref()?.join(Path::new(name).file_name()?);
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some(SourceFile::on_disk(&self.context, name, path, metadata.len()))
    }

    /// Counts memory that outlives one call of a unit, such as a table of names, against the budget.
    pub fn lease(&self, bytes: usize) -> Lease {
        self.context.budget.lease(bytes)
    }
}

#[derive(Clone, Debug)]
enum Content {
    Open(Data),
    OnDisk(PathBuf, Arc<Context>),
}

/// A file of a [`Source`].
#[derive(Clone, Debug)]
pub struct SourceFile {
    name: String,
    stored_bytes: u64,
    content: Content,
}

impl SourceFile {
    pub(crate) fn on_disk(context: &Arc<Context>, name: &str, path: PathBuf, stored_bytes: u64) -> Self {
        Self { name: name.to_owned(), stored_bytes, content: Content::OnDisk(path, context.clone()) }
    }

    /// The name within the source's folder, without a suffix such as `.gz`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size before opening, which is enough to divide work by.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    /// The content, with any compression around it undone. Damage to that compression goes to `out`.
    pub fn open(&self, out: &mut Rows) -> Result<Data, Damage> {
        match &self.content {
            Content::Open(data) => Ok(data.clone()),
            Content::OnDisk(path, context) => {
                let in_file = |damage: Damage| damage.in_part(&self.name);
                let layers = Layers::open(context, path).and_then(Layers::peel_all).map_err(in_file)?;
                let (data, damage) = layers.into_data().map_err(in_file)?;
                damage.into_iter().for_each(|damage| out.report(in_file(damage)));
                Ok(data)
            }
        }
    }
}
