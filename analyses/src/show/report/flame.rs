//! The boxes of a flame graph.

use std::collections::VecDeque;

use crate::{Metric, Profile, Stats};
use serde::Serialize;

use super::label;
use tracemill_sinks::quantity;

/// With these, the page does not grow with the tree.
const MOST_FRAMES: usize = 2000;
const MOST_DEPTH: usize = 48;
const LEAST_WIDTH: f64 = 0.0005;

#[derive(Serialize)]
pub(super) struct Frame {
    name: String,
    value: String,
    pub(super) depth: usize,
    /// In percent of the run.
    left: f64,
    width: f64,
    hue: u32,
}

/// Communication is blue, threading is green, and the program itself is warm.
fn hue(name: &str) -> u32 {
    let jitter = name.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % 30;
    let is = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    jitter
        + if is(&["MPI", "PMPI"]) {
            195
        } else if is(&["!$omp", "OpenMP", "pthread"]) {
            125
        } else {
            15
        }
}

/// Widths come from the mean exclusive values of the workers, which add up in every format.
pub(super) fn frames(profile: &Profile, metric: &Metric) -> Vec<Frame> {
    let mean = |own: &Stats| own.workers.map_or(own.typical(), |workers| workers.mean);
    let own = |node| Some(mean(metric.at(node).own())).filter(|value| value.is_normal() && *value > 0.0);
    let mut weights: Vec<_> = (0..profile.nodes.len()).map(|node| own(node).unwrap_or(0.0)).collect();
    for (node, parent) in
        profile.nodes.iter().enumerate().rev().filter_map(|(node, held)| Some((node, held.parent?)))
    {
        weights[parent] += weights[node];
    }
    let total: f64 = profile.roots.iter().map(|&root| weights[root]).sum();
    let percent = |weight: f64| (1e6 * weight / total).round() / 1e4;
    let (mut frames, mut pending) = (Vec::new(), VecDeque::from([(&profile.roots, 0, 0.0)]));
    while let Some((nodes, depth, mut left)) = pending.pop_front().filter(|&(_, depth, _)| depth < MOST_DEPTH)
    {
        let mut nodes: Vec<_> =
            nodes.iter().copied().filter(|&node| weights[node] / total >= LEAST_WIDTH).collect();
        nodes.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        for node in nodes.into_iter().take(MOST_FRAMES - frames.len()) {
            let (name, weight) = (profile.region(node), weights[node]);
            frames.push(Frame {
                name: label(name),
                value: quantity(weight, &metric.unit),
                depth,
                left: percent(left),
                width: percent(weight),
                hue: hue(name),
            });
            pending.push_back((&profile.nodes[node].children, depth + 1, left));
            left += weight;
        }
    }
    frames
}
