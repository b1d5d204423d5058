//! The text syntax: a file per thread and metric.

use std::collections::VecDeque;

use tracemill_core::{Damage, Lease, Limit, Lines, Next, Rows, Source, SourceFile, Unit};

use super::grammar;
use super::names::{Metric, Names};
use super::records::{Samples, ThreadId};
use super::rows::{self, Duplicates, NameId, Snapshot, Timers, Vocabulary};
use crate::last_line;
use crate::markup::{Stop, Tag, markup};

/// Threads are handed out in groups of about this many stored bytes, which share their names.
const GROUP_BYTES: u64 = 2 << 20;

struct Threads {
    /// Each with its file for every metric.
    pending: VecDeque<(ThreadId, Vec<SourceFile>)>,
    names: Names,
    duplicates: Duplicates,
    lease: Lease,
}

pub(super) fn units(
    source: &Source,
    threads: impl IntoIterator<Item = (ThreadId, Vec<SourceFile>)>,
) -> Vec<Box<dyn Unit>> {
    let mut groups: Vec<VecDeque<_>> = Vec::new();
    let mut bytes = GROUP_BYTES;
    for thread in threads {
        if bytes >= GROUP_BYTES {
            groups.push(VecDeque::new());
            bytes = 0;
        }
        bytes += thread.1.iter().map(SourceFile::stored_bytes).sum::<u64>();
        groups.last_mut().into_iter().zip([thread]).for_each(|(group, thread)| group.push_back(thread));
    }
    let unit = |pending| {
        Box::new(Threads {
            pending,
            names: Names::default(),
            duplicates: Duplicates::default(),
            lease: source.lease(0),
        }) as Box<dyn Unit>
    };
    groups.into_iter().map(unit).collect()
}

impl Unit for Threads {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        while let Some((thread, files)) = self.pending.pop_front() {
            let (mut snapshot, mut has_metadata) = (Snapshot::default(), false);
            for file in &files {
                let lines = match file.open(out) {
                    Ok(data) => data.lines(),
                    Err(damage) => {
                        out.report(damage);
                        continue;
                    }
                };
                let mut reader = FileReader {
                    lines,
                    part: file.name(),
                    names: &mut self.names,
                    timers: Timers::default(),
                    counters: Vec::new(),
                    joined: Vec::new(),
                };
                if let Err(damage) = reader.read(thread, &mut has_metadata, out) {
                    out.report(reader.locate(damage));
                }
                // Every metric's file repeats the counters.
                if reader.counters.len() > snapshot.counters.len() {
                    snapshot.counters = reader.counters;
                }
                reader
                    .timers
                    .metrics
                    .retain(|metric| !snapshot.timers.iter().any(|earlier| earlier.metrics.contains(metric)));
                snapshot.timers.extend(Some(reader.timers).filter(|timers| !timers.metrics.is_empty()));
            }
            if !snapshot.timers.is_empty() {
                let vocabulary = Vocabulary { shared: &Names::default(), own: &self.names };
                self.duplicates.combine(&mut snapshot, vocabulary);
                rows::append_thread(thread, 1, None, out);
                rows::append_snapshot(thread, &snapshot, None, vocabulary, out);
            }
            self.lease.resize(self.names.memory());
            if out.is_full() && !self.pending.is_empty() {
                return Ok(vec![self]);
            }
        }
        Ok(Vec::new())
    }
}

struct FileReader<'a> {
    lines: Lines,
    part: &'a str,
    names: &'a mut Names,
    timers: Timers,
    counters: Vec<(NameId, Samples)>,
    /// The lines so far of a name that has newlines.
    joined: Vec<u8>,
}

/// How a line of a section was taken.
enum Taken {
    Yes,
    /// As the file's last line, which may have been cut.
    Doubtfully,
    No,
}

/// Gives the next line that is not blank to `parse`, or `None` at the end of the file.
fn next_line<T>(
    lines: &mut Lines,
    parse: impl FnOnce(&[u8], bool) -> Result<T, Damage>,
) -> Result<Option<T>, Damage> {
    while let Some(line) = lines.next_line()? {
        if !line.text.trim_ascii().is_empty() {
            return parse(line.text, line.is_terminated).map(Some);
        }
    }
    Ok(None)
}

fn refuse(expected: &str, line: &[u8], is_terminated: bool) -> Damage {
    if is_terminated { Damage::unexpected(expected, line) } else { Damage::truncated(expected) }
}

impl FileReader<'_> {
    fn locate(&self, damage: Damage) -> Damage {
        self.lines.locate(damage.in_part(self.part))
    }

    fn required<T>(
        &mut self,
        expected: &str,
        parse: impl FnOnce(&[u8], bool) -> Option<T>,
    ) -> Result<T, Damage> {
        let parse = |line: &[u8], is_terminated| {
            parse(line, is_terminated).ok_or_else(|| refuse(expected, line, is_terminated))
        };
        next_line(&mut self.lines, parse)?.ok_or_else(|| Damage::truncated(expected))
    }

    fn read(&mut self, thread: ThreadId, has_metadata: &mut bool, out: &mut Rows) -> Result<(), Damage> {
        let (timers, mut metric) =
            self.required("a count of `templated_functions`", |line, is_terminated| {
                grammar::first_line(line)
                    .ok()
                    .filter(|_| is_terminated)
                    .map(|(_, (count, metric))| (count, Metric::new(metric, b"")))
            })?;
        let (has_squares, metadata) =
            self.required("the header `# Name Calls ...`", |line, is_terminated| {
                let (titles, metadata) = line.split_at(memchr::memchr2(b'<', 0, line).unwrap_or(line.len()));
                let is_header = is_terminated && titles.starts_with(b"#");
                is_header.then(|| {
                    (
                        memchr::memmem::find(titles, b"SumExclSqr").is_some(),
                        read_metadata(metadata, thread, has_metadata, &mut metric, out),
                    )
                })
            })?;
        metadata.unwrap_or_else(|damage| out.report(self.locate(damage)));
        self.timers.metrics.push(metric);

        self.read_section(
            timers,
            "a timer: a quoted name and five numbers",
            out,
            |line, is_terminated, names, timers, _| {
                let Some(timer) = grammar::timer_line(line, has_squares).filter(|_| is_terminated) else {
                    return Taken::No;
                };
                timers.names.push(NameId::Own(names.add(timer.name, Some(timer.groups))));
                timers.values.extend(timer.values);
                Taken::Yes
            },
        )?;
        for _ in
            0..self.required("a count of `aggregates`", |line, _| grammar::section(line, "aggregates"))?
        {
            self.required("an aggregate", |_, _| Some(()))?;
        }
        let expected = "a count of `userevents`";
        let count = |line: &[u8], is_terminated| {
            grammar::section(line, "userevents").ok_or_else(|| refuse(expected, line, is_terminated))
        };
        let Some(counters @ 1..) = next_line(&mut self.lines, count)? else { return Ok(()) };
        self.required("the header `# eventname ...`", |line, _| line.starts_with(b"#").then_some(()))?;
        self.read_section(
            counters,
            "a counter: a quoted name and five numbers",
            out,
            |line, is_terminated, names, _, counters| {
                let Some((name, samples)) = grammar::counter_line(line)
                    .filter(|(_, samples)| is_terminated || samples.is_consistent())
                else {
                    return Taken::No;
                };
                counters.push((NameId::Own(names.add(name, None)), samples));
                if is_terminated { Taken::Yes } else { Taken::Doubtfully }
            },
        )?;
        // A run that overwrites a longer file of another can leave that one's tail behind.
        if let Some(leftover) =
            next_line(&mut self.lines, |line, _| Ok(Damage::unexpected("the end of the file", line)))?
        {
            out.warn(self.locate(leftover));
        }
        Ok(())
    }

    /// Reads `count` records. A bad one is reported, and the next is read.
    fn read_section(
        &mut self,
        count: u64,
        expected: &str,
        out: &mut Rows,
        take: impl Fn(&[u8], bool, &mut Names, &mut Timers, &mut Vec<(NameId, Samples)>) -> Taken,
    ) -> Result<(), Damage> {
        let (mut left, first_names) = (count, self.names.memory());
        while left > 0 {
            let line = self
                .lines
                .next_line()?
                .ok_or_else(|| Damage::truncated(format!("{left} more lines, each {expected}")))?;
            if self.joined.is_empty() && line.text.trim_ascii().is_empty() {
                continue;
            }
            if grammar::section(line.text, "aggregates").is_some() {
                return Err(Damage::unexpected(format!("{left} more lines, each {expected}"), line.text));
            }
            let is_joined = !self.joined.is_empty();
            self.joined.extend(if is_joined { line.text } else { &[] });
            // Only a line with a quote can end a name, so a long run of others is not parsed again and again.
            let text = if !is_joined {
                line.text
            } else if line.text.contains(&b'"') {
                &self.joined
            } else {
                &b"\""[..]
            };
            match take(text, line.is_terminated, self.names, &mut self.timers, &mut self.counters) {
                Taken::Yes => {}
                Taken::Doubtfully => out.warn(self.locate(last_line::may_be_cut())),
                Taken::No if !line.is_terminated => return Err(Damage::truncated(expected)),
                Taken::No => {
                    match grammar::bad_numbers(text).map(|found| Damage::unexpected(expected, found)) {
                        Some(damage) => out.report(self.locate(damage)),
                        None => {
                            self.joined.extend(if is_joined { &[] } else { line.text });
                            self.joined.push(b'\n');
                            out.limits().check(Limit::RecordBytes, self.joined.len() as u64)?;
                            continue;
                        }
                    }
                }
            }
            self.joined.clear();
            left -= 1;
            let held =
                self.names.memory() - first_names + (count - left) as usize * size_of::<(NameId, Samples)>();
            out.limits().check(Limit::DefinitionBytes, held as u64)?;
        }
        Ok(())
    }
}

/// Appends the attributes unless an earlier metric's file has. `Metric Name` overrides the first line's.
fn read_metadata(
    text: &[u8],
    thread: ThreadId,
    has_metadata: &mut bool,
    metric: &mut Metric,
    out: &mut Rows,
) -> Result<(), Damage> {
    if text.contains(&0) {
        return Err(Damage::malformed("metadata", "zeros"));
    }
    let Ok((mut input, Tag::Open(metadata))) = markup(text) else { return Ok(()) };
    let is_first = !std::mem::replace(has_metadata, true);
    let read = grammar::children(&metadata, &mut input, |element, input| {
        let attribute = grammar::attribute(&element, input)?;
        if *attribute.name == *b"Metric Name" {
            *metric = Metric::new(&attribute.value, b"");
        }
        if is_first {
            rows::append_attribute(thread, &attribute, out);
        }
        Ok(())
    });
    read.map_err(|stop| match stop {
        Stop::NeedsMore => Damage::malformed("</metadata>", "the end of the line"),
        Stop::Damage(damage) => damage,
    })
}
