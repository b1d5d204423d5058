//! Counts allocations, which takes a test program of its own.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tracemill::{Input, Scan, Table, darshan};
use tracemill_benches::darshan::{POSIX, counter_record, deflate, dxt_log, log};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's guarantees are the ones that this call needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Reads `records` and ten times as many into one batch each. The allocations may differ only by
/// those of columns and buffers that grow.
#[track_caller]
fn assert_no_allocation_per_record(table: &Table, records: u64, input: impl Fn(u64) -> Vec<u8>) {
    let allocations = |records: u64| {
        let scan = Scan::new([Input::bytes("000", input(records))]).threads(1).batch_bytes(64 << 20);
        let before = ALLOCATIONS.get();
        let rows: usize = scan.read(table.all()).unwrap().map(|batch| batch.unwrap().num_rows()).sum();
        assert_eq!(rows as u64, records);
        ALLOCATIONS.get() - before
    };
    allocations(records);
    let (few, many) = (allocations(records), allocations(records * 10));
    assert!(many <= few + 100, "{few} allocations for {records} records, and {many} for ten times as many");
}

#[test]
fn darshan_counters() {
    let a_stream_per_rank = |ranks| {
        log(ranks, &[(POSIX, (0..ranks).flat_map(|rank| deflate(&counter_record(rank, 704))).collect())])
    };
    assert_no_allocation_per_record(&darshan::POSIX, 3000, a_stream_per_rank);
}

#[test]
fn darshan_dxt() {
    assert_no_allocation_per_record(&darshan::DXT, 30_000, |segments| dxt_log(segments / 100, 100));
}

#[test]
fn ga_events() {
    let trace = |records| {
        let mut text = Vec::new();
        tracemill_benches::text::ga_process(0, records, &mut text).unwrap();
        text
    };
    assert_no_allocation_per_record(&tracemill::ga::EVENTS, 3000, trace);
}
