//! Which shards of a sharded run have finished, so that `verify` can name those that have not.
//!
//! Shards share nothing but the dataset, and the same command runs again every night. A shard that finishes
//! again, and has found other inputs than before, is therefore what begins a new run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tracemill_core::{Result, Run, Shard};
use xxhash_rust::xxh3::xxh3_64;

use crate::dataset::format::anonymize::Key;
use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::lock::Turn;
use crate::dataset::write::store::Store;

const MOST_NAMED: usize = 20;

#[derive(Serialize, Deserialize)]
struct Finish {
    /// A hash of the paths that it found.
    listing: u64,
    /// Its place among the run's finishes, from 1.
    order: u64,
}

/// The latest sharded run over some inputs.
#[derive(Serialize, Deserialize)]
struct ShardedRun {
    /// Hashes of the path that holds its inputs, and of each folder above that. None for lists and streams.
    ancestry: Vec<i64>,
    /// A hash of its formats and globs.
    scope: u64,
    count: u32,
    finishes: u64,
    finished: BTreeMap<u32, Finish>,
}

pub(crate) fn path(layout: &Layout) -> PathBuf {
    layout.internal("shards.json")
}

fn load(layout: &Layout) -> Result<Vec<ShardedRun>> {
    Ok(disk::read_json(&path(layout))?.unwrap_or_default())
}

impl ShardedRun {
    fn is_complete(&self) -> bool {
        self.finished.len() as u64 >= self.count.into()
    }

    fn lies_within(&self, ancestry: &[i64]) -> bool {
        self.ancestry.is_empty() || ancestry.first().is_some_and(|root| self.ancestry.contains(root))
    }
}

/// In words, each run that some shards have not finished.
pub(crate) fn unfinished(layout: &Layout) -> Result<Vec<String>> {
    let describe = |run: ShardedRun| {
        let missing = (0..run.count).filter(|index| !run.finished.contains_key(index));
        let named: Vec<_> = missing.take(MOST_NAMED).map(|index| format!("{index}/{}", run.count)).collect();
        let count = run.count as usize - run.finished.len();
        format!(
            "{count} of {} shards never finished ({}{}), so sources may be missing; run those, or convert the same inputs without --shard",
            run.count,
            named.join(", "),
            if count > named.len() { ", ..." } else { "" },
        )
    };
    Ok(load(layout)?.into_iter().filter(|run| !run.is_complete()).map(describe).collect())
}

/// A writer's part in the record.
pub(crate) struct Attendance {
    ancestry: Vec<i64>,
    scope: u64,
    /// The run's finishes before this shard began.
    finishes_before: u64,
    /// What this shard found when it last finished.
    earlier_listing: Option<u64>,
}

impl Attendance {
    pub(crate) fn begin(store: &Store, run: &Run, key: Option<&Key>, _turn: &Turn) -> Result<Self> {
        let hash = |path: &Path| {
            let hash = xxh3_64(path.as_os_str().as_encoded_bytes()).cast_signed();
            key.map_or(hash, |key| key.id(hash))
        };
        let ancestry = run.root().into_iter().flat_map(Path::ancestors).map(hash).collect();
        let mut attendance = Self {
            ancestry,
            scope: hash(run.scope().as_ref()).cast_unsigned(),
            finishes_before: 0,
            earlier_listing: None,
        };
        if let Some(shard) = store.shard {
            let mut runs = load(&store.layout)?;
            let own = attendance.own_run(&mut runs, shard);
            attendance.finishes_before = own.finishes;
            attendance.earlier_listing = own.finished.remove(&shard.index()).map(|finish| finish.listing);
            store.write_json(&path(&store.layout), &runs)?;
        }
        Ok(attendance)
    }

    fn is_of(&self, run: &ShardedRun) -> bool {
        run.ancestry == self.ancestry && run.scope == self.scope
    }

    /// A run with another number of shards is superseded.
    fn own_run<'a>(&self, runs: &'a mut Vec<ShardedRun>, shard: Shard) -> &'a mut ShardedRun {
        runs.retain(|run| !self.is_of(run) || run.count == shard.count());
        let position = runs.iter().position(|run| self.is_of(run)).unwrap_or_else(|| {
            let (ancestry, scope, count) = (self.ancestry.clone(), self.scope, shard.count());
            runs.push(ShardedRun { ancestry, scope, count, finishes: 0, finished: BTreeMap::new() });
            runs.len() - 1
        });
        &mut runs[position]
    }

    /// To be called once everything that the run found is committed.
    pub(crate) fn finish(&self, store: &Store, run: &Run) -> Result<()> {
        if store.shard.is_none() && !path(&store.layout).exists() {
            return Ok(());
        }
        let _turn = Turn::wait(&store.layout)?;
        let mut runs = load(&store.layout)?;
        let mut is_complete = true;
        if let Some(shard) = store.shard {
            let (own, listing) = (self.own_run(&mut runs, shard), run.listing());
            if self.earlier_listing.is_some_and(|earlier| earlier != listing) {
                own.finished
                    .retain(|_, other| other.listing == listing || other.order > self.finishes_before);
            }
            own.finishes += 1;
            own.finished.insert(shard.index(), Finish { listing, order: own.finishes });
            is_complete = own.is_complete();
        }
        if is_complete {
            let is_covered = |other: &ShardedRun| {
                other.lies_within(&self.ancestry) && (other.scope == self.scope || !run.is_filtered())
            };
            runs.retain(|other| store.shard.is_some() && self.is_of(other) || !is_covered(other));
        }
        store.write_json(&path(&store.layout), &runs)
    }
}
