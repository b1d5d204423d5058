//! Notices a file that changed size while it was read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::schema::Damage;

/// The files of a source that are read piece by piece, each with the size that it had at the start.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Watched(Option<Arc<Vec<(PathBuf, u64)>>>);

impl Watched {
    pub(crate) fn add(&mut self, path: &Path, bytes: u64) {
        Arc::make_mut(self.0.get_or_insert_default()).push((path.to_owned(), bytes));
    }

    /// Ends the watch.
    pub(crate) fn take_change(&mut self) -> Option<Damage> {
        self.0.take()?.iter().find_map(|(path, before)| {
            let now = path.metadata().ok().map(|metadata| metadata.len()).filter(|now| now != before)?;
            let verb = if now > *before { "grew" } else { "shrank" };
            let error = std::io::Error::other(format!(
                "the file {verb} from {before} to {now} bytes while it was being read"
            ));
            Some(Damage::from(error).in_part(path.file_name()?.to_string_lossy()).at(now.min(*before)))
        })
    }
}
