use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use signal_hook::consts::{SIGINT, SIGTERM};
use tracemill::{Dataset, Error, Identity, Report, Shard};

use crate::destination::check_folder;
use crate::inputs::Inputs;
use crate::session::Prints;
use crate::{Session, say};

/// A shorter key can be guessed.
const SAFE_KEY_BYTES: usize = 16;

#[derive(Clone, Copy, ValueEnum)]
enum IdentityName {
    /// Its absolute path and member
    Path,
    /// Its base name and size, so that a Darshan log can be moved or tarred
    Name,
}

/// Convert inputs to a Parquet dataset, or add the new and changed ones to it
#[derive(Args)]
#[command(after_help = r"Examples:
  tracemill convert logs/2024 -o lake
  tracemill convert logs -o lake --identity name --param '/(?<year>\d{4})/(?<month>\d+)/' --partition-by year,month")]
pub(crate) struct Convert {
    #[command(flatten)]
    inputs: Inputs,

    /// The dataset's folder
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,

    /// Keep only these tables, besides `sources`, `diagnostics` and `params`
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Vec<String>,

    /// Divide each table into Hive folders by these groups of --param
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    partition_by: Vec<String>,

    /// What a source is recognised by in later runs
    #[arg(long, value_name = "BY", default_value = "path")]
    identity: IdentityName,

    /// Convert share I of N, counted from 0, beside the others; `slurm` takes it from a job array or srun
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,

    /// Replace names, paths and ids by hashes under the secret in FILE
    #[arg(long, value_name = "FILE")]
    anonymize_key: Option<PathBuf>,

    /// Commit at this interval [default: 10 at first, growing to 300]
    #[arg(long, value_name = "SECONDS")]
    commit_every: Option<u64>,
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
        let mut dataset =
            Dataset::open(&self.output)?.partition_by(&self.partition_by).identity(match self.identity {
                IdentityName::Path => Identity::Path,
                IdentityName::Name => Identity::Name,
            });
        if !self.tables.is_empty() {
            let catalog = session.catalog()?;
            dataset = dataset
                .tables(self.tables.iter().map(|name| catalog.table(name)).collect::<Result<Vec<_>, _>>()?);
        }
        if let Some(path) = &self.anonymize_key {
            let name = || path.display().to_string();
            let secret = std::fs::read(path).with_context(name)?;
            dataset = dataset.anonymize(&secret).with_context(name)?;
            if secret.len() < SAFE_KEY_BYTES {
                session
                    .remark("warning: so short a key can be guessed; make one with `openssl rand -hex 32`");
            }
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
                "deferred: {location}: it has changed or is to be tried again, which takes a run without --shard"
            ));
        }
        if report.repeated > 0 && matches!(self.identity, IdentityName::Name) {
            session.remark(&format!(
                "warning: taken for copies of others with the same name and size: {}",
                report.repeated
            ));
        }
        session.summarise(&report, self.shard, started);
        Ok(report)
    }
}
