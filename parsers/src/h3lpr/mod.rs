//! The timer profiles of H3LPR, and of its forerunners in murphy and flups.

mod file;
mod flups;
mod grammar;
mod per_rank;
mod recorder;
mod records;
pub mod tables;
mod tree;

use tracemill_core::{Claim, Format, Source, Table, Unit, unit, without_bom};

use file::{find_layout, read_lines};
pub use per_rank::split_path;
pub use recorder::Recorder;
use records::Layout;
pub use tables::{RANK_TIMERS, TIMERS};

const BYTES_PER_TIMER: usize = 256;
const TIME_SUFFIX: &str = "_time.csv";

const REFORMATTED_ADVICE: &str = "it looks like H3LPR's CSV after a spreadsheet has changed its separators or numbers; \
    give the file that H3LPR wrote, whose decimals tell the layouts apart";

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

    fn may_hide_cuts(&self) -> bool {
        true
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
            // Plenty of unrelated files have this suffix, so it takes a row too, or a cut before the first newline.
            _ => (name.ends_with(TIME_SUFFIX)
                && (!prefix.contains(&b'\n') || lines().any(|line| grammar::layout_of(line).is_some())))
            .then_some(Claim::Name),
        }
    }

    fn explain(&self, name: &str, prefix: &[u8]) -> Option<String> {
        (name.ends_with(TIME_SUFFIX) && grammar::is_reformatted(prefix)).then(|| REFORMATTED_ADVICE.into())
    }

    fn has_neighbours(&self, name: &str) -> bool {
        name.ends_with(TIME_SUFFIX) || name.ends_with(flups::TREE_SUFFIX)
    }

    fn neighbour_of(&self, name: &str) -> Option<String> {
        Some(name.strip_suffix(TIME_SUFFIX)?.to_owned() + flups::TREE_SUFFIX)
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
