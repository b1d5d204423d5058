//! flups 1.x, whose tree is in `<name>_parent.csv` and is joined to the rows by name.

use foldhash::HashMap;
use tracemill_core::{Cause, Damage, Limit, Rows, Source, SourceFile};

use super::records::{Line, Statistics};
use super::tree::{self, Timer, Tree};
use super::{BYTES_PER_TIMER, TIME_SUFFIX, grammar};

pub(super) const TREE_SUFFIX: &str = "_parent.csv";

/// Each timer's level and name, in pre-order.
fn read_tree(file: &SourceFile, out: &mut Rows) -> Result<Vec<(usize, Vec<u8>)>, Damage> {
    let (mut lines, mut timers, mut bytes) = (file.open(out)?.lines(), Vec::new(), 0);
    // The children that have been announced and have yet to come, last first.
    let mut due = vec![(0, b"root".to_vec())];
    while let Some(line) = lines.next_line()? {
        if grammar::is_blank(line.text) {
            continue;
        }
        bytes += line.text.len() * BYTES_PER_TIMER;
        out.limits().check(Limit::DefinitionBytes, bytes as u64)?;
        let expected = due.pop();
        let parsed = grammar::tree_line(line.text)
            .and_then(|(level, mut names)| Some(((level, names.next()?.to_vec()), names)));
        let Some((timer, children)) = parsed.filter(|(timer, _)| expected.as_ref() == Some(timer)) else {
            let damage =
                Damage::unexpected("the next timer's `level;name;children`, as flups writes it", line.text);
            return Err(lines.locate(damage));
        };
        let first = due.len();
        due.extend(children.map(|name| (timer.0 + 1, name.to_vec())));
        due[first..].reverse();
        timers.extend((timer.0 > 0).then_some(timer));
    }
    if due.is_empty() { Ok(timers) } else { Err(lines.locate(Damage::truncated("a line for every child"))) }
}

pub(super) fn arrange(lines: Vec<Line>, source: &Source, out: &mut Rows) -> Vec<Timer> {
    let own_name = source.file().name();
    let name = format!(
        "{}{TREE_SUFFIX}",
        own_name.strip_suffix(TIME_SUFFIX).or(own_name.strip_suffix(".csv")).unwrap_or(own_name)
    );
    let Some(file) = source.beside(&name) else {
        out.warn(Cause::Missing(format!("`{name}` is not beside it, so the timers have no tree")).into());
        return tree::unarranged(lines);
    };
    let Ok(listed) = read_tree(&file, out).map_err(|damage| out.report(damage.in_part(&name))) else {
        return tree::unarranged(lines);
    };
    let is_whole = !lines.iter().any(|line| matches!(line, Line::Lost));
    let rows = lines.iter().filter_map(|line| {
        if let Line::Row { name, statistics, .. } = line {
            Some((name.as_slice(), *statistics))
        } else {
            None
        }
    });
    let mut rows: HashMap<_, _> = rows.collect();
    let mut tree = Tree::default();
    for (level, name) in listed {
        match rows.remove(name.as_slice()) {
            Some(statistics) => tree.add(name, level, statistics, false),
            None if is_whole => {
                tree.add(name, level, Statistics { mean_calls: Some(0), ..Statistics::default() }, true)
            }
            // Its row may be the one that was lost.
            None => tree.lose(),
        }
    }
    if let Some(stranger) = rows.keys().min() {
        out.report(Damage::unexpected("a tree that has every timer", stranger).in_part(name));
        return tree::unarranged(lines);
    }
    tree.timers
}
