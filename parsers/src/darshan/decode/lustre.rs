//! Lustre layouts, as a row per component.

use nom::number::Endianness;
use tracemill_core::{Damage, Rows};

use super::{Decoder, measured, one_record, rest_after};
use crate::darshan::log::Log;
use crate::darshan::records::{Base, Component, WORD, Words};
use crate::darshan::{LUSTRE, grammar};

const UNUSED: Component<'_> = Component { stripe_size: -1, stripe_count: -1, details: [-1; 5], pool: &[] };

struct Row<'a> {
    base: Base,
    number: Option<i32>,
    component: Component<'a>,
    ost_ids: Words<'a>,
    /// The file system's targets of both kinds, and the stripe offset.
    plain_only: [i64; 3],
}

impl Row<'_> {
    fn append(self, log: &Log, out: &mut Rows) {
        let Component { stripe_size, stripe_count, details, pool } = self.component;
        let mut row = out.row(&LUSTRE);
        log.names.fill_one(&mut row, self.base);
        row.put(self.number);
        for value in [stripe_size, stripe_count].into_iter().chain(details) {
            row.put(measured(value));
        }
        row.put(Some(pool).filter(|pool| !pool.is_empty())).lists([self.ost_ids.integers()]);
        for value in self.plain_only {
            row.put(measured(value));
        }
    }
}

/// Version 1: one component that covers the whole file.
pub(super) struct Plain;

impl Decoder for Plain {
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        one_record(bytes, grammar::plain_layout(bytes, log.order), log, out, |layout, out| {
            let (stripe_size, stripe_count) = (layout.stripe_size, layout.ost_ids.len() as i64);
            let component = Component { stripe_size, stripe_count, details: [-1, -1, 0, -1, -1], pool: &[] };
            let plain_only = [layout.osts, layout.mdts, layout.stripe_offset];
            Row { base: layout.base, number: Some(1), component, ost_ids: layout.ost_ids, plain_only }
                .append(log, out);
            Ok(())
        })
    }

    fn skip_record<'a>(&self, bytes: &'a [u8], order: Endianness) -> Option<&'a [u8]> {
        rest_after(grammar::plain_layout(bytes, order))
    }
}

/// Version 2: components, which take their targets from one list in turn.
pub(super) struct Composite;

impl Decoder for Composite {
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        let order = log.order;
        one_record(bytes, grammar::composite_layout(bytes, order), log, out, |layout, out| {
            let used = || {
                let stored = layout.components.chunks_exact(grammar::COMPONENT_BYTES);
                let components = stored.filter_map(|bytes| Some(grammar::component(bytes, order).ok()?.1));
                components.take_while(|component| component.stripe_size != UNUSED.stripe_size)
            };
            let stripes = |component: &Component<'_>| usize::try_from(component.stripe_count).unwrap_or(0);
            let needed = used().map(|component| stripes(&component)).fold(0, usize::saturating_add);
            if needed > layout.ost_ids.len() {
                return Err(Damage::malformed(format!("{needed} storage targets"), layout.ost_ids.len()));
            }
            let mut ids = layout.ost_ids.bytes;
            let mut append = |number, component: Component<'_>| {
                let bytes = ids.split_off(..stripes(&component) * WORD).unwrap_or_default();
                Row {
                    base: layout.base,
                    number,
                    component,
                    ost_ids: Words { bytes, order },
                    plain_only: [-1; 3],
                }
                .append(log, out);
            };
            used().zip(1..).for_each(|(component, number)| append(Some(number), component));
            if used().next().is_none() {
                append(None, UNUSED);
            }
            Ok(())
        })
    }

    fn skip_record<'a>(&self, bytes: &'a [u8], order: Endianness) -> Option<&'a [u8]> {
        rest_after(grammar::composite_layout(bytes, order))
    }
}
