use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use chrono::DateTime;
use clap::Args;
use indicatif::HumanCount;
use tracemill::{Removal, printable};

use crate::key::Key;
use crate::output::stdout;
use crate::selection::Selection;
use crate::{Session, say};

const MOST_LISTED: usize = 20;

/// Take sources out of a dataset, and keep them out of later conversions
#[derive(Args)]
#[command(
    after_help = "`convert --readmit` takes them in again. Beforehand, `info` with the same selection lists them all.

Examples:
  tracemill remove lake --until 2016-12 --dry-run
  tracemill remove lake --user alice"
)]
pub(crate) struct Remove {
    /// The dataset's folder
    #[arg(value_name = "DIR")]
    dataset: PathBuf,

    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    key: Key,

    #[command(flatten)]
    selection: Selection,
}

fn describe(removal: &Removal, verb: &str) -> Result<()> {
    let mut out = stdout();
    let day = |date| DateTime::from_timestamp_micros(date).unwrap_or_default().date_naive();
    let dates = removal
        .dates
        .map(|(first, last)| format!(", from {} to {}", day(first), day(last)))
        .unwrap_or_default();
    let [sources, rows, others] = [removal.sources, removal.rows, removal.others].map(HumanCount);
    writeln!(out, "{verb} {sources} sources with {rows} rows{dates}; {others} sources stay")?;
    for location in removal.locations.iter().take(MOST_LISTED) {
        writeln!(out, "  {}", printable(location))?;
    }
    if removal.sources > MOST_LISTED as u64 {
        writeln!(out, "  and {} more", HumanCount(removal.sources - MOST_LISTED as u64))?;
    }
    Ok(out.flush()?)
}

impl Remove {
    pub(super) fn run(self, session: &Session<'_>) -> Result<()> {
        let (dataset, criteria) = (self.key.open(&self.dataset, session)?, self.selection.criteria()?);
        let (removal, verb) = match self.dry_run {
            true => (dataset.preview_removal(&criteria, session.catalog()?)?, "would remove"),
            false => (dataset.remove(&criteria, session.catalog()?)?, "removed"),
        };
        ensure!(removal.sources > 0, "no source of the dataset matches the selection, so none is removed");
        removal.warnings().iter().for_each(|warning| say(&format!("warning: {warning}")));
        describe(&removal, verb)
    }
}
