//! What a report shows, gathered in one pass.

use tracemill_core::{Catalog, Report, Result, Scan};

use crate::draft::Request;
use crate::examine::{Examined, Examiner, Purpose};
use crate::io::IoSummary;
use crate::read::Gathered;
use crate::{Coverage, Detail, Diagnosis, Grouping, Profile, Ranking};

/// More runs than this are only listed, so their call paths are not kept.
pub(crate) const PICTURED_RUNS: usize = 12;

/// The order in which a report shows runs. Ties keep that of the scan.
pub(crate) fn place_of(profile: &Profile) -> impl Ord + use<> {
    (profile.source.format.clone(), profile.ranks, profile.workers)
}

#[derive(Debug)]
pub(crate) struct Survey {
    pub(crate) runs: Gathered,
    /// Of each of those.
    pub(crate) diagnoses: Vec<Diagnosis>,
    pub(crate) io: IoSummary,
    /// The findings of the logs and runs together.
    pub(crate) rankings: [Ranking; 3],
}

impl Survey {
    /// Runs the scan.
    pub(crate) fn read<C: Catalog>(scan: Scan<C>, examiner: &Examiner) -> Result<(Self, Report)> {
        let examination = examiner.examination(&scan, Purpose::Report)?;
        let rankings = [Grouping::Code, Grouping::User, Grouping::Program].map(Ranking::by);
        let mut survey =
            Self { runs: Gathered::default(), diagnoses: Vec::new(), io: IoSummary::default(), rankings };
        let (request, mut pictured) = (examination.profiles.request.clone(), Vec::new());
        let report = scan.for_each(examination, |_, examined| match examined {
            Some(Examined::Job(job)) => {
                survey.rankings.iter_mut().for_each(|ranking| ranking.add(&job.diagnosis));
                job.pictures.into_iter().for_each(|pictures| survey.io.add(&job.diagnosis, *pictures));
                Ok(())
            }
            Some(Examined::Run(profile)) => survey.add(*profile, &request, &mut pictured),
            None => Ok(()),
        })?;
        Coverage::of(&survey.runs.profiles).check(&examiner.view)?;
        survey.diagnoses =
            survey.runs.profiles.iter().map(|profile| examiner.rules.of_profile(profile)).collect();
        for ranking in &mut survey.rankings {
            survey.diagnoses.iter().for_each(|diagnosis| ranking.add(diagnosis));
        }
        Ok((survey, report))
    }

    /// `pictured` has the positions of the profiles that are to be pictured, as far as the scan has come.
    fn add(&mut self, profile: Profile, request: &Request, pictured: &mut Vec<usize>) -> Result<()> {
        self.runs.add(Some(profile), request)?;
        let Gathered { profiles, bytes, .. } = &mut self.runs;
        // The latest may yet get a twin, and with that another place.
        let Some(settled) = profiles.len().checked_sub(2) else { return Ok(()) };
        if profiles[settled].chosen().is_some() && !pictured.contains(&settled) {
            pictured.push(settled);
        }
        pictured.sort_by_key(|&position| place_of(&profiles[position]));
        for position in pictured.drain(pictured.len().min(PICTURED_RUNS)..) {
            let profile = &mut profiles[position];
            *bytes = bytes.saturating_sub(profile.memory());
            profile.keep(Detail::Threads);
            profile.trace.iter_mut().for_each(|trace| trace.pictures = None);
            *bytes += profile.memory();
        }
        Ok(())
    }
}
