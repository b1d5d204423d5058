//! A cube's definitions as rows.

use std::sync::Arc;

use tracemill_core::{Next, Rows, Unit};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::plan::{Plan, Recipe};
use super::profile::Profile;
use super::records::{Anchor, MetricKind, Place, Text};
use super::value_type::ValueType;
use super::{ATTRIBUTES, CALLPATHS, LOCATIONS, METRICS, REGIONS, TOPOLOGY};
use crate::call_path::CallPath;

fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// Appends the small tables, and returns the unit for the call paths.
pub(super) fn append(profile: &Arc<Profile>, out: &mut Rows) -> Box<dyn Unit> {
    let anchor = &profile.anchor;
    let entry = |text: Option<Text>| text.map(|text| anchor.texts.entry(text));
    for attribute in &anchor.attributes {
        out.row(&ATTRIBUTES)
            .put(attribute.scope)
            .put(attribute.scope_id)
            .put(entry(Some(attribute.key)))
            .put(entry(Some(attribute.value)));
    }
    for region in &anchor.regions {
        let [begin, end] = region.lines;
        let mut row = out.row(&REGIONS);
        row.put(region.id).put(anchor.text(region.name)).put(entry(region.mangled_name));
        row.put(entry(region.paradigm)).put(entry(region.role)).put(entry(region.file)).put(begin).put(end);
    }
    append_locations(anchor, out);
    for (topology, number) in anchor.topologies.iter().zip(0..) {
        let no_points = [(None, Vec::new())];
        for (location, coordinates) in
            if topology.points.is_empty() { &no_points[..] } else { &topology.points }
        {
            let mut row = out.row(&TOPOLOGY);
            row.put::<i32>(number).put(entry(topology.name)).put(*location);
            for list in [coordinates, &topology.sizes, &topology.periodic] {
                row.lists([list.iter().copied()]);
            }
        }
    }
    Box::new(CallPaths {
        profile: profile.clone(),
        next: 0,
        path: CallPath::default(),
        ancestors: Vec::new(),
        regions: Vec::new(),
    })
}

fn append_locations(anchor: &Anchor, out: &mut Rows) {
    let entry = |text: Option<Text>| text.map(|text| anchor.texts.entry(text));
    let above = |place: &Place| place.parent.map_or_else(Place::default, |parent| anchor.containers[parent]);
    let is_process = |group: &Place| anchor.text(group.kind) == "process";
    out.set_ranks(anchor.containers.iter().filter(|group| is_process(group)).count() as u64);
    for location in &anchor.locations {
        let group = above(location);
        out.row(&LOCATIONS)
            .put(location.id)
            .put(group.rank.filter(|_| is_process(&group)))
            .put(location.rank)
            .put(entry(location.kind))
            .put(entry(group.kind))
            .put(entry(above(&group).name))
            .put(entry(location.name))
            .put(entry(group.name));
    }
}

pub(super) fn append_metrics(plan: &Plan, out: &mut Rows) {
    for &position in &plan.chosen {
        let metric = &plan.metrics[position];
        let aggregation = match metric.kind {
            MetricKind::Postderived => "postderived",
            MetricKind::PrederivedExclusive | MetricKind::PrederivedInclusive => "sum",
            _ => ValueType::parse(&metric.dtype).map_or("unknown", ValueType::aggregation),
        };
        out.row(&METRICS)
            .put(metric.name.as_str())
            .put(metric.parent.map(|parent| plan.metrics[parent].name.as_str()))
            .put(non_empty(&metric.unit))
            .put(aggregation)
            .put(plan.is_additive[position])
            .put(!matches!(plan.recipes[position], None | Some(Recipe::Off | Recipe::Unavailable)))
            .put(metric.is_ghost)
            .put(metric.id.map(i64::from))
            .put(metric.kind.name())
            .put(metric.dtype.as_str())
            .put(non_empty(&metric.display_name))
            .put(non_empty(&metric.description))
            .put(non_empty(&metric.expression));
    }
}

/// A unit of its own, since paths can make these rows far larger than the definitions.
struct CallPaths {
    profile: Arc<Profile>,
    next: usize,
    path: CallPath,
    /// The region and `path_id` of each node on the current path.
    ancestors: Vec<(u32, u64)>,
    /// By region: the hash of its name, and how often it is on the current path.
    regions: Vec<(u64, u32)>,
}

impl Unit for CallPaths {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        let Self { profile, next, path, ancestors, regions } = &mut *self;
        let anchor = &profile.anchor;
        if !out.wants(&CALLPATHS) {
            return Ok(Vec::new());
        }
        if *next == 0 {
            regions.extend(
                anchor.regions.iter().map(|region| (xxh3_64(anchor.text(region.name).as_bytes()), 0)),
            );
        }
        while let Some(cnode) = anchor.cnodes.get(*next) {
            ancestors.drain(cnode.depth as usize..).for_each(|(region, _)| regions[region as usize].1 -= 1);
            let (region, (name_hash, on_path)) =
                (&anchor.regions[cnode.region as usize], &mut regions[cnode.region as usize]);
            let frame = [*name_hash, xxh3_64(cnode.parameters.as_bytes())].map(u64::to_le_bytes);
            let path_id =
                xxh3_64_with_seed(frame.as_flattened(), ancestors.last().map_or(0, |&(_, path_id)| path_id));
            let mut row = out.row(&CALLPATHS);
            row.put(cnode.id)
                .put(cnode.parent.map(|parent| anchor.cnodes[parent as usize].id))
                .put(cnode.depth as i32)
                .put(region.id);
            match region.name {
                Some(name) => row.put(anchor.texts.entry(name)),
                None => row.put(""),
            };
            row.put(non_empty(&cnode.parameters)).put(*on_path > 0).put(path_id as i64);
            row.put(path.enter(cnode.depth as usize, anchor.text(region.name)));
            row.put(cnode.file.map(|file| anchor.texts.entry(file))).put(cnode.line);
            drop(row);
            *on_path += 1;
            ancestors.push((cnode.region, path_id));
            *next += 1;
            if out.is_full() {
                return Ok(vec![self]);
            }
        }
        Ok(Vec::new())
    }
}
