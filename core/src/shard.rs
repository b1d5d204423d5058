//! One of several runs that divide the same inputs between them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

/// A stable share of the files, run folders and archives, chosen by a hash of their absolute paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Share `index` of `count`, counted from 0.
    pub fn new(index: u32, count: u32) -> Result<Self> {
        if index >= count {
            return Err(Error::Invalid(format!("there is no shard {index}/{count}: shards count from 0")));
        }
        Ok(Self { index, count })
    }

    /// The share of this task of a Slurm job array, of `srun`, or of `srun` inside an array.
    pub fn from_slurm() -> Result<Self> {
        Self::from_slurm_variables(|name| std::env::var(format!("SLURM_{name}")).ok()?.parse().ok())
    }

    fn from_slurm_variables(variable: impl Fn(&str) -> Option<u32>) -> Result<Self> {
        let refuse = |reason: &str| Error::Invalid(format!("cannot take a shard from Slurm: {reason}"));
        let in_array = variable("ARRAY_TASK_ID").zip(variable("ARRAY_TASK_COUNT")).map(|(id, count)| {
            let (first, step) =
                (variable("ARRAY_TASK_MIN").unwrap_or(0), variable("ARRAY_TASK_STEP").unwrap_or(1).max(1));
            let offset = id.wrapping_sub(first);
            let spans_evenly = |last: u32| {
                u64::from(last.wrapping_sub(first)) + u64::from(step) == u64::from(count) * u64::from(step)
            };
            if offset % step != 0 || !variable("ARRAY_TASK_MAX").is_none_or(spans_evenly) {
                return Err(refuse("the array's indexes have gaps; use a range such as 0-15"));
            }
            Self::new(offset / step, count)
        });
        // A batch script also has a process id and a task count, but it runs only once.
        let is_batch_script = variable("CPUS_ON_NODE").is_some() && variable("STEP_ID").is_none();
        let in_step = variable("PROCID").zip(variable("NTASKS")).filter(|_| !is_batch_script);
        match (in_array.transpose()?, in_step.map(|(index, count)| Self::new(index, count)).transpose()?) {
            (Some(array), Some(step)) => {
                let count = array.count.checked_mul(step.count).ok_or_else(|| refuse("too many tasks"))?;
                Self::new(array.index * step.count + step.index, count)
            }
            (Some(only), None) | (None, Some(only)) => Ok(only),
            (None, None) => Err(refuse("this is no task of a job array or of `srun`")),
        }
    }

    /// Which share it is, from 0.
    pub fn index(self) -> u32 {
        self.index
    }

    /// How many shares there are.
    pub fn count(self) -> u32 {
        self.count
    }

    pub(crate) fn takes(self, path: &Path) -> bool {
        xxh3_64(path.as_os_str().as_encoded_bytes()) % u64::from(self.count) == u64::from(self.index)
    }
}

/// Parses `I/N`.
impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) =
            numbers.ok_or_else(|| Error::Invalid(format!("expected a shard such as 0/4, found `{text}`")))?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::Shard;

    fn from_slurm(variables: &str) -> Option<String> {
        let find = |name: &str| {
            variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
        };
        Shard::from_slurm_variables(find).ok().map(|shard| shard.to_string())
    }

    #[test]
    fn slurm_gives_each_task_a_share_of_its_own() {
        let array = "ARRAY_TASK_ID=5 ARRAY_TASK_COUNT=4 ARRAY_TASK_MIN=1 ARRAY_TASK_MAX=7 ARRAY_TASK_STEP=2";
        let script = "CPUS_ON_NODE=3 PROCID=0 NTASKS=3";
        let step = "CPUS_ON_NODE=3 STEP_ID=0 PROCID=1 NTASKS=3";
        assert_eq!(from_slurm(&format!("{array} {script}")).unwrap(), "2/4");
        assert_eq!(from_slurm(step).unwrap(), "1/3");
        assert_eq!(from_slurm(&format!("{array} {step}")).unwrap(), "7/12");
        for refused in ["", script, "ARRAY_TASK_ID=1 ARRAY_TASK_COUNT=3 ARRAY_TASK_MIN=0 ARRAY_TASK_MAX=9"] {
            assert_eq!(from_slurm(refused), None, "{refused}");
        }
    }
}
