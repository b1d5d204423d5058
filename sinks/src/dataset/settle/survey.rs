//! A dataset as it stands, with the segments that are about to join it.

use std::collections::{BTreeMap, HashMap, HashSet};

use tracemill_core::{Result, Run};

use super::Scope;
use crate::dataset::format::disk;
use crate::dataset::format::journal::{Content, Entry, Place, Sighting};
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::format::naming::Naming;
use crate::dataset::format::options::Options;
use crate::dataset::read::index::{Held, Index, Slot, Standing};
use crate::dataset::read::signature::signatures;
use crate::dataset::read::sources::StoredSources;
use crate::dataset::write::store::Store;

pub(crate) struct Survey {
    pub(crate) layout: Layout,
    pub(crate) options: Options,
    /// The committed ones, and then the staged.
    pub(crate) manifests: Vec<Manifest>,
    pub(crate) committed: usize,
    pub(crate) scope: Scope,
    /// By segment: whether it came since the dataset was last settled.
    is_new: Vec<bool>,
    pub(crate) index: Index,
}

impl Survey {
    pub(crate) fn of(
        layout: &Layout,
        run: &Run,
        mut manifests: Vec<Manifest>,
        staged: Vec<Manifest>,
        scope: Scope,
    ) -> Result<Self> {
        let (options, committed) = (layout.existing_options()?, manifests.len());
        let settled: Option<HashSet<String>> = disk::read_json(&layout.unsettled_path())?;
        let is_new = |manifest: &Manifest| {
            settled.as_ref().is_some_and(|settled| !settled.contains(manifest.origin()))
        };
        let is_new = manifests.iter().map(is_new).chain(staged.iter().map(|_| true)).collect();
        manifests.extend(staged);
        let index = Index::load(layout, &manifests, options.identity(), run)?;
        Ok(Self { layout: layout.clone(), options, manifests, committed, scope, is_new, index })
    }

    /// First gives the journal what it lacks.
    pub(crate) fn complete(store: &Store, run: &Run, staged: Vec<Manifest>, scope: Scope) -> Result<Self> {
        let load =
            |staged| Self::of(&store.layout, run, store.layout.sound_manifests(|_| true)?, staged, scope);
        let survey = load(staged)?;
        if survey.index.unsighted().next().is_none() {
            return Ok(survey);
        }
        survey.presume_sightings(store)?;
        load(survey.into_staged())
    }

    pub(crate) fn into_staged(mut self) -> Vec<Manifest> {
        self.manifests.split_off(self.committed)
    }

    pub(crate) fn is_new(&self, held: &Held) -> bool {
        self.is_new[held.segment as usize]
    }

    /// Whether the source with this slot is yet to be compared with the others.
    pub(crate) fn is_in_scope(&self, slot: Slot) -> bool {
        self.index.held(slot).is_some_and(|held| self.scope == Scope::All || self.is_new(held))
    }

    /// Gives `take` what the journal says of each source that is held or was removed.
    pub(crate) fn for_each_content(&self, mut take: impl FnMut(Slot, Content)) -> Result<()> {
        self.layout.read_journal(|position, entry| {
            if let Entry::Content(content) = entry
                && let Some(slot) = self.index.slot(content.key)
                && self.index.is_described_at(slot, position)
                && !matches!(self.index.standing(slot), Standing::Absent)
            {
                take(slot, content);
            }
            Ok(())
        })
    }

    pub(crate) fn contents(&self, slots: &HashSet<Slot>) -> Result<HashMap<Slot, Content>> {
        let mut contents = HashMap::new();
        if !slots.is_empty() {
            self.for_each_content(|slot, content| {
                contents.extend(slots.contains(&slot).then_some((slot, content)))
            })?;
        }
        Ok(contents)
    }

    /// Sources without entries come from format version 1, from another dataset, or from a repair. Each is taken to
    /// have been met at its path, unless something else has been met there since.
    fn presume_sightings(&self, store: &Store) -> Result<()> {
        let mut segments: BTreeMap<u32, HashMap<i64, &Held>> = BTreeMap::new();
        self.index
            .unsighted()
            .for_each(|held| _ = segments.entry(held.segment).or_default().insert(held.id, held));
        let (naming, mut journal) = (Naming::of_stored(self.options.identity()), store.journal()?);
        for (segment, unsighted) in segments {
            let manifest = &self.manifests[segment as usize];
            let lacks_hashes = unsighted.values().any(|held| !held.is_hashed && held.has_content());
            let signatures = if lacks_hashes { signatures(&self.layout, manifest)? } else { HashMap::new() };
            let mut sources = StoredSources::open(&self.layout, manifest, None)?;
            while let Some(source) = sources.next()? {
                let Some(held) = unsighted.get(&source.id) else { continue };
                let signature = signatures.get(&source.id).copied().filter(|_| !held.is_hashed);
                let mut sighting = naming.sighting(&source, held.key);
                if self.options.key_check.is_some() {
                    sighting = Sighting { place: Place::Unknown, archive: None, ..sighting };
                }
                if self.index.latest(source.id).is_some_and(|seen| self.index.key(seen.slot) != held.key) {
                    sighting.path_id = held.key.as_id();
                }
                journal.add([
                    Entry::Content(Content { signature, ..naming.content(&source, held.key) }),
                    Entry::Sighting(sighting),
                ])?;
            }
        }
        journal.flush()
    }
}
