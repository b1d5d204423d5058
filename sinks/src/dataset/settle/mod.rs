//! Settling: leaves each content in the dataset once, whole, and as it last was at its path.
//!
//! Writers only add, to the segments and to the journal. Everything that takes a source out is decided here, from
//! what is on the disk, so that any later writer can finish it after a kill.

mod apply;
pub(super) mod copies;
mod gone;
mod lesser;
pub(super) mod meeting;
mod paths;
mod plan;
pub(super) mod recognise;
pub(super) mod survey;

use tracemill_core::{Result, Run};

pub(super) use self::apply::Settled;
use self::meeting::Meeting;
use self::plan::Plan;
use self::survey::Survey;
use super::format::disk;
use super::format::manifest::Manifest;
use super::write::store::Store;

/// Which copies are dropped.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// Those that came since the dataset was last settled.
    New,
    /// Also those that a dataset of format version 1 has brought along.
    All,
}

/// Settles the dataset together with these staged segments, and commits them. No other writer may be at work.
pub(crate) fn settle(
    store: &Store,
    run: &Run,
    staged: Vec<Manifest>,
    meeting: Option<Meeting>,
    scope: Scope,
) -> Result<Settled> {
    let mut survey = Survey::complete(store, run, staged, scope)?;
    if recognise::recognise(store, run, &survey)? {
        survey = Survey::complete(store, run, survey.into_staged(), scope)?;
    }
    let mut plan = Plan::default();
    copies::drop_copies(&survey, &mut plan)?;
    let losers = paths::follow(&survey, meeting.as_ref(), &mut plan)?;
    gone::drop_what_is_gone(&survey, meeting.as_ref(), &losers, &mut plan)?;
    let settled = apply::apply(store, run, &survey, &plan)?;
    disk::remove(&store.layout.unsettled_path()).map(|()| settled)
}

/// Finishes the work of a writer that was killed, if there was one.
pub(crate) fn settle_if_marked(store: &Store, run: &Run) -> Result<Settled> {
    if store.layout.unsettled_path().exists() {
        settle(store, run, Vec::new(), None, Scope::New)
    } else {
        Ok(Settled::default())
    }
}
