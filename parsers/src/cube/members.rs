//! The members of a cubex, from its tar headers.

use std::ops::Range;

use foldhash::HashMap;
use tracemill_core::{Damage, Data, Limit, Limits};

use super::grammar::{self, BLOCK_BYTES};

/// A header and a block each for the data and the index. Zeros this long may have been a metric.
const SMALLEST_METRIC_BLOCKS: u64 = 4;

const MOST_PAX_BYTES: u64 = 64 << 10;

/// The members of a `.cubex` that belong to the cube.
#[derive(Default)]
pub(super) struct Members {
    pub(super) by_name: HashMap<String, Range<u64>>,
    /// Whether members may be missing because the archive is damaged.
    pub(super) has_gaps: bool,
}

impl Members {
    /// Stock tar readers stop at the zero block that Cube puts after a member of whole blocks.
    pub(super) fn find(data: &Data, limits: &Limits, mut report: impl FnMut(Damage)) -> Result<Self, Damage> {
        let mut members = Self::default();
        let (mut offset, mut pax_size, mut is_lost) = (0, None, false);
        // The zero blocks that must still come for the archive to be complete.
        let mut zeros_due: u8 = 1;
        let (mut last_name, mut zero_run) = (String::new(), 0);
        while let Some(start) =
            u64::checked_add(offset, BLOCK_BYTES as u64).filter(|&start| start <= data.len())
        {
            let block = data.read(offset..start)?;
            let is_zero = block.iter().all(|&byte| byte == 0);
            zeros_due = if is_zero { zeros_due.saturating_sub(1) } else { 1 };
            let header = grammar::tar_header(&block)
                .ok()
                .and_then(|(_, header)| Some((pax_size.take().or(header.size)?, header)));
            let Some((size, header)) = header else {
                if !is_zero && !std::mem::replace(&mut is_lost, true) {
                    report(Damage::unexpected("a tar header", &block).in_part("archive").at(offset));
                    members.has_gaps = true;
                }
                (offset, zero_run) = (start, zero_run + 1);
                continue;
            };
            members.has_gaps |= std::mem::take(&mut zero_run) >= SMALLEST_METRIC_BLOCKS;
            let range = start..start.saturating_add(size);
            (offset, is_lost) =
                (range.end.checked_next_multiple_of(BLOCK_BYTES as u64).unwrap_or(u64::MAX), false);
            zeros_due += u8::from(size % BLOCK_BYTES as u64 == 0);
            last_name = String::from_utf8_lossy(header.name).into_owned();
            match header.kind {
                b'x' if size <= MOST_PAX_BYTES => {
                    pax_size = data.read(range).ok().and_then(|records| grammar::pax_size(&records))
                }
                b'0' | 0 if grammar::is_cube_member(header.name) => {
                    members.by_name.extend([(last_name.clone(), range)])
                }
                _ => {}
            }
            limits.check(Limit::DefinitionBytes, (members.by_name.len() * BLOCK_BYTES) as u64)?;
        }
        if zeros_due > 0 {
            let expected = if offset > data.len() {
                format!("the rest of `{last_name}`")
            } else {
                "a member or the end of the archive".to_owned()
            };
            report(Damage::truncated(expected).in_part("archive").at(data.len()));
            // Writers that put the anchor last put nothing after it.
            members.has_gaps |= last_name != grammar::ANCHOR || members.by_name.len() <= 2;
        }
        Ok(members)
    }
}
