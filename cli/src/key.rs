//! The argument that names the key of an anonymised dataset.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use tracemill::Dataset;

use crate::Session;

/// A shorter key can be guessed.
const SAFE_KEY_BYTES: usize = 16;

#[derive(Args)]
pub(crate) struct Key {
    /// The dataset has hashes under the secret in FILE in place of names, paths and ids
    #[arg(long, value_name = "FILE")]
    anonymize_key: Option<PathBuf>,
}

impl Key {
    pub(crate) fn open(&self, folder: &Path, session: &Session<'_>) -> Result<Dataset> {
        let dataset = Dataset::open(folder)?;
        let Some(path) = &self.anonymize_key else { return Ok(dataset) };
        let name = || path.display().to_string();
        let secret = std::fs::read(path).with_context(name)?;
        let dataset = dataset.anonymize(&secret).with_context(name)?;
        if secret.len() < SAFE_KEY_BYTES {
            session.remark("warning: so short a key can be guessed; make one with `openssl rand -hex 32`");
        }
        Ok(dataset)
    }
}
