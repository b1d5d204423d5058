//! One thread's timers and counters at one moment: duplicates combined, and appended as rows.

use std::sync::LazyLock;

use foldhash::HashSet;
use tracemill_core::{Dictionary, Entry, Rows};

use super::names::{Kind, Metric, Name, Names};
use super::records::{Attribute, Samples, ThreadId};
use super::tables::{
    counter, counter_snapshots, counters, derived, earlier, metadata, owner, threads, timer, timer_snapshots,
    timers,
};
use tracemill_core::{Each, Fill};

static KINDS: LazyLock<Dictionary> = LazyLock::new(|| Kind::NAMES.into_iter().collect());

/// A name among a file's shared definitions, or among a unit's own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NameId {
    Shared(u32),
    Own(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Vocabulary<'a> {
    pub(super) shared: &'a Names,
    pub(super) own: &'a Names,
}

/// A name, with the dictionary that its texts are in.
#[derive(Clone, Copy)]
struct Resolved<'a>(&'a Name, &'a Dictionary);

impl<'a> Vocabulary<'a> {
    #[inline]
    fn resolve(self, id: NameId) -> Resolved<'a> {
        match id {
            NameId::Shared(position) => Resolved(&self.shared.names[position as usize], &self.shared.texts),
            NameId::Own(position) => Resolved(&self.own.names[position as usize], &self.own.texts),
        }
    }

    /// A small number that is equal for equal names.
    #[inline]
    fn key(self, id: NameId) -> usize {
        let Resolved(name, texts) = self.resolve(id);
        match id {
            NameId::Shared(_) => name.name as usize * 2,
            NameId::Own(_) if self.shared.names.is_empty() => name.name as usize,
            NameId::Own(_) => self
                .shared
                .texts
                .find(texts.text(name.name))
                .map_or(name.name as usize * 2 + 1, |text| text as usize * 2),
        }
    }
}

impl<'a> Resolved<'a> {
    #[inline]
    fn entry(self, text: impl Fn(&Name) -> Option<u32>) -> Option<Entry<'a>> {
        text(self.0).map(|text| self.1.entry(text))
    }
}

/// A table of timers. Each has its calls and subcalls, and then exclusive and inclusive for each metric.
#[derive(Default)]
pub(super) struct Timers {
    pub(super) metrics: Vec<Metric>,
    pub(super) names: Vec<NameId>,
    pub(super) values: Vec<f64>,
}

impl Timers {
    pub(super) fn stride(&self) -> usize {
        2 + 2 * self.metrics.len()
    }

    /// Each metric that is not `seen` yet, with its place in a row. TAU stores one twice if `TAU_METRICS` names it twice.
    fn new_metrics<'a>(&'a self, seen: &mut HashSet<&'a str>) -> impl Iterator<Item = (usize, &'a Metric)> {
        self.metrics.iter().enumerate().filter(move |(_, metric)| seen.insert(&metric.name))
    }

    #[inline]
    fn column(&self, index: usize) -> impl Iterator<Item = f64> {
        self.values.chunks_exact(self.stride()).map(move |values| values[index])
    }
}

#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) name: Option<Vec<u8>>,
    pub(super) timestamp: Option<i64>,
    pub(super) timers: Vec<Timers>,
    pub(super) counters: Vec<(NameId, Samples)>,
}

impl Snapshot {
    pub(super) fn memory(&self) -> usize {
        size_of_val(self.counters.as_slice())
            + self.timers.iter().map(|timers| 2 * size_of_val(timers.values.as_slice())).sum::<usize>()
    }
}

/// Finds the earlier row of the same name, without hashing.
#[derive(Default)]
pub(super) struct Duplicates {
    /// By [`Vocabulary::key`]: the pass that last saw the name, and its row then.
    seen: Vec<(u64, usize)>,
    pass: u64,
}

impl Duplicates {
    #[inline]
    fn first_row(&mut self, key: usize, next_row: usize) -> usize {
        if self.seen.len() <= key {
            self.seen.resize(key + 1, (0, 0));
        }
        if self.seen[key].0 != self.pass {
            self.seen[key] = (self.pass, next_row);
        }
        self.seen[key].1
    }

    /// Also drops the counters that never fired.
    pub(super) fn combine(&mut self, snapshot: &mut Snapshot, vocabulary: Vocabulary<'_>) {
        for timers in &mut snapshot.timers {
            self.pass += 1;
            let (stride, mut kept) = (timers.stride(), 0);
            for row in 0..timers.names.len() {
                let first = self.first_row(vocabulary.key(timers.names[row]), kept);
                if first < kept {
                    (0..stride).for_each(|index| {
                        timers.values[first * stride + index] += timers.values[row * stride + index]
                    });
                    continue;
                }
                if kept < row {
                    timers.names[kept] = timers.names[row];
                    timers.values.copy_within(row * stride..(row + 1) * stride, kept * stride);
                }
                kept += 1;
            }
            timers.names.truncate(kept);
            timers.values.truncate(kept * stride);
        }
        self.pass += 1;
        let (counters, mut kept) = (&mut snapshot.counters, 0);
        counters.retain(|(_, samples)| samples.count > 0.0);
        for row in 0..counters.len() {
            let (id, samples) = counters[row];
            match self.first_row(vocabulary.key(id), kept) {
                first if first < kept => counters[first].1.pool(&samples),
                _ => (counters[kept], kept) = ((id, samples), kept + 1),
            }
        }
        counters.truncate(kept);
    }
}

fn owner_of(ThreadId { node, context, thread }: ThreadId) -> impl Fill<owner::Shape> {
    owner::Values { node, context, thread }
}

/// A timestamp that readers can show.
fn moment(microseconds: Option<i64>) -> Option<i64> {
    const YEAR_10000: i64 = 253_402_300_800_000_000;
    microseconds.filter(|value| (1..YEAR_10000).contains(value))
}

pub(super) fn append_attribute(thread: ThreadId, attribute: &Attribute<'_>, out: &mut Rows) {
    let values = metadata::Values {
        owner: owner_of(thread),
        key: &*attribute.name,
        value: &*attribute.value,
        timer_context: attribute.timer_context.as_deref(),
        call_number: attribute.call_number,
        recorded: moment(attribute.timestamp),
    };
    metadata::row(out, values);
}

pub(super) fn append_thread(thread: ThreadId, snapshots: i32, last: Option<&Snapshot>, out: &mut Rows) {
    let (name, timestamp) = last.map_or((None, None), |last| (last.name.as_deref(), last.timestamp));
    threads::row(
        out,
        threads::Values {
            owner: owner_of(thread),
            snapshots,
            snapshot_name: name,
            timestamp: moment(timestamp),
        },
    );
}

/// `earlier` is the snapshot's number if it is not the thread's last.
pub(super) fn append_snapshot(
    thread: ThreadId,
    snapshot: &Snapshot,
    earlier: Option<i32>,
    vocabulary: Vocabulary<'_>,
    out: &mut Rows,
) {
    let earlier = || {
        let (snapshot_name, timestamp) = (snapshot.name.as_deref(), moment(snapshot.timestamp));
        earlier.map(|snapshot| earlier::Values { snapshot, snapshot_name, timestamp })
    };
    let kinds = &*KINDS;
    let mut seen_metrics = HashSet::default();
    for timers in &snapshot.timers {
        let resolved: Vec<_> = timers.names.iter().map(|&id| vocabulary.resolve(id)).collect();
        let names = || resolved.iter().copied();
        let phases: HashSet<_> = names()
            .filter(|name| name.0.is_phase)
            .map(|Resolved(name, texts)| texts.text(name.name))
            .collect();
        let kind = |Resolved(name, texts): Resolved<'_>| {
            let is_in_phase = !phases.is_empty()
                && name.kind == Kind::CallPath
                && name.parent.is_some_and(|parent| phases.contains(texts.text(parent)));
            kinds.entry(if is_in_phase { Kind::Phase } else { name.kind } as u32)
        };
        for (index, metric) in timers.new_metrics(&mut seen_metrics) {
            let timer = timer::Values {
                name: Each(names().map(|name| name.entry(|name| Some(name.name)))),
                function: Each(names().map(|name| name.entry(|name| Some(name.function)))),
                file: Each(names().map(|name| name.entry(|name| name.file))),
                line: Each(names().map(|name| name.0.line)),
                parent: Each(names().map(|name| name.entry(|name| name.parent))),
                kind: Each(names().map(kind)),
                groups: Each(names().map(|name| name.entry(|name| name.groups))),
                metric: metric.name.as_str(),
                unit: metric.unit.as_str(),
                calls: Each(timers.column(0)),
                subcalls: Each(timers.column(1)),
                exclusive: Each(timers.column(2 + 2 * index)),
                inclusive: Each(timers.column(3 + 2 * index)),
            };
            let (owner, count) = (owner_of(thread), resolved.len());
            match earlier() {
                Some(earlier) => {
                    timer_snapshots::append(out, count, timer_snapshots::Values { owner, earlier, timer })
                }
                None => timers::append(out, count, timers::Values { owner, timer }),
            }
        }
    }
    let names = || snapshot.counters.iter().map(|&(id, _)| vocabulary.resolve(id));
    let samples = || snapshot.counters.iter().map(|(_, samples)| samples);
    let counter = counter::Values {
        name: Each(names().map(|name| name.entry(|name| Some(name.name)))),
        kind: Each(names().map(|name| kinds.entry(name.0.kind as u32))),
        count: Each(samples().map(|samples| samples.count)),
        min: Each(samples().map(|samples| samples.min)),
        max: Each(samples().map(|samples| samples.max)),
        mean: Each(samples().map(|samples| samples.mean)),
        sum_squares: Each(samples().map(|samples| samples.sum_squares)),
    };
    let (owner, count) = (owner_of(thread), snapshot.counters.len());
    match earlier() {
        Some(earlier) => {
            counter_snapshots::append(out, count, counter_snapshots::Values { owner, earlier, counter })
        }
        None => counters::append(out, count, counters::Values { owner, counter }),
    }
}

/// Statistics across threads, as they are stored.
pub(super) fn append_derived(
    statistic: &[u8],
    snapshot: &Snapshot,
    vocabulary: Vocabulary<'_>,
    out: &mut Rows,
) {
    // A minimum ignores values up to 0, and is -1 where none is left.
    let stored = |value: &f64| Some(*value).filter(|&value| value != -1.0 || statistic != b"min_no_null");
    let mut append = |id, metric: Option<&Metric>, timer: [Option<f64>; 4], counter: [Option<f64>; 5]| {
        let Resolved(name, texts) = vocabulary.resolve(id);
        let ([calls, subcalls, exclusive, inclusive], [count, min, max, mean, sum_squares]) =
            (timer, counter);
        let values = derived::Values {
            statistic,
            entity: if metric.is_some() { "timer" } else { "counter" },
            name: texts.entry(name.name),
            kind: KINDS.entry(name.kind as u32),
            metric: metric.map(|metric| metric.name.as_str()),
            unit: metric.map(|metric| metric.unit.as_str()),
            calls,
            subcalls,
            exclusive,
            inclusive,
            count,
            min,
            max,
            mean,
            sum_squares,
        };
        derived::row(out, values);
    };
    let mut seen_metrics = HashSet::default();
    for timers in &snapshot.timers {
        for (index, metric) in timers.new_metrics(&mut seen_metrics) {
            for (&id, values) in timers.names.iter().zip(timers.values.chunks_exact(timers.stride())) {
                append(
                    id,
                    Some(metric),
                    [0, 1, 2 + 2 * index, 3 + 2 * index].map(|column| stored(&values[column])),
                    [None; 5],
                );
            }
        }
    }
    for (id, Samples { count, max, min, mean, sum_squares }) in &snapshot.counters {
        append(*id, None, [None; 4], [count, min, max, mean, sum_squares].map(stored));
    }
}
