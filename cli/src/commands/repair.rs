use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::key::Key;
use crate::{Session, say};

/// Mend a damaged dataset: keep what is intact, set aside the rest, and drop copies
#[derive(Args)]
#[command(after_help = "The next `convert` reads again what was lost.\n\nExample: tracemill repair lake")]
pub(crate) struct Repair {
    /// The dataset's folder
    #[arg(value_name = "DIR")]
    dataset: PathBuf,

    #[command(flatten)]
    key: Key,
}

impl Repair {
    pub(super) fn run(self, session: &Session<'_>) -> Result<()> {
        let done = self.key.open(&self.dataset, session)?.repair(session.catalog()?)?;
        done.set_aside.iter().for_each(|path| session.remark(&format!("set aside: {}", path.display())));
        let counts = [
            ("records restored from their spares", done.records_restored as u64),
            ("replaced segments that had come back, dropped", done.segments_dropped as u64),
            ("copies of sources dropped", done.copies_dropped),
            ("sources that have lost rows", done.sources_to_read_again),
        ];
        let counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 0).collect();
        counts.iter().for_each(|(what, count)| session.remark(&format!("{what}: {count}")));
        if done.has_lost_journal {
            say(
                "warning: the record of what was removed may be lost; repeat each `remove` after the next `convert`",
            );
        }
        session.remark(
            match (done.sources_to_read_again > 0 || !done.set_aside.is_empty(), counts.is_empty()) {
                (true, _) => "repaired; convert the raw files again to bring back what was lost",
                (false, false) => "repaired; nothing was lost",
                (false, true) => "nothing needed repair",
            },
        );
        Ok(())
    }
}
