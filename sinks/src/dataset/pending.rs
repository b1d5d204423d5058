//! What a run has read and not yet committed, by partition.
//!
//! One partition at a time is written straight to Parquet. The rows of the others wait in a spill file,
//! so neither open files nor memory grow with the number of partitions, in whatever order sources come.

use std::collections::{BTreeMap, HashSet};

use arrow_array::RecordBatch;
use tracemill_core::{Result, Run, Table};

use super::layout::Layout;
use super::manifest::{Manifest, SEGMENT_BYTES, SEGMENT_SOURCES, new_name};
use super::partition::Partition;
use super::segment::StagedSegment;
use super::spill::{Pieces, Spill};

/// A partition with this much waiting is worth a segment, and takes the place of the one being written.
const PROMOTION_BYTES: u64 = 64 << 20;
const MOST_SPILL_BYTES: u64 = 2 << 30;

/// The ids of sources to remove, by the position of the older segment that holds them.
pub(super) type Superseded = BTreeMap<u32, HashSet<i64>>;

/// What is known about the sources of a future segment.
#[derive(Default)]
pub(super) struct Account {
    pub(super) sources: u64,
    pub(super) retry: Vec<i64>,
    pub(super) supersedes: Superseded,
}

#[derive(Default)]
struct Waiting {
    account: Account,
    tables: Vec<(Table, Pieces)>,
}

pub(super) struct Pending {
    layout: Layout,
    run: Run,
    live: Option<(StagedSegment, Account)>,
    waiting: BTreeMap<Partition, Waiting>,
    spill: Option<Spill>,
}

impl Pending {
    pub(super) fn new(layout: &Layout, run: &Run) -> Self {
        Self { layout: layout.clone(), run: run.clone(), live: None, waiting: BTreeMap::new(), spill: None }
    }

    fn live_for(&mut self, partition: &Partition) -> Option<&mut (StagedSegment, Account)> {
        self.live.as_mut().filter(|(segment, _)| segment.manifest.partition == *partition)
    }

    pub(super) fn account(&mut self, partition: &Partition) -> &mut Account {
        match &mut self.live {
            Some((segment, account)) if segment.manifest.partition == *partition => account,
            _ => &mut self.waiting.entry(partition.clone()).or_default().account,
        }
    }

    pub(super) fn write(&mut self, partition: &Partition, table: &Table, batch: RecordBatch) -> Result<()> {
        if self.live.is_none() && self.spill.is_none() {
            self.promote(partition)?;
        }
        if let Some((segment, _)) = self.live_for(partition) {
            return segment.write(table.name(), batch);
        }
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::new(self.layout.staging())?),
        };
        let tables = &mut self.waiting.entry(partition.clone()).or_default().tables;
        let position = tables.iter().position(|(known, _)| known == table).unwrap_or_else(|| {
            tables.push((table.clone(), Pieces::default()));
            tables.len() - 1
        });
        spill.put(&batch, &mut tables[position].1)
    }

    pub(super) fn deserves_promotion(&self, partition: &Partition) -> bool {
        let bytes = |waiting: &Waiting| waiting.tables.iter().map(|(_, pieces)| pieces.bytes()).sum::<u64>();
        self.waiting.get(partition).is_some_and(|waiting| bytes(waiting) >= PROMOTION_BYTES)
    }

    /// Starts the partition's segment with what has waited. No other may be open.
    pub(super) fn promote(&mut self, partition: &Partition) -> Result<()> {
        let manifest = Manifest {
            segment: new_name(self.run.shard()),
            partition: partition.clone(),
            formats: self.run.readable_kinds().map(str::to_owned).collect(),
            ..Manifest::default()
        };
        let mut segment = StagedSegment::new(&self.layout, &self.run, manifest)?;
        let Waiting { account, tables } = self.waiting.remove(partition).unwrap_or_default();
        if let Some(spill) = &self.spill {
            for (table, pieces) in &tables {
                spill.take(table, pieces, |batch| segment.write(table.name(), batch))?;
            }
        }
        if self.waiting.is_empty() {
            self.spill = None;
        }
        self.live = Some((segment, account));
        Ok(())
    }

    pub(super) fn is_full(&self) -> bool {
        let is_whole = |(segment, account): &(StagedSegment, Account)| {
            account.sources >= SEGMENT_SOURCES || segment.written_bytes() >= SEGMENT_BYTES
        };
        self.live.as_ref().is_some_and(is_whole)
            || self.spill.as_ref().is_some_and(|spill| spill.len() >= MOST_SPILL_BYTES)
    }

    pub(super) fn take_live(&mut self) -> Option<(StagedSegment, Account)> {
        self.live.take()
    }

    pub(super) fn first_waiting(&self) -> Option<Partition> {
        self.waiting.keys().next().cloned()
    }
}
