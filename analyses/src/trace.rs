//! What a trace tells beyond its profile: the waits and, for a report, two pictures of fixed size.

use arrow_array::RecordBatch;
use foldhash::{HashMap, HashSet};
use tracemill_aggregators::otf2::timeline::Bins;
use tracemill_aggregators::otf2::waits::Communication;
use tracemill_aggregators::otf2::{Waits, seconds, value_at};
use tracemill_core::{Aggregator, Columns, Result, Selection, SourceInfo, Table, select};
use tracemill_parsers::otf2::tables::{calls, locations, messages, regions, streams, traces};
use tracemill_parsers::otf2::{CALLS, LOCATIONS, MESSAGES, REGIONS, STREAMS, TRACES};

use crate::model::Class;
use crate::model::class::Traits;
use crate::view::View;
use crate::waited::Waited;

/// More ranks than this share the rows of a picture.
const MOST_ROWS: usize = 32;
pub(crate) const STEPS: usize = 120;

pub(crate) fn needs(waits: &Waits, has_pictures: bool) -> Result<Vec<Selection>> {
    let pictured = [
        select!(TRACES, traces::{length_ns})?,
        select!(LOCATIONS, locations::{location_id, rank, thread, r#type})?,
        select!(REGIONS, regions::{region, paradigm, role, file})?,
        select!(CALLS, calls::{location_id, region, depth, start_ns, duration_ns, exclusive_ns})?,
        select!(MESSAGES, messages::{direction, sender, receiver, bytes})?,
    ];
    let flushes = select!(STREAMS, streams::{flush_ns})?;
    Ok(waits
        .needs()?
        .into_iter()
        .chain([flushes])
        .chain(pictured.into_iter().filter(|_| has_pictures))
        .collect())
}

#[derive(Debug, Default)]
pub(crate) struct Pictures {
    pub(crate) ranks: usize,
    /// The time of the ranks' first threads, by row and class. That of computation is all their time in any call.
    pub(crate) activity: Bins<(usize, Class)>,
    /// The messages and their bytes, by the rows of the sender and of the receiver.
    pub(crate) traffic: HashMap<[usize; 2], [f64; 2]>,
    main_threads: HashMap<u64, i32>,
    classes: HashMap<String, Class>,
}

impl Pictures {
    pub(crate) fn ranks_per_row(&self) -> usize {
        self.ranks.div_ceil(MOST_ROWS).max(1)
    }

    fn add_calls(&mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (names, depths, starts) =
            (columns.get(calls::region)?, columns.get(calls::depth)?, columns.get(calls::start_ns)?);
        let (durations, exclusives) = (columns.get(calls::duration_ns)?, columns.get(calls::exclusive_ns)?);
        let mut classes = HashMap::default();
        for (row, location) in columns.get(calls::location_id)?.values().iter().enumerate() {
            let Some(&rank) = self.main_threads.get(location) else { continue };
            let (place, start) = (rank as usize / self.ranks_per_row(), starts.value(row));
            if depths.value(row) == 0 {
                self.activity.add(
                    (place, Class::Computation),
                    start,
                    start.saturating_add(durations.value(row)),
                );
            }
            // The calls of a runtime seldom have others inside them.
            if let Some(class) = *classes
                .entry(names.number(row))
                .or_insert_with(|| self.classes.get(names.value(row)).copied())
            {
                self.activity.add((place, class), start, start.saturating_add(exclusives.value(row)));
            }
        }
        Ok(())
    }

    fn add_messages(&mut self, rows: &RecordBatch) -> Result<()> {
        let (columns, per_row) = (Columns::new(rows), self.ranks_per_row());
        let (directions, lengths) = (columns.get(messages::direction)?, columns.get(messages::bytes)?);
        let ends = [columns.get(messages::sender)?, columns.get(messages::receiver)?];
        for row in (0..rows.num_rows()).filter(|&row| directions.value(row) == "send") {
            let place = |ranks| {
                value_at(ranks, row)
                    .and_then(|rank: i32| usize::try_from(rank).ok())
                    .filter(|&rank| rank < self.ranks)
            };
            let [Some(sender), Some(receiver)] = ends.map(place) else { continue };
            let [messages, bytes] = self.traffic.entry([sender / per_row, receiver / per_row]).or_default();
            (*messages, *bytes) = (*messages + 1.0, *bytes + value_at(lengths, row).unwrap_or(0) as f64);
        }
        Ok(())
    }

    fn fold(&mut self, table: &Table, rows: &RecordBatch) -> Result<()> {
        let (columns, each) = (Columns::new(rows), 0..rows.num_rows());
        if *table == *TRACES {
            self.activity = Bins::new(0, columns.at(traces::length_ns, 0)?.unwrap_or(0), STEPS);
        } else if *table == *LOCATIONS {
            let (ids, ranks) = (columns.get(locations::location_id)?, columns.get(locations::rank)?);
            let (threads, kinds) = (columns.get(locations::thread)?, columns.get(locations::r#type)?);
            for row in each.filter(|&row| threads.value(row) == 0 && kinds.value(row) == "cpu thread") {
                let Some(rank) = value_at(ranks, row).filter(|&rank| rank >= 0) else { continue };
                self.main_threads.insert(ids.value(row), rank);
                self.ranks = self.ranks.max(rank as usize + 1);
            }
        } else if *table == *REGIONS {
            let (names, files) = (columns.get(regions::region)?, columns.get(regions::file)?);
            let (paradigms, roles) = (columns.get(regions::paradigm)?, columns.get(regions::role)?);
            for row in each {
                let class =
                    Traits::of_region(names.value(row), paradigms.get(row), roles.get(row), files.get(row))
                        .class;
                self.classes
                    .extend((class != Class::Computation).then(|| (names.value(row).to_owned(), class)));
            }
        } else if *table == *CALLS {
            self.add_calls(rows)?;
        } else if *table == *MESSAGES {
            self.add_messages(rows)?;
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
pub(crate) struct TraceFacts {
    pub(crate) waited: Waited,
    /// In seconds, of any location.
    pub(crate) longest_flush: f64,
    pub(crate) pictures: Option<Pictures>,
}

impl TraceFacts {
    pub(crate) fn memory(&self) -> usize {
        const PER_RANK: usize = 32;
        let of_places = self
            .waited
            .places
            .iter()
            .map(|place| place.path.len() + PER_RANK * (place.by_rank.ranks() + place.by_cause.ranks()));
        of_places.sum::<usize>()
            + self
                .pictures
                .as_ref()
                .map_or(0, |pictures| pictures.activity.sums.len() * STEPS * size_of::<i64>())
    }
}

#[derive(Debug, Default)]
pub(crate) struct OpenTrace {
    communication: Communication,
    facts: TraceFacts,
}

impl OpenTrace {
    pub(crate) fn fold(
        &mut self,
        waits: &Waits,
        has_pictures: bool,
        table: &Table,
        rows: &RecordBatch,
    ) -> Result<()> {
        if *table == *STREAMS {
            let longest = Columns::new(rows).get(streams::flush_ns)?.values().iter().copied().max();
            self.facts.longest_flush = self.facts.longest_flush.max(seconds(longest.unwrap_or(0)));
        }
        if has_pictures {
            self.facts.pictures.get_or_insert_default().fold(table, rows)?;
        }
        waits.fold(&mut self.communication, table, rows)
    }

    pub(crate) fn finish(mut self, waits: &Waits, view: &View, source: &SourceInfo) -> Result<TraceFacts> {
        let tree = &self.communication.tree;
        let is_in_view = |path: &&_| {
            let has = |patterns: &crate::view::Patterns| {
                tree.regions_of(path).any(|region| patterns.matches(region))
            };
            !has(&view.without) && (view.focus.is_empty() || has(&view.focus))
        };
        let in_view: Option<HashSet<_>> = view
            .narrows()
            .then(|| tree.paths.values().filter(is_in_view).map(|path| path.text.clone()).collect());
        let is_wanted = |path: &str, rank: Option<i32>| {
            in_view.as_ref().is_none_or(|paths| paths.contains(path))
                && rank.is_none_or(|rank| view.ranks.has(rank.into()))
        };
        let mut rows = Default::default();
        waits.merge(&mut rows, source, self.communication)?;
        self.facts.waited = Waited::of(&waits.finish(rows)?, is_wanted)?;
        if let Some(pictures) = &mut self.facts.pictures {
            (pictures.main_threads, pictures.classes) = Default::default();
        }
        Ok(self.facts)
    }
}
