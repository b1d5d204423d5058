//! Where a metric's rows are, and how to read one.

use std::ops::Range;

use bytes::Bytes;
use foldhash::HashMap;
use nom::number::Endianness;
use tracemill_core::{Cause, Codec, Damage, Data};

use super::grammar::{self, COMPRESSED_MAGIC, PLAIN_MAGIC, ROW_ENTRY_BYTES};
use super::members::Members;
use super::records::{Anchor, Listed, Metric, MetricKind};
use super::value_type::ValueType;

/// Rows are not stored in the order in which they are needed, so a small member is read in one go.
const WHOLE_MEMBER_BYTES: u64 = 2 << 20;

/// Each cnode that has a row, and where its text is.
pub(super) type Matrix = Vec<(u32, Range<u64>)>;

/// The rows of a CUBE3 file, by metric id.
#[derive(Default)]
pub(super) struct Matrices {
    pub(super) by_metric: HashMap<u32, Matrix>,
    pub(super) has_gaps: bool,
}

pub(super) enum Container {
    Archive(Members),
    Document(Matrices),
}

#[derive(Clone, Copy)]
enum Coding {
    Plain(Endianness),
    Compressed(Endianness),
    Text,
}

/// One metric's rows.
pub(super) struct StoredRows {
    data: Data,
    part: String,
    coding: Coding,
    value_type: ValueType,
    width: usize,
    /// By cnode; empty where the row is all zeros.
    places: Vec<Range<u64>>,
    /// The span of the file that holds the rows, and its bytes once they are read, if they are few.
    extent: Range<u64>,
    held: Option<Bytes>,
}

/// The cnode at each position of the walk that numbers an inclusive metric's rows: a root, and then
/// for each node all of its children before any of their descendants.
pub(super) fn inclusive_walk(anchor: &Anchor) -> Vec<u32> {
    // A node's children follow those of every node that precedes it in pre-order.
    let mut walk: Vec<u32> = (0..anchor.cnodes.len() as u32).collect();
    walk.sort_by_key(|&cnode| {
        anchor.cnodes[cnode as usize].parent.map_or((cnode, false), |parent| (parent, true))
    });
    walk
}

/// What a metric's rows are looked up in.
#[derive(Clone, Copy)]
pub(super) struct Store<'a> {
    pub(super) data: &'a Data,
    pub(super) container: &'a Container,
    pub(super) anchor: &'a Anchor,
    pub(super) inclusive_walk: &'a [u32],
}

impl Store<'_> {
    /// Checks that every row lies inside its data. `None` means that the metric is all zeros.
    pub(super) fn open(self, metric: &Metric, value_type: ValueType) -> Result<Option<StoredRows>, Damage> {
        let Some(id) = metric.id else { return Ok(None) };
        let lost = || {
            Damage::from(Cause::Missing("its values may have been in the damaged part of the file".into()))
        };
        let rows = |part, coding, value_type, extent| StoredRows {
            data: self.data.clone(),
            part,
            coding,
            value_type,
            width: self.anchor.locations.len(),
            places: vec![0..0; self.anchor.cnodes.len()],
            extent,
            held: None,
        };
        match self.container {
            Container::Document(matrices) => {
                let Some(listed) = matrices.by_metric.get(&id) else {
                    return if matrices.has_gaps { Err(lost()) } else { Ok(None) };
                };
                let extent = listed.first().map_or(0, |first| first.1.start)
                    ..listed.last().map_or(0, |last| last.1.end);
                let mut rows = rows(format!("metric `{}`", metric.name), Coding::Text, value_type, extent);
                listed.iter().for_each(|(cnode, text)| rows.places[*cnode as usize] = text.clone());
                Ok(Some(rows))
            }
            Container::Archive(members) => {
                let find = |suffix| {
                    ["", "ghost_"]
                        .into_iter()
                        .find_map(|prefix| members.by_name.get_key_value(&format!("{prefix}{id}.{suffix}")))
                };
                match (find("index"), find("data")) {
                    (None, None) if members.has_gaps => Err(lost()),
                    (None, None) => Ok(None),
                    (Some((index_name, index)), data) => {
                        let (order, cnodes) = self
                            .read_index(index, metric)
                            .map_err(|damage| damage.in_part(index_name).at(index.start))?;
                        if cnodes.is_empty() {
                            return Ok(None);
                        }
                        let (name, extent) = data.ok_or_else(|| {
                            Damage::from(Cause::Missing(format!("`{id}.data` is missing")))
                                .in_part(index_name)
                                .at(index.start)
                        })?;
                        let mut rows = rows(name.clone(), Coding::Plain(order), value_type, extent.clone());
                        rows.locate(&cnodes, order)
                            .map_err(|damage| damage.in_part(name).at(extent.start))?;
                        Ok(Some(rows))
                    }
                    (None, Some((name, data))) => {
                        Err(Damage::from(Cause::Missing(format!("`{id}.index` is missing")))
                            .in_part(name)
                            .at(data.start))
                    }
                }
            }
        }
    }

    /// The byte order, and the cnode of each stored row.
    fn read_index(self, range: &Range<u64>, metric: &Metric) -> Result<(Endianness, Vec<u32>), Damage> {
        const HEAD_BYTES: u64 = 22;
        let count = self.anchor.cnodes.len() as u32;
        let bytes =
            self.data.read(range.start..range.end.min(range.start + HEAD_BYTES + u64::from(count) * 4))?;
        let (_, index) = grammar::index(&bytes).map_err(|_| {
            Damage::malformed(
                format!("an index of up to {count} rows"),
                "another magic number, kind or count",
            )
        })?;
        let number = |bytes: &[u8; 4]| {
            if index.order == Endianness::Big {
                u32::from_be_bytes(*bytes)
            } else {
                u32::from_le_bytes(*bytes)
            }
        };
        let mut rows: Vec<u32> = match index.listed {
            Listed::All => (0..count).collect(),
            Listed::Some(rows) => rows.as_chunks().0.iter().map(number).collect(),
        };
        let mut is_listed = vec![false; count as usize];
        for row in &mut rows {
            if is_listed.get_mut(*row as usize).is_none_or(|is_listed| std::mem::replace(is_listed, true)) {
                return Err(Damage::malformed(format!("distinct row numbers below {count}"), row));
            }
            if metric.kind == MetricKind::Inclusive {
                *row = self.inclusive_walk[*row as usize];
            }
        }
        Ok((index.order, rows))
    }
}

impl StoredRows {
    fn row_bytes(&self) -> u64 {
        (self.width * self.value_type.stored_bytes()) as u64
    }

    fn locate(&mut self, cnodes: &[u32], order: Endianness) -> Result<(), Damage> {
        let (Range { start, end }, row_bytes) = (self.extent.clone(), self.row_bytes());
        let within = |range: Range<u64>, what: &str| match range.end {
            last if last > end => Err(Damage::malformed(
                format!("{what} inside the member's {} bytes", end - start),
                format_args!("the need for {}", last - start),
            )),
            _ => Ok(range),
        };
        let table_start = start + (COMPRESSED_MAGIC.len() + size_of::<u64>()) as u64;
        self.data.read(end..end)?;
        let head = self.data.read(start..end.min(table_start))?;
        if head.starts_with(PLAIN_MAGIC) {
            let first = start + PLAIN_MAGIC.len() as u64;
            within(
                first..first.saturating_add(row_bytes.saturating_mul(cnodes.len() as u64)),
                "the indexed rows",
            )?;
            for (&cnode, position) in cnodes.iter().zip(0..) {
                self.places[cnode as usize] =
                    first + position * row_bytes..first + (position + 1) * row_bytes;
            }
            return Ok(());
        }
        let count = head
            .strip_prefix(COMPRESSED_MAGIC)
            .and_then(|count| nom::number::complete::u64::<_, ()>(order)(count).ok());
        let (_, count) = count.ok_or_else(|| Damage::unexpected("`CUBEX.DATA` or `ZCUBEX.DATA`", &head))?;
        let table = within(
            table_start..table_start.saturating_add(count.saturating_mul(ROW_ENTRY_BYTES as u64)),
            "the row table",
        )?;
        self.coding = Coding::Compressed(order);
        let (mut entries, mut has_empty_entry, mut listed_bytes) =
            (self.data.cursor(table.clone()), false, 0_u64);
        while let Ok((_, row)) = grammar::compressed_row(entries.peek(ROW_ENTRY_BYTES), order) {
            entries.consume(ROW_ENTRY_BYTES);
            has_empty_entry |= row.stream.is_empty();
            listed_bytes = listed_bytes.saturating_add(row.stream.end - row.stream.start);
            if row.stream.is_empty() || row_bytes == 0 {
                continue;
            }
            // As in plain data, there may be one more row than the index lists.
            let position = (row.inflated_offset / row_bytes) as usize;
            if row.inflated_offset % row_bytes != 0 || position > cnodes.len().max(count as usize) {
                return Err(Damage::malformed("the offset of an indexed row", row.inflated_offset));
            }
            let stream = within(
                table.end.saturating_add(row.stream.start)..table.end.saturating_add(row.stream.end),
                "a row's stream",
            )?;
            cnodes.get(position).into_iter().for_each(|&cnode| self.places[cnode as usize] = stream.clone());
        }
        if has_empty_entry && listed_bytes < end - table.end {
            return Err(Damage::malformed("an entry for every stream", "entries of zeros"));
        }
        entries.fill().map(drop)
    }

    /// Replaces `lanes` by the cnode's row, or empties it if the row is all zeros.
    pub(super) fn read(&mut self, cnode: usize, lanes: &mut Vec<f64>) -> Result<(), Damage> {
        lanes.clear();
        let place = self.places[cnode].clone();
        if place.is_empty() {
            return Ok(());
        }
        self.decode(place.clone(), lanes).map_err(|damage| match self.coding {
            Coding::Text => self.data.locate(damage, place.start).in_part(&self.part),
            _ => damage.in_part(&self.part).at(place.start),
        })
    }

    fn decode(&mut self, place: Range<u64>, lanes: &mut Vec<f64>) -> Result<(), Damage> {
        match self.coding {
            Coding::Plain(order) => self.value_type.decode(&self.bytes(place)?, order, lanes),
            Coding::Compressed(order) => {
                let (mut cursor, row_bytes) =
                    (self.data.inflate(place, Codec::Zlib), self.row_bytes() as usize);
                let inflated = cursor.peek(row_bytes + 1).len();
                if inflated != row_bytes || !cursor.is_complete() {
                    if inflated <= row_bytes {
                        cursor.consume(inflated);
                        cursor.fill()?;
                    }
                    return Err(Damage::malformed(
                        format!("a row of {row_bytes} bytes"),
                        "a stream of another length",
                    ));
                }
                self.value_type.decode(cursor.window(), order, lanes);
            }
            Coding::Text => {
                let text = self.bytes(place)?;
                for word in
                    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).take(self.width + 1)
                {
                    lanes.push(fast_float2::parse(word).map_err(|_| Damage::unexpected("a number", word))?);
                }
                if lanes.len() != self.width && !lanes.is_empty() {
                    return Err(Damage::malformed(
                        format!("a value for each of {} threads", self.width),
                        lanes.len(),
                    ));
                }
            }
        }
        Ok(())
    }

    fn bytes(&mut self, place: Range<u64>) -> Result<Bytes, Damage> {
        if self.held.is_none() && self.extent.end - self.extent.start <= WHOLE_MEMBER_BYTES {
            self.held = Some(self.data.read(self.extent.clone())?);
        }
        match &self.held {
            Some(held) => Ok(held
                .slice((place.start - self.extent.start) as usize..(place.end - self.extent.start) as usize)),
            None => self.data.read(place),
        }
    }

    /// The most that it holds, besides a row.
    pub(super) fn memory(cnodes: usize) -> usize {
        cnodes * size_of::<Range<u64>>() + WHOLE_MEMBER_BYTES as usize
    }
}
