use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use tracemill::printable;
use tracemill::{Dataset, Report};

use crate::{Outcome, Session};

/// Check a dataset's files against its manifests, that no source is there twice, and that all shards finished
#[derive(Args)]
#[command(
    after_help = "Prints each fault, and exits with 1 if there is any.\n\nExample: tracemill verify lake"
)]
pub(crate) struct Verify {
    /// The dataset's folder
    #[arg(value_name = "DIR")]
    dataset: PathBuf,
}

impl Verify {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Outcome> {
        let found = Dataset::open(&self.dataset)?.verify()?;
        for fault in &found.faults {
            // The exit code must tell the verdict even if nobody reads the rest.
            let _ = writeln!(
                std::io::stdout(),
                "{}",
                printable(&format!("{}: {}", fault.path.display(), fault.problem))
            );
        }
        if found.unfinished_commits > 0 {
            session.remark("a run was killed in a commit; queries can miss its rows until the next `convert` or `compact`");
        }
        if found.is_unsettled {
            session.remark("a `convert` or `remove` is at work or was killed; what it was to drop is there until it is run again");
        }
        session.remark(&format!(
            "{} sources in {} files; faults: {}",
            found.sources,
            found.files,
            found.faults.len()
        ));
        Ok(Outcome { report: Report::default(), has_passed: found.faults.is_empty() })
    }
}
