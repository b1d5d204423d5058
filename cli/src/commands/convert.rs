use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use signal_hook::consts::{SIGINT, SIGTERM};
use tracemill::{Dataset, Error, Identity, Report, Shard};

use crate::destination::check_folder;
use crate::inputs::Inputs;
use crate::key::Key;
use crate::session::Prints;
use crate::{Session, say};

#[derive(Clone, Copy, ValueEnum)]
enum IdentityName {
    /// Its content, wherever it is moved, copied, compressed or tarred
    Content,
    /// Its absolute path and member, so that a copy counts again
    Path,
    /// Its content, but a Darshan log whose name and size have been seen is not opened
    Name,
}

/// Convert inputs to a Parquet dataset, or add the new and changed ones to it
#[derive(Args)]
#[command(after_help = "The dataset remembers its options, so later runs need only the inputs and -o.

Examples:
  tracemill convert logs -o lake --partition-by year,month
  tracemill convert logs -o lake")]
pub(crate) struct Convert {
    /// The dataset's folder
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,

    /// Keep only these tables, besides `sources`, `diagnostics` and `params`
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Vec<String>,

    /// Divide each table into Hive folders by year, month, day or groups of --param
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    partition_by: Vec<String>,

    /// What a source is recognised by [default: content]
    #[arg(long, value_name = "BY")]
    identity: Option<IdentityName>,

    /// Convert share I of N, counted from 0, beside the others; `slurm` takes it from a job array or srun
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,

    #[command(flatten)]
    key: Key,

    /// With --anonymize-key, leave these mount points readable, such as /scratch
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    public_mounts: Vec<String>,

    /// Commit at this interval [default: 10 at first, growing to 300]
    #[arg(long, value_name = "SECONDS")]
    commit_every: Option<u64>,

    /// Take in again those of the inputs that `remove` has taken out
    #[arg(long)]
    readmit: bool,

    #[command(flatten)]
    inputs: Inputs,
}

fn parse_shard(text: &str) -> tracemill::Result<Shard> {
    if text == "slurm" { Shard::from_slurm() } else { text.parse() }
}

/// Set by the first SIGINT or SIGTERM. A second SIGINT kills, which is as safe but loses more.
fn stop_flag() -> Result<Arc<AtomicBool>> {
    let flag = Arc::<AtomicBool>::default();
    signal_hook::flag::register_conditional_default(SIGINT, flag.clone())?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

impl Convert {
    fn dataset(&self, session: &Session<'_>) -> Result<Dataset> {
        check_folder(&self.output)?;
        let mut dataset = self
            .key
            .open(&self.output, session)?
            .partition_by(&self.partition_by)
            .public_mounts(&self.public_mounts);
        if let Some(identity) = self.identity {
            dataset = dataset.identity(match identity {
                IdentityName::Content => Identity::Content,
                IdentityName::Path => Identity::Path,
                IdentityName::Name => Identity::Name,
            });
        }
        if !self.tables.is_empty() {
            let catalog = session.catalog()?;
            dataset = dataset
                .tables(self.tables.iter().map(|name| catalog.table(name)).collect::<Result<Vec<_>, _>>()?);
        }
        if self.readmit {
            dataset = dataset.readmit();
        }
        Ok(match self.commit_every {
            Some(seconds) => dataset.commit_every(Duration::from_secs(seconds)),
            None => dataset,
        })
    }

    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        ensure!(
            !self.inputs.has_unnamed_stream(),
            "standard input needs a --name, by which the dataset will know it"
        );
        let (started, dataset, stop) = (Instant::now(), self.dataset(session)?, stop_flag()?);
        let converted = session.scan(&self.inputs, Prints::AtTheEnd, |scan| match self.shard {
            Some(shard) => scan.stop_when(stop).shard(shard).write(dataset),
            None => scan.stop_when(stop).write(dataset),
        });
        let report = match converted {
            Err(error) if matches!(error.downcast_ref(), Some(Error::Interrupted)) => {
                bail!("interrupted; what was read is committed, and the same command finishes the job")
            }
            other => other?,
        };
        for location in &report.deferred_locations {
            say(&format!(
                "deferred: {location}: it has changed, and replacing its rows takes a run without --shard"
            ));
        }
        for location in &report.lesser_locations {
            say(&format!(
                "kept: {location}: it is empty, cut, incomplete or unreadable, so the dataset keeps the fuller rows that it has"
            ));
        }
        if report.has_upgraded {
            say(
                "the dataset was of an earlier format version, and is now up to date; `tracemill repair` drops any sources that it holds twice",
            );
        }
        session.summarise(&report, self.shard, started);
        Ok(report)
    }
}
