use tracemill::testing::Harness;
use tracemill::{Columns, Limit, Scan, darshan};
use tracemill_benches::darshan::{
    DXT_POSIX, FILE_ID, POSIX, STDIO, counter_record, deflate, dxt_log, dxt_record, log,
};
use tracemill_benches::files_under;
use tracemill_parsers::darshan::counters::{APMPI_MAGIC, MPI_OPERATIONS};

use crate::*;

const POSIX_BYTES: usize = 704;
/// Offsets in a POSIX record.
const BYTES_READ: usize = 16 + 14 * 8;
const READ_TIME: usize = POSIX_BYTES - 9 * 8;

fn posix_streams(ranks: std::ops::Range<u64>) -> Vec<Vec<u8>> {
    ranks.map(|rank| deflate(&counter_record(rank, POSIX_BYTES))).collect()
}

#[test]
fn every_sample_passes_the_harness() {
    let checked = files_under(&sample("darshan")).map(|log| Harness::new(log).check().report.ok);
    assert_eq!(checked.sum::<u64>(), 15);
}

#[test]
fn a_job_and_its_records_hold_the_stored_values() {
    let log = snapshot(sample(LOG));
    let job = &log.rows("darshan_jobs")[0];
    let facts = ["user", "job_id", "nprocs", "exe"].map(|column| job[column].as_str());
    assert_eq!(facts, ["demo", "1002", "2", "/home/demo/bin/simulate --steps 2 --hdf5"]);
    assert!(job["start_time"].starts_with("2026-12-25T14:15:09.") && job["run_time_s"].starts_with("0.433"));
    let second = &log.rows("darshan_dxt")[1];
    let facts =
        ["file_name", "host", "op", "offset", "length", "thread_id"].map(|column| second[column].as_str());
    assert_eq!(facts, ["/scratch/demo/run/checkpoint.0000", "node01", "write", "64", "262144", ""]);
    let ordinals = column(&log, "darshan_dxt_records", "record");
    assert_eq!(ordinals, (0..ordinals.len()).map(|ordinal| ordinal.to_string()).collect::<Vec<_>>());
}

#[test]
fn old_versions_share_the_newest_schema_in_both_byte_orders() {
    for version in ["v1", "v2"] {
        let [little, big] = ["le", "be"].map(|order| {
            snapshot_of_bytes(
                "old",
                sample_bytes(&format!("darshan/synthetic/old-modules-{version}-{order}.darshan")),
            )
        });
        assert_eq!(little.rows("darshan_posix"), big.rows("darshan_posix"));
        let first = &big.rows("darshan_posix")[0];
        assert_eq!(
            ["POSIX_F_META_TIME", "POSIX_DUPS", "POSIX_RENAMED_FROM"].map(|column| first[column].as_str()),
            ["9.25", "", "0"]
        );
    }
    assert!(
        column(
            &snapshot(sample("darshan/synthetic/old-modules-v1-le.darshan")),
            "darshan_posix",
            "POSIX_FOPENS"
        )
        .contains(&"3".into())
    );
}

#[test]
fn the_partial_flag_is_not_damage() {
    let log = snapshot(sample("darshan/synthetic/3.41-be-partial.darshan"));
    let incomplete = log.rows("darshan_modules").into_iter().filter(|row| row["incomplete"] == "true");
    assert_eq!(incomplete.map(|row| row["module"].clone()).collect::<Vec<_>>(), ["STDIO"]);
    assert_eq!(verdict(&log), ("ok".into(), vec![]));
}

#[test]
fn an_unknown_module_is_named_and_the_others_are_kept() {
    let log = snapshot("tests/data/unknown-module.darshan");
    assert_verdict(&log, "partial", "unsupported: SLOT_40@@1832");
    let beside_a_mount =
        log.rows("darshan_posix").into_iter().find(|row| row["file_name"].starts_with("/data2/"));
    assert_eq!(beside_a_mount.unwrap()["mount_point"], "/");
}

#[test]
fn files_without_a_header_fail_with_the_cause() {
    let whole = sample_bytes(LOG);
    let unfinished = [&[0; 1328], &whole[1328..]].concat();
    assert_verdict(
        &snapshot_of_bytes("a.darshan_partial", unfinished),
        "failed",
        "header@@0: the header is all zeros",
    );
    assert_verdict(&snapshot_of_bytes("a.darshan", []), "failed", "the file is empty");
    assert_verdict(&snapshot_of_bytes("a.darshan", &whole[..700]), "failed", "truncated: header@@700");
    assert_verdict(&snapshot_of_bytes("a.darshan", *b"not a log at all, this"), "failed", "found `not a log");
    assert_verdict(
        &snapshot_of_bytes("a.darshan", [b"3.99", &whole[4..]].concat()),
        "failed",
        "format 3.99 is not known",
    );
}

#[test]
fn zeros_anywhere_are_damage_and_invent_nothing() {
    let whole = sample_bytes(LOG);
    let rows = snapshot_of_bytes("a", whole.clone()).rows("darshan_dxt");
    for start in [33, 64].into_iter().chain((1328..whole.len() - 200).step_by(97)) {
        let mut zeroed = whole.clone();
        zeroed[start..start + 200].fill(0);
        let log = snapshot_of_bytes("a", zeroed);
        assert!(log.report.has_damage(), "zeros at {start}");
        let times = |row: &std::collections::BTreeMap<String, String>| {
            [&row["offset"], &row["start_s"], &row["end_s"]].map(String::clone)
        };
        assert!(
            log.rows("darshan_dxt").iter().all(|row| rows.iter().any(|known| times(known) == times(row))),
            "zeros at {start}"
        );
    }
}

#[test]
fn a_bad_stream_costs_only_its_own_records() {
    for damaged_byte_from_end in [1, 12] {
        let mut streams = posix_streams(0..4);
        *streams[1].iter_mut().nth_back(damaged_byte_from_end).unwrap() ^= 0xff;
        let bytes = log(4, &[(POSIX, streams.concat()), (STDIO, deflate(&counter_record(0, 248)))]);
        let offset = bytes.windows(streams[1].len()).position(|window| window == streams[1]).unwrap();
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("log"), bytes).unwrap();
        let log = Harness::new(folder.path().join("log")).check_strategies();
        assert_verdict(&log, "partial", &format!("corrupt: POSIX@@{offset}"));
        assert_eq!(column(&log, "darshan_posix", "rank"), ["0", "2", "3"]);
        assert_eq!(log.rows("darshan_stdio").len(), 1);
    }
}

#[test]
fn a_long_stream_with_a_bad_checksum_keeps_its_rows_as_suspect() {
    let mut stream = deflate(&dxt_record(0, 1, 40_000));
    *stream.last_mut().unwrap() ^= 1;
    let log = snapshot_of_bytes("a", log(1, &[(DXT_POSIX, stream)]));
    assert_verdict(&log, "partial", "suspect");
    assert_eq!(log.report.rows["darshan_dxt"], 40_000);
}

#[test]
fn records_may_straddle_streams() {
    let records: Vec<_> = (0..3).flat_map(|rank| counter_record(rank, POSIX_BYTES)).collect();
    let log = snapshot_of_bytes("a", log(3, &[(POSIX, records.chunks(500).flat_map(deflate).collect())]));
    assert_eq!(column(&log, "darshan_posix", "POSIX_OPENS"), ["0", "1", "2"]);
}

#[test]
fn records_of_another_size_give_no_rows_but_a_cut_record_spares_the_others() {
    let other_size: Vec<_> = (0..3).flat_map(|rank| counter_record(rank, POSIX_BYTES - 8)).collect();
    let misfit = snapshot_of_bytes("a", log(3, &[(POSIX, deflate(&other_size))]));
    assert_verdict(&misfit, "partial", "another layout");
    assert_eq!(misfit.rows("darshan_posix"), []);

    let one_and_a_half = [counter_record(0, POSIX_BYTES), counter_record(1, POSIX_BYTES / 2)].concat();
    let cut = snapshot_of_bytes("a", log(2, &[(POSIX, deflate(&one_and_a_half))]));
    assert_verdict(&cut, "partial", "the rest of a record");
    assert_eq!(column(&cut, "darshan_posix", "rank"), ["0"]);
}

#[test]
fn a_declared_length_past_the_limit_is_refused() {
    let heatmap = [FILE_ID, 0, 0, 1 << 40, 0, 0].map(u64::to_le_bytes);
    let bytes = log(1, &[((15, 1), deflate(heatmap.as_flattened()))]);
    assert_verdict(&snapshot_of_bytes("a", bytes), "partial", "`record-bytes`");
    let few_names = Scan::new([sample(LOG)]).limit(Limit::DefinitionBytes, 10);
    assert_verdict(&Snapshot::of(few_names).unwrap(), "partial", "`definition-bytes`");
}

#[test]
fn one_dxt_record_streams_in_bounded_batches() {
    const BATCH_BYTES: usize = 64 << 10;
    let scan = Scan::new([Input::bytes("a", dxt_log(1, 300_000))])
        .batch_bytes(BATCH_BYTES)
        .limit(Limit::RecordBytes, 1000);
    let batches: Vec<_> = scan.read(darshan::DXT.all()).unwrap().map(Result::unwrap).collect();
    assert!(batches.iter().all(|batch| batch.get_array_memory_size() < 3 * BATCH_BYTES));
    let offsets =
        batches.iter().flat_map(|batch| Columns::new(batch).i64("offset").unwrap().values().to_vec());
    assert!(offsets.eq((0..300_000).map(|segment| segment << 16)));
}

#[test]
fn totals_leave_out_a_record_with_negative_bytes_and_count_it() {
    let mut negative = counter_record(5, POSIX_BYTES);
    negative[BYTES_READ..][..8].copy_from_slice(&(-7_i64).to_le_bytes());
    let bytes = log(6, &[(POSIX, [posix_streams(0..5).concat(), deflate(&negative)].concat())]);
    let other_job = tracemill_benches::darshan::with_job(&bytes, |job| job.id += 1);
    let logs = [("a", bytes.clone()), ("b", other_job), ("copy of a", bytes)];
    let scan = Scan::new(logs.map(|(name, bytes)| Input::bytes(name, bytes))).batch_bytes(1);
    let (totals, report) = scan.aggregate(darshan::Totals::default()).unwrap();
    let values = ["logs", "records", "suspect_records", "bytes_read", "bytes_written"]
        .map(|name| Columns::new(&totals).i64(name).unwrap().value(0));
    assert_eq!((values, totals.num_rows(), report.ok, report.copies), ([2, 12, 2, 20, 20], 1, 2, 1));
}

#[test]
fn a_record_alone_gives_the_row_that_it_gives_among_others() {
    let cases = [
        (BYTES_READ, (-1_i64).to_le_bytes(), "POSIX_BYTES_READ", "", "false"),
        (BYTES_READ, (-2_i64).to_le_bytes(), "POSIX_BYTES_READ", "-2", "true"),
        (READ_TIME, (-1_f64).to_le_bytes(), "POSIX_F_READ_TIME", "", "false"),
        (READ_TIME, (-0.5_f64).to_le_bytes(), "POSIX_F_READ_TIME", "-0.5", "true"),
        (READ_TIME, 1.5_f64.to_le_bytes(), "POSIX_F_READ_TIME", "1.5", "false"),
    ];
    let zeros = counter_record(0, POSIX_BYTES);
    let rows = |records: &[&[u8]]| {
        snapshot_of_bytes("a", log(1, &[(POSIX, deflate(&records.concat()))])).rows("darshan_posix")
    };
    for (offset, stored, name, value, suspect) in cases {
        let mut record = zeros.clone();
        record[offset..][..8].copy_from_slice(&stored);
        let (alone, among) = (rows(&[&record]), rows(&[&zeros, &record, &zeros]));
        assert_eq!([&alone[0][name], &alone[0]["suspect"]], [value, suspect]);
        assert_eq!(among, [rows(&[&zeros]), alone, rows(&[&zeros])].concat());
    }
}

/// About 17 MiB of POSIX records that hardly compress, each with its number as its rank.
fn noisy_records() -> Vec<Vec<u8>> {
    let mut noise = fastrand::Rng::with_seed(1);
    let record = |rank| {
        let mut record = counter_record(rank, POSIX_BYTES);
        for word in record[16..].chunks_mut(8) {
            word.copy_from_slice(&noise.u64(..1 << 62).to_le_bytes());
        }
        record
    };
    (0..NOISY_RECORDS as u64).map(record).collect()
}

const NOISY_RECORDS: i32 = 25_000;

/// The ranks that are read, which no setting may change, and the number of damaged logs.
fn ranks_in(bytes: &[u8]) -> (Vec<i32>, u64) {
    let [serial, parallel] = [(1, 4 << 20), (4, 100_000)].map(|(threads, batch_bytes)| {
        let scan = Scan::new([Input::bytes("a", bytes.to_vec())]).threads(threads).batch_bytes(batch_bytes);
        let mut reader = scan.read(darshan::POSIX.select(["rank"]).unwrap()).unwrap();
        let ranks =
            |batch: Result<_, _>| Columns::new(&batch.unwrap()).i32("rank").unwrap().values().to_vec();
        (reader.by_ref().flat_map(ranks).collect::<Vec<_>>(), reader.report().partial)
    });
    assert!(serial == parallel);
    serial
}

fn log_in_streams(records: &[Vec<u8>], stream_bytes: usize) -> Vec<u8> {
    log(NOISY_RECORDS as u64, &[(POSIX, records.concat().chunks(stream_bytes).flat_map(deflate).collect())])
}

#[test]
fn a_long_region_gives_every_record_once_wherever_its_streams_end() {
    let records = noisy_records();
    for stream_bytes in [POSIX_BYTES, 50 * POSIX_BYTES, 10 * POSIX_BYTES + POSIX_BYTES / 2, 9001, usize::MAX]
    {
        assert!(
            ranks_in(&log_in_streams(&records, stream_bytes)) == ((0..NOISY_RECORDS).collect(), 0),
            "{stream_bytes}"
        );
    }
}

#[test]
fn damage_in_a_long_region_spares_its_other_pieces() {
    let mut records = noisy_records();
    let whole = log_in_streams(&records, POSIX_BYTES);
    let (ranks, damaged) = ranks_in(&whole[..whole.len() - 100]);
    assert!((ranks, damaged) == ((0..NOISY_RECORDS - 1).collect(), 1));

    records[100].fill(0);
    let (ranks, damaged) = ranks_in(&log_in_streams(&records, POSIX_BYTES));
    let resumed = ranks[100];
    assert!((101..NOISY_RECORDS / 4).contains(&resumed), "{resumed}");
    assert!((ranks, damaged) == ((0..100).chain(resumed..NOISY_RECORDS).collect(), 1));
}

#[test]
fn an_mpi_operation_has_a_row_only_if_it_was_called_or_took_time() {
    const APMPI: (usize, u32) = (14, 1);
    const COUNTS: usize = 396;
    const RANK_WORDS: usize = 652;
    let mut words = [0; RANK_WORDS];
    words[MPI_OPERATIONS[0].counts.start] = 1;
    words[COUNTS + MPI_OPERATIONS[1].times.start] = (-0.0_f64).to_bits();
    words[COUNTS + MPI_OPERATIONS[2].times.start] = 0.5_f64.to_bits();
    let head = [FILE_ID, 0, APMPI_MAGIC.cast_unsigned(), 0, 0, 0, FILE_ID, 0];
    let region: Vec<_> = head.into_iter().chain(words).flat_map(u64::to_le_bytes).collect();
    let log = snapshot_of_bytes("a", log(1, &[(APMPI, deflate(&region))]));
    assert_eq!(verdict(&log), ("ok".into(), vec![]));
    assert_eq!(column(&log, "darshan_apmpi", "op"), ["MPI_SEND", "MPI_RSEND"]);
}
