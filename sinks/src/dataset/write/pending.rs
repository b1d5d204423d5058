//! What a run has read and not yet committed, by partition.
//!
//! One partition at a time is written straight to Parquet. The rows of the others wait in a spill,
//! so neither open files nor memory grow with the number of partitions, in whatever order sources come.

use std::collections::BTreeMap;
use std::sync::Arc;

use tracemill_core::{Call, Chunk, Queue, Result, Run, Table};

use super::segment::StagedSegment;
use super::sorting::{Share, Sorted};
use super::spill::{self, Piece, Spill};
use super::staging::Staging;
use crate::dataset::format::anonymize::Key;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::{Dates, Manifest, SEGMENT_BYTES, SEGMENT_SOURCES, new_name};
use crate::dataset::format::partition::Partition;

/// A partition with this much waiting is worth a segment, and takes the place of the one being written.
const PROMOTION_BYTES: u64 = 64 << 20;
/// What writing a segment needs of the budget. Half of any more holds waiting rows, which spares them the disk.
const WRITING_BYTES: usize = 128 << 20;
const MOST_SPILL_BYTES: u64 = 2 << 30;

/// What is known about the sources of a future segment.
#[derive(Default)]
pub(crate) struct Account {
    pub(crate) sources: u64,
    pub(crate) retry: Vec<i64>,
    pub(crate) dates: Dates,
}

#[derive(Default)]
pub(crate) struct Waiting {
    pub(crate) account: Account,
    pub(crate) tables: Vec<(Table, Vec<Piece>)>,
}

/// What a job has made of one partition's share of a chunk.
struct SortedShare {
    partition: Partition,
    /// Its part of the chunk's size.
    bytes: usize,
    tables: Result<Vec<(Table, Sorted)>>,
}

pub(crate) struct Pending {
    layout: Layout,
    run: Run,
    key: Option<Key>,
    sorting: Queue<Call<SortedShare>>,
    /// The size of the chunks in that queue.
    sorting_bytes: usize,
    live: Option<(StagedSegment, Account)>,
    waiting: BTreeMap<Partition, Waiting>,
    spill: Option<Arc<Spill>>,
}

impl Pending {
    pub(crate) fn new(layout: &Layout, run: &Run, key: Option<Key>) -> Self {
        Self {
            layout: layout.clone(),
            run: run.clone(),
            key,
            sorting: run.queue(),
            sorting_bytes: 0,
            live: None,
            waiting: BTreeMap::new(),
            spill: None,
        }
    }

    pub(crate) fn account(&mut self, partition: &Partition) -> &mut Account {
        match &mut self.live {
            Some((segment, account)) if segment.manifest.partition == *partition => account,
            _ => &mut self.waiting.entry(partition.clone()).or_default().account,
        }
    }

    /// Takes some spans of a chunk, by their partitions.
    pub(crate) fn write(&mut self, chunk: &Chunk, shares: BTreeMap<Partition, Share>) -> Result<()> {
        let shared_chunk = std::cell::LazyCell::new(|| Arc::new(chunk.clone()));
        for (partition, share) in shares {
            if self.live.is_none() && self.spill.is_none() {
                self.promote(&partition)?;
            }
            let is_live =
                self.live.as_ref().is_some_and(|(segment, _)| segment.manifest.partition == partition);
            if is_live && self.key.is_none() && share.is_most_of(chunk) && self.sorting.is_empty() {
                // Slicing takes less than a job would.
                self.place(&partition, share.sort(chunk, None, None)?)?;
                continue;
            }
            if !is_live && self.spill.is_none() {
                let spare = self.run.memory().saturating_sub(WRITING_BYTES) / 2;
                self.spill = Some(Arc::new(Spill::new(self.layout.staging(), spare)?));
            }
            let (key, spill) = (self.key.clone(), self.spill.clone().filter(|_| !is_live));
            let (chunk, bytes) =
                (Arc::clone(&shared_chunk), chunk.memory() / chunk.spans().len() * share.spans());
            self.sorting_bytes += bytes;
            self.sorting.push(Call::new(bytes, move || SortedShare {
                partition,
                bytes,
                tables: share.sort(&chunk, key.as_ref(), spill.as_deref()),
            }));
            while (self.sorting.is_full() || self.sorting_bytes > self.run.memory() / 4)
                && self.place_next()?
            {}
        }
        Ok(())
    }

    /// Waits for the oldest share, and returns whether there was one.
    fn place_next(&mut self) -> Result<bool> {
        let Some(SortedShare { partition, bytes, tables }) = self.sorting.pop() else { return Ok(false) };
        self.sorting_bytes -= bytes;
        self.place(&partition, tables?).map(|()| true)
    }

    fn place(&mut self, partition: &Partition, tables: Vec<(Table, Sorted)>) -> Result<()> {
        for (table, rows) in tables {
            match rows {
                Sorted::Ready(batch) => {
                    let (segment, _) = self.live.as_mut().expect("a segment stays until its rows are placed");
                    segment.write(table.name(), batch)?;
                }
                Sorted::Spilled(piece) => {
                    let tables = &mut self.waiting.entry(partition.clone()).or_default().tables;
                    match tables.iter_mut().find(|(known, _)| *known == table) {
                        Some((_, pieces)) => pieces.push(piece),
                        None => tables.push((table, vec![piece])),
                    }
                }
            }
        }
        Ok(())
    }

    pub(crate) fn deserves_promotion(&self, partition: &Partition) -> bool {
        let bytes =
            |waiting: &Waiting| waiting.tables.iter().map(|(_, pieces)| spill::bytes_of(pieces)).sum::<u64>();
        self.waiting.get(partition).is_some_and(|waiting| bytes(waiting) >= PROMOTION_BYTES)
    }

    fn new_manifest(&self, partition: Partition) -> Manifest {
        Manifest::new(
            new_name(self.run.shard()),
            partition,
            self.run.readable_kinds().map(str::to_owned).collect(),
        )
    }

    /// Starts the partition's segment with what has waited. Any other must have been taken.
    pub(crate) fn promote(&mut self, partition: &Partition) -> Result<()> {
        let mut segment = StagedSegment::new(&self.layout, &self.run, self.new_manifest(partition.clone()))?;
        let Waiting { account, tables } = self.waiting.remove(partition).unwrap_or_default();
        for ((table, pieces), spill) in tables.iter().zip(self.spill.iter().cycle()) {
            let mut queue = self.run.queue();
            let mut write = |batch: Result<_>| segment.write(table.name(), batch?);
            for pieces in spill::batches_of(pieces) {
                let (spill, table, pieces) = (spill.clone(), table.clone(), pieces.to_vec());
                queue.push(Call::new(2 * spill::bytes_of(&pieces) as usize, move || {
                    spill.take(&table, &pieces)
                }));
                queue.pop_if_full().map_or(Ok(()), &mut write)?;
            }
            std::iter::from_fn(|| queue.pop()).try_for_each(write)?;
        }
        if self.waiting.is_empty() {
            self.spill = None;
        }
        self.live = Some((segment, account));
        Ok(())
    }

    pub(crate) fn is_full(&self) -> bool {
        let is_whole = |(segment, account): &(StagedSegment, Account)| {
            account.sources >= SEGMENT_SOURCES || segment.written_bytes() >= SEGMENT_BYTES
        };
        self.live.as_ref().is_some_and(is_whole)
            || self.spill.as_ref().is_some_and(|spill| spill.len() >= MOST_SPILL_BYTES)
    }

    /// The segment that is being written, with all its rows so far.
    pub(crate) fn take_live(&mut self) -> Result<Option<(StagedSegment, Account)>> {
        while self.place_next()? {}
        Ok(self.live.take())
    }

    /// Every partition that waits.
    pub(crate) fn take_waiting(&mut self) -> Result<Staging> {
        while self.place_next()? {}
        let waiting = std::mem::take(&mut self.waiting).into_iter();
        let segments = waiting.map(|(partition, waiting)| (self.new_manifest(partition), waiting)).collect();
        Ok(Staging::new(&self.layout, &self.run, self.spill.take(), segments))
    }
}
