//! The traits that a format implements.

use std::sync::Arc;

use arrow_array::RecordBatch;

use crate::rows::{Provenance, Rows};
use crate::schema::{Damage, Limit, Result, Table};
use crate::source::{Group, Listing, Source};

/// How sure a [`Format`] is that a file is its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Claim {
    /// The content is this format's.
    Content,
    /// Only the name is. If nothing else claims the file, this format opens it and says what is wrong.
    Name,
}

/// A file format. It opens no file itself, and inherits discovery, containers, threads and limits.
pub trait Format: Send + Sync {
    /// The short name that appears in `sources.format`.
    fn name(&self) -> &str;

    /// The tables that it fills, with definitions before their uses.
    fn tables(&self) -> &[Table];

    /// The settings that change its rows, in words; empty for the defaults. A dataset records them, and
    /// refuses to mix rows that were made with others.
    fn options(&self) -> String {
        String::new()
    }

    /// Itself with the settings that [`options`](Self::options) put into these words, so that a dataset can remember them.
    fn with_options(&self, _words: &str) -> Option<Arc<dyn Format>> {
        None
    }

    /// The limits that it has besides the common ones, so that a user can raise them by name.
    fn limits(&self) -> &[Limit] {
        &[]
    }

    /// Judges a file by its name and its first 4 KiB.
    ///
    /// It sees each layer of a compressed file before the layer is opened. The name has lost the
    /// suffix of any layer that was.
    fn detect(&self, name: &str, prefix: &[u8]) -> Option<Claim>;

    /// For a file that no format reads, though it comes from this one's tools: what it is, and what to do.
    fn explain(&self, _name: &str, _prefix: &[u8]) -> Option<String> {
        None
    }

    /// Whether a folder's entry of this name may belong to a run made of many files. A subfolder is offered as
    /// `name/` and, if accepted, its entries as `name/entry`.
    ///
    /// A tar cannot be listed before it is read, so only such members are held back for [`group`](Self::group).
    fn in_run(&self, _name: &str) -> bool {
        false
    }

    /// Which entries of a folder make one source each. By default, all that [`in_run`](Self::in_run) accepts make one.
    ///
    /// A group becomes a source if [`detect`](Self::detect) knows the content of any of its files. What no format
    /// takes is read as single files and further folders. An anchor must get its group even if it is listed alone.
    fn group(&self, listing: &Listing<'_>) -> Vec<Group> {
        let own = listing.files().filter(|name| self.in_run(name)).map(str::to_owned);
        let folders = listing.folders().filter(|folder| self.in_run(&format!("{folder}/")));
        let below = folders.flat_map(|folder| listing.files_in(folder)).filter(|name| self.in_run(name));
        vec![Group::of_folder(own.chain(below))]
    }

    /// The anchor of the source that an entry would belong to. Naming that entry as an input then gives the whole source.
    /// The entry is written as for [`in_run`](Self::in_run).
    fn anchor_of(&self, _name: &str) -> Option<String> {
        None
    }

    /// Whether a file of this name looks for another through [`Source::beside`], or is looked for. An archive
    /// holds such members back until their folder ends.
    fn has_neighbours(&self, _name: &str) -> bool {
        false
    }

    /// The name that a file of this name may look for. A dataset reads it again when that one comes, changes or goes.
    fn neighbour_of(&self, _name: &str) -> Option<String> {
        None
    }

    /// Whether no other source ever has this file's name. A dataset that knows sources by name then does not open
    /// a file whose name and size it has seen.
    fn is_unique_name(&self, _name: &str) -> bool {
        false
    }

    /// Whether a file that is cut between two records can read as whole. A dataset then takes a smaller source for a
    /// cut copy of a larger one if they start alike, so records must have measured values from the start.
    fn may_hide_cuts(&self) -> bool {
        false
    }

    /// The table from which [`recall_provenance`](Self::recall_provenance) works.
    #[doc(hidden)]
    fn provenance_table(&self) -> Option<&Table> {
        None
    }

    /// For datasets of format version 1, which store no provenance: adds what a row of that table tells.
    #[doc(hidden)]
    fn recall_provenance(
        &self,
        _rows: &RecordBatch,
        _row: usize,
        _provenance: &mut Provenance,
    ) -> Result<()> {
        Ok(())
    }

    /// The first unit of work on a source.
    fn open(&self, source: Source) -> Box<dyn Unit>;
}

/// What a [`Unit`] leaves to do, in row order: new units, itself or nothing.
///
/// An error ends this unit alone. The rows that it has appended stay.
pub type Next = Result<Vec<Box<dyn Unit>>, Damage>;

/// A piece of work on one source. Units may run in parallel, and their rows still come out in order.
pub trait Unit: Send {
    /// Parses until done or until [`Rows::is_full`].
    fn run(self: Box<Self>, out: &mut Rows) -> Next;

    /// The bytes that the next [`run`](Self::run) will allocate, if that is more than a few MiB. The
    /// unit then waits for room in the budget.
    fn memory(&self) -> usize {
        0
    }

    /// Its place among the source's units. One with a turn above 0 goes behind those with earlier turns, so that long
    /// streams can take turns and none holds back the others. Such a source must end with a unit of the [`LAST_TURN`].
    fn turn(&self) -> u64 {
        0
    }
}

/// A [`Unit`] with this turn starts only when all before it have ended.
pub const LAST_TURN: u64 = u64::MAX;

/// A unit made of a closure.
pub fn unit(run: impl FnOnce(&mut Rows) -> Next + Send + 'static) -> Box<dyn Unit> {
    struct Closure<F>(F);

    impl<F: FnOnce(&mut Rows) -> Next + Send> Unit for Closure<F> {
        fn run(self: Box<Self>, out: &mut Rows) -> Next {
            self.0(out)
        }
    }

    Box::new(Closure(run))
}
