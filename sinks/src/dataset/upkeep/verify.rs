//! Checks a dataset's files against its manifests, and that no source is there twice.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::Schema;
use tracemill_core::{Columns, Error, Result, Run, SOURCES};

use super::shards;
use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::{Manifest, TableFile};
use crate::dataset::read::cursor::TableCursor;
use crate::dataset::read::index::Index;
use crate::dataset::write::archives;
use crate::dataset::write::store::STAND_IN;

/// Something that is wrong with a dataset.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fault {
    /// The file that it concerns.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: String,
}

/// What [`Dataset::verify`](crate::dataset::Dataset::verify) has found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// The Parquet files that the manifests list.
    pub files: usize,
    /// The rows of `sources`.
    pub sources: u64,
    /// Committed segments whose files a killed run did not finish moving. The next writer does that.
    pub unfinished_commits: usize,
    /// Empty if the dataset is sound.
    pub faults: Vec<Fault>,
}

impl Verification {
    /// An error about a file is a fault. Any other means that the check could not be made.
    fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        let (path, problem) = match result {
            Ok(value) => return Ok(Some(value)),
            Err(Error::Io { path, cause }) => (path, cause.to_string()),
            Err(Error::Dataset { path, reason }) => (path, reason),
            Err(other) => return Err(other),
        };
        let fault = Fault { path, problem };
        if self.faults.last() != Some(&fault) {
            self.faults.push(fault);
        }
        Ok(None)
    }
}

fn fault<T>(path: &Path, reason: String) -> Result<T> {
    Err(Error::Dataset { path: path.to_owned(), reason })
}

pub(crate) fn check_bytes(layout: &Layout, manifest: &Manifest, listed: &TableFile) -> Result<()> {
    let (file, path) = layout.open_file(manifest, &listed.table)?;
    let bytes = file.metadata().map_err(Error::at(&path))?.len();
    if bytes != listed.bytes {
        return fault(&path, format!("it has {bytes} bytes, and its manifest says {}", listed.bytes));
    }
    if disk::checksum(&file).map_err(Error::at(&path))? != listed.checksum {
        return fault(&path, "its checksum is not the one in its manifest".to_owned());
    }
    Ok(())
}

fn source_ids(layout: &Layout, manifest: &Manifest) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    if let Some(mut cursor) =
        TableCursor::open(layout, manifest, SOURCES.name(), Some(SOURCES.select(["source_id"])?.schema()))?
    {
        while let Some(batch) = cursor.next_batch()? {
            ids.extend(Columns::new(&batch).i64("source_id")?.values());
        }
    }
    Ok(ids)
}

/// The file must have its table's columns, its stated rows, and only the segment's sources, in their order.
fn check_rows(layout: &Layout, manifest: &Manifest, listed: &TableFile, ids: &[i64]) -> Result<()> {
    let path = layout.placed_file(manifest, &listed.table);
    let open = |wanted| TableCursor::open(layout, manifest, &listed.table, wanted);
    let (Some(whole), Some(mut cursor)) = (open(None)?, open(Some(Arc::new(Schema::empty())))?) else {
        return Ok(());
    };
    let recorded = layout.stored_columns(&listed.table)?.unwrap_or_default();
    if !whole.column_names().eq(recorded.iter().map(|[name, _]| name.as_str())) {
        return fault(
            &path,
            "its columns are not those of its table; `tracemill compact` may be unfinished".to_owned(),
        );
    }
    let mut rows = 0;
    for &id in ids {
        while let Some((_, taken)) = cursor.take(id)? {
            rows += taken.len() as u64;
        }
    }
    cursor.expect_end()?;
    if rows == listed.rows {
        Ok(())
    } else {
        fault(&path, format!("it has {rows} rows, and its manifest says {}", listed.rows))
    }
}

/// The files in table folders that no manifest lists. A query would read them, or fail on them.
fn strangers(layout: &Layout, manifests: &[Manifest]) -> Result<Vec<PathBuf>> {
    let mut replaced = Vec::new();
    for name in manifests.iter().flat_map(|manifest| &manifest.replaces) {
        replaced.extend(layout.manifest(name)?);
    }
    let listed: HashSet<_> = (manifests.iter().chain(&replaced))
        .flat_map(|manifest| manifest.files.iter().map(|file| layout.placed_file(manifest, &file.table)))
        .collect();
    let tables = disk::records(&layout.schemas())?;
    let entries = tables
        .iter()
        .flat_map(|(table, _)| walkdir::WalkDir::new(layout.root().join(table)).sort_by_file_name());
    let files =
        entries.flatten().filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path);
    Ok(files
        .filter(|path| {
            !(listed.contains(path) || path.ends_with(STAND_IN) && TableCursor::of_empty_file(path).is_some())
        })
        .collect())
}

pub(crate) fn verify(layout: &Layout) -> Result<Verification> {
    let identity = layout.existing_options()?.identity;
    let mut found = Verification::default();
    found.note(archives::load(layout))?;
    for problem in found.note(shards::unfinished(layout))?.into_iter().flatten() {
        found.faults.push(Fault { path: shards::path(layout), problem });
    }
    let Some(manifests) = found.note(layout.manifests())? else { return Ok(found) };
    let mut sound = Vec::new();
    for manifest in &manifests {
        found.files += manifest.files.len();
        found.sources += manifest.sources();
        found.unfinished_commits += usize::from(layout.staging().join(&manifest.segment).exists());
        let faults = found.faults.len();
        for file in &manifest.files {
            found.note(check_bytes(layout, manifest, file))?;
        }
        if found.faults.len() == faults
            && let Some(ids) = found.note(source_ids(layout, manifest))?
        {
            for file in &manifest.files {
                found.note(check_rows(layout, manifest, file, &ids))?;
            }
            sound.push(manifest.clone());
        }
    }
    for path in strangers(layout, &manifests)? {
        found.faults.push(Fault { path, problem: "no manifest lists it".to_owned() });
    }
    for repeat in
        found.note(Index::load(layout, &sound, identity, &Run::default()))?.iter().flat_map(Index::repeats)
    {
        found.faults.push(Fault {
            path: layout.placed_file(&sound[repeat.segment as usize], SOURCES.name()),
            problem: format!(
                "the source {} is there twice; `tracemill compact` drops the later copy",
                repeat.id
            ),
        });
    }
    Ok(found)
}
