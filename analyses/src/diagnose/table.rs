//! Findings as a table.

use arrow_array::RecordBatch;
use tracemill_core::{Quantity, Result, result_table};

use super::{Diagnosis, Finding};

result_table! {
    /// One row per run and finding, from the most pressing down. Notes follow, without a severity. A run that could not
    /// be diagnosed has the row `not-diagnosed`, and one with nothing to report has none. A run's findings overlap, so
    /// sum only within one code.
    static FINDINGS in finding_rows = "findings" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// The rule, or the kind of note.
        code: Label;
        /// `high`, `medium` or `low`.
        severity: Label, nullable;
        /// The most that a remedy could save.
        bound_s: Float64, nullable, shown_as(Quantity::Seconds);
        /// That as a part of the run time.
        share: Float64, nullable, shown_as(Quantity::Fraction);
        /// That on all of the run's ranks or workers.
        core_hours: Float64, nullable;
        /// The run's.
        ranks: Int64, nullable;
        /// How many files, regions or call paths it concerns.
        places: Int64, nullable;
        /// The figures that show it, and the costliest places. For a note, its text.
        evidence: Text;
        /// What to try.
        remedy: Label, nullable;
        /// As in `sources`.
        user: Label, nullable;
        /// The same.
        job: Int64, nullable;
        /// The same.
        program: Label, nullable;
        /// The source's path and member.
        source: Text;
    }
}

/// A row for each finding and note.
pub fn findings(diagnoses: &[Diagnosis]) -> Result<RecordBatch> {
    let mut rows = finding_rows::builder();
    for diagnosis in diagnoses {
        let source = &diagnosis.summary.source;
        let mut add = |code: &str, finding: Option<&Finding>, evidence: &str| {
            let row = finding_rows::Values {
                source_id: source.id,
                code,
                severity: finding.map(|finding| finding.severity.name()),
                bound_s: finding.map(|finding| finding.bound_s),
                share: finding.map(|finding| finding.share),
                core_hours: finding.map(|finding| diagnosis.core_hours(finding.bound_s)),
                ranks: diagnosis.summary.ranks.map(u64::cast_signed),
                places: finding.map(|finding| finding.places as i64),
                evidence,
                remedy: finding.map(|finding| finding.remedy),
                user: source.provenance.user.as_deref(),
                job: source.provenance.job,
                program: source.provenance.program.as_deref(),
                source: &*source.location(),
            };
            finding_rows::row(&mut rows, row);
        };
        for finding in &diagnosis.findings {
            let places = (!finding.costliest.is_empty())
                .then(|| format!(" Costliest of {}: {}.", finding.places, finding.costliest.join("; ")));
            add(finding.code, Some(finding), &(finding.evidence.clone() + &places.unwrap_or_default()));
        }
        diagnosis.notes.iter().for_each(|note| add(note.code, None, &note.text));
        diagnosis.refusal.iter().for_each(|reason| add("not-diagnosed", None, reason));
    }
    rows.finish()
}
