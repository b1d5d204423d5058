//! APXC records: a header, then a record per router.

use nom::number::Endianness;
use tracemill_core::{Damage, Rows};

use super::{Decoder, one_record, rest_after};
use crate::darshan::log::Log;
use crate::darshan::records::{ApxcHead, Base, Words};
use crate::darshan::{APXC, grammar};

#[derive(Default)]
pub(super) struct Apxc {
    head: Option<ApxcHead>,
}

impl Decoder for Apxc {
    fn decode(&mut self, bytes: &[u8], log: &Log, out: &mut Rows) -> Result<usize, Damage> {
        match (grammar::apxc_head(bytes, log.order), self.head) {
            (Err(nom::Err::Error(())), Some(head)) => {
                one_record(bytes, grammar::apxc_router(bytes, log.order), log, out, |(base, values), out| {
                    append(&head, base, values, out);
                    Ok(())
                })
            }
            (parsed, _) => one_record(bytes, parsed, log, out, |head, _| {
                self.head = Some(head);
                Ok(())
            }),
        }
    }

    fn skip_record<'a>(&self, bytes: &'a [u8], order: Endianness) -> Option<&'a [u8]> {
        rest_after(grammar::apxc_head(bytes, order))
            .or_else(|| rest_after(grammar::apxc_router(bytes, order)))
    }
}

fn append(head: &ApxcHead, base: Base, values: Words<'_>, out: &mut Rows) {
    let mut row = out.row(&APXC);
    row.put(base.id).put(base.rank as i32).put(head.base.id).put(head.base.rank as i32);
    row.put(head.groups)
        .put(head.chassis)
        .put(head.blades)
        .put(head.memory_mode)
        .put(head.cluster_mode)
        .put(head.application_id);
    let coordinates = values.len() - grammar::APXC_COUNTERS;
    for (index, value) in values.integers().enumerate() {
        if index < coordinates {
            row.put(value)
        } else {
            row.put(value as u64)
        };
    }
}
