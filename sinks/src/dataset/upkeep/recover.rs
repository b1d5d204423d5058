//! Works out the sources of a segment that has lost its file of them, so that their rows can stay.

use std::collections::{HashMap, HashSet, VecDeque};

use tracemill_core::{Cause, DIAGNOSTICS, Damage, Result, Run, Severity, SourceInfo, Status, Table};

use crate::dataset::format::identity::Identity;
use crate::dataset::format::journal::{Entry, Place};
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::read::cursor::TableCursor;
use crate::dataset::read::sources::Recalled;

/// The rows that each source has in these files, apart from the engine's tables.
pub(super) fn rows_by_source(layout: &Layout, manifest: &Manifest) -> Result<HashMap<i64, u64>> {
    let mut rows = HashMap::new();
    for file in manifest.files.iter().filter(|file| !Table::is_of_engine(&file.table)) {
        let Some(mut cursor) = TableCursor::of_ids(layout, manifest, &file.table)? else { continue };
        while cursor.next_batch()?.is_some() {
            for stretch in cursor.ids().chunk_by(|a, b| a == b) {
                *rows.entry(stretch[0]).or_default() += stretch.len() as u64;
            }
        }
    }
    Ok(rows)
}

/// An order of the sources that agrees with that of every file.
fn order(layout: &Layout, manifest: &Manifest) -> Result<Vec<i64>> {
    let (mut files, mut files_with) = (Vec::new(), HashMap::<i64, usize>::new());
    for file in manifest.files.iter().filter(|file| file.table != DIAGNOSTICS.name()) {
        let Some(mut cursor) = TableCursor::of_ids(layout, manifest, &file.table)? else { continue };
        let mut ids = Vec::new();
        while cursor.next_batch()?.is_some() {
            ids.extend(cursor.ids().chunk_by(|a, b| a == b).map(|stretch| stretch[0]));
        }
        ids.dedup();
        ids.iter().for_each(|&id| *files_with.entry(id).or_default() += 1);
        files.push(VecDeque::from(ids));
    }
    let mut order = Vec::new();
    loop {
        let heads = || files.iter().filter_map(|ids| ids.front().copied());
        let Some(next) = heads().find(|id| heads().filter(|head| head == id).count() == files_with[id])
        else {
            return Ok(order);
        };
        files.iter_mut().filter(|ids| ids.front() == Some(&next)).for_each(|ids| _ = ids.pop_front());
        order.push(next);
    }
}

/// Each has its path and hash from the journal, and its provenance from its format's tables.
pub(super) fn recover_sources(layout: &Layout, run: &Run, intact: &Manifest) -> Result<Vec<SourceInfo>> {
    let (options, rows) = (layout.existing_options()?, rows_by_source(layout, intact)?);
    let (mut sightings, mut hashed) = (HashMap::new(), HashSet::new());
    layout.read_journal(|_, entry| {
        match entry {
            Entry::Sighting(sighting) if rows.contains_key(&sighting.path_id) => {
                _ = sightings.insert(sighting.path_id, sighting)
            }
            Entry::Content(content) if !content.files.is_empty() && options.identity() != Identity::Path => {
                _ = hashed.insert(content.key)
            }
            _ => {}
        }
        Ok(())
    })?;
    let mut formats = HashMap::new();
    for format in run.formats() {
        let mut of_format = intact.clone();
        of_format.files.retain(|file| format.tables().iter().any(|table| table.name() == file.table));
        formats.extend(rows_by_source(layout, &of_format)?.into_keys().map(|id| (id, format.name())));
    }
    let recalled = Recalled::from_tables(layout, intact, run.shared_formats(), options.key_check.is_some())?;
    let recover = |id: i64| {
        let (mut source, sighting) = (SourceInfo::default(), sightings.get(&id));
        (source.id, source.rows, source.status) = (id, rows.get(&id).copied().unwrap_or(0), Status::Partial);
        source.format = formats.get(&id).map(|&name| name.to_owned());
        source.content_hash = sighting
            .map(|sighting| sighting.source)
            .filter(|key| hashed.contains(key))
            .map(|key| key.as_hash());
        source.path = match sighting.map(|sighting| &sighting.place) {
            Some(Place::Path(path)) => path.clone(),
            _ => format!("(lost {id})"),
        };
        let cause = Cause::Missing(
            "its row in the dataset's sources was lost, and returns when it is converted again".to_owned(),
        );
        source.diagnostics.push(Damage::from(cause).into_diagnostic(Severity::Error));
        recalled.apply(&mut source);
        source
    };
    Ok(order(layout, intact)?.into_iter().map(recover).collect())
}
