//! The rules for profiles and traces.

mod balance;
mod case;
pub(super) mod measurement;
mod runtimes;
mod waits;

use self::case::{Case, RunRule};
use super::finding::{Finding, Scale, ranked};
use super::rule::Tunable;
use crate::model::{Breakdown, Profile};

#[derive(Debug)]
pub(super) struct RunRules {
    tiny: measurement::TinyRegions,
    others: Vec<Box<dyn RunRule>>,
}

impl Default for RunRules {
    /// Causes come before their symptoms.
    fn default() -> Self {
        let others: Vec<Box<dyn RunRule>> = vec![
            Box::new(measurement::BufferFlush::DEFAULT),
            Box::new(balance::SerialCode::DEFAULT),
            Box::new(balance::LoadImbalance::DEFAULT),
            Box::new(waits::LateSender::DEFAULT),
            Box::new(waits::LateToCollective::DEFAULT),
            Box::new(runtimes::FileIo::DEFAULT),
            Box::new(runtimes::MpiTime::DEFAULT),
            Box::new(runtimes::OpenMpTime::DEFAULT),
            Box::new(runtimes::StartUp::DEFAULT),
        ];
        Self { tiny: measurement::TinyRegions::DEFAULT, others }
    }
}

impl RunRules {
    pub(super) fn sections(&mut self) -> impl Iterator<Item = &mut dyn Tunable> {
        [&mut self.tiny as &mut dyn Tunable]
            .into_iter()
            .chain(self.others.iter_mut().map(|rule| &mut **rule as _))
    }

    /// With the names of the regions that a filter should leave out.
    pub(super) fn findings(
        &self,
        profile: &Profile,
        breakdown: &Breakdown,
        scale: &Scale,
    ) -> (Vec<Finding>, Vec<String>) {
        let Some(time) = profile.chosen() else { return Default::default() };
        let case = Case { profile, time, breakdown };
        let judged = |rule: &dyn RunRule| {
            let mut raised = rule.apply(&case)?;
            raised.bound = raised.bound.min(breakdown.runtime_s);
            scale.judge(rule, raised, breakdown.runtime_s)
        };
        let tiny = judged(&self.tiny);
        let names = self
            .tiny
            .regions(&case)
            .into_iter()
            .filter(|_| tiny.is_some())
            .map(|region| profile.name(region.key).to_owned())
            .collect();
        (
            ranked(tiny.into_iter().chain(self.others.iter().filter_map(|rule| judged(&**rule))).collect()),
            names,
        )
    }
}
