//! Which sources a job is about: by their paths, their dates, and who ran what.

use std::ops::RangeInclusive;
use std::path::Path;

use chrono::{Days, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use globset::{GlobBuilder, GlobSet};

use crate::io::is_named_like_archive;
use crate::rows::SourceInfo;
use crate::schema::{Error, Result};

#[derive(Clone, Debug, Default)]
struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    /// A pattern matches the end of a path, unless it starts with `/`.
    fn add(&mut self, pattern: &str) -> Result<()> {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        self.patterns.push(if pattern.starts_with('/') {
            pattern.to_owned()
        } else {
            format!("**/{pattern}")
        });
        let globs =
            self.patterns.iter().map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
        self.set = (globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new))
            .map_err(|error| Error::Invalid(format!("the glob `{pattern}` is faulty: {}", error.kind())))?;
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    fn matches(&self, path: &Path) -> bool {
        !self.is_empty() && self.set.is_match(path)
    }
}

/// A choice of sources, for [`Scan::matching`](crate::Scan::matching). It means the same for raw files and datasets.
///
/// A source must meet every kind of criterion that is given. Of several users, jobs, programs or included globs,
/// one is enough. A source whose format cannot name its user, job or program does not meet that criterion.
#[derive(Clone, Debug, Default)]
pub struct Criteria {
    include: Globs,
    exclude: Globs,
    since: Option<i64>,
    until: Option<i64>,
    users: Vec<String>,
    jobs: Vec<i64>,
    programs: Globs,
}

/// The first and the last microsecond of a month, a day or a second.
fn period(text: &str) -> Result<RangeInclusive<i64>> {
    let day = |text: &str| Some(NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()?.and_time(NaiveTime::MIN));
    let of_month = || {
        day(&format!("{text}-1")).and_then(|start| Some((start, start.checked_add_months(Months::new(1))?)))
    };
    let of_day = || day(text).and_then(|start| Some((start, start.checked_add_days(Days::new(1))?)));
    let of_second = || {
        let start = text.trim_end_matches('Z').replace(' ', "T").parse::<NaiveDateTime>().ok()?;
        Some((start, start.checked_add_signed(TimeDelta::seconds(1))?))
    };
    // A year of two digits would be taken as it stands, and `12-29` as a month.
    let has_whole_year = text.split('-').next().is_some_and(|year| year.len() == "2026".len());
    match of_day().or_else(of_month).or_else(of_second).filter(|_| has_whole_year) {
        Some((start, end)) => Ok(start.and_utc().timestamp_micros()..=end.and_utc().timestamp_micros() - 1),
        None => Err(Error::Invalid(format!(
            "`{text}` is no date; write 2026-11-30, 2026-11 or 2026-11-30T14:00:00, in UTC"
        ))),
    }
}

impl Criteria {
    /// Takes only the files and members that match some such glob, or lie in a folder or archive that does.
    ///
    /// A glob matches the end of a path, unless it starts with `/`, and `*` stops at a `/` while `**` does
    /// not. A file that is named like an archive is searched even if it does not match.
    pub fn include(mut self, glob: &str) -> Result<Self> {
        self.include.add(glob).map(|()| self)
    }

    /// Leaves out the files, folders and members that match this glob, even if they are included.
    pub fn exclude(mut self, glob: &str) -> Result<Self> {
        self.exclude.add(glob).map(|()| self)
    }

    /// Takes the sources whose [date](SourceInfo::date) is this or later. It is in UTC, and is a day such as
    /// `2026-11-30`, a month such as `2026-11`, or a second such as `2026-11-30T14:00:00`.
    pub fn since(self, date: &str) -> Result<Self> {
        Ok(Self { since: Some(*period(date)?.start()), ..self })
    }

    /// Takes the sources up to the end of such a day, month or second.
    pub fn until(self, date: &str) -> Result<Self> {
        Ok(Self { until: Some(*period(date)?.end()), ..self })
    }

    /// Takes the sources of the user with this name or number.
    #[must_use]
    pub fn user(mut self, name_or_uid: impl Into<String>) -> Self {
        self.users.push(name_or_uid.into());
        self
    }

    /// Takes the sources of this job.
    #[must_use]
    pub fn job(mut self, id: i64) -> Self {
        self.jobs.push(id);
        self
    }

    /// Takes the sources whose executable's base name matches this glob.
    pub fn program(mut self, glob: &str) -> Result<Self> {
        if glob.contains('/') {
            return Err(Error::Invalid(format!("a program is a base name, so `{glob}` can match none")));
        }
        self.programs.add(glob).map(|()| self)
    }

    /// Whether every source meets them.
    pub fn is_empty(&self) -> bool {
        !self.has_globs() && !self.asks_for_provenance()
    }

    /// Whether a source meets them, as a dataset has it.
    pub fn takes(&self, source: &SourceInfo) -> bool {
        let is_reached = || {
            let location = source.location();
            let mut places = Path::new(&location).ancestors();
            !places.clone().any(|place| self.exclude.matches(place))
                && (self.include.is_empty() || places.any(|place| self.include.matches(place)))
        };
        self.takes_provenance(source) && (!self.has_globs() || is_reached())
    }

    /// Whether a source with one of these dates could meet them.
    #[doc(hidden)]
    pub fn overlaps(&self, dates: RangeInclusive<i64>) -> bool {
        self.since.is_none_or(|since| *dates.end() >= since)
            && self.until.is_none_or(|until| *dates.start() <= until)
    }

    /// For an anonymised dataset, which has hashes in place of names and numbers. No glob can match a hash.
    #[doc(hidden)]
    pub fn hashed(&self, text: impl Fn(&str) -> String, uid: impl Fn(i64) -> i64) -> Result<Self> {
        let uids = self.users.iter().filter_map(|user| Some(uid(user.parse().ok()?).to_string()));
        let users = self.users.iter().map(|user| text(user)).chain(uids).chain(self.users.clone()).collect();
        let mut programs = self.names().1.map(&text);
        programs.try_fold(Self { users, ..self.clone() }, |criteria, hash| criteria.program(&hash))
    }

    /// The users that are named, and the programs' globs.
    #[doc(hidden)]
    pub fn names(&self) -> (&[String], impl Iterator<Item = &str>) {
        (&self.users, self.programs.patterns.iter().map(|glob| glob.trim_start_matches("**/")))
    }

    /// Whether they look at paths.
    #[doc(hidden)]
    pub fn has_globs(&self) -> bool {
        !self.include.is_empty() || !self.exclude.is_empty()
    }

    pub(crate) fn asks_for_provenance(&self) -> bool {
        self.since.or(self.until).is_some()
            || !self.users.is_empty()
            || !self.jobs.is_empty()
            || !self.programs.is_empty()
    }

    pub(crate) fn takes_provenance(&self, source: &SourceInfo) -> bool {
        let known = &source.provenance;
        let is_user = |user: &String| {
            known.user.as_ref() == Some(user) || user.parse().is_ok_and(|uid| known.uid == Some(uid))
        };
        let is_program = |program: &String| self.programs.matches(program.as_ref());
        source.date().map_or(self.since.or(self.until).is_none(), |date| self.overlaps(date..=date))
            && (self.users.is_empty() || self.users.iter().any(is_user))
            && (self.jobs.is_empty() || known.job.is_some_and(|job| self.jobs.contains(&job)))
            && (self.programs.is_empty() || known.program.as_ref().is_some_and(is_program))
    }

    pub(crate) fn describe(&self) -> String {
        let globs = format!("{:?} without {:?}", self.include.patterns, self.exclude.patterns);
        if !self.asks_for_provenance() {
            return globs;
        }
        let Self { since, until, users, jobs, programs, .. } = self;
        format!("{globs} from {since:?} to {until:?} of {users:?} {jobs:?} {:?}", programs.patterns)
    }
}

/// How a path fares, given the folders and archives above it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reach {
    Excluded,
    /// Not included, though something inside it may be.
    Searched,
    Included,
}

impl Criteria {
    /// Where every input starts.
    pub(crate) fn top(&self) -> Reach {
        if self.include.is_empty() { Reach::Included } else { Reach::Searched }
    }

    pub(crate) fn folder(&self, above: Reach, path: &Path) -> Reach {
        match above {
            _ if self.exclude.matches(path) => Reach::Excluded,
            Reach::Searched if self.include.matches(path) => Reach::Included,
            same => same,
        }
    }

    /// A file that is not included is still searched if it is named like an archive.
    pub(crate) fn file(&self, above: Reach, path: &Path) -> Reach {
        match self.folder(above, path) {
            Reach::Searched if !is_named_like_archive(&path.to_string_lossy()) => Reach::Excluded,
            reach => reach,
        }
    }

    /// For a member, each of whose folders is judged on the way down.
    pub(crate) fn member(&self, above: Reach, archive: &Path, name: &str) -> Reach {
        let folders = name.match_indices('/').map(|(slash, _)| archive.join(&name[..slash]));
        self.file(folders.fold(above, |reach, folder| self.folder(reach, &folder)), &archive.join(name))
    }
}

#[cfg(test)]
mod tests {
    use super::period;

    #[test]
    fn a_date_stands_for_all_of_its_month_day_or_second() {
        let seconds = |text| {
            period(text).map(|period| [period.start() / 1_000_000, (period.end() + 1) / 1_000_000]).ok()
        };
        assert_eq!(seconds("1970-02"), Some([31 * 86_400, 59 * 86_400]));
        assert_eq!(seconds("1970-01-02"), Some([86_400, 2 * 86_400]));
        assert_eq!(seconds("1970-01-01 00:01:00"), Some([60, 61]));
        for faulty in ["12-11", "26-12-29", "2026", "2026-02-30", "yesterday", ""] {
            assert_eq!(seconds(faulty), None, "{faulty}");
        }
    }
}
