//! Tells a run's files from those that an earlier run left in its folder.
//!
//! TAU overwrites only the files of the new run. What stays are its missing ranks and threads, which are the
//! highest, and the metrics that it did not measure. They ended before it began.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem;
use tracemill_core::{Cause, Damage, Rows, SourceFile};

use super::grammar;
use super::names::Metric;
use super::provenance::HEAD_BYTES;
use super::records::ThreadId;

const SECOND: i64 = 1_000_000;
/// A cluster's nodes are rarely further apart than this, since MUNGE would refuse their messages.
const USUAL_CLOCK_ERROR: i64 = 300 * SECOND;
/// Allowed where nothing else speaks for another run.
const WORST_CLOCK_ERROR: i64 = 3600 * SECOND;
/// The ranks of one run last about as long as each other.
const LIKE_DURATIONS: std::ops::RangeInclusive<f64> = 0.8..=1.25;

/// By thread and folder.
pub(super) type Files<'a> = BTreeMap<(ThreadId, &'a str), &'a SourceFile>;

/// When and where a thread ran, as far as its file says. Times are microseconds since the Unix epoch.
#[derive(Default)]
struct Lifetime {
    start: Option<i64>,
    end: Option<i64>,
    /// Known even where its start is not.
    root: Option<i64>,
    host: Option<Vec<u8>>,
}

#[derive(PartialEq)]
enum Age {
    SameRun,
    /// It ended before the other began, but a wrong clock would explain that.
    InDoubt,
    EarlierRun,
}

fn values<'a>(head: &'a [u8], key: &str) -> Vec<&'a [u8]> {
    let opening = format!("<name>{key}</name><value>");
    let value = |at: usize| head[at + opening.len()..].split(|&byte| byte == b'<').next();
    memmem::find_iter(head, opening.as_bytes()).filter_map(value).collect()
}

/// How long the thread's root timer ran. TAU writes it first, but ParaProf sorts the timers by name.
fn root_microseconds(head: &[u8]) -> Option<i64> {
    let mut lines = head.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let (_, (count, metric)) = grammar::first_line(tracemill_core::without_bom(lines.next()?)).ok()?;
    let timers = lines.skip(1).map_while(|line| grammar::timer_line(line, false));
    let times: Vec<_> = timers
        .map(|timer| {
            let [.., inclusive] = timer.values;
            inclusive as i64
        })
        .collect();
    let longest = *times.iter().max()?;
    let has_root = times[0] == longest || times.len() as u64 >= count;
    (has_root && Metric::new(metric, b"").unit == "us").then_some(longest)
}

impl Lifetime {
    /// Damage is left for the reader of the file to report.
    fn of(file: &SourceFile) -> Self {
        let head = file.head(HEAD_BYTES);
        let times = |key| {
            let numbers = values(&head, key)
                .into_iter()
                .filter_map(|value| str::from_utf8(value).ok()?.trim().parse().ok());
            numbers.filter(|&time: &i64| time > 0)
        };
        let start = times("Starting Timestamp").min();
        let root = root_microseconds(&head);
        let by_root = || times("Timestamp").chain([start?.saturating_add(root?)]).max();
        let host = values(&head, "Hostname").first().map(|host| host.to_vec());
        Self { start, end: times("Ending Timestamp").max().or_else(by_root), root, host }
    }

    fn duration(&self) -> Option<f64> {
        Some(self.end?.saturating_sub(self.start?) as f64)
    }

    /// For a thread that does not say when it ran. None of this run lasts much longer than its process.
    fn outlasts(&self, main: &Self) -> bool {
        let lengths = self.root.filter(|_| self.start.is_none()).zip(main.duration());
        lengths.is_some_and(|(own, of_main)| own as f64 > of_main * LIKE_DURATIONS.end())
    }

    fn age_beside(&self, current: &Self, is_same_clock: bool) -> Age {
        let Some(gap) =
            current.start.zip(self.end.or(self.start)).map(|(start, end)| start.saturating_sub(end))
        else {
            return Age::SameRun;
        };
        let lasts_otherwise = self
            .duration()
            .zip(current.duration())
            .is_some_and(|(own, other)| !LIKE_DURATIONS.contains(&(own / other)));
        let allowed = match self.end {
            Some(_) if is_same_clock || self.host.is_some() && self.host == current.host => 0,
            Some(_) if lasts_otherwise => USUAL_CLOCK_ERROR,
            _ => WORST_CLOCK_ERROR,
        };
        match gap {
            _ if gap > allowed => Age::EarlierRun,
            1.. if self.end.is_some() => Age::InDoubt,
            _ => Age::SameRun,
        }
    }
}

fn warn(first: &SourceFile, count: usize, out: &mut Rows) {
    let remark =
        format!("it ended before this run began, so an earlier run left it here; files left out: {count}");
    out.warn(Damage::from(Cause::Ambiguous(remark)).in_part(first.name()));
}

/// Drops the folders, and with them whole sets, that the latest run did not write.
pub(super) fn drop_earlier_folders<'a, 'f: 'a>(
    sets: impl Iterator<Item = &'a mut Files<'f>>,
    out: &mut Rows,
) {
    let mut sets: Vec<_> = sets.collect();
    let mut firsts = Vec::new();
    for (set, files) in sets.iter().enumerate() {
        let mut seen = BTreeSet::new();
        firsts.extend(
            files
                .iter()
                .filter(|((_, folder), _)| seen.insert(*folder))
                .map(|(&key, &file)| (set, key, file)),
        );
    }
    if firsts.len() < 2 {
        return;
    }
    let lifetimes: Vec<_> = firsts.iter().map(|(.., file)| Lifetime::of(file)).collect();
    let Some(latest) = lifetimes.iter().max_by_key(|lifetime| lifetime.start) else { return };
    for ((set, (_, folder), first), lifetime) in firsts.into_iter().zip(&lifetimes) {
        if lifetime.age_beside(latest, false) == Age::EarlierRun {
            let before = sets[set].len();
            sets[set].retain(|&(_, other), _| other != folder);
            warn(first, before - sets[set].len(), out);
        }
    }
}

/// Drops the ranks and threads that the latest run did not have, and returns them.
pub(super) fn drop_earlier_threads(files: &mut Files<'_>, out: &mut Rows) -> BTreeSet<ThreadId> {
    let mut ranks: BTreeMap<i32, BTreeMap<ThreadId, &SourceFile>> = BTreeMap::new();
    for (&(thread, _), &file) in &*files {
        // Of several metrics' files, one may have most of the metadata.
        let richest = ranks.entry(thread.node).or_default().entry(thread).or_insert(file);
        *richest = std::cmp::max_by_key(file, richest, |file| file.stored_bytes());
    }
    let mut ranks: Vec<Vec<_>> = ranks.into_values().map(Vec::from_iter).collect();
    let mut earlier = Vec::new();
    if let [first, _, ..] = &ranks[..] {
        let current = Lifetime::of(first[0].1);
        while let [_, .., last] = &ranks[..] {
            match Lifetime::of(last[0].1).age_beside(&current, false) {
                Age::EarlierRun => earlier.extend(ranks.pop().into_iter().flatten().rev()),
                Age::SameRun => break,
                Age::InDoubt => {
                    let remark = "it ended before the first rank began: its clock differs, or an earlier run left it here; it is read";
                    out.warn(Damage::from(Cause::Ambiguous(remark.into())).in_part(last[0].1.name()));
                    break;
                }
            }
        }
    }
    // A GPU stream's clock can be far off, so its length alone is no proof.
    let of_earlier_ranks: BTreeSet<_> = earlier.iter().map(|(id, _)| id.thread).collect();
    for threads in &ranks {
        let [(_, main), others @ ..] = &threads[..] else { continue };
        let main = std::cell::LazyCell::new(|| Lifetime::of(main));
        let is_earlier = |(id, file): &&(ThreadId, &SourceFile)| {
            let own = Lifetime::of(file);
            own.age_beside(&main, true) == Age::EarlierRun
                || of_earlier_ranks.contains(&id.thread) && own.outlasts(&main)
        };
        earlier.extend(others.iter().rev().take_while(is_earlier));
    }
    let (dropped, before): (BTreeSet<_>, _) =
        (earlier.iter().map(|&(thread, _)| thread).collect(), files.len());
    files.retain(|(thread, _), _| !dropped.contains(thread));
    if let Some((_, first)) = earlier.iter().min_by_key(|&&(thread, _)| thread) {
        warn(first, before - files.len(), out);
    }
    dropped
}
