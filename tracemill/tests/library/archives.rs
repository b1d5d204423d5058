//! Tar archives as inputs.

use std::collections::BTreeMap;
use std::fs;

use tracemill::testing::Harness;
use tracemill_benches::darshan::dxt_log;
use tracemill_benches::tar::{archive, pack};
use tracemill_benches::{files_under, zip};

use crate::containers::{bzip2, xz, zstd};
use crate::*;

/// Each source's rows without their id, by its place below `root`, its format and the table.
fn contents(snapshot: &Snapshot, root: &str) -> BTreeMap<String, Vec<Vec<String>>> {
    let place = |source: &BTreeMap<String, String>| {
        let location = format!("{}/{}/", source["path"], source["member"]);
        let below = location.rsplit_once(root).unwrap().1.trim_matches('/').to_owned();
        (source["source_id"].clone(), format!("{below} {} {}", source["format"], source["status"]))
    };
    let places: BTreeMap<_, _> = snapshot.rows("sources").iter().map(place).collect();
    let mut contents: BTreeMap<_, Vec<_>> =
        places.values().map(|place| (place.clone(), Vec::new())).collect();
    for table in snapshot.tables.keys().filter(|table| *table != "sources") {
        for mut row in snapshot.rows(table) {
            let key = format!("{} {table}", places[&row.remove("source_id").unwrap()]);
            contents.entry(key).or_default().push(row.into_values().collect());
        }
    }
    contents
}

fn members(snapshot: &Snapshot) -> Vec<String> {
    snapshot.rows("sources").iter().map(|row| format!("{} {}", row["member"], row["status"])).collect()
}

#[test]
fn every_format_reads_from_an_archive_as_from_a_folder() {
    let expected = contents(&snapshot(sample("")), "/samples");
    let tar = pack(&sample(""), Vec::new()).unwrap();
    let nested = gzip(&archive(&[("deep/all", &zstd(&tar))]));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("all"), &tar).unwrap();
    let read = |path: PathBuf| {
        (path.strip_prefix(sample("")).unwrap().display().to_string(), fs::read(&path).unwrap())
    };
    let mut files: Vec<_> = files_under(&sample("")).map(read).collect();
    // A zip need not keep a folder's files together.
    fastrand::Rng::with_seed(1).shuffle(&mut files);
    let files: Vec<_> = files.iter().map(|(name, content)| (&**name, &**content)).collect();
    let inputs = [
        Input::bytes("/all", zip(&files, false)),
        Input::reader("/all", std::io::Cursor::new(zip(&files, true))),
        Input::bytes("/outer", archive(&[("deep/all", &gzip(&zip(&files, true)))])),
        Input::bytes("/outer", zip(&[("deep/all", &tar)], true)),
        folder.path().into(),
        Input::reader("/all", std::io::Cursor::new(gzip(&tar))),
        Input::bytes("/all", bzip2(&tar)),
        Input::bytes("/all", xz(&tar)),
        Input::bytes("/outer", nested),
    ];
    for (number, input) in inputs.into_iter().enumerate() {
        let found = contents(&Snapshot::of(Scan::new([input]).threads(1 + number % 3)).unwrap(), "/all/");
        assert_eq!(found.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
        assert!(found == expected, "input {number}");
    }
}

#[test]
fn an_archive_gives_the_same_rows_by_every_strategy_and_invents_none_when_cut() {
    let members: [(_, &[u8]); 3] = [
        ("a.darshan", &dxt_log(2, 9)),
        ("b.darshan.gz", &gzip(&dxt_log(1, 3))),
        ("run/profile.0.0.0", &sample_bytes("tau/text-newline/profile.0.0.0")),
    ];
    let (folder, tar) = (tempfile::tempdir().unwrap(), archive(&[members[0], members[2], members[1]]));
    let [stored, deflated] = [false, true].map(|deflates| zip(&members, deflates));
    for (name, bytes) in
        [("logs.tar.gz", gzip(&tar)), ("logs.tar", tar), ("a.zip", stored), ("b.zip", deflated)]
    {
        fs::write(folder.path().join(name), bytes).unwrap();
        assert_eq!(Harness::new(folder.path().join(name)).check().report.ok, 3);
    }
}

#[test]
fn damage_to_a_zip_costs_only_the_members_that_it_hits() {
    let log = dxt_log(1, 3);
    let mut bytes = zip(&[("a.darshan", &log), ("b.darshan", &log), ("c.darshan", &log)], false);
    let middle = bytes.len() / 2;
    let cut = snapshot_of_bytes("logs.zip", &bytes[..middle]);
    assert_eq!(members(&cut), ["a.darshan ok", "b.darshan failed", " partial"]);
    assert!(verdict(&cut).1.concat().contains("the directory that ends a zip"));

    bytes[middle] ^= 1;
    let flipped = snapshot_of_bytes("logs.zip", bytes);
    assert_eq!(members(&flipped), ["a.darshan ok", "b.darshan failed", "c.darshan ok"]);
    assert!(verdict(&flipped).1[0].starts_with("corrupt"));
}

#[test]
fn a_cut_zip_is_not_taken_for_a_zip_inside_it() {
    let log = dxt_log(1, 3);
    let outer = zip(&[("a.darshan", &log), ("b.zip", &zip(&[("c.darshan", &log)], false))], false);
    let cut = snapshot_of_bytes("logs.zip", &outer[..outer.len() - 10]);
    assert_eq!(members(&cut), ["a.darshan ok", "b.zip/c.darshan ok", " partial"]);
}

#[test]
fn a_tar_is_not_taken_for_its_first_member() {
    for path in
        ["h3lpr/nested_time.csv", "cube/small.cube", "ga/merged/adjust.ed", "tau/summary/tauprofile.xml"]
    {
        assert_eq!(
            members(&snapshot_of_bytes("a", archive(&[("b", &sample_bytes(path))]))),
            ["b ok"],
            "{path}"
        );
    }
}

#[test]
fn damage_to_an_archive_costs_only_the_members_that_it_hits() {
    let log = dxt_log(1, 3);
    let mut tar = archive(&[("a.darshan", &log), ("b.darshan", &log), ("c.darshan", &log)]);
    let second = 512 + log.len().next_multiple_of(512);
    let cut = snapshot_of_bytes("logs.tar", &tar[..second + 600]);
    assert_eq!(members(&cut), ["a.darshan ok", "b.darshan failed", " partial"]);

    tar[second + 3] ^= 1;
    let garbled = snapshot_of_bytes("logs.tar", tar);
    assert_eq!(members(&garbled), ["a.darshan ok", "c.darshan ok", " partial"]);
    assert!(verdict(&garbled).1[0].contains(&format!("tar@@{second}: expected a tar header")));
}

#[test]
fn a_folder_that_reappears_is_a_further_source_with_a_warning() {
    let profile = sample_bytes("tau/text-newline/profile.0.0.0");
    let tar = archive(
        &["one", "two", "one"]
            .map(|run| format!("{run}/profile.0.0.0"))
            .each_ref()
            .map(|name| (&**name, &*profile)),
    );
    let found = snapshot_of_bytes("runs.tar", tar);
    assert_eq!(members(&found), ["one ok", "two ok", "one ok"]);
    let ids = column(&found, "sources", "source_id");
    assert!(ids[0] != ids[2] && verdict(&found).1.concat().contains("more than once"));
}

#[test]
fn long_names_are_whole_and_links_are_not_followed() {
    let (name, log) = (format!("{}/a.darshan", "long".repeat(60)), dxt_log(1, 3));
    let (mut builder, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(log.len() as u64);
    builder.append_data(&mut header, &name, &log[..]).unwrap();
    header.set_size(0);
    header.set_entry_type(tar::EntryType::Symlink);
    builder.append_link(&mut header, "b.darshan", sample(LOG)).unwrap();
    let found = snapshot_of_bytes("logs.tar", builder.into_inner().unwrap());
    assert_eq!(members(&found), [format!("{name} ok"), "b.darshan skipped".to_owned()]);
}

#[test]
fn small_members_never_touch_the_disk() {
    let tarball = Input::reader("-", std::io::Cursor::new(gzip(&pack(&sample(""), Vec::new()).unwrap())));
    let report = Snapshot::of(Scan::new([tarball]).temp_dir("/absent/folder")).unwrap().report;
    assert!(report.ok > 30 && !report.has_damage(), "{:?}", report.damaged);
}

#[test]
fn globs_choose_among_files_folders_and_members() {
    let (folder, log) = (tempfile::tempdir().unwrap(), dxt_log(1, 1));
    fs::create_dir_all(folder.path().join("2024/1")).unwrap();
    fs::write(folder.path().join("2024/1/a.darshan"), &log).unwrap();
    fs::write(folder.path().join("2024/1/b.old"), &log).unwrap();
    fs::write(folder.path().join("2023.tar"), archive(&[("1/c.darshan", &log), ("2/d.darshan", &log)]))
        .unwrap();
    let chosen = |include: &[&str], exclude: &[&str]| {
        let scan = include.iter().try_fold(Scan::new([folder.path()]), |scan, glob| scan.include(glob));
        let scan = exclude.iter().try_fold(scan.unwrap(), |scan, glob| scan.exclude(glob)).unwrap();
        let initial = |row: BTreeMap<String, String>| {
            format!("{}{}", row["path"], row["member"]).rsplit('/').next().unwrap()[..1].to_owned()
        };
        Snapshot::of(scan).unwrap().rows("sources").into_iter().map(initial).collect::<String>()
    };
    assert_eq!(chosen(&["*.darshan"], &[]), "cda");
    assert_eq!(chosen(&["1"], &["*.old"]), "ca");
    assert_eq!(chosen(&["2024/**"], &[]), "ab");
    assert_eq!(chosen(&[], &["2023.tar"]), "ab");
    assert_eq!(chosen(&["2023.tar"], &["2"]), "c");
}
