//! Which task of a Slurm job this process is.
//!
//! A job inherits the variables of the shell that submits it, so a batch script may have those of a step
//! that it is no part of, and `SLURM_NTASKS` may be the allocation's where a step has fewer tasks.

use std::collections::HashMap;
use std::io::IsTerminal;

use super::Shard;
use crate::schema::{Error, Result};

/// From here up, step ids stand for the batch script, `salloc`'s shell and the like.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

#[derive(Default)]
pub(crate) struct Task {
    /// Without `SLURM_`.
    variables: HashMap<String, String>,
    /// The `JOB.STEP` that the daemon which started the task shows in its title, where that can be seen.
    started_as: Option<String>,
    is_at_terminal: bool,
}

fn refuse(reason: &str) -> Error {
    Error::Invalid(format!("cannot take a shard from Slurm: {reason}"))
}

fn title_of_parent(task: u32) -> Option<String> {
    let status = std::fs::read_to_string(format!("/proc/{task}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim();
    let title = std::fs::read_to_string(format!("/proc/{parent}/cmdline")).ok()?;
    Some(title.strip_prefix("slurmstepd: [")?.split([']', ' ']).next()?.to_owned())
}

/// The number for one node in a list such as `4(x2),3`.
fn of_node(list: &str, mut node: u32) -> Option<u32> {
    for entry in list.split(',') {
        let (number, nodes) = entry.trim_end_matches(')').split_once("(x").unwrap_or((entry, "1"));
        match node.checked_sub(nodes.parse().ok()?) {
            Some(later) => node = later,
            None => return number.parse().ok(),
        }
    }
    None
}

impl Task {
    pub(crate) fn this_process() -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.to_str()?.strip_prefix("SLURM_")?.to_owned(), value.into_string().ok()?))
        });
        let task = Self { variables: variables.collect(), ..Self::default() };
        let started_as = task.number("TASK_PID").and_then(title_of_parent);
        Self { started_as, is_at_terminal: std::io::stdin().is_terminal(), ..task }
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    fn number(&self, name: &str) -> Option<u32> {
        self.text(name)?.parse().ok()
    }

    pub(crate) fn shard(&self) -> Result<Shard> {
        match (self.in_array()?, self.in_step()?) {
            (Some(array), Some(step)) => {
                let count =
                    array.count().checked_mul(step.count()).ok_or_else(|| refuse("too many tasks"))?;
                Shard::new(array.index() * step.count() + step.index(), count)
            }
            (Some(only), None) | (None, Some(only)) => Ok(only),
            (None, None) => Err(refuse(
                "this is no task of a job array or of `srun`; start it with `srun` or `sbatch --array`, or leave out --shard",
            )),
        }
    }

    fn in_array(&self) -> Result<Option<Shard>> {
        let Some((id, count)) = self.number("ARRAY_TASK_ID").zip(self.number("ARRAY_TASK_COUNT")) else {
            return Ok(None);
        };
        let first = self.number("ARRAY_TASK_MIN").unwrap_or(0);
        let step = self.number("ARRAY_TASK_STEP").unwrap_or(1).max(1);
        let offset = id.wrapping_sub(first);
        let spans_evenly = |last: u32| {
            u64::from(last.wrapping_sub(first)) + u64::from(step) == u64::from(count) * u64::from(step)
        };
        if offset % step != 0 || !self.number("ARRAY_TASK_MAX").is_none_or(spans_evenly) {
            return Err(refuse("the array's indexes have gaps; use a range such as 0-15"));
        }
        Shard::new(offset / step, count).map(Some)
    }

    fn in_step(&self) -> Result<Option<Shard>> {
        let count = self.number("STEP_NUM_TASKS").or(self.number("NTASKS"));
        match self.number("PROCID").zip(count).filter(|_| self.is_task_of_step()) {
            Some((_, 2..)) if self.is_at_terminal => {
                Err(refuse("this is the shell of `srun --pty`, which its other tasks do not follow"))
            }
            task => task.map(|(index, count)| Shard::new(index, count)).transpose(),
        }
    }

    fn is_task_of_step(&self) -> bool {
        let Some(step) = self.number("STEP_ID") else {
            // A batch script also has a process id and a task count, but it runs only once.
            return self.text("CPUS_ON_NODE").is_none();
        };
        if let Some((started_as, job)) = self.started_as.as_ref().zip(self.text("JOB_ID"))
            && *started_as != format!("{job}.{step}")
        {
            return false;
        }
        // Slurm sets the first of each pair anew for a batch script, and leaves the second as it was.
        let tasks_here = self.text("GTIDS").map(|ids| ids.split(',').count() as u32);
        let step_tasks_here = self
            .text("STEP_TASKS_PER_NODE")
            .zip(self.number("NODEID"))
            .and_then(|(list, node)| of_node(list, node));
        let nodes = self.number("JOB_NUM_NODES").zip(self.number("STEP_NUM_NODES"));
        step < FIRST_SPECIAL_STEP
            && tasks_here.zip(step_tasks_here).is_none_or(|(tasks, of_step)| tasks == of_step)
            && nodes.is_none_or(|(of_job, of_step)| of_step <= of_job)
    }
}

#[cfg(test)]
mod tests {
    use super::Task;

    const ARRAY: &str =
        "ARRAY_TASK_ID=5 ARRAY_TASK_COUNT=4 ARRAY_TASK_MIN=1 ARRAY_TASK_MAX=7 ARRAY_TASK_STEP=2";
    const SCRIPT: &str = "CPUS_ON_NODE=3 PROCID=0 NTASKS=3 GTIDS=0 NODEID=0 JOB_ID=9 JOB_NUM_NODES=1";
    const STEP: &str = "STEP_ID=0 STEP_NUM_TASKS=3 STEP_TASKS_PER_NODE=3 STEP_NUM_NODES=1";
    const SECOND_TASK: &str = "PROCID=1 GTIDS=0,1,2";
    const WIDE_STEP: &str = "STEP_ID=0 STEP_NUM_TASKS=3 STEP_TASKS_PER_NODE=1(x3) STEP_NUM_NODES=3";
    const ALLOCATION_SHELL: &str = "STEP_ID=4294967290 STEP_NUM_TASKS=1 STEP_TASKS_PER_NODE=1";

    /// Later settings override earlier ones.
    fn task(settings: &[&str]) -> Task {
        let pairs =
            settings.iter().flat_map(|pairs| pairs.split(' ')).filter_map(|pair| pair.split_once('='));
        Task {
            variables: pairs.map(|(name, value)| (name.into(), value.into())).collect(),
            ..Task::default()
        }
    }

    fn share(task: Task) -> String {
        task.shard().map_or("refused".into(), |shard| shard.to_string())
    }

    #[test]
    fn each_task_gets_its_true_share_or_none() {
        for (settings, expected) in [
            (&[ARRAY, SCRIPT][..], "2/4"),
            (&[SCRIPT, STEP, SECOND_TASK], "1/3"),
            (&[ARRAY, SCRIPT, STEP, SECOND_TASK], "7/12"),
            (&[SCRIPT, WIDE_STEP, "JOB_NUM_NODES=3 NODEID=2 PROCID=2 GTIDS=2"], "2/3"),
            // `srun --preserve-env` with fewer tasks than the allocation.
            (&[SCRIPT, STEP, "STEP_NUM_TASKS=1 STEP_TASKS_PER_NODE=1"], "0/1"),
            // Arrays that were submitted from a step.
            (&[ARRAY, SCRIPT, STEP], "2/4"),
            (&[ARRAY, SCRIPT, WIDE_STEP], "2/4"),
            (&[ARRAY, SCRIPT, ALLOCATION_SHELL], "2/4"),
            (&[], "refused"),
            (&[SCRIPT], "refused"),
            (&[SCRIPT, STEP], "refused"),
            (&[SCRIPT, ALLOCATION_SHELL], "refused"),
            (&["ARRAY_TASK_ID=1 ARRAY_TASK_COUNT=3 ARRAY_TASK_MIN=0 ARRAY_TASK_MAX=9"], "refused"),
        ] {
            assert_eq!(share(task(settings)), expected, "{settings:?}");
        }
    }

    #[test]
    fn what_the_variables_leave_open_is_told_by_the_daemon_or_the_terminal() {
        let first_task = || task(&[ARRAY, SCRIPT, WIDE_STEP, "JOB_NUM_NODES=3"]);
        assert_eq!(share(Task { started_as: Some("9.0".into()), ..first_task() }), "6/12");
        assert_eq!(share(Task { started_as: Some("9.batch".into()), ..first_task() }), "2/4");
        assert_eq!(share(Task { is_at_terminal: true, ..first_task() }), "refused");
    }
}
