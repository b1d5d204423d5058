//! An array's shape and blocks: a `distrib.*` file, or the head of a merged file.

use tracemill_core::{Cause, Damage, Limit, Rows, SourceFile, check_line_ends, without_bom};

use super::grammar;
use super::records::Distribution;
use super::tables::arrays;
use crate::last_line;
use crate::numbers::integer;
use tracemill_core::Lists;

/// Adds the integers of `text` to `layout`.
pub(super) fn extend_layout(layout: &mut Vec<i64>, text: &[u8]) -> Result<(), Damage> {
    for word in text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
        layout.push(integer(word).map_err(|_| Damage::unexpected("a block boundary", word))?.1);
    }
    Ok(())
}

fn is_complete(layout: &[i64]) -> bool {
    matches!(layout, [in_j, in_i, boundaries @ ..] if boundaries.len() as i64 >= (*in_j).max(0).saturating_add((*in_i).max(0)))
}

/// Appends the array's row, and returns the number of processes that it states.
pub(super) fn read(file: &SourceFile, handle: i32, out: &mut Rows) -> Result<i64, Damage> {
    let data = file.open(out)?;
    out.limits().check(Limit::RecordBytes, data.len())?;
    let bytes = data.read(0..data.len())?;
    let Ok((rest @ [_, ..], Distribution { processes, j_extent, i_extent })) =
        grammar::distribution(without_bom(&bytes))
    else {
        check_line_ends(&bytes).map_err(|damage| damage.in_part(file.name()).at(0).on_line(1))?;
        return Err(Damage::unexpected("a process count, two extents and the block boundaries", &bytes)
            .at(0)
            .on_line(1));
    };
    let mut layout = Vec::new();
    for (line, number) in
        rest.split(|&byte| byte == b'\n').zip(data.line_at((bytes.len() - rest.len()) as u64)..)
    {
        extend_layout(&mut layout, line).map_err(|damage| damage.on_line(number))?;
    }
    let at_end =
        |damage: Damage| damage.in_part(file.name()).at(data.len()).on_line(data.line_at(data.len()));
    match (is_complete(&layout), rest.last().is_some_and(u8::is_ascii_whitespace)) {
        (true, true) => {}
        (true, false) if !data.is_cut() => out.warn(at_end(last_line::may_be_cut())),
        // The tracer itself miscounts the blocks of a tiny array.
        (false, true) => {
            out.warn(at_end(Cause::Missing("it has fewer block boundaries than it declares".into()).into()))
        }
        _ => return Err(at_end(Damage::truncated("more block boundaries"))),
    }
    arrays::row(out, arrays::Values { handle, processes, i_extent, j_extent, layout: Lists([layout]) });
    Ok(processes)
}
