//! Checks a dataset's files against its manifests, and that no source is there twice.

use std::collections::HashMap;
use std::path::PathBuf;

use tracemill_core::{Error, Result, Run, SOURCES};

use super::shards;
use crate::dataset::format::disk::damaged;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::lock::ReadersLock;
use crate::dataset::format::manifest::{Manifest, TableFile};
use crate::dataset::read::cursor::TableCursor;
use crate::dataset::read::health::unlisted;
use crate::dataset::read::sources::{for_each_source, source_ids};
use crate::dataset::settle::Scope;
use crate::dataset::settle::copies::doubles;
use crate::dataset::settle::survey::Survey;
use crate::dataset::write::archives;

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
    /// Whether a run is at work or was killed, and has yet to drop sources. The next writer does that.
    pub is_unsettled: bool,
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

    fn note_all(&mut self, errors: Vec<Error>) -> Result<()> {
        errors.into_iter().try_for_each(|error| self.note::<()>(Err(error)).map(drop))
    }
}

/// The file must have its table's columns, its stated rows, and only the segment's sources, in their order.
fn check_rows(layout: &Layout, manifest: &Manifest, listed: &TableFile, ids: &[i64]) -> Result<()> {
    let path = layout.placed_file(manifest, &listed.table);
    let (whole, ids_only) = (
        TableCursor::open(layout, manifest, &listed.table, None)?,
        TableCursor::of_ids(layout, manifest, &listed.table)?,
    );
    let Some((whole, mut cursor)) = whole.zip(ids_only) else { return Ok(()) };
    let recorded = layout.stored_columns(&listed.table)?.unwrap_or_default();
    if !whole.column_names().eq(recorded.iter().map(|[name, _]| name.as_str())) {
        return Err(damaged(
            &path,
            "its columns are not those of its table, perhaps since an upgrade was stopped",
        ));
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
        Err(damaged(&path, format!("it has {rows} rows, and its manifest says {}", listed.rows)))
    }
}

/// An error for each source that doubles another.
fn check_copies(layout: &Layout, manifests: Vec<Manifest>) -> Result<Vec<Error>> {
    let survey = Survey::of(layout, &Run::default(), manifests, Vec::new(), Scope::All)?;
    let mut errors = Vec::new();
    for of_segment in doubles(&survey)?.chunk_by(|a, b| a.segment == b.segment) {
        let manifest = &survey.manifests[of_segment[0].segment as usize];
        let doubles: HashMap<_, _> = of_segment.iter().map(|held| (held.id, survey.is_new(held))).collect();
        for_each_source(layout, manifest, |source| {
            let (path, problem) = (
                layout.placed_file(manifest, SOURCES.name()),
                format!("the source {} is there twice", source.location()),
            );
            errors.extend(doubles.get(&source.id).map(|is_new| match is_new {
                true => Error::Dataset {
                    path,
                    reason: format!(
                        "{problem} until the conversion that is under way, or was killed, has finished"
                    ),
                },
                false => damaged(&path, problem),
            }));
            Ok(())
        })?;
    }
    Ok(errors)
}

pub(crate) fn verify(layout: &Layout) -> Result<Verification> {
    if !layout.is_begun() {
        return Err(layout.refuse("there is no dataset here"));
    }
    let (mut found, _lock) = (Verification::default(), ReadersLock::join(layout));
    found.is_unsettled = layout.unsettled_path().exists();
    found.note(layout.options())?;
    found.note(archives::load(layout))?;
    for problem in found.note(shards::unfinished(layout))?.into_iter().flatten() {
        found.faults.push(Fault { path: shards::path(layout), problem });
    }
    let Some(segments) = found.note(layout.segments())? else { return Ok(found) };
    // The listings come first, so that they fit the manifests even if a compaction starts beside this.
    let strangers = segments.strangers(layout, &layout.table_names(&segments.live)?);
    let misfits =
        segments.misfits(layout)?.into_iter().chain(strangers.iter().map(|path| unlisted(path))).collect();
    found.note_all(misfits)?;
    let mut sound = Vec::new();
    for manifest in segments.live {
        found.files += manifest.files.len();
        found.sources += manifest.sources();
        found.unfinished_commits += usize::from(layout.staging().join(&manifest.segment).exists());
        let faults = found.faults.len();
        for file in &manifest.files {
            found.note(layout.check_bytes(&manifest, file))?;
        }
        if found.faults.len() == faults
            && let Some(ids) = found.note(source_ids(layout, &manifest))?
        {
            for file in &manifest.files {
                found.note(check_rows(layout, &manifest, file, &ids))?;
            }
            sound.push(manifest);
        }
    }
    let copies = found.note(check_copies(layout, sound))?;
    found.note_all(copies.unwrap_or_default()).map(|()| found)
}
