//! The call paths that a trace's events have entered.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracemill_core::{Next, Rows, Unit};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::tables::callpaths;
use super::trace::Trace;
use super::values::UNDEFINED;
use crate::call_path::CallPath;

/// Recursion is looked for among so many callers, or a deep stack would take the square of its depth.
const MOST_CALLERS_SEARCHED: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub(super) struct Path {
    pub(super) id: i64,
    pub(super) parent: Option<u32>,
    /// Its position in the trace's, and the number of its name.
    pub(super) region: u32,
    pub(super) name: u32,
    pub(super) depth: i32,
    pub(super) is_recursive: bool,
}

/// Regions of one name make one path. A path is known by its position, and comes after its parent.
#[derive(Debug, Default)]
pub(super) struct Paths {
    pub(super) all: Vec<Path>,
    /// By the parent's position plus 1, and the region.
    index: HashMap<u64, u32>,
    by_id: HashMap<i64, u32>,
}

#[inline(always)]
fn key(parent: Option<u32>, region: u32) -> u64 {
    parent.map_or(0, |parent| u64::from(parent) + 1) << u32::BITS | u64::from(region)
}

impl Paths {
    #[inline(always)]
    pub(super) fn below(&mut self, parent: Option<u32>, region: u32, trace: &Trace) -> u32 {
        self.known(parent, region).unwrap_or_else(|| {
            let path = self.add(parent, region, trace);
            *self.index.entry(key(parent, region)).or_insert(path)
        })
    }

    #[inline(always)]
    pub(super) fn known(&self, parent: Option<u32>, region: u32) -> Option<u32> {
        self.index.get(&key(parent, region)).copied()
    }

    #[cold]
    fn add(&mut self, parent: Option<u32>, region: u32, trace: &Trace) -> u32 {
        let (above, entered) =
            (parent.map(|parent| self.all[parent as usize]), &trace.regions[region as usize]);
        let id = xxh3_64_with_seed(
            &entered.name_hash.to_le_bytes(),
            above.map_or(0, |above| above.id.cast_unsigned()),
        )
        .cast_signed();
        let path = *self.by_id.entry(id).or_insert_with(|| {
            let callers = std::iter::successors(above, |caller| Some(self.all[caller.parent? as usize]));
            let is_recursive = callers.take(MOST_CALLERS_SEARCHED).any(|caller| caller.name == entered.name);
            self.all.push(Path {
                id,
                parent,
                region,
                name: entered.name,
                depth: above.map_or(0, |above| above.depth + 1),
                is_recursive,
            });
            self.all.len() as u32 - 1
        });
        // So that the region does not depend on who was first.
        self.all[path as usize].region = self.all[path as usize].region.min(region);
        path
    }

    pub(super) fn memory(&self) -> usize {
        const PER_PATH: usize = 4 * size_of::<Path>();
        self.index.len() * PER_PATH
    }

    pub(super) fn merge(&mut self, other: &Self, trace: &Trace) {
        let mut places: Vec<u32> = Vec::with_capacity(other.all.len());
        for path in &other.all {
            places.push(self.below(path.parent.map(|parent| places[parent as usize]), path.region, trace));
        }
    }
}

/// Writes paths in pre-order, with siblings in the order of their names.
pub(super) struct PathRows {
    trace: std::sync::Arc<Trace>,
    paths: Vec<Path>,
    children: BTreeMap<Option<u32>, Vec<u32>>,
    pending: Vec<u32>,
    text: CallPath,
}

impl PathRows {
    pub(super) fn new(paths: Paths, trace: std::sync::Arc<Trace>) -> Self {
        let mut children = BTreeMap::<_, Vec<u32>>::new();
        paths
            .all
            .iter()
            .zip(0..)
            .for_each(|(path, position)| children.entry(path.parent).or_default().push(position));
        let name = |position: u32| trace.definitions.texts.text(paths.all[position as usize].name);
        children.values_mut().for_each(|siblings| siblings.sort_by(|&a, &b| name(b).cmp(name(a))));
        Self {
            pending: children.remove(&None).unwrap_or_default(),
            children,
            paths: paths.all,
            trace,
            text: CallPath::default(),
        }
    }
}

impl Unit for PathRows {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        while let Some(position) = self.pending.pop() {
            let (path, trace) = (self.paths[position as usize], &self.trace);
            let row = callpaths::Values {
                path_id: path.id,
                parent_id: path.parent.map(|parent| self.paths[parent as usize].id),
                depth: path.depth,
                region: trace.text(path.name),
                region_id: Some(trace.regions[path.region as usize].id)
                    .filter(|&id| id != UNDEFINED)
                    .map(u64::cast_signed),
                is_recursive: path.is_recursive,
                path: self.text.enter(path.depth as usize, trace.definitions.texts.text(path.name)),
            };
            callpaths::row(out, row);
            self.pending.extend(self.children.remove(&Some(position)).unwrap_or_default());
            if out.is_full() {
                return Ok(vec![self]);
            }
        }
        Ok(Vec::new())
    }
}
