//! Keeps what is intact of a segment that has damaged files.

use tracemill_core::{Cause, Damage, PARAMS, Result, Run, SOURCES, Severity, SourceInfo, Status, Table};

use super::recover::{recover_sources, rows_by_source};
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::read::sources::for_each_source;
use crate::dataset::write::rewrite::{Edits, rewrite};

/// Stages the segment that replaces `old`, without these tables. Returns it with the number of sources that have lost rows.
pub(super) fn salvage(
    layout: &Layout,
    run: &Run,
    old: &Manifest,
    lost: &[String],
) -> Result<(Manifest, u64)> {
    let mut intact = old.clone();
    intact.files.retain(|file| !lost.contains(&file.table));
    if lost.iter().any(|table| table == SOURCES.name()) {
        let sources = recover_sources(layout, run, &intact)?;
        intact.retry = sources.iter().map(|source| source.id).collect();
        return Ok((
            rewrite(layout, run, &[(&intact, &Edits { sources: Some(&sources), ..Edits::default() })])?,
            old.sources(),
        ));
    }
    let rows = rows_by_source(layout, &intact)?;
    let rows_left = |source: &SourceInfo| rows.get(&source.id).copied().unwrap_or(0);
    let (lacks_params, lacks_notes) = (
        lost.iter().any(|table| table == PARAMS.name()),
        lost.iter().any(|table| Table::is_of_engine(table)),
    );
    let mut affected = Vec::new();
    for_each_source(layout, &intact, |source| {
        affected.extend((rows_left(&source) < source.rows || lacks_notes).then_some(source.id));
        Ok(())
    })?;
    let amend = |source: &mut SourceInfo| {
        if rows_left(source) < source.rows || lacks_params {
            let cause = Cause::Missing(format!(
                "its rows in the dataset's {} were lost, and return when it is converted again",
                lost.join(", ")
            ));
            source.diagnostics.push(Damage::from(cause).into_diagnostic(Severity::Error));
            source.rows = rows_left(source);
            source.status = if source.rows > 0 { Status::Partial } else { Status::Failed };
        }
    };
    intact.retry.extend(&affected);
    intact.retry.sort_unstable();
    intact.retry.dedup();
    Ok((
        rewrite(layout, run, &[(&intact, &Edits { amend: Some(&amend), ..Edits::default() })])?,
        affected.len() as u64,
    ))
}
