//! The timer profiles of H3LPR, and of its forerunners in murphy and flups.

mod flups;
mod grammar;
mod per_rank;
mod recorder;
mod records;
mod tables;
mod tree;

use tracemill_core::{Claim, Damage, Data, Format, Limit, Rows, Source, Table, Unit, unit, without_bom};

use crate::last_line;
pub use per_rank::split_path;
pub use recorder::Recorder;
use records::{Layout, Line};
pub use tables::{RANK_TIMERS, TIMERS};

const TIME_SUFFIX: &str = "_time.csv";
const BYTES_PER_TIMER: usize = 256;

/// The H3LPR format.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct H3lpr;

impl Format for H3lpr {
    fn name(&self) -> &str {
        "h3lpr"
    }

    fn tables(&self) -> &[Table] {
        std::slice::from_ref(&TIMERS)
    }

    fn detect(&self, name: &str, prefix: &[u8]) -> Option<Claim> {
        let lines = || {
            without_bom(prefix)
                .split(|&byte| byte == b'\n')
                .map(<[u8]>::trim_ascii_end)
                .filter(|line| !line.is_empty())
        };
        let first_row = lines().enumerate().find(|(_, line)| line.contains(&b';'));
        match first_row.and_then(|(index, line)| Some((index, grammar::layout_of(line)?))) {
            Some((index, layout)) if index == 0 || layout.has_bare_names() => Some(Claim::Content),
            // Plenty of unrelated files have this suffix, so the name alone is not enough.
            _ => (name.ends_with(TIME_SUFFIX)
                && (prefix.is_empty() || lines().any(|line| grammar::layout_of(line).is_some())))
            .then_some(Claim::Name),
        }
    }

    fn has_neighbours(&self, name: &str) -> bool {
        name.ends_with(TIME_SUFFIX) || name.ends_with(flups::TREE_SUFFIX)
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        unit(move |out| {
            let data = source.file().open(out)?;
            let layout = find_layout(&data)?;
            out.set_version(layout.name());
            let lines = read_lines(&data, layout, out);
            let timers = match layout {
                Layout::Flups => flups::arrange(lines, &source, out),
                Layout::Five => tree::unarranged(lines),
                _ => tree::arrange(lines, layout, out)?,
            };
            Ok(vec![tree::Timers::unit(timers, &source)])
        })
    }
}

fn find_layout(data: &Data) -> Result<Layout, Damage> {
    let mut lines = data.lines();
    while let Some(line) = lines.next_line()? {
        if let Some(layout) = grammar::layout_of(line.text) {
            return Ok(layout);
        }
    }
    Err(Damage::malformed(
        "a row of timer statistics",
        if data.is_empty() { "an empty file" } else { "none" },
    )
    .at(0)
    .on_line(1))
}

fn read_lines(data: &Data, layout: Layout, out: &mut Rows) -> Vec<Line> {
    let (mut lines, mut read, mut bytes) = (data.lines(), Vec::new(), 0);
    let ending = loop {
        let line = match lines.next_line() {
            Ok(Some(line)) if line.text.trim_ascii().is_empty() => continue,
            Ok(Some(line)) => line,
            end => break end.map(drop),
        };
        bytes += line.text.len() + BYTES_PER_TIMER;
        if let Err(damage) = out.limits().check(Limit::DefinitionBytes, bytes as u64) {
            break Err(damage);
        }
        match (grammar::line(line.text, layout), line.is_terminated) {
            (Ok(parsed), true) => read.push(parsed),
            (Ok(parsed), false) if !parsed.has_lost_digits() => {
                out.warn(lines.locate(last_line::may_be_cut()));
                read.push(parsed);
            }
            (_, false) => break Err(Damage::truncated("the rest of the last row")),
            (Err(damage), true) => {
                out.report(lines.locate(damage));
                read.push(Line::Lost);
            }
        }
    };
    if ending.map_err(|damage| out.report(lines.locate(damage))).is_err() || data.is_cut() {
        read.push(Line::Lost);
    }
    read
}

/// The timers of single ranks, as a [`Recorder`] writes them. H3LPR itself writes no such file, so a scan
/// reads it only once this format is added.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PerRank;

impl Format for PerRank {
    fn name(&self) -> &str {
        "h3lpr-ranks"
    }

    fn tables(&self) -> &[Table] {
        std::slice::from_ref(&RANK_TIMERS)
    }

    fn detect(&self, _: &str, prefix: &[u8]) -> Option<Claim> {
        per_rank::is_per_rank(prefix).then_some(Claim::Content)
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        unit(move |out| per_rank::read(&source.file().open(out)?, out).map(|()| Vec::new()))
    }
}
