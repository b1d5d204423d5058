//! Samples, and the call paths of their calling contexts.

use tracemill_core::{Damage, Limit};

use super::sums::Counted;
use super::{Context, Reader};
use crate::otf2::operations::defined;
use crate::otf2::tables::samples;
use crate::otf2::values::UNDEFINED;

impl Reader {
    fn path_of_context(&mut self, context: u64, with: &mut Context<'_>) -> Result<u32, Damage> {
        let (mut unplaced, mut next, mut path) = (Vec::new(), context, None);
        while path.is_none() {
            path = self.contexts.get(&next).copied();
            let Some(&[region, parent]) = with.trace.contexts.get(&next).filter(|_| path.is_none()) else {
                break;
            };
            unplaced.push((next, region));
            if unplaced.len() > with.trace.contexts.len() {
                return Err(Damage::malformed("a calling context with a root", "one that is its own caller"));
            }
            next = parent;
        }
        with.out.limits().check(Limit::Depth, unplaced.len() as u64)?;
        unplaced.extend((unplaced.is_empty() && path.is_none()).then_some((context, UNDEFINED)));
        for (context, region) in unplaced.into_iter().rev() {
            let below = with.calls.paths.below(path, self.region(region, with.trace), with.trace);
            path = Some(*self.contexts.entry(context).or_insert(below));
        }
        Ok(path.unwrap_or_default())
    }

    pub(super) fn take_sample(
        &mut self,
        [context, distance, source]: [u64; 3],
        with: &mut Context<'_>,
    ) -> Result<(), Damage> {
        let (position, trace) = (self.path_of_context(context, with)?, with.trace);
        let (path, site, generator) =
            (with.calls.paths.all[position as usize], self.site(with.calls), trace.generators.get(&source));
        generator.into_iter().for_each(|generator| {
            self.count(Counted::Generator(source), position, generator.weight, with.wants)
        });
        let row = samples::Values {
            place: site.place(),
            time_ns: site.ns,
            region: trace.text(path.name),
            path_id: path.id,
            call_id: site.within().call_id,
            generator: generator.map(|generator| trace.text(generator.name)),
            weight: generator.map(|generator| generator.weight),
            unit: generator.map(|generator| generator.unit),
            unwind_distance: defined(distance),
        };
        samples::row(with.out, row);
        Ok(())
    }
}
