//! What adds up over a location's events: its profile, and its row of `otf2_streams`.

use super::{Context, Reader, Wants};
use crate::otf2::tables::{place, profile, streams};

/// Something besides time and visits that adds up by call path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Counted {
    BytesSent,
    Member(u64),
    Generator(u64),
}

impl Reader {
    pub(super) fn count(&mut self, counted: Counted, path: u32, amount: f64, wants: Wants) {
        if wants.profile {
            let sums = self.counts.entry(counted).or_default();
            sums.resize(sums.len().max(path as usize + 1), 0.0);
            sums[path as usize] += amount;
        }
    }

    /// Writes what is known once the location has ended.
    pub(in crate::otf2) fn write_sums(&self, with: &mut Context<'_>) {
        let (trace, place) = (with.trace, || place::Values { location_id: self.location, rank: self.rank });
        let texts = &trace.definitions.texts;
        let mut write = |metric: &str, unit: &str, values: &mut dyn Iterator<Item = f64>| {
            for (path, exclusive) in
                with.calls.paths.all.iter().zip(values).filter(|(_, value)| *value != 0.0)
            {
                profile::row(
                    with.out,
                    profile::Values { place: place(), path_id: path.id, metric, unit, exclusive },
                );
            }
        };
        if with.wants.profile {
            write(
                "time",
                "s",
                &mut self
                    .stack
                    .sums
                    .iter()
                    .map(|[ticks, _]| *ticks as f64 / trace.clock.ticks_per_second as f64),
            );
            write("visits", "count", &mut self.stack.sums.iter().map(|[_, visits]| *visits as f64));
        }
        for (counted, sums) in &self.counts {
            let (name, unit) = match counted {
                Counted::BytesSent => ("bytes_sent", "bytes"),
                Counted::Member(id) => (
                    texts.text(trace.members[id].name),
                    trace.members[id].unit.map_or("count", |unit| texts.text(unit)),
                ),
                Counted::Generator(id) => (texts.text(trace.generators[id].name), trace.generators[id].unit),
            };
            write(name, unit, &mut sums.iter().copied());
        }
        let repairs = self.stack.repairs;
        let row = streams::Values {
            place: place(),
            events: self.events,
            first_ns: self.first_ns,
            last_ns: self.first_ns.map(|_| self.now.ns),
            flush_ns: self.flush_ns,
            renamed: repairs.renamed.cast_signed(),
            closed_by_outer_leave: repairs.closed_by_outer_leave.cast_signed(),
            leave_without_enter: repairs.leave_without_enter.cast_signed(),
            left_open: repairs.left_open.cast_signed(),
        };
        streams::row(with.out, row);
    }
}
