//! The rows of a trace's waits, added up in the ways that people ask for.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use tracemill_aggregators::otf2::value_at;
use tracemill_aggregators::otf2::waits::{Kind, wait_rows};
use tracemill_core::{Columns, Result};

/// The waits of one kind in one call path.
#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    pub(crate) kind: String,
    pub(crate) path: String,
    pub(crate) calls: i64,
    pub(crate) by_rank: ByRank,
    pub(crate) by_cause: ByRank,
}

/// Seconds.
#[derive(Clone, Debug, Default)]
pub(crate) struct ByRank(BTreeMap<i32, f64>);

impl ByRank {
    fn add(&mut self, rank: Option<i32>, seconds: f64) {
        *self.0.entry(rank.unwrap_or(-1)).or_default() += seconds;
    }

    pub(crate) fn total<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        parts.flat_map(|part| &part.0).for_each(|(&rank, &seconds)| total.add(Some(rank), seconds));
        total
    }

    pub(crate) fn ranks(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn sum(&self) -> f64 {
        self.0.values().sum::<f64>() + 0.0
    }

    /// From the most down.
    pub(crate) fn ranked(&self) -> Vec<(i32, f64)> {
        let mut ranks: Vec<_> = self.0.iter().map(|(&rank, &seconds)| (rank, seconds)).collect();
        ranks.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranks
    }

    pub(crate) fn most(&self) -> (i32, f64) {
        self.ranked().first().copied().unwrap_or_default()
    }
}

/// Those of one trace.
#[derive(Clone, Debug, Default)]
pub(crate) struct Waited {
    /// From the longest down.
    pub(crate) places: Vec<Place>,
    pub(crate) by_cause: ByRank,
    /// How often each thing was met that casts doubt on them.
    pub(crate) doubts: BTreeMap<String, i64>,
}

impl Waited {
    /// Of the rows whose call path and rank are wanted.
    pub(crate) fn of(rows: &RecordBatch, is_wanted: impl Fn(&str, Option<i32>) -> bool) -> Result<Self> {
        let columns = Columns::new(rows);
        let (kinds, paths, counts) =
            (columns.get(wait_rows::kind)?, columns.get(wait_rows::path)?, columns.get(wait_rows::count)?);
        let (ranks, causes) = (columns.get(wait_rows::rank)?, columns.get(wait_rows::waited_for)?);
        let (mut waited, mut places) = (Self::default(), BTreeMap::<_, Place>::new());
        for (row, &seconds) in columns.get(wait_rows::wait_s)?.values().iter().enumerate() {
            let (kind, path) = (kinds.value(row), paths.value(row));
            if !is_wanted(path, value_at(ranks, row)) {
                continue;
            }
            if kind != Kind::LateSender.name() && kind != Kind::Collective.name() {
                *waited.doubts.entry(kind.to_owned()).or_default() += counts.value(row);
                continue;
            }
            let place = places.entry((kind, path)).or_insert_with(|| Place {
                kind: kind.to_owned(),
                path: path.to_owned(),
                ..Place::default()
            });
            place.calls += counts.value(row);
            place.by_rank.add(value_at(ranks, row), seconds);
            place.by_cause.add(value_at(causes, row), seconds);
            waited.by_cause.add(value_at(causes, row), seconds);
        }
        waited.places = places.into_values().collect();
        waited.places.sort_by(|a, b| b.by_rank.sum().total_cmp(&a.by_rank.sum()));
        Ok(waited)
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Place> {
        self.places.iter().filter(move |place| place.kind == kind.name())
    }

    /// Such as `3 unmatched sends, 1 clock error`.
    pub(crate) fn doubts_in_words(&self) -> Option<String> {
        let each =
            self.doubts.iter().map(|(kind, &count)| crate::show::words::counted(count.cast_unsigned(), kind));
        each.reduce(|all, next| format!("{all}, {next}"))
    }
}
