//! Timers for a Rust program, written in the layout that the reduction reads.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use tracemill_core::{Error, Result};

use super::per_rank::COLUMNS;

#[derive(Debug, Default)]
struct Timer {
    time: Duration,
    calls: u64,
    running_since: Option<Instant>,
}

impl Timer {
    fn so_far(&self) -> Duration {
        self.time + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

/// Nested timers of one rank.
///
/// ```
/// let mut timers = tracemill_parsers::h3lpr::Recorder::new(0);
/// timers.start("solve");
/// timers.start("fft");
/// timers.stop("fft")?;
/// assert!(timers.time(&["solve"]) >= timers.time(&["solve", "fft"]));
///
/// let mut csv = Vec::new();
/// assert_eq!(timers.write(&mut csv)?, ["solve"]);
/// assert!(csv.starts_with(b"rank,path,time,count\n0,solve,"));
/// # Ok::<(), tracemill_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Recorder {
    rank: u32,
    timers: BTreeMap<Vec<String>, Timer>,
    /// The names of the running timers, from the outermost.
    path: Vec<String>,
}

impl Recorder {
    /// A recorder for this rank.
    pub fn new(rank: u32) -> Self {
        Self { rank, timers: BTreeMap::new(), path: Vec::new() }
    }

    /// Starts a timer inside the innermost running one.
    pub fn start(&mut self, name: &str) {
        self.path.push(name.to_owned());
        let timer = self.timers.entry(self.path.clone()).or_default();
        timer.calls += 1;
        timer.running_since = Some(Instant::now());
    }

    /// Stops the innermost running timer, which must have this name.
    pub fn stop(&mut self, name: &str) -> Result<()> {
        let innermost =
            self.timers.get_mut(&self.path).filter(|_| self.path.last().is_some_and(|last| last == name));
        let timer = innermost
            .ok_or_else(|| Error::Invalid(format!("`{name}` is not the innermost running timer")))?;
        (timer.time, timer.running_since) = (timer.so_far(), None);
        self.path.pop();
        Ok(())
    }

    /// The time so far of the timer with these names on its path.
    pub fn time(&self, path: &[&str]) -> Option<Duration> {
        self.timers.get(&path.iter().map(|&name| name.to_owned()).collect::<Vec<_>>()).map(Timer::so_far)
    }

    /// Writes every timer. Those that are running count so far, and their names are returned as a warning.
    #[must_use = "the names of running timers are a warning for the user"]
    pub fn write(&self, out: impl Write) -> Result<Vec<String>> {
        let mut writer = csv::Writer::from_writer(out);
        let escaped = |path: &[String]| {
            path.iter()
                .map(|name| name.replace('\\', r"\\").replace('/', r"\/"))
                .collect::<Vec<_>>()
                .join("/")
        };
        let mut write = || -> io::Result<()> {
            writer.write_record(COLUMNS)?;
            for (path, timer) in &self.timers {
                writer.write_record([
                    self.rank.to_string(),
                    escaped(path),
                    timer.so_far().as_secs_f64().to_string(),
                    timer.calls.to_string(),
                ])?;
            }
            writer.flush()
        };
        write().map(|()| self.path.clone()).map_err(Error::Output)
    }
}
