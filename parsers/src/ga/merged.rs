//! An `adjust.ed` file: the starts and ends of one array's accesses, paired up again.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracemill_core::{Cause, Damage, Data, Limit, Lines, Next, Rows, Source, Unit};

use super::process::Block;
use super::records::{Event, Mark};
use super::tables::{arrays, processes};
use super::{array, grammar};
use crate::last_line;
use tracemill_core::{Lists, Null};

/// The file has each handle plus this.
const HANDLE_OFFSET: i32 = 1000;
const BYTES_PER_ENTRY: usize = 96;

/// The head of the file, until its first event tells the array's handle.
struct Head {
    i_extent: i64,
    j_extent: i64,
    layout: Vec<i64>,
}

struct Merged {
    lines: Lines,
    head: Option<Head>,
    declared: u64,
    marks: u64,
    latest_time: i64,
    /// The start of each open access, by its fields and its `seq`.
    open: BTreeMap<([i32; 7], i64), i64>,
    /// The accesses that each process has begun.
    begun: HashMap<i32, i64>,
    block: Block,
}

pub(super) fn open(source: &Source, data: &Data, out: &mut Rows) -> Next {
    if !source.was_named()
        && source
            .beside(super::file_names::FIRST_PROCESS)
            .is_some_and(|file| super::process::is_trace(&file, out))
    {
        out.warn(
            Cause::Ambiguous(
                "it repeats the process files beside it, so it is read only when it is named".into(),
            )
            .into(),
        );
        return Ok(Vec::new());
    }
    let mut lines = data.lines();
    let head = loop {
        match lines.next_line()? {
            Some(line) if line.text.trim_ascii().is_empty() => {}
            Some(line) if line.is_terminated => {
                break grammar::merged_head(line.text)
                    .map(|(_, head)| head)
                    .map_err(|_| Damage::unexpected("two extents and an event count", line.text));
            }
            _ => break Err(Damage::truncated("two extents and an event count")),
        }
    };
    let (j_extent, i_extent, declared) = head.map_err(|damage| lines.locate(damage))?;
    let head = Some(Head { i_extent, j_extent, layout: Vec::new() });
    Ok(vec![Box::new(Merged {
        lines,
        head,
        declared,
        marks: 0,
        latest_time: i64::MIN,
        open: Default::default(),
        begun: Default::default(),
        block: Default::default(),
    })])
}

impl Merged {
    fn append_array(&mut self, handle: Option<i32>, out: &mut Rows) {
        if let Some(Head { i_extent, j_extent, layout }) = self.head.take() {
            arrays::row(
                out,
                arrays::Values { handle, processes: Null, i_extent, j_extent, layout: Lists([layout]) },
            );
        }
    }

    fn take(&mut self, Mark { access, is_start, time }: Mark, out: &mut Rows) -> Result<(), Damage> {
        let [process, stored_handle, ilo, ihi, jlo, jhi, op] = access;
        let handle = stored_handle.wrapping_sub(HANDLE_OFFSET);
        self.append_array(Some(handle), out);
        self.marks += 1;
        self.latest_time = time;
        if is_start {
            let begun = self.begun.entry(process).or_insert_with(|| {
                processes::row(out, processes::Values { process, clock_base_us: Null });
                out.set_ranks(u64::try_from(process).map_or(0, |process| process + 1));
                0
            });
            self.open.insert((access, *begun), time);
            *begun += 1;
            return Ok(());
        }
        let earliest =
            self.open.range((access, 0)..=(access, i64::MAX)).next().map(|(&key, &start)| (key, start));
        let (key @ (_, seq), start) = earliest
            .ok_or_else(|| Damage::malformed("the end of an access that has begun", "one that has not"))?;
        self.open.remove(&key);
        self.block.push(
            seq,
            Event { process, handle, patch: [ilo, ihi, jlo, jhi], op, start, end: time },
            0,
            out,
        );
        Ok(())
    }

    /// Returns whether there was a line.
    fn read_line(&mut self, out: &mut Rows) -> Result<bool, Damage> {
        let Some(line) = self.lines.next_line()? else { return Ok(false) };
        let is_head =
            line.text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).nth(2).is_none();
        let taken = match (grammar::mark(line.text), &mut self.head) {
            (Ok((_, mark)), _) if line.is_terminated => self.take(mark, out),
            // Times ascend, and one that has lost digits does not.
            (Ok((_, mark)), _) if mark.time >= self.latest_time => {
                out.warn(self.lines.locate(last_line::may_be_cut()));
                self.take(mark, out)
            }
            _ if line.text.trim_ascii().is_empty() => Ok(()),
            (_, Some(head)) if is_head && (line.is_terminated || self.declared == 0) => {
                array::extend_layout(&mut head.layout, line.text)
            }
            _ if !line.is_terminated => Err(grammar::cut_damage()),
            _ if grammar::event(line.text).is_ok() => {
                Err(Damage::malformed("the flag 1 or -1 in field 8", "another number"))
            }
            _ => Err(grammar::explain(line.text)),
        };
        taken.unwrap_or_else(|damage| out.report(self.lines.locate(damage)));
        let entries =
            self.open.len() + self.begun.len() + self.head.as_ref().map_or(0, |head| head.layout.len());
        out.limits().check(Limit::DefinitionBytes, (entries * BYTES_PER_ENTRY) as u64).map(|()| true)
    }
}

impl Unit for Merged {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        let outcome = loop {
            match self.read_line(out) {
                Ok(true) if !out.is_full() => {}
                outcome => break outcome,
            }
        };
        self.block.flush(0, out);
        if outcome? {
            return Ok(vec![self]);
        }
        // Old versions of `adjust` declare one event more than they write.
        if !self.open.is_empty() || self.marks + 1 < self.declared {
            let expected =
                format!("{} events and the end of every access, but there are {}", self.declared, self.marks);
            return Err(self.lines.locate(Damage::truncated(expected)));
        }
        self.append_array(None, out);
        Ok(Vec::new())
    }
}
