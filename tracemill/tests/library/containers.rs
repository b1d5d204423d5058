use std::io::Write;

use tracemill::testing::Harness;
use tracemill_benches::darshan::dxt_log;

use crate::*;

pub(crate) fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

pub(crate) fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

pub(crate) fn xz(bytes: &[u8]) -> Vec<u8> {
    liblzma::encode_all(bytes, 1).unwrap()
}

#[test]
fn compression_around_a_file_changes_no_row() {
    let log = sample_bytes(LOG);
    let plain = snapshot_of_bytes("a", log.clone());
    for compress in [gzip, bzip2, zstd, xz] {
        let in_members = log.chunks(3000).flat_map(compress).collect();
        let padded = [compress(&log), vec![0; 512]].concat();
        for bytes in [compress(&log), in_members, padded, gzip(&compress(&log))] {
            plain.assert_same_rows(&snapshot_of_bytes("a", bytes), "compressed");
        }
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.darshan.gz"), compress(&log)).unwrap();
        Harness::new(folder.path().join("a.darshan.gz")).check();
    }
}

#[test]
fn a_short_file_with_a_bad_checksum_gives_no_rows() {
    let mut bytes = gzip(&sample_bytes(LOG));
    *bytes.iter_mut().nth_back(5).unwrap() ^= 1;
    assert_verdict(&snapshot_of_bytes("a", bytes), "failed", "corrupt: compression@@0");
}

#[test]
fn endless_nesting_is_refused() {
    let nested = (0..20).fold(sample_bytes(LOG), |bytes, _| gzip(&bytes));
    assert_verdict(&snapshot_of_bytes("a", nested), "failed", "`nesting`");
}

#[test]
fn a_large_stream_is_spooled_to_the_temporary_folder() {
    let log = [dxt_log(2, 10), vec![0; 17 << 20]].concat();
    let scan = |folder: &Path| {
        Snapshot::of(Scan::new([Input::reader("a", std::io::Cursor::new(log.clone()))]).temp_dir(folder))
            .unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(scan(folder.path()).report.rows["darshan_dxt"], 20);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert_verdict(&scan(&folder.path().join("absent")), "failed", "spooling to");
}
