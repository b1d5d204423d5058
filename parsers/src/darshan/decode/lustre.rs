//! Lustre layouts, as a row per component.

use nom::number::Endianness;
use tracemill_core::{Damage, Rows};

use super::{BLOCK_RECORDS, Decoder, measured, one_record, rest_after};
use crate::darshan::log::Log;
use crate::darshan::names::Named;
use crate::darshan::records::{Base, Component, CompositeLayout, PlainLayout, WORD, Words};
use crate::darshan::tables::{base, lustre};
use crate::darshan::{LUSTRE, grammar};
use tracemill_core::{Each, Lists};

const UNUSED: Component<'_> = Component { stripe_size: -1, stripe_count: -1, details: [-1; 5], pool: &[] };

#[derive(Clone, Copy)]
struct Row<'a> {
    base: Base,
    number: Option<i32>,
    component: Component<'a>,
    ost_ids: Words<'a>,
    /// The file system's targets of both kinds, and the stripe offset.
    plain_only: [i64; 3],
}

/// Rows that wait to be appended a column at a time. There is one for every file of every rank.
struct Pending<'a> {
    log: &'a Log,
    rows: Vec<Row<'a>>,
}

impl<'a> Pending<'a> {
    /// Version 1: one component that covers the whole file.
    fn add_plain(&mut self, layout: &PlainLayout<'a>) {
        let (stripe_size, stripe_count) = (layout.stripe_size, layout.ost_ids.len() as i64);
        let component = Component { stripe_size, stripe_count, details: [-1, -1, 0, -1, -1], pool: &[] };
        let plain_only = [layout.osts, layout.mdts, layout.stripe_offset];
        self.rows.push(Row {
            base: layout.base,
            number: Some(1),
            component,
            ost_ids: layout.ost_ids,
            plain_only,
        });
    }

    /// Version 2: components, which take their targets from one list in turn.
    fn add_composite(&mut self, layout: &CompositeLayout<'a>) -> Result<(), Damage> {
        let Words { bytes: mut ids, order } = layout.ost_ids;
        let row = |number, component, bytes| Row {
            base: layout.base,
            number,
            component,
            ost_ids: Words { bytes, order },
            plain_only: [-1; 3],
        };
        let stored = layout
            .components
            .chunks_exact(grammar::COMPONENT_BYTES)
            .filter_map(|bytes| grammar::component(bytes, order).ok());
        let used = stored
            .map(|(_, component)| component)
            .take_while(|component| component.stripe_size != UNUSED.stripe_size);
        let first = self.rows.len();
        for (component, number) in used.zip(1..) {
            let stripes = usize::try_from(component.stripe_count).unwrap_or(0);
            let Some(own_ids) = ids.split_off(..stripes.saturating_mul(WORD)) else {
                self.rows.truncate(first);
                return Err(Damage::malformed(format!("{stripes} more storage targets"), ids.len() / WORD));
            };
            self.rows.push(row(Some(number), component, own_ids));
        }
        if self.rows.len() == first {
            self.rows.push(row(None, UNUSED, &[]));
        }
        Ok(())
    }

    fn append(&self, out: &mut Rows) {
        for block in self.rows.chunks(BLOCK_RECORDS) {
            let mut named = [Named::default(); BLOCK_RECORDS];
            named.iter_mut().zip(block).for_each(|(named, row)| *named = self.log.names.find(row.base.id));
            let rows = || block.iter();
            let detail = |place: usize| Each(rows().map(move |row| measured(row.component.details[place])));
            let plain_only = |place: usize| Each(rows().map(move |row| measured(row.plain_only[place])));
            let values = lustre::Values {
                base: base::Values {
                    record_id: Each(rows().map(|row| row.base.id)),
                    rank: Each(rows().map(|row| row.base.rank as i32)),
                },
                file: self.log.names.files(&named[..block.len()]),
                component: Each(rows().map(|row| row.number)),
                LUSTRE_COMP_STRIPE_SIZE: Each(rows().map(|row| measured(row.component.stripe_size))),
                LUSTRE_COMP_STRIPE_COUNT: Each(rows().map(|row| measured(row.component.stripe_count))),
                LUSTRE_COMP_STRIPE_PATTERN: detail(0),
                LUSTRE_COMP_FLAGS: detail(1),
                LUSTRE_COMP_EXT_START: detail(2),
                LUSTRE_COMP_EXT_END: detail(3),
                LUSTRE_COMP_MIRROR_ID: detail(4),
                pool: Each(rows().map(|row| Some(row.component.pool).filter(|pool| !pool.is_empty()))),
                ost_ids: Lists(rows().map(|row| row.ost_ids.integers())),
                LUSTRE_OSTS: plain_only(0),
                LUSTRE_MDTS: plain_only(1),
                LUSTRE_STRIPE_OFFSET: plain_only(2),
            };
            lustre::append(out, block.len(), values);
        }
    }
}

pub(super) struct Lustre {
    pub(super) is_composite: bool,
}

impl Decoder for Lustre {
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        let mut pending = Pending { log, rows: Vec::new() };
        let (mut used, room) = (0, out.room(&LUSTRE));
        while pending.rows.len() < room {
            let rest = &bytes[used..];
            let record = if self.is_composite {
                one_record(rest, grammar::composite_layout(rest, log.order), log, out, |layout, _| {
                    pending.add_composite(&layout)
                })
            } else {
                one_record(rest, grammar::plain_layout(rest, log.order), log, out, |layout, _| {
                    pending.add_plain(&layout);
                    Ok(())
                })
            };
            match record {
                Err(damage) if used == 0 => return Err(damage),
                Ok(0) | Err(_) => break,
                Ok(len) => used += len,
            }
        }
        pending.append(out);
        Ok(used)
    }

    fn may_have_stale_tails(&self) -> bool {
        !self.is_composite
    }

    fn for_piece(&self) -> Option<Box<dyn Decoder>> {
        Some(Box::new(Self { ..*self }))
    }

    fn skip_record<'a>(&self, bytes: &'a [u8], order: Endianness) -> Option<&'a [u8]> {
        if self.is_composite {
            rest_after(grammar::composite_layout(bytes, order))
        } else {
            rest_after(grammar::plain_layout(bytes, order))
        }
    }
}
