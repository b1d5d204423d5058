//! Makes a dataset ready for a conversion: locked, with this run's options, and up to date.

use tracemill_core::{Result, Run};

use crate::dataset::format::anonymize::Key;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::lock::Turn;
use crate::dataset::format::options::Options;
use crate::dataset::format::partition;
use crate::dataset::upkeep::shards::Attendance;
use crate::dataset::upkeep::upgrade::{Upgrade, upgrade};
use crate::dataset::write::store::Store;

pub(super) fn lock(
    layout: &Layout,
    options: &Options,
    key: Option<&Key>,
    run: &Run,
) -> Result<(Store, Attendance)> {
    partition::check_names(layout, options, run)?;
    // No other run starts while the turn is held.
    let turn = Turn::wait(layout)?;
    let mut store = Store::lock(layout, run.shard(), &turn)?;
    agree_on_options(&store, options)?;
    if Upgrade::needed(layout, run, key)?.is_some() {
        drop(store);
        upgrade(&Store::lock(layout, None, &turn)?, run, key)?;
        store = Store::lock(layout, run.shard(), &turn)?;
    }
    let attendance = Attendance::begin(&store, run, key, &turn)?;
    Ok((store, attendance))
}

/// Refuses options that are not the dataset's, or records them.
fn agree_on_options(store: &Store, options: &Options) -> Result<()> {
    let layout = &store.layout;
    let stored = layout.options()?;
    if stored.as_ref() == Some(options) {
        return Ok(());
    }
    match stored.and_then(|stored| stored.difference_from(options)) {
        // A dataset without rows takes new options, unless other shards may be at work on it.
        Some(difference) if layout.has_segments()? || store.shard.is_some() => Err(layout.refuse(format!(
            "the dataset was converted {difference}; ask for the same, or convert into a new folder"
        ))),
        _ => store.record_options(options),
    }
}
