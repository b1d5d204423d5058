use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::Session;
use crate::key::Key;

/// Join a dataset's small segments, and bring its old files up to date
#[derive(Args)]
#[command(after_help = "Example: tracemill compact lake")]
pub(crate) struct Compact {
    /// The dataset's folder
    #[arg(value_name = "DIR")]
    dataset: PathBuf,

    #[command(flatten)]
    key: Key,
}

impl Compact {
    pub(super) fn run(self, session: &Session<'_>) -> Result<()> {
        let done = self.key.open(&self.dataset, session)?.compact(session.catalog()?)?;
        session.remark(&format!("segments: {} before, {} now", done.segments_before, done.segments_after));
        if !done.upgraded_tables.is_empty() {
            session.remark(&format!("brought up to date: {}", done.upgraded_tables.join(", ")));
        }
        if done.repeats_dropped > 0 {
            session.remark(&format!("copies of sources dropped: {}", done.repeats_dropped));
        }
        Ok(())
    }
}
