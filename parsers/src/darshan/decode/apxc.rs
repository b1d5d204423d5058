//! APXC records: a header, then a record per router.

use nom::number::Endianness;
use tracemill_core::{Damage, Rows};

use super::base_of;
use super::{Decoder, one_record, rest_after};
use crate::darshan::log::Log;
use crate::darshan::records::{ApxcHead, Base, Words};
use crate::darshan::tables::router;
use crate::darshan::{APXC, grammar};
use tracemill_core::Fill;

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
    let router = router::Values {
        base: base_of(base),
        header_id: head.base.id,
        header_rank: head.base.rank as i32,
        APXC_GROUPS: head.groups,
        APXC_CHASSIS_COUNT: head.chassis,
        APXC_BLADES: head.blades,
        APXC_MEMORY_MODE: head.memory_mode,
        APXC_CLUSTER_MODE: head.cluster_mode,
        APXC_APPLICATION_ID: head.application_id,
        APXC_GROUP: values.integer(0),
        APXC_CHASSIS: values.integer(1),
        APXC_BLADE: values.integer(2),
        APXC_NODE: values.integer(3),
    };
    router.fill(&mut row);
    for counter in values.integers().skip(values.len() - grammar::APXC_COUNTERS) {
        row.put(counter as u64);
    }
}
