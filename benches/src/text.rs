//! TAU profiles enlarged from real ones, and Global Arrays traces written from scratch.

use std::io::{self, Write};

const BLOCK_START: &str = "<profile_xml>\n";

/// A merged TAU file with its ranks repeated under new numbers, up to about `bytes`.
pub fn repeat_tau_ranks(merged: &str, bytes: usize, out: &mut impl Write) -> io::Result<()> {
    let node_of = |block: &str| block.split_once("<thread id=\"")?.1.split_once('.')?.0.parse::<usize>().ok();
    let blocks: Vec<_> = merged.split(BLOCK_START).skip(1).map(|block| (node_of(block), block)).collect();
    let ranks = blocks.iter().filter_map(|&(node, _)| node).max().map_or(0, |highest| highest + 1);
    write!(out, "{BLOCK_START}{}", blocks[0].1)?;
    for copy in (0..bytes.div_ceil(merged.len())).rev() {
        for (node, block) in blocks.iter().filter_map(|&(node, block)| Some((node?, block))) {
            let renumber = |text: String, (before, after): (&str, &str)| {
                text.replace(
                    &format!("{before}{node}{after}"),
                    &format!("{before}{}{after}", copy * ranks + node),
                )
            };
            let places = [("<thread id=\"", "."), (" node=\"", "\""), (" thread=\"", ".")];
            write!(out, "{BLOCK_START}{}", places.into_iter().fold(block.to_owned(), renumber))?;
        }
    }
    blocks
        .iter()
        .skip(1)
        .filter(|(node, _)| node.is_none())
        .try_for_each(|(_, block)| write!(out, "{BLOCK_START}{block}"))
}

/// The trace of one process: random patches of three arrays, at random times.
pub fn ga_process(process: u64, records: u64, out: &mut impl Write) -> io::Result<()> {
    const EXTENT: u32 = 4000;
    let mut random = fastrand::Rng::with_seed(process);
    let mut clock = 2_000_000_000 + random.u64(..1_000_000);
    for _ in 0..records {
        let [(ilo, ihi), (jlo, jhi)] =
            [(); 2].map(|()| random.u32(1..EXTENT)).map(|low| (low, EXTENT.min(low + random.u32(..64))));
        let start = clock + random.u64(..200);
        clock = start + random.u64(1..3000);
        let (handle, op) = (random.i32(-1000..-997), [1, 1, 4, 5][random.usize(..4)]);
        writeln!(out, "{process} {handle} {ilo} {ihi} {jlo} {jhi} {op} {start} {clock}")?;
    }
    out.flush()
}
