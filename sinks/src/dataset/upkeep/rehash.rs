//! Hashes those sources of a segment of format version 1 whose files are still as they were.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use tracemill_core::{
    Chunk, Error, Incremental, Input, Needs, Result, Run, SOURCES, Sink, SourceInfo, Span, Status, Verdict,
};

use crate::dataset::format::identity::{Identity, stamp_of};
use crate::dataset::format::journal::Entry;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::format::naming::Naming;
use crate::dataset::read::sources::for_each_source;
use crate::dataset::settle::recognise::Gains;
use crate::dataset::write::journal::JournalWriter;
use crate::dataset::write::store::Store;

/// The sources to open, among whatever else lies in their folders and archives.
#[derive(Default)]
struct Sought {
    stamps: HashMap<i64, i64>,
    /// The locations of the archives and folders around members.
    containers: HashSet<String>,
}

impl Sought {
    fn has(&self, source: &SourceInfo) -> bool {
        self.stamps.get(&source.id) == Some(&stamp_of(source.bytes, source.modified))
    }
}

impl Incremental for Sought {
    fn verdict(&self, source: &SourceInfo) -> Verdict {
        if self.has(source) || self.containers.contains(&source.location()) {
            Verdict::Read
        } else {
            Verdict::Unchanged
        }
    }
}

struct Collector<'a> {
    sought: Arc<Sought>,
    naming: Naming,
    journal: JournalWriter<'a>,
    gains: Gains,
}

impl Sink for Collector<'_> {
    fn needs(&self) -> Needs {
        Needs::Only(vec![SOURCES.all()])
    }

    fn incremental(&self) -> Option<Arc<dyn Incremental>> {
        Some(self.sought.clone())
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        for source in chunk.spans().iter().filter(|span| span.has_ended()).map(Span::source) {
            let Some(hash) = source.content_hash.filter(|_| self.sought.has(source)) else { continue };
            let key = self.naming.key_of(source);
            self.journal.add([
                Entry::Content(self.naming.content(source, key)),
                Entry::Sighting(self.naming.sighting(source, key)),
            ])?;
            self.gains.insert(source.id, (hash, source.provenance.clone()));
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        self.journal.flush()
    }
}

/// Also writes their entries in the journal.
pub(super) fn rehash(store: &Store, run: &Run, manifest: &Manifest, identity: Identity) -> Result<Gains> {
    let (mut sought, mut paths) = (Sought::default(), BTreeSet::new());
    for_each_source(&store.layout, manifest, |source| {
        // A stream has no time, and its name is no path.
        if source.status != Status::Skipped && source.modified.is_some() {
            sought.stamps.insert(source.id, stamp_of(source.bytes, source.modified));
            let location = source.location();
            let around = location.match_indices('/').map(|(slash, _)| &location[..slash]);
            sought
                .containers
                .extend(around.filter(|around| around.len() >= source.path.len()).map(str::to_owned));
            paths.insert(source.path);
        }
        Ok(())
    })?;
    let is_there =
        |path: &String| Path::new(path).metadata().is_ok_and(|found| found.is_file() || found.is_dir());
    let inputs: Vec<_> = paths.into_iter().filter(is_there).map(Input::from).collect();
    let mut collector = Collector {
        sought: Arc::new(sought),
        naming: Naming::of_stored(identity),
        journal: store.journal()?,
        gains: Gains::new(),
    };
    match (!inputs.is_empty()).then(|| run.scan(inputs).write(&mut collector)) {
        None | Some(Ok(_)) => Ok(collector.gains),
        // What cannot be opened now is recognised by its rows when a conversion meets it.
        Some(Err(Error::NoSource | Error::Io { .. })) => collector.journal.flush().map(|()| collector.gains),
        Some(Err(error)) => Err(error),
    }
}
