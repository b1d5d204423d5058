//! What a report shows, gathered in one pass.

use tracemill_core::{Catalog, Report, Result, Scan};

use crate::examine::{Examined, Examiner, Purpose};
use crate::io::IoSummary;
use crate::read::Gathered;
use crate::{Coverage, Detail, Diagnosis, Grouping, Profile, Ranking};

/// Further runs are only listed, so their call paths are not kept.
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
    /// The positions of the runs with the most at stake.
    pub(crate) pictured: Vec<usize>,
    pub(crate) io: IoSummary,
    /// The findings of the logs and runs together.
    pub(crate) rankings: [Ranking; 3],
}

impl Survey {
    /// Runs the scan.
    pub(crate) fn read<C: Catalog>(scan: Scan<C>, examiner: &Examiner) -> Result<(Self, Report)> {
        let examination = examiner.examination(&scan, Purpose::Report)?;
        let (request, rankings) = (
            examination.profiles.request.clone(),
            [Grouping::Code, Grouping::User, Grouping::Program].map(Ranking::by),
        );
        let mut survey = Self {
            runs: Gathered::default(),
            diagnoses: Vec::new(),
            pictured: Vec::new(),
            io: IoSummary::default(),
            rankings,
        };
        let report = scan.for_each(examination, |_, examined| {
            match examined {
                Some(Examined::Job(job)) => {
                    survey.rankings.iter_mut().for_each(|ranking| ranking.add(&job.diagnosis));
                    job.pictures.into_iter().for_each(|pictures| survey.io.add(&job.diagnosis, *pictures));
                }
                Some(Examined::Run(profile)) => {
                    let position = survey.runs.add_run(*profile, &request)?;
                    survey.weigh(position, examiner);
                }
                None => {}
            }
            Ok(())
        })?;
        Coverage::of(&survey.runs.profiles).check(&examiner.view)?;
        for ranking in &mut survey.rankings {
            survey.diagnoses.iter().for_each(|diagnosis| ranking.add(diagnosis));
        }
        Ok((survey, report))
    }

    /// Diagnoses a run that is new or has got its twin, and drops what is not to be pictured.
    fn weigh(&mut self, position: usize, examiner: &Examiner) {
        let Self { runs: Gathered { profiles, bytes, .. }, diagnoses, pictured, .. } = self;
        let diagnosis = examiner.rules.of_profile(&profiles[position]);
        match diagnoses.get_mut(position) {
            Some(earlier) => *earlier = diagnosis,
            None => diagnoses.push(diagnosis),
        }
        if profiles[position].chosen().is_some() && !pictured.contains(&position) {
            pictured.push(position);
        }
        let at_stake = |position: usize| diagnoses[position].core_hours_at_stake();
        pictured.sort_by(|&a, &b| {
            at_stake(b).total_cmp(&at_stake(a)).then(place_of(&profiles[a]).cmp(&place_of(&profiles[b])))
        });
        // This one stays for now, since its twin may come next.
        let surplus = pictured.len().min(PICTURED_RUNS)..;
        for dropped in pictured.extract_if(surplus, |other| *other != position) {
            let profile = &mut profiles[dropped];
            *bytes = bytes.saturating_sub(profile.memory());
            profile.keep(Detail::Threads);
            profile.trace.iter_mut().for_each(|trace| trace.pictures = None);
            *bytes += profile.memory();
        }
    }
}
