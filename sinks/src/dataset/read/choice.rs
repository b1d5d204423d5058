//! Which sources of a segment meet some criteria, and which rows of a file are theirs.

use std::collections::HashSet;

use tracemill_core::tables::sources;
use tracemill_core::{Columns, Criteria, Result, SOURCES, SourceInfo, select};

use super::cursor::TableCursor;
use super::sources::Recalled;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;

/// Some sources of a segment.
#[derive(Default)]
pub(crate) struct Choice {
    /// Of all its sources, in their order.
    order: Vec<i64>,
    chosen: HashSet<i64>,
}

/// Keeps the allocation, since nearly every source is passed over.
fn assign(text: &mut Option<String>, value: Option<&str>) {
    match value {
        Some(value) => value.clone_into(text.get_or_insert_default()),
        None => *text = None,
    }
}

impl Choice {
    /// Reads only the columns that the criteria can look at.
    pub(crate) fn of(
        layout: &Layout,
        manifest: &Manifest,
        criteria: &Criteria,
        recalled: &Recalled,
    ) -> Result<Self> {
        let wanted = if criteria.has_globs() {
            select!(SOURCES, sources::{modified, started, user, uid, job, program, path, member})?
        } else {
            select!(SOURCES, sources::{modified, started, user, uid, job, program})?
        };
        let (mut choice, mut source) = (Self::default(), SourceInfo::default());
        let Some(mut cursor) = TableCursor::open(layout, manifest, SOURCES.name(), Some(wanted.schema()))?
        else {
            return Ok(choice);
        };
        while let Some(batch) = cursor.next_batch()? {
            let columns = Columns::new(&batch);
            let (users, programs) = (columns.get(sources::user)?, columns.get(sources::program)?);
            let times = columns.get(sources::modified)?.iter().zip(columns.get(sources::started)?);
            let numbers = columns.get(sources::uid)?.iter().zip(columns.get(sources::job)?);
            let places = columns.get(sources::path).ok().zip(columns.get(sources::member).ok());
            for (row, (&id, (times, numbers))) in cursor.ids().iter().zip(times.zip(numbers)).enumerate() {
                source.id = id;
                (source.modified, source.provenance.started) = times;
                (source.provenance.uid, source.provenance.job) = numbers;
                assign(&mut source.provenance.user, users.get(row));
                assign(&mut source.provenance.program, programs.get(row));
                if let Some((paths, members)) = places {
                    paths.value(row).clone_into(&mut source.path);
                    assign(&mut source.member, members.get(row));
                }
                recalled.apply(&mut source);
                choice.chosen.extend(criteria.takes(&source).then_some(id));
            }
            choice.order.extend(cursor.ids());
        }
        Ok(choice)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.chosen.is_empty()
    }

    pub(crate) fn is_all(&self) -> bool {
        self.chosen.len() == self.order.len()
    }

    pub(crate) fn has(&self, id: i64) -> bool {
        self.chosen.contains(&id)
    }

    /// The row groups that can have chosen rows, from the source that each begins with. `None` if those are out of order.
    pub(crate) fn row_groups(&self, first_ids: &[i64]) -> Option<Vec<usize>> {
        let (mut groups, mut rest) = (Vec::new(), &self.order[..]);
        for (group, first) in first_ids.iter().enumerate() {
            rest = &rest[rest.iter().position(|id| id == first)?..];
            let last = first_ids
                .get(group + 1)
                .map_or(Some(rest.len() - 1), |next| rest.iter().position(|id| id == next))?;
            groups.extend(rest[..=last].iter().any(|&id| self.has(id)).then_some(group));
        }
        Some(groups)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_row_groups_around_a_chosen_source_are_read() {
        let groups = |chosen: i64| {
            Choice { order: vec![9, 4, 7, 1, 8, 3], chosen: [chosen].into() }.row_groups(&[9, 7, 7, 8])
        };
        assert_eq!([4, 7, 1, 3].map(groups), [vec![0], vec![0, 1, 2], vec![2], vec![3]].map(Some));
    }
}
