//! The `tracemill` command, as a function that a program with formats of its own can call.

mod commands;
mod inputs;
mod output;
mod progress;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use tracemill::{Error, Report, Scan, printable};

const CHECK_FAILED: u8 = 1;
const COULD_NOT_RUN: u8 = 2;
const DAMAGED_SOURCES: u8 = 3;

/// Streams HPC trace and profile files into Arrow and Parquet
#[derive(Parser)]
#[command(
    name = "tracemill",
    version,
    max_term_width = 110,
    after_help = "\
Exit codes: 0 done; 1 a check did not pass; 2 could not do the job; 3 done, but a source was damaged."
)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,

    #[command(flatten)]
    options: inputs::Options,
}

/// What every command runs with.
struct Session<'a> {
    options: inputs::Options,
    extend: &'a dyn Fn(Scan) -> Scan,
}

/// How a command that could do its job has ended.
struct Outcome {
    report: Report,
    has_passed: bool,
}

impl From<Report> for Outcome {
    fn from(report: Report) -> Self {
        Self { report, has_passed: true }
    }
}

/// Runs the command with the process's arguments. `extend` is applied to every scan, to add formats.
pub fn run(extend: impl Fn(Scan) -> Scan) -> ExitCode {
    let Arguments { command, options } = Arguments::parse();
    match command.run(&Session { options, extend: &extend }) {
        Ok(Outcome { report, .. }) if report.has_damage() => DAMAGED_SOURCES.into(),
        Ok(Outcome { has_passed: false, .. }) => CHECK_FAILED.into(),
        Ok(_) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            say(&format!("error: {error:#}"));
            COULD_NOT_RUN.into()
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(Error::Output(cause)) => Some(cause),
        _ => error.downcast_ref::<std::io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}
