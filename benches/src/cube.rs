//! Cube profiles, written from scratch.

use std::fmt::Write as _;
use std::io::{self, Write};

use crate::tar::{archive, header, padding};

const CHILDREN: usize = 4;

/// A sparse, little-endian index of these rows.
pub fn index(rows: &[u32]) -> Vec<u8> {
    let numbers = [rows.len() as u32].into_iter().chain(rows.iter().copied()).flat_map(u32::to_le_bytes);
    b"CUBEX.INDEX\x01\0\0\0\0\0\x01".iter().copied().chain(numbers).collect()
}

/// The element of a metric. `extra` goes inside it.
pub fn metric(id: usize, name: &str, kind: &str, dtype: &str, extra: &str) -> String {
    format!(
        "<metric id=\"{id}\" type=\"{kind}\"><disp_name>{name}</disp_name><uniq_name>{name}</uniq_name>\
         <dtype>{dtype}</dtype><uom>sec</uom><url></url><descr></descr>{extra}</metric>\n"
    )
}

/// An anchor with these metric elements, a cnode at each of `depths` in pre-order, and a process per location.
pub fn anchor(metrics: &str, depths: &[usize], locations: usize) -> String {
    const REGIONS: usize = 100;
    let mut xml = format!(
        "<?xml version=\"1.0\"?>\n<cube version=\"4.4\">\n<doc><mirrors></mirrors></doc>\n<metrics>\n{metrics}</metrics>\n<program>\n"
    );
    for id in 0..REGIONS {
        let _ = writeln!(
            xml,
            "<region id=\"{id}\" mod=\"\" begin=\"-1\" end=\"-1\"><name>f{id}</name><url></url><descr></descr></region>"
        );
    }
    for (id, depth) in depths.iter().enumerate() {
        let closed = depth + 1 - depths.get(id + 1).unwrap_or(&0);
        let _ =
            writeln!(xml, "<cnode id=\"{id}\" calleeId=\"{}\">{}", id % REGIONS, "</cnode>".repeat(closed));
    }
    xml.push_str("</program>\n<system>\n<systemtreenode Id=\"0\"><name>node</name><class>machine</class>\n");
    for id in 0..locations {
        let _ = writeln!(
            xml,
            "<locationgroup Id=\"{id}\"><name>Rank {id}</name><rank>{id}</rank><type>process</type>\
             <location Id=\"{id}\"><name>Master</name><rank>0</rank><type>thread</type></location></locationgroup>"
        );
    }
    xml + "</systemtreenode>\n</system>\n</cube>\n"
}

/// Writes a cube with four dense metrics of random values, on a balanced call tree.
pub fn dense(cnodes: usize, locations: usize, out: &mut impl Write) -> io::Result<()> {
    const METRICS: [[&str; 3]; 4] = [
        ["visits", "EXCLUSIVE", "UINT64"],
        ["time", "INCLUSIVE", "DOUBLE"],
        ["bytes_sent", "EXCLUSIVE", "UINT64"],
        ["energy", "EXCLUSIVE", "DOUBLE"],
    ];
    let (mut depths, mut pending) = (Vec::new(), vec![(0, 0)]);
    while let Some((node, depth)) = pending.pop() {
        depths.push(depth);
        pending.extend(
            (node * CHILDREN + 1..=node * CHILDREN + CHILDREN)
                .filter(|&child| child < cnodes)
                .map(|child| (child, depth + 1)),
        );
    }
    let (mut random, mut elements) = (fastrand::Rng::with_seed(1), String::new());
    let all_rows = index(&(0..cnodes as u32).collect::<Vec<_>>());
    for (id, [name, kind, dtype]) in METRICS.into_iter().enumerate() {
        let size = "CUBEX.DATA".len() + cnodes * locations * size_of::<u64>();
        out.write_all(&[&header(&format!("{id}.data"), size), "CUBEX.DATA".as_bytes()].concat())?;
        for _ in 0..cnodes {
            let cells = (0..locations)
                .map(|_| if dtype == "DOUBLE" { random.f64().to_bits() } else { random.u64(1..100_000) });
            out.write_all(&cells.flat_map(u64::to_le_bytes).collect::<Vec<_>>())?;
        }
        out.write_all(
            &[
                &padding(size),
                &header(&format!("{id}.index"), all_rows.len())[..],
                &all_rows,
                &padding(all_rows.len()),
            ]
            .concat(),
        )?;
        elements += &metric(id, name, kind, dtype, "");
    }
    out.write_all(&archive(&[("anchor.xml", anchor(&elements, &depths, locations).as_bytes())]))
}
