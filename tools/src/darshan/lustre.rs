//! A file's Lustre layout, put together from the rows of its components.

use tracemill_core::Result;

use super::Row;
use tracemill_parsers::darshan::tables::lustre;

pub(super) const COUNTERS: [&str; 7] =
    ["STRIPE_SIZE", "STRIPE_COUNT", "STRIPE_PATTERN", "FLAGS", "EXT_START", "EXT_END", "MIRROR_ID"];

#[derive(Debug)]
pub(super) struct Component {
    /// In the order of [`COUNTERS`].
    pub(super) counters: [i64; 7],
    pub(super) pool: Option<String>,
    pub(super) targets: Vec<i64>,
}

impl Component {
    /// `None` for the row of a layout without components.
    pub(super) fn read(row: &Row) -> Result<Option<Self>> {
        let mut counters = [0; COUNTERS.len()];
        for (value, name) in counters.iter_mut().zip(COUNTERS) {
            *value = row.integer(format!("LUSTRE_COMP_{name}"))?;
        }
        let component = Self {
            counters,
            pool: row.text(lustre::pool)?.map(str::to_owned),
            targets: row.list(lustre::ost_ids)?,
        };
        Ok(row.small(lustre::component)?.map(|_| component))
    }

    /// Whether the row is the first of a record.
    pub(super) fn starts_record(row: &Row) -> Result<bool> {
        Ok(row.small(lustre::component)?.is_none_or(|number| number == 1))
    }

    /// The targets that the bytes from `start` to `end` touch, each once.
    pub(super) fn touched(&self, start: i64, end: i64) -> impl Iterator<Item = i64> {
        let [size, .., first_byte, end_byte, _] = self.counters;
        let (start, end) = (start.max(first_byte), if end_byte < 0 { end } else { end.min(end_byte) });
        let stripe = |offset: i64| offset.saturating_sub(first_byte) / size;
        let stripes =
            if size > 0 && start < end { stripe(start)..stripe(end - 1).saturating_add(1) } else { 0..0 };
        stripes.take(self.targets.len()).map(|stripe| self.targets[stripe as usize % self.targets.len()])
    }
}
