//! The unit that reads some threads of an XML file.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use tracemill_core::{Cursor, Damage, Lease, Limit, Next, Rows, Source, Unit};

use super::document::{Document, Keep};
use super::grammar;
use super::ids::Ids;
use super::names::Names;
use super::records::ThreadId;
use super::rows::{self, Duplicates, NameId, Snapshot, Timers, Vocabulary};
use crate::markup::{Element, Stop, Tag, is_not_space, is_zero, next_tag, number, take_text};
use crate::numbers::{float, integer, line_end};

/// The names that TAU gives to a thread's last snapshot.
const LAST_NAMES: [&[u8]; 2] = [b"final", b"merge"];

pub(super) fn thread_of(element: &Element<'_>) -> Result<ThreadId, Damage> {
    Ok(ThreadId {
        node: element.required("node")?,
        context: element.required("context")?,
        thread: element.required("thread")?,
    })
}

struct Thread {
    id: ThreadId,
    ids: Ids,
    snapshots: i32,
    latest: Option<Snapshot>,
}

/// The element that is being read. A thread is a position in [`Group::threads`].
#[derive(Default)]
enum Open {
    #[default]
    Nothing,
    Thread(usize),
    Definitions(usize),
    Profile(usize, Snapshot),
    Derived(Vec<u8>, Snapshot),
}

/// The state of one group of blocks.
#[derive(Default)]
struct Group {
    threads: Vec<Thread>,
    by_id: HashMap<Vec<u8>, usize>,
    open: Open,
    is_in_block: bool,
    /// Roughly the memory of the threads.
    bytes: usize,
}

struct Reader {
    document: Arc<Document>,
    names: Names,
    duplicates: Duplicates,
    group: Group,
    /// Damage within the latest element's content, and its distance from the element's end.
    bad_lines: Vec<(Damage, usize)>,
}

/// A range of the file, and whether a group ends with it.
type Stretch = (Range<u64>, bool);

pub(super) struct Piece {
    reader: Reader,
    pending: VecDeque<Stretch>,
    current: Option<(Cursor, bool)>,
    lease: Lease,
}

impl Piece {
    pub(super) fn units(
        source: &Source,
        document: &Arc<Document>,
        groups: Vec<Vec<Range<u64>>>,
    ) -> Vec<Box<dyn Unit>> {
        let mut units: Vec<Box<dyn Unit>> = Vec::new();
        let (mut pending, mut bytes, count) = (VecDeque::new(), 0, groups.len());
        for (group, number) in groups.into_iter().zip(1..) {
            bytes += group.iter().map(|range| range.end - range.start).sum::<u64>();
            pending.extend(group.iter().zip(1..).map(|(range, place)| (range.clone(), place == group.len())));
            if bytes >= document.data.piece_bytes() || number == count {
                let reader = Reader {
                    document: document.clone(),
                    names: Default::default(),
                    duplicates: Default::default(),
                    group: Default::default(),
                    bad_lines: Default::default(),
                };
                units.push(Box::new(Self {
                    reader,
                    pending: std::mem::take(&mut pending),
                    current: None,
                    lease: source.lease(0),
                }));
                bytes = 0;
            }
        }
        units
    }
}

impl Unit for Piece {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        let Self { reader, pending, current, lease } = &mut *self;
        loop {
            let next = || {
                pending
                    .pop_front()
                    .map(|(range, ends_group)| (reader.document.data.cursor(range), ends_group))
            };
            let Some((mut cursor, ends_group)) = current.take().or_else(next) else { return Ok(Vec::new()) };
            match reader.read(&mut cursor, out) {
                Ok(true) => *current = Some((cursor, ends_group)),
                outcome => {
                    if let Err(damage) = outcome {
                        out.report(reader.document.locate(damage, cursor.position()));
                        (reader.group.open, reader.group.is_in_block) = (Open::Nothing, false);
                        reader.bad_lines.clear();
                    }
                    if ends_group {
                        reader.finish_group(cursor.position(), out);
                    }
                }
            }
            if out.is_full() {
                lease.resize(reader.names.memory() + reader.group.bytes);
                return Ok(vec![self]);
            }
        }
    }
}

impl Reader {
    /// TAU leaves zeros and other bytes between blocks, but none inside one.
    fn stray_bytes(&self) -> fn(u8) -> bool {
        match self.group.open {
            Open::Profile(..) | Open::Derived(..) => is_not_space,
            _ if self.group.is_in_block => is_zero,
            _ => |_| false,
        }
    }

    /// Returns whether the range has more.
    fn read(&mut self, cursor: &mut Cursor, out: &mut Rows) -> Result<bool, Damage> {
        while next_tag(cursor, self.stray_bytes(), |tag, input| self.take(tag, input, out))?.is_some() {
            for (damage, from_end) in self.bad_lines.drain(..) {
                out.report(self.document.locate(damage, cursor.position() - from_end as u64));
            }
            out.limits().check(Limit::DefinitionBytes, self.group.bytes as u64)?;
            if out.is_full() {
                return Ok(true);
            }
        }
        if self.group.is_in_block { Err(Damage::truncated("</profile_xml>")) } else { Ok(false) }
    }

    fn take<'a>(&mut self, tag: Tag<'a>, input: &mut &'a [u8], out: &mut Rows) -> Result<(), Stop> {
        match tag {
            Tag::Open(element) => {
                self.group.is_in_block |= !element.is_empty;
                let is_container = self.begin(&element, input, out)?;
                if is_container && element.is_empty {
                    self.end(out);
                }
            }
            Tag::Close(b"profile_xml") if matches!(self.group.open, Open::Nothing) => {
                self.group.is_in_block = false
            }
            Tag::Close(b"profile_xml") => {
                return Err(Damage::malformed("the end of the open element", "</profile_xml>").into());
            }
            Tag::Close(name)
                if matches!(name, b"thread" | b"definitions" | b"profile")
                    || name.ends_with(b"derivedprofile") =>
            {
                self.end(out)
            }
            Tag::Close(_) | Tag::Other => {}
        }
        Ok(())
    }

    /// Returns whether the element is one that [`Open`] stands for.
    fn begin<'a>(
        &mut self,
        element: &Element<'a>,
        input: &mut &'a [u8],
        out: &mut Rows,
    ) -> Result<bool, Stop> {
        let Group { threads, by_id, open, bytes, .. } = &mut self.group;
        let attribute = |name| element.attribute(name).unwrap_or_default();
        let declared = || {
            by_id
                .get(&*attribute("thread"))
                .copied()
                .ok_or_else(|| Damage::unexpected("a thread that was declared", &attribute("thread")))
        };
        *open = match (&mut *open, element.name) {
            (Open::Nothing, b"thread") => {
                let id = thread_of(element)?;
                let position = by_id.get(&*attribute("id")).copied().unwrap_or(threads.len());
                if position == threads.len() {
                    if threads.first().is_some_and(|first| first.id == id) {
                        return Err(Damage::malformed(
                            "each thread under one id",
                            "a second, as if two runs were joined",
                        )
                        .into());
                    }
                    by_id.insert(attribute("id").into_owned(), position);
                    threads.push(Thread { id, ids: Ids::default(), snapshots: 0, latest: None });
                    *bytes += 2 * size_of::<Thread>();
                }
                Open::Thread(position)
            }
            (Open::Nothing, b"definitions") => Open::Definitions(declared()?),
            (Open::Nothing, b"profile") => Open::Profile(declared()?, Snapshot::default()),
            (Open::Nothing, name) if name.ends_with(b"derivedprofile") => {
                Open::Derived(attribute("derivedentity").into_owned(), Snapshot::default())
            }
            (_, b"thread" | b"definitions" | b"profile") => {
                return Err(Damage::unexpected("the end of the open element", element.name).into());
            }
            _ => return self.take_detail(element, input, out).map(|()| false),
        };
        Ok(true)
    }

    fn take_detail<'a>(
        &mut self,
        element: &Element<'a>,
        input: &mut &'a [u8],
        out: &mut Rows,
    ) -> Result<(), Stop> {
        let Group { threads, open, bytes, .. } = &mut self.group;
        let shared = &self.document.shared.ids;
        let (own, snapshot) = match open {
            Open::Thread(thread) | Open::Profile(thread, _) if element.name == b"attribute" => {
                let attribute = grammar::attribute(element, input)?;
                if self.document.keep == Keep::Everything {
                    rows::append_attribute(threads[*thread].id, &attribute, out);
                }
                return Ok(());
            }
            Open::Definitions(thread) => {
                let before = input.len();
                threads[*thread].ids.define(element, input, &mut self.names, NameId::Own)?;
                *bytes += 4 * (before - input.len());
                return Ok(());
            }
            Open::Profile(thread, snapshot) => (&threads[*thread].ids, snapshot),
            Open::Derived(_, snapshot) => (shared, snapshot),
            Open::Thread(_) | Open::Nothing => return Ok(()),
        };
        let before = snapshot.memory();
        match element.name {
            b"name" => snapshot.name = Some(take_text(element, input)?.into_owned()),
            b"timestamp" => snapshot.timestamp = number(&take_text(element, input)?),
            b"interval_data" | b"derivedinterval_data" => {
                let listed = element.attribute("metrics").unwrap_or_default();
                let metric = |word| {
                    number(word)
                        .and_then(|id| own.metrics.get(&id).or(shared.metrics.get(&id)))
                        .cloned()
                        .ok_or_else(|| Damage::unexpected("the id of a metric", word))
                };
                let metrics = listed
                    .split(u8::is_ascii_whitespace)
                    .filter(|word| !word.is_empty())
                    .map(metric)
                    .collect::<Result<_, _>>()?;
                let mut timers = Timers { metrics, ..Timers::default() };
                let stride = timers.stride();
                read_lines(element, input, &mut self.bad_lines, ("timer", stride), |id, mut rest| {
                    let name = *own.timers.get(&id).or_else(|| shared.timers.get(&id))?;
                    timers.values.truncate(timers.names.len() * stride);
                    for _ in 0..stride {
                        let value;
                        (rest, value) = float(rest).ok()?;
                        timers.values.push(value);
                    }
                    line_end(rest).ok().map(|(rest, ())| rest).inspect(|_| timers.names.push(name))
                })?;
                timers.values.truncate(timers.names.len() * stride);
                snapshot.timers.push(timers);
            }
            b"atomic_data" | b"derivedatomic_data" => {
                read_lines(element, input, &mut self.bad_lines, ("counter", 5), |id, rest| {
                    let (rest, samples) = grammar::samples(rest).ok()?;
                    // Score-P writes rows with the id -1, which stand for nothing.
                    if id != -1 {
                        snapshot
                            .counters
                            .push((*own.counters.get(&id).or_else(|| shared.counters.get(&id))?, samples));
                    }
                    Some(rest)
                })?
            }
            _ => {}
        }
        *bytes += snapshot.memory() - before;
        Ok(())
    }

    fn end(&mut self, out: &mut Rows) {
        let vocabulary = Vocabulary { shared: &self.document.shared.names, own: &self.names };
        match std::mem::take(&mut self.group.open) {
            Open::Profile(thread, mut snapshot) => {
                let thread = &mut self.group.threads[thread];
                self.duplicates.combine(&mut snapshot, vocabulary);
                if let Some(earlier) = thread.latest.replace(snapshot) {
                    rows::append_snapshot(thread.id, &earlier, Some(thread.snapshots - 1), vocabulary, out);
                    self.group.bytes -= earlier.memory().min(self.group.bytes);
                }
                thread.snapshots = thread.snapshots.saturating_add(1);
            }
            Open::Derived(statistic, snapshot) => {
                rows::append_derived(&statistic, &snapshot, vocabulary, out)
            }
            Open::Nothing | Open::Thread(_) | Open::Definitions(_) => {}
        }
    }

    fn finish_group(&mut self, offset: u64, out: &mut Rows) {
        let Document { shared, keep, ranks, .. } = &*self.document;
        let vocabulary = Vocabulary { shared: &shared.names, own: &self.names };
        for Thread { id, snapshots, latest, .. } in std::mem::take(&mut self.group).threads {
            let is_early = latest
                .as_ref()
                .and_then(|latest| latest.name.as_deref())
                .is_some_and(|name| !LAST_NAMES.contains(&name));
            if is_early && shared.names.names.is_empty() {
                let expected = format!(
                    "a last snapshot of thread {}.{}.{}, named `final`",
                    id.node, id.context, id.thread
                );
                out.report(self.document.locate(Damage::truncated(expected), offset));
            }
            if *keep == Keep::Everything {
                rows::append_thread(id, snapshots, latest.as_ref(), out);
            }
            if let Some(latest) = latest.filter(|_| *keep == Keep::Everything || is_early) {
                rows::append_snapshot(
                    id,
                    &latest,
                    (*keep == Keep::EarlierSnapshots).then_some(snapshots - 1),
                    vocabulary,
                    out,
                );
                // A summary file declares one thread, without data, however many ranks there were.
                ranks.iter().for_each(|&ranks| out.set_ranks(ranks));
            }
        }
    }
}

/// Gives each line's id, and what follows it, to `take`, which returns what follows the line. A line
/// that it refuses goes to `bad_lines`. `shape` is what a line is about, and its count of numbers.
#[inline]
fn read_lines<'a>(
    element: &Element<'a>,
    input: &mut &'a [u8],
    bad_lines: &mut Vec<(Damage, usize)>,
    shape: (&str, usize),
    mut take: impl FnMut(i64, &'a [u8]) -> Option<&'a [u8]>,
) -> Result<(), Stop> {
    /// Past this, more would only be counted, and finding their lines takes time.
    const MOST_BAD_LINES: usize = 100;
    let (after, mut text) = element.content(input)?;
    let closing = input.len() - after.len() - text.len();
    *input = after;
    while !text.is_empty() {
        text = integer(text).ok().and_then(|(rest, id)| take(id, rest)).unwrap_or_else(|| {
            let (line, rest) =
                text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |newline| newline + 1));
            if !line.trim_ascii().is_empty() && bad_lines.len() < MOST_BAD_LINES {
                let expected = format!("the id of a defined {} and {} numbers", shape.0, shape.1);
                bad_lines.push((Damage::unexpected(expected, line), text.len() + closing));
            }
            rest
        });
    }
    Ok(())
}
