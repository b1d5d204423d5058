//! Opens an XML file: finds its blocks, reads the shared definitions, and hands out whole threads.
//!
//! A thread's later blocks need the ids that its earlier ones define, and only its last snapshot is
//! its result. So the blocks are grouped by the thread that they begin with, wherever they lie.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use memchr::memmem;
use tracemill_core::{Cause, Cursor, Damage, Data, Limit, Next, Rows, Source, SourceFile, check_line_ends};

use super::document::{Document, Keep, Shared};
use super::grammar::{self, BLOCK_START};
use super::provenance;
use super::records::ThreadId;
use super::rows::NameId;
use super::xml::{Piece, thread_of};
use crate::markup::{Tag, is_zero, markup, next_tag};
use crate::ranks;

pub(super) const KEY_FILE: &str = "tau_anonymized_key.xml";
const ANONYMOUS_GROUP: &str = "TAU_ANONYMOUS_GROUP";
/// Enough to hold a block's first tags.
const HEAD_BYTES: usize = 1024;
/// Of a thread, whose values lie between the two parts of it.
const MOST_METADATA_BYTES: u64 = 4 << 20;
const BYTES_PER_BLOCK: usize = 160;

/// How a block begins.
enum Head {
    SharedDefinitions,
    Thread(Vec<u8>, Option<ThreadId>),
    Derived,
    Unknown,
}

fn head(mut text: &[u8]) -> Head {
    text = &text[..text.len().min(HEAD_BYTES)];
    while let Some(Ok((rest, tag))) = memchr::memchr(b'<', text).map(|start| markup(&text[start..])) {
        text = rest;
        let Tag::Open(element) = tag else { continue };
        return match (
            element.name,
            element.attribute(if element.name == b"thread" { "id" } else { "thread" }),
        ) {
            (b"profile_xml", _) => continue,
            (b"definitions", Some(id)) if *id == *b"*" => Head::SharedDefinitions,
            (b"thread", Some(id)) => Head::Thread(id.into_owned(), thread_of(&element).ok()),
            (b"definitions" | b"profile", Some(id)) => Head::Thread(id.into_owned(), None),
            (b"derivedentity", _) => Head::Derived,
            _ => Head::Unknown,
        };
    }
    Head::Unknown
}

/// Moves to the next block. The tag can occur inside a name, but never with a newline after it.
fn find_block(cursor: &mut Cursor, finder: &memmem::Finder<'_>) -> Result<bool, Damage> {
    loop {
        if let Some(start) = finder.find(cursor.window()) {
            cursor.consume(start);
            if matches!(cursor.peek(HEAD_BYTES).get(BLOCK_START.len()), None | Some(b'\n' | b'\r')) {
                return Ok(true);
            }
            cursor.consume(BLOCK_START.len());
        } else {
            cursor.consume(cursor.window().len().saturating_sub(BLOCK_START.len() - 1));
            if !cursor.fill()? {
                return Ok(false);
            }
        }
    }
}

/// Reads the `*` definitions at the start of `cursor`, and leaves it after them.
fn read_shared(cursor: &mut Cursor, shared: &mut Shared, out: &Rows) -> Result<(), Damage> {
    loop {
        let is_end = next_tag(cursor, is_zero, |tag, input| match tag {
            Tag::Open(element) => shared
                .ids
                .define(&element, input, &mut shared.names, NameId::Shared)
                .map(|()| element.is_empty && element.name == b"definitions"),
            Tag::Close(name) => Ok(name == b"definitions"),
            Tag::Other => Ok(false),
        })?;
        out.limits().check(Limit::DefinitionBytes, (shared.names.memory() + shared.ids.memory()) as u64)?;
        if is_end.ok_or_else(|| Damage::truncated("</definitions>"))? {
            return Ok(());
        }
    }
}

/// Puts the true names of an anonymised profile in place, if its key lies beside it.
fn apply_key(source: &Source, shared: &mut Shared, out: &mut Rows) {
    let Some(file) = source.beside(KEY_FILE) else {
        let message = format!(
            "the names are anonymised and `{KEY_FILE}` is not beside it, so any call paths count as `flat`"
        );
        return out.warn(Cause::Missing(message).into());
    };
    let mut key = Shared::default();
    let read = file.open(out).and_then(|data| {
        let mut cursor = data.cursor(0..data.len());
        read_shared(&mut cursor, &mut key, out).map_err(|damage| data.locate(damage, cursor.position()))
    });
    match read {
        Ok(()) if key.ids.has_the_ids_of(&shared.ids) => *shared = key,
        Ok(()) => {
            out.report(Damage::malformed("the key of this profile", "one with other ids").in_part(KEY_FILE))
        }
        Err(damage) => out.report(damage.in_part(KEY_FILE)),
    }
}

/// The blocks of a file, in groups that must be read by one unit.
#[derive(Default)]
struct Groups {
    groups: Vec<Vec<Range<u64>>>,
    by_id: HashMap<Vec<u8>, usize>,
    by_thread: HashMap<ThreadId, usize>,
    latest: Option<usize>,
    blocks: usize,
}

impl Groups {
    /// A merged file describes that thread twice, and the later block has what all threads share.
    fn head_of_first_thread(&self, data: &Data) -> Vec<u8> {
        let blocks = self.by_thread.get(&ThreadId::default()).and_then(|&group| self.groups.get(group));
        let head = |block: &Range<u64>| {
            data.read(block.start..block.end.min(block.start + MOST_METADATA_BYTES)).ok()
        };
        blocks.into_iter().flatten().take(2).filter_map(head).collect::<Vec<_>>().concat()
    }

    fn add(&mut self, head: Head, block: Range<u64>) {
        let new = self.groups.len();
        let group = match head {
            Head::Thread(id, Some(thread)) => {
                *self.by_id.entry(id).or_insert(*self.by_thread.entry(thread).or_insert(new))
            }
            Head::Thread(id, None) => self.by_id.get(&id).copied().or(self.latest).unwrap_or(new),
            Head::Derived => new,
            Head::SharedDefinitions | Head::Unknown => self.latest.unwrap_or(new),
        };
        self.groups.resize_with(self.groups.len().max(group + 1), Vec::new);
        match self.groups[group].last_mut() {
            Some(last) if last.end == block.start => last.end = block.end,
            _ => self.groups[group].push(block),
        }
        self.latest = Some(group);
        self.blocks += 1;
    }
}

/// Sorts the blocks into `shared` and `groups`. An error leaves the rest of the file unread.
fn scan(data: &Data, shared: &mut Shared, groups: &mut Groups, out: &Rows) -> Result<(), Damage> {
    let (mut cursor, finder) = (data.cursor(0..data.len()), memmem::Finder::new(BLOCK_START));
    loop {
        let (start, mut first) = (cursor.position(), head(cursor.peek(HEAD_BYTES)));
        let mut body = start;
        if matches!(first, Head::SharedDefinitions) {
            read_shared(&mut cursor, shared, out).map_err(|damage| data.locate(damage, cursor.position()))?;
            let is_alone = cursor.peek(HEAD_BYTES).trim_ascii_start().starts_with(b"</profile_xml>");
            (body, first) =
                (cursor.position(), if is_alone { Head::SharedDefinitions } else { head(cursor.window()) });
        } else {
            cursor.consume(finder.find(cursor.window()).map_or(cursor.window().len().min(1), |tag| tag + 1));
        }
        let found = find_block(&mut cursor, &finder);
        if !matches!(first, Head::SharedDefinitions) {
            groups.add(first, body..if matches!(found, Ok(true)) { cursor.position() } else { data.len() });
        }
        out.limits().check(Limit::DefinitionBytes, (groups.blocks * BYTES_PER_BLOCK) as u64)?;
        if !found? {
            return Ok(());
        }
    }
}

pub(super) fn open(source: &Source, file: &SourceFile, data: Data, keep: Keep, out: &mut Rows) -> Next {
    if !grammar::is_xml(data.cursor(0..data.len()).peek(HEAD_BYTES)) {
        return Err(Damage::malformed(
            "`<profile_xml>`",
            if data.is_empty() { "an empty file" } else { "other text" },
        )
        .at(0)
        .on_line(1));
    }
    check_line_ends(&data.read(0..data.len().min(HEAD_BYTES as u64))?)
        .map_err(|damage| damage.at(0).on_line(1))?;
    let (mut shared, mut groups) = (Shared::default(), Groups::default());
    let scanned = scan(&data, &mut shared, &mut groups, out);
    let (is_unified, nodes) =
        (shared.ids.memory() > 0, groups.by_thread.keys().map(|thread| thread.node).collect::<BTreeSet<_>>());
    if scanned.is_ok() && shared.names.texts.find(ANONYMOUS_GROUP).is_some() {
        apply_key(source, &mut shared, out);
    }
    if !source.is_run() {
        out.set_provenance(provenance::of_head(&groups.head_of_first_thread(&data)));
    }
    let _lease = source.lease(shared.names.memory() + shared.ids.memory() + groups.blocks * BYTES_PER_BLOCK);
    let document = Arc::new(Document {
        part: source.is_run().then(|| file.name().to_owned()),
        ranks: (!source.is_run()).then_some(nodes.len() as u64),
        data,
        shared,
        keep,
        _lease,
    });
    let end = document.data.len();
    match scanned {
        Err(damage) => out.report(document.locate(damage, end)),
        Ok(()) if groups.groups.is_empty() => {
            out.report(document.locate(Damage::truncated("the threads"), end))
        }
        // A merged file has rank 0 last, so this also shows a cut between two blocks.
        Ok(()) if is_unified || nodes.len() > 1 => {
            ranks::missing(nodes.iter().copied(), 0, "the data")
                .into_iter()
                .for_each(|damage| out.report(document.locate(damage, end)));
        }
        Ok(()) => {}
    }
    Ok(Piece::units(source, &document, groups.groups))
}
