//! Takes sources out of a dataset, and keeps them out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tracemill_core::{Criteria, Result, Run, SourceInfo};

use super::upgrade::upgrade;
use crate::dataset::format::anonymize::Key;
use crate::dataset::format::disk;
use crate::dataset::format::identity::SourceKey;
use crate::dataset::format::journal::Entry;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::lock::ReadersLock;
use crate::dataset::format::manifest::Dates;
use crate::dataset::format::options::Options;
use crate::dataset::read::sources::{Recalled, for_each_source};
use crate::dataset::settle::survey::Survey;
use crate::dataset::settle::{Scope, settle};
use crate::dataset::write::store::Store;

const NAMED: usize = 100;

/// What [`Dataset::remove`](crate::dataset::Dataset::remove) takes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Removal {
    /// The sources that meet the criteria.
    pub sources: u64,
    /// Their rows.
    pub rows: u64,
    /// The sources that stay.
    pub others: u64,
    /// The earliest and the latest of their [dates](SourceInfo::date).
    pub dates: Option<(i64, i64)>,
    /// The locations of up to 100 of them.
    pub locations: Vec<String>,
    /// For users that were named: the uids of what was taken, each with the sources of it that stay since they lack the name.
    pub uids_left: BTreeMap<i64, u64>,
    /// The locations of up to 100 sources that stay, and have such a name in their path.
    pub paths_left: Vec<String>,
    /// The folder of files that a repair has set aside, if there is one. Their rows are not removed.
    pub aside: Option<PathBuf>,
}

impl Removal {
    /// What may be left of those whom it was to erase, in a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let aside = self.aside.iter().map(|folder| {
            format!(
                "the files that a repair has set aside can still have such rows; delete {}",
                folder.display()
            )
        });
        let uids = self.uids_left.iter().map(|(uid, count)| {
            format!(
                "sources of the same uid that lack the name, and so stay: {count}; `--user {uid}` takes them"
            )
        });
        let paths = self.paths_left.first().map(|first| {
            format!("sources stay that have the name in their path, such as {first}; `--include` takes them")
        });
        aside.chain(uids).chain(paths).collect()
    }
}

/// The criteria as they apply to what the dataset stores.
fn stored_criteria(
    layout: &Layout,
    options: &Options,
    criteria: &Criteria,
    key: Option<&Key>,
) -> Result<Criteria> {
    if criteria.is_empty() {
        return Err(
            layout.refuse("nothing is selected; say what to remove by date, user, job, program or path")
        );
    }
    options.check_criteria(criteria, true).map_err(|reason| layout.refuse(reason))?;
    match key {
        Some(key) => criteria.hashed(|text| key.text(text), |uid| key.plain_number(uid)),
        None if options.key_check.is_some() => {
            Err(layout.refuse("the dataset was converted with `--anonymize-key`; give that key"))
        }
        None => Ok(criteria.clone()),
    }
}

/// Gives `take` each source that meets the criteria.
fn choose(
    layout: &Layout,
    run: &Run,
    criteria: &Criteria,
    is_anonymised: bool,
    mut take: impl FnMut(&SourceInfo),
) -> Result<Removal> {
    let (mut removal, mut dates) = (Removal::default(), Dates::default());
    let names: Vec<_> = criteria.names().0.iter().filter(|user| user.parse::<i64>().is_err()).collect();
    // By uid: whether some source of it is taken, and how many others have no name.
    let mut uids = BTreeMap::<i64, (bool, u64)>::new();
    for manifest in layout.sound_manifests(|_| true)? {
        removal.others += manifest.sources();
        if !manifest.may_meet(criteria) {
            continue;
        }
        let recalled = Recalled::of(layout, &manifest, run.shared_formats(), is_anonymised)?;
        for_each_source(layout, &manifest, |mut source| {
            recalled.apply(&mut source);
            let is_taken = criteria.takes(&source);
            if !names.is_empty()
                && source.provenance.user.as_ref().is_none_or(|user| is_taken || !names.contains(&user))
            {
                if let Some(uid) = source.provenance.uid {
                    let (is_named, unnamed) = uids.entry(uid).or_default();
                    (*is_named, *unnamed) = (*is_named || is_taken, *unnamed + u64::from(!is_taken));
                }
                let location = source.location();
                if !is_taken
                    && removal.paths_left.len() < NAMED
                    && location.split(['/', '_', '.']).any(|word| names.iter().any(|name| *name == word))
                {
                    removal.paths_left.push(location);
                }
            }
            if is_taken {
                (removal.sources, removal.rows) = (removal.sources + 1, removal.rows + source.rows);
                removal.locations.extend((removal.locations.len() < NAMED).then(|| source.location()));
                dates.add(source.date());
                take(&source);
            }
            Ok(())
        })?;
    }
    removal.uids_left = uids
        .into_iter()
        .filter(|(_, (is_named, left))| *is_named && *left > 0)
        .map(|(uid, (_, left))| (uid, left))
        .collect();
    let aside = Some(layout.aside()).filter(|aside| aside.exists());
    Ok(Removal { others: removal.others - removal.sources, dates: dates.0, aside, ..removal })
}

pub(crate) fn preview(layout: &Layout, run: &Run, criteria: &Criteria, key: Option<&Key>) -> Result<Removal> {
    let criteria = stored_criteria(layout, &layout.existing_options()?, criteria, key)?;
    let _lock = ReadersLock::join(layout);
    choose(layout, run, &criteria, key.is_some(), |_| {})
}

pub(crate) fn remove(layout: &Layout, run: &Run, criteria: &Criteria, key: Option<&Key>) -> Result<Removal> {
    let criteria = stored_criteria(layout, &layout.existing_options()?, criteria, key)?;
    let store = Store::lock_existing(layout)?;
    upgrade(&store, run, key)?;
    let identity = store.decide_identity()?;
    let manifests = Survey::complete(&store, run, Vec::new(), Scope::New)?.manifests;
    let mut keys = Vec::new();
    let removal =
        choose(layout, run, &criteria, key.is_some(), |source| keys.push(SourceKey::of(source, identity)))?;
    if !keys.is_empty() {
        store.mark_unsettled(&manifests)?;
        store.add_to_journal(keys.into_iter().map(Entry::Removed))?;
    }
    if layout.unsettled_path().exists() {
        settle(&store, run, Vec::new(), None, Scope::New)?;
    }
    if layout.retired().exists() {
        let _alone = ReadersLock::wait_until_alone(layout)?;
        disk::remove_tree(&layout.retired())?;
    }
    Ok(removal)
}
