//! A cube's definitions as rows.

use std::sync::Arc;

use tracemill_core::{Next, Rows, Unit};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::CALLPATHS;
use super::plan::{Plan, Recipe};
use super::profile::Profile;
use super::records::{Anchor, MetricKind, Place, Text};
use super::tables::{attributes, callpaths, locations, metrics, regions, topology};
use super::value_type::ValueType;
use crate::call_path::CallPath;
use tracemill_core::{Either, Lists};

fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// Appends the small tables, and returns the unit for the call paths.
pub(super) fn append(profile: &Arc<Profile>, out: &mut Rows) -> Box<dyn Unit> {
    let anchor = &profile.anchor;
    let entry = |text: Option<Text>| text.map(|text| anchor.texts.entry(text));
    for attribute in &anchor.attributes {
        let (key, value) = (anchor.texts.entry(attribute.key), anchor.texts.entry(attribute.value));
        attributes::row(
            out,
            attributes::Values { scope: attribute.scope, scope_id: attribute.scope_id, key, value },
        );
    }
    for region in &anchor.regions {
        let [begin_line, end_line] = region.lines;
        let values = regions::Values {
            region_id: region.id,
            region: anchor.text(region.name),
            mangled_name: entry(region.mangled_name),
            paradigm: entry(region.paradigm),
            role: entry(region.role),
            file: entry(region.file),
            begin_line,
            end_line,
        };
        regions::row(out, values);
    }
    append_locations(anchor, out);
    for (topology, number) in anchor.topologies.iter().zip(0_i32..) {
        let no_points = [(None, Vec::new())];
        for (location, coordinates) in
            if topology.points.is_empty() { &no_points[..] } else { &topology.points }
        {
            let [coordinates, sizes, periodic] =
                [coordinates, &topology.sizes, &topology.periodic].map(|list| Lists([list.iter().copied()]));
            let name = entry(topology.name);
            topology::row(
                out,
                topology::Values {
                    topology: number,
                    name,
                    location_id: *location,
                    coordinates,
                    sizes,
                    periodic,
                },
            );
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
        let values = locations::Values {
            location_id: location.id,
            rank: group.rank.filter(|_| is_process(&group)),
            thread: location.rank,
            r#type: entry(location.kind),
            group_type: entry(group.kind),
            node: entry(above(&group).name),
            name: entry(location.name),
            group_name: entry(group.name),
        };
        locations::row(out, values);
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
        let values = metrics::Values {
            metric: metric.name.as_str(),
            parent: metric.parent.map(|parent| plan.metrics[parent].name.as_str()),
            unit: non_empty(&metric.unit),
            aggregation,
            additive: plan.is_additive[position],
            available: !matches!(plan.recipes[position], None | Some(Recipe::Off | Recipe::Unavailable)),
            ghost: metric.is_ghost,
            metric_id: metric.id.map(i64::from),
            kind: metric.kind.name(),
            dtype: metric.dtype.as_str(),
            display_name: non_empty(&metric.display_name),
            description: non_empty(&metric.description),
            expression: non_empty(&metric.expression),
        };
        metrics::row(out, values);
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
            let values = callpaths::Values {
                cnode_id: cnode.id,
                parent_id: cnode.parent.map(|parent| anchor.cnodes[parent as usize].id),
                depth: cnode.depth as i32,
                region_id: region.id,
                region: region.name.map_or(Either::Right(""), |name| Either::Left(anchor.texts.entry(name))),
                parameters: non_empty(&cnode.parameters),
                is_recursive: *on_path > 0,
                path_id: path_id as i64,
                path: path.enter(cnode.depth as usize, anchor.text(region.name)),
                file: cnode.file.map(|file| anchor.texts.entry(file)),
                line: cnode.line,
            };
            callpaths::row(out, values);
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
