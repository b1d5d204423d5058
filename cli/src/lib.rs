//! The `tracemill` command, as a function that a program with formats of its own can call.

mod commands;
mod destination;
mod guard;
mod inputs;
mod key;
mod options;
mod output;
mod progress;
mod scope;
mod selection;
mod session;
mod terminal;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use tracemill::printable;
use tracemill::{Error, Report, Scan};

use crate::session::Session;

const DONE: u8 = 0;
const CHECK_FAILED: u8 = 1;
const COULD_NOT_RUN: u8 = 2;
const DAMAGED_SOURCES: u8 = 3;

/// Says why HPC runs were slow, and converts their traces and profiles to Arrow and Parquet
#[derive(Parser)]
#[command(
    name = "tracemill",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  tracemill diagnose job.darshan
  tracemill summary profile.cubex
  tracemill convert logs -o lake

Exit codes: 0 done; 1 a check did not pass; 2 could not do the job; 3 done, but a source was damaged."
)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,

    #[command(flatten)]
    options: options::Options,
}

fn definition() -> clap::Command {
    scope::narrowed(Arguments::command())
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
///
/// ```no_run
/// # use tracemill::h3lpr::PerRank as MyFormat;
/// fn main() -> std::process::ExitCode {
///     tracemill_cli::run(|scan| scan.with_format(MyFormat::default()))
/// }
/// ```
pub fn run(extend: impl Fn(Scan) -> Scan) -> ExitCode {
    run_with_arguments(std::env::args_os(), extend).into()
}

/// Like [`run`], with these arguments, of which the first is the program's name. Returns the exit code.
pub fn run_with_arguments(
    arguments: impl IntoIterator<Item = OsString>,
    extend: impl Fn(Scan) -> Scan,
) -> u8 {
    let matches = definition().get_matches_from(arguments);
    let Arguments { command, options } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    options.tune_allocator();
    match command.run(&Session::new(options, &extend)) {
        Ok(Outcome { report, .. }) if report.has_damage() => DAMAGED_SOURCES,
        Ok(Outcome { has_passed: false, .. }) => CHECK_FAILED,
        Ok(_) => DONE,
        Err(error) if is_closed_pipe(&error) => DONE,
        Err(error) => {
            say(&format!("error: {}", in_words(&error)));
            COULD_NOT_RUN
        }
    }
}

/// The library's own errors already tell their causes.
fn in_words(error: &anyhow::Error) -> String {
    let told = error.chain().position(|cause| cause.is::<Error>()).map_or(usize::MAX, |own| own + 1);
    error.chain().take(told).map(ToString::to_string).collect::<Vec<_>>().join(": ")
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
