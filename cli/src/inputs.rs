//! The arguments that name the inputs.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use tracemill::{Input, Scan};

use crate::selection::Selection;

const STANDARD_INPUT: &str = "-";

#[derive(Args, Default)]
pub(crate) struct Inputs {
    /// Files, folders, archives or converted datasets; `-` is standard input
    #[arg(value_name = "INPUT", required_unless_present = "files_from")]
    paths: Vec<PathBuf>,

    /// Take further inputs from FILE, one per line; `-` is standard input
    #[arg(long, value_name = "FILE")]
    files_from: Option<PathBuf>,

    /// The name that stands for the path of standard input
    #[arg(long)]
    name: Option<String>,

    #[command(flatten)]
    selection: Selection,
}

impl From<PathBuf> for Inputs {
    fn from(path: PathBuf) -> Self {
        Self::new(vec![path], Selection::default())
    }
}

impl Inputs {
    pub(crate) fn new(paths: Vec<PathBuf>, selection: Selection) -> Self {
        Self { paths, selection, ..Self::default() }
    }

    pub(crate) fn has_unnamed_stream(&self) -> bool {
        self.name.is_none() && self.paths.iter().any(|path| path == Path::new(STANDARD_INPUT))
    }

    /// The files and folders on the command line. `/dev/stdin` stands for standard input.
    pub(crate) fn named_paths(&self) -> impl Iterator<Item = &Path> {
        let paths = self.paths.iter().chain(&self.files_from);
        paths.map(|path| if path == Path::new(STANDARD_INPUT) { Path::new("/dev/stdin") } else { path })
    }

    pub(crate) fn scan(&self) -> Result<Scan> {
        let is_standard_input = |path: &PathBuf| path == Path::new(STANDARD_INPUT);
        ensure!(
            self.paths.iter().chain(&self.files_from).filter(|path| is_standard_input(path)).count() <= 1,
            "standard input can be read only once"
        );
        let input = |path: &PathBuf| match is_standard_input(path) {
            true => Input::reader(self.name.as_deref().unwrap_or(STANDARD_INPUT), std::io::stdin()),
            false => path.into(),
        };
        let list = match &self.files_from {
            Some(path) if is_standard_input(path) => Some(Input::list("standard input", std::io::stdin())),
            Some(path) => {
                let name = path.display().to_string();
                Some(Input::list(&name, File::open(path).context(name.clone())?))
            }
            None => None,
        };
        Ok(Scan::new(self.paths.iter().map(input).chain(list)).matching(self.selection.criteria()?))
    }

    /// The paths whose size is the size of the job, if that can be told.
    pub(crate) fn measurable(&self) -> Vec<PathBuf> {
        let is_whole = self.files_from.is_none() && !self.selection.has_globs();
        if is_whole { self.paths.clone() } else { Vec::new() }
    }
}
