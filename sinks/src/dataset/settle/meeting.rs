//! What a conversion has met, and so which paths are known to be there or gone.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::dataset::format::journal::{Place, Sighting};

#[derive(Default)]
pub(crate) struct Meeting {
    /// By position in the journal: whether the run passed over that path, finding it as it was.
    pub(crate) unchanged: Vec<bool>,
    /// The positions of what the run added to the journal.
    pub(crate) added: Range<u32>,
    pub(crate) archives_passed: HashSet<i64>,
    /// Those of which it has met every member.
    pub(crate) archives_opened: HashSet<i64>,
    /// See [`Place::Inputs`]. Only for a run that has met all its inputs.
    pub(crate) inputs: Option<i64>,
    /// The path that holds its inputs.
    pub(crate) root: Option<PathBuf>,
    /// Whether it has met all that they hold.
    pub(crate) is_exhaustive: bool,
}

fn is_missing(path: &Path) -> bool {
    path.symlink_metadata()
        .is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

impl Meeting {
    pub(super) fn has_met(&self, position: u32) -> bool {
        self.unchanged.get(position as usize) == Some(&true) || self.added.contains(&position)
    }

    pub(super) fn covers(&self, place: &Place) -> bool {
        match place {
            Place::Path(path) => self.root.as_ref().is_some_and(|root| Path::new(path).starts_with(root)),
            Place::Inputs(inputs) => self.inputs == Some(*inputs),
            Place::Unknown => false,
        }
    }

    /// For a sighting that it has not met. In doubt, a path is still there.
    pub(super) fn is_gone(&self, sighting: &Sighting) -> bool {
        match (sighting.archive, &sighting.place) {
            (Some(archive), _) if self.archives_passed.contains(&archive) => false,
            (Some(archive), _) if self.archives_opened.contains(&archive) => true,
            // A run's folder can outlast its files.
            (_, Place::Path(path)) if Path::new(path).is_dir() => {
                self.is_exhaustive && self.covers(&sighting.place)
            }
            (_, Place::Path(path)) => is_missing(path.as_ref()),
            (_, place) => self.covers(place),
        }
    }
}
