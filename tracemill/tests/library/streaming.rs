//! Analyses that go source by source give what they would give all at once.

use tracemill::arrow_array::RecordBatch;
use tracemill::darshan::{Module, Reduce};
use tracemill::profile::{Detail, Profile, Profiles, Side, table, table_in_batches, top};
use tracemill::{Columns, Limit, Printer, Style};
use tracemill_benches::cube::dense;
use tracemill_benches::darshan::{deflate, log};

use crate::*;

fn lines(batch: &RecordBatch) -> String {
    let mut text = Vec::new();
    Printer::print(batch, Style::JsonLines, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn trimmed_profiles_give_the_hot_spots_of_whole_ones() {
    let (whole, _) = Profiles::read(Scan::new([sample("")]), None).unwrap();
    for side in [Side::Exclusive, Side::Inclusive] {
        let (trimmed, _) =
            Profiles::read_in(Scan::new([sample("")]), &Default::default(), Detail::HotSpots(side, 3))
                .unwrap();
        assert_eq!(lines(&top(&trimmed, side, 3).unwrap()), lines(&top(&whole, side, 3).unwrap()));
        assert!(trimmed.iter().all(|profile| profile.nodes.is_empty()));
    }
}

#[test]
fn profiles_that_are_too_many_to_hold_are_streamed() {
    let mut cube = Vec::new();
    dense(2000, 2, &mut cube).unwrap();
    let scan = || Scan::new((0..8).map(|number| Input::bytes(number.to_string(), cube.clone())));
    let (whole, _) = Profiles::read(scan(), None).unwrap();
    let tight =
        || scan().limit(Limit::ProfileBytes, 3 * whole.iter().map(Profile::memory).max().unwrap() as u64);
    assert!(Profiles::read(tight(), None).unwrap_err().to_string().contains("`profile-bytes`"));

    let (mut text, mut groups) = (String::new(), 0);
    let streamed = Profiles::stream(tight(), &Default::default(), Detail::Everything, |group| {
        groups += usize::from(!group.is_whole);
        table_in_batches(group.profiles, true, |batch| {
            text += &lines(&batch);
            Ok(())
        })
    });
    assert!(streamed.is_ok() && groups > 1 && text == lines(&table(&whole, true).unwrap()));
}

#[test]
fn a_log_with_more_files_than_are_held_is_reduced_in_turns() {
    const FILES: u64 = 20_000;
    const STDIO: (usize, u32) = (9, 2);
    // The id, the rank, 14 counters of which the first is the opens, and 15 times.
    let record = |id: u64, rank: u64| [id, rank, id].into_iter().chain([0; 28]).flat_map(u64::to_le_bytes);
    let of_rank = |rank| deflate(&(1..=FILES).flat_map(|id| record(id, rank)).collect::<Vec<_>>());
    let input = Input::bytes("a.darshan", log(2, &[(STDIO, [of_rank(0), of_rank(1)].concat())]));
    let mut found = Vec::new();
    let streamed = Reduce::new(Module::Stdio).unwrap().stream(Scan::new([input]), |batch| {
        let columns = Columns::new(&batch);
        let opens = columns.i64("STDIO_OPENS")?.values().iter().map(|&opens| opens as u64);
        found.extend(columns.u64("record_id")?.values().iter().copied().zip(opens));
        Ok(())
    });
    assert!(streamed.is_ok() && found.into_iter().eq((1..=FILES).map(|id| (id, 2 * id))));
}
