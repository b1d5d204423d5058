//! The call tree, for a terminal.

use std::io::{self, Write};

use tracemill_core::Result;

use super::grid::Grid;
use super::lists::{HEADINGS, cells, write_each, write_grid};
use super::words::legend;
use crate::{Metric, Profile, Side};

const HOT: &str = "\x1b[1;31m";
const PLAIN: &str = "\x1b[0m";
/// Deeper levels are not indented further, or the text would grow with the square of the depth.
const MOST_INDENTS: usize = 60;

/// How to draw call trees.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tree {
    /// The levels to show.
    pub depth: usize,
    /// Paths below this part of the run are left out.
    pub min_share: f64,
    /// Whether the hot path is coloured as well as marked.
    pub is_coloured: bool,
}

impl Default for Tree {
    fn default() -> Self {
        Self { depth: usize::MAX, min_share: 0.01, is_coloured: false }
    }
}

/// A line that is still to be drawn.
struct Branch {
    /// A node, or else the number of siblings that are left out.
    content: Result<usize, usize>,
    depth: usize,
    is_last: bool,
    is_hot: bool,
}

impl Tree {
    /// Draws each profile in the metric that it was read for.
    pub fn write(&self, profiles: &[Profile], out: impl Write) -> Result<()> {
        write_each(profiles, out, |profile, metric, out| self.draw(profile, metric, out))
    }

    /// The heaviest comes last, to be taken first.
    fn branches(&self, metric: &Metric, nodes: &[usize], depth: usize, is_hot: bool) -> Vec<Branch> {
        let weights =
            |node: &usize| [metric.figure(&metric.at(*node).inclusive), metric.at(*node).inclusive.gpu];
        let present = nodes.iter().copied().filter(|node| weights(node) != [0.0; 2]);
        let is_shown = |node: &usize| {
            let [on_host, on_gpus] = weights(node);
            let is_heavy = on_host.abs() >= self.min_share * metric.whole()
                || on_gpus > self.min_share * metric.total.gpu;
            depth < self.depth && is_heavy
        };
        let (mut shown, hidden): (Vec<_>, Vec<_>) = present.partition(is_shown);
        shown.sort_by(|a, b| {
            weights(b)[0].total_cmp(&weights(a)[0]).then(weights(b)[1].total_cmp(&weights(a)[1]))
        });
        let lines: Vec<_> = shown
            .into_iter()
            .map(Ok)
            .chain((!hidden.is_empty() && depth < self.depth).then_some(Err(hidden.len())))
            .collect();
        let branch = |(place, &content)| Branch {
            content,
            depth,
            is_last: place + 1 == lines.len(),
            is_hot: is_hot && place == 0,
        };
        lines.iter().enumerate().rev().map(branch).collect()
    }

    fn draw(&self, profile: &Profile, metric: &Metric, out: &mut impl Write) -> io::Result<()> {
        if profile.roots.len() > 1 && profile.roots.len() == profile.nodes.len() {
            writeln!(out, "It has no call paths, so each region is a root.")?;
        }
        let mut headings = HEADINGS;
        headings.swap(1, 2);
        let (mut grid, mut hot_lines) = (Grid::new(headings), vec![false]);
        let (mut pending, mut guides) = (self.branches(metric, &profile.roots, 0, true), Vec::new());
        while let Some(Branch { content, depth, is_last, is_hot }) = pending.pop() {
            guides.truncate(depth);
            let mut indent: String = guides.iter().skip(1).take(MOST_INDENTS).copied().collect();
            indent += if depth == 0 {
                ""
            } else if is_last {
                "└─ "
            } else {
                "├─ "
            };
            guides.push(if is_last { "   " } else { "│  " });
            hot_lines.push(is_hot && content.is_ok());
            let node = match content {
                Ok(node) => node,
                Err(hidden) => {
                    let mut row = <[String; HEADINGS.len()]>::default();
                    row[HEADINGS.len() - 1] = format!("  {indent}({hidden} more)");
                    grid.add(row);
                    continue;
                }
            };
            let name = format!("{} {indent}{}", if is_hot { '*' } else { ' ' }, profile.region(node));
            let calls = profile.visits().and_then(|visits| visits.paths.get(&node));
            let mut row = cells(profile, metric, &metric.at(node), calls, Side::Inclusive, name);
            row.swap(1, 2);
            grid.add(row);
            pending.extend(self.branches(metric, &profile.nodes[node].children, depth + 1, is_hot));
        }
        if !self.is_coloured || grid.is_empty() {
            return write_grid(&grid, profile, metric, out);
        }
        legend(profile, metric).into_iter().try_for_each(|legend| writeln!(out, "{legend}"))?;
        let mut lines = grid.lines().zip(hot_lines);
        lines.try_for_each(
            |(line, is_hot)| {
                if is_hot { writeln!(out, "{HOT}{line}{PLAIN}") } else { writeln!(out, "{line}") }
            },
        )
    }
}
