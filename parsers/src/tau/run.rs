//! Which of a folder's files make up the run, and which syntax a file has.

use std::collections::{BTreeMap, BTreeSet};

use tracemill_core::{Cause, Damage, Next, Rows, Source, SourceFile, Unit, unit};

use super::document::Keep;
use super::leftovers::{self, Files};
use super::provenance::{self, HEAD_BYTES};
use super::records::ThreadId;
use super::{blocks, dumps, grammar, text};
use crate::ranks;

const METRIC_FOLDER: &str = "MULTI__";
const PREFIX_BYTES: usize = 4096;

pub(super) fn is_metric_folder(name: &str) -> bool {
    name.starts_with(METRIC_FOLDER) && name.find('/') == Some(name.len() - 1)
}

/// The prefix and the thread in a name such as `profile.3.0.1`.
fn split_thread(name: &str) -> Option<(&str, ThreadId)> {
    let mut parts = name.rsplitn(4, '.');
    let mut number = || parts.next()?.parse().ok();
    let (thread, context, node) = (number()?, number()?, number()?);
    Some((parts.next()?, ThreadId { node, context, thread }))
}

/// Sets of files that each hold a whole run, from the most to the least preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Set<'a> {
    PerMetric,
    Profiles,
    Snapshots,
    /// Copies from the middle of a run: of all timers or of some, and with a time in their names or without.
    Dumps {
        is_selective: bool,
        is_undated: bool,
        series: &'a str,
    },
}

pub(super) struct RunFile<'a> {
    set: Set<'a>,
    folder: &'a str,
    thread: ThreadId,
    dumped: Option<dumps::Moment>,
}

impl<'a> RunFile<'a> {
    pub(super) fn parse(name: &'a str) -> Option<Self> {
        let (folder, name) = name.split_once('/').unwrap_or(("", name));
        let (prefix, thread) = split_thread(name)?;
        let (series, dumped) =
            dumps::split_time(prefix).map_or((prefix, None), |(series, time)| (series, Some(time)));
        let set = match prefix {
            "profile" if folder.is_empty() => Set::Profiles,
            "profile" => Set::PerMetric,
            "snapshot" => Set::Snapshots,
            _ if prefix.starts_with("dump") || prefix.starts_with("sel_dump") => {
                Set::Dumps { is_selective: prefix.starts_with("sel_"), is_undated: dumped.is_none(), series }
            }
            _ => return None,
        };
        Some(Self { set, folder, thread, dumped })
    }
}

pub(super) fn open(source: &Source, out: &mut Rows) -> Next {
    if source.is_run() { Ok(open_folder(source, out)) } else { open_file(source, out) }
}

fn open_file(source: &Source, out: &mut Rows) -> Next {
    let file = source.file();
    let data = file.open(out)?;
    let prefix = data.read(0..data.len().min(PREFIX_BYTES as u64))?;
    if grammar::is_xml(&prefix) {
        out.set_version("xml");
        return blocks::open(source, file, data, Keep::Everything, out);
    }
    if !grammar::is_text(&prefix) {
        let expected = "`<profile_xml>` or a count of `templated_functions`";
        return Err(if data.is_empty() {
            Damage::truncated(expected)
        } else {
            Damage::unexpected(expected, &prefix)
        }
        .at(0)
        .on_line(1));
    }
    out.set_version("text");
    let thread = split_thread(file.name()).map(|(_, thread)| thread).unwrap_or_else(|| {
        out.warn(
            Cause::Ambiguous(
                "only a name such as `profile.3.0.1` tells the thread, so it is taken as 0.0.0".into(),
            )
            .into(),
        );
        ThreadId::default()
    });
    out.set_provenance(provenance::of_head(&file.head(HEAD_BYTES)));
    Ok(text::units(source, [(thread, vec![file.clone()])]))
}

/// The files of each set. Of a thread's dumps that is the latest.
fn sets<'a>(source: &'a Source, out: &mut Rows) -> BTreeMap<Set<'a>, Files<'a>> {
    let mut files: Vec<_> =
        source.files().iter().filter_map(|file| Some((RunFile::parse(file.name())?, file))).collect();
    files.sort_by_key(|(name, _)| name.dumped);
    let mut sets: BTreeMap<_, Files<'_>> = BTreeMap::new();
    for (RunFile { set, folder, thread, dumped }, file) in files {
        if sets.entry(set).or_default().insert((thread, folder), file).is_some() && dumped.is_none() {
            out.warn(
                Damage::malformed("one file per thread", "two, of which one is read").in_part(file.name()),
            );
        }
    }
    leftovers::drop_earlier_folders(sets.values_mut(), out);
    sets.retain(|_, files| !files.is_empty());
    sets
}

fn open_folder(source: &Source, out: &mut Rows) -> Vec<Box<dyn Unit>> {
    let mut sets = sets(source, out);
    let Some((set, mut files)) = sets.pop_first() else { return Vec::new() };
    let earlier = leftovers::drop_earlier_threads(&mut files, out);
    sets.values_mut().for_each(|files| files.retain(|(thread, _), _| !earlier.contains(thread)));
    let folders: BTreeSet<_> = files.keys().map(|&(_, folder)| folder).collect();
    let mut threads: BTreeMap<ThreadId, Vec<SourceFile>> = BTreeMap::new();
    files.iter().for_each(|(&(thread, _), &file)| threads.entry(thread).or_default().push(file.clone()));

    if let Some(first) = threads.get(&ThreadId::default()).and_then(|files| files.first()) {
        out.set_provenance(provenance::of_head(&first.head(HEAD_BYTES)));
    }
    out.set_ranks(threads.keys().map(|thread| thread.node).collect::<BTreeSet<_>>().len() as u64);
    let main_threads = threads.keys().filter(|thread| thread.thread == 0).map(|thread| thread.node);
    let count = threads.keys().last().map_or(0, |last| i64::from(last.node) + 1);
    ranks::missing(main_threads, count, "the file of thread 0")
        .into_iter()
        .for_each(|damage| out.report(damage));
    for (&thread, _) in threads.iter().filter(|(_, files)| files.len() < folders.len()) {
        let lacking = folders
            .iter()
            .find(|&&folder| !files.contains_key(&(thread, folder)))
            .copied()
            .unwrap_or_default();
        let ThreadId { node, context, thread } = thread;
        out.report(
            Damage::from(Cause::Missing(format!("the file of thread {node}.{context}.{thread} is missing")))
                .in_part(lacking),
        );
    }

    let snapshot_unit = |file: &SourceFile, keep| {
        let (source, file) = (source.clone(), file.clone());
        unit(move |out| {
            file.open(out)
                .and_then(|data| blocks::open(&source, &file, data, keep, out))
                .map_err(|damage| damage.in_part(file.name()))
        })
    };
    out.set_version(if set == Set::Snapshots { "xml" } else { "text" });
    let mut units = match set {
        Set::Snapshots => files.values().map(|file| snapshot_unit(file, Keep::Everything)).collect(),
        _ => text::units(source, threads),
    };
    // A program that takes snapshots writes both sets, and its last snapshot repeats the profile.
    units.extend(
        sets.remove(&Set::Snapshots)
            .iter()
            .flat_map(BTreeMap::values)
            .map(|file| snapshot_unit(file, Keep::EarlierSnapshots)),
    );
    for first in sets.values().filter_map(|files| files.values().next()) {
        out.warn(
            Cause::Ambiguous(format!(
                "`{}` and its like are another copy of the run, and are read only when named",
                first.name()
            ))
            .into(),
        );
    }
    units
}
