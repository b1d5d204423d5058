//! What all the units of one trace have in common.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use tracemill_core::{Cause, Damage, LAST_TURN, Lease, Limit, Next, Rows, Source, SourceFile, Unit};

use super::paths::{PathRows, Paths};
use super::reader::Reader;
use super::tables::CALLPATHS;
use super::trace::Trace;

/// What a user should know of the whole trace.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub(super) repaired: u64,
    pub(super) stray_leaves: u64,
    pub(super) dangling: u64,
    pub(super) unknown_peers: u64,
    pub(super) longest_flush_ns: i64,
}

impl Totals {
    pub(super) fn add_location(&mut self, reader: &Reader) {
        let repairs = reader.stack.repairs;
        self.add(&Self {
            repaired: repairs.renamed + repairs.closed_by_outer_leave + repairs.left_open,
            stray_leaves: repairs.leave_without_enter,
            dangling: reader.dangling,
            unknown_peers: 0,
            longest_flush_ns: reader.flush_ns,
        });
    }

    fn add(&mut self, other: &Self) {
        self.repaired += other.repaired;
        self.stray_leaves += other.stray_leaves;
        self.dangling += other.dangling;
        self.unknown_peers += other.unknown_peers;
        self.longest_flush_ns = self.longest_flush_ns.max(other.longest_flush_ns);
    }
}

pub(super) struct Shared {
    pub(super) trace: Arc<Trace>,
    pub(super) source: Source,
    /// The position of each location's `evt` and `def` among the source's files.
    pub(super) files: HashMap<(u64, &'static str), usize>,
    pub(super) event_chunk_bytes: u64,
    pub(super) definition_chunk_bytes: u64,
    pub(super) may_rename: bool,
    pub(super) until_ns: i64,
    pub(super) gathered: Mutex<(Paths, Totals)>,
    pub(super) _lease: Lease,
}

impl Shared {
    pub(super) fn file_of(&self, location: u64, extension: &'static str) -> Option<&SourceFile> {
        self.files.get(&(location, extension)).map(|&position| &self.source.files()[position])
    }

    /// Takes what a process has found. The result does not depend on the order.
    pub(super) fn add(&self, paths: &Paths, totals: &Totals) {
        let (all_paths, all_totals) = &mut *self.gathered.lock().unwrap_or_else(PoisonError::into_inner);
        all_paths.merge(paths, &self.trace);
        all_totals.add(totals);
    }
}

/// Writes what is known once every location has been read.
pub(super) struct Conclusion(pub(super) Arc<Shared>);

impl Unit for Conclusion {
    fn turn(&self) -> u64 {
        LAST_TURN
    }

    fn run(self: Box<Self>, out: &mut Rows) -> Next {
        let (paths, totals) =
            std::mem::take(&mut *self.0.gathered.lock().unwrap_or_else(PoisonError::into_inner));
        if totals.dangling > 0 {
            let what = format!(
                "events name regions or metrics that are not defined: {}; copy the definitions again, from the same run",
                totals.dangling
            );
            out.report(Cause::Missing(what).into());
        }
        let mut warn =
            |is_due: bool, text: String| is_due.then(|| out.warn(Damage::from(Cause::Ambiguous(text))));
        warn(
            totals.repaired + totals.stray_leaves > 0 && self.0.until_ns == i64::MAX,
            format!(
                "calls without a Leave of their own, which are marked as repaired: {}; Leaves of no call: {}",
                totals.repaired, totals.stray_leaves
            ),
        );
        warn(
            totals.unknown_peers > 0,
            format!("messages whose other rank the definitions do not tell: {}", totals.unknown_peers),
        );
        warn(
            totals.longest_flush_ns > 0,
            format!(
                "the measurement stopped a location for {:?} to write its buffer, which distorts the run; give it a larger one, as with SCOREP_TOTAL_MEMORY, or filter small regions",
                std::time::Duration::from_nanos(totals.longest_flush_ns.cast_unsigned())
            ),
        );
        out.limits().check(Limit::DefinitionBytes, paths.memory() as u64)?;
        Ok(if out.wants(&CALLPATHS) {
            vec![Box::new(PathRows::new(paths, self.0.trace.clone()))]
        } else {
            Vec::new()
        })
    }
}
