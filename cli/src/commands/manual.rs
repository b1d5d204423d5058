//! What is made from the command's own definition.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap_complete::Shell;

use crate::definition;
use crate::destination::check_folder;

/// Print the script that completes tracemill's arguments in a shell
#[derive(Args)]
#[command(
    after_help = "Example: tracemill completions bash > ~/.local/share/bash-completion/completions/tracemill"
)]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<()> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut definition(), "tracemill", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}

/// Write a manual page for each command
#[derive(Args)]
#[command(after_help = "Example: tracemill man -o ~/.local/share/man/man1")]
pub(crate) struct Man {
    /// The folder for the pages
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
}

impl Man {
    pub(super) fn run(self) -> Result<()> {
        check_folder(&self.output)?;
        std::fs::create_dir_all(&self.output)
            .and_then(|()| clap_mangen::generate_to(definition(), &self.output))
            .with_context(|| self.output.display().to_string())
    }
}
