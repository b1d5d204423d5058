//! The values of metrics, and the increases of running totals.

use super::sums::Counted;
use super::{Context, Reader};
use crate::otf2::grammar::Event;
use crate::otf2::tables::metrics;
use crate::otf2::values::{DOUBLE_TYPE, INT64_TYPE};

/// The difference of two values of one type, which for whole numbers is exact.
fn increase(kind: u64, from: u64, to: u64) -> f64 {
    if kind == DOUBLE_TYPE {
        f64::from_bits(to) - f64::from_bits(from)
    } else {
        to.wrapping_sub(from).cast_signed() as f64
    }
}

impl Reader {
    pub(super) fn take_metric(&mut self, event: &Event<'_>, id: u64, with: &mut Context<'_>) -> bool {
        let trace = with.trace;
        let Some(metric) = trace.metrics.get(&id) else {
            self.dangling += 1;
            return false;
        };
        let (site, path) = (self.site(with.calls), self.stack.top().map(|call| call.path));
        let (mut members, mut kind, mut are_all_known) = (metric.members.iter(), 0, true);
        event.fields(|field| {
            let bits = field.value.bits();
            if field.name != "bits" {
                return kind = bits;
            }
            let Some((&number, member)) =
                members.next().and_then(|number| trace.members.get_key_value(number))
            else {
                return are_all_known = false;
            };
            let previous =
                member.is_running_total().then(|| self.totals.insert((id, number), bits)).flatten();
            let increase = previous.map(|previous| increase(kind, previous, bits) * member.scale);
            if let Some((path, increase)) = path.zip(increase).filter(|_| metric.is_strict) {
                self.count(Counted::Member(number), path, increase, with.wants);
            }
            if with.wants.metrics {
                let value = match kind {
                    DOUBLE_TYPE => f64::from_bits(bits),
                    INT64_TYPE => bits.cast_signed() as f64,
                    _ => bits as f64,
                };
                let row = metrics::Values {
                    place: site.place(),
                    within: site.within(),
                    time_ns: site.ns,
                    metric: trace.text(member.name),
                    unit: member.unit.map(|unit| trace.text(unit)),
                    kind: member.kind(),
                    scope: metric.scope,
                    scope_name: metric.scope_name.map(|name| trace.text(name)),
                    value: value * member.scale,
                    increase,
                };
                metrics::row(with.out, row);
            }
        });
        self.dangling += u64::from(!are_all_known);
        are_all_known
    }
}
