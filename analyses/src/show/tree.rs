//! The call tree, for a terminal.

use std::io::{self, Write};

use crate::{Metric, Profile};
use tracemill_core::{Error, Result};

use super::units::quantity;
use tracemill_sinks::printable;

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
    pub fn write(&self, profiles: &[Profile], mut out: impl Write) -> Result<()> {
        let mut shown = profiles.iter().filter_map(|profile| Some((profile, profile.chosen()?)));
        shown
            .try_for_each(|(profile, metric)| self.draw(profile, metric, &mut out))
            .and_then(|()| out.flush())
            .map_err(Error::Output)
    }

    /// The heaviest comes last, to be taken first.
    fn branches(&self, metric: &Metric, nodes: &[usize], depth: usize, is_hot: bool) -> Vec<Branch> {
        let weight = |node: &usize| metric.at(*node).inclusive.amount();
        let present = nodes.iter().copied().filter(|node| metric.paths.contains_key(node));
        let is_shown = |node: &usize| {
            depth < self.depth && metric.share(&metric.at(*node).inclusive).abs() >= self.min_share
        };
        let (mut shown, hidden): (Vec<_>, Vec<_>) = present.partition(is_shown);
        shown.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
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
        let basis = match (metric.total.mean, profile.ranks) {
            (_, Some(1)) => "on one rank".to_owned(),
            (_, Some(ranks)) => format!("mean of {ranks} ranks"),
            (Some(_), None) => "mean of the ranks".to_owned(),
            (None, None) => "sum of all threads".to_owned(),
        };
        writeln!(out, "{}", printable(&format!("{}: {}, {basis}", profile.source.location(), metric.name)))?;
        profile.too_low.iter().try_for_each(|reason| writeln!(out, "too low: {reason}"))?;
        writeln!(out, "  share   inclusive   exclusive     calls  max/mean")?;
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
            let node = match content {
                Ok(node) => node,
                Err(hidden) => {
                    writeln!(out, "{:55}{indent}({hidden} more)", "")?;
                    continue;
                }
            };
            let figures = metric.at(node);
            let known = |stats: crate::Stats, unit| {
                stats.mean.or(stats.sum).map(|value| quantity(value, unit)).unwrap_or_default()
            };
            let (start, end) = if is_hot && self.is_coloured { (HOT, PLAIN) } else { ("", "") };
            writeln!(
                out,
                "{start}{:6.1}% {:>11} {:>11} {:>9} {:>9}  {} {indent}{}{end}",
                100.0 * metric.share(&figures.inclusive),
                known(figures.inclusive, &metric.unit),
                known(figures.exclusive, &metric.unit),
                profile.visits().map(|visits| known(visits.at(node).exclusive, "")).unwrap_or_default(),
                figures.inclusive.imbalance().map(|ratio| format!("{ratio:.2}")).unwrap_or_default(),
                if is_hot { '*' } else { ' ' },
                printable(profile.region(node)),
            )?;
            pending.extend(self.branches(metric, &profile.nodes[node].children, depth + 1, is_hot));
        }
        writeln!(out)
    }
}
