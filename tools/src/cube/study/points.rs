//! The folders of a study, one for each number of ranks.

use std::path::{Path, PathBuf};

use tracemill_core::{Error, Result};

const LOG: &str = "run.out";
const PROFILE: &str = "scorep_profile/profile.cubex";
const SUFFIX: &str = "ranks";

/// The results of one number of ranks. Either file may be missing.
#[derive(Clone, Debug)]
pub(super) struct Point {
    /// That number.
    pub(super) ranks: u64,
    /// The benchmark's log.
    pub(super) log: PathBuf,
    /// The Score-P profile.
    pub(super) profile: PathBuf,
}

/// The number that stands before `ranks` or, without that word, the only one.
fn ranks_in(name: &str) -> Option<u64> {
    let is_other = |c: char| !c.is_ascii_digit();
    let before_word = name.rmatch_indices(SUFFIX).find_map(|(at, _)| {
        name[..at].trim_end_matches(['_', '-', ' ']).rsplit(is_other).next()?.parse().ok()
    });
    let numbers: Vec<_> = name.split(is_other).filter(|digits| !digits.is_empty()).collect();
    before_word.or_else(|| if let [only] = numbers[..] { only.parse().ok() } else { None })
}

impl Point {
    /// `results` itself if it holds either file, and otherwise its folders that are named `<N>ranks`.
    pub(super) fn all_in(results: &Path) -> Result<Vec<Self>> {
        let mut folders = vec![results.canonicalize().map_err(Error::at(results))?];
        let is_point = |folder: &Path| [LOG, PROFILE].iter().any(|file| folder.join(file).exists());
        if !is_point(results) {
            folders = results
                .read_dir()
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
                .map_err(Error::at(results))?;
            folders.retain(|folder| folder.is_dir() && folder.to_string_lossy().ends_with(SUFFIX));
            folders.sort();
        }
        let mut points: Vec<(u64, PathBuf)> = Vec::new();
        for folder in folders {
            let Some(ranks) = ranks_in(&folder.file_name().unwrap_or_default().to_string_lossy()) else {
                if !is_point(&folder) {
                    continue;
                }
                let shown = folder.display();
                return Err(Error::Invalid(format!(
                    "the name of {shown} does not tell its ranks, as `8ranks` does"
                )));
            };
            if let Some((_, twin)) = points.iter().find(|(known, _)| *known == ranks) {
                return Err(Error::Invalid(format!(
                    "{} and {} both hold {ranks} ranks; rename one so that it does not end with `ranks`, or name one alone",
                    twin.display(),
                    folder.display()
                )));
            }
            points.push((ranks, folder));
        }
        if points.is_empty() {
            return Err(Error::Invalid(format!(
                "{} neither is nor holds a folder named like `8ranks`",
                results.display()
            )));
        }
        let point = |(ranks, folder): (u64, PathBuf)| Self {
            ranks,
            log: folder.join(LOG),
            profile: folder.join(PROFILE),
        };
        Ok(points.into_iter().map(point).collect())
    }
}
