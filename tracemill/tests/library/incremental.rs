//! Converting again: archives, identity by name, and shards.

use std::fs;
use std::time::{Duration, SystemTime};

use tracemill::Equipment;
use tracemill::{Identity, Shard};
use tracemill_benches::tar::pack;

use crate::dataset::{Archive, assert_refused};
use crate::*;

fn set_time(path: &Path, time: SystemTime) {
    fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
}

#[test]
fn an_unchanged_tarball_is_not_opened_and_a_changed_one_gives_only_what_is_new() {
    let (archive, month) = (Archive::new(), Archive::of_jobs([3, 4]));
    let repack = || archive.put("month.tar.gz", &gzip(&pack(&month.logs(), Vec::new()).unwrap()));
    repack();
    assert_eq!(archive.convert().unwrap().ok, 4);

    let path = archive.logs().join("month.tar.gz");
    let metadata = path.metadata().unwrap();
    fs::write(&path, vec![1; metadata.len() as usize]).unwrap();
    set_time(&path, metadata.modified().unwrap());
    let rerun = archive.convert().unwrap();
    assert_eq!((rerun.unchanged, rerun.sources()), (3, 0));

    month.put("a.darshan", &dxt_log(1, 4));
    month.put("c.darshan", &dxt_log(1, 5));
    repack();
    let rerun = archive.convert().unwrap();
    assert_eq!((rerun.unchanged, rerun.ok), (3, 2));
    archive.assert_holds_the_logs();
}

#[test]
fn a_tarball_that_was_still_being_copied_is_completed_later() {
    let (archive, month) = (Archive::new(), Archive::of_jobs([3, 4]));
    let tar = pack(&month.logs(), Vec::new()).unwrap();
    archive.put("month.tar", &tar[..tar.len() - 2500]);
    assert!(archive.convert().unwrap().has_damage());
    archive.put("month.tar", &tar);
    assert!(!archive.convert().unwrap().has_damage());
    archive.assert_holds_the_logs();
}

#[test]
fn a_source_that_could_not_be_read_is_tried_again_but_a_damaged_one_is_not() {
    let archive = Archive::new();
    let target = archive.0.path().join("elsewhere");
    std::os::unix::fs::symlink(&target, archive.logs().join("c.darshan")).unwrap();
    archive.put("d.darshan", b"");
    assert_eq!(archive.convert().unwrap().failed, 2);
    assert_eq!(archive.convert().unwrap().unchanged, 3);
    fs::write(&target, dxt_log(1, 1)).unwrap();
    assert_eq!(archive.convert().unwrap().ok, 1);
    archive.assert_holds_the_logs();

    fs::remove_file(&target).unwrap();
    assert_eq!(archive.convert().unwrap().failed, 1);
    assert_eq!(snapshot(archive.lake()).report.ok, 3, "rows outlast a passing failure");
}

#[test]
fn identity_by_name_knows_a_log_that_was_moved_touched_or_tarred() {
    let archive = Archive::new();
    let convert = || archive.scan().write(archive.dataset().identity(Identity::Name)).unwrap();
    archive.put("copy/a.darshan", &fs::read(archive.logs().join("a.darshan")).unwrap());
    assert_eq!(convert().ok, 2);
    let before = snapshot(archive.lake());

    let tarball = gzip(&pack(&archive.logs(), Vec::new()).unwrap());
    fs::rename(archive.logs().join("b.darshan"), archive.logs().join("copy/b.darshan")).unwrap();
    set_time(&archive.logs().join("a.darshan"), SystemTime::UNIX_EPOCH + Duration::from_secs(9));
    archive.put("old.tar.gz", &tarball);
    assert_eq!(convert().sources(), 0);
    before.assert_same_rows(&snapshot(archive.lake()), "after the moves");
    assert_refused(archive.scan().write(archive.dataset().identity(Identity::Path)), "--identity name");
}

#[test]
fn shards_divide_the_sources_and_leave_changed_ones_to_an_unsharded_run() {
    let archive = Archive::new();
    (0..20).for_each(|number| archive.put(&format!("{number}.darshan"), &dxt_log(1, number)));
    let shards = |count| {
        let convert =
            |index| archive.scan().shard(Shard::new(index, count).unwrap()).write(archive.dataset());
        let reports: Vec<_> = (0..count).map(|index| convert(index).unwrap()).collect();
        reports.iter().fold((0, 0), |(ok, deferred), report| (ok + report.ok, deferred + report.deferred))
    };
    assert_eq!(shards(3), (22, 0));
    archive.assert_holds_the_logs();
    archive.put("a.darshan", &dxt_log(2, 2));
    archive.put("new.darshan", &dxt_log(2, 3));
    assert_eq!(shards(40), (1, 1));
    assert_eq!(archive.convert().unwrap().ok, 1);
    archive.assert_holds_the_logs();
}

#[test]
fn a_shard_at_work_lets_in_only_its_siblings() {
    let archive = Archive::new();
    let shard = |index, count| archive.scan().shard(Shard::new(index, count).unwrap());
    let mut at_work = archive.dataset();
    tracemill::Sink::start(&mut at_work, &shard(0, 2).into_run().unwrap()).unwrap();
    shard(1, 2).write(archive.dataset()).unwrap();
    assert_refused(shard(0, 2).write(archive.dataset()), "shard 0/2");
    assert_refused(shard(1, 3).write(archive.dataset()), "with 2 shards");
    assert_refused(archive.convert(), "another run");
    assert_refused(archive.dataset().compact(archive.scan()), "another run");
    drop(at_work);
    archive.convert().unwrap();
    archive.assert_holds_the_logs();
}

#[test]
fn a_neighbour_that_arrives_later_is_noticed() {
    for (first, later) in [
        ("tau/anonymised/tauprofile.xml", "tau/anonymised/tau_anonymized_key.xml"),
        ("h3lpr/flups/poisson_time.csv", "h3lpr/flups/poisson_parent.csv"),
        ("ga/merged/adjust.ed", "ga/long-clock/000"),
    ] {
        let archive = Archive::new();
        for file in [first, later] {
            archive.put(&format!("run/{}", file.rsplit('/').next().unwrap()), &sample_bytes(file));
            archive.convert().unwrap();
        }
        snapshot(archive.lake())
            .by_source_id()
            .assert_same_rows(&snapshot(archive.logs()).by_source_id(), first);
    }
}

#[test]
fn a_dataset_as_an_input_neither_replaces_sources_nor_loses_its_options() {
    let archive = Archive::new();
    let dataset = |name: &str| {
        (archive.0.path().join(name), tracemill::Dataset::open(archive.0.path().join(name)).unwrap())
    };
    let copy = |from| Scan::new([from]).write(archive.dataset());
    archive.put("a_time.csv", &sample_bytes("h3lpr/nested_time.csv"));
    let (old, sink) = dataset("old");
    archive.scan().write(sink).unwrap();
    archive.put("a_time.csv", &sample_bytes("h3lpr/hidden_time.csv"));
    archive.convert().unwrap();
    assert_eq!(copy(old).unwrap().sources(), 0);
    snapshot(archive.lake()).assert_same_rows(&snapshot(archive.logs()), "the newer rows");

    let (visits, sink) = dataset("visits");
    archive.scan().with_format(tracemill::cube::Cube::default().metrics(["visits"])).write(sink).unwrap();
    crate::dataset::assert_refused(copy(visits), "cube options");
    let (public, sink) = dataset("public");
    archive.scan().write(sink.anonymize(b"key").unwrap()).unwrap();
    crate::dataset::assert_refused(copy(public), "anonymised");
}
