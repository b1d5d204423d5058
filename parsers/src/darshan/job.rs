//! A job record as rows: the job, its metadata and its mounts.

use std::ops::Range;

use tracemill_core::arrow_array::RecordBatch;
use tracemill_core::{Columns, Damage, Provenance, Result, Rows};

use super::mounts::MountTable;
use super::records::{Job, Moment};
use super::tables::{jobs, metadata};

const NANOSECONDS: Range<i64> = 0..1_000_000_000;
/// Up to the year 9999, beyond which common readers refuse a timestamp.
const SECONDS: Range<i64> = 0..253_402_300_800;

/// How a log of format 3 is stored.
pub(super) struct Packing {
    pub(super) compression: &'static str,
    pub(super) job_bytes: u64,
    pub(super) name_bytes: u64,
}

impl Moment {
    fn is_plausible(self) -> bool {
        SECONDS.contains(&self.seconds)
            && self.nanoseconds.is_none_or(|fraction| NANOSECONDS.contains(&fraction))
    }

    fn microseconds(self) -> i64 {
        self.seconds * 1_000_000 + self.nanoseconds.unwrap_or(0) / 1000
    }
}

impl Job<'_> {
    /// A version number does not prove a layout: development builds wrote others under the same one.
    pub(super) fn check(&self) -> Result<(), Damage> {
        if !(1..=i64::from(i32::MAX)).contains(&self.nprocs) {
            return Err(Damage::malformed("a number of processes", self.nprocs));
        }
        match [self.start, self.end].into_iter().find(|moment| !moment.is_plausible()) {
            Some(Moment { seconds, nanoseconds }) => Err(Damage::malformed(
                "a Unix time",
                format_args!("{seconds} s and {} ns", nanoseconds.unwrap_or(0)),
            )),
            None => Ok(()),
        }
    }

    /// The same arithmetic as Darshan's tools, so that the last digit agrees.
    fn run_time(&self) -> f64 {
        let as_float = |moment: Moment| Some(moment.seconds as f64 + moment.nanoseconds? as f64 / 1e9);
        match (as_float(self.start), as_float(self.end)) {
            (Some(start), Some(end)) => end - start,
            _ => (self.end.seconds - self.start.seconds + 1) as f64,
        }
    }

    pub(super) fn append(
        &self,
        file_name: &str,
        packing: Option<&Packing>,
        mounts: &MountTable,
        out: &mut Rows,
    ) {
        let end = (self.end.seconds != 0).then_some(self.end);
        out.set_ranks(self.nprocs as u64);
        let user = guess_user(file_name, self.exe);
        out.set_provenance(provenance(self.start.microseconds(), user, self.uid, self.job_id, self.exe));
        let values = jobs::Values {
            uid: self.uid,
            user,
            job_id: self.job_id,
            nprocs: self.nprocs,
            start_time: self.start.microseconds(),
            end_time: end.map(Moment::microseconds),
            run_time_s: end.map(|_| self.run_time()),
            exe: self.exe,
            start_fraction_ns: self.start.nanoseconds,
            end_fraction_ns: end.and_then(|end| end.nanoseconds),
            compression: packing.map(|packing| packing.compression),
            job_bytes: packing.map(|packing| packing.job_bytes as i64),
            name_bytes: packing.map(|packing| packing.name_bytes as i64),
        };
        jobs::row(out, values);
        for entry in self.metadata.split(|&byte| byte == b'\n').filter(|entry| !entry.is_empty()) {
            let mut parts = entry.splitn(2, |&byte| byte == b'=');
            metadata::row(out, metadata::Values { key: parts.next(), value: parts.next() });
        }
        mounts.append(out);
    }
}

fn provenance(started: i64, user: Option<&str>, uid: i64, job: Option<i64>, command: &[u8]) -> Provenance {
    let mut provenance = Provenance::default();
    provenance.user = Some(user.map_or_else(|| uid.to_string(), str::to_owned));
    (provenance.started, provenance.uid, provenance.job) = (Some(started), Some(uid), job);
    let executable = command.trim_ascii_start().split(u8::is_ascii_whitespace).next().unwrap_or_default();
    provenance.set_executable(&String::from_utf8_lossy(executable));
    provenance
}

/// From a row of `darshan_jobs`.
pub(super) fn recall_provenance(rows: &RecordBatch, row: usize) -> Result<Provenance> {
    let columns = Columns::new(rows);
    let (started, uid) = (columns.get(jobs::start_time)?.value(row), columns.get(jobs::uid)?.value(row));
    let command = columns.get(jobs::exe)?.value(row).as_bytes();
    Ok(provenance(started, columns.at(jobs::user, row)?, uid, columns.at(jobs::job_id, row)?, command))
}

/// The runtime names a log `USER_EXE_idJOB_DATE-RANDOM_SECONDS.darshan`. This gives what precedes `_id`, and what follows.
fn split_runtime_name(file_name: &str) -> Option<(&str, &str)> {
    let is_job_id = |&(at, marker): &(usize, &str)| {
        let rest = &file_name[at + marker.len()..];
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        after_digits.len() < rest.len() && after_digits.starts_with(['_', '-'])
    };
    Some(file_name.split_at(file_name.rmatch_indices("_id").find(is_job_id)?.0))
}

/// Whether the name has the runtime's 64 random bits. A few have fewer digits, and are then known by their content.
pub(super) fn has_random_part(file_name: &str) -> bool {
    const FEWEST_DIGITS: usize = 15;
    let numbers = |(_, rest): (_, &str)| rest.split(|c: char| !c.is_ascii_digit()).map(str::len).max();
    split_runtime_name(file_name).and_then(numbers) >= Some(FEWEST_DIGITS) && file_name.ends_with(".darshan")
}

/// Both the user and the program can hold `_`, so the command line helps.
fn guess_user<'a>(file_name: &'a str, command: &[u8]) -> Option<&'a str> {
    // rsync puts a dot before the name of a file that it is copying.
    let (user_and_exe, _) = split_runtime_name(file_name.trim_start_matches('.'))?;
    let program = command.split(|&byte| byte == b' ').next()?.rsplit(|&byte| byte == b'/').next()?;
    let before_program = str::from_utf8(program)
        .ok()
        .and_then(|program| user_and_exe.strip_suffix(program)?.strip_suffix('_'));
    before_program.or(Some(user_and_exe.split_once('_')?.0)).filter(|user| !user.is_empty())
}

#[cfg(test)]
mod tests {
    use super::guess_user;

    #[test]
    fn the_user_comes_from_runtime_file_names_only() {
        assert_eq!(
            guess_user("ann_lee_my_app_id7-99_1-2-3-4_1.darshan", b"/bin/my_app -x /y"),
            Some("ann_lee")
        );
        assert_eq!(guess_user("ann_other_id7_1-2-3_1.darshan", b"./app"), Some("ann"));
        assert_eq!(guess_user("run_idle_3.darshan", b"./app"), None);
        assert_eq!(guess_user("1982294-181885.darshan", b"123"), None);
    }
}
