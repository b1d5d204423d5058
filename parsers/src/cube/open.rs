//! Opening a cube: its container, its definitions and its plan, and then a unit per metric.

use std::ops::Range;
use std::sync::Arc;

use tracemill_core::{Cause, Codec, Cursor, Damage, Data, Next, Rows, Source, Unit};

use super::anchor::{self, End};
use super::grammar::{self, ANCHOR, SPECIFICATION};
use super::members::Members;
use super::plan::{Plan, Recipe};
use super::profile::Profile;
use super::records::{Anchor, Metric};
use super::stored::{Container, Matrices, inclusive_walk};
use super::values::MetricValues;
use super::{Cube, METRICS, TUPLES, VALUES, definitions, remap, severity};
use crate::cube::limits::CELLS;

pub(super) struct Opening {
    pub(super) source: Source,
    pub(super) options: Cube,
}

impl Unit for Opening {
    fn run(self: Box<Self>, out: &mut Rows) -> Next {
        let data = self.source.file().open(out)?;
        let start = data.read(0..data.len().min(grammar::BLOCK_BYTES as u64 * 8))?;
        let (mut anchor, container) = if grammar::tar_header(&start).is_ok() {
            open_archive(&data, out)?
        } else if grammar::is_cube3(&start) {
            open_document(&data, out)?
        } else if start.is_empty() {
            return Err(Damage::truncated("a cube, but the file is empty").at(0));
        } else {
            return Err(Damage::unexpected(
                "a Cube profile: a tar archive, or XML that starts with <cube version=\"3.0\">",
                &start,
            )
            .at(0));
        };
        out.set_version(&anchor.version);
        out.limits().check(CELLS, anchor.cnodes.len() as u64 * anchor.locations.len() as u64)?;
        if anchor.metrics.is_empty() {
            out.warn(Cause::Missing("the cube defines no metrics".into()).into());
        }
        let own = std::mem::take(&mut anchor.metrics);
        let specified = if self.options.remap { read_specification(&data, &container, out) } else { None };
        let is_remapped = specified.is_some();
        let metrics = match specified {
            Some(specified) => remap::apply(own, specified),
            None => own,
        };
        let (inclusive_walk, lease) = (inclusive_walk(&anchor), self.source.lease(anchor.bytes));
        let profile =
            Arc::new(Profile { data, container, source: self.source, anchor, inclusive_walk, _lease: lease });
        let mut units = vec![definitions::append(&profile, out)];
        let wants_values = out.wants(&VALUES) || out.wants(&TUPLES);
        if wants_values || out.wants(&METRICS) {
            let plan = Arc::new(Plan::new(metrics, is_remapped, &self.options, profile.store(), out));
            definitions::append_metrics(&plan, out);
            let has_values = |&&metric: &&usize| {
                wants_values && matches!(plan.recipes[metric], Some(Recipe::Stored(_) | Recipe::Derived(_)))
            };
            units.extend(
                plan.chosen
                    .iter()
                    .filter(has_values)
                    .map(|&metric| MetricValues::unit(&profile, &plan, metric)),
            );
        }
        Ok(units)
    }
}

fn open_archive(data: &Data, out: &mut Rows) -> Result<(Anchor, Container), Damage> {
    let limits = *out.limits();
    let members = Members::find(data, &limits, |damage| out.report(damage))?;
    let missing = || {
        Damage::from(Cause::Missing(format!("there is no `{ANCHOR}`, without which no value can be placed")))
            .in_part("archive")
            .at(data.len())
    };
    let range = members.by_name.get(ANCHOR).ok_or_else(missing)?;
    let anchor = read_member(data, range, End::Document, out).map_err(|damage| damage.in_part(ANCHOR))?;
    if let Some(metric) = anchor.metrics.iter().find(|metric| metric.id.is_none()) {
        return Err(Damage::malformed(format!("an id for the metric `{}`", metric.name), "none")
            .in_part(ANCHOR)
            .at(range.start));
    }
    Ok((anchor, Container::Archive(members)))
}

/// Reads a member that holds definitions, which may be gzipped.
fn read_member(data: &Data, range: &Range<u64>, expected_end: End, out: &Rows) -> Result<Anchor, Damage> {
    let codec = Codec::detect(data.cursor(range.start..range.end.min(range.start + 8)).peek(8));
    let open =
        || codec.map_or_else(|| data.cursor(range.clone()), |codec| data.inflate(range.clone(), codec));
    let mut cursor = open();
    let read = anchor::read(&mut cursor, *out.limits()).and_then(|(anchor, end)| {
        if end != expected_end {
            return Err(Damage::malformed("the definitions of a cube", "other text"));
        }
        // A long gzip stream is checked only at its end.
        while codec.is_some() && cursor.fill()? {
            cursor.consume(cursor.window().len());
        }
        Ok(anchor)
    });
    read.map_err(|damage| match (codec, damage.offset()) {
        (_, Some(_)) => damage,
        (Some(_), None) => damage.on_line(line_at(open(), cursor.position())).at(range.start),
        (None, None) => damage.on_line(line_at(open(), cursor.position())).at(cursor.position()),
    })
}

/// The line that holds `position`, counted within the member that `from_start` reads.
fn line_at(mut from_start: Cursor, position: u64) -> u64 {
    let mut line = 1;
    while from_start.position() < position && matches!(from_start.fill(), Ok(true)) {
        let counted = from_start.window().len().min((position - from_start.position()) as usize);
        line += memchr::memchr_iter(b'\n', &from_start.window()[..counted]).count() as u64;
        from_start.consume(counted);
    }
    line
}

fn open_document(data: &Data, out: &mut Rows) -> Result<(Anchor, Container), Damage> {
    let mut cursor = data.cursor(0..data.len());
    let (anchor, end) = anchor::read(&mut cursor, *out.limits())
        .map_err(|damage| data.locate(damage, cursor.position()).in_part("definitions"))?;
    let mut matrices = Matrices::default();
    if end == End::Severity
        && let Err(damage) = severity::index(&mut cursor, &anchor, out.limits(), &mut matrices)
    {
        out.report(data.locate(damage, cursor.position()).in_part("severity"));
        matrices.has_gaps = true;
    }
    Ok((anchor, Container::Document(matrices)))
}

fn read_specification(data: &Data, container: &Container, out: &mut Rows) -> Option<Vec<Metric>> {
    let range =
        if let Container::Archive(members) = container { members.by_name.get(SPECIFICATION) } else { None };
    let Some(range) = range else {
        out.warn(
            Cause::Missing(format!("there is no `{SPECIFICATION}`, so the metrics are as stored")).into(),
        );
        return None;
    };
    read_member(data, range, End::Fragment, out)
        .map_err(|damage| out.report(damage.in_part(SPECIFICATION)))
        .ok()
        .map(|specification| specification.metrics)
}
